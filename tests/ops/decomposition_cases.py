"""Random cases of each operation that has a decomposition: (op, inputs, output types or None)."""

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.ops import BY_NAME
from nnapi_py.ops.lstm import LstmCell
from nnapi_py.ops.recurrent import DIRECTIONS, Bidirectional, CellActivation, OverSequence
from nnapi_py.ops.window import Size
from tests.kernels.plain_cells import INPUT_SIZE, lstm_shapes, rnn_shapes
from tests.support import tensor

FLOATS = ("float32", "float16")
REALS = ("float32", "float32", "float16", "uint8", "int8")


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


_BY_NAME = {
    **{name: recurrent for name in BY_NAME if name.endswith(("RNN", "LSTM"))},
    "SVDF": svdf,
    "ONE_HOT": one_hot,
    "FILL": fill,
    "LOCAL_RESPONSE_NORMALIZATION": unary(
        (1, 2, 4), FLOATS, radius=(0, 1, 20), axis=(0, -1), alpha=(0.5, 2.0), beta=(0.5, 0.75)
    ),
    "L2_POOL_2D": unary(
        (4,),
        FLOATS,
        size=(Size(2, 3),),
        padding=(PaddingCode.SAME,),
        layout=tuple(Layout),
        activation=tuple(FuseCode),
    ),
    "SQUARE": elementwise(dtypes=(*REALS, "int32")),
    "SQUARED_DIFFERENCE": elementwise(2, (*REALS, "int32")),
    "HARD_SWISH": elementwise(),
    "LEAKY_RELU": elementwise(alpha=(0.2, 0.0, -0.5, 1.5)),
}
CASES = {BY_NAME[name]: case for name, case in _BY_NAME.items()}
