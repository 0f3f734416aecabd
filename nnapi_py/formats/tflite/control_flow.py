"""Readers of IF, WHILE and STABLEHLO_CASE."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Symbol
from nnapi_py.declare.dtypes import BOOL8, INT32
from nnapi_py.formats.tflite.call import Call, unpacked
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.formats.tflite.tensors import sure_shape
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.control_flow import If, While

_TRUTH = Operand(OperandType(BOOL8))


def _callee(
    call: Call,
    role: str,
    given: Sequence[Operand],
    wanted: Sequence[Operand],
    index: int | None = None,
) -> Operand:
    model = call.scope.model(call.options[f"{role}SubgraphIndex"] if index is None else index)
    if (interface := model.type.interface) is None:
        return model
    for side, declared, used in zip(interface._fields, interface, (given, wanted), strict=True):
        found, expected = [x.code.name for x in declared], [x.type.code.name for x in used]
        if found != expected:
            raise BadDataError(f"its {role} subgraph's {side} are {found}; expected {expected}")
    return model


def _declare_results(call: Call, sources: Sequence[Sequence[OperandType]]) -> None:
    """Give the results their stored shapes, on which those of all that follows depend.

    Each of `sources` has a type from which each result may come. A shape that contradicts one is
    stale, as files leave it where nothing uses the result.
    """
    for output, index, *types in zip(call.outputs, call.operator.outputs, *sources, strict=True):
        shape = sure_shape(call.scope.tensors[index])
        is_stale = not all(shapes.agree(shape, source.shape) for source in types)
        output.type = output.type.with_shape(None if is_stale else shape)


def _outputs(branches: Sequence[Operand]) -> list[Sequence[OperandType]]:
    return [branch.type.interface.outputs for branch in branches if branch.type.interface]


def if_(call: Call, row: Row) -> None:
    """Read IF."""
    condition, *arguments = map(unpacked, call.inputs)
    branches = [_callee(call, role, arguments, call.outputs) for role in ("then", "else")]
    _declare_results(call, _outputs(branches))
    call.finish(If, condition, *branches, *arguments)


def while_(call: Call, row: Row) -> None:
    """Read WHILE."""
    values = list(map(unpacked, call.inputs))
    if [x.type.code for x in values] != [x.type.code for x in call.outputs]:
        raise BadDataError("its outputs differ from its inputs; expected the same types")
    test, body = _callee(call, "cond", values, [_TRUTH]), _callee(call, "body", values, values)
    _declare_results(call, [[value.type for value in values]])
    call.finish(While, test, body, *values)


def case(call: Call, row: Row) -> None:
    """Read STABLEHLO_CASE as a binary tree of IFs. An index out of range takes the last branch."""
    index, *arguments = map(unpacked, call.inputs)
    indexes = call.options["branchSubgraphIndices"] or ()
    branches = [_callee(call, "branch", arguments, call.outputs, each) for each in indexes]
    if not branches or index.type.code is not INT32:
        raise BadDataError(f"it has {len(branches)} branches and the index {index.type}")
    _declare_results(call, _outputs(branches))
    b = call.scope.builder
    index = b.reshape(index, shape=(1,))
    index = b.select(b.less(index, 0), b.constant([len(branches)]), index)

    def choose(first: int, stop: int) -> Sequence[Symbol]:
        if (middle := (first + stop) // 2) > first:
            halves = partial(choose, first, middle), partial(choose, middle, stop)
            return b.conditional(b.less(index, middle), *halves)
        results = [Operand(output.type) for output in call.outputs]
        only = branches[first]
        call.add(If, [b.constant([True], _TRUTH.type), only, only, *arguments], results)
        return results

    results = choose(0, len(branches))
    for tensor, output, result in zip(call.operator.outputs, call.outputs, results, strict=True):
        result.name = output.name
        call.scope.assign(tensor, cast("Operand", result))
