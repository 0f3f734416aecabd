# Written by tools/method_stubs.py from nnapi_py/ops/. Change those, and run `make generate`.
# fmt: off
# ruff: noqa: E501, F403, F405, I001
from collections.abc import Sequence
from typing import Literal
from numpy.typing import DTypeLike
from nnapi_py.api.building.annotations import *
from nnapi_py.api.building.control_flow import ControlFlowMethods
from nnapi_py.api.tensor import Tensor

class OperationMethods(ControlFlowMethods):
    def abs(self, x: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """|x|."""
    def add(self, a: TensorLike, b: TensorLike, *, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', quantization: Quantization = None) -> Tensor:
        """a + b."""
    def argmax(self, x: TensorLike, axis: int = -1, *, dtype: DTypeLike = 'int32') -> Tensor:
        """The index of the greatest element along `axis`."""
    def argmin(self, x: TensorLike, axis: int = -1, *, dtype: DTypeLike = 'int32') -> Tensor:
        """The index of the least element along `axis`."""
    def atan2(self, a: TensorLike, b: TensorLike) -> Tensor:
        """The angle of the point (b, a)."""
    def average_pool_2d(self, x: TensorLike, size: Pair, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', count_padding: bool = False) -> Tensor:
        """The mean under the window. With `count_padding`, the padding counts as zeros."""
    def axis_aligned_bbox_transform(self, boxes: TensorLike, deltas: TensorLike, batch_indexes: TensorLike, image_sizes: TensorLike) -> Tensor:
        """Moves and scales each box by (dx, dy, log dw, log dh) for each class, within its image."""
    def batch_matmul(self, a: TensorLike, b: TensorLike, *, transpose_a: bool = False, transpose_b: bool = False, input_quantization: Literal['none', 'symmetric', 'asymmetric'] = 'none', quantization: Quantization = None) -> Tensor:
        """a @ b over the last two dimensions, each transposed on request. The others broadcast."""
    def batch_to_space_nd(self, x: TensorLike, block_shape: Integers, crops: Paddings | None = None, *, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> Tensor:
        """Undoes SPACE_TO_BATCH_ND. Beyond NNAPI, `crops` cuts the padding off again."""
    def bidirectional_sequence_lstm(self, x: TensorLike, forward: LstmLayer, backward: LstmLayer, auxiliary_input: TensorLike | None = None, *, time_major: bool = False, merge_outputs: bool = False, cell_clip: float = 0.0, projection_clip: float = 0.0, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh', final_states: bool = False) -> list[Tensor]:
        """Two LSTMs over a sequence, one in each direction."""
    def bidirectional_sequence_rnn(self, x: TensorLike, forward: RnnLayer, backward: RnnLayer, auxiliary_input: TensorLike | None = None, *, time_major: bool = False, merge_outputs: bool = False, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh', final_states: bool = False) -> list[Tensor]:
        """Two fully connected recurrent layers over a sequence, one in each direction."""
    def bitwise_and(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a & b."""
    def bitwise_xor(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a ^ b."""
    def box_with_nms_limit(self, scores: TensorLike, boxes: TensorLike, batch_indexes: TensorLike, *, score_threshold: float = 0.0, max_detections: int = -1, nms_kernel: Literal['hard', 'linear', 'gaussian'] = 'hard', iou_threshold: float = 0.5, sigma: float = 0.5, nms_score_threshold: float = 0.0009765625) -> list[Tensor]:
        """Non-maximum suppression for each image and each class but the first."""
    def broadcast_to(self, x: TensorLike, shape: Integers) -> Tensor:
        """Repeats the input along new axes, and along those of size 1, to fill `shape`."""
    def bucketize(self, x: TensorLike, boundaries: Sequence[float]) -> Tensor:
        """For each element, how many of the ascending `boundaries` are not above it."""
    def cast(self, x: TensorLike, dtype: DTypeLike) -> Tensor:
        """The stored numbers in another type, with no regard to scales and zero points."""
    def ceil(self, x: TensorLike) -> Tensor:
        """The least whole number that is not below x."""
    def channel_shuffle(self, x: TensorLike, groups: int, axis: int = -1) -> Tensor:
        """Cuts `axis` into `groups` and interleaves them."""
    def complex_abs(self, x: TensorLike) -> Tensor:
        """The magnitude."""
    def concatenation(self, tensors: Sequence[TensorLike], axis: int = 0, *, quantization: Quantization = 'same') -> Tensor:
        """Joins tensors end to end along `axis`."""
    def conv_2d(self, x: TensorLike, filter: TensorLike, bias: TensorLike | None = None, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', dilation: Pair = 1, input_quantization: Literal['none', 'symmetric', 'asymmetric'] = 'none', quantization: Quantization = None) -> Tensor:
        """Convolves an image with a filter [output depth, height, width, input depth]."""
    def conv_3d(self, x: TensorLike, filter: TensorLike, bias: TensorLike | None = None, *, padding: Literal['same', 'valid'] = 'valid', stride: Integers = (1, 1, 1), dilation: Integers = (1, 1, 1), activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none') -> Tensor:
        """Convolves [batch, depth, height, width, channels] with a filter."""
    def conv_3d_transpose(self, x: TensorLike, filter: TensorLike, output_shape: Integers, bias: TensorLike | None = None, *, padding: Literal['same', 'valid'] = 'valid', stride: Integers = (1, 1, 1), dilation: Integers = (1, 1, 1), activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none') -> Tensor:
        """The transpose of the CONV_3D that leads from `output_shape` to the input's shape."""
    def cos(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """The cosine of an angle in radians."""
    def cumsum(self, x: TensorLike, axis: int = 0, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
        """Running totals along `axis`: from its end if `reverse`, one step behind if `exclusive`."""
    def depth_to_space(self, x: TensorLike, block_size: int, *, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> Tensor:
        """Spreads each pixel's channels over a square of `block_size` by `block_size` pixels."""
    def depthwise_conv_2d(self, x: TensorLike, filter: TensorLike, bias: TensorLike | None = None, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', dilation: Pair = 1, input_quantization: Literal['none', 'symmetric', 'asymmetric'] = 'none', multiplier: int = 1, quantization: Quantization = None) -> Tensor:
        """Convolves each channel apart, with a filter [1, height, width, depth * multiplier]."""
    def dequantize(self, x: TensorLike, dtype: DTypeLike = 'float32') -> Tensor:
        """The real numbers that the input stands for. Beyond NNAPI it also widens float16."""
    def detection_postprocessing(self, scores: TensorLike, deltas: TensorLike, anchors: TensorLike, *, y_scale: float = 10.0, x_scale: float = 10.0, height_scale: float = 5.0, width_scale: float = 5.0, use_regular_nms: bool = False, max_detections: int = 10, max_classes_per_detection: int = 1, max_detections_per_class: int = 100, score_threshold: float = 0.0, iou_threshold: float = 0.5, background_in_labels: bool = False) -> list[Tensor]:
        """Decodes an SSD's boxes and suppresses the overlapping ones. Unused places hold zeros."""
    def div(self, a: TensorLike, b: TensorLike, *, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', quantization: Quantization = None) -> Tensor:
        """a / b. Integers are rounded down, and give 0 where b is 0."""
    def dynamic_update_slice(self, x: TensorLike, update: TensorLike, starts: TensorLike) -> Tensor:
        """The input with `update` written at `starts`, which are clamped so that it fits."""
    def elu(self, x: TensorLike, alpha: float = 1.0) -> Tensor:
        """x, or below zero alpha * (exp(x) - 1)."""
    def embedding_lookup(self, lookups: TensorLike, values: TensorLike) -> Tensor:
        """values[lookups]. Beyond NNAPI, quantised values may give a float result."""
    def embedding_lookup_sparse(self, lookups: TensorLike, indices: TensorLike, weights: TensorLike, values: TensorLike, shape: Integers, *, combiner: Literal['sum', 'mean', 'sqrtn'] = 'sum') -> Tensor:
        """Weighted sums of rows of the values, over the last axis of a sparse tensor of lookups."""
    def equal(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a == b."""
    def exp(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """e ** x."""
    def expand_dims(self, x: TensorLike, axis: int) -> Tensor:
        """Inserts an axis of size 1, which becomes `axis`."""
    def fake_quant(self, x: TensorLike, low: float, high: float, *, bits: int = 8) -> Tensor:
        """x rounded to one of 2 ** bits levels from `low` to `high`, shifted so that 0 is a level."""
    def fill(self, shape: Integers, value: float = 0, dtype: DTypeLike = 'float32') -> Tensor:
        """A tensor of `shape` with `value` everywhere."""
    def floor(self, x: TensorLike) -> Tensor:
        """The greatest whole number that is not above x."""
    def floor_div(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a / b, rounded down."""
    def floor_mod(self, a: TensorLike, b: TensorLike) -> Tensor:
        """What FLOOR_DIV leaves over, which has the sign of b."""
    def fully_connected(self, x: TensorLike, weights: TensorLike, bias: TensorLike | None = None, *, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', keep_dims: bool = False, input_quantization: Literal['none', 'symmetric', 'asymmetric'] = 'none', quantization: Quantization = None) -> Tensor:
        """input @ weights.T + bias, for weights [units, depth] and an input cut into rows of `depth`."""
    def gather(self, x: TensorLike, indices: TensorLike, axis: int = 0, *, batch_dims: int = 0) -> Tensor:
        """The slices along `axis` that the indices name."""
    def gather_nd(self, x: TensorLike, indices: TensorLike) -> Tensor:
        """The slices whose coordinates are the rows of the indices."""
    def gelu(self, x: TensorLike, *, approximate: bool = False, quantization: Quantization = 'same') -> Tensor:
        """x times the normal distribution's share below x, or the usual tanh approximation of that."""
    def generate_proposals(self, scores: TensorLike, deltas: TensorLike, anchors: TensorLike, image_sizes: TensorLike, *, height_stride: float = 1.0, width_stride: float = 1.0, pre_nms_limit: int = -1, post_nms_limit: int = -1, iou_threshold: float = 0.5, min_size: float = 0.0, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> list[Tensor]:
        """Lays the anchors over each cell of a score map, moves them, and keeps the best."""
    def greater(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a > b."""
    def greater_equal(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a >= b."""
    def grouped_conv_2d(self, x: TensorLike, filter: TensorLike, bias: TensorLike | None = None, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', dilation: Pair = 1, input_quantization: Literal['none', 'symmetric', 'asymmetric'] = 'none', groups: int, quantization: Quantization = None) -> Tensor:
        """Convolves each group of channels apart: [output depth, height, width, depth / groups]."""
    def hard_swish(self, x: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """x * relu6(x + 3) / 6."""
    def hashtable_lookup(self, lookups: TensorLike, keys: TensorLike, values: TensorLike) -> list[Tensor]:
        """The row of values for each lookup among the ascending keys, or zeros; and 1 for a hit."""
    def heatmap_max_keypoint(self, heatmaps: TensorLike, boxes: TensorLike, *, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> list[Tensor]:
        """The score and the place (x, y) of each heatmap's peak, refined by a quadratic fit."""
    def imag(self, x: TensorLike) -> Tensor:
        """The imaginary part."""
    def instance_normalization(self, x: TensorLike, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', gamma: float = 1.0, beta: float = 0.0, epsilon: float = 1e-05) -> Tensor:
        """Gives each channel of each image the mean `beta` and the standard deviation `gamma`."""
    def interior_pad(self, x: TensorLike, value: TensorLike, before: Integers, after: Integers, between: Integers) -> Tensor:
        """Puts `value` before, after and between the elements of each axis. A negative edge crops."""
    def l2_normalization(self, x: TensorLike, *, axis: int = -1) -> Tensor:
        """Scales each vector along `axis` to a length of 1."""
    def l2_pool_2d(self, x: TensorLike, size: Pair, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none') -> Tensor:
        """The root of the mean square under the window."""
    def leaky_relu(self, x: TensorLike, alpha: float = 0.2, *, quantization: Quantization = 'same') -> Tensor:
        """x, or below zero alpha * x."""
    def left_shift(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a << b, which is 0 where b is negative or not below the width of a."""
    def less(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a < b."""
    def less_equal(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a <= b."""
    def local_response_normalization(self, x: TensorLike, radius: int, *, axis: int = -1, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5) -> Tensor:
        """x / (bias + alpha * s) ** beta, where s sums the squares within `radius` along `axis`."""
    def log(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """The natural logarithm."""
    def log_softmax(self, x: TensorLike, *, axis: int = -1, beta: float = 1.0) -> Tensor:
        """The logarithm of SOFTMAX."""
    def logical_and(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a and b."""
    def logical_not(self, x: TensorLike) -> Tensor:
        """not x."""
    def logical_or(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a or b."""
    def logistic(self, x: TensorLike) -> Tensor:
        """1 / (1 + exp(-x))."""
    def lsh_projection(self, seeds: TensorLike, x: TensorLike, weights: TensorLike | None = None, *, projection_type: Literal['sparse_deprecated', 'dense', 'sparse'] = 'sparse') -> Tensor:
        """For each of the seeds [functions, bits], the sign of the sum of the input rows' hashes."""
    def lstm(self, x: TensorLike, layer: LstmLayer, *, cell_clip: float = 0.0, projection_clip: float = 0.0, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh') -> list[Tensor]:
        """One step of an LSTM. The scratch output is a driver's working memory, and holds no result."""
    def matrix_diag(self, x: TensorLike) -> Tensor:
        """A square matrix for each row of the input, with the row on its diagonal and 0 elsewhere."""
    def matrix_set_diag(self, x: TensorLike, diagonal: TensorLike) -> Tensor:
        """The matrices in the last two axes, with their main diagonals replaced."""
    def max_pool_2d(self, x: TensorLike, size: Pair, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 'valid', stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none') -> Tensor:
        """The greatest value under the window."""
    def max_pool_with_argmax(self, x: TensorLike, size: Pair, *, stride: Pair = 1, padding: Literal['same', 'valid'] = 'valid') -> list[Tensor]:
        """The greatest value under the window, and its first place there. NaN is passed over."""
    def max_unpool(self, x: TensorLike, places: TensorLike, size: Pair, *, stride: Pair = 1) -> Tensor:
        """An image `size` times as large, with each value at its place in its window, and else 0."""
    def maximum(self, a: TensorLike, b: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """The greater of a and b."""
    def mean(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False, quantization: Quantization = 'same') -> Tensor:
        """The average along `axes`."""
    def minimum(self, a: TensorLike, b: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """The lesser of a and b."""
    def mirror_pad(self, x: TensorLike, paddings: Paddings, mode: Literal['reflect', 'symmetric'] = 'reflect') -> Tensor:
        """Like PAD, with a mirror image of the input."""
    def mul(self, a: TensorLike, b: TensorLike, *, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', quantization: Quantization = None) -> Tensor:
        """a * b."""
    def neg(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """-x."""
    def non_max_suppression(self, boxes: TensorLike, scores: TensorLike, iou_threshold: TensorLike, score_threshold: TensorLike, limit: int, *, sigma: float = 0) -> list[Tensor]:
        """The indexes and scores of up to `limit` boxes, best first and padded with 0; and their count."""
    def not_equal(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a != b."""
    def one_hot(self, indices: TensorLike, depth: int, *, on: float = 1, off: float = 0, axis: int = -1, dtype: DTypeLike = 'float32') -> Tensor:
        """A new `axis` of `depth` places, with `on` at the place of each index and `off` elsewhere."""
    def pack(self, tensors: Sequence[TensorLike], axis: int = 0) -> Tensor:
        """Stacks tensors of one shape along a new axis, which becomes `axis`."""
    def pad(self, x: TensorLike, paddings: Paddings) -> Tensor:
        """Pads each axis with zeros: `paddings[axis]` says how many before and after."""
    def pad_v2(self, x: TensorLike, paddings: Paddings, value: float) -> Tensor:
        """Like PAD, with `value`, which for a quantised tensor is the stored integer."""
    def pow(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a ** b."""
    def prelu(self, x: TensorLike, alpha: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """x, or below zero alpha * x, where alpha is a tensor that broadcasts."""
    def quantize(self, x: TensorLike, dtype: DTypeLike, quantization: Quantization) -> Tensor:
        """The nearest numbers that the output can stand for. Beyond NNAPI it also requantises."""
    def quantized_16bit_lstm(self, x: TensorLike, layer: LstmLayer) -> list[Tensor]:
        """One step of a plain LSTM whose activations span -1 to 1 and whose cell spans -16 to 16."""
    def quantized_lstm(self, x: TensorLike, layer: LstmLayer, *, cell_clip: float = 0.0, projection_clip: float = 0.0, input_gate_scale: float = 0.000244140625, forget_gate_scale: float = 0.000244140625, cell_gate_scale: float = 0.000244140625, output_gate_scale: float = 0.000244140625, hidden_zero_point: int = 0, hidden_scale: float = 0.0078125) -> list[Tensor]:
        """One step of an LSTM in integers."""
    def random_multinomial(self, logits: TensorLike, sample_count: int = 1, seeds: TensorLike = (0, 0)) -> Tensor:
        """Draws classes from the softmax of each row. Two seeds of 0 give new draws in each run."""
    def range(self, start: float, limit: float, delta: float = 1, dtype: DTypeLike = 'int32') -> Tensor:
        """The numbers from `start` on, in steps of `delta`, that come before `limit`."""
    def rank(self, x: TensorLike) -> Tensor:
        """The number of the input's dimensions, as a scalar."""
    def real(self, x: TensorLike) -> Tensor:
        """The real part."""
    def reduce_all(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """Whether every element along `axes` is true."""
    def reduce_any(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """Whether some element along `axes` is true."""
    def reduce_max(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """The greatest element along `axes`."""
    def reduce_min(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """The least element along `axes`."""
    def reduce_prod(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False, quantization: Quantization = None) -> Tensor:
        """The product along `axes`."""
    def reduce_sum(self, x: TensorLike, axes: Axes, *, keep_dims: bool = False, quantization: Quantization = None) -> Tensor:
        """The sum along `axes`."""
    def reduce_window(self, x: TensorLike, initial: TensorLike, window: Integers, strides: Integers, dilations: Integers, *, combiner: Literal['replace', 'add', 'mul', 'min', 'max'] = 'add') -> Tensor:
        """Combines `initial` and the elements under a window, which slides along every axis."""
    def relu(self, x: TensorLike) -> Tensor:
        """max(x, 0)."""
    def relu1(self, x: TensorLike) -> Tensor:
        """x held between -1 and 1."""
    def relu6(self, x: TensorLike) -> Tensor:
        """x held between 0 and 6."""
    def reshape(self, x: TensorLike, shape: Integers) -> Tensor:
        """The same elements in `shape`, where one size may be -1 for whatever is left."""
    def resize_bilinear(self, x: TensorLike, size: Pair | float | tuple[float, float], *, layout: Literal['nhwc', 'nchw'] = 'nhwc', align_corners: bool = False, half_pixel_centers: bool = False) -> Tensor:
        """Each output pixel blends the four input pixels round it."""
    def resize_nearest_neighbor(self, x: TensorLike, size: Pair | float | tuple[float, float], *, layout: Literal['nhwc', 'nchw'] = 'nhwc', align_corners: bool = False, half_pixel_centers: bool = False) -> Tensor:
        """Each output pixel copies one input pixel."""
    def reverse(self, x: TensorLike, axes: Axes) -> Tensor:
        """Reverses the order of the elements along `axes`. NNAPI allows only one."""
    def reverse_sequence(self, x: TensorLike, lengths: TensorLike, *, axis: int = 1, batch_axis: int = 0) -> Tensor:
        """Reverses the first `lengths[i]` elements along `axis`, at index i of `batch_axis`."""
    def rfft2d(self, x: TensorLike, fft_length: Integers) -> Tensor:
        """The spectrum of the last two dimensions, cut or padded with zeros to `fft_length`."""
    def right_shift(self, a: TensorLike, b: TensorLike) -> Tensor:
        """a >> b, with b clamped to from 0 to one below the width of a. The sign is kept."""
    def rnn(self, x: TensorLike, layer: RnnLayer, *, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh') -> list[Tensor]:
        """One step of a fully connected recurrent layer. Its output is also its new state."""
    def roi_align(self, x: TensorLike, boxes: TensorLike, batch_indexes: TensorLike, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', output_height: int, output_width: int, height_stride: float = 1.0, width_stride: float = 1.0, height_samples: int = 0, width_samples: int = 0, quantization: Quantization = 'same') -> Tensor:
        """The mean of bilinear samples in each cell of each box. A count of 0 is one to a pixel."""
    def roi_pooling(self, x: TensorLike, boxes: TensorLike, batch_indexes: TensorLike, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', output_height: int, output_width: int, height_stride: float = 1.0, width_stride: float = 1.0) -> Tensor:
        """The greatest value in each cell of each box, whose corners are rounded to whole pixels."""
    def round(self, x: TensorLike) -> Tensor:
        """The nearest whole number, or the even one of two."""
    def rsqrt(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """1 / sqrt(x)."""
    def scatter_nd(self, indices: TensorLike, updates: TensorLike, shape: Integers) -> Tensor:
        """Zeros in `shape`, plus each update at the coordinates in its row of the indices."""
    def segment_reduce(self, x: TensorLike, ids: TensorLike, count: int, *, combiner: Literal['replace', 'add', 'mul', 'min', 'max'] = 'add') -> Tensor:
        """Combines the slices of the input that have one id, for each id below `count`."""
    def select(self, condition: TensorLike, a: TensorLike, b: TensorLike, *, quantization: Quantization = 'same') -> Tensor:
        """a where the condition holds, else b. Only beyond NNAPI do the three broadcast."""
    def shape(self, x: TensorLike, dtype: DTypeLike = 'int32') -> Tensor:
        """The input's dimensions."""
    def sign(self, x: TensorLike) -> Tensor:
        """-1, 0 or 1."""
    def sin(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """The sine of an angle in radians."""
    def slice(self, x: TensorLike, begin: Integers, size: Integers) -> Tensor:
        """`size[axis]` elements from `begin[axis]` on, along each axis. A size of -1 takes the rest."""
    def softmax(self, x: TensorLike, *, axis: int = -1, beta: float = 1.0) -> Tensor:
        """exp(beta * x), divided by its sum along `axis`."""
    def space_to_batch_nd(self, x: TensorLike, block_shape: Integers, paddings: Paddings = ((0, 0), (0, 0)), *, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> Tensor:
        """Pads the height and width, then makes an image of the pixels at each place in a block."""
    def space_to_depth(self, x: TensorLike, block_size: int, *, layout: Literal['nhwc', 'nchw'] = 'nhwc') -> Tensor:
        """Makes one deep pixel of each square of `block_size` by `block_size` pixels."""
    def sparse_to_dense(self, indices: TensorLike, values: TensorLike, default: TensorLike, shape: Integers) -> Tensor:
        """`default` in `shape`, with the values, or the one value, at the rows of the indices."""
    def split(self, x: TensorLike, count: int, axis: int = 0) -> list[Tensor]:
        """Cuts a tensor across `axis` into `count` equal parts."""
    def split_v(self, x: TensorLike, sizes: Integers, axis: int = 0) -> list[Tensor]:
        """Cuts a tensor across `axis` into parts of these `sizes`. One may be -1 for the rest."""
    def sqrt(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """The square root."""
    def square(self, x: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """x * x."""
    def squared_difference(self, a: TensorLike, b: TensorLike, *, quantization: Quantization = None) -> Tensor:
        """(a - b) ** 2."""
    def squeeze(self, x: TensorLike, axes: Axes | None = None) -> Tensor:
        """Drops `axes`, whose sizes are 1; by default all such axes."""
    def strided_slice(self, x: TensorLike, begin: Integers, end: Integers, strides: Integers, *, begin_mask: int = 0, end_mask: int = 0, shrink_axis_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, end_is_offset: bool = False) -> Tensor:
        """`x[begin:end:stride]` along each axis, as Python reads that."""
    def sub(self, a: TensorLike, b: TensorLike, *, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', quantization: Quantization = None) -> Tensor:
        """a - b."""
    def svdf(self, x: TensorLike, feature_weights: TensorLike, time_weights: TensorLike, bias: TensorLike | None, state: TensorLike, *, rank: int = 1, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'none') -> list[Tensor]:
        """Filters the input's features, then each feature's recent past; `rank` filters make a unit."""
    def tanh(self, x: TensorLike) -> Tensor:
        """The hyperbolic tangent."""
    def tile(self, x: TensorLike, multiples: Integers) -> Tensor:
        """Repeats the whole input along each axis, `multiples[axis]` times."""
    def topk_v2(self, x: TensorLike, k: int) -> list[Tensor]:
        """The `k` greatest elements of each row, greatest first, and their indexes."""
    def transpose(self, x: TensorLike, axes: Axes | None = None) -> Tensor:
        """Makes `axes[i]` of the input the output's axis i; by default reverses their order."""
    def transpose_conv_2d(self, x: TensorLike, filter: TensorLike, bias: TensorLike | None = None, *, layout: Literal['nhwc', 'nchw'] = 'nhwc', padding: Padding = 0, stride: Pair = 1, activation: Literal['none', 'relu', 'relu1', 'relu6'] = 'none', output_shape: Integers | None = None, quantization: Quantization = None) -> Tensor:
        """Spreads each pixel through a filter [output depth, height, width, input depth]."""
    def unidirectional_sequence_lstm(self, x: TensorLike, layer: LstmLayer, *, time_major: bool = False, cell_clip: float = 0.0, projection_clip: float = 0.0, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh', final_states: bool = False) -> list[Tensor]:
        """An LSTM over a sequence."""
    def unidirectional_sequence_rnn(self, x: TensorLike, layer: RnnLayer, *, time_major: bool = False, activation: Literal['none', 'relu', 'relu1', 'relu6', 'tanh', 'sigmoid'] = 'tanh', final_states: bool = False) -> list[Tensor]:
        """A fully connected recurrent layer over a sequence."""
    def unique(self, x: TensorLike) -> list[Tensor]:
        """The distinct elements in the order in which they appear, and each element's index there."""
    def unpack(self, x: TensorLike, count: int, axis: int = 0) -> list[Tensor]:
        """The `count` slices of a tensor along `axis`, each without that axis."""
    def where(self, x: TensorLike) -> Tensor:
        """The coordinates of the elements that are not zero, a row for each."""
