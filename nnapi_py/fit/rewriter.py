"""Rebuilds a model one operation at a time, in operations that a target takes.

Constants are folded on the way, which unrolls loops and settles branches. An operation that the
target lacks is replaced by a decomposition, and so are its parts; a dead end is backed out of.

Decompositions leave reshapes and conversions between their parts, most of which undo each other.
So a first pass lets these *adapters* stand unjudged, and a second judges those that are left.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from nnapi_py.core.errors import Error
from nnapi_py.declare import signature
from nnapi_py.declare.dtypes import INTEGERS
from nnapi_py.fit.adapters import Adapters, is_adapter
from nnapi_py.fit.control_flow import Flattened, both_branches, taken_branch, unrolled
from nnapi_py.fit.element_types import narrowings, widenings
from nnapi_py.fit.folding import Folder
from nnapi_py.fit.magnitudes import Magnitudes
from nnapi_py.fit.ranks import MAX_NNAPI_RANK, rerankings
from nnapi_py.fit.target import FitTarget
from nnapi_py.ir.builder import ModelBuilder, model_operand, operand_list, resolve
from nnapi_py.ir.order import operation_label, run_order
from nnapi_py.ir.parts import trace
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand
from nnapi_py.ops import Op
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.control_flow import ControlFlow, If
from nnapi_py.ops.reshaping import Reshape

_MAX_DEPTH = 8


class Origin(NamedTuple):
    """An operation of the original model. `label` also names the IF or WHILE that it is in."""

    name: str
    label: str


class Rewrite(NamedTuple):
    """What was done to an operation, and whether that keeps its results."""

    origin: Origin
    description: str
    is_exact: bool


class Obstacle(NamedTuple):
    """An operation that the target does not take, and that is left as it was."""

    origin: Origin
    reason: str
    kind: type[Op]
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]


class _Placed(NamedTuple):
    kind: type[Op]
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    origin: Origin


class _Demands(NamedTuple):
    """What the parts have to satisfy, and the decompositions that they lie `within`.

    A `strict` search also avoids what NNAPI takes but the delegate, or NNAPI's RESHAPE, does not.
    """

    strict: bool
    exact: bool
    depth: int = _MAX_DEPTH
    within: tuple[Hashable, ...] = ()


class _DeadEnd(Exception):
    """The target takes an operation neither whole nor in parts."""


class Rewriter:
    """One pass over a model. Only a final pass judges adapters, and finds obstacles."""

    def __init__(self, target: FitTarget, folder: Folder, *, is_final: bool) -> None:
        self.rewrites: list[Rewrite] = []
        self.obstacles: list[Obstacle] = []
        # For each model that was built, the origin of each of its operations.
        self.origins: dict[ModelSpec, list[Origin]] = {}
        self._target, self._folder, self._is_final = target, folder, is_final
        self._placed: list[_Placed] = []
        self._adapters, self._magnitudes = Adapters(), Magnitudes()
        self._hopeless: set[Hashable] = set()

    def rewrite(self, spec: ModelSpec, outer: Origin | None = None) -> ModelSpec:
        """Return the rewritten model, which has the same inputs and outputs."""
        pending, self._placed = self._placed, []
        inputs = [replace(spec.operands[index]) for index in spec.inputs]
        results = self._inline(spec, inputs, outer)
        outputs: list[Operand] = []
        for position, (index, result) in enumerate(zip(spec.outputs, results, strict=True)):
            # NNAPI wants each output written by an operation, and by one of its own.
            is_shared = result.value is not None or result in (*inputs, *outputs)
            if is_shared and result.type.is_static and result.type.is_tensor and self._is_final:
                copy, origin = (
                    Reshape(shape=result.type.dims),
                    Origin("RESHAPE", f"output {position}"),
                )
                outputs += self._settle(copy, [result], [Operand(result.type)], origin)
            else:
                outputs.append(result)
            if outputs[-1] not in inputs:
                outputs[-1].name = spec.operands[index].name
        live, self._placed = _live(self._placed, outputs), pending

        builder = ModelBuilder(replace(spec, operands=[], operations=[], android_rules=False))
        for kind, reads, writes, _ in live:
            builder.emit(kind, reads, writes)
        rebuilt = builder.finish(inputs, outputs, spec.state_count)
        self.origins[rebuilt] = [placed.origin for placed in live]
        return rebuilt

    def _inline(
        self,
        spec: ModelSpec,
        arguments: Sequence[Operand],
        outer: Origin | None,
        search: _Demands | None = None,
    ) -> list[Operand]:
        """Place a model's operations, and return its results. In a `search`, they are parts."""
        values = dict(zip(spec.inputs, arguments, strict=True))
        for number in run_order(spec):
            kind, reads, writes = spec.operations[number]
            origin = Origin(kind.name, operation_label(kind.name, number))
            if spec in self.origins:
                origin = self.origins[spec][number]
            elif outer:
                origin = (
                    outer if search else origin._replace(label=f"{outer.label}, {origin.label}")
                )
            inputs = [values.get(index, spec.operands[index]) for index in reads]
            outputs = [replace(spec.operands[index]) for index in writes]
            results = self._place(kind, inputs, outputs, origin, search, spec.android_rules)
            values.update(zip(writes, results, strict=True))
        return [values.get(index) or replace(spec.operands[index]) for index in spec.outputs]

    def _place(
        self,
        kind: type[Op],
        inputs: list[Operand],
        outputs: list[Operand],
        origin: Origin,
        search: _Demands | None,
        android_rules: bool = False,
    ) -> Sequence[Operand]:
        """Place one operation, in the best way that there is, and return its results."""
        if issubclass(kind, ControlFlow):
            if search:
                raise _DeadEnd
            return self._place_control_flow(kind, inputs, outputs, origin)
        resolved = None
        with suppress(Error):  # it stays as it is, and fails at the run as it did before
            declared = [y.type if android_rules else y.type.with_shape(None) for y in outputs]
            resolved = resolve(kind, inputs, declared, android_rules=android_rules)
        if resolved is None or not all(result.is_static for result in resolved[1]):
            if search:
                raise _DeadEnd
            return self._keep(kind, inputs, outputs, origin)

        op, types = resolved
        slots = signature.match(kind, [x.type for x in inputs], types).inputs
        pairs = zip(slots, inputs, strict=True)
        tensors = [None if x.value is OMITTED else x for slot, x in pairs if not slot.parameter]
        if folded := self._folder.fold(op, tensors, types):
            if not search:
                self.rewrites.append(Rewrite(origin, "folded into a constant", True))
            return folded
        for output, result in zip(outputs, types, strict=True):
            output.type = result
        bounds = self._magnitudes.of_results(op, tensors)
        self._magnitudes.record(outputs, bounds)
        results = self._place_resolved(op, tensors, outputs, origin, search)
        self._magnitudes.record(results, bounds)
        return results

    def _place_resolved(
        self,
        op: Op,
        tensors: Sequence[Operand | None],
        outputs: Sequence[Operand],
        origin: Origin,
        search: _Demands | None,
    ) -> Sequence[Operand]:
        types = [y.type for y in outputs]
        if is_adapter(op, tensors, types):
            op, source = self._adapters.shortcut(op, cast("Operand", tensors[0]), outputs[0])
            if source.type == types[0]:
                return [source]
            tensors = [source]
            if not self._is_final:
                return self._keep(*operand_list(op, tensors, types), outputs, origin)
        if search:
            return self._search(op, tensors, outputs, origin, search)
        return self._settle(op, tensors, outputs, origin)

    def _settle(
        self, op: Op, tensors: Sequence[Operand | None], outputs: Sequence[Operand], origin: Origin
    ) -> Sequence[Operand]:
        """Search with ever lower demands, and keep the operation as it is if none is met."""
        types = [y.type for y in outputs]
        case = (
            op,
            *(
                x and (x.type, x.value is None, self._is_stuck(x), self._magnitudes[x])
                for x in tensors
            ),
            *types,
        )
        for strict in (True, False):
            demands = (
                _Demands(strict, True, depth=1),
                _Demands(strict, True),
                _Demands(strict, False),
            )
            for search in demands[: 3 - self._target.exact]:
                if (case, search) not in self._hopeless:
                    with suppress(_DeadEnd):
                        return self._search(op, tensors, outputs, origin, search)
                    self._hopeless.add((case, search))
        return self._keep(*operand_list(op, tensors, types), outputs, origin)

    def _is_stuck(self, x: Operand) -> bool:
        """Whether a tensor has a rank that NNAPI cannot reshape, and not from an adapter."""
        return x.type.rank > MAX_NNAPI_RANK and x.value is None and x not in self._adapters

    def _search(
        self,
        op: Op,
        tensors: Sequence[Operand | None],
        outputs: Sequence[Operand],
        origin: Origin,
        search: _Demands,
    ) -> Sequence[Operand]:
        """Place `op` whole, or else by the first decomposition whose parts can be placed."""
        given, types = [x for x in tensors if x], tuple(y.type for y in outputs)
        kind, inputs = operand_list(op, tensors, types)
        input_types = [x.type for x in given]
        is_wanted = not search.strict or (
            self._target.is_delegated(kind, inputs, outputs)
            and (
                kind is Reshape
                or all(x.rank <= MAX_NNAPI_RANK for x in (*input_types, *types))
                or any(map(self._is_stuck, given))
            )
        )
        if is_wanted and not self._target.objection(kind, inputs, outputs):
            self._placed.append(_Placed(kind, inputs, outputs, origin))
            return outputs
        integers = (x for x in (*given, *outputs) if x.type.code in INTEGERS)
        magnitude = max(map(self._magnitudes.__getitem__, integers), default=0)
        for way in (
            *rerankings(op, [*input_types, *types]),
            *narrowings(op, magnitude, has_int8=self._target.has_int8),
            *op.decompositions,
            *widenings(op, magnitude),
        ):
            is_exact = way.is_exact(input_types, types)
            if (step := (op, way, *input_types)) in search.within or len(
                search.within
            ) == search.depth:
                continue
            if search.exact and not is_exact:
                continue
            if parts := trace(way, op, tuple(x and x.type for x in tensors), types):
                mark = self._mark()
                self.rewrites.append(Rewrite(origin, way.name, is_exact))
                inner = search._replace(within=(*search.within, step))
                with suppress(_DeadEnd):
                    return self._inline(parts, given, origin, inner)
                self._back_out(mark)
        raise _DeadEnd

    def _place_control_flow(
        self, kind: type[Op], inputs: list[Operand], outputs: list[Operand], origin: Origin
    ) -> Sequence[Operand]:
        models = [x.value for x in inputs if isinstance(x.value, ModelSpec)]
        values = [x for x in inputs if not isinstance(x.value, ModelSpec)]
        mark = self._mark()
        with suppress(_DeadEnd):
            if flattened := self._flattened(kind, models, values, origin):
                self.rewrites.append(Rewrite(origin, flattened.description, True))
                return flattened.results[: len(outputs)]
        self._back_out(mark)
        fitted = iter([model_operand(self.rewrite(model, origin)) for model in models])
        inputs = [next(fitted) if isinstance(x.value, ModelSpec) else x for x in inputs]
        return self._keep(kind, inputs, outputs, origin)

    def _flattened(
        self, kind: type[Op], models: list[ModelSpec], values: list[Operand], origin: Origin
    ) -> Flattened | None:
        inline = partial(self._inline, outer=origin)
        if kind is not If:
            return unrolled(inline, models[0], models[1], values)

        def select(*choices: Operand) -> Operand:
            output, search = Operand(choices[0].type), _Demands(strict=False, exact=True)
            return self._place(Select, [flag, *choices], [output], origin, search)[0]

        flag, *arguments = values
        taken = taken_branch(inline, models, flag, arguments)
        if taken or not self._target.through_delegate:
            return taken
        return both_branches(inline, select, models, arguments)

    def _keep(
        self, kind: type[Op], inputs: Sequence[Operand], outputs: Sequence[Operand], origin: Origin
    ) -> Sequence[Operand]:
        """Place an operation as it is, and note what there is against it."""
        self._placed.append(_Placed(kind, inputs, outputs, origin))
        if self._is_final and (reason := self._target.objection(kind, inputs, outputs)):
            self.obstacles.append(Obstacle(origin, reason, kind, inputs, outputs))
        return outputs

    def _mark(self) -> tuple[int, ...]:
        return len(self._placed), len(self.rewrites), len(self.obstacles)

    def _back_out(self, mark: tuple[int, ...]) -> None:
        del self._placed[mark[0] :], self.rewrites[mark[1] :], self.obstacles[mark[2] :]


def _live(placed: Sequence[_Placed], outputs: Sequence[Operand]) -> list[_Placed]:
    """Return the operations that the outputs depend on."""
    needed, live = set(outputs), []
    for operation in reversed(placed):
        if not needed.isdisjoint(operation.outputs):
            live.append(operation)
            needed.update(operation.inputs)
    return live[::-1]
