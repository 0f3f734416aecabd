"""Random cases of each operation that has a decomposition: (op, inputs, output types or None)."""

import numpy as np

from nnapi_py.ops import BY_NAME
from tests.support import tensor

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


_BY_NAME = {
    "SQUARE": elementwise(dtypes=(*REALS, "int32")),
    "SQUARED_DIFFERENCE": elementwise(2, (*REALS, "int32")),
    "HARD_SWISH": elementwise(),
    "LEAKY_RELU": elementwise(alpha=(0.2, 0.0, -0.5, 1.5)),
}
CASES = {BY_NAME[name]: case for name, case in _BY_NAME.items()}
