/* Threads, fork and exit. */

#include <stdatomic.h>
#include <sys/wait.h>

#include "host.h"

static void* call_function(void* function) {
    ((void (*)(void))function)();
    return NULL;
}

pthread_t spawn(void (*function)(void)) {
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 64 * 1024);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &small_stack, call_function, function) == 0);
    return thread;
}

STEP(on_new_thread) { pthread_join(spawn(run_next_step), NULL); }

STEP(race) {
    pthread_t threads[16];
    for (int i = 0; i < 16; i++) threads[i] = spawn(step_call);
    for (int i = 0; i < 16; i++) pthread_join(threads[i], NULL);
}

static pthread_t worker;
static atomic_bool stopping;

static void keep_computing(void) {
    while (!stopping) {
        check_product(false);
        pthread_testcancel();
    }
}

/* Leaves a thread computing. */
STEP(busy) {
    check_product(false);
    worker = spawn(keep_computing);
    usleep(20000);
}

STEP(cancel_worker) {
    pthread_cancel(worker);
    pthread_join(worker, NULL);
}

static void join_worker(void) {
    stopping = true;
    pthread_join(worker, NULL);
    puts("joined");
}

STEP(join_worker_at_exit) { atexit(join_worker); }

/* Each child computes, then exits in the ordinary way. */
STEP(fork) {
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            check_product(false);
            check_product(true);
            exit(0);
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    puts("forked");
}

STEP(fork_during_first_call) {
    pthread_t starter = spawn(step_call);
    while (!dlsym(RTLD_DEFAULT, "Py_IsInitialized")) usleep(100);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        step_call();
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    pthread_join(starter, NULL);
}
