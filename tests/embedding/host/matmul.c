/* A computation large enough for BLAS and the JIT to use their threads. */

#include "host.h"

enum { N = 320 };

#define OK(call) REQUIRE((call) == ANEURALNETWORKS_NO_ERROR)

static ANeuralNetworksCompilation* compilation;

static void compile(void) {
    static float ones[N * N], zeros[N];
    for (int i = 0; i < N * N; i++) ones[i] = 1;
    const uint32_t shape[] = {N, N}, operands[] = {0, 1, 2, 3}, output[] = {4};
    const int32_t activation = ANEURALNETWORKS_FUSED_NONE;
    const ANeuralNetworksOperandType matrix = {ANEURALNETWORKS_TENSOR_FLOAT32, 2, shape, 0, 0},
                                     vector = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, shape, 0, 0},
                                     integer = {ANEURALNETWORKS_INT32, 0, NULL, 0, 0},
                                     types[] = {matrix, matrix, vector, integer, matrix};
    ANeuralNetworksModel* model;
    OK(NN(Model_create)(&model));
    for (int i = 0; i < 5; i++) OK(NN(Model_addOperand)(model, &types[i]));
    OK(NN(Model_setOperandValue)(model, 1, ones, sizeof ones));
    OK(NN(Model_setOperandValue)(model, 2, zeros, sizeof zeros));
    OK(NN(Model_setOperandValue)(model, 3, &activation, sizeof activation));
    OK(NN(Model_addOperation)(model, ANEURALNETWORKS_FULLY_CONNECTED, 4, operands, 1, output));
    OK(NN(Model_identifyInputsAndOutputs)(model, 1, operands, 1, output));
    OK(NN(Model_finish)(model));
    OK(NN(Compilation_create)(model, &compilation));
    OK(NN(Compilation_finish)(compilation));
}

/* `buffers` has room for the input and then the output. */
static ANeuralNetworksExecution* prepare(float* buffers, float value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    for (int i = 0; i < N * N; i++) buffers[i] = value;
    ANeuralNetworksExecution* execution;
    OK(NN(Execution_create)(compilation, &execution));
    OK(NN(Execution_setInput)(execution, 0, NULL, buffers, N * N * sizeof(float)));
    OK(NN(Execution_setOutput)(execution, 0, NULL, buffers + N * N, N * N * sizeof(float)));
    return execution;
}

/* Multiplies a matrix of `value` by one of ones, and returns an element of the product. */
static float multiply(float value, bool in_background) {
    float* buffers = calloc(2 * N * N, sizeof(float));
    ANeuralNetworksExecution* execution = prepare(buffers, value);
    ANeuralNetworksEvent* event = NULL;
    if (in_background) OK(NN(Execution_startCompute)(execution, &event));
    OK(in_background ? NN(Event_wait)(event) : NN(Execution_compute)(execution));
    NN(Event_free)(event);
    NN(Execution_free)(execution);
    float element = buffers[2 * N * N - 1];
    free(buffers);
    return element;
}

void check_product(bool in_background) { REQUIRE(multiply(2, in_background) == 2 * N); }

STEP(compute) {
    check_product(false);
    check_product(true);
}

/* Not beside a step that computes on another thread. */
STEP(recompile) {
    NN(Compilation_free)(compilation);
    compile();
}

static void recompile_and_compute(void) {
    step_recompile();
    step_compute();
    puts("computed");
}

/* As the destructor of a C++ host's static object would. */
STEP(recompile_at_exit) { atexit(recompile_and_compute); }

static void keep_compiling(void) {
    for (;;) step_recompile();
}

/* Leaves a thread compiling. */
STEP(busy_compiling) {
    step_recompile();
    spawn(keep_compiling);
    usleep(20000);
}

STEP(overflow) { printf("%g\n", multiply(3e38f, false)); }

static bool computes_in_destructor;

STEP(compute_in_destructor) { computes_in_destructor = true; }

__attribute__((destructor)) static void destructor(void) {
    if (!computes_in_destructor) return;
    step_compute();
    puts("computed");
}

static ANeuralNetworksExecution* last_run;

STEP(compute_after_destructors) { last_run = prepare(calloc(2 * N * N, sizeof(float)), 1); }

static void after_destructors(int status, void* argument) {
    (void)status, (void)argument;
    if (!last_run) return;
    printf("%d\n", NN(Execution_compute)(last_run));
    NN(Execution_free)(last_run);
}

/* A handler that is registered before main begins runs after every library's destructors. */
static void register_handler(void) { on_exit(after_destructors, NULL); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_handler;

/* Starts several runs, and waits for none. */
STEP(abandon) {
    ANeuralNetworksExecution* executions[8];
    for (int i = 0; i < 8; i++) executions[i] = prepare(calloc(2 * N * N, sizeof(float)), 1);
    ANeuralNetworksEvent* event;
    for (int i = 0; i < 8; i++) OK(NN(Execution_startCompute)(executions[i], &event));
}
