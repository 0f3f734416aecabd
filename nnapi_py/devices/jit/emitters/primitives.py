"""The instructions of each primitive of the expression IR."""

import operator
from collections.abc import Callable

from nnapi_py.devices.jit.codegen import halves, maths
from nnapi_py.devices.jit.codegen.builder import BOOL, INT32, INT64, Register
from nnapi_py.devices.jit.codegen.memory import element_of
from nnapi_py.devices.jit.expressions.ir import FLOAT16
from nnapi_py.devices.jit.expressions.views import DType

_Primitive = Callable[..., Register]


def _binary(for_floats: str, for_integers: str, result: str = "") -> _Primitive:
    return lambda a, b: a.binary(for_floats if a.type.is_float else for_integers, b, result)


def _intrinsic(name: str) -> _Primitive:
    return lambda x, *others: x.intrinsic(name, *others)


def _extremum(for_floats: _Primitive, for_integers: str) -> _Primitive:
    return lambda a, b: for_floats(a, b) if a.type.is_float else a.intrinsic(for_integers, b)


def _multiply_high(
    x: Register, factor: Register, addend: Register, borrow: Register | None = None
) -> Register:
    """The high word of the 64-bit `x * factor + addend - borrow`, where `borrow` has no sign.

    The even and the odd lanes are done apart, as x86 multiplies them, so none moves far.
    """
    lanes, sums = x.type.lanes, []
    for parity in 0, 1:
        picks = [lane | parity for lane in range(lanes)]
        a, b = (each.shuffle(picks).cast("bitcast", INT64, lanes // 2) for each in (x, factor))
        total = (a << 32 >> 32) * (b << 32 >> 32) + addend.shuffle(picks[::2])
        if borrow:
            pairs = borrow.cast("bitcast", INT64, lanes // 2)
            total -= pairs.binary("lshr", 32) if parity else pairs & 2**32 - 1
        sums.append(total.cast("bitcast", INT32, lanes))
    return sums[0].shuffle([(lane | 1) + lane % 2 * lanes for lane in range(lanes)], sums[1])


PRIMITIVES: dict[str, _Primitive] = {
    "read": lambda x: x,
    "add": _binary("fadd", "add"),
    "subtract": _binary("fsub", "sub"),
    "multiply": _binary("fmul", "mul"),
    "divide": _binary("fdiv", "sdiv"),
    "remainder": _binary("frem", "srem"),
    "multiply_high": _multiply_high,
    "negate": operator.neg,
    "abs": abs,
    "and": operator.and_,
    "or": operator.or_,
    "xor": lambda a, b: a.binary("xor", b),
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "less": _binary("fcmp olt", "icmp slt", BOOL),
    "less_equal": _binary("fcmp ole", "icmp sle", BOOL),
    "equal": _binary("fcmp oeq", "icmp eq", BOOL),
    "not_equal": _binary("fcmp une", "icmp ne", BOOL),
    "maximum": _extremum(Register.at_least, "smax"),
    "minimum": _extremum(Register.at_most, "smin"),
    "where": Register.where,
    **{name: _intrinsic(name) for name in ("sqrt", "floor", "ceil", "rint", "copysign")},
    **{name: _intrinsic(name) for name in ("sin", "cos", "pow", "atan2")},
    "exp": maths.exp,
    "decay": maths.decay,
    "log": maths.log,
    "logistic": maths.logistic,
    "tanh": maths.tanh,
    "gelu": maths.gelu,
    "gelu_by_tanh": maths.gelu_by_tanh,
    "hard_swish": maths.hard_swish,
}

# By the kinds of the two types: the instruction that widens, and the one that narrows.
_CASTS = {
    "ff": ("fpext", "fptrunc"),
    "fi": ("fptosi", "fptosi"),
    "if": ("sitofp", "sitofp"),
    "uf": ("uitofp", "uitofp"),
    "ii": ("sext", "trunc"),
    "ui": ("zext", "trunc"),
}


def cast(x: Register, given: DType, wanted: DType) -> Register:
    """Convert as C does."""
    if FLOAT16 in (given, wanted):
        return halves.to_float(x) if given == FLOAT16 else halves.from_float(x)
    widen, narrow = _CASTS[given.kind.replace("b", "u") + wanted.kind.replace("u", "i")]
    is_wider = wanted.itemsize > given.itemsize or given.kind == "b"
    if given.kind == "f" and wanted.itemsize < 4:
        x, narrow = x.cast(narrow, INT32), "trunc"
    return x.cast(widen if is_wider else narrow, element_of(wanted))
