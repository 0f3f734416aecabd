"""Readers of the StableHLO operators, and of TensorFlow Lite's own REDUCE_WINDOW."""

from collections.abc import Sequence

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import BOOL8, INT64
from nnapi_py.formats.tflite.call import Call
from nnapi_py.formats.tflite.integers import wrapping
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.combining import Combiner, ReduceWindow
from nnapi_py.ops.comparison import LogicalAnd, LogicalOr
from nnapi_py.ops.padding import InteriorPad

# By the one operator in the body of a reduction.
_COMBINERS = {
    "STABLEHLO_ADD": Combiner.ADD,
    "STABLEHLO_MULTIPLY": Combiner.MUL,
    "STABLEHLO_MINIMUM": Combiner.MIN,
    "STABLEHLO_MAXIMUM": Combiner.MAX,
    "ADD": Combiner.ADD,
    "MUL": Combiner.MUL,
    "MINIMUM": Combiner.MIN,
    "MAXIMUM": Combiner.MAX,
}
_LOGICAL_COMBINERS = {
    "STABLEHLO_AND": Combiner.MIN,
    "STABLEHLO_OR": Combiner.MAX,
    "LOGICAL_AND": Combiner.MIN,
    "LOGICAL_OR": Combiner.MAX,
}
# By the schema's ReduceWindowFunction. 5 and 6 are ALL and ANY.
_FUNCTIONS = {
    1: Combiner.ADD,
    2: Combiner.MUL,
    3: Combiner.MIN,
    4: Combiner.MAX,
    5: Combiner.MIN,
    6: Combiner.MAX,
}


def elementwise(call: Call, row: Row) -> None:
    """Read an operator on two tensors, which on truth values is AND or OR."""
    if call.output.type.code is BOOL8:
        is_or = _COMBINERS.get(row.operator) in (Combiner.ADD, Combiner.MAX)
        call.finish(LogicalOr() if is_or else LogicalAnd(), *call.inputs)
    else:
        wrapping()(call, row)


def _combiner(call: Call, option: str) -> Combiner:
    body = call.scope.subgraph(call.options[option])
    if not body.operators and len(body.inputs) == 2 and body.outputs == body.inputs[1:]:
        return Combiner.REPLACE
    known = _COMBINERS | _LOGICAL_COMBINERS if call.output.type.code is BOOL8 else _COMBINERS
    if len(body.operators) == 1:
        (only,) = body.operators
        is_whole = sorted(only.inputs) == sorted(body.inputs) and only.outputs == body.outputs
        if only.name in known and is_whole and not only.options.get("fusedActivationFunction"):
            return known[only.name]
    raise BadDataError("its body is not one sum, product, minimum or maximum of its arguments")


def _int64(values: Sequence[int]) -> Operand:
    return constant(values, OperandType(INT64))


def pad(call: Call, row: Row) -> None:
    """Read STABLEHLO_PAD."""
    lists = map(_int64, row.fields(call).values())
    call.finish(InteriorPad, call.input(0), call.input(1), *lists)


def reduce_window(call: Call, row: Row) -> None:
    """Read REDUCE_WINDOW."""
    if (combiner := _FUNCTIONS.get(number := call.options["reduceFunction"])) is None:
        raise BadDataError(f"its option reduceFunction is number {number}; expected 1 to 6")
    call.finish(ReduceWindow, *call.inputs, int(combiner))


def padded_reduce_window(call: Call, row: Row) -> None:
    """Read STABLEHLO_REDUCE_WINDOW, which first dilates and pads with its initial value."""
    x, initial = call.input(0), call.input(1)
    window = call.options["windowDimensions"] or ()
    strides, dilations, spacing = (
        call.options[name] or (1,) * len(window)
        for name in ("windowStrides", "windowDilations", "baseDilations")
    )
    edges = call.options["padding"] or (0, 0) * len(window)
    if any(edges) or any(step != 1 for step in spacing):
        lists = edges[::2], edges[1::2], [max(step, 0) - 1 for step in spacing]
        x = call.step(InteriorPad, x, initial, *map(_int64, lists))
    combiner = _combiner(call, "bodySubgraphIndex")
    op = ReduceWindow(window=window, strides=strides, dilations=dilations, combiner=combiner)
    call.finish(op, x, initial)


def scatter(call: Call, row: Row) -> None:
    """Read STABLEHLO_SCATTER."""
    row.append(call, combiner=_combiner(call, "updateComputationSubgraphIndex"))
