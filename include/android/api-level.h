/*
 * Android's API levels. The NDK's compilers define __ANDROID_API__ before any header, so the flags
 * for Android source include this one first. It must therefore include no header of the system.
 */

#ifndef NNAPI_PY_ANDROID_API_LEVEL_H
#define NNAPI_PY_ANDROID_API_LEVEL_H

#define __ANDROID_API_G__ 9
#define __ANDROID_API_I__ 14
#define __ANDROID_API_J__ 16
#define __ANDROID_API_J_MR1__ 17
#define __ANDROID_API_J_MR2__ 18
#define __ANDROID_API_K__ 19
#define __ANDROID_API_L__ 21
#define __ANDROID_API_L_MR1__ 22
#define __ANDROID_API_M__ 23
#define __ANDROID_API_N__ 24
#define __ANDROID_API_N_MR1__ 25
#define __ANDROID_API_O__ 26
#define __ANDROID_API_O_MR1__ 27
#define __ANDROID_API_P__ 28
#define __ANDROID_API_Q__ 29
#define __ANDROID_API_R__ 30
#define __ANDROID_API_S__ 31
#define __ANDROID_API_T__ 33
#define __ANDROID_API_U__ 34
#define __ANDROID_API_V__ 35
#define __ANDROID_API_FUTURE__ 10000

/** The level that the program is built for: Android 13, unless -D says otherwise. */
#ifndef __ANDROID_API__
#define __ANDROID_API__ __ANDROID_API_T__
#endif

#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" {
#endif

__INT64_TYPE__ ANeuralNetworks_getRuntimeFeatureLevel(void);

/** The level of the Android that NNAPI_FEATURE_LEVEL stands for, or -1 if NNAPI cannot start. */
static __inline__ int android_get_device_api_level(void) {
    __INT64_TYPE__ level = ANeuralNetworks_getRuntimeFeatureLevel();
    /* Feature levels were API levels up to Android 12. */
    return level == 0 ? -1 : level > __ANDROID_API_S__ ? __ANDROID_API_T__ : (int)level;
}

/** The level that the program is built for. */
static __inline__ int android_get_application_target_sdk_version(void) { return __ANDROID_API__; }

#ifdef __cplusplus
}
#endif
#endif

#endif
