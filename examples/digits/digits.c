/* Classifies handwritten digits with the CNN that train.py trains. Run it with `make demo`. */

#include "../builder.h"

enum { SIZE = 8, CLASSES = 10 };

/* A record of the file that data.py writes. */
struct sample {
    float pixels[SIZE * SIZE];
    int32_t label;
};

static struct builder build_network(const char* weights_path) {
    struct builder b = begin_model(weights_path);
    struct image input = image(&b, SIZE, 1);
    struct image x = convolve(&b, input, 16, 3, 1, ANEURALNETWORKS_FUSED_RELU);
    x = convolve(&b, x, 32, 3, 1, ANEURALNETWORKS_FUSED_RELU);
    x = pool(&b, ANEURALNETWORKS_MAX_POOL_2D, x, 2, 2, 0);
    finish_model(&b, input.index, fully_connect(&b, x, CLASSES));
    return b;
}

static void draw(const struct sample* sample) {
    static const char shades[] = " .:-=+*#@";
    for (int i = 0; i < SIZE * SIZE; i++) {
        char shade = shades[(int)(sample->pixels[i] * (sizeof shades - 2))];
        printf("%c%c%s", shade, shade, i % SIZE == SIZE - 1 ? "\n" : "");
    }
}

int main(int argc, char** argv) {
    if (argc != 3) errx(2, "usage: digits WEIGHTS SAMPLES");
    FILE* samples = fopen(argv[2], "rb");
    if (!samples) err(1, "%s", argv[2]);

    struct builder network = build_network(argv[1]);
    ANeuralNetworksCompilation* compilation;
    CHECK(ANeuralNetworksCompilation_create(network.model, &compilation));
    CHECK(ANeuralNetworksCompilation_finish(compilation));

    struct sample sample = {0};
    float logits[CLASSES];
    ANeuralNetworksExecution* execution =
        bind_buffers(compilation, sample.pixels, sizeof sample.pixels, logits, sizeof logits);

    int correct = 0, total = 0;
    for (; fread(&sample, sizeof sample, 1, samples) == 1; total++) {
        CHECK(ANeuralNetworksExecution_compute(execution));
        int answer = index_of_largest(logits, CLASSES);
        correct += answer == sample.label;
        if (total == 0) {
            draw(&sample);
            printf("The first digit is a %d, and the network reads a %d.\n", sample.label, answer);
        }
    }
    if (total == 0) errx(1, "%s holds no samples", argv[2]);
    printf("accuracy: %.1f%% (%d of %d held-out digits)\n", 100.0 * correct / total, correct,
           total);

    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    free_model(&network);
    fclose(samples);
    return 0;
}
