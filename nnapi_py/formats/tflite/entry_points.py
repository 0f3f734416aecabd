"""Translates the subgraphs that users run, with their input shapes and their variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite.reader import StoredTensor, Subgraph, shown
from nnapi_py.formats.tflite.subgraphs import Constants, translate
from nnapi_py.formats.tflite.variables import VariableKey, VariableRemover, initializers
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec, Variable
from nnapi_py.passes.propagation import propagate

# New shapes by the subgraph and the position of an input.
ResizedInputs: TypeAlias = Mapping[tuple[int, int], Dims]

_MAX_COMPUTED_INITIAL_BYTES = 64 << 20


class EntryPoints:
    """The models of a file's main subgraph and its signatures, which share their constants."""

    def __init__(self, subgraphs: Sequence[Subgraph], resized: ResizedInputs) -> None:
        self._subgraphs, self._resized = subgraphs, resized
        self._constants: Constants = {}
        self._models: dict[int, ModelSpec] = {}
        self._initial: dict[VariableKey, Array] = {}
        for index in initializers(subgraphs):
            try:
                self._initialize(index)
            except Error as error:
                raise error.within("CALL_ONCE") from None

    def model(self, index: int) -> ModelSpec:
        """Return the model of a subgraph, which is translated at the first call."""
        if index not in self._models:
            spec = self._translate(index)
            first = len(spec.outputs) - spec.state_count
            finals = spec.types(spec.outputs[first : first + len(spec.variables)])
            # A variable that may change its sizes in one run must take any in the next.
            pairs = zip(spec.state_types, finals, strict=False)
            if any(before.is_static and before.shape != after.shape for before, after in pairs):
                spec = self._translate(index, open_variables=True)
            self._models.setdefault(index, spec)
        return self._models[index]

    def _initialize(self, index: int) -> None:
        """Work out what a subgraph of CALL_ONCE assigns."""
        spec = self._translate(index, needs_output=False)
        if len(spec.inputs) > spec.state_count:
            raise BadDataError("its subgraph has inputs; expected none")
        graph = Graph.from_spec(spec)
        for before, variable in zip(graph.inputs, spec.variables, strict=False):
            before.data = variable.initial
        propagate(graph, _MAX_COMPUTED_INITIAL_BYTES)
        finals = graph.outputs[len(spec.outputs) - spec.state_count :]
        for (container, name, _), final in zip(spec.variables, finals, strict=False):
            if final.data is None:
                expected = f"a constant, or up to {_MAX_COMPUTED_INITIAL_BYTES} bytes made of those"
                raise BadDataError(f"the variable {shown(name)} has no value; expected {expected}")
            self._initial[container, name] = final.data

    def _translate(
        self, index: int, *, open_variables: bool = False, needs_output: bool = True
    ) -> ModelSpec:
        remover = VariableRemover(self._subgraphs)
        number, keys = remover.entry(index)
        subgraphs, entry = remover.subgraphs, remover.subgraphs[number]
        if needs_output and not entry.outputs:
            raise corrupt("it lists no output")
        shapes = [self._resized.get((index, at)) for at in range(len(entry.inputs) - len(keys))]
        if is_resized := any(shape is not None for shape in shapes):
            subgraphs = [x._replace(tensors=[*map(_with_open_sizes, x.tensors)]) for x in subgraphs]
        variables = tuple(Variable(*key, self._initial.get(key)) for key in keys)
        inputs = [entry.tensors[tensor] for tensor in entry.inputs]
        declared = [
            *map(_with_shape, inputs, shapes),
            *(
                _as_variable(tensor, variable.initial, is_open=open_variables)
                for tensor, variable in zip(inputs[len(shapes) :], variables, strict=True)
            ),
        ]
        tensors = [*subgraphs[number].tensors]
        for tensor, stored in zip(entry.inputs, declared, strict=True):
            tensors[tensor] = stored
        subgraphs[number] = entry._replace(tensors=tensors)
        spec = translate(subgraphs, number, self._constants, is_resized=is_resized)
        return replace(spec, variables=variables, state_count=len(keys) + spec.state_count)


def _as_variable(tensor: StoredTensor, initial: Array | None, *, is_open: bool) -> StoredTensor:
    """Return the input that carries a variable, whose initial value has the surest shape."""
    if initial is not None and not tensor.signature:
        tensor = _with_shape(tensor, initial.shape)
    return _with_open_sizes(tensor._replace(has_rank=True)) if is_open else tensor


def _with_shape(tensor: StoredTensor, shape: Dims | None) -> StoredTensor:
    return tensor if shape is None else tensor._replace(shape=shape, signature=(), has_rank=True)


def _with_open_sizes(tensor: StoredTensor) -> StoredTensor:
    """Return the tensor with only its rank declared. A constant keeps its shape regardless."""
    is_declared = tensor.has_rank or tensor.signature
    return tensor._replace(signature=(-1,) * len(tensor.shape)) if is_declared else tensor
