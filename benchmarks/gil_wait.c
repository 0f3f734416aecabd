/*
 * How long a compute takes on the clock, alone and beside a thread that runs pure Python.
 *
 *     gil_wait [DEVICE]
 */

#define _GNU_SOURCE
#include <dlfcn.h>

#include "measure.h"

enum { SIDE = 4, COUNT = SIDE * SIDE, BYTES = COUNT * sizeof(float), RUNS = 200 };

static double wall_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

/* Runs code in the Python that the library has started. */
static void run_python(const char* code) {
    int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    int (*run)(const char*) = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
    void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
    if (!lock || !run || !unlock) errx(1, "cannot find Python");
    int state = lock();
    if (run(code)) errx(1, "Python has failed");
    unlock(state);
}

static void measure(const char* name, ANeuralNetworksExecution* execution) {
    double times[RUNS];
    for (int i = 0; i < RUNS; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL); /* the other thread gets the GIL */
        double started = wall_microseconds();
        CHECK(ANeuralNetworksExecution_compute(execution));
        times[i] = wall_microseconds() - started;
    }
    qsort(times, RUNS, sizeof *times, ascending);
    printf("%-36s median %8.1f us, 95%% %8.1f us\n", name, times[RUNS / 2], times[RUNS * 95 / 100]);
}

int main(int argc, char** argv) {
    static float input[COUNT], output[COUNT];
    ANeuralNetworksCompilation* compilation =
        compile_additions(SIDE, find_device(argc > 1 ? argv[1] : NULL));
    ANeuralNetworksExecution* execution = bind_buffers(compilation, input, BYTES, output, BYTES);

    measure("compute alone", execution);
    run_python(
        "import threading\n"
        "def spin():\n"
        "    while busy: pass\n"
        "busy = True\n"
        "threading.Thread(target=spin, daemon=True).start()\n");
    measure("beside a busy Python thread", execution);
    run_python("import sys; sys.setswitchinterval(0.0005)");
    measure("with a switch interval of 0.5 ms", execution);
    run_python("busy = False");

    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    return 0;
}
