/* Messages for the times when there is no Python to write them. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "front.h"

bool fail(struct failure* failure, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    return false;
}

void report(struct failure* failure) {
    const char* level = getenv("NNAPI_LOG");
    if (level && strcasecmp(level, "off") == 0) return;
    /* Paths and Python's messages can hold line breaks and terminal escapes. */
    for (char* c = failure->text; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f') *c = ' ';
    }
    fprintf(stderr, "nnapi-py: cannot start: %s\n", failure->text);
}
