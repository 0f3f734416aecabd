"""Runs one compiled graph on users' arrays, and carries its state from run to run."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any, TypeAlias, cast

import numpy as np

from nnapi_py.api.arrays import as_input, in_order
from nnapi_py.api.failures import as_error
from nnapi_py.api.in_place import reusable_arrays, updated_inputs
from nnapi_py.api.staging import Staging
from nnapi_py.api.tensor import Tensor
from nnapi_py.compiler.program import Program
from nnapi_py.core import shapes
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.steps import Arrays
from nnapi_py.host.gate import gate

_Layout: TypeAlias = tuple[np.dtype[Any], shapes.Dims]

# A plan that has run this often in a row on inputs of the same shapes gets a `Staging`.
_RUNS_BEFORE_STAGING = 4


class SharedState:
    """What the runs of a compiled model have assigned to its variables and recurrent layers."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Array] = {}
        self.lock = Lock()
        # The runner or the staging that wrote `values` last.
        self.writer: object = None

    def reset(self) -> None:
        """Go back to the initial values."""
        with self.lock:
            self.writer = None
            self.values.clear()


class Runner:
    """The main graph of a compiled model, or a signature's."""

    def __init__(self, program: Program, state: SharedState) -> None:
        spec, folder = program.spec, program.settings.capture
        self._program, self._state = program, state
        self._recorder = None
        if folder:
            from nnapi_py.runtime.recorder import Recorder

            self._recorder = Recorder(folder, spec)
        self._types = spec.types(spec.inputs)
        self._is_static = all(operand.is_static for operand in self._types)
        # The dtypes and shapes of the last run's inputs, which need no second check, and its plan.
        self._last: tuple[list[_Layout], Plan] | None = None
        self._repeats = 0
        self._stagings: list[Staging] = []
        # Variables go by name. The state of a recurrent layer is this graph's alone.
        self._keys: list[Hashable] = [(x.container, x.name) for x in spec.variables]
        self._keys += [object() for _ in range(spec.state_count - len(spec.variables))]
        self._initial = spec.initial_state()
        self._variables = list(zip(spec.variables, spec.state_types, strict=False))

    def run(
        self,
        tensors: Sequence[Tensor],
        positional: Sequence[object],
        named: Mapping[str, object],
        in_place: bool = False,
    ) -> list[Array]:
        """Return the visible outputs. `tensors` are the inputs, as the caller names them.

        With `in_place`, an output that updates a part of an input may overwrite that input.
        """
        try:
            staged = self._run_staged(positional) if self._stagings and not named else None
            if staged is not None:
                return staged
            last = self._last
            if last and not named and _match(positional, last[0]):
                arrays, plan = cast("Sequence[Array]", positional), last[1]
                self._repeats += 1
            else:
                values = enumerate(in_order(tensors, positional, named))
                arrays = [as_input(value, tensors[place], place) for place, value in values]
                plan, self._repeats = None, 0
            with gate:
                if self._keys:
                    return self._run_with_state(arrays)
                plan = plan or self._plan(arrays, [])
                reused = reusable_arrays(plan, arrays, self._updated_inputs) if in_place else None
                results = self._run_plan(plan, arrays, reused)
                self._stage(plan, arrays, {})
                return results
        except Error:
            raise
        except Exception as cause:
            raise as_error(cause) from cause

    @cached_property
    def _updated_inputs(self) -> dict[int, int]:
        return updated_inputs(self._program.spec)

    def _run_plan(self, plan: Plan, inputs: Sequence[Array], outputs: Arrays | None) -> list[Array]:
        recorder = self._recorder
        return recorder.run(plan, inputs, outputs) if recorder else plan.run(inputs, outputs)

    def _run_staged(self, values: Sequence[object]) -> list[Array] | None:
        """Return None, and drop the staging, if it does not suit these inputs or this state."""
        try:
            staging = self._stagings.pop()
        except IndexError:  # another thread has it
            return None
        if not staging.load(values):
            return None
        state = self._state
        with gate:
            if not self._keys:
                results = staging.run(state.values)
            else:
                with state.lock:
                    if state.writer is not staging:
                        return None
                    results = staging.run(state.values)
        self._stagings.append(staging)
        return results

    def _run_with_state(self, inputs: Sequence[Array]) -> list[Array]:
        values = self._state.values
        with self._state.lock:
            state = list(map(values.get, self._keys, self._initial))
            for (variable, wanted), array in zip(self._variables, state):  # noqa: B905
                fits = array.shape == wanted.shape or shapes.agree(wanted.shape, array.shape)
                if not fits or array.dtype != wanted.dtype:
                    found = f"{array.dtype}{shapes.describe(array.shape)}"
                    raise OpFailedError(
                        f"the variable {variable.name!r} is {found}; expected {wanted}"
                    )
            plan, arrays = self._plan(inputs, state), [*inputs, *state]
            results = self._run_plan(plan, arrays, None)
            count = len(results) - len(state)
            if self._state.writer is not self:
                self._repeats, self._state.writer = 0, self
            values.update(written := dict(zip(self._keys, results[count:], strict=True)))
            if all(x.shape == y.shape for x, y in zip(state, written.values(), strict=True)):
                self._state.writer = self._stage(plan, inputs, written) or self
        return results[:count]

    def _plan(self, inputs: Sequence[Array], state: list[Array]) -> Plan:
        if self._is_static and self._last:
            return self._last[1]
        pairs = zip(self._types, (*inputs, *state), strict=True)
        plan = self._program.plan_for([like.with_shape(x.shape) for like, x in pairs])
        self._last = [(x.dtype, x.shape) for x in inputs], plan
        return plan

    def _stage(
        self, plan: Plan, inputs: Sequence[Array], state: dict[Hashable, Array]
    ) -> Staging | None:
        """Make a staging for the runs to come, if it is due and would help."""
        if self._repeats < _RUNS_BEFORE_STAGING or not plan.is_steady:
            return None
        self._repeats, spec = 0, self._program.spec
        if not Staging.suits(plan, inputs, [*state.values()]):
            return None
        pairs = enumerate(
            zip(spec.inputs[len(inputs) :], spec.outputs[-len(state) :], strict=False)
        )
        read_only = [position for position, (before, after) in pairs if before == after]
        self._stagings.append(staging := Staging(plan, inputs, state, read_only))
        return staging


def _match(values: Sequence[object], layouts: list[_Layout]) -> bool:
    """Whether the values are arrays of these dtypes and shapes, which a plan can read in place."""
    for value, layout in zip(values, layouts):  # noqa: B905
        if type(value) is not np.ndarray or (value.dtype, value.shape) != layout:
            return False
        if not ((flags := value.flags).c_contiguous and flags.aligned):
            return False
    return len(values) == len(layouts)
