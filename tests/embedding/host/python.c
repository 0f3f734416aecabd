/* A host that runs Python itself, or reaches into the one that the library started. */

#include "host.h"

static int take_gil(void) { return PY(int, PyGILState_Ensure, void)(); }
static void release_gil(int state) { PY(void, PyGILState_Release, int)(state); }

/* Takes the path of libpython. */
STEP(start_python) {
    REQUIRE(dlopen(next_word(), RTLD_NOW | RTLD_GLOBAL));
    PY(void, Py_Initialize, void)();
    PY(void*, PyEval_SaveThread, void)();
}

STEP(finalise_python) {
    take_gil();
    REQUIRE(PY(int, Py_FinalizeEx, void)() == 0);
}

/* Takes source code. An exception is printed, and the host carries on. */
STEP(python) {
    int gil = take_gil();
    PY(int, PyRun_SimpleString, const char*)(next_word());
    release_gil(gil);
}

/* One thread begins the first call, and another makes it too while holding the GIL. */
STEP(race_holding_gil) {
    int gil = take_gil();
    pthread_t rival = spawn(step_call);
    usleep(50000);
    step_call();
    release_gil(gil);
    pthread_join(rival, NULL);
}

/* As a destructor does while an exception unwinds. */
STEP(call_with_exception_pending) {
    int gil = take_gil();
    void* pending = *(void**)find(RTLD_DEFAULT, "PyExc_KeyError");
    PY(void, PyErr_SetNone, void*)(pending);
    step_call();
    REQUIRE(PY(void*, PyErr_Occurred, void)() == pending);
    PY(void, PyErr_Clear, void)();
    release_gil(gil);
}
