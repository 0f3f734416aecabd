#include "host.h"

void* library;
static char** words;

void give_up(const char* unmet) {
    fprintf(stderr, "host: not so: %s\n", unmet);
    _exit(1);
}

void* find(void* handle, const char* name) {
    void* symbol = dlsym(handle, name);
    if (!symbol) give_up(name);
    return symbol;
}

const char* next_word(void) { return *words++; }

void run_next_step(void) {
    char name[64];
    snprintf(name, sizeof name, "step_%s", next_word());
    ((void (*)(void))find(RTLD_DEFAULT, name))();
}

/* Privately, which hides whatever the library links from Python's extension modules. */
STEP(load) { REQUIRE(library = dlopen(next_word(), RTLD_NOW | RTLD_LOCAL)); }

STEP(unload) { REQUIRE(dlclose(library) == 0); }

STEP(chdir) { REQUIRE(chdir(next_word()) == 0); }

/* Prints the result code of the simplest call. */
STEP(call) {
    ANeuralNetworksModel* model = NULL;
    printf("%d\n", NN(Model_create)(&model));
    NN(Model_free)(model);
}

int main(int argc, char** argv) {
    (void)argc;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (words = argv + 1; *words;) run_next_step();
    return 0;
}
