"""Turns a model's operations into operators that LiteRT has.

Each operation takes the first of several ways that works: folding, its own operator, other element
types, or a decomposition. A way that fails leaves operators that nothing reads, which are dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Decomposition
from nnapi_py.declare.partial_shapes import partial_shapes
from nnapi_py.declare.resolution import fit, infer_shapes
from nnapi_py.formats.tflite.writer import retyping
from nnapi_py.formats.tflite.writer.movement import copy_of
from nnapi_py.formats.tflite.writer.records import OperatorRecord, SubgraphRecord, needed
from nnapi_py.formats.tflite.writer.simplification import folded, simplified
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.formats.tflite.writer.writers import write_operator
from nnapi_py.ir.order import run_order
from nnapi_py.ir.parts import trace
from nnapi_py.ir.spec import ModelSpec, Operand
from nnapi_py.ops.axis import AlongAxis
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.window import SlidingOp

# Returns a step's results. If it does not apply it returns None, or raises an error that says why.
Way: TypeAlias = Callable[[PendingStep], list[Operand] | None]

_MAX_LISTED = 200
_OPEN_SIZES = ", and its sizes are open; fix them when you load it"
# These keep the operation and change only its axes or its padding, so they are tried first.
_KEEPING = (*SlidingOp.decompositions, *AlongAxis.decompositions)


@dataclass
class File:
    """What the subgraphs of one file share."""

    # The first complaint about each kind of operation, so that one refusal names them all.
    refused: dict[str, str] = field(default_factory=dict)
    callees: dict[object, SubgraphRecord] = field(default_factory=dict)
    # The decompositions that led to the step at hand. None is applied within itself.
    within: list[Decomposition] = field(default_factory=list)

    def require_all(self) -> None:
        """Raise if any operation was refused."""
        if self.refused:
            listed = ", ".join(sorted(self.refused.values())[:_MAX_LISTED])
            raise BadDataError(f"the model has operations that LiteRT cannot express: {listed}")


class Lowering:
    """Collects the operators of one subgraph. Its protocol, `SubgraphWriter`, has the docs."""

    def __init__(self, file: File, states: Collection[Operand] = ()) -> None:
        self.operators: list[OperatorRecord] = []
        self.transpositions: dict[Operand, tuple[Operand, Dims]] = {}
        self.states = states
        self._file = file
        self._results: dict[object, list[Operand]] = {}

    def inline(self, spec: ModelSpec, inputs: Sequence[Operand]) -> list[Operand]:
        """Write a model's operations on these inputs, and return its outputs."""
        values = dict(enumerate(spec.operands)) | dict(zip(spec.inputs, inputs, strict=True))
        for index in run_order(spec):
            kind, reads, writes = spec.operations[index]
            try:
                step = PendingStep.decoded(
                    self, kind, [values[i] for i in reads], spec.types(writes)
                )
                results = self.write(step, android_rules=spec.android_rules)
            except Error as error:
                if self._file.within:
                    raise
                refusal = f"{kind.name} (operation {index}: {error})"
                self._file.refused.setdefault(kind.name, refusal)
                results = [Operand(x) for x in spec.types(writes)]
            for number, result in zip(writes, results, strict=True):
                if result.value is None:
                    result.name = result.name or spec.operands[number].name
                values[number] = result
        return [values[number] for number in spec.outputs]

    def write(self, step: PendingStep, *, android_rules: bool = False) -> list[Operand]:
        declared, inferred = step.outputs, _shapes(step)
        # Android has no tensors of rank 0, so a result that has no axes left gets the shape [1].
        lifted = [
            y.is_tensor and not shape and (y.shape == (1,) or (android_rules and shape == ()))
            for y, shape in zip(declared, inferred, strict=True)
        ]
        outputs = tuple(
            y.with_shape(shape) if lifted[n] else fit(n, y, shape)
            for n, (y, shape) in enumerate(zip(declared, inferred, strict=True))
        )
        results = self._once(replace(step, outputs=outputs))
        return [
            step.apply(Reshape(shape=(1,)), x) if is_lifted else x
            for x, is_lifted in zip(results, lifted, strict=True)
        ]

    def _once(self, step: PendingStep) -> list[Operand]:
        """Write a step unless the same one has been written."""
        key = (step.op, step.inputs, step.outputs, *step.computed.items())
        if key not in self._results or not step.op.is_pure:
            self._results[key] = self._by_any_way(step)
        return self._results[key]

    def _by_any_way(self, step: PendingStep) -> list[Operand]:
        if results := folded(step, may_grow=False) or simplified(step):
            return results
        try:
            return write_operator(step)
        except Error as error:
            refusal = error
        for way in self._detours(step):
            try:
                if results := way(step):
                    return results
            except Error as error:
                if way in (retyping.without_float16, retyping.in_float):
                    refusal = error  # the types were not the obstacle
        if step.op.decompositions and step.computed:
            step.require_constant()
        if step.op.decompositions and not all(x.is_static for x in step.types if x):
            raise BadDataError(f"{str(refusal).removesuffix(_OPEN_SIZES)}{_OPEN_SIZES}")
        raise refusal

    def _detours(self, step: PendingStep) -> Iterator[Way]:
        """Yield the other ways to write a step, those that keep its integers first."""
        types = [x for x in step.types if x]
        decompositions = sorted(step.op.decompositions, key=lambda x: x not in _KEEPING)
        exact = [x for x in decompositions if x in _KEEPING or x.is_exact(types, step.outputs)]
        yield retyping.without_float16
        yield retyping.without_packing
        yield retyping.as_stored_numbers
        yield retyping.with_other_sign
        yield from (partial(self._by_parts, x) for x in exact)
        yield retyping.in_float
        yield from (partial(self._by_parts, x) for x in decompositions if x not in exact)
        yield partial(folded, may_grow=True)

    def _by_parts(self, decomposition: Decomposition, step: PendingStep) -> list[Operand] | None:
        within = self._file.within
        if step.computed or decomposition in within:
            return None
        within.append(decomposition)
        try:
            parts = trace(decomposition, step.op, step.types, step.outputs)
            return self.inline(parts, [x for x in step.inputs if x]) if parts else None
        finally:
            within.pop()

    def callee(
        self, spec: ModelSpec, arguments: Sequence[OperandType | Operand], *, is_body: bool = False
    ) -> SubgraphRecord:
        key = (spec, is_body, *arguments)
        if key not in self._file.callees:
            scope = Lowering(self._file)
            values = [x if isinstance(x, Operand) else Operand(x) for x in arguments]
            inputs = [x for x in values if x.value is None]
            outputs = scope.distinct(scope.inline(spec, values))
            if is_body:
                outputs += inputs[len(outputs) :]
            self._file.callees[key] = SubgraphRecord(
                "", inputs, outputs, needed(scope.operators, outputs)
            )
        return self._file.callees[key]

    def distinct(self, results: Sequence[Operand]) -> list[Operand]:
        """Return outputs for a subgraph, each written by an operator and listed once."""
        unlisted = {y for x in self.operators if not _unpacks_weights(x) for y in x.outputs}
        outputs = []
        for x in results:
            outputs.append(x if x in unlisted else copy_of(self, x))
            unlisted.discard(x)
        return outputs


def _unpacks_weights(operator: OperatorRecord) -> bool:
    """XNNPACK keeps a dequantised constant to itself, and never fills an output with it."""
    return operator.name == "DEQUANTIZE" and all(x and x.value is not None for x in operator.inputs)


def _shapes(step: PendingStep) -> list[Shape]:
    """Return what the inputs tell of the results' shapes."""
    if isinstance(step.op, ControlFlow):
        return [y.shape for y in step.outputs]
    inferred: list[Shape] = []
    if not step.computed:
        is_static = all(x.is_static for x in step.types if x)
        inferred = (infer_shapes if is_static else partial_shapes)(step.op, step.types)
    return [*inferred, *[None] * len(step.outputs)][: len(step.outputs)]
