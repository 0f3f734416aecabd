/*
 * What the C API costs, and whether it leaks. It fails if memory or descriptors grow.
 *
 *     c_api [CYCLES [DEVICE]]
 */

#define _GNU_SOURCE
#include <dirent.h>
#include <pthread.h>

#include "measure.h"

enum { SIDE = 4, COUNT = SIDE * SIDE, BYTES = COUNT * sizeof(float), THREADS = 16, BATCHES = 20 };
enum { ALLOWED_GROWTH_KB = 2048 };

static const ANeuralNetworksDevice* device;
static ANeuralNetworksCompilation* shared;
static ANeuralNetworksExecution* reusable;
static float ones[COUNT], reused_output[COUNT];
static int file;

static void expect_eights(const float* output) {
    if (output[0] != 8 || output[COUNT - 1] != 8) errx(1, "the result is wrong");
}

static void compute_again(void) {
    CHECK(ANeuralNetworksExecution_compute(reusable));
    expect_eights(reused_output);
}

static void create_compute_free(void) {
    float output[COUNT] = {0};
    ANeuralNetworksExecution* execution;
    CHECK(ANeuralNetworksExecution_create(shared, &execution));
    CHECK(ANeuralNetworksExecution_setInput(execution, 0, NULL, ones, BYTES));
    CHECK(ANeuralNetworksExecution_setOutput(execution, 0, NULL, output, BYTES));
    CHECK(ANeuralNetworksExecution_compute(execution));
    ANeuralNetworksExecution_free(execution);
    expect_eights(output);
}

/* A model, a compilation, a memory, an execution, two events and a fence, all new. */
static void everything(void) {
    float output[COUNT] = {0};
    ANeuralNetworksCompilation* compilation = compile_additions(SIDE, device);
    ANeuralNetworksMemory* memory;
    CHECK(ANeuralNetworksMemory_createFromFd(BYTES, PROT_READ, file, 0, &memory));
    ANeuralNetworksExecution* execution;
    CHECK(ANeuralNetworksExecution_create(compilation, &execution));
    CHECK(ANeuralNetworksExecution_setReusable(execution, true));
    CHECK(ANeuralNetworksExecution_setInputFromMemory(execution, 0, NULL, memory, 0, BYTES));
    CHECK(ANeuralNetworksExecution_setOutput(execution, 0, NULL, output, BYTES));
    ANeuralNetworksEvent* event;
    CHECK(ANeuralNetworksExecution_startCompute(execution, &event));
    ANeuralNetworksEvent_free(event);
    CHECK(ANeuralNetworksExecution_startComputeWithDependencies(execution, NULL, 0, 0, &event));
    int fence;
    CHECK(ANeuralNetworksEvent_getSyncFenceFd(event, &fence));
    close(fence);
    ANeuralNetworksEvent_free(event);
    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksMemory_free(memory);
    ANeuralNetworksCompilation_free(compilation);
    expect_eights(output);
}

struct work {
    void (*cycle)(void);
    long count;
};

static void* repeat(void* argument) {
    const struct work* work = argument;
    for (long i = 0; i < work->count; i++) work->cycle();
    return NULL;
}

/* Returns the process's CPU time for each cycle, in microseconds. */
static double run_batch(void (*cycle)(void), long cycles, int thread_count) {
    struct work work = {cycle, cycles / thread_count + 1};
    pthread_t threads[THREADS];
    double started = cpu_microseconds();
    for (int i = 0; i < thread_count; i++) {
        if (pthread_create(&threads[i], NULL, repeat, &work)) errx(1, "cannot start a thread");
    }
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    return (cpu_microseconds() - started) / (work.count * thread_count);
}

static long resident_kb(void) {
    long pages;
    FILE* statm = fopen("/proc/self/statm", "r");
    if (!statm || fscanf(statm, "%*d %ld", &pages) != 1) err(1, "/proc/self/statm");
    fclose(statm);
    return pages * getpagesize() / 1024;
}

static int descriptor_count(void) {
    DIR* folder = opendir("/proc/self/fd");
    if (!folder) err(1, "/proc/self/fd");
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

/* Prints the median batch's time and the growth after a warm-up. Returns whether it was flat. */
static bool measure(const char* name, void (*cycle)(void), long cycles, int thread_count) {
    run_batch(cycle, cycles / BATCHES, thread_count);
    long kb = resident_kb();
    int descriptors = descriptor_count();
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++) times[i] = run_batch(cycle, cycles / BATCHES, thread_count);
    qsort(times, BATCHES, sizeof *times, ascending);
    kb = resident_kb() - kb;
    descriptors = descriptor_count() - descriptors;
    printf("%-36s %8.1f us %+7ld kB %+3d descriptors\n", name, times[BATCHES / 2], kb, descriptors);
    fflush(stdout);
    return kb <= ALLOWED_GROWTH_KB && descriptors <= 0;
}

int main(int argc, char** argv) {
    long cycles = argc > 1 ? atol(argv[1]) : 100000;
    device = find_device(argc > 2 ? argv[2] : NULL);
    for (int i = 0; i < COUNT; i++) ones[i] = 1;
    file = memfd_create("ones", 0);
    if (write(file, ones, BYTES) != BYTES) err(1, "cannot fill the shared memory");
    shared = compile_additions(SIDE, device);
    reusable = bind_buffers(shared, ones, BYTES, reused_output, BYTES);

    bool flat = measure("compute a reusable execution", compute_again, cycles, 1);
    flat &= measure("create, bind, compute and free one", create_compute_free, cycles, 1);
    flat &= measure("the same on 16 threads", create_compute_free, cycles, THREADS);
    flat &= measure("build, compile, run twice and free", everything, cycles, 1);
    ANeuralNetworksExecution_free(reusable);
    ANeuralNetworksCompilation_free(shared);
    return !flat;
}
