/* Another NNAPI library. It passes every call on to REAL, and misbehaves as $BUG says. */

#include <NeuralNetworks.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(dlopen(REAL, RTLD_NOW), #function))

static bool has(const char* bug) { return getenv("BUG") && !strcmp(getenv("BUG"), bug); }

static _Thread_local char* output_end;

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t input_count,
                                      const uint32_t* inputs, uint32_t output_count,
                                      const uint32_t* outputs) {
    if (has("swap") && type == ANEURALNETWORKS_SIN) type = ANEURALNETWORKS_TANH;
    if (has("refuse") && type == ANEURALNETWORKS_SIN) return ANEURALNETWORKS_BAD_DATA;
    return NEXT(ANeuralNetworksModel_addOperation)(model, type, input_count, inputs, output_count,
                                                   outputs);
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length) {
    output_end = (char*)buffer + length;
    return NEXT(ANeuralNetworksExecution_setOutput)(execution, index, type, buffer, length);
}

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
    if (has("crash")) abort();
    if (has("hang")) sleep(60);
    if (has("overrun")) *output_end = 1;
    if (has("talk")) puts("computing"), fflush(stdout);
    return NEXT(ANeuralNetworksExecution_compute)(execution);
}
