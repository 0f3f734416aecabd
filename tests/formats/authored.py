"""Writes files with what authors add to a graph: signatures, variables, metadata and bundles."""

import io
import zipfile

import flatbuffers
import numpy as np

from tests.formats.flatbuffer import Graph, const, given, model, pack, result, table
from tests.formats.operator_cases import op

RESOURCE = 13


def signed(*graphs, **signatures):
    """A file whose signatures are given as name=(graph, inputs by name, outputs by name)."""
    made = model(*graphs)

    def names(graph, tensors):
        return [
            table("TensorMap", name=k, tensorIndex=graph.tensors.index(tensors[k])) for k in tensors
        ]

    made.signatureDefs = [
        table(
            "SignatureDef",
            signatureKey=name,
            subgraphIndex=graphs.index(graph),
            inputs=names(graph, inputs),
            outputs=names(graph, outputs),
        )
        for name, (graph, inputs, outputs) in signatures.items()
    ]
    return made


def sized(*shape, dtype="float32", **fields):
    return result(dtype, shape=shape, hasRank=True, **fields)


def handle(name):
    return op(
        "VAR_HANDLE", out=result(type=RESOURCE), options="VarHandle", container="", sharedName=name
    )


def read(variable, *shape, **fields):
    return op("READ_VARIABLE", variable, out=sized(*shape, **fields))


def assign(variable, value):
    return op("ASSIGN_VARIABLE", variable, value, out=[])


def call_once(subgraph):
    return op("CALL_ONCE", out=[], options="CallOnce", initSubgraphIndex=subgraph)


def initializer(**values):
    handles = [handle(name) for name in values]
    stores = [assign(*h.outputs, const(x)) for h, x in zip(handles, values.values(), strict=True)]
    return Graph(*handles, *stores)


def tally():
    """`add` adds x to a variable that starts as [10, 20], and `times` multiplies by it."""

    def graph(name, *, stores):
        x, total = given([1.0, 2], name="input"), handle("total")
        before = read(*total.outputs, 2)
        after = op(name, *before.outputs, x, options=name.capitalize())
        store = [assign(*total.outputs, *after.outputs)] * stores
        made = Graph(call_once(2), total, before, after, *store, outputs=after.outputs)
        return made, {"x": x}, {"y": after.outputs[0]}

    add, times = graph("ADD", stores=True), graph("MUL", stores=False)
    return signed(add[0], times[0], initializer(total=[10.0, 20]), add=add, times=times)


def _build(builder, value):
    """A dict by slot is a table, in which a tuple is a scalar with its type."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_build(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    fields = {
        slot: x if isinstance(x, tuple) else ("UOffsetTRelative", _build(builder, x))
        for slot, x in value.items()
    }
    builder.StartObject(10)
    for slot, (kind, number) in fields.items():
        getattr(builder, f"Prepend{kind}Slot")(slot, number, 0)
    return builder.EndObject()


def described(name="", mean=None, std=None, labels=None, rate=None, box=None):
    """A TensorMetadata table. `box` is an order, a type and a coordinate type."""
    fields = {0: name, 1: f"about {name}"}
    if mean is not None:
        fields[4] = [{0: ("Uint8", 1), 1: {0: np.float32(mean), 1: np.float32(std)}}]
    if labels:
        fields[6] = [{0: "about.txt", 2: ("Int8", 1)}, {0: labels, 2: ("Int8", 2)}]
    if rate:
        fields[3] = {0: ("Uint8", 4), 1: {0: ("Uint32", rate)}}
    if box:
        layout = {0: np.uint32(box[0]), 1: ("Int8", box[1]), 2: ("Int8", box[2])}
        fields[3] = {0: ("Uint8", 3), 1: layout}
    return fields


def metadata_buffer(inputs=(), outputs=(), name="a model"):
    builder = flatbuffers.Builder()
    root = {0: name, 3: [{2: list(inputs), 3: list(outputs)}], 4: "an author"}
    builder.Finish(_build(builder, root), b"M001")
    return bytes(builder.Output())


def with_metadata(made, buffer, files=()):
    made.metadata = [table("Metadata", name="TFLITE_METADATA", buffer=len(made.buffers))]
    made.buffers.append(table("Buffer", data=np.frombuffer(buffer, np.uint8)))
    return zipped(dict(files), before=pack(made))


def zipped(members, before=b""):
    stream = io.BytesIO(before)
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def colours(labels=b"red\ngreen\nblue\n", dtype="float32", scale=None, **normalisation):
    """Gives the one pixel that a 2x2 image starts with, as three labelled scores."""
    image = given(np.zeros((1, 2, 2, 3)), dtype, scale)
    corner = op("SLICE", image, const([0] * 4), const([1, 1, 1, 3]), out=result(dtype, scale))
    normalisation = normalisation or {"mean": [200, 100, 20], "std": [50, 25, 10]}
    buffer = metadata_buffer([described("image", **normalisation)], [described(labels="names.txt")])
    return with_metadata(model(Graph(corner)), buffer, {"about.txt": b"text", "names.txt": labels})
