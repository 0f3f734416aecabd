/* What each call owes a host that runs Python itself. */

#include <Python.h>
#include <stdatomic.h>

#include "core.h"

static bool hosted;
/* Stays set if the host starts Python again: the callbacks died with the first one. */
static atomic_bool finalised;
static _Thread_local bool interrupted;

static void note_finalised(void) { finalised = true; }

void nnapi_watch_python(void) {
    hosted = true;
    Py_AtExit(note_finalised);
}

void nnapi_note_interrupt(void) { interrupted = true; }

bool nnapi_enter(struct host_exception* pending) {
    if (finalised || !Py_IsInitialized()) return false;
    /* Destructors free handles with the GIL held, sometimes while an exception unwinds. */
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    if (hosted && PyGILState_Check()) PyErr_Fetch(&type, &value, &traceback);
    nnapi_enter_sanitized();
    *pending = (struct host_exception){type, value, traceback};
    return true;
}

void nnapi_leave(struct host_exception* pending) {
    nnapi_leave_sanitized();
    if (!hosted) return;
    if (pending->type) PyErr_Restore(pending->type, pending->value, pending->traceback);
    /* An exception cannot cross C, so the host gets its Ctrl-C a second time. */
    if (interrupted) PyErr_SetInterrupt();
    interrupted = false;
}
