/* The name under which the NDK offers this header. */

#include "../NeuralNetworksTypes.h"
