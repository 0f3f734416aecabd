/* The operations of the Neural Networks API. Included by NeuralNetworks.h. */

#ifndef NNAPI_PY_NEURAL_NETWORKS_OPERATIONS_H
#define NNAPI_PY_NEURAL_NETWORKS_OPERATIONS_H

/**
 * What ANeuralNetworksModel_addOperation can add.
 *
 * "In" and "Out" list the operands in order. Without "Out" there is one output.
 *
 *   x[a,b]           a tensor and its shape; a bare name is a tensor of any shape
 *   i32 n, f32 v     an INT32 or a FLOAT32 scalar; likewise bool
 *   real v           a FLOAT16 scalar if the first input is TENSOR_FLOAT16, else FLOAT32
 *   ints v           a TENSOR_INT32
 *   x?               takes its place in the list, but may be omitted: set to NULL, with length 0
 *   {a, b}           may be left off the end of the list, together
 *
 *   PADDING          either i32 left, right, top, bottom, or one i32 PaddingCode
 *   STRIDES          i32 stride along the width, i32 stride along the height
 *   DILATION         i32 dilation along the width, i32 dilation along the height; 1 by default
 *   FUSE             i32 FuseCode, applied to the result
 *   NCHW             bool: if true, images are [N,C,H,W], not [N,H,W,C]; filters do not change
 *
 * A negative axis counts from the last. To broadcast is to align shapes at their last dimension
 * and stretch those of size 1. A reduction that leaves no dimension yields the shape [1].
 *
 * With quantised input a bias is TENSOR_INT32, with zero point 0 and the product of the input's
 * and the filter's scales; with a per-channel filter its scale is declared as 0. An operation that
 * only moves or selects values needs its output quantised like its input, unless it says otherwise.
 */
typedef enum {
    /** x + y, broadcast. In: x, y, FUSE (NONE for integers). */
    ANEURALNETWORKS_ADD = 0,

    /**
     * The mean of each window. Padding does not count towards the divisor.
     * In: x[N,H,W,C], PADDING, STRIDES, i32 window width, i32 window height, FUSE, {NCHW}.
     */
    ANEURALNETWORKS_AVERAGE_POOL_2D = 1,

    /**
     * Joins tensors that differ only along one axis. Their quantisation may differ.
     * In: one or more tensors, i32 axis.
     */
    ANEURALNETWORKS_CONCATENATION = 2,

    /**
     * Slides the filter, unflipped, over the image and adds the bias.
     * In: x[N,H,W,Ci], filter[Co,Kh,Kw,Ci], bias[Co], PADDING, STRIDES, FUSE, {NCHW, {DILATION}}.
     * A per-channel filter has its scales along dimension 0.
     */
    ANEURALNETWORKS_CONV_2D = 3,

    /**
     * Convolves each channel alone, with M filters: channel c yields channels c*M to c*M + M-1.
     * In: x[N,H,W,C], filter[1,Kh,Kw,C*M], bias[C*M], PADDING, STRIDES, i32 M, FUSE,
     * {NCHW, {DILATION}}. A per-channel filter has its scales along dimension 3.
     */
    ANEURALNETWORKS_DEPTHWISE_CONV_2D = 4,

    /**
     * Spreads each pixel's channels over a block of B by B pixels.
     * In: x[N,H,W,C*B*B], i32 B, {NCHW}. Out: [N,H*B,W*B,C].
     */
    ANEURALNETWORKS_DEPTH_TO_SPACE = 5,

    /** (x - zeroPoint) * scale, as floats. In: x. */
    ANEURALNETWORKS_DEQUANTIZE = 6,

    /**
     * Picks rows of a table; a row that does not exist fails the run.
     * In: ints rows[K], table[R,...]. Out: [K,...].
     */
    ANEURALNETWORKS_EMBEDDING_LOOKUP = 7,

    /** Rounds towards minus infinity. In: x. */
    ANEURALNETWORKS_FLOOR = 8,

    /**
     * x * transpose(weights) + bias, with x first flattened to [B,I].
     * In: x, weights[U,I], bias[U], FUSE. Out: [B,U].
     */
    ANEURALNETWORKS_FULLY_CONNECTED = 9,

    /**
     * Picks rows of a table by key; a key that is missing yields a row of zeros.
     * In: ints wanted[K], ints keys[R] in ascending order, table[R,...].
     * Out: [K,...], found[K] (TENSOR_QUANT8_ASYMM with scale 1: 0 for a miss).
     */
    ANEURALNETWORKS_HASHTABLE_LOOKUP = 10,

    /**
     * x / sqrt(sum(x^2)) along an axis, the last by default. In: x, {i32 axis}.
     * A quantised output has scale 1/128 and zero point 128, or 0 if signed.
     */
    ANEURALNETWORKS_L2_NORMALIZATION = 11,

    /** The root of the mean square of each window. In: as AVERAGE_POOL_2D. */
    ANEURALNETWORKS_L2_POOL_2D = 12,

    /**
     * x / (bias + alpha * s)^beta, where s sums x^2 over the neighbours within `radius` along an
     * axis, the last by default. In: x, i32 radius, real bias, real alpha, real beta, {i32 axis}.
     */
    ANEURALNETWORKS_LOCAL_RESPONSE_NORMALIZATION = 13,

    /**
     * 1 / (1 + exp(-x)). In: x.
     * A quantised output has scale 1/256 and zero point 0, or -128 if signed.
     */
    ANEURALNETWORKS_LOGISTIC = 14,

    /**
     * Locality-sensitive hashing: each seed gives one bit, the sign of a weighted sum of hashes of
     * the rows of x. In: seeds[F,bits] with at most 32 bits, x[R,...], weights[R]?, i32 kind.
     * Out: ints. Kind 2 gives every bit, [F*bits]; 1 packs each function's bits into a number, [F];
     * 3 does the same and adds f * 2^bits to number f.
     */
    ANEURALNETWORKS_LSH_PROJECTION = 15,

    /**
     * One step of an LSTM with U units and O outputs. Gates come in the order input, forget, cell,
     * output. Each is x*W + h*R + c*peephole, normalised if it has weights for that, plus its bias.
     * Then c' = sigmoid(forget)*c + sigmoid(input)*g(cell) and h' = sigmoid(output)*g(c'), where
     * the output gate's peephole looks at c'. A projection, if present, maps h' to O values.
     * In:
     *    0      x[B,I]
     *    1-4    W[U,I] of each gate
     *    5-8    R[U,O] of each gate
     *    9-11   peephole[U]? of the input, forget and output gates
     *    12-15  bias[U] of each gate
     *    16-17  projection[O,U]?, its bias[O]?
     *    18-19  h[B,O], c[B,U]
     *    20     i32 g: 0 none, 1 ReLU, 3 ReLU6, 4 tanh, 6 sigmoid
     *    21-22  real limit of c', real limit of the projection; 0 for none
     *    23-26  {layer normalisation weights[U]? of each gate}
     * If all of the input gate's operands are omitted, it is 1 minus the forget gate.
     * Out: scratch[B,4*U] ([B,3*U] without an input gate), h', c', h' again.
     */
    ANEURALNETWORKS_LSTM = 16,

    /** The largest value of each window. In: as AVERAGE_POOL_2D. */
    ANEURALNETWORKS_MAX_POOL_2D = 17,

    /** x * y, broadcast. In: x, y, FUSE (NONE for integers). */
    ANEURALNETWORKS_MUL = 18,

    /** max(x, 0). In: x. */
    ANEURALNETWORKS_RELU = 19,

    /** Clamps to [-1, 1]. In: x. */
    ANEURALNETWORKS_RELU1 = 20,

    /** Clamps to [0, 6]. In: x. */
    ANEURALNETWORKS_RELU6 = 21,

    /** The same values in another shape. In: x, ints shape, in which one -1 stands for the rest. */
    ANEURALNETWORKS_RESHAPE = 22,

    /**
     * Resizes images by linear interpolation along both axes.
     * In: x[N,H,W,C], width, height, {NCHW, {bool align corners, {bool half-pixel centres}}}.
     * Width and height are both i32 sizes, or both real factors whose results round down.
     * The last two flags exclude each other.
     */
    ANEURALNETWORKS_RESIZE_BILINEAR = 23,

    /**
     * One step of a plain recurrent layer: h' = FUSE(x*W + h*R + bias).
     * In: x[B,I], W[U,I], R[U,U], bias[U], h[B,U], FUSE. Out: h', h' again.
     */
    ANEURALNETWORKS_RNN = 24,

    /**
     * exp(beta*x) / sum(exp(beta*x)) along an axis, the last by default.
     * In: x, real beta > 0, {i32 axis}. A quantised output is as for LOGISTIC.
     */
    ANEURALNETWORKS_SOFTMAX = 25,

    /**
     * Gathers each block of B by B pixels into the channels of one.
     * In: x[N,H*B,W*B,C], i32 B, {NCHW}. Out: [N,H,W,C*B*B].
     */
    ANEURALNETWORKS_SPACE_TO_DEPTH = 26,

    /**
     * One step of a low-rank filter over time. Each of F = U*rank filters projects x, remembers its
     * last M projections and weighs them; each unit sums `rank` filters.
     * In: x[B,I], feature weights[F,I], time weights[F,M], bias[U]?, state[B,F*M], i32 rank, FUSE.
     * Out: the new state, [B,U].
     */
    ANEURALNETWORKS_SVDF = 27,

    /** tanh(x). In: x. A quantised output has scale 1/128 and zero point 128, or 0 if signed. */
    ANEURALNETWORKS_TANH = 28,

    /* Feature level 2 */

    /**
     * Interleaves images of the batch into larger ones.
     * In: x[N*Bh*Bw,H,W,C], ints (Bh, Bw), {NCHW}. Out: [N,H*Bh,W*Bw,C].
     */
    ANEURALNETWORKS_BATCH_TO_SPACE_ND = 29,

    /** x / y, broadcast. Integers round towards minus infinity. In: as ADD. */
    ANEURALNETWORKS_DIV = 30,

    /** The mean over some axes. In: x, ints axes, i32 keep: if positive they stay, with size 1. */
    ANEURALNETWORKS_MEAN = 31,

    /** Surrounds x with zeros. In: x, ints counts[rank,2]: how many before and after, by axis. */
    ANEURALNETWORKS_PAD = 32,

    /**
     * Pads with zeros, then deals each block's pixels out to separate images of the batch.
     * In: x[N,H,W,C], ints (Bh, Bw), ints ((top, bottom), (left, right)), {NCHW}.
     */
    ANEURALNETWORKS_SPACE_TO_BATCH_ND = 33,

    /** Drops dimensions of size 1. In: x, ints axes? (all of them, if omitted). */
    ANEURALNETWORKS_SQUEEZE = 34,

    /**
     * x[begin:end:stride] along every axis, as in Python.
     * In: x, ints begin, ints end, ints strides, i32 begin mask, i32 end mask, i32 shrink mask.
     * Bit i of the first two masks leaves that bound of axis i open; bit i of the third takes the
     * one element at begin[i] and drops the axis.
     */
    ANEURALNETWORKS_STRIDED_SLICE = 35,

    /** x - y, broadcast. In: as ADD. */
    ANEURALNETWORKS_SUB = 36,

    /** Axis i of the output is axis order[i] of x. In: x, ints order? (reversed, if omitted). */
    ANEURALNETWORKS_TRANSPOSE = 37,

    /* Feature level 3 */

    /** |x|. In: x. */
    ANEURALNETWORKS_ABS = 38,

    /** Where the largest value first occurs along an axis. In: x, i32 axis. Out: ints. */
    ANEURALNETWORKS_ARGMAX = 39,

    /** Where the smallest value first occurs along an axis. In: x, i32 axis. Out: ints. */
    ANEURALNETWORKS_ARGMIN = 40,

    /**
     * Moves and scales boxes (x1, y1, x2, y2), once for each of K classes, and clips them to their
     * image. A delta (dx, dy, dw, dh) shifts the centre by dx widths and dy heights, and multiplies
     * the sides by exp(dw) and exp(dh).
     * In: boxes[R,4], deltas[R,K*4], ints image of each box[R], (height, width) of each image[N,2].
     * Out: [R,K*4]. Quantised boxes are TENSOR_QUANT16_ASYMM, with scale 1/8 and zero point 0.
     */
    ANEURALNETWORKS_AXIS_ALIGNED_BBOX_TRANSFORM = 41,

    /**
     * Runs one LSTM forwards over a sequence, and another backwards.
     * In:
     *    0      x[T,B,I], or [B,T,I] unless time-major
     *    1-17   the forward weights, as inputs 1-17 of LSTM
     *    18-34  the backward weights
     *    35-38  forward h and c, backward h and c
     *    39     a second sequence?
     *    40-47  its W? for each forward gate, then each backward gate
     *    48-50  as inputs 20-22 of LSTM
     *    51-52  bool merge, bool time-major
     *    53-60  layer normalisation weights? of each forward gate, then each backward gate
     * With weights, the second sequence feeds both directions; without, the backward LSTM reads it
     * in place of x.
     * Out: the forward and the backward sequence, or with merge one that joins them on the last
     * axis; {the last forward h and c, the last backward h and c}.
     */
    ANEURALNETWORKS_BIDIRECTIONAL_SEQUENCE_LSTM = 42,

    /**
     * Runs one RNN forwards over a sequence, and another backwards.
     * In: x[T,B,I] ([B,T,I] unless time-major); forward W, R, bias, h; backward W, R, bias, h;
     * a second sequence?, its forward W?, its backward W?; FUSE, bool time-major, bool merge.
     * The second sequence and merge work as in BIDIRECTIONAL_SEQUENCE_LSTM.
     * Out: two sequences or the merged one, {the last forward h, the last backward h}.
     */
    ANEURALNETWORKS_BIDIRECTIONAL_SEQUENCE_RNN = 43,

    /**
     * Non-maximum suppression for each image and each class but 0, the background.
     * In: scores[R,K], boxes[R,K*4] as (x1, y1, x2, y2), ints image of each box[R], real lowest
     * score admitted, i32 most boxes per image (negative: all), i32 method (0 drops overlapping
     * boxes, 1 lowers their scores linearly, 2 by a Gaussian), real IoU threshold, real sigma, real
     * lowest score kept while lowering.
     * Out: scores[S], boxes[S,4], ints classes[S], ints images[S].
     */
    ANEURALNETWORKS_BOX_WITH_NMS_LIMIT = 44,

    /** Converts stored values to the output's type, ignoring scale and zero point. In: x. */
    ANEURALNETWORKS_CAST = 45,

    /**
     * Views an axis as [groups, size/groups] and transposes those two.
     * In: x, i32 groups, i32 axis.
     */
    ANEURALNETWORKS_CHANNEL_SHUFFLE = 46,

    /**
     * The last stage of a single-shot detector: decodes boxes and suppresses overlapping ones.
     * In:
     *    0      scores[N,A,K], of which class 0 is the background
     *    1      deltas[N,A,4 or more], starting (dy, dx, dh, dw)
     *    2      anchors[A,4], as (centre y, centre x, height, width)
     *    3-6    real divisors of dy, dx, dh and dw
     *    7      bool: suppress class by class, not once by each box's best score
     *    8      i32 D, the most detections per image
     *    9-10   i32 most classes per box (7 false), i32 most boxes per class (7 true)
     *    11-12  real lowest score, real IoU threshold
     *    13     bool: count the background when numbering the classes
     * Out: scores[N,D], boxes[N,D,4] as (y1, x1, y2, x2), ints classes[N,D], ints counts[N].
     */
    ANEURALNETWORKS_DETECTION_POSTPROCESSING = 47,

    /** x == y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_EQUAL = 48,

    /** e^x. In: x. */
    ANEURALNETWORKS_EXP = 49,

    /** Inserts a dimension of size 1. In: x, i32 its axis in the output. */
    ANEURALNETWORKS_EXPAND_DIMS = 50,

    /**
     * Picks slices along an axis, which the shape of the indices replaces.
     * In: x, i32 axis, ints indices.
     */
    ANEURALNETWORKS_GATHER = 51,

    /**
     * A region proposal stage: places A anchors at each position, applies deltas as
     * AXIS_ALIGNED_BBOX_TRANSFORM does, and suppresses overlapping boxes.
     * In: scores[N,H,W,A], deltas[N,H,W,A*4], anchors[A,4] as (x1, y1, x2, y2), (height, width) of
     * each image[N,2], real image height / H, real image width / W, i32 most boxes before
     * suppression, i32 most after (not positive: all), real IoU threshold, real shortest side,
     * NCHW. Out: scores[S], boxes[S,4], ints images[S].
     */
    ANEURALNETWORKS_GENERATE_PROPOSALS = 52,

    /** x > y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_GREATER = 53,

    /** x >= y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_GREATER_EQUAL = 54,

    /**
     * CONV_2D on each of G equal groups of channels, with that group's share of the filters.
     * In: x[N,H,W,Ci], filter[Co,Kh,Kw,Ci/G], bias[Co], PADDING, STRIDES, i32 G, FUSE, NCHW.
     */
    ANEURALNETWORKS_GROUPED_CONV_2D = 55,

    /**
     * The peak of each heat map, refined between pixels and placed in its box.
     * In: maps[R,S,S,K] with S >= 2, boxes[R,4] as (x1, y1, x2, y2), NCHW.
     * Out: scores[R,K], points[R,K,2] as (x, y).
     */
    ANEURALNETWORKS_HEATMAP_MAX_KEYPOINT = 56,

    /**
     * gamma * (x - mean) / sqrt(variance + epsilon) + beta, over each channel of each image.
     * In: x[N,H,W,C], real gamma, real beta, real epsilon, NCHW.
     */
    ANEURALNETWORKS_INSTANCE_NORMALIZATION = 57,

    /** x < y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_LESS = 58,

    /** x <= y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_LESS_EQUAL = 59,

    /** The natural logarithm. In: x. */
    ANEURALNETWORKS_LOG = 60,

    /** x && y, broadcast. In: x, y, both TENSOR_BOOL8. */
    ANEURALNETWORKS_LOGICAL_AND = 61,

    /** !x. In: x, a TENSOR_BOOL8. */
    ANEURALNETWORKS_LOGICAL_NOT = 62,

    /** x || y, broadcast. In: x, y, both TENSOR_BOOL8. */
    ANEURALNETWORKS_LOGICAL_OR = 63,

    /** The logarithm of SOFTMAX. In: x, real beta > 0, i32 axis. */
    ANEURALNETWORKS_LOG_SOFTMAX = 64,

    /** The larger of x and y, broadcast. Quantisation may differ. In: x, y. */
    ANEURALNETWORKS_MAXIMUM = 65,

    /** The smaller of x and y, broadcast. Quantisation may differ. In: x, y. */
    ANEURALNETWORKS_MINIMUM = 66,

    /** -x. In: x. */
    ANEURALNETWORKS_NEG = 67,

    /** x != y, broadcast. In: x, y. Out: TENSOR_BOOL8. */
    ANEURALNETWORKS_NOT_EQUAL = 68,

    /**
     * PAD with a chosen value.
     * In: x, ints counts[rank,2], real value (for quantised x, the stored value as an i32).
     */
    ANEURALNETWORKS_PAD_V2 = 69,

    /** x^y, broadcast. In: x, y. */
    ANEURALNETWORKS_POW = 70,

    /** x where it is not negative, else alpha * x; broadcast. In: x, alpha. */
    ANEURALNETWORKS_PRELU = 71,

    /** round(x / scale) + zeroPoint, with the output's quantisation, saturated. In: x. */
    ANEURALNETWORKS_QUANTIZE = 72,

    /**
     * One step of a plain LSTM in fixed point, with TENSOR_QUANT8_ASYMM weights quantised alike.
     * In: x[B,I]; W[U,I] of each gate; R[U,U] of each gate; ints bias[U] of each gate; c[B,U];
     * h[B,U]. Out: c', h'. x and h are TENSOR_QUANT8_ASYMM with scale 1/128 and zero point 128;
     * c is TENSOR_QUANT16_SYMM with scale 1/2048.
     */
    ANEURALNETWORKS_QUANTIZED_16BIT_LSTM = 73,

    /**
     * Draws classes at random, with probabilities softmax(logits).
     * In: logits[B,K], i32 draws, ints seeds[2] (two zeros: unrepeatable). Out: ints[B,draws].
     */
    ANEURALNETWORKS_RANDOM_MULTINOMIAL = 74,

    /** Whether all are true, over some axes. In: x, ints axes, bool keep them with size 1. */
    ANEURALNETWORKS_REDUCE_ALL = 75,

    /** Whether any is true, over some axes. In: as REDUCE_ALL. */
    ANEURALNETWORKS_REDUCE_ANY = 76,

    /** The largest value over some axes. In: as REDUCE_ALL. */
    ANEURALNETWORKS_REDUCE_MAX = 77,

    /** The smallest value over some axes. In: as REDUCE_ALL. */
    ANEURALNETWORKS_REDUCE_MIN = 78,

    /** The product over some axes. In: as REDUCE_ALL. */
    ANEURALNETWORKS_REDUCE_PROD = 79,

    /** The sum over some axes. In: as REDUCE_ALL. */
    ANEURALNETWORKS_REDUCE_SUM = 80,

    /**
     * Scales regions to one size; each output pixel is the mean of bilinear samples.
     * In: x[N,H,W,C], boxes[R,4] as (x1, y1, x2, y2), ints image of each box[R], i32 Ho, i32 Wo,
     * real image height / H, real image width / W, i32 samples down, i32 samples across (0: as
     * many as the pixel covers), NCHW. Out: [R,Ho,Wo,C].
     */
    ANEURALNETWORKS_ROI_ALIGN = 81,

    /**
     * Scales regions, rounded to whole pixels, to one size by taking maxima.
     * In: the first seven of ROI_ALIGN, NCHW. Out: [R,Ho,Wo,C].
     */
    ANEURALNETWORKS_ROI_POOLING = 82,

    /** 1 / sqrt(x). In: x. */
    ANEURALNETWORKS_RSQRT = 83,

    /**
     * x where the condition holds, else y. All have one shape; quantisation may differ.
     * In: condition (TENSOR_BOOL8), x, y.
     */
    ANEURALNETWORKS_SELECT = 84,

    /** The sine, of radians. In: x. */
    ANEURALNETWORKS_SIN = 85,

    /** A block of x. In: x, ints begin[rank], ints size[rank] (-1: to the end). */
    ANEURALNETWORKS_SLICE = 86,

    /** Cuts x into n equal parts. In: x, i32 axis, i32 n. Out: the n parts. */
    ANEURALNETWORKS_SPLIT = 87,

    /** The square root. In: x. */
    ANEURALNETWORKS_SQRT = 88,

    /** Repeats x along each axis. In: x, ints repeats[rank]. */
    ANEURALNETWORKS_TILE = 89,

    /**
     * The k largest values along the last axis, largest first.
     * In: x, i32 k. Out: values, ints positions.
     */
    ANEURALNETWORKS_TOPK_V2 = 90,

    /**
     * The transpose of CONV_2D: each input pixel adds a weighted copy of the filter to the output.
     * In: x[N,H,W,Ci], filter[Co,Kh,Kw,Ci], bias[Co], either (i32 left, right, top, bottom), which
     * are cropped, or (ints output shape[4], i32 PaddingCode); STRIDES, FUSE, NCHW.
     */
    ANEURALNETWORKS_TRANSPOSE_CONV_2D = 91,

    /**
     * Runs LSTM over a sequence.
     * In: x[T,B,I] ([B,T,I] unless time-major), inputs 1-22 of LSTM, bool time-major, layer
     * normalisation weights? of each gate. Out: h at each step, {the last h, the last c}.
     */
    ANEURALNETWORKS_UNIDIRECTIONAL_SEQUENCE_LSTM = 92,

    /**
     * Runs RNN over a sequence.
     * In: x[T,B,I] ([B,T,I] unless time-major), inputs 1-5 of RNN, i32 time-major (0 or 1).
     * Out: h at each step, {the last h}.
     */
    ANEURALNETWORKS_UNIDIRECTIONAL_SEQUENCE_RNN = 93,

    /** Resizes images by copying the nearest pixel. In: as RESIZE_BILINEAR, with NCHW required. */
    ANEURALNETWORKS_RESIZE_NEAREST_NEIGHBOR = 94,

    /* Feature level 4 */

    /**
     * One step of LSTM in fixed point, with tanh for g.
     * In:
     *    0-19   as LSTM
     *    20-23  layer normalisation weights[U]? of each gate
     *    24-25  f32 limit of c', f32 limit of the projection
     *    26-29  f32 scale of each gate's sum before normalisation
     *    30-31  i32 zero point and f32 scale of h' before the projection
     * Out: h', c', h' again. x and h are TENSOR_QUANT8_ASYMM_SIGNED, matrices TENSOR_QUANT8_SYMM,
     * biases TENSOR_INT32; c, peepholes and normalisation weights are TENSOR_QUANT16_SYMM.
     */
    ANEURALNETWORKS_QUANTIZED_LSTM = 95,

    /**
     * Runs one of two models, whose inputs and outputs match the arguments and the outputs.
     * In: condition (TENSOR_BOOL8 of shape [1]), MODEL if true, MODEL if false, the arguments.
     */
    ANEURALNETWORKS_IF = 96,

    /**
     * Runs a body for as long as a condition holds, up to the execution's loop timeout.
     * In: MODEL condition, MODEL body, m values carried and returned, k only carried, n fixed.
     * Both models take all m+k+n values. The condition yields a TENSOR_BOOL8 of shape [1], and the
     * body the next m+k. Out: the first m, once the condition is false.
     */
    ANEURALNETWORKS_WHILE = 97,

    /** x where it is positive, else alpha * (exp(x) - 1). In: x, real alpha. */
    ANEURALNETWORKS_ELU = 98,

    /** x * clamp(x + 3, 0, 6) / 6. In: x. */
    ANEURALNETWORKS_HARD_SWISH = 99,

    /** A tensor of one value. In: ints shape, a scalar of the output's element type. */
    ANEURALNETWORKS_FILL = 100,

    /** The number of dimensions. In: x. Out: i32. */
    ANEURALNETWORKS_RANK = 101,

    /* Feature level 6 */

    /**
     * Multiplies matrices on the last two axes; the leading dimensions must be equal.
     * In: x[...,M,K], y[...,K,N], bool x is given transposed, bool y is. Out: [...,M,N].
     */
    ANEURALNETWORKS_BATCH_MATMUL = 102,

    /** Stacks tensors of one shape along a new axis. In: i32 axis >= 0, one or more tensors. */
    ANEURALNETWORKS_PACK = 103,

    /* Feature level 7 */

    /**
     * Pads x with its mirror image.
     * In: x, ints counts[rank,2], i32 mode: 0 does not repeat the edge element, 1 does.
     */
    ANEURALNETWORKS_MIRROR_PAD = 104,

    /** Flips x along one axis. In: x, ints axis[1], not negative. */
    ANEURALNETWORKS_REVERSE = 105
} OperationCode;

#endif
