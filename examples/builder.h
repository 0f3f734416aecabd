/*
 * Builds a float32 image network layer by layer, for the digits and photo examples.
 * Images are square. Each layer takes its weights, then its bias, from the next bytes of one file.
 */

#ifndef BUILDER_H
#define BUILDER_H

#include <NeuralNetworks.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The library has already said on stderr what went wrong. */
#define CHECK(call) \
    if ((call) != ANEURALNETWORKS_NO_ERROR) exit(1)

/* Numbers as the API takes them: a count, then an array. */
#define LIST(...) sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t), (uint32_t[]){__VA_ARGS__}

struct builder {
    ANeuralNetworksModel* model;
    uint32_t operand_count;
    ANeuralNetworksMemory* weights;
    size_t weights_size, weights_used;
};

/* An operand of shape [1, size, size, channels]. */
struct image {
    uint32_t index, size, channels;
};

static inline struct builder begin_model(const char* weights_path) {
    int fd = open(weights_path, O_RDONLY);
    if (fd < 0) err(1, "%s", weights_path);
    struct builder b = {.weights_size = lseek(fd, 0, SEEK_END)};
    CHECK(ANeuralNetworksMemory_createFromFd(b.weights_size, PROT_READ, fd, 0, &b.weights));
    close(fd);
    CHECK(ANeuralNetworksModel_create(&b.model));
    return b;
}

static inline void finish_model(struct builder* b, uint32_t input, uint32_t output) {
    if (b->weights_used != b->weights_size) errx(1, "the weights belong to another network");
    CHECK(ANeuralNetworksModel_identifyInputsAndOutputs(b->model, 1, &input, 1, &output));
    CHECK(ANeuralNetworksModel_finish(b->model));
}

static inline void free_model(struct builder* b) {
    ANeuralNetworksModel_free(b->model);
    ANeuralNetworksMemory_free(b->weights);
}

/* ---- Operands ---- */

static inline uint32_t operand(struct builder* b, int32_t code, uint32_t rank,
                               const uint32_t* shape) {
    const ANeuralNetworksOperandType type = {code, rank, shape, 0, 0};
    CHECK(ANeuralNetworksModel_addOperand(b->model, &type));
    return b->operand_count++;
}

static inline uint32_t integer(struct builder* b, int32_t value) {
    uint32_t index = operand(b, ANEURALNETWORKS_INT32, 0, NULL);
    CHECK(ANeuralNetworksModel_setOperandValue(b->model, index, &value, sizeof value));
    return index;
}

static inline uint32_t next_weights(struct builder* b, uint32_t rank, const uint32_t* shape) {
    size_t length = sizeof(float);
    for (uint32_t axis = 0; axis < rank; axis++) length *= shape[axis];
    uint32_t index = operand(b, ANEURALNETWORKS_TENSOR_FLOAT32, rank, shape);
    CHECK(ANeuralNetworksModel_setOperandValueFromMemory(b->model, index, b->weights,
                                                         b->weights_used, length));
    b->weights_used += length;
    return index;
}

static inline struct image image(struct builder* b, uint32_t size, uint32_t channels) {
    uint32_t index = operand(b, ANEURALNETWORKS_TENSOR_FLOAT32, LIST(1, size, size, channels));
    return (struct image){index, size, channels};
}

/* ---- Layers ---- */

static inline void operation(struct builder* b, OperationCode code, uint32_t input_count,
                             const uint32_t* inputs, uint32_t output) {
    CHECK(ANeuralNetworksModel_addOperation(b->model, code, input_count, inputs, 1, &output));
}

/* Padded so that only the stride shrinks the image. */
static inline struct image convolve(struct builder* b, struct image x, uint32_t channels,
                                    uint32_t window, uint32_t stride, FuseCode activation) {
    uint32_t filter = next_weights(b, LIST(channels, window, window, x.channels));
    uint32_t bias = next_weights(b, LIST(channels));
    uint32_t pad = integer(b, window / 2), step = integer(b, stride);
    struct image y = image(b, x.size / stride, channels);
    operation(b, ANEURALNETWORKS_CONV_2D,
              LIST(x.index, filter, bias, pad, pad, pad, pad, step, step, integer(b, activation)),
              y.index);
    return y;
}

static inline struct image pool(struct builder* b, OperationCode code, struct image x,
                                uint32_t window, uint32_t stride, uint32_t padding) {
    uint32_t pad = integer(b, padding), step = integer(b, stride), side = integer(b, window);
    uint32_t plain = integer(b, ANEURALNETWORKS_FUSED_NONE);
    struct image y = image(b, (x.size + 2 * padding - window) / stride + 1, x.channels);
    operation(b, code, LIST(x.index, pad, pad, pad, pad, step, step, side, side, plain), y.index);
    return y;
}

static inline struct image add(struct builder* b, struct image x, struct image y,
                               FuseCode activation) {
    struct image sum = image(b, x.size, x.channels);
    operation(b, ANEURALNETWORKS_ADD, LIST(x.index, y.index, integer(b, activation)), sum.index);
    return sum;
}

/* Returns an operand of shape [1, units]. */
static inline uint32_t fully_connect(struct builder* b, struct image x, uint32_t units) {
    uint32_t weights = next_weights(b, LIST(units, x.size * x.size * x.channels));
    uint32_t bias = next_weights(b, LIST(units));
    uint32_t plain = integer(b, ANEURALNETWORKS_FUSED_NONE);
    uint32_t y = operand(b, ANEURALNETWORKS_TENSOR_FLOAT32, LIST(1, units));
    operation(b, ANEURALNETWORKS_FULLY_CONNECTED, LIST(x.index, weights, bias, plain), y);
    return y;
}

/* ---- Running ---- */

/* An execution that reads and writes the same two buffers each time it is computed. */
static inline ANeuralNetworksExecution* bind_buffers(ANeuralNetworksCompilation* compilation,
                                                     const float* input, size_t input_length,
                                                     float* output, size_t output_length) {
    ANeuralNetworksExecution* execution;
    CHECK(ANeuralNetworksExecution_create(compilation, &execution));
    CHECK(ANeuralNetworksExecution_setReusable(execution, true));
    CHECK(ANeuralNetworksExecution_setInput(execution, 0, NULL, input, input_length));
    CHECK(ANeuralNetworksExecution_setOutput(execution, 0, NULL, output, output_length));
    return execution;
}

static inline int index_of_largest(const float* values, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = values[i] > values[best] ? i : best;
    return best;
}

#endif
