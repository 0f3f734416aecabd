"""Short ways for tests to make tensors, run one operation and build small models."""

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import ChannelScales, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.parameters import encode
from nnapi_py.declare.resolution import infer_shapes
from nnapi_py.ir.builder import ModelBuilder, model_operand, operand_list
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.kernels import TypedArray
from nnapi_py.kernels.evaluation import Evaluator

CODES = {
    "float32": OperandCode.TENSOR_FLOAT32,
    "float16": OperandCode.TENSOR_FLOAT16,
    "int32": OperandCode.TENSOR_INT32,
    "int64": OperandCode.TENSOR_INT64,
    "bool": OperandCode.TENSOR_BOOL8,
    "uint8": OperandCode.TENSOR_QUANT8_ASYMM,
    "int8": OperandCode.TENSOR_QUANT8_ASYMM_SIGNED,
    "uint16": OperandCode.TENSOR_QUANT16_ASYMM,
    "int16": OperandCode.TENSOR_QUANT16_SYMM,
    "complex64": OperandCode.TENSOR_COMPLEX64,
}


def type_of(dtype, shape=None, scale=0.0, zero_point=0, *, code=None, channels=None):
    """An operand type. `channels` is (axis, scales)."""
    if channels is not None:
        code = OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL
        channels = ChannelScales(channels[0], tuple(np.float32(channels[1]).tolist()))
    code = CODES[np.dtype(dtype).name] if code is None else code
    return OperandType(code, shape, float(np.float32(scale)), zero_point, channels)


def tensor(data, dtype=None, scale=0.0, zero_point=0, **more):
    """A kernel input. Plain lists are float32 unless `dtype` says otherwise."""
    data = np.asarray(data, dtype or getattr(data, "dtype", np.float32))
    return TypedArray(data, type_of(data.dtype, data.shape, scale, zero_point, **more))


def add_operation(spec, op, inputs, outputs):
    """Append `op` on numbered operands without inferring shapes, so that it may be invalid."""
    given, results = (
        [x if x is None else spec.operands[x] for x in side] for side in (inputs, outputs)
    )
    kind, operands = operand_list(op, given, spec.types(outputs))
    signature.match(kind, [x.type for x in operands], spec.types(outputs))
    ModelBuilder(spec).emit(kind, operands, results)


def add_model(spec, model):
    return ModelBuilder(spec).number(model_operand(model))


class Builder:
    """Builds a ModelSpec from typed operations, inferring the results' types."""

    def __init__(self):
        self.spec = ModelSpec()

    def input(self, operand_type):
        index = self.spec.add_operand(operand_type)
        self.spec.inputs += (index,)
        return index

    def constant(self, value):
        value = value if isinstance(value, TypedArray) else tensor(value)
        return self.spec.add_operand(value.type, value.data)

    def type(self, index):
        return self.spec.operands[index].type

    def add(self, op, *inputs, out=None):
        """`out` is an output type or a list of them. By default they follow the first input's."""
        types = [None if index is None else self.type(index) for index in inputs]
        inferred = infer_shapes(op, types)
        if out is None:
            _, slots, typing = encode(op, types)
            slots = slots * len(inferred) if slots[0].many else slots
            first = types[0] if types else None
            codes = [typing.code(slot) or first.code for slot in slots]
            out = [first if first and first.code is code else OperandType(code) for code in codes]
        out = out if isinstance(out, list) else [out]
        results = [
            self.spec.add_operand(declared.with_shape(shape))
            for declared, shape in zip(out, inferred, strict=False)
        ]
        add_operation(self.spec, op, inputs, results)
        return results[0] if op.has_one_output else results

    def finish(self, *outputs):
        self.spec.outputs = outputs
        return self.spec


def run_op(op, *inputs, out=None, android_rules=False):
    """Encode `op` as an operand list, then decode and compute it, as a model would."""
    builder = Builder()
    builder.spec.android_rules = android_rules
    builder.add(op, *(None if x is None else builder.constant(x) for x in inputs), out=out)
    (node,) = Graph.from_spec(builder.finish()).nodes
    operands = [value and TypedArray(value.data, value.type) for value in node.inputs]
    evaluator = Evaluator(node.op, [value.type for value in node.outputs])
    with np.errstate(all="ignore"):
        results = evaluator(operands)
    return results[0] if op.has_one_output else results
