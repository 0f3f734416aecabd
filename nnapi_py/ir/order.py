"""Checks the data flow of a model, and finds an order in which its operations can run."""

import heapq
from graphlib import CycleError, TopologicalSorter

from nnapi_py.core.errors import BadDataError
from nnapi_py.ir.spec import ModelSpec

_CYCLE_SHOWN = 12


def operation_label(name: str, index: int) -> str:
    """How every message names an operation."""
    return f"operation {index} ({name})"


def writers(spec: ModelSpec) -> dict[int, int]:
    """The operation that writes each operand. No operand may have a second source."""
    model_inputs = set(spec.inputs)
    found: dict[int, int] = {}
    for index, operation in enumerate(spec.operations):
        for operand in operation.outputs:
            if operand in found:
                other = f"{_label(spec, found[operand])} writes it too"
            elif operand in model_inputs:
                other = "it is a model input"
            elif spec.operands[operand].value is not None:
                other = "it is a constant or omitted"
            else:
                found[operand] = index
                continue
            raise BadDataError(f"{_label(spec, index)} writes operand {operand}, but {other}")
    return found


def run_order(spec: ModelSpec) -> list[int]:
    """The operations' indexes with writers before readers, else in the order of the list."""
    writer = writers(spec)
    given = {*spec.inputs, *(i for i, o in enumerate(spec.operands) if o.value is not None)}
    unwritten = "which nothing writes: expected a constant, a model input or a result"
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for index, operation in enumerate(spec.operations):
        for position, operand in enumerate(operation.inputs):
            if operand not in writer and operand not in given:
                reads = f"input {position} of {_label(spec, index)} is operand {operand}"
                raise BadDataError(f"{reads}, {unwritten}")
        sorter.add(index, *(writer[operand] for operand in operation.inputs if operand in writer))
    for position, operand in enumerate(spec.outputs):
        if operand not in writer and operand not in given:
            raise BadDataError(f"model output {position} is operand {operand}, {unwritten}")
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = [_label(spec, index) for index in error.args[1][:_CYCLE_SHOWN]]
        more = " -> ..." * (len(error.args[1]) > _CYCLE_SHOWN)
        raise BadDataError(f"the operations form a cycle: {' -> '.join(cycle)}{more}") from None

    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order


def _label(spec: ModelSpec, index: int) -> str:
    return operation_label(spec.operations[index].kind.name, index)
