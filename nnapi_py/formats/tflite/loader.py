"""Loads a .tflite or .circle file: its main subgraph now, and each signature when it is used."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from nnapi_py.core.errors import Error
from nnapi_py.core.shapes import Dims
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.input_shapes import InputShapes, shapes_by_position
from nnapi_py.formats.tflite import reader
from nnapi_py.formats.tflite.composites import inline_composites
from nnapi_py.formats.tflite.entry_points import EntryPoints
from nnapi_py.formats.tflite.reader import StoredModel, item, shown
from nnapi_py.ir.spec import ModelSpec, SignatureSpec


def load(content: bytes, input_shapes: InputShapes) -> ModelSpec:
    """Return the model of the first subgraph, with the file's signatures and metadata."""
    stored = reader.read(content)
    resized = shapes_by_position(input_shapes, _input_names(stored)) if input_shapes else {}
    entry_points = EntryPoints(inline_composites(stored.subgraphs), resized)
    signatures = _LazySignatures(stored, entry_points)
    return replace(entry_points.model(0), signatures=signatures, metadata=stored.metadata)


def _input_names(stored: StoredModel) -> Iterator[tuple[str | int, tuple[int, int]]]:
    """Yield each name of each input that users give, with its subgraph and its position."""
    aliases: dict[int, list[tuple[str, int]]] = {0: []}
    for index, inputs, _ in stored.signatures.values():
        if index < len(stored.subgraphs):
            aliases.setdefault(index, []).extend(inputs.items())
    for index, names in aliases.items():
        graph = stored.subgraphs[index]
        places = {tensor: (index, position) for position, tensor in enumerate(graph.inputs)}
        yield from ((name, places[tensor]) for name, tensor in names if tensor in places)
        yield from ((graph.tensors[tensor].name, place) for tensor, place in places.items())
    yield from ((position, (0, position)) for position in range(len(stored.subgraphs[0].inputs)))


class _LazySignatures(Mapping[str, SignatureSpec]):
    """A signature that cannot be translated fails when it is used, and spares the others."""

    def __init__(self, stored: StoredModel, entry_points: EntryPoints) -> None:
        self._stored, self._subgraphs = stored.signatures, stored.subgraphs
        self._entry_points = entry_points

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __getitem__(self, name: str) -> SignatureSpec:
        index, input_tensors, output_tensors = self._stored[name]
        try:
            subgraph = item(self._subgraphs, index, "subgraph")
            inputs = _positions(input_tensors, subgraph.inputs)
            if sorted(inputs.values()) != list(range(len(subgraph.inputs))):
                raise corrupt("it does not name each input of its subgraph once")
            outputs = _positions(output_tensors, subgraph.outputs)
            return SignatureSpec(
                inputs, outputs, self._entry_points.model(index) if index else None
            )
        except Error as error:
            raise error.within(f"signature {shown(name)}") from None


def _positions(names: Mapping[str, int], tensors: Dims) -> dict[str, int]:
    positions = {tensor: position for position, tensor in enumerate(tensors)}
    for name, tensor in names.items():
        if tensor not in positions:
            raise corrupt(f"{shown(name)} is no input or output of its subgraph")
    return {name: positions[tensor] for name, tensor in names.items()}
