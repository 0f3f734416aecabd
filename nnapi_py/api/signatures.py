"""A model's signatures, as Python users see them."""

from collections.abc import Iterator, Mapping

from numpy.typing import ArrayLike

from nnapi_py.api.runner import Runner
from nnapi_py.api.tensor import Tensor, describe, visible
from nnapi_py.core.types import Array
from nnapi_py.ir.spec import ModelSpec


class ModelSignature:
    """An entry point of a model. Its `inputs` and `outputs` have the names that the author gave."""

    def __init__(self, spec: ModelSpec, name: str) -> None:
        renamed, positions = spec.for_signature(name), spec.signatures[name].outputs
        self.name = name
        self.inputs: list[Tensor] = visible(renamed, renamed.inputs)
        self.outputs: list[Tensor] = [
            Tensor(renamed, renamed.outputs[position], alias)
            for alias, position in positions.items()
        ]

    def __repr__(self) -> str:
        sides = (
            ", ".join(describe(x._type, x.name) for x in side)
            for side in (self.inputs, self.outputs)
        )
        return "<{} {!r} ({}) -> ({})>".format(type(self).__name__, self.name, *sides)


class CompiledSignature(ModelSignature):
    """A signature that is ready to run. It shares weights and variables with its model's others."""

    def __init__(self, spec: ModelSpec, name: str, runner: Runner) -> None:
        super().__init__(spec, name)
        self._runner = runner
        self._tensors = [*self.inputs]
        self._names = [tensor.name for tensor in self.inputs]
        self._name_set = set(self._names)
        self._positions = list(spec.signatures[name].outputs.items())

    def run(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        """Compute the outputs, as new arrays by name. Inputs are as for `CompiledModel.run`."""
        return self._run(inputs, in_place=False)

    def run_in_place(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        """Like `run`, but a key-value cache may be updated in the array that was given for it.

        Use only the results afterwards. If the run fails, a cache may be partly updated.
        """
        return self._run(inputs, in_place=True)

    def _run(self, inputs: dict[str, ArrayLike], *, in_place: bool) -> dict[str, Array]:
        if inputs.keys() == self._name_set:
            ordered = [inputs[name] for name in self._names]
            results = self._runner.run(self._tensors, ordered, {}, in_place)
        else:
            results = self._runner.run(self._tensors, (), inputs)
        return {name: results[position] for name, position in self._positions}


class ModelSignatures(Mapping[str, ModelSignature]):
    """A model's signatures by name. Each is read from the file when it is first looked up."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec

    def __iter__(self) -> Iterator[str]:
        return iter(self._spec.signatures)

    def __len__(self) -> int:
        return len(self._spec.signatures)

    def __contains__(self, name: object) -> bool:
        return name in self._spec.signatures

    def __getitem__(self, name: str) -> ModelSignature:
        if name not in self:
            raise KeyError(name)
        return ModelSignature(self._spec, name)

    def __repr__(self) -> str:
        return f"<ModelSignatures {list(self)}>"
