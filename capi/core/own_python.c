/* A C host forks and exits without telling Python. When the interpreter is ours, we tell it. */

#include <Python.h>
#include <pthread.h>

#include "core.h"

static PyObject* stop;

static _Thread_local bool prepared;
static _Thread_local PyGILState_STATE gil_before_fork;

static void before_fork(void) {
    /* A thread that holds the GIL forks on Python's behalf, and Python sees to the rest. */
    prepared = !PyGILState_Check();
    if (!prepared) return;
    nnapi_enter_sanitized();
    gil_before_fork = PyGILState_Ensure();
    PyOS_BeforeFork(); /* closes the gate */
}

static void after_fork_in_parent(void) {
    if (!prepared) return;
    PyOS_AfterFork_Parent();
    PyGILState_Release(gil_before_fork);
    nnapi_leave_sanitized();
}

static void after_fork_in_child(void) {
    if (!prepared) return;
    PyOS_AfterFork_Child();
    /* PyGILState_Release might delete the child's only thread state, which cannot be remade. */
    PyEval_SaveThread();
    nnapi_leave_sanitized();
}

void nnapi_own_python(void* stop_function) {
    stop = stop_function;
    /* Registered after numpy's import, so that the gate closes before BLAS stops its threads. */
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/*
 * BLAS hangs at exit if another thread is inside it, so the gate must close first. Not from
 * atexit: a host's exit handler that runs later may join a thread that is still computing.
 */
__attribute__((destructor)) static void before_exit(void) {
    if (!stop || !Py_IsInitialized() || PyGILState_Check()) return;
    nnapi_enter_sanitized();
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallNoArgs(stop));
    PyErr_Clear();
    PyGILState_Release(gil);
    nnapi_leave_sanitized();
}
