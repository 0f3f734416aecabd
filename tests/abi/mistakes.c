/* Adds a constant to a vector, with the mistake that the argument names. Exits with the result. */

#include <NeuralNetworks.h>
#include <android/sharedmem.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Large enough for free to unmap a buffer, and for a device to use its threads. */
enum { LENGTH = 1 << 18, BYTES = LENGTH * sizeof(float) };

static const char* chosen;
#define IF(mistake) if (strcmp(chosen, mistake) == 0)
#define TRY(call) \
    if ((result = (call))) _exit(result)

static int result;
static float *constant, *x, *y, *shared;
static ANeuralNetworksMemory* memory;
static ANeuralNetworksModel* model;
static ANeuralNetworksCompilation* compilation;
static ANeuralNetworksExecution* execution;

static void compile(void) {
    const uint32_t length = LENGTH, operands[] = {0, 1, 2, 3};
    const ANeuralNetworksOperandType vector = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, &length, 0, 0};
    const ANeuralNetworksOperandType integer = {ANEURALNETWORKS_INT32, 0, NULL, 0, 0};
    int32_t activation = 0;
    TRY(ANeuralNetworksModel_create(&model));
    for (int i = 0; i < 4; i++) {
        TRY(ANeuralNetworksModel_addOperand(model, i == 2 ? &integer : &vector));
    }
    TRY(ANeuralNetworksModel_setOperandValue(model, 1, constant, BYTES));
    if (strstr(chosen, "constant memory")) {
        TRY(ANeuralNetworksModel_setOperandValueFromMemory(model, 1, memory, 0, BYTES));
    }
    TRY(ANeuralNetworksModel_setOperandValue(model, 2, &activation, sizeof activation));
    activation = 1; /* no mistake: a short value is copied */
    TRY(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_ADD, 3, operands, 1, operands + 3));
    TRY(ANeuralNetworksModel_identifyInputsAndOutputs(model, 1, operands, 1, operands + 3));
    TRY(ANeuralNetworksModel_finish(model));
    TRY(ANeuralNetworksCompilation_create(model, &compilation));
    static uint8_t token[32], short_token[16];
    bool is_short = strcmp(chosen, "short token") == 0;
    TRY(ANeuralNetworksCompilation_setCaching(compilation, "", is_short ? short_token : token));
    TRY(ANeuralNetworksCompilation_finish(compilation));
}

static void bind(void) {
    TRY(ANeuralNetworksExecution_create(compilation, &execution));
    TRY(ANeuralNetworksExecution_setReusable(execution, true));
    if (strstr(chosen, "input memory")) {
        TRY(ANeuralNetworksExecution_setInputFromMemory(execution, 0, NULL, memory, 0, BYTES));
    } else {
        TRY(ANeuralNetworksExecution_setInput(execution, 0, NULL, x, BYTES));
    }
    TRY(ANeuralNetworksExecution_setOutput(execution, 0, NULL, y, BYTES));
}

static void run(void) {
    IF("free the model") ANeuralNetworksModel_free(model), model = NULL;
    IF("free the compilation") ANeuralNetworksCompilation_free(compilation), compilation = NULL;
    if (strstr(chosen, "free the") && strstr(chosen, "memory")) {
        ANeuralNetworksMemory_free(memory), memory = NULL;
    }
    IF("change the constant") constant[LENGTH - 1] = 1;
    IF("change the constant memory") shared[7] = 1;
    IF("free the constant") free(constant), constant = NULL;
    IF("free the output") free(y);
    TRY(ANeuralNetworksExecution_compute(execution));

    uint32_t* dimensions = malloc(strcmp(chosen, "short dimensions") ? 4 : 2);
    TRY(ANeuralNetworksExecution_getOutputOperandDimensions(execution, 0, dimensions));
    free(dimensions);

    x[0] = 1; /* no mistake: it is between runs */
    ANeuralNetworksEvent* event;
    TRY(ANeuralNetworksExecution_startCompute(execution, &event));
    IF("change the input") x[5] = 1;
    IF("change the input memory") shared[5] = 1;
    TRY(ANeuralNetworksEvent_wait(event));
    ANeuralNetworksEvent_free(event);

    int fence[2];
    TRY(pipe(fence));
    ANeuralNetworksEvent* filled;
    TRY(ANeuralNetworksEvent_createFromSyncFenceFd(fence[0], &filled));
    TRY(ANeuralNetworksExecution_startComputeWithDependencies(
        execution, (const ANeuralNetworksEvent*[]){filled}, 1, 0, &event));
    x[0] = 2; /* no mistake: the run waits for the fence */
    close(fence[1]);
    TRY(ANeuralNetworksEvent_wait(event));
    ANeuralNetworksEvent_free(event);
    ANeuralNetworksEvent_free(filled);
}

static void leak_a_model(void) {
    ANeuralNetworksModel* lost;
    TRY(ANeuralNetworksModel_create(&lost));
}

int main(int argc, char** argv) {
    chosen = argv[argc - 1];
    constant = calloc(BYTES - 4 * !strcmp(chosen, "short constant"), 1);
    x = calloc(BYTES - 4 * !strcmp(chosen, "short input"), 1);
    y = calloc(BYTES - 4 * !strcmp(chosen, "short output"), 1);
    int fd = ASharedMemory_create("vector", BYTES);
    shared = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    TRY(ANeuralNetworksMemory_createFromFd(BYTES, PROT_READ, fd, 0, &memory));
    IF("leak a model") leak_a_model();

    compile();
    bind();
    run();

    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    ANeuralNetworksModel_free(model);
    if (strcmp(chosen, "keep the memory") != 0) ANeuralNetworksMemory_free(memory);
    IF("leak a buffer") x = NULL;
    free(constant), free(x), free(y);
    return 0;
}
