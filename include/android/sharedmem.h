/* Shared memory, from libandroid. */

#ifndef NNAPI_PY_ANDROID_SHAREDMEM_H
#define NNAPI_PY_ANDROID_SHAREDMEM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Returns a descriptor of `size` zeroed bytes to pass to mmap, or -1. The caller closes it.
 * The name, which may be NULL, only shows in /proc.
 */
int ASharedMemory_create(const char* name, size_t size);

/** The size of such a region, or 0 if the descriptor is not one. */
size_t ASharedMemory_getSize(int fd);

/**
 * Restricts later mappings: without PROT_WRITE, none can be writable again. Existing mappings keep
 * their rights, and reading cannot be forbidden. Returns 0, or -1 with errno.
 */
int ASharedMemory_setProt(int fd, int prot);

#ifdef __cplusplus
}
#endif

#endif
