/* The way to an asset manager, from libandroid. */

#ifndef NNAPI_PY_ANDROID_ASSET_MANAGER_JNI_H
#define NNAPI_PY_ANDROID_ASSET_MANAGER_JNI_H

#include "asset_manager.h"

/* As in the NDK, this brings in the JNI; but a program without Java needs no JDK. */
#if __has_include(<jni.h>)
#include <jni.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** Returns the program's one manager. The JNIEnv and the jobject are ignored, and may be NULL. */
AAssetManager* AAssetManager_fromJava(void* env, void* assetManager);

#ifdef __cplusplus
}
#endif

#endif
