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

#define FUNCTION(returns, name, parameters, arguments, failure)              \
    returns name parameters {                                                \
        struct call call;                                                    \
        returns result = enter(&call) ? call.core->name arguments : failure; \
        leave(&call);                                                        \
        return result;                                                       \
    }

#define PROCEDURE(name, parameters, arguments)       \
    void name parameters {                           \
        struct call call;                            \
        if (enter(&call)) call.core->name arguments; \
        leave(&call);                                \
    }

#include "functions.inc"
