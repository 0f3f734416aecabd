/* Logging, from liblog. A message goes to stderr as "E/tag: text". */

#ifndef NNAPI_PY_ANDROID_LOG_H
#define NNAPI_PY_ANDROID_LOG_H

#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum android_LogPriority {
    ANDROID_LOG_UNKNOWN = 0,
    ANDROID_LOG_DEFAULT = 1,
    ANDROID_LOG_VERBOSE = 2,
    ANDROID_LOG_DEBUG = 3,
    ANDROID_LOG_INFO = 4,
    ANDROID_LOG_WARN = 5,
    ANDROID_LOG_ERROR = 6,
    ANDROID_LOG_FATAL = 7,
    ANDROID_LOG_SILENT = 8
} android_LogPriority;

/** Logs a text. Returns 1, or a negative number if nothing was written. */
int __android_log_write(int prio, const char* tag, const char* text);

/** Likewise logs a message formatted as by printf. */
int __android_log_print(int prio, const char* tag, const char* fmt, ...)
    __attribute__((format(printf, 3, 4)));

/** Likewise logs a message formatted as by vprintf. */
int __android_log_vprint(int prio, const char* tag, const char* fmt, va_list ap)
    __attribute__((format(printf, 3, 0)));

/** Logs the message, or the condition if `fmt` is NULL, as FATAL; then aborts the program. */
void __android_log_assert(const char* cond, const char* tag, const char* fmt, ...)
    __attribute__((noreturn, format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
