/* System tracing, which is always off: as on a phone that is not recording, events are dropped. */

#ifndef NNAPI_PY_ANDROID_TRACE_H
#define NNAPI_PY_ANDROID_TRACE_H

#include <stdbool.h>
#include <stdint.h>

static inline bool ATrace_isEnabled(void) { return false; }

static inline void ATrace_beginSection(const char* sectionName) { (void)sectionName; }

static inline void ATrace_endSection(void) {}

static inline void ATrace_beginAsyncSection(const char* sectionName, int32_t cookie) {
    (void)sectionName, (void)cookie;
}

static inline void ATrace_endAsyncSection(const char* sectionName, int32_t cookie) {
    (void)sectionName, (void)cookie;
}

static inline void ATrace_setCounter(const char* counterName, int64_t counterValue) {
    (void)counterName, (void)counterValue;
}

#endif
