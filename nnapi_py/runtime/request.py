"""A plan together with the arrays that it runs on. A reusable execution makes it only once."""

from collections.abc import Sequence
from typing import NamedTuple

from nnapi_py.core import shapes
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import Array, OperandType
from nnapi_py.runtime.bindings import Binding, Bindings
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import OpaqueMemory, Side


class OutputShape(NamedTuple):
    """An output's shape after a run, and whether its buffer was large enough."""

    shape: Shape
    fits: bool = True


class Request:
    """Runs a plan. An output is computed in its buffer if it is known to fit, or else copied."""

    def __init__(self, compilation: Compilation, bindings: Bindings) -> None:
        self._recorder = compilation.model.recorder
        self._shapes: list[OutputShape] | None = None
        # The outputs' bindings, if some output has to be copied to its buffer.
        self._bindings: list[Binding] = []
        if exact := bindings.exact_arrays():
            self._plan = compilation.program.plan
            self._inputs, self._outputs = exact
            return
        inputs, outputs = bindings.listed(Side.INPUT), bindings.listed(Side.OUTPUT)
        self._inputs = [
            None if bound.place is None else _array(Side.INPUT, index, bound, bound.type.dims)
            for index, bound in enumerate(inputs)
        ]
        types = [None if bound.place is None else bound.type for bound in inputs]
        self._plan = compilation.program.plan_for(types)
        self._outputs = [
            _array(Side.OUTPUT, index, bound, output.dims) if _takes(bound, output) else None
            for index, (bound, output) in enumerate(
                zip(outputs, self._plan.output_types, strict=True)
            )
        ]
        if any(array is None for array in self._outputs):
            self._bindings = outputs

    @property
    def shapes(self) -> list[OutputShape]:
        """The outputs' shapes in the last run."""
        return self._shapes or [OutputShape(output.shape) for output in self._plan.output_types]

    def run(self, limits: RunLimits) -> None:
        """Compute the outputs."""
        if self._recorder:
            results = self._recorder.run(self._plan, self._inputs, self._outputs, limits)
        else:
            results = self._plan.run(self._inputs, self._outputs, limits)
        if self._bindings:
            self._deliver(results)

    def _deliver(self, results: Sequence[Array]) -> None:
        # Android stops at the first output that overflows, so later ones stay as declared.
        self._shapes = [OutputShape(bound.type.shape) for bound in self._bindings]
        for index in self._plan.output_order:
            bound, result = self._bindings[index], results[index]
            self._shapes[index] = OutputShape(result.shape)
            if bound.place is None or self._outputs[index] is not None:
                continue
            computed = f"output {index} computes to {bound.type.with_shape(result.shape)}"
            if not shapes.agree(bound.type.shape, result.shape):
                raise OpFailedError(f"{computed}; it was bound as {bound.type}")
            if result.nbytes > bound.length:
                self._shapes[index] = OutputShape(result.shape, fits=False)
                complaint = f"{computed}, of {result.nbytes} bytes; its buffer has {bound.length}"
                raise Error(complaint, ResultCode.OUTPUT_INSUFFICIENT_SIZE)
            if isinstance(bound.place, OpaqueMemory) and bound.place.type.shape != result.shape:
                raise OpFailedError(f"{computed}; its memory holds {bound.place.type}")
            _array(Side.OUTPUT, index, bound, result.shape)[...] = result


def _takes(bound: Binding, type: OperandType) -> bool:
    """Whether an output is sure to suit its binding."""
    if bound.place is None or not type.is_static:
        return False
    if isinstance(bound.place, OpaqueMemory):
        return bound.place.type.shape == type.shape
    return shapes.agree(bound.type.shape, type.shape) and type.nbytes <= bound.length


def _array(side: Side, index: int, bound: Binding, dims: Dims) -> Array:
    try:
        return bound.array(dims, writable=side is Side.OUTPUT)
    except Error as error:
        raise error.within(f"{side} {index}") from None
