/* liblog: Android's log, on stderr. */

#include <android/log.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int __android_log_write(int prio, const char* tag, const char* text) {
    if (!text) return -EINVAL;
    if (prio >= ANDROID_LOG_SILENT) return -EPERM;
    char letter = prio >= ANDROID_LOG_VERBOSE ? "VDIWEF"[prio - ANDROID_LOG_VERBOSE] : '?';
    size_t length = strlen(text);
    const char* ending = length > 0 && text[length - 1] == '\n' ? "" : "\n";
    return fprintf(stderr, "%c/%s: %s%s", letter, tag ? tag : "", text, ending) < 0 ? -errno : 1;
}

int __android_log_vprint(int prio, const char* tag, const char* fmt, va_list ap) {
    char* text;
    if (!fmt) return -EINVAL;
    if (vasprintf(&text, fmt, ap) < 0) return -ENOMEM;
    int result = __android_log_write(prio, tag, text);
    free(text);
    return result;
}

int __android_log_print(int prio, const char* tag, const char* fmt, ...) {
    va_list arguments;
    va_start(arguments, fmt);
    int result = __android_log_vprint(prio, tag, fmt, arguments);
    va_end(arguments);
    return result;
}

void __android_log_assert(const char* cond, const char* tag, const char* fmt, ...) {
    if (fmt) {
        va_list arguments;
        va_start(arguments, fmt);
        __android_log_vprint(ANDROID_LOG_FATAL, tag, fmt, arguments);
        va_end(arguments);
    } else {
        __android_log_print(ANDROID_LOG_FATAL, tag, "assertion failed: %s", cond ? cond : "");
    }
    abort();
}
