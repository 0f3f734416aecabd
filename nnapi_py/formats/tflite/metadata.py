"""Parses the metadata that a model's author packed: descriptions, normalisation and labels."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.formats.tflite.flatbuffer import Flatbuffer, FlatTable
from nnapi_py.formats.tflite.metadata_schema import IDENTIFIER, SCHEMA
from nnapi_py.formats.tflite.reader import METADATA_BUFFER, shown
from nnapi_py.ir.spec import StoredMetadata

_MAX_LABELS = 1_000_000


class BoxFormat(NamedTuple):
    """How four numbers describe a box.

    `kind` is BOUNDARIES (left, top, right, bottom), UPPER_LEFT (left, top, width, height) or
    CENTER (x, y, width, height). `order` gives the position of each of those among the four.
    """

    kind: str = "BOUNDARIES"
    order: tuple[int, ...] = (0, 1, 2, 3)
    in_pixels: bool = False


class TensorMetadata(NamedTuple):
    """What the author says of an input or an output. An input wants (value - mean) / std."""

    name: str = ""
    description: str = ""
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    sample_rate: int | None = None
    box_format: BoxFormat | None = None
    score_threshold: float | None = None


class Metadata(NamedTuple):
    """A model's metadata. `inputs` and `outputs` are in the model's order, or empty.

    `files` has the bytes of each packed file, such as a vocabulary, by name.
    """

    name: str = ""
    description: str = ""
    version: str = ""
    author: str = ""
    license: str = ""
    inputs: tuple[TensorMetadata, ...] = ()
    outputs: tuple[TensorMetadata, ...] = ()
    files: Mapping[str, bytes] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of the first output that has any."""
        return next((output.labels for output in self.outputs if output.labels), ())

    def input(self, position: int) -> TensorMetadata:
        """Return the metadata of an input, which is empty if the author gave none."""
        return self.inputs[position] if position < len(self.inputs) else TensorMetadata()

    def output(self, position: int) -> TensorMetadata:
        """Return the metadata of an output, which is empty if the author gave none."""
        return self.outputs[position] if position < len(self.outputs) else TensorMetadata()

    def __bool__(self) -> bool:
        return any(self)


def parse_metadata(stored: StoredMetadata) -> Metadata:
    """Return a model's metadata, which is empty if its file had none."""
    if (buffer := stored.buffers.get(METADATA_BUFFER)) is None:
        return Metadata()
    content = buffer.tobytes()
    labels = cache(lambda name: _labels(stored.files, name))
    try:
        if content[4:8] != IDENTIFIER:
            raise BadDataError(f"its identifier is {content[4:8]!r}; expected {IDENTIFIER!r}")
        root = Flatbuffer(content, SCHEMA).root("ModelMetadata")
        main = next(iter(root["subgraphs"] or ()), None)
        inputs, outputs = (
            tuple(_tensor(table, labels) for table in (main and main[side]) or ())
            for side in ("inputs", "outputs")
        )
        texts = {
            name: root[name] for name in ("name", "description", "version", "author", "license")
        }
        return Metadata(**texts, inputs=inputs, outputs=outputs, files=stored.files)
    except Error as error:
        raise error.within("the model's metadata") from None


def _tensor(table: FlatTable, read_labels: Callable[[str], tuple[str, ...]]) -> TensorMetadata:
    parts = [unit["options"] for unit in table["processUnits"] or ()]
    parts.append(table["content"] and table["content"]["properties"])
    by_kind = {part.kind: part for part in parts if part}
    found = TensorMetadata(table["name"], table["description"])
    if options := by_kind.get("NormalizationOptions"):
        mean, std = (
            () if (x := options[key]) is None else tuple(x.tolist()) for key in ("mean", "std")
        )
        if 0 in std or not all(map(math.isfinite, mean + std)):
            raise BadDataError(
                f"{shown(found.name)} has a std of 0, or a number that is not finite"
            )
        found = found._replace(mean=mean, std=std)
    if options := by_kind.get("ScoreThresholdingOptions"):
        found = found._replace(score_threshold=options["threshold"])
    if properties := by_kind.get("AudioProperties"):
        found = found._replace(sample_rate=properties["sampleRate"] or None)
    if properties := by_kind.get("BoundingBoxProperties"):
        found = found._replace(box_format=_box_format(properties))
    # Further files of labels are translations.
    files = (x for x in table["files"] or () if x["type"] in SCHEMA.enums["AssociatedFileType"])
    return (
        found._replace(labels=read_labels(file["name"])) if (file := next(files, None)) else found
    )


def _box_format(table: FlatTable) -> BoxFormat:
    kind, index = SCHEMA.enums["BoundingBoxType"].get(table["type"]), table["index"]
    order = tuple(index[:5].tolist()) if index is not None and index.size else BoxFormat().order
    if kind is None or sorted(order) != [0, 1, 2, 3]:
        raise BadDataError(f"its boxes have the type {table['type']} and the order {list(order)}")
    return BoxFormat(kind, order, bool(table["coordinateType"]))


def _labels(files: Mapping[str, bytes], name: str) -> tuple[str, ...]:
    if name not in files:
        raise BadDataError(f"it has its labels in {shown(name)}, which the file does not hold")
    content = files[name]
    if max(content.count(b"\n"), content.count(b"\r")) > _MAX_LABELS:
        raise BadDataError(f"{shown(name)} has over {_MAX_LABELS} labels")
    try:
        return tuple(line.decode("utf-8-sig").strip() for line in content.rstrip().splitlines())
    except UnicodeDecodeError:
        raise BadDataError(f"its labels in {shown(name)} are not UTF-8 text") from None
