"""Runs one compiled graph on users' arrays, and carries its state from run to run."""

from collections.abc import Hashable, Mapping, Sequence
from threading import Lock
from typing import Any, TypeAlias, cast

import numpy as np

from nnapi_py.api.arrays import as_input, in_order
from nnapi_py.api.failures import as_error
from nnapi_py.api.tensor import Tensor
from nnapi_py.compiler.program import Program
from nnapi_py.core import shapes
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan
from nnapi_py.host.gate import gate

_Layout: TypeAlias = tuple[np.dtype[Any], shapes.Dims]


class SharedState:
    """What the runs of a compiled model have assigned to its variables and recurrent layers."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Array] = {}
        self.lock = Lock()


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
        self._is_plain = not spec.state_count and not folder
        # The dtypes and shapes of the last run's inputs, which need no second check, and its plan.
        self._last: tuple[list[_Layout], Plan] | None = None
        # Variables go by name. The state of a recurrent layer is this graph's alone.
        self._keys: list[Hashable] = [(x.container, x.name) for x in spec.variables]
        self._keys += [object() for _ in range(spec.state_count - len(spec.variables))]
        self._initial = spec.initial_state()
        self._variables = list(zip(spec.variables, spec.state_types, strict=False))

    def run(
        self, tensors: Sequence[Tensor], positional: Sequence[object], named: Mapping[str, object]
    ) -> list[Array]:
        """Return the visible outputs. `tensors` are the inputs, as the caller names them."""
        try:
            last = self._last
            if last and not named and _match(positional, last[0]):
                arrays = cast("Sequence[Array]", positional)
                if self._is_plain:
                    with gate:
                        return last[1].run(arrays)
            else:
                values = enumerate(in_order(tensors, positional, named))
                arrays = [as_input(value, tensors[place], place) for place, value in values]
            with gate:
                return self._run_with_state(arrays) if self._keys else self._compute(arrays, [])
        except Error:
            raise
        except Exception as cause:
            raise as_error(cause) from cause

    def _run_with_state(self, arrays: Sequence[Array]) -> list[Array]:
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
            results = self._compute(arrays, state)
            count = len(results) - len(state)
            values.update(zip(self._keys, results[count:]))  # noqa: B905
        return results[:count]

    def _compute(self, inputs: Sequence[Array], state: list[Array]) -> list[Array]:
        arrays = [*inputs, *state]
        if self._is_static and self._last:
            plan = self._last[1]
        else:
            pairs = zip(self._types, arrays, strict=True)
            plan = self._program.plan_for([like.with_shape(x.shape) for like, x in pairs])
            self._last = [(x.dtype, x.shape) for x in inputs], plan
        return self._recorder.run(plan, arrays) if self._recorder else plan.run(arrays)


def _match(values: Sequence[object], layouts: list[_Layout]) -> bool:
    """Whether the values are arrays of these dtypes and shapes, which a plan can read in place."""
    for value, layout in zip(values, layouts):  # noqa: B905
        if type(value) is not np.ndarray or (value.dtype, value.shape) != layout:
            return False
        if not ((flags := value.flags).c_contiguous and flags.aligned):
            return False
    return len(values) == len(layouts)
