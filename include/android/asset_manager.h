/*
 * An app's read-only files, from libandroid. They lie in the folder that NNAPI_ASSETS names, by
 * default "assets" in the working directory. A manager comes from AAssetManager_fromJava.
 */

#ifndef NNAPI_PY_ANDROID_ASSET_MANAGER_H
#define NNAPI_PY_ANDROID_ASSET_MANAGER_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AAssetManager AAssetManager;

/** An open asset, for one thread at a time. */
typedef struct AAsset AAsset;

/** How an asset will be read. Every mode allows every call. */
enum {
    AASSET_MODE_UNKNOWN = 0,
    AASSET_MODE_RANDOM = 1,
    AASSET_MODE_STREAMING = 2,
    AASSET_MODE_BUFFER = 3
};

/** Opens an asset by its path within the folder. Returns NULL, and logs why, if it cannot. */
AAsset* AAssetManager_open(AAssetManager* mgr, const char* filename, int mode);

/** Closes an asset, which ends the life of its buffer. */
void AAsset_close(AAsset* asset);

/** Reads up to `count` bytes. Returns how many, 0 at the end, or -1. */
int AAsset_read(AAsset* asset, void* buf, size_t count);

/** Moves the position as lseek does, within the asset. Returns the new one, or -1. */
off_t AAsset_seek(AAsset* asset, off_t offset, int whence);
int64_t AAsset_seek64(AAsset* asset, int64_t offset, int whence);

/** The size in bytes. */
off_t AAsset_getLength(AAsset* asset);
int64_t AAsset_getLength64(AAsset* asset);

/** The bytes between the position and the end. */
off_t AAsset_getRemainingLength(AAsset* asset);
int64_t AAsset_getRemainingLength64(AAsset* asset);

/** The whole contents. */
const void* AAsset_getBuffer(AAsset* asset);

/** Whether that buffer is on the heap. It never is: assets are mapped. */
int AAsset_isAllocated(AAsset* asset);

/** Returns a descriptor, which the caller closes, and where in it the asset lies; or -1. */
int AAsset_openFileDescriptor(AAsset* asset, off_t* outStart, off_t* outLength);
int AAsset_openFileDescriptor64(AAsset* asset, int64_t* outStart, int64_t* outLength);

#ifdef __cplusplus
}
#endif

#endif
