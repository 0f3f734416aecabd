"""Writers of IF and WHILE."""

from nnapi_py.core import shapes
from nnapi_py.core.types import OperandType
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.spec import Operand


def _merged(a: OperandType, b: OperandType) -> OperandType:
    return a.with_shape(shapes.merge(a.shape, b.shape))


def if_(step: PendingStep) -> list[Operand]:
    """Write IF."""
    condition, then, otherwise, *arguments = step.inputs
    options = {}
    for role, model in ("then", then.value), ("else", otherwise.value):
        types = map(_merged, step.types[3:], model.interface.inputs)
        options[f"{role}SubgraphIndex"] = step.scope.callee(model, [*types])
    branches = ([y.type for y in branch.outputs] for branch in options.values())
    outputs = [
        _merged(declared, a) if a.shape == b.shape else declared
        for declared, a, b in zip(step.outputs, *branches, strict=True)
    ]
    return step.emit("IF", [condition, *arguments], outputs, table="IfOptions", options=options)


def while_(step: PendingStep) -> list[Operand]:
    """Write WHILE. LiteRT's gives every value back, so constants that never change go inside."""
    test, body, *initial = step.inputs
    declared, carried = body.value.interface.inputs, len(body.value.outputs)
    arguments = [
        *declared[:carried],
        *(
            _merged(x.type, like) if x.value is None else x
            for x, like in zip(initial[carried:], declared[carried:], strict=True)
        ),
    ]
    options = {
        "condSubgraphIndex": step.scope.callee(test.value, arguments),
        "bodySubgraphIndex": step.scope.callee(body.value, arguments, is_body=True),
    }
    inputs = [x for n, x in enumerate(initial) if n < carried or x.value is None]
    outputs = [x for x in arguments if isinstance(x, OperandType)]
    outputs[: len(step.outputs)] = map(_merged, step.outputs, outputs)
    results = step.emit("WHILE", inputs, outputs, table="WhileOptions", options=options)
    return results[: len(step.outputs)]
