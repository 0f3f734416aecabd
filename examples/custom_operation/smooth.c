/* Removes spikes from a signal with the operation that signal_operations.py defines. */

#include <NeuralNetworksExtensions.h>

#include "../builder.h"

enum { MOVING_MEDIAN = 0, SAMPLES = 7, WIDTH = 3, MEDIANS = SAMPLES - WIDTH + 1 };

int main(void) {
    struct builder b = {0};
    CHECK(ANeuralNetworksModel_create(&b.model));
    ANeuralNetworksOperationType moving_median;
    CHECK(ANeuralNetworksModel_getExtensionOperationType(b.model, "com.example.signal",
                                                         MOVING_MEDIAN, &moving_median));
    uint32_t x = operand(&b, ANEURALNETWORKS_TENSOR_FLOAT32, LIST(SAMPLES));
    uint32_t y = operand(&b, ANEURALNETWORKS_TENSOR_FLOAT32, LIST(MEDIANS));
    operation(&b, moving_median, LIST(x, integer(&b, WIDTH)), y);
    finish_model(&b, x, y);

    ANeuralNetworksCompilation* compilation;
    CHECK(ANeuralNetworksCompilation_create(b.model, &compilation));
    CHECK(ANeuralNetworksCompilation_finish(compilation));
    float samples[SAMPLES] = {1, 2, 90, 4, 5, -70, 7}, medians[MEDIANS];
    ANeuralNetworksExecution* execution =
        bind_buffers(compilation, samples, sizeof samples, medians, sizeof medians);
    CHECK(ANeuralNetworksExecution_compute(execution));
    for (int i = 0; i < MEDIANS; i++) printf("%g%c", medians[i], i + 1 < MEDIANS ? ' ' : '\n');

    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    free_model(&b);
}
