/*
 * Sync fences, from libsync. A fence is any descriptor that `poll` accepts: readable means that it
 * has signalled, and POLLERR that it has failed.
 */

#ifndef NNAPI_PY_ANDROID_SYNC_H
#define NNAPI_PY_ANDROID_SYNC_H

#include <linux/sync_file.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Returns a fence that signals once both have, and fails if either does; or -1 with errno.
 * The caller still owns `fd1` and `fd2`. The name is ignored.
 */
int32_t sync_merge(const char* name, int32_t fd1, int32_t fd2);

/**
 * Describes a fence, or returns NULL with errno. `status` is 1 if it has signalled, 0 if not yet,
 * and negative if it has failed. It has one part, with the same status and no timestamp.
 */
struct sync_file_info* sync_file_info(int32_t fd);

/** The `num_fences` parts of a description. */
static inline struct sync_fence_info* sync_get_fence_info(const struct sync_file_info* info) {
    return (struct sync_fence_info*)(uintptr_t)info->sync_fence_info;
}

/** Frees a description. */
void sync_file_info_free(struct sync_file_info* info);

#ifdef __cplusplus
}
#endif

#endif
