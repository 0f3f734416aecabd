/* The types and constants of the Neural Networks API. Included by NeuralNetworks.h. */

#ifndef NNAPI_PY_NEURAL_NETWORKS_TYPES_H
#define NNAPI_PY_NEURAL_NETWORKS_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "NeuralNetworksOperations.h"

/**
 * The type of an operand. Tensors are dense, with the last dimension varying fastest.
 * A quantised value q stands for (q - zeroPoint) * scale, with scale > 0.
 */
typedef enum {
    ANEURALNETWORKS_FLOAT32 = 0,
    ANEURALNETWORKS_INT32 = 1,
    ANEURALNETWORKS_UINT32 = 2,
    ANEURALNETWORKS_TENSOR_FLOAT32 = 3,
    /** int32_t. It carries a scale when it is the bias of a quantised operation. */
    ANEURALNETWORKS_TENSOR_INT32 = 4,
    /** uint8_t, with a zero point in 0..255. */
    ANEURALNETWORKS_TENSOR_QUANT8_ASYMM = 5,
    /** One byte: 0 is false, anything else true. */
    ANEURALNETWORKS_BOOL = 6,
    /** int16_t, with zero point 0. */
    ANEURALNETWORKS_TENSOR_QUANT16_SYMM = 7,
    /** IEEE 754 half precision. */
    ANEURALNETWORKS_TENSOR_FLOAT16 = 8,
    /** A byte for each element, as BOOL. */
    ANEURALNETWORKS_TENSOR_BOOL8 = 9,
    ANEURALNETWORKS_FLOAT16 = 10,
    /** int8_t, with scales from ANeuralNetworksModel_setOperandSymmPerChannelQuantParams. */
    ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL = 11,
    /** uint16_t, with a zero point in 0..65535. */
    ANEURALNETWORKS_TENSOR_QUANT16_ASYMM = 12,
    /** int8_t, with zero point 0. */
    ANEURALNETWORKS_TENSOR_QUANT8_SYMM = 13,
    /** int8_t, with a zero point in -128..127. */
    ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED = 14,
    /** Another model, for IF and WHILE. */
    ANEURALNETWORKS_MODEL = 15
} OperandCode;

/** An activation that an operation applies to its own result. */
typedef enum {
    ANEURALNETWORKS_FUSED_NONE = 0,
    ANEURALNETWORKS_FUSED_RELU = 1,  /**< max(x, 0) */
    ANEURALNETWORKS_FUSED_RELU1 = 2, /**< clamp to [-1, 1] */
    ANEURALNETWORKS_FUSED_RELU6 = 3  /**< clamp to [0, 6] */
} FuseCode;

/** Padding that follows from the sizes of the image and the window. */
typedef enum {
    /** Just enough for ceil(size / stride) outputs; an odd pixel goes at the end. */
    ANEURALNETWORKS_PADDING_SAME = 1,
    /** None. */
    ANEURALNETWORKS_PADDING_VALID = 2
} PaddingCode;

/** What a compilation should favour. */
typedef enum {
    ANEURALNETWORKS_PREFER_LOW_POWER = 0,
    ANEURALNETWORKS_PREFER_FAST_SINGLE_ANSWER = 1,
    ANEURALNETWORKS_PREFER_SUSTAINED_SPEED = 2
} PreferenceCode;

/** The kind of hardware behind a device. */
typedef enum {
    ANEURALNETWORKS_DEVICE_UNKNOWN = 0,
    ANEURALNETWORKS_DEVICE_OTHER = 1,
    ANEURALNETWORKS_DEVICE_CPU = 2,
    ANEURALNETWORKS_DEVICE_GPU = 3,
    ANEURALNETWORKS_DEVICE_ACCELERATOR = 4
} DeviceTypeCode;

/** Revisions of the API, each including the last. Levels 1 to 5 equal Android's API levels. */
typedef enum {
    ANEURALNETWORKS_FEATURE_LEVEL_1 = 27,
    ANEURALNETWORKS_FEATURE_LEVEL_2 = 28,
    ANEURALNETWORKS_FEATURE_LEVEL_3 = 29,
    ANEURALNETWORKS_FEATURE_LEVEL_4 = 30,
    ANEURALNETWORKS_FEATURE_LEVEL_5 = 31,
    ANEURALNETWORKS_FEATURE_LEVEL_6 = 1000006,
    ANEURALNETWORKS_FEATURE_LEVEL_7 = 1000007,
    ANEURALNETWORKS_FEATURE_LEVEL_8 = 1000008
} FeatureLevelCode;

/** What a function that returns int reports. A TRANSIENT failure may pass on a second try. */
typedef enum {
    ANEURALNETWORKS_NO_ERROR = 0,
    ANEURALNETWORKS_OUT_OF_MEMORY = 1,
    ANEURALNETWORKS_INCOMPLETE = 2,
    /** A pointer that is needed was NULL. */
    ANEURALNETWORKS_UNEXPECTED_NULL = 3,
    /** An argument or the model is not valid. */
    ANEURALNETWORKS_BAD_DATA = 4,
    /** The computation failed, or the library could not start. */
    ANEURALNETWORKS_OP_FAILED = 5,
    /** The call came too early or too late in the object's life. */
    ANEURALNETWORKS_BAD_STATE = 6,
    /** A memory could not be mapped. */
    ANEURALNETWORKS_UNMAPPABLE = 7,
    /** An output did not fit its buffer; its shape can be queried. */
    ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE = 8,
    ANEURALNETWORKS_UNAVAILABLE_DEVICE = 9,
    ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT = 10,
    ANEURALNETWORKS_MISSED_DEADLINE_PERSISTENT = 11,
    ANEURALNETWORKS_RESOURCE_EXHAUSTED_TRANSIENT = 12,
    ANEURALNETWORKS_RESOURCE_EXHAUSTED_PERSISTENT = 13,
    /** A device's driver has died. */
    ANEURALNETWORKS_DEAD_OBJECT = 14
} ResultCode;

/** ANeuralNetworksModel_setOperandValue copies values of up to this many bytes at once. */
enum { ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES = 128 };

/** The length of the token that ANeuralNetworksCompilation_setCaching reads. */
enum { ANEURALNETWORKS_BYTE_SIZE_OF_CACHE_TOKEN = 32 };

/** Which time to report. The FENCED ones start once every dependency has signalled. */
typedef enum {
    ANEURALNETWORKS_DURATION_ON_HARDWARE = 0,
    ANEURALNETWORKS_DURATION_IN_DRIVER = 1,
    ANEURALNETWORKS_FENCED_DURATION_ON_HARDWARE = 2,
    ANEURALNETWORKS_FENCED_DURATION_IN_DRIVER = 3
} DurationCode;

/** The urgency of a compilation's executions beside the others of the same program. */
typedef enum {
    ANEURALNETWORKS_PRIORITY_LOW = 90,
    ANEURALNETWORKS_PRIORITY_MEDIUM = 100,
    ANEURALNETWORKS_PRIORITY_HIGH = 110,
    ANEURALNETWORKS_PRIORITY_DEFAULT = 100
} PriorityCode;

/** A graph of operands and operations. */
typedef struct ANeuralNetworksModel ANeuralNetworksModel;

/** A model prepared for some devices. Once it is finished, threads may share it. */
typedef struct ANeuralNetworksCompilation ANeuralNetworksCompilation;

/** The buffers and options of a run of a compilation. */
typedef struct ANeuralNetworksExecution ANeuralNetworksExecution;

/** A series of runs of one compilation, one at a time. */
typedef struct ANeuralNetworksBurst ANeuralNetworksBurst;

/** Something to wait for: the end of a run, or a fence. */
typedef struct ANeuralNetworksEvent ANeuralNetworksEvent;

/** Bytes for constants, inputs or outputs: in a file, shared, or owned by the library. */
typedef struct ANeuralNetworksMemory ANeuralNetworksMemory;

/** The uses to which a memory owned by the library will be put. */
typedef struct ANeuralNetworksMemoryDesc ANeuralNetworksMemoryDesc;

/** Something that runs operations. It lives as long as the process. */
typedef struct ANeuralNetworksDevice ANeuralNetworksDevice;

/** An OperationCode, or the code of an extension's operation. */
typedef int32_t ANeuralNetworksOperationType;

/** The type and shape of an operand. */
typedef struct ANeuralNetworksOperandType {
    /** An OperandCode. */
    int32_t type;
    /** 0 for a scalar, and for a tensor of unknown rank. */
    uint32_t dimensionCount;
    /** NULL if the count is 0. A dimension of 0 is unknown. */
    const uint32_t* dimensions;
    /** Both are 0 unless the type is quantised with a single scale. */
    float scale;
    int32_t zeroPoint;
} ANeuralNetworksOperandType;

/** The scales of a TENSOR_QUANT8_SYMM_PER_CHANNEL operand. */
typedef struct ANeuralNetworksSymmPerChannelQuantParams {
    /** The axis along which the scale varies. */
    uint32_t channelDim;
    /** The size of that axis. */
    uint32_t scaleCount;
    /** Each greater than 0. */
    const float* scales;
} ANeuralNetworksSymmPerChannelQuantParams;

#endif
