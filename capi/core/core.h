/* The core is a cffi extension module that the front can also open as a plain library. */

#ifndef NNAPI_PY_CORE_H
#define NNAPI_PY_CORE_H

#include "bridge.h"
#include "for_python.h"

/* The members of `struct core` that are not callbacks. */
bool nnapi_boot(const char* interpreter, const char* site, struct failure* failure);
bool nnapi_enter(struct host_exception* pending);
void nnapi_leave(struct host_exception* pending);

/* Python is ours: keeps it sound across the host's fork and exit. Takes `stop`, a callable. */
void nnapi_own_python(void* stop);

/* Python is the host's: notices when it ends. */
void nnapi_watch_python(void);

/* sanitizers.c: these two bracket all that the library does on a host's thread. */
void nnapi_enter_sanitized(void);
void nnapi_leave_sanitized(void);

/* sanitizers.c: Python is ours, so what its threads allocate is no leak of the host's. */
void nnapi_sanitize_python_threads(void);

#endif
