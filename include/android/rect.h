/* Rectangles. */

#ifndef NNAPI_PY_ANDROID_RECT_H
#define NNAPI_PY_ANDROID_RECT_H

#include <stdint.h>

/** It includes its left and top edges, and excludes the other two. */
typedef struct ARect {
    int32_t left;
    int32_t top;
    int32_t right;
    int32_t bottom;
} ARect;

#endif
