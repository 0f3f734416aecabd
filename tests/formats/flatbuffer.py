"""Writes small .tflite and .circle files, and runs them here and in LiteRT."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import pytest
from circle_schema import circle

import nnapi_py as nn


def table(kind, /, **fields):
    """An object of the schema's."""
    made = getattr(getattr(circle, kind), kind + "T")()
    assert set(fields) <= set(vars(made))
    vars(made).update(fields)
    return made


@dataclass(eq=False)
class Tensor:
    """`value` is what a constant holds, or what an input is given. `fields` are the schema's."""

    dtype: str = "float32"
    shape: tuple = ()
    value: np.ndarray | None = None
    is_constant: bool = False
    scale: float | list | None = None
    zero_point: int = 0
    axis: int = 0
    fields: dict = field(default_factory=dict)


def given(value, dtype=None, scale=None, zero_point=0, axis=0, **fields):
    """A model input. Plain lists are of 32 bits."""
    value = np.asarray(value, dtype)
    if dtype is None and value.dtype.name in ("float64", "int64"):
        value = value.astype(value.dtype.name.replace("64", "32"))
    return Tensor(value.dtype.name, value.shape, value, False, scale, zero_point, axis, fields)


def const(*arguments, **named):
    tensor = given(*arguments, **named)
    tensor.is_constant = True
    return tensor


def result(dtype="float32", scale=None, zero_point=0, shape=(), **fields):
    """By default the file gives it no shape, which TensorFlow Lite allows."""
    return Tensor(dtype, shape, scale=scale, zero_point=zero_point, fields=fields)


def variable(*shape, dtype="float32", scale=None, zero_point=0):
    return result(dtype, scale, zero_point, shape, isVariable=True)


@dataclass
class Operator:
    """`name` is a builtin's or 'CUSTOM:' and a name. `options` are a table, or custom bytes."""

    name: str
    inputs: list
    outputs: list = field(default_factory=lambda: [result()])
    options: object = None
    intermediates: list = field(default_factory=list)


class Graph:
    """By default the inputs are all that is `given`, and the outputs the last operator's."""

    def __init__(self, *operators, inputs=None, outputs=None):
        self.operators = operators
        used = [x for op in operators for x in (*op.inputs, *op.outputs, *op.intermediates) if x]
        self.outputs = operators[-1].outputs if outputs is None else outputs
        self.tensors = list(dict.fromkeys([*used, *(inputs or ()), *self.outputs]))
        fed = [x for x in self.tensors if x.value is not None and not x.is_constant]
        self.inputs = fed if inputs is None else inputs

    @property
    def arrays(self):
        return [tensor.value for tensor in self.inputs]


def model(*graphs):
    """The schema's object for these subgraphs, which a test may change before it is packed."""
    names = list(dict.fromkeys(op.name for graph in graphs for op in graph.operators))
    buffers = [table("Buffer")]
    subgraphs = [_subgraph(graph, names, buffers) for graph in graphs]
    codes = list(map(_operator_code, names))
    return table("Model", version=3, operatorCodes=codes, subgraphs=subgraphs, buffers=buffers)


def pack(made, identifier=b"TFL3"):
    builder = flatbuffers.Builder()
    builder.Finish(made.Pack(builder), identifier)
    return bytes(builder.Output())


def flatbuffer(*graphs, identifier=b"TFL3"):
    return pack(model(*graphs), identifier)


def _operator_code(name):
    builtin, _, custom = name.partition(":")
    code = getattr(circle.BuiltinOperator.BuiltinOperator, builtin)
    return table(
        "OperatorCode",
        builtinCode=code,
        deprecatedBuiltinCode=min(code, 127),
        customCode=custom or None,
        version=2 if builtin == "BROADCAST_TO" else 1,  # LiteRT has no first version of that
    )


def _subgraph(graph, names, buffers):
    def indexes(tensors):
        return [-1 if x is None else graph.tensors.index(x) for x in tensors]

    operators = [
        table(
            "Operator",
            opcodeIndex=names.index(op.name),
            inputs=indexes(op.inputs),
            outputs=indexes(op.outputs),
            intermediates=indexes(op.intermediates),
            **_options(op.options),
        )
        for op in graph.operators
    ]
    return table(
        "SubGraph",
        tensors=[_tensor(tensor, index, buffers) for index, tensor in enumerate(graph.tensors)],
        operators=operators,
        inputs=indexes(graph.inputs),
        outputs=indexes(graph.outputs),
    )


def _options(options):
    if options is None:
        return {}
    if isinstance(options, bytes):
        return {"customOptions": list(options)}
    name = type(options).__name__.removesuffix("T")
    if kind := getattr(circle.BuiltinOptions.BuiltinOptions, name, None):
        return {"builtinOptionsType": kind, "builtinOptions": options}
    kind = getattr(circle.BuiltinOptions2.BuiltinOptions2, name)
    return {"builtinOptions2Type": kind, "builtinOptions2": options}


def _tensor(tensor, index, buffers):
    fields = {
        "name": f"t{index}",
        "type": getattr(circle.TensorType.TensorType, tensor.dtype.upper()),
        "shape": list(tensor.shape),
    }
    if tensor.is_constant:
        fields["buffer"] = len(buffers)
        buffers.append(table("Buffer", data=np.frombuffer(tensor.value.tobytes(), np.uint8)))
    if tensor.scale is not None:
        scales = np.ravel(tensor.scale).tolist()
        fields["quantization"] = table(
            "QuantizationParameters",
            scale=scales,
            zeroPoint=np.broadcast_to(tensor.zero_point, len(scales)).tolist(),
            quantizedDimension=tensor.axis,
        )
    return table("Tensor", **fields | tensor.fields)


def load(folder, content):
    (folder / "model").write_bytes(content)
    return nn.load(folder / "model")


def run(folder, content, arrays, runs=1):
    """The outputs of the last of `runs` runs, which share their state."""
    compiled = load(folder, content).compile(device="nnapi-reference")
    return [compiled.run(*arrays) for _ in range(runs)][-1]


def run_litert(content, arrays, runs=1, kernels="BUILTIN_REF"):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    kernels = litert.OpResolverType[kernels]
    interpreter = litert.Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        if -1 in details["shape_signature"]:
            interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    interpreter.reset_all_variables()
    for _ in range(runs):
        for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
    return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]
