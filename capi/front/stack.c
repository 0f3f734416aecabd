/* Python, BLAS and LLVM overflow a small stack, so a thread that has one calls through another. */

#include <pthread.h>
#include <signal.h>

#include "front.h"

enum { ENOUGH_BYTES = 256 << 10, LARGE_BYTES = 8 << 20 };

bool needs_larger_stack(void) {
    static _Thread_local size_t size;
    if (size == 0) {
        size = ENOUGH_BYTES;
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstacksize(&attributes, &size);
            pthread_attr_destroy(&attributes);
        }
    }
    /* The other thread would wait for the GIL for ever. */
    return size < ENOUGH_BYTES && !holds_gil();
}

bool call_on_large_stack(void* (*function)(void*), void* argument) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LARGE_BYTES);

    /* The new thread inherits this mask, and so never takes the host's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (started) pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    pthread_setcancelstate(cancel_state, NULL);
    return started;
}
