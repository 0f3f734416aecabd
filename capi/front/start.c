/* The first call: decides whose Python to use, then loads and boots the core. */

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "build_facts.h"
#include "front.h"

static char library_folder[PATH_MAX];
static bool loaded_into_python;

static const struct core* core;
static atomic_bool settled;

/* Calls a function of Python's that takes nothing and returns int; 0 if there is no Python. */
static int ask_python(const char* name) {
    int (*function)(void) = dlsym(RTLD_DEFAULT, name);
    return function ? function() : 0;
}

bool holds_gil(void) { return ask_python("Py_IsInitialized") && ask_python("PyGILState_Check"); }

/* Noted while loading, because the host may later change its directory or finalise Python. */
__attribute__((constructor)) static void note_circumstances(void) {
    Dl_info self;
    if (dladdr(&core, &self) && realpath(self.dli_fname, library_folder)) go_up(library_folder, 1);
    loaded_into_python = ask_python("Py_IsInitialized");
}

static bool load_and_boot(struct failure* failure) {
    /* Static, as the first call may come on a small stack. */
    static char site[PATH_MAX], interpreter[PATH_MAX], core_path[PATH_MAX + sizeof CORE_FILE];
    strcpy(site, library_folder);
    go_up(site, 2);

    const char* (*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    const char* version = get_version ? get_version() : NULL;
    if (version && strncmp(version, PYTHON_VERSION ".", strlen(PYTHON_VERSION ".")) != 0) {
        return fail(failure, "this process holds Python %.*s, but the library was built for %s",
                    (int)strcspn(version, " "), version, PYTHON_VERSION);
    }
    bool running = ask_python("Py_IsInitialized");
    if (!running && loaded_into_python) return fail(failure, "the host has finalised Python");
    if (!running && !find_interpreter(site, interpreter, failure)) return false;
    if (!version && !load_libpython(interpreter, failure)) return false;

    snprintf(core_path, sizeof core_path, "%s/%s", library_folder, CORE_FILE);
    void* handle = dlopen(core_path, RTLD_NOW | RTLD_LOCAL);
    const struct core* loaded = handle ? dlsym(handle, CORE_SYMBOL) : NULL;
    if (!loaded) {
        return fail(failure, "%s; the library can be linked to, but not copied", dlerror());
    }
    if (!loaded->boot(running ? NULL : interpreter, site, failure)) return false;
    core = loaded;
    return true;
}

static void start(void) {
    static struct failure failure;
    /* pthread_once runs this again in a child that was forked while it was running. */
    static bool attempted;
    if (attempted) {
        fail(&failure, "the process forked during another thread's first call");
    } else {
        attempted = true;
        /* Threads that BLAS starts inherit this mask, and so never take the host's signals. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        load_and_boot(&failure);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (!core) report(&failure);
    settled = true;
}

static void start_once(void) {
    /* A host may have loaded libpython privately; the core needs to see its symbols. */
    dlopen("libpython" PYTHON_LDVERSION ".so.1.0", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);

    /* The thread that wins the race needs the GIL, so nobody may wait for it while holding that. */
    void* (*save_thread)(void) = dlsym(RTLD_DEFAULT, "PyEval_SaveThread");
    void (*restore_thread)(void*) = dlsym(RTLD_DEFAULT, "PyEval_RestoreThread");
    void* thread_state = holds_gil() ? save_thread() : NULL;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);

    if (thread_state) restore_thread(thread_state);
}

const struct core* started_core(void) {
    if (!settled) start_once();
    return core;
}
