// Builds one model through NNAPI and runs it once. It needs Android 10, or this project's library:
//
//     cc model.c -o model $$(nnapi config --cflags --libs)
//     ./model model.weights [INPUT... [OUTPUT...]]
//
// INPUT and OUTPUT are files of raw elements, one for each of the model's inputs and outputs.
// Without them it runs on the inputs that the weights file holds: those of a capture, or zeros.
// It prints the start of each output. If the weights file holds the expected outputs too, it
// prints the largest difference from each, and exits with 1 if any is beyond its tolerance.

#define _POSIX_C_SOURCE 200809L

#include <android/NeuralNetworks.h>
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WEIGHTS_SIZE ${weights_size}u
#define SHOWN 8
// If there is a device of this name, the model runs on that alone.
#define DEVICE "${device}"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LIST(...) COUNT(((const uint32_t[]){__VA_ARGS__})), (const uint32_t[]){__VA_ARGS__}
#define NO_DIMS 0, NULL
#define TYPE(code, ...) {ANEURALNETWORKS_##code, __VA_ARGS__}
#define CHECK(...) check(__VA_ARGS__, __LINE__)

#define OPERAND(...) \
    CHECK(ANeuralNetworksModel_addOperand(model, &(ANeuralNetworksOperandType)TYPE(__VA_ARGS__)))
#define VALUE(index, element, ...) \
    CHECK(ANeuralNetworksModel_setOperandValue( \
        model, index, (const element[]){__VA_ARGS__}, sizeof((const element[]){__VA_ARGS__})))
#define WEIGHTS(index, offset, size) \
    CHECK(ANeuralNetworksModel_setOperandValueFromMemory(model, index, memory, offset, size))
#define CHANNEL_SCALES(index, axis, count, offset) \
    CHECK(ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model, index, \
        &(ANeuralNetworksSymmPerChannelQuantParams){axis, count, (const void*)(weights + offset)}))
#define OMIT(index) CHECK(ANeuralNetworksModel_setOperandValue(model, index, NULL, 0))
#define SUBMODEL(index, number) \
    CHECK(ANeuralNetworksModel_setOperandValueFromModel(model, index, models[number]))
#define OPERATION(code, ...) \
    CHECK(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_##code, __VA_ARGS__))

// An input or an output. `offset` is where the weights file has its elements, or 0.
// An output is right if |got - expected| <= atol + rtol * |expected| for each element.
typedef struct {
    ANeuralNetworksOperandType type;
    size_t size, offset;
    int is_omitted;
    double atol, rtol;
} Port;

static const char* weights;
static ANeuralNetworksMemory* memory;
static ANeuralNetworksModel* models[$model_count];

static void require(int condition, const char* subject, const char* complaint) {
    if (!condition) {
        fprintf(stderr, "%s: %s\n", subject, complaint);
        exit(1);
    }
}

static void check(int result, int line) {
    if (result != ANEURALNETWORKS_NO_ERROR) {
        fprintf(stderr, "%s:%d: NNAPI gave the result code %d\n", __FILE__, line, result);
        exit(1);
    }
}

$builders

// A model comes after those that it refers to, so the main one is the last.
static void (*const builders[])(ANeuralNetworksModel*) = {$builder_names};

static const Port inputs[] = {
$inputs
};

static const Port outputs[] = {
$outputs
};

static int map_weights(const char* path) {
    int file = open(path, O_RDONLY);
    require(file >= 0, path, "cannot be opened");
    require(lseek(file, 0, SEEK_END) == WEIGHTS_SIZE, path, "is not this program's weights file");
    weights = mmap(NULL, WEIGHTS_SIZE, PROT_READ, MAP_SHARED, file, 0);
    require(weights != MAP_FAILED, path, "cannot be mapped");
    CHECK(ANeuralNetworksMemory_createFromFd(WEIGHTS_SIZE, PROT_READ, file, 0, &memory));
    return file;
}

static void* read_input(const Port* port, const char* path) {
    void* data = malloc(port->size + 1);
    require(data != NULL, "an input", "out of memory");
    if (path == NULL) return memcpy(data, weights + port->offset, port->size);
    FILE* file = fopen(path, "rb");
    require(file != NULL, path, "cannot be opened");
    size_t size = fread(data, 1, port->size + 1, file);
    if (size != port->size) fprintf(stderr, "expected %zu bytes in ", port->size);
    require(size == port->size, path, "its size is not the input's");
    fclose(file);
    return data;
}

static void write_output(const void* data, size_t size, const char* path) {
    FILE* file = fopen(path, "wb");
    int is_written = file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0;
    require(is_written, path, "cannot be written");
}

static size_t element_size(int32_t code) {
    switch (code) {
        case ANEURALNETWORKS_FLOAT32: case ANEURALNETWORKS_TENSOR_FLOAT32:
        case ANEURALNETWORKS_INT32: case ANEURALNETWORKS_TENSOR_INT32: case ANEURALNETWORKS_UINT32:
            return 4;
        case ANEURALNETWORKS_FLOAT16: case ANEURALNETWORKS_TENSOR_FLOAT16:
        case ANEURALNETWORKS_TENSOR_QUANT16_ASYMM: case ANEURALNETWORKS_TENSOR_QUANT16_SYMM:
            return 2;
        default:
            return 1;
    }
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? (double)(1024 + fraction) * (1 << (exponent - 1)) : fraction;
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return (bits >> 15 ? -size : size) / (1 << 24);
}

static double element(int32_t code, const void* data, size_t i) {
    switch (code) {
        case ANEURALNETWORKS_FLOAT32: case ANEURALNETWORKS_TENSOR_FLOAT32:
            return ((const float*)data)[i];
        case ANEURALNETWORKS_FLOAT16: case ANEURALNETWORKS_TENSOR_FLOAT16:
            return from_half(((const uint16_t*)data)[i]);
        case ANEURALNETWORKS_TENSOR_QUANT16_ASYMM:
            return ((const uint16_t*)data)[i];
        case ANEURALNETWORKS_TENSOR_QUANT16_SYMM:
            return ((const int16_t*)data)[i];
        case ANEURALNETWORKS_TENSOR_QUANT8_ASYMM:
            return ((const uint8_t*)data)[i];
        default:
            return element_size(code) == 4 ? ((const int32_t*)data)[i] : ((const int8_t*)data)[i];
    }
}

static int wrong_outputs;

static void compare(const Port* port, const void* data, uint32_t rank, const uint32_t* dims) {
    const ANeuralNetworksOperandType* type = &port->type;
    if (rank != type->dimensionCount || (rank && memcmp(dims, type->dimensions, rank * 4))) {
        puts("  WRONG: its shape is not the expected one");
        wrong_outputs++;
        return;
    }
    size_t count = port->size / element_size(type->type), wrong = 0;
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        double got = element(type->type, data, i);
        double expected = element(type->type, weights + port->offset, i);
        if (got == expected || (isnan(got) && isnan(expected))) continue;
        double gap = isfinite(got - expected) ? fabs(got - expected) : INFINITY;
        if (gap > worst) worst = gap;
        if ((isinf(gap) || gap > port->atol + port->rtol * fabs(expected)) && !wrong++) {
            printf("  element %zu is %.9g; expected %.9g\n", i, got, expected);
        }
    }
    printf("  largest difference from the capture: %g\n", worst);
    if (wrong) printf("  WRONG: %zu of %zu elements are beyond the tolerance\n", wrong, count);
    wrong_outputs += wrong > 0;
}

// Prints an output, and gives its size in bytes.
static size_t report(ANeuralNetworksExecution* run, int index, const void* data, int is_known) {
    const Port* port = &outputs[index];
    int32_t code = port->type.type;
    uint32_t rank, dims[32];
    CHECK(ANeuralNetworksExecution_getOutputOperandRank(run, index, &rank));
    require(rank <= COUNT(dims), "an output", "its rank is too high");
    if (rank) CHECK(ANeuralNetworksExecution_getOutputOperandDimensions(run, index, dims));

    size_t count = 1;
    printf("output %d [", index);
    for (uint32_t axis = 0; axis < rank; axis++) {
        printf(axis ? ", %u" : "%u", (unsigned)dims[axis]);
        count *= dims[axis];
    }
    printf("]:");
    for (size_t i = 0; i < count && i < SHOWN; i++) printf(" %g", element(code, data, i));
    puts(count > SHOWN ? " ..." : "");

    if (is_known && port->offset) compare(port, data, rank, dims);
    return count * element_size(code);
}

enum { INPUTS = COUNT(inputs), OUTPUTS = COUNT(outputs) };

static const ANeuralNetworksDevice* find_device(void) {
    uint32_t count;
    CHECK(ANeuralNetworks_getDeviceCount(&count));
    for (uint32_t i = 0; i < count; i++) {
        ANeuralNetworksDevice* device;
        const char* name;
        CHECK(ANeuralNetworks_getDevice(i, &device));
        CHECK(ANeuralNetworksDevice_getName(device, &name));
        if (!strcmp(name, DEVICE)) return device;
    }
    printf("there is no device named %s, so the library chooses one\n", DEVICE);
    return NULL;
}

static ANeuralNetworksCompilation* compile(void) {
    for (size_t i = 0; i < COUNT(models); i++) {
        CHECK(ANeuralNetworksModel_create(&models[i]));
        builders[i](models[i]);
        CHECK(ANeuralNetworksModel_finish(models[i]));
    }
    ANeuralNetworksCompilation* compilation;
    ANeuralNetworksModel* model = models[COUNT(models) - 1];
    const ANeuralNetworksDevice* device = *DEVICE ? find_device() : NULL;
    CHECK(device ? ANeuralNetworksCompilation_createForDevices(model, &device, 1, &compilation)
                 : ANeuralNetworksCompilation_create(model, &compilation));
    CHECK(ANeuralNetworksCompilation_finish(compilation));
    return compilation;
}

static void bind_buffers(ANeuralNetworksExecution* run, void** given, void** results,
                         const size_t* room) {
    for (int i = 0; i < INPUTS; i++) {
        const ANeuralNetworksOperandType* type = inputs[i].is_omitted ? NULL : &inputs[i].type;
        void* data = inputs[i].is_omitted ? NULL : given[i];
        CHECK(ANeuralNetworksExecution_setInput(run, i, type, data, inputs[i].size));
    }
    for (int i = 0; i < OUTPUTS; i++) {
        if (!outputs[i].is_omitted) {
            results[i] = realloc(results[i], room[i]);
            require(results[i] != NULL, "an output", "out of memory");
        }
        CHECK(ANeuralNetworksExecution_setOutput(run, i, NULL, results[i], room[i]));
    }
}

// An output whose shape the model leaves open gets twice the room until it fits. It starts with
// plenty, as each try is a whole run and a logged failure, and untouched pages cost nothing.
enum { FIRST_ROOM = 16 << 20 };

static ANeuralNetworksExecution* compute(ANeuralNetworksCompilation* compilation, void** given,
                                         void** results) {
    size_t room[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++) {
        room[i] = outputs[i].size || outputs[i].is_omitted ? outputs[i].size : FIRST_ROOM;
    }
    for (;;) {
        ANeuralNetworksExecution* run;
        CHECK(ANeuralNetworksExecution_create(compilation, &run));
        bind_buffers(run, given, results, room);
        int status = ANeuralNetworksExecution_compute(run), has_grown = 0;
        for (int i = 0; i < OUTPUTS && status == ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE; i++) {
            uint32_t rank;
            if (room[i] && ANeuralNetworksExecution_getOutputOperandRank(run, i, &rank) == status) {
                room[i] *= 2;
                has_grown = 1;
            }
        }
        if (!has_grown) {
            CHECK(status);
            return run;
        }
        ANeuralNetworksExecution_free(run);
    }
}

int main(int argc, char** argv) {
    int has_inputs = argc > 2, has_outputs = argc > 2 + INPUTS;
    if (argc != 2 + has_inputs * INPUTS + has_outputs * OUTPUTS) {
        const char* usage = "usage: %s WEIGHTS [%d INPUT files [%d OUTPUT files]]\n";
        fprintf(stderr, usage, argv[0], INPUTS, OUTPUTS);
        return 2;
    }
    int weights_file = map_weights(argv[1]);
    void *given[INPUTS], *results[OUTPUTS] = {NULL};
    for (int i = 0; i < INPUTS; i++) {
        given[i] = read_input(&inputs[i], has_inputs ? argv[2 + i] : NULL);
    }

    ANeuralNetworksCompilation* compilation = compile();
    ANeuralNetworksExecution* run = compute(compilation, given, results);
    for (int i = 0; i < OUTPUTS; i++) {
        size_t size = outputs[i].is_omitted ? 0 : report(run, i, results[i], !has_inputs);
        if (has_outputs) write_output(results[i], size, argv[2 + INPUTS + i]);
    }

    ANeuralNetworksExecution_free(run);
    ANeuralNetworksCompilation_free(compilation);
    for (size_t i = COUNT(models); i-- > 0;) ANeuralNetworksModel_free(models[i]);
    ANeuralNetworksMemory_free(memory);
    for (int i = 0; i < INPUTS; i++) free(given[i]);
    for (int i = 0; i < OUTPUTS; i++) free(results[i]);
    close(weights_file);
    return wrong_outputs > 0;
}
