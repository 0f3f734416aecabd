/*
 * Works with the sanitizers of a host that was built with them.
 *
 * LeakSanitizer does not scan Python's arenas, and would take all that they point to for lost. So
 * it is paused wherever Python runs, and sees only a small block for each handle.
 */

#include <Python.h>

#include "core.h"

/* Each is NULL in a host without its sanitizer. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void* __asan_region_is_poisoned(const void* address, size_t size);
__attribute__((weak)) void __asan_loadN(const void* address, size_t size);
__attribute__((weak)) void __asan_storeN(const void* address, size_t size);

/* Allocated before the call enters Python, so that a leak's stack trace shows the host's code. */
static _Thread_local void* spare_handle;
static _Thread_local int pauses;
static PyMemAllocatorEx python_allocator;

bool nnapi_has_leak_sanitizer(void) { return __lsan_disable; }

static void pause_leak_detection(void) {
    if (pauses++ == 0) __lsan_disable();
}

/* A thread that Python started makes no call of ours, so its first allocation pauses for good. */
static void* pause_and_allocate(void* context, size_t size) {
    if (pauses == 0) pause_leak_detection();
    return python_allocator.malloc(context, size);
}

void nnapi_sanitize_python_threads(void) {
    if (!__lsan_disable) return;
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &python_allocator);
    PyMemAllocatorEx pausing = python_allocator;
    pausing.malloc = pause_and_allocate;
    PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &pausing);
}

void nnapi_enter_sanitized(void) {
    if (!__lsan_disable) return;
    free(spare_handle); /* that of an enclosing call */
    spare_handle = malloc(1);
    pause_leak_detection();
}

void nnapi_leave_sanitized(void) {
    if (!__lsan_enable) return;
    if (--pauses == 0) __lsan_enable();
    free(nnapi_take_handle());
}

void* nnapi_take_handle(void) {
    void* handle = spare_handle;
    spare_handle = NULL;
    return handle;
}

void nnapi_free_handle(void* handle) { free(handle); }

void nnapi_check_buffer(const void* address, size_t size, bool is_written) {
    /* The report names the kind of mistake only if the access starts at the first bad byte. */
    const char* bad = __asan_region_is_poisoned ? __asan_region_is_poisoned(address, size) : NULL;
    if (bad) (is_written ? __asan_storeN : __asan_loadN)(bad, (const char*)address + size - bad);
}
