/*
 * How building, finishing, compiling and running scale with the number of operations.
 * It fails if an operation of the longest chain costs far more than one of the chain before.
 *
 *     chains [LONGEST [DEVICE]]
 */

#include <sys/resource.h>
#include <sys/wait.h>

#include "measure.h"

enum { SIDE = 4, COUNT = SIDE * SIDE, BYTES = COUNT * sizeof(float) };
enum { SHORTEST = 1000, STEP = 10, WARM_UP = 100 };
/* Quadratic growth would make it STEP. */
enum { ALLOWED_RATIO = 3 };

/* For each operation: microseconds, and last the kilobytes that it adds to the peak. */
enum { BUILD, FINISH, COMPILE, RUN, MEMORY, COSTS };
static const char* const HEADINGS[COSTS] = {"build us", "finish us", "compile us", "run us", "kB"};

static double lap(void) {
    static double last;
    double before = last;
    last = cpu_microseconds();
    return last - before;
}

static long peak_kb(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Each ADD reads the one before it and the model's input, so none can be folded away. */
static void run_chain(long length, const ANeuralNetworksDevice* device, double* costs) {
    long kb = peak_kb();
    lap();
    struct builder b = {0};
    CHECK(ANeuralNetworksModel_create(&b.model));
    struct image input = image(&b, SIDE, 1), x = input;
    for (long i = 0; i < length; i++) x = add(&b, x, input, ANEURALNETWORKS_FUSED_NONE);
    costs[BUILD] = lap() / length;
    finish_model(&b, input.index, x.index);
    costs[FINISH] = lap() / length;
    ANeuralNetworksCompilation* compilation = compile_for(b.model, device);
    costs[COMPILE] = lap() / length;

    float ones[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++) ones[i] = 1;
    ANeuralNetworksExecution* execution = bind_buffers(compilation, ones, BYTES, sums, BYTES);
    CHECK(ANeuralNetworksExecution_compute(execution));
    costs[RUN] = lap() / length;
    costs[MEMORY] = (double)(peak_kb() - kb) / length;
    if (sums[0] != length + 1 || sums[COUNT - 1] != length + 1) errx(1, "the result is wrong");
    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    free_model(&b);
}

/* A process for each chain, since the peak of memory cannot be reset. */
static void measure_in_child(long length, const char* device_name, double* costs) {
    fflush(stdout);
    if (fork() == 0) {
        const ANeuralNetworksDevice* device = find_device(device_name);
        run_chain(WARM_UP, device, costs);
        run_chain(length, device, costs);
        exit(0);
    }
    int status;
    if (wait(&status) < 0 || status) errx(1, "the chain of %ld operations failed", length);
}

int main(int argc, char** argv) {
    long longest = argc > 1 ? atol(argv[1]) : 100000;
    double* costs = mmap(NULL, COSTS * sizeof *costs, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (costs == MAP_FAILED) err(1, "mmap");
    printf("%-26s", "for each operation");
    for (int i = 0; i < COSTS; i++) printf("%11s", HEADINGS[i]);

    bool linear = true;
    for (long length = SHORTEST; length <= longest; length *= STEP) {
        double before[COSTS];
        memcpy(before, costs, sizeof before);
        printf("\nchain of %-17ld", length);
        measure_in_child(length, argc > 2 ? argv[2] : NULL, costs);
        linear = true;
        for (int i = 0; i < COSTS; i++) {
            printf("%11.1f", costs[i]);
            linear &= length == SHORTEST || costs[i] <= ALLOWED_RATIO * before[i];
        }
    }
    printf("\n");
    return !linear;
}
