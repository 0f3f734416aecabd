/* What the front (libneuralnetworks.so) and the core (a Python extension) know of each other. */

#ifndef NNAPI_PY_BRIDGE_H
#define NNAPI_PY_BRIDGE_H

#include <limits.h>

#include "NeuralNetworksEx.h"
#include "NeuralNetworksExtensions.h"
#include "NeuralNetworksOEM.h"

/* Why the library cannot start, in words for the user. */
struct failure {
    char text[2 * PATH_MAX];
};

/* An exception of a Python host, set aside for the length of a call. */
struct host_exception {
    void *type, *value, *traceback;
};

struct core {
    /*
     * Starts `interpreter`, or joins the running Python if that is NULL, and attaches the
     * callbacks. `site` is the folder that holds nnapi_py. The caller does not hold the GIL.
     */
    bool (*boot)(const char* interpreter, const char* site, struct failure* failure);
    /* These two bracket each call. `enter` is false once the host has finalised Python. */
    bool (*enter)(struct host_exception* pending);
    void (*leave)(struct host_exception* pending);

#define FUNCTION(returns, name, parameters, ...) returns(*name) parameters;
#define PROCEDURE(name, parameters, arguments) void(*name) parameters;
#include "functions.inc"
#undef FUNCTION
#undef PROCEDURE
};

/* The name under which the core exports its `struct core`. */
#define CORE_SYMBOL "nnapi_core"

#endif
