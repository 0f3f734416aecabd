/* The front is plain C: it finds a Python, loads the core into it, and forwards each call. */

#ifndef NNAPI_PY_FRONT_H
#define NNAPI_PY_FRONT_H

#include "bridge.h"

/* start.c: starts the library if nobody has tried yet. Returns NULL if it cannot run. */
const struct core* started_core(void);

/* start.c: whether the process runs Python, and this thread holds its GIL. */
bool holds_gil(void);

/* stack.c: whether this thread has too little stack for a call, and may hand it to another. */
bool needs_larger_stack(void);

/* stack.c: calls a function on a new thread, and waits. False if there is no thread to be had. */
bool call_on_large_stack(void* (*function)(void*), void* argument);

/* locate.c: finds the Python into which the package in `site` was installed. */
bool find_interpreter(const char* site, char interpreter[PATH_MAX], struct failure* failure);

/* locate.c: loads that interpreter's shared library, and makes its symbols global. */
bool load_libpython(const char* interpreter, struct failure* failure);

/* locate.c: cuts components off the end of a path. */
void go_up(char* path, int levels);

/* report.c: words a failure. Returns false, for the caller to pass on. */
bool fail(struct failure* failure, const char* format, ...) __attribute__((format(printf, 2, 3)));

/* report.c: writes the failure to stderr as one line, unless NNAPI_LOG is off. */
void report(struct failure* failure);

#endif
