"""A model that is ready to run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from nnapi_py.api.arrays import as_input, in_order
from nnapi_py.api.failures import as_error
from nnapi_py.api.tensor import Tensor, describe_interface, visible
from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import BadStateError, Error
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan
from nnapi_py.host.gate import gate
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.runtime.recorder import Recorder


class CompiledModel:
    """The result of `Model.compile`. Threads may share it; with state, one runs at a time."""

    def __init__(self, program: Program) -> None:
        spec, settings = program.spec, program.settings
        self._spec = spec
        self._program = program
        self._recorder = Recorder(settings.capture, spec) if settings.capture else None
        self._inputs = visible(spec, spec.inputs)
        self._types = spec.types(spec.inputs)
        self._is_static = all(operand.is_static for operand in self._types)
        self._is_plain = self._is_static and not spec.state_count and not settings.capture
        self._layouts = [(tensor.dtype, tensor.shape) for tensor in self._inputs]
        self._state_lock = Lock()
        self._state = initial_state(spec)

    @property
    def inputs(self) -> list[Tensor]:
        """What `run` takes, in order."""
        return list(self._inputs)

    @property
    def outputs(self) -> list[Tensor]:
        """What `run` gives, in order."""
        return visible(self._spec, self._spec.outputs)

    def run(self, /, *inputs: ArrayLike, **named: ArrayLike) -> list[Array]:
        """Compute the outputs, as new arrays.

        An array must have its input's dtype. A list is converted, unless that would lose a value.
        """
        try:
            arrays = self._arrays(inputs, named)
            with gate:
                if self._is_plain:
                    return self._program.plan.run(arrays)
                return self._run_with_state(arrays) if self._state else self._compute(arrays)
        except Error:
            raise
        except Exception as cause:
            raise as_error(cause) from cause

    def reset(self) -> None:
        """Forget earlier runs: set the state of recurrent layers, if there is any, to zero."""
        with gate, self._state_lock:
            self._state = initial_state(self._spec)

    def _arrays(self, inputs: Sequence[object], named: Mapping[str, object]) -> Sequence[Array]:
        if not named and len(inputs) == len(self._layouts):
            ready = [
                array
                for array, layout in zip(inputs, self._layouts)  # noqa: B905
                if type(array) is np.ndarray
                and (array.dtype, array.shape) == layout
                and (flags := array.flags).c_contiguous
                and flags.aligned
            ]
            if len(ready) == len(inputs):
                return ready
        values = in_order(self._inputs, inputs, named)
        return [as_input(value, self._inputs[place], place) for place, value in enumerate(values)]

    def _plan(self, arrays: Sequence[Array]) -> Plan:
        if self._is_static:
            return self._program.plan
        pairs = zip(self._types, arrays, strict=True)
        return self._program.plan_for(tuple(declared.with_shape(x.shape) for declared, x in pairs))

    def _run_with_state(self, arrays: Sequence[Array]) -> list[Array]:
        with self._state_lock:
            results = self._compute([*arrays, *self._state])
            count = len(results) - len(self._state)
            self._state = results[count:]
        return results[:count]

    def _compute(self, arrays: Sequence[Array]) -> list[Array]:
        plan = self._plan(arrays)
        return self._recorder.run(plan, arrays) if self._recorder else plan.run(arrays)

    def __repr__(self) -> str:
        return f"<CompiledModel {describe_interface(self._spec)}>"

    def __reduce__(self) -> NoReturn:
        raise BadStateError("a compiled model belongs to one process; pickle the Model instead")


def initial_state(spec: ModelSpec) -> list[Array]:
    """Return the quantised or real zero for each of a model's state inputs."""
    hidden = spec.types(spec.inputs[len(spec.inputs) - spec.state_count :])
    return [np.full(operand.dims, operand.zero_point, operand.dtype) for operand in hidden]
