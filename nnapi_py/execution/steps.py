"""Steps: the units of work in a plan."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nnapi_py.core.errors import Error, LocatedError, OpFailedError
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Executable
from nnapi_py.ir.graph import Node, Value
from nnapi_py.memory.subtensors import Parent, parts

# Arrays, with None for an input that is omitted or a result whose shape is not known yet.
Arrays: TypeAlias = list[Any]
# Runs something on the arrays that it was made for.
BoundRun: TypeAlias = Callable[[RunLimits], object]


class Timing(NamedTuple):
    """How long some operations, named by their numbers in the model, took together."""

    operations: tuple[int, ...]
    device: str
    seconds: float


class Step(ABC):
    """Does the work of some nodes. It is given the inputs that are not constants."""

    arena_bytes = code_bytes = 0

    def __init__(self, nodes: Sequence[Node]) -> None:
        more = f" and {len(nodes) - 1} more" * (len(nodes) > 1)
        self.label = nodes[0].label + more
        self.name = (nodes[0].origin or nodes[0].kind).name + more
        self.device = nodes[0].device
        self.operations = tuple(sorted({index for node in nodes for index in node.operations}))

    @abstractmethod
    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        """Fill each of `outputs`, and replace each None in it with a new array."""

    def profile(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> list[Timing]:
        """Run, and return the time that its operations took."""
        start = time.perf_counter()
        self.run(inputs, outputs, limits)
        return [Timing(self.operations, self.device, time.perf_counter() - start)]

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> BoundRun | None:
        """Return a quicker way to run on these arrays again and again, if there is one."""
        return None

    def failure(self, cause: Exception) -> Exception:
        """Return the exception to raise when `run` has raised `cause`. It names this step."""
        if isinstance(cause, LocatedError):
            return Error(str(cause), cause.code)
        if isinstance(cause, Error):
            return cause.within(self.label)
        if isinstance(cause, MemoryError):
            return MemoryError(f"{self.label}: {cause}")
        return OpFailedError(f"{self.label} on {self.device}: {type(cause).__name__}: {cause}")


class CompiledStep(Step):
    """Calls what a device has compiled."""

    def __init__(self, nodes: Sequence[Node], executable: Executable) -> None:
        super().__init__(nodes)
        self._executable = executable
        self.arena_bytes = getattr(executable, "arena_bytes", 0)
        self.code_bytes = getattr(executable, "code_bytes", 0)
        self._run = getattr(executable, "run", None)
        self._absorbed = {node.index: node.absorbed for node in nodes if node.absorbed}

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        if self._run:
            self._run(inputs, outputs, limits)
        else:
            self._executable(inputs, outputs)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> BoundRun | None:
        if not hasattr(self._executable, "bind"):
            return None
        call = self._executable.bind(inputs, outputs)

        def run(limits: RunLimits) -> None:
            try:
                call(limits)
            except Exception as cause:
                raise self.failure(cause) from cause

        return run

    def profile(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> list[Timing]:
        if not hasattr(self._executable, "profile"):
            return super().profile(inputs, outputs, limits)
        timings = []
        for indexes, seconds in self._executable.profile(inputs, outputs):
            absorbed = (i for index in indexes for i in self._absorbed.get(index, ()))
            timings.append(Timing(tuple(sorted({*indexes, *absorbed})), self.device, seconds))
        return timings


class JoinStep(Step):
    """Concatenates or reshapes, copying only the inputs that were not written in the output."""

    def __init__(self, node: Node, parents: Mapping[Value, Parent]) -> None:
        super().__init__([node])
        positions = {value: position for position, value in enumerate(variables(node))}
        self._copies = [
            (positions.get(value, 0), value.data, parent.offset // value.type.dtype.itemsize)
            for value, parent in parts(node)
            if parents.get(value) != parent
        ]

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        for position, constant, start in self._copies:
            part = inputs[position] if constant is None else constant
            outputs[0].reshape(-1)[start : start + part.size] = part.reshape(-1)


class CopyStep(Step):
    """Fills a model output that is a constant, a model input or another output."""

    def __init__(self, position: int, constant: Array | None, device: str) -> None:
        self.label, self.name = f"output {position}", "COPY"
        self.device, self.operations = device, ()
        self._constant = constant

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        if inputs and inputs[0] is outputs[0]:  # a variable that is only read
            return
        store_result(np.array(inputs[0] if inputs else self._constant, order="C"), outputs, 0)


def variables(node: Node) -> list[Value]:
    """Return the node's distinct inputs that are not constants."""
    return [value for value in dict.fromkeys(node.reads) if not value.is_constant]


def store_result(result: Array, outputs: Arrays, position: int) -> None:
    """Copy a new array into its output, or make it the output if that is None."""
    if outputs[position] is None:
        outputs[position] = result
    else:
        outputs[position][...] = result
