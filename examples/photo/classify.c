/*
 * Classifies a photo with ResNet-18. Run it with `make demo-photo`.
 *
 *   classify FOLDER [DEVICE [OTHER_DEVICE]]
 *
 * The folder holds what prepare.py writes. With two devices, it compares their logits and times.
 */

#include <math.h>
#include <string.h>
#include <time.h>

#include "../builder.h"

enum { SIZE = 224, CLASSES = 1000, TIMED_RUNS = 10 };

static const float TOLERANCE = 1e-3f;

static float photo[SIZE * SIZE * 3];
static char labels[CLASSES][256];

static struct image residual_block(struct builder* b, struct image x, uint32_t channels) {
    uint32_t stride = channels / x.channels;
    struct image y = convolve(b, x, channels, 3, stride, ANEURALNETWORKS_FUSED_RELU);
    y = convolve(b, y, channels, 3, 1, ANEURALNETWORKS_FUSED_NONE);
    if (stride > 1) x = convolve(b, x, channels, 1, stride, ANEURALNETWORKS_FUSED_NONE);
    return add(b, y, x, ANEURALNETWORKS_FUSED_RELU);
}

static struct builder build_resnet18(const char* weights_path) {
    struct builder b = begin_model(weights_path);
    struct image input = image(&b, SIZE, 3);
    struct image x = convolve(&b, input, 64, 7, 2, ANEURALNETWORKS_FUSED_RELU);
    x = pool(&b, ANEURALNETWORKS_MAX_POOL_2D, x, 3, 2, 1);
    for (uint32_t channels = 64; channels <= 512; channels *= 2) {
        x = residual_block(&b, x, channels);
        x = residual_block(&b, x, channels);
    }
    x = pool(&b, ANEURALNETWORKS_AVERAGE_POOL_2D, x, x.size, 1, 0);
    finish_model(&b, input.index, fully_connect(&b, x, CLASSES));
    return b;
}

static void read_photo_and_labels(void) {
    FILE* file = fopen("photo.bin", "rb");
    if (!file || fread(photo, sizeof photo, 1, file) != 1) errx(1, "cannot read photo.bin");
    fclose(file);
    file = fopen("labels.txt", "r");
    for (int i = 0; i < CLASSES; i++) {
        if (!file || fscanf(file, " %255[^\n]", labels[i]) != 1) errx(1, "cannot read labels.txt");
    }
    fclose(file);
}

static const ANeuralNetworksDevice* find_device(const char* wanted) {
    uint32_t count;
    CHECK(ANeuralNetworks_getDeviceCount(&count));
    for (uint32_t i = 0; i < count; i++) {
        ANeuralNetworksDevice* device;
        const char* name;
        CHECK(ANeuralNetworks_getDevice(i, &device));
        CHECK(ANeuralNetworksDevice_getName(device, &name));
        if (strcmp(name, wanted) == 0) return device;
    }
    errx(1, "no device is named %s; `nnapi devices` lists them", wanted);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* Runs the whole model on one device. Returns the time of the fastest run. */
static double run(ANeuralNetworksModel* model, const char* device_name, float logits[CLASSES]) {
    const ANeuralNetworksDevice* device = find_device(device_name);
    ANeuralNetworksCompilation* compilation;
    double start = milliseconds();
    CHECK(ANeuralNetworksCompilation_createForDevices(model, &device, 1, &compilation));
    CHECK(ANeuralNetworksCompilation_finish(compilation));
    double compiling = milliseconds() - start;

    ANeuralNetworksExecution* execution =
        bind_buffers(compilation, photo, sizeof photo, logits, CLASSES * sizeof *logits);
    double fastest = INFINITY;
    for (int i = 0; i < TIMED_RUNS; i++) {
        start = milliseconds();
        CHECK(ANeuralNetworksExecution_compute(execution));
        fastest = fmin(fastest, milliseconds() - start);
    }
    printf("%s: %.1f ms (the best of %d runs), after %.0f ms to compile\n", device_name, fastest,
           TIMED_RUNS, compiling);
    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    return fastest;
}

static void print_top_five(const float logits[CLASSES]) {
    float odds[CLASSES], total = 0, largest = logits[index_of_largest(logits, CLASSES)];
    for (int i = 0; i < CLASSES; i++) total += odds[i] = expf(logits[i] - largest);
    for (int place = 0; place < 5; place++) {
        int best = index_of_largest(odds, CLASSES);
        printf("%5.1f%%  %s\n", 100 * odds[best] / total, labels[best]);
        odds[best] = -1;
    }
}

/* NaN if either side holds one. */
static float largest_difference(const float x[CLASSES], const float y[CLASSES]) {
    float largest = 0;
    for (int i = 0; i < CLASSES; i++) {
        float difference = fabsf(x[i] - y[i]);
        if (difference > largest || isnan(difference)) largest = difference;
    }
    return largest;
}

int main(int argc, char** argv) {
    if (argc < 2 || argc > 4) errx(2, "usage: classify FOLDER [DEVICE [OTHER_DEVICE]]");
    if (chdir(argv[1]) != 0) err(1, "%s", argv[1]);
    const char* device = argc > 2 ? argv[2] : "nnapi-jit";
    read_photo_and_labels();
    struct builder network = build_resnet18("weights.bin");

    float logits[CLASSES], other_logits[CLASSES], difference = 0;
    double duration = run(network.model, device, logits);
    print_top_five(logits);
    if (argc > 3) {
        double other_duration = run(network.model, argv[3], other_logits);
        difference = largest_difference(logits, other_logits);
        printf("%s is %.1f times as fast; the logits differ by at most %.1e\n", device,
               other_duration / duration, difference);
    }
    free_model(&network);
    if (!(difference <= TOLERANCE)) errx(1, "that is more than %g", TOLERANCE);
    return 0;
}
