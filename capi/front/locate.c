/*
 * Finds the interpreter and its shared library from where this file was installed.
 * Only one thread ever runs this, perhaps on a small stack, so the buffers are static.
 */

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "build_facts.h"
#include "front.h"

#define LIBPYTHON "libpython" PYTHON_LDVERSION ".so.1.0"

void go_up(char* path, int levels) {
    for (char* slash; levels > 0 && (slash = strrchr(path, '/')); levels--) *slash = '\0';
}

/* Formats a path, and tells whether it exists. */
__attribute__((format(printf, 2, 3))) static bool exists(char path[PATH_MAX], const char* format,
                                                         ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

/* What follows `start` on the first line of a file that begins so; valid until the next call. */
static char* rest_of_line(const char* path, const char* start) {
    static char line[PATH_MAX + 64];
    FILE* file = fopen(path, "re");
    if (!file) return NULL;
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) found = !strncmp(line, start, strlen(start));
    fclose(file);
    if (!found) return NULL;
    line[strcspn(line, "\r\n")] = '\0';
    return line + strlen(start);
}

/* The interpreter that the installer wrote into the `nnapi` script under `prefix`. */
static bool read_script(const char* prefix, char interpreter[PATH_MAX]) {
    static char script[PATH_MAX];
    if (!exists(script, "%s/bin/nnapi", prefix)) return false;
    /* A path too long or odd for "#!" is handed to the shell on a second line, perhaps quoted. */
    char* command = rest_of_line(script, "'''exec' ");
    if (!command) command = rest_of_line(script, "#!");
    if (!command) return false;
    const char* end = *command == '"' ? "\"" : *command == '\'' ? "'" : " ";
    if (*end != ' ') command++;
    return exists(interpreter, "%.*s", (int)strcspn(command, end), command);
}

bool find_interpreter(const char* site, char interpreter[PATH_MAX], struct failure* failure) {
    const char* chosen = secure_getenv("NNAPI_PYTHON");
    if (chosen && *chosen) {
        return exists(interpreter, "%s", chosen) ||
               fail(failure, "NNAPI_PYTHON is '%s', which is not the path of a file", chosen);
    }
    /* Some installers build with a temporary interpreter; a checkout's own .venv stands in. */
    if (*EDITABLE_PYTHON && (exists(interpreter, "%s", EDITABLE_PYTHON) ||
                             exists(interpreter, "%s/.venv/bin/python", site))) {
        return true;
    }
    /* `site` is either the folder given to --target, or PREFIX/lib/python3.X/site-packages. */
    static char prefix[PATH_MAX], marker[PATH_MAX];
    strcpy(prefix, site);
    go_up(prefix, 3);
    bool is_virtual = exists(marker, "%s/pyvenv.cfg", prefix);
    return read_script(site, interpreter) ||
           (is_virtual && exists(interpreter, "%s/bin/python", prefix)) ||
           read_script(prefix, interpreter) ||
           fail(failure, "found no Python for the package in %s; name one in NNAPI_PYTHON", site);
}

/* The prefix of the installation behind an interpreter, which may belong to a virtual one. */
static bool find_base_prefix(const char* interpreter, char prefix[PATH_MAX]) {
    static char path[PATH_MAX];
    const char* slash = strrchr(interpreter, '/');
    int folder_length = slash ? (int)(slash - interpreter) + 1 : 0;
    const char* home = exists(path, "%.*s../pyvenv.cfg", folder_length, interpreter)
                           ? rest_of_line(path, "home = ")
                           : NULL;
    bool is_virtual = home && exists(path, "%s/python" PYTHON_VERSION, home);
    if (!realpath(is_virtual ? path : interpreter, prefix)) return false;
    go_up(prefix, 2);
    return true;
}

/* Without this package CPython cannot start, and says so in some 25 lines on the host's stderr. */
static bool has_standard_library(const char* prefix) {
    static char path[PATH_MAX];
    return exists(path, "%s/lib/python" PYTHON_VERSION "/encodings", prefix) ||
           exists(path, "%s/lib64/python" PYTHON_VERSION "/encodings", prefix);
}

bool load_libpython(const char* interpreter, struct failure* failure) {
    static const char* const folders[] = {"lib", "lib64", "lib/" MULTIARCH};
    static char prefix[PATH_MAX], path[PATH_MAX];
    if (!find_base_prefix(interpreter, prefix)) return fail(failure, "%s: %m", interpreter);
    if (!has_standard_library(prefix)) {
        return fail(failure, "%s has no standard library of Python " PYTHON_VERSION " under %s",
                    interpreter, prefix);
    }
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (exists(path, "%s/%s/" LIBPYTHON, prefix, folders[i])) {
            /* Global, because extension modules expect to find Python's symbols there. */
            return dlopen(path, RTLD_NOW | RTLD_GLOBAL) || fail(failure, "%s", dlerror());
        }
    }
    return fail(failure, "%s has no " LIBPYTHON " under %s; a C program needs a Python "
                PYTHON_VERSION " with a shared library", interpreter, prefix);
}
