/* Starts an interpreter if the process has none, and runs bootstrap.py in it. */

#include <Python.h>
#include <signal.h>

#include "build_facts.h"
#include "core.h"

/* Isolated, so that PYTHONHOME, PYTHONPATH, PATH and the locale neither matter nor change. */
static PyStatus initialise(const char* interpreter) {
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);
    if (PyStatus_Exception(status)) return status;

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    /* From this, Python finds its standard library and the environment's packages. */
    status = PyConfig_SetBytesString(&config, &config.executable, interpreter);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return status;
}

/* `_signal` takes SIGINT when it is first imported, whatever the configuration says. */
static void keep_sigint_for_host(void) {
    struct sigaction before;
    sigaction(SIGINT, NULL, &before);
    Py_XDECREF(PyImport_ImportModule("_signal"));
    sigaction(SIGINT, &before, NULL);
}

/* Clears the current exception, and words it. */
static void describe_exception(struct failure* failure) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject* text = PyUnicode_FromFormat("%s: %S", Py_TYPE(value)->tp_name, value);
    PyObject* bytes = text ? PyUnicode_EncodeFSDefault(text) : NULL;
    snprintf(failure->text, sizeof failure->text, "%s",
             bytes ? PyBytes_AS_STRING(bytes) : Py_TYPE(value)->tp_name);
    PyErr_Clear();
    Py_XDECREF(bytes);
    Py_XDECREF(text);
    Py_XDECREF(traceback);
    Py_XDECREF(value);
    Py_XDECREF(type);
}

/* Returns what `bootstrap` does, or NULL with an exception set. */
static PyObject* run_bootstrap(const char* site, bool embedded) {
    PyObject* names = Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins());
    if (!names) return NULL;
    PyObject* stop = NULL;
    PyObject* defined = PyRun_String(BOOTSTRAP_SOURCE, Py_file_input, names, names);
    if (defined) {
        stop = PyObject_CallFunction(PyDict_GetItemString(names, "bootstrap"), "NN",
                                     PyUnicode_DecodeFSDefault(site), PyBool_FromLong(embedded));
    }
    Py_XDECREF(defined);
    Py_DECREF(names);
    return stop;
}

static bool start_own_python(const char* interpreter, const char* site, struct failure* failure) {
    PyStatus status = initialise(interpreter);
    if (PyStatus_Exception(status)) {
        snprintf(failure->text, sizeof failure->text, "%s: %s", interpreter,
                 status.err_msg ? status.err_msg : "Python exited");
        return false;
    }
    keep_sigint_for_host();
    nnapi_sanitize_python_threads();
    PyObject* stop = run_bootstrap(site, true);
    if (stop) {
        nnapi_own_python(stop);
    } else {
        describe_exception(failure);
    }
    PyEval_SaveThread();
    return stop != NULL;
}

static bool join_host_python(const char* site, struct failure* failure) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject* stop = run_bootstrap(site, false);
    bool joined = stop != NULL;
    if (joined) {
        Py_DECREF(stop);
        nnapi_watch_python();
    } else {
        describe_exception(failure);
    }
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
    return joined;
}

bool nnapi_boot(const char* interpreter, const char* site, struct failure* failure) {
    nnapi_enter_sanitized();
    bool booted = interpreter ? start_own_python(interpreter, site, failure)
                              : join_host_python(site, failure);
    nnapi_leave_sanitized();
    return booted;
}
