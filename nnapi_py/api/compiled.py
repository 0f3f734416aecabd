"""A model that is ready to run."""

from collections.abc import Sequence
from dataclasses import replace
from threading import RLock
from typing import NoReturn

from numpy.typing import ArrayLike

from nnapi_py.api.failures import only_errors
from nnapi_py.api.runner import Runner, SharedState
from nnapi_py.api.signatures import CompiledSignature
from nnapi_py.api.tensor import Tensor, describe_interface, visible
from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import BadStateError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device
from nnapi_py.host.gate import gate
from nnapi_py.ir.constant_pool import ConstantPool
from nnapi_py.ir.spec import ModelSpec


class CompiledModel:
    """The result of `Model.compile`. Threads may share it; with state, one runs at a time."""

    def __init__(
        self, spec: ModelSpec, devices: Sequence[Device] | None, settings: Settings
    ) -> None:
        self._spec, self._devices, self._settings = spec, devices, settings
        self._inputs = visible(spec, spec.inputs)
        self._state = SharedState()
        self._signatures: dict[str, CompiledSignature] = {}
        self._runners: dict[ModelSpec, Runner] = {}
        self._compile_lock = RLock()
        # Of several signatures, the first graph's may never be used.
        has_several = len(spec.signatures) > 1
        self._constants = ConstantPool() if has_several else None
        self._main = None if has_several else self._runner(spec)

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
        if self._main is None:
            self._main = self._runner(self._spec)
        return self._main.run(self._inputs, inputs, named)

    def signature(self, name: str) -> CompiledSignature:
        """Return one of the model's signatures, which is compiled at the first call."""
        try:
            return self._signatures[name]
        except (KeyError, TypeError):
            with only_errors(), gate, self._compile_lock:
                runner = self._runner(self._spec.find_signature(name).spec or self._spec)
                return self._signatures.setdefault(
                    name, CompiledSignature(self._spec, name, runner)
                )

    def reset(self) -> None:
        """Give variables their initial values again, and set recurrent layers' state to zero."""
        with gate:
            self._state.reset()

    def _runner(self, spec: ModelSpec) -> Runner:
        with only_errors(), gate, self._compile_lock:
            if spec not in self._runners:
                own = replace(spec, relaxed=spec.relaxed or self._spec.relaxed)
                program = Program(own, self._devices, self._settings, self._constants)
                self._runners[spec] = Runner(program, self._state)
            return self._runners[spec]

    def __repr__(self) -> str:
        return f"<CompiledModel {describe_interface(self._spec)}>"

    def __reduce__(self) -> NoReturn:
        raise BadStateError("a compiled model belongs to one process; pickle the Model instead")
