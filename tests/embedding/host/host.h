/*
 * A host for the library that does as its arguments say, in order:
 *
 *     host load /path/to/libneuralnetworks.so  call  busy  fork
 *
 * Each word names a STEP, which may take the words after it.
 */

#include <NeuralNetworks.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STEP(name) void step_##name(void)

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

/* A function of the loaded library, or of the process's Python. */
#define NN(name) ((typeof(&ANeuralNetworks##name))find(library, "ANeuralNetworks" #name))
#define PY(returns, name, ...) ((returns(*)(__VA_ARGS__))find(RTLD_DEFAULT, #name))

extern void* library;

void give_up(const char* unmet);
void* find(void* handle, const char* name);
const char* next_word(void);
void run_next_step(void);
pthread_t spawn(void (*function)(void));

STEP(call);
void check_product(bool in_background);
