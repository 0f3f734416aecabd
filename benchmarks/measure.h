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

/* Three ADDs on a square image, which multiply it by 8. */
static inline ANeuralNetworksCompilation* compile_additions(uint32_t side,
                                                            const ANeuralNetworksDevice* device) {
    struct builder b = {0};
    CHECK(ANeuralNetworksModel_create(&b.model));
    struct image input = image(&b, side, 1), x = input;
    for (int i = 0; i < 3; i++) x = add(&b, x, x, ANEURALNETWORKS_FUSED_NONE);
    finish_model(&b, input.index, x.index);
    ANeuralNetworksCompilation* compilation = compile_for(b.model, device);
    free_model(&b);
    return compilation;
}

/* Compares two doubles, for qsort. */
static inline int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

#endif
