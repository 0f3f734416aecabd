/* The exported functions. Each shields the host's thread from Python, and Python from it. */

#include <fenv.h>
#include <pthread.h>

#include "front.h"

struct call {
    const struct core* core;
    struct host_exception pending;
    fenv_t floating_point;
    int cancel_state;
};

static bool enter(struct call* call) {
    /* A thread cancelled inside Python would take the GIL or the gate with it. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
    /* The host may trap on overflow or round another way, and numpy clears the flags. */
    fegetenv(&call->floating_point);
    fesetenv(FE_DFL_ENV);
    const struct core* core = started_core();
    call->core = core && core->enter(&call->pending) ? core : NULL;
    return call->core != NULL;
}

static void leave(struct call* call) {
    if (call->core) call->core->leave(&call->pending);
    fesetenv(&call->floating_point);
    pthread_setcancelstate(call->cancel_state, NULL);
}

#define UNPACK(...) __VA_ARGS__

/*
 * On a small stack, a function packs its arguments into a struct, from which another thread makes
 * the call.
 */
#define FUNCTION(returns, name, parameters, arguments, failure, members, packed)  \
    struct name##_call {                                                          \
        returns result;                                                           \
        members                                                                   \
    };                                                                            \
    static inline __attribute__((always_inline)) returns name##_here parameters { \
        struct call call;                                                         \
        returns result = enter(&call) ? call.core->name arguments : failure;      \
        leave(&call);                                                             \
        return result;                                                            \
    }                                                                             \
    static void* name##_there(void* pointer) {                                    \
        struct name##_call* call = pointer;                                       \
        call->result = name##_here packed;                                        \
        return NULL;                                                              \
    }                                                                             \
    returns name parameters {                                                     \
        if (needs_larger_stack()) {                                               \
            struct name##_call call = {failure, UNPACK arguments};                \
            if (call_on_large_stack(name##_there, &call)) return call.result;     \
        }                                                                         \
        return name##_here arguments;                                             \
    }

/* Each of these frees one handle. */
#define PROCEDURE(name, parameters, arguments)                                                  \
    static void* name##_here(void* handle) {                                                    \
        struct call call;                                                                       \
        if (enter(&call)) call.core->name(handle);                                              \
        leave(&call);                                                                           \
        return NULL;                                                                            \
    }                                                                                           \
    void name parameters {                                                                      \
        if (needs_larger_stack() && call_on_large_stack(name##_here, UNPACK arguments)) return; \
        name##_here arguments;                                                                  \
    }

#include "functions.inc"
