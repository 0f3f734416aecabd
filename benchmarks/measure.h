/* What the C benchmarks share. `make benchmark-c` builds and runs them. */

#ifndef MEASURE_H
#define MEASURE_H

#include <string.h>
#include <time.h>

#include "../examples/builder.h"

/* Of all the process's threads, so that other processes disturb it less than a wall clock. */
static inline double cpu_microseconds(void) { return 1e6 * clock() / CLOCKS_PER_SEC; }

/* With no name, NULL, which leaves the choice to the library. */
static inline const ANeuralNetworksDevice* find_device(const char* wanted) {
    ANeuralNetworksDevice* device = NULL;
    const char* name = "";
    for (uint32_t i = 0; wanted && strcmp(name, wanted); i++) {
        CHECK(ANeuralNetworks_getDevice(i, &device));
        CHECK(ANeuralNetworksDevice_getName(device, &name));
    }
    return device;
}

static inline ANeuralNetworksCompilation* compile_for(ANeuralNetworksModel* model,
                                                      const ANeuralNetworksDevice* device) {
    ANeuralNetworksCompilation* compilation;
    CHECK(device ? ANeuralNetworksCompilation_createForDevices(model, &device, 1, &compilation)
                 : ANeuralNetworksCompilation_create(model, &compilation));
    CHECK(ANeuralNetworksCompilation_finish(compilation));
    return compilation;
}

#endif
