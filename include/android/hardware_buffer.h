/*
 * Hardware buffers, from libandroid: here, reference-counted shared memory of the BLOB format.
 * Functions that return int give 0 or a negated errno, unless they say otherwise.
 */

#ifndef NNAPI_PY_ANDROID_HARDWARE_BUFFER_H
#define NNAPI_PY_ANDROID_HARDWARE_BUFFER_H

#include <stdint.h>

#include "rect.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AHardwareBuffer AHardwareBuffer;

/** Only BLOB can be allocated. The image formats let code that mentions them compile. */
enum AHardwareBuffer_Format {
    AHARDWAREBUFFER_FORMAT_R8G8B8A8_UNORM = 1,
    AHARDWAREBUFFER_FORMAT_R8G8B8X8_UNORM = 2,
    AHARDWAREBUFFER_FORMAT_R8G8B8_UNORM = 3,
    AHARDWAREBUFFER_FORMAT_R5G6B5_UNORM = 4,
    /** Plain bytes: `width` of them, with a height of 1 and one layer. */
    AHARDWAREBUFFER_FORMAT_BLOB = 0x21
};

/** Hints, which a buffer remembers. The CPU can always read and write it. */
enum AHardwareBuffer_UsageFlags {
    AHARDWAREBUFFER_USAGE_CPU_READ_NEVER = 0,
    AHARDWAREBUFFER_USAGE_CPU_READ_RARELY = 2,
    AHARDWAREBUFFER_USAGE_CPU_READ_OFTEN = 3,
    AHARDWAREBUFFER_USAGE_CPU_READ_MASK = 0xF,
    AHARDWAREBUFFER_USAGE_CPU_WRITE_NEVER = 0,
    AHARDWAREBUFFER_USAGE_CPU_WRITE_RARELY = 0x20,
    AHARDWAREBUFFER_USAGE_CPU_WRITE_OFTEN = 0x30,
    AHARDWAREBUFFER_USAGE_CPU_WRITE_MASK = 0xF0,
    AHARDWAREBUFFER_USAGE_GPU_DATA_BUFFER = 0x1000000
};

typedef struct AHardwareBuffer_Desc {
    uint32_t width;
    uint32_t height;
    uint32_t layers;
    uint32_t format;
    uint64_t usage;
    /** Filled in by AHardwareBuffer_describe. */
    uint32_t stride;
    /** Reserved: both are 0. */
    uint32_t rfu0;
    uint64_t rfu1;
} AHardwareBuffer_Desc;

/** Returns 1 if such a buffer can be allocated, else 0. */
int AHardwareBuffer_isSupported(const AHardwareBuffer_Desc* desc);

/** Allocates a zeroed buffer, with one reference. */
int AHardwareBuffer_allocate(const AHardwareBuffer_Desc* desc, AHardwareBuffer** outBuffer);

/** Adds a reference. */
void AHardwareBuffer_acquire(AHardwareBuffer* buffer);

/** Drops a reference; the last one frees the buffer. */
void AHardwareBuffer_release(AHardwareBuffer* buffer);

/** Reports how the buffer was allocated. */
void AHardwareBuffer_describe(const AHardwareBuffer* buffer, AHardwareBuffer_Desc* outDesc);

/**
 * Gives the address of all the bytes, whatever `rect` says. First waits for `fence` and closes it,
 * unless it is negative.
 */
int AHardwareBuffer_lock(AHardwareBuffer* buffer, uint64_t usage, int32_t fence, const ARect* rect,
                         void** outVirtualAddress);

/** Ends the access. There is nothing to wait for, so `fence`, if not NULL, is set to -1. */
int AHardwareBuffer_unlock(AHardwareBuffer* buffer, int32_t* fence);

#ifdef __cplusplus
}
#endif

#endif
