/* The operations that Samsung's nnfw adds to the Neural Networks API. Android has none of this. */

#ifndef NNAPI_PY_NEURAL_NETWORKS_EX_H
#define NNAPI_PY_NEURAL_NETWORKS_EX_H

#include "NeuralNetworks.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * In the notation of NeuralNetworksOperations.h. The results of comparisons and the operands of
 * logical operations count as TENSOR_BOOL8, whichever type they were declared with.
 */
typedef enum {
    /** As CAST; TENSOR_QUANT8_ASYMM is plain uint8_t. In: x. */
    ANEURALNETWORKS_CAST_EX = 50000,
    /** As GATHER. In: x, i32 axis, ints indices; the last two in either order. */
    ANEURALNETWORKS_GATHER_EX = 50001,
    /** As TOPK_V2. In: x, i32 k. Out: values, ints positions. */
    ANEURALNETWORKS_TOPK_V2_EX = 50002,
    /** As REDUCE_MAX. In: x, ints axes, a scalar whose first byte is not 0 to keep them. */
    ANEURALNETWORKS_REDUCE_MAX_EX = 50003,
    /** As SPLIT. In: x, i32 axis, i32 n. Out: the n parts. */
    ANEURALNETWORKS_SPLIT_EX = 50004,
    /** 1 / sqrt(x). In: x. */
    ANEURALNETWORKS_RSQRT_EX = 50005,
    /** (x - y)^2, broadcast. In: x, y. */
    ANEURALNETWORKS_SQUARED_DIFFERENCE_EX = 50006,
    /** -x. In: x. */
    ANEURALNETWORKS_NEG_EX = 50007,
    /** e^x. In: x. */
    ANEURALNETWORKS_EXP_EX = 50008,
    /** As REDUCE_SUM. In: as REDUCE_MAX_EX. */
    ANEURALNETWORKS_REDUCE_SUM_EX = 50009,
    /**
     * As TRANSPOSE_CONV_2D, without bias or activation.
     * In: ints output shape[4], filter[Co,Kh,Kw,Ci], x[N,H,W,Ci], i32 PaddingCode, STRIDES.
     */
    ANEURALNETWORKS_TRANSPOSE_CONV_EX = 50010,
    /** x == y, broadcast. In: x, y. */
    ANEURALNETWORKS_EQUAL_EX = 50011,
    /** |x|. In: x. */
    ANEURALNETWORKS_ABS_EX = 50012,
    /** Stacks tensors of one shape along a new axis. In: n tensors, i32 n, i32 axis. */
    ANEURALNETWORKS_PACK_EX = 50013,
    /** Undoes PACK_EX. In: x, i32 n, i32 axis. Out: the n slices, without that axis. */
    ANEURALNETWORKS_UNPACK_EX = 50014,
    /** As ARGMAX. In: x, i32 axis. Out: ints. */
    ANEURALNETWORKS_ARGMAX_EX = 50015,
    /** The square root. In: x. */
    ANEURALNETWORKS_SQRT_EX = 50016,
    /** x != y, broadcast. In: x, y. */
    ANEURALNETWORKS_NOT_EQUAL_EX = 50017,
    /** !x. In: x. */
    ANEURALNETWORKS_LOGICAL_NOT_EX = 50018,
    /** x && y, broadcast. In: x, y. */
    ANEURALNETWORKS_LOGICAL_AND_EX = 50019,
    /** x || y, broadcast. In: x, y. */
    ANEURALNETWORKS_LOGICAL_OR_EX = 50020,
    /** As REDUCE_MIN. In: as REDUCE_MAX_EX. */
    ANEURALNETWORKS_REDUCE_MIN_EX = 50021,
    /** As PRELU. In: x, alpha. */
    ANEURALNETWORKS_PRELU_EX = 50022,
    /**
     * Adds an axis of length `depth` that holds `on` at each index and `off` elsewhere.
     * In: ints indices, i32 depth, f32 on, f32 off, i32 axis.
     */
    ANEURALNETWORKS_ONE_HOT_EX = 50023,
    /** x >= y, broadcast. In: x, y. */
    ANEURALNETWORKS_GREATER_EQUAL_EX = 50024,
    /** x < y, broadcast. In: x, y. */
    ANEURALNETWORKS_LESS_EX = 50025
} OperationCodeEx;

typedef OperationCodeEx ANeuralNetworksOperationTypeEx;

/** As ANeuralNetworksModel_addOperation, for the codes above, which that function refuses. */
int ANeuralNetworksModel_addOperationEx(ANeuralNetworksModel* model,
                                        ANeuralNetworksOperationTypeEx type, uint32_t inputCount,
                                        const uint32_t* inputs, uint32_t outputCount,
                                        const uint32_t* outputs);

#ifdef __cplusplus
}
#endif

#endif
