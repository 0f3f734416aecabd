"""NNAPI's enumerations. A test holds them to the headers."""

from enum import IntEnum


class OperandCode(IntEnum):
    """The type of an operand. Codes from 20000 up are ours, and the C API refuses them."""

    FLOAT32 = 0
    INT32 = 1
    UINT32 = 2
    TENSOR_FLOAT32 = 3
    TENSOR_INT32 = 4
    TENSOR_QUANT8_ASYMM = 5
    BOOL = 6
    TENSOR_QUANT16_SYMM = 7
    TENSOR_FLOAT16 = 8
    TENSOR_BOOL8 = 9
    FLOAT16 = 10
    TENSOR_QUANT8_SYMM_PER_CHANNEL = 11
    TENSOR_QUANT16_ASYMM = 12
    TENSOR_QUANT8_SYMM = 13
    TENSOR_QUANT8_ASYMM_SIGNED = 14
    MODEL = 15
    OEM_SCALAR = 10000
    TENSOR_OEM_BYTE = 10001
    EXTENSION = 20000
    TENSOR_INT64 = 20001
    TENSOR_COMPLEX64 = 20002
    TENSOR_COMPLEX128 = 20003
    TENSOR_FLOAT64 = 20004
    TENSOR_UINT32 = 20005
    TENSOR_UINT64 = 20006
    TENSOR_QUANT8_ASYMM_PER_CHANNEL = 20007
    TENSOR_QUANT8_ASYMM_SIGNED_PER_CHANNEL = 20008
    TENSOR_QUANT16_SYMM_PER_CHANNEL = 20009
    TENSOR_QUANT4_SYMM = 20010
    TENSOR_QUANT2_SYMM = 20011


class OperationCode(IntEnum):
    """Android's operations, then nnfw's."""

    ADD = 0
    AVERAGE_POOL_2D = 1
    CONCATENATION = 2
    CONV_2D = 3
    DEPTHWISE_CONV_2D = 4
    DEPTH_TO_SPACE = 5
    DEQUANTIZE = 6
    EMBEDDING_LOOKUP = 7
    FLOOR = 8
    FULLY_CONNECTED = 9
    HASHTABLE_LOOKUP = 10
    L2_NORMALIZATION = 11
    L2_POOL_2D = 12
    LOCAL_RESPONSE_NORMALIZATION = 13
    LOGISTIC = 14
    LSH_PROJECTION = 15
    LSTM = 16
    MAX_POOL_2D = 17
    MUL = 18
    RELU = 19
    RELU1 = 20
    RELU6 = 21
    RESHAPE = 22
    RESIZE_BILINEAR = 23
    RNN = 24
    SOFTMAX = 25
    SPACE_TO_DEPTH = 26
    SVDF = 27
    TANH = 28
    BATCH_TO_SPACE_ND = 29
    DIV = 30
    MEAN = 31
    PAD = 32
    SPACE_TO_BATCH_ND = 33
    SQUEEZE = 34
    STRIDED_SLICE = 35
    SUB = 36
    TRANSPOSE = 37
    ABS = 38
    ARGMAX = 39
    ARGMIN = 40
    AXIS_ALIGNED_BBOX_TRANSFORM = 41
    BIDIRECTIONAL_SEQUENCE_LSTM = 42
    BIDIRECTIONAL_SEQUENCE_RNN = 43
    BOX_WITH_NMS_LIMIT = 44
    CAST = 45
    CHANNEL_SHUFFLE = 46
    DETECTION_POSTPROCESSING = 47
    EQUAL = 48
    EXP = 49
    EXPAND_DIMS = 50
    GATHER = 51
    GENERATE_PROPOSALS = 52
    GREATER = 53
    GREATER_EQUAL = 54
    GROUPED_CONV_2D = 55
    HEATMAP_MAX_KEYPOINT = 56
    INSTANCE_NORMALIZATION = 57
    LESS = 58
    LESS_EQUAL = 59
    LOG = 60
    LOGICAL_AND = 61
    LOGICAL_NOT = 62
    LOGICAL_OR = 63
    LOG_SOFTMAX = 64
    MAXIMUM = 65
    MINIMUM = 66
    NEG = 67
    NOT_EQUAL = 68
    PAD_V2 = 69
    POW = 70
    PRELU = 71
    QUANTIZE = 72
    QUANTIZED_16BIT_LSTM = 73
    RANDOM_MULTINOMIAL = 74
    REDUCE_ALL = 75
    REDUCE_ANY = 76
    REDUCE_MAX = 77
    REDUCE_MIN = 78
    REDUCE_PROD = 79
    REDUCE_SUM = 80
    ROI_ALIGN = 81
    ROI_POOLING = 82
    RSQRT = 83
    SELECT = 84
    SIN = 85
    SLICE = 86
    SPLIT = 87
    SQRT = 88
    TILE = 89
    TOPK_V2 = 90
    TRANSPOSE_CONV_2D = 91
    UNIDIRECTIONAL_SEQUENCE_LSTM = 92
    UNIDIRECTIONAL_SEQUENCE_RNN = 93
    RESIZE_NEAREST_NEIGHBOR = 94
    QUANTIZED_LSTM = 95
    IF = 96
    WHILE = 97
    ELU = 98
    HARD_SWISH = 99
    FILL = 100
    RANK = 101
    BATCH_MATMUL = 102
    PACK = 103
    MIRROR_PAD = 104
    REVERSE = 105
    OEM_OPERATION = 10000
    CAST_EX = 50000
    GATHER_EX = 50001
    TOPK_V2_EX = 50002
    REDUCE_MAX_EX = 50003
    SPLIT_EX = 50004
    RSQRT_EX = 50005
    SQUARED_DIFFERENCE_EX = 50006
    NEG_EX = 50007
    EXP_EX = 50008
    REDUCE_SUM_EX = 50009
    TRANSPOSE_CONV_EX = 50010
    EQUAL_EX = 50011
    ABS_EX = 50012
    PACK_EX = 50013
    UNPACK_EX = 50014
    ARGMAX_EX = 50015
    SQRT_EX = 50016
    NOT_EQUAL_EX = 50017
    LOGICAL_NOT_EX = 50018
    LOGICAL_AND_EX = 50019
    LOGICAL_OR_EX = 50020
    REDUCE_MIN_EX = 50021
    PRELU_EX = 50022
    ONE_HOT_EX = 50023
    GREATER_EQUAL_EX = 50024
    LESS_EX = 50025


class ResultCode(IntEnum):
    """What a C function returns."""

    NO_ERROR = 0
    OUT_OF_MEMORY = 1
    INCOMPLETE = 2
    UNEXPECTED_NULL = 3
    BAD_DATA = 4
    OP_FAILED = 5
    BAD_STATE = 6
    UNMAPPABLE = 7
    OUTPUT_INSUFFICIENT_SIZE = 8
    UNAVAILABLE_DEVICE = 9
    MISSED_DEADLINE_TRANSIENT = 10
    MISSED_DEADLINE_PERSISTENT = 11
    RESOURCE_EXHAUSTED_TRANSIENT = 12
    RESOURCE_EXHAUSTED_PERSISTENT = 13
    DEAD_OBJECT = 14


class FuseCode(IntEnum):
    """The clamp that an operation applies to its result."""

    NONE = 0
    RELU = 1
    RELU1 = 2
    RELU6 = 3


class PaddingCode(IntEnum):
    """Padding that follows from the sizes of the image and the window."""

    SAME = 1
    VALID = 2


class PreferenceCode(IntEnum):
    """What a compilation should favour."""

    LOW_POWER = 0
    FAST_SINGLE_ANSWER = 1
    SUSTAINED_SPEED = 2


class PriorityCode(IntEnum):
    """A compilation's rank among those of one program."""

    LOW = 90
    MEDIUM = 100
    HIGH = 110
    DEFAULT = 100


class DeviceTypeCode(IntEnum):
    """The kind of hardware behind a device."""

    UNKNOWN = 0
    OTHER = 1
    CPU = 2
    GPU = 3
    ACCELERATOR = 4


class DurationCode(IntEnum):
    """Which span of an execution was timed."""

    DURATION_ON_HARDWARE = 0
    DURATION_IN_DRIVER = 1
    FENCED_DURATION_ON_HARDWARE = 2
    FENCED_DURATION_IN_DRIVER = 3


class Layout(IntEnum):
    """The order of an image's axes. The values are those of NNAPI's layout flag."""

    NHWC = 0
    NCHW = 1
