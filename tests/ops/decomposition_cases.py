"""Random cases of each operation that has a decomposition: (op, inputs, output types or None)."""

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.declare.vectors import with_axis
from nnapi_py.ops import BY_NAME
from nnapi_py.ops.lstm import FloatLstmCell, LstmCell
from nnapi_py.ops.padding import MirrorMode
from nnapi_py.ops.recurrent import DIRECTIONS, Bidirectional, CellActivation, OverSequence, RnnCell
from nnapi_py.ops.window import Size
from tests.kernels.plain_cells import INPUT_SIZE, lstm_shapes, rnn_shapes
from tests.support import tensor

FLOATS = ("float32", "float16")
REALS = ("float32", "float32", "float16", "uint8", "int8")


def assert_alike(actual, expected, out, *, is_exact):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        tolerance = 2e-3 if expected.dtype == np.float16 else 2e-5
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    elif is_exact or not out.is_quantized:
        np.testing.assert_array_equal(actual, expected)
    else:
        np.testing.assert_allclose(actual.astype(np.int64), expected, rtol=0, atol=2)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some_shape(rng, ranks=(1, 2, 3, 4)):
    return tuple(rng.integers(1, 5, pick(rng, *ranks)).tolist())


def some_tensor(rng, shape, dtype="float32", spread=2.0):
    if dtype == "bool":
        return tensor(rng.random(shape) < 0.5)
    if dtype in ("int32", "int64"):
        return tensor(rng.integers(-9, 10, shape), dtype)
    if dtype.startswith("float"):
        return tensor(rng.normal(0, spread, shape), dtype)
    limits = np.iinfo(dtype)
    zero_point = 0 if dtype == "int16" else int(rng.integers(-20, 20)) + limits.min + 128
    scale = spread * rng.uniform(2, 4) / (limits.max - limits.min)
    return tensor(rng.integers(limits.min, limits.max + 1, shape), dtype, scale, zero_point)


def elementwise(count=1, dtypes=REALS, **fields):
    def case(rng, kind):
        shape, dtype = some_shape(rng), pick(rng, *dtypes)
        inputs = [some_tensor(rng, shape[number:], dtype) for number in range(count)]
        op = kind(**{name: pick(rng, *choices) for name, choices in fields.items()})
        return op, inputs, [some_tensor(rng, (), dtype, 6).type]

    return case


def unary(ranks, dtypes=REALS, **fields):
    """The operation with random fields on one tensor, quantised as its result."""

    def case(rng, kind):
        x = some_tensor(rng, some_shape(rng, ranks), pick(rng, *dtypes))
        return kind(**{name: pick(rng, *choices) for name, choices in fields.items()}), [x], None

    return case


def some_features(rng, *names):
    return " ".join(name for name in names if rng.random() < 0.5)


def recurrent(rng, kind):
    fields = {"activation": pick(rng, *CellActivation)}
    batch, dtype = int(rng.integers(1, 4)), pick(rng, *FLOATS)
    leading, is_lstm = (batch,), issubclass(kind, LstmCell)
    if is_lstm:
        fields |= {"cell_clip": pick(rng, 0, 0.5), "projection_clip": pick(rng, 0, 0.25)}
    if issubclass(kind, OverSequence):
        fields["time_major"] = pick(rng, False, True)
        leading = (batch, int(rng.integers(1, 5)))[:: -1 if fields["time_major"] else 1]
    shapes, directions, auxiliary = {"input": (*leading, INPUT_SIZE)}, [""], ""
    if issubclass(kind, Bidirectional):
        fields["merge_outputs"], directions = pick(rng, False, True), DIRECTIONS
        if auxiliary := pick(rng, "", "auxiliary", "second input"):
            shapes["auxiliary input"] = shapes["input"]
    for direction in directions:
        features = some_features(rng, "coupled", "peephole", "norm", "projection") + auxiliary
        own = (lstm_shapes if is_lstm else rnn_shapes)(batch, features)
        shapes |= {direction + role: shape for role, shape in own.items()}
    layer = {role: some_tensor(rng, shape, dtype, 0.5) for role, shape in shapes.items()}
    op = kind(**fields)
    inputs = in_order(op, layer)
    return op, inputs, [layer["input"].type] * len(op.infer(*(x and x.type for x in inputs)))


def in_order(op, layer):
    return [layer.get(slot.role) for slot in op.forms[-1].inputs if slot.parameter is None]


def svdf(rng, kind):
    batch, units, rank, memory = rng.integers(1, 4, 4).tolist()
    filters, dtype = units * rank, pick(rng, *FLOATS)
    shapes = (batch, 3), (filters, 3), (filters, memory), (units,), (batch, filters * memory)
    inputs = [some_tensor(rng, shape, dtype, 0.5) for shape in shapes]
    inputs[3] = pick(rng, inputs[3], None)
    return kind(rank=rank, activation=pick(rng, *CellActivation)), inputs, None


def one_hot(rng, kind):
    indices = some_tensor(rng, some_shape(rng, (0, 1, 2)), pick(rng, "int32", "int64"))
    out = some_tensor(rng, (), pick(rng, *REALS, "int32", "bool")).type
    return kind(depth=5, on=3, off=pick(rng, 0, 1), axis=pick(rng, 0, -1)), [indices], [out]


def fill(rng, kind):
    out = some_tensor(rng, (), pick(rng, *FLOATS, "int32")).type
    return kind(shape=some_shape(rng), value=pick(rng, -3, 0, 7)), [], [out]


def some_dtype(rng):
    return pick(rng, *REALS, "int32", "bool")


def moving(fields, ranks=(1, 2, 3, 5)):
    """The operation on one tensor of any type. `fields` draws its fields from the shape."""

    def case(rng, kind):
        x = some_tensor(rng, some_shape(rng, ranks), some_dtype(rng))
        return kind(**fields(rng, x.data.shape)), [x], None

    return case


def some_axis(rng, dims):
    return int(rng.integers(-len(dims), len(dims)))


def parts_fields(name):
    def fields(rng, dims):
        size = dims[axis := some_axis(rng, dims)]
        return {"axis": axis, name: (int(rng.integers(size + 1)), -1) if name == "sizes" else size}

    return fields


def slice_fields(rng, dims):
    begin = tuple(int(rng.integers(size)) for size in dims)
    return {"begin": begin, "size": tuple(pick(rng, -1, 1) for _ in dims)}


def strided_fields(rng, dims):
    count = int(rng.integers(1, len(dims) + 1))
    strides = tuple(pick(rng, 1, 1, 1, 2, -1, -2) for _ in range(count))
    masks = {
        f"{name}_mask": int(rng.integers(2**count)) for name in ("begin", "end", "shrink_axis")
    }
    masks[pick(rng, "ellipsis_mask", "new_axis_mask")] = pick(rng, 0, 1)
    begin, end = (
        tuple(pick(rng, *ends) for _ in range(count)) for ends in ((0, -1), (0, 2, 9, -9))
    )
    return {"begin": begin, "end": end, "strides": strides, **masks}


def mirror_fields(rng, dims):
    paddings = tuple(tuple(rng.integers(size, size=2).tolist()) for size in dims)
    return {"paddings": paddings, "mode": pick(rng, *MirrorMode)}


def joining(rng, kind):
    dims, dtype = some_shape(rng), some_dtype(rng)
    axis, lengths = int(rng.integers(len(dims))), (2, 0, 1)
    shapes = [dims if kind.name == "PACK" else with_axis(dims, axis, n) for n in lengths]
    return kind(axis=axis), [some_tensor(rng, shape, dtype) for shape in shapes], None


def select(rng, kind):
    dims, dtype = some_shape(rng), some_dtype(rng)
    dtypes = "bool", dtype, dtype
    inputs = [some_tensor(rng, dims[rng.integers(len(dims) + 1) :], each) for each in dtypes]
    return kind(), inputs, [inputs[1].type]


def gather(rng, kind):
    x, count = some_tensor(rng, some_shape(rng, (2, 3, 5)), pick(rng, *REALS, "int32")), 3
    dims = x.data.shape
    if kind.name == "GATHER_ND":
        return kind(), [x, tensor(rng.integers(dims[:2], size=(count, 2)), "int32")], None
    if kind.name == "EMBEDDING_LOOKUP":
        return kind(), [tensor(rng.integers(dims[0], size=count), "int32"), x], [x.type]
    axis = some_axis(rng, dims)
    indices = tensor(rng.integers(dims[axis], size=some_shape(rng, (0, 1, 2))), "int32")
    return kind(axis=axis), [x, indices], None


def update_slice(rng, kind):
    x = some_tensor(rng, some_shape(rng), pick(rng, *FLOATS, "int32"))
    update = some_tensor(rng, rng.integers(x.data.shape) + 1, x.data.dtype.name)
    return kind(), [x, update, tensor(rng.integers(-2, 5, x.data.ndim), "int32")], None


def fully_connected(rng, kind):
    dtype = pick(rng, "float32", "int8")
    x, weights = some_tensor(rng, (2, 3, 4), dtype), some_tensor(rng, (5, 4), dtype, 0.5)
    if dtype == "int8":
        weights = tensor(weights.data, channels=(0, rng.uniform(0.001, 0.004, 5)))
    bias = some_tensor(rng, (5,), "int32" if dtype == "int8" else dtype)
    op = kind(keep_dims=pick(rng, False, True), activation=pick(rng, *FuseCode))
    return op, [x, weights, bias], None


def rescale(rng, kind):
    shift = rng.integers(-31, 8, 200)
    x = rng.integers(1 - 2**31, 2**31, 200) >> np.maximum(shift + 1, 0)
    return kind(), [tensor(each, "int32") for each in (x, rng.integers(0, 2**31, 200), shift)], None


def box_transform(rng, kind):
    boxes = tensor(np.sort(rng.uniform(0, 9, (3, 2, 2)), axis=1).reshape(3, 4), "float32")
    deltas, sizes = some_tensor(rng, (3, 8), spread=0.5), tensor([[6, 9], [8, 5]])
    return kind(), [boxes, deltas, tensor([0, 1, 1], "int32"), sizes], None


def channel_shuffle(rng, kind):
    x = some_tensor(rng, (6, 12), pick(rng, *REALS))
    return kind(groups=pick(rng, 1, 2, 3), axis=pick(rng, 0, -1)), [x], None


def batch_matmul(rng, kind):
    op = kind(transpose_a=pick(rng, False, True), transpose_b=pick(rng, False, True))
    dtype, matrices = (
        pick(rng, *FLOATS, "int8", "int32"),
        [((2, 3), op.transpose_a), ((3, 4), op.transpose_b)],
    )
    inputs = [
        some_tensor(rng, (*pick(rng, (), (3,), (2, 1), (2, 3)), *dims[:: 1 - 2 * flips]), dtype, 1)
        for dims, flips in matrices
    ]
    return op, inputs, None


def conv_3d(rng, kind):
    stride, dilation = (tuple(rng.integers(1, 3, 3).tolist()) for _ in range(2))
    op = kind(
        stride=stride,
        dilation=dilation,
        padding=pick(rng, *PaddingCode),
        activation=pick(rng, *FuseCode),
    )
    shapes = (2, 5, 6, 7, 2), (*rng.integers(1, 4, 3), 2, 3), (3,)
    inputs = [some_tensor(rng, shape, spread=0.5) for shape in shapes]
    return op, [*inputs[:2], pick(rng, inputs[2], None)], None


def nonzero_divisor(rng, kind):
    op, (x, y), out = elementwise(2, ("float32", "int32"))(rng, kind)
    return op, [x, tensor(np.where(np.abs(y.data) < 1, 3, y.data))], out


def conversion(sources, targets):
    def case(rng, kind):
        x, out = (some_tensor(rng, (2, 3), pick(rng, *dtypes)) for dtypes in (sources, targets))
        return kind(), [x], [out.type]

    return case


def batch_blocks(rng, kind):
    blocks = pick(rng, (2,), (3,), (2, 3))
    margins = tuple(pick(rng, (0, 0), (1, block - 1), (0, block)) for block in blocks)
    x = some_tensor(rng, (6, *[6] * len(blocks), 2), pick(rng, *REALS))
    field = "crops" if kind.name == "BATCH_TO_SPACE_ND" else "paddings"
    return kind(block_shape=blocks, **{field: margins}), [x], None


_RESIZE = unary(
    (4,),
    size=(Size(5, 2), Size(1, 7)),
    align_corners=(False, True),
    half_pixel_centers=(False, True),
    layout=tuple(Layout),
)
_FLOAT_CELLS = [name for name, kind in BY_NAME.items() if issubclass(kind, RnnCell | FloatLstmCell)]


def complex_part(rng, kind):
    parts = [0, -0.0, 1.5, -3e-30, 2e30, np.inf, np.nan, *rng.normal(size=4)]
    pairs = rng.choice(np.float32(parts), (*some_shape(rng), 2))
    return kind(), [tensor(pairs.view(np.complex64)[..., 0])], [tensor(0).type.with_shape(None)]


def any_cast(rng, kind):
    plain = conversion(("bool", "bool", "float32", "int32"), ("bool", "float32", "int32", "uint8"))
    return pick(rng, plain, plain, complex_part)(rng, kind)


def suppression(rng, kind):
    count = rng.integers(1, 20)
    # Whole numbers give equal scores, equal boxes and boxes with no area.
    boxes, scores = rng.integers(0, 5, (count, 4)), rng.integers(0, 8, count) / 8
    sigma = pick(rng, 0.0, 0.5)
    scores += rng.uniform(0, 0.1, count) * bool(sigma)
    inputs = boxes, scores, pick(rng, 0, 0.3, 1), pick(rng, -np.inf, 0.25)
    outputs = [tensor(0, dtype).type.with_shape(None) for dtype in ("int32", "float32", "int32")]
    op = kind(limit=int(rng.integers(1, 9)), sigma=sigma)
    return op, [tensor(each, "float32") for each in inputs], outputs


_BY_NAME = {
    **dict.fromkeys(("REAL", "IMAG", "COMPLEX_ABS"), complex_part),
    "NON_MAX_SUPPRESSION": suppression,
    **dict.fromkeys(("ABS", "NEG"), elementwise(dtypes=(*REALS, "int32"))),
    **dict.fromkeys(("CEIL", "SIGN", "COS"), elementwise(dtypes=FLOATS)),
    **dict.fromkeys(("FLOOR_DIV", "FLOOR_MOD"), nonzero_divisor),
    **dict.fromkeys(("CONCATENATION", "PACK"), joining),
    **dict.fromkeys(("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"), gather),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), _RESIZE),
    "GELU": elementwise(approximate=(False, True)),
    "PRELU": elementwise(2),
    "SUB": elementwise(2, (*REALS, "int32"), activation=tuple(FuseCode)),
    "CAST": any_cast,
    "QUANTIZE": conversion(REALS, ("uint8", "int8")),
    **dict.fromkeys(("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"), batch_blocks),
    "SELECT": select,
    "SPLIT": moving(parts_fields("count")),
    "UNPACK": moving(parts_fields("count")),
    "SPLIT_V": moving(parts_fields("sizes")),
    "SLICE": moving(slice_fields),
    "STRIDED_SLICE": moving(strided_fields),
    "MIRROR_PAD": moving(mirror_fields),
    "REVERSE": moving(lambda rng, dims: {"axes": (some_axis(rng, dims),)}),
    "BROADCAST_TO": moving(lambda rng, dims: {"shape": (2, *(3 if n == 1 else n for n in dims))}),
    "DYNAMIC_UPDATE_SLICE": update_slice,
    "REDUCE_ALL": unary((2, 3), ("bool",), axes=((0,), (-1, 0)), keep_dims=(False, True)),
    "CUMSUM": unary((1, 3), FLOATS, axis=(0, -1), exclusive=(False, True), reverse=(False, True)),
    "FULLY_CONNECTED": fully_connected,
    "BATCH_MATMUL": batch_matmul,
    "CONV_3D": conv_3d,
    **dict.fromkeys(_FLOAT_CELLS, recurrent),
    "SVDF": svdf,
    "ONE_HOT": one_hot,
    "FILL": fill,
    "LOCAL_RESPONSE_NORMALIZATION": unary(
        (1, 2, 4), FLOATS, radius=(0, 1, 20), axis=(0, -1), alpha=(0.5, 2.0), beta=(0.5, 0.75)
    ),
    "SOFTMAX": unary((1, 3), FLOATS, axis=(0, -1), beta=(1.0, 0.5)),
    "LOG_SOFTMAX": unary((1, 3), FLOATS, axis=(0, -1), beta=(1.0, 0.5)),
    "L2_NORMALIZATION": unary((1, 3), FLOATS, axis=(0, -1)),
    "RESCALE": rescale,
    "AXIS_ALIGNED_BBOX_TRANSFORM": box_transform,
    "ELU": elementwise(dtypes=FLOATS, alpha=(1.0, 0.0, 0.5)),
    "CHANNEL_SHUFFLE": channel_shuffle,
    "SQUARE": elementwise(dtypes=(*REALS, "int32")),
    "SQUARED_DIFFERENCE": elementwise(2, (*REALS, "int32")),
    "HARD_SWISH": elementwise(),
    "LEAKY_RELU": elementwise(alpha=(0.2, 0.0, -0.5, 1.5)),
}
CASES = {BY_NAME[name]: case for name, case in _BY_NAME.items()}
