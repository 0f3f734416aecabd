"""Converts a node between the NHWC and NCHW layouts."""

from dataclasses import replace

from nnapi_py.core.codes import Layout
from nnapi_py.core.shapes import AXES_INTO, extend_rank, permute
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.padding import Padding
from nnapi_py.ops.window import ImageOp


def needs_relayout(node: Node, layout: Layout | None) -> bool:
    """Whether it is an operation on images that are not in `layout`."""
    return layout is not None and isinstance(node.op, ImageOp) and node.op.layout is not layout


def relaid(node: Node, layout: Layout) -> Node | None:
    """A node that does the same to images in `layout`, if there is one.

    It has a new value in the place of each image.
    """
    axes = AXES_INTO[layout]
    op = _relaid_op(node, layout)
    if op is None or node.outputs[0].type.rank != len(axes):
        return None
    inputs = list(node.inputs)
    for position, value in enumerate(inputs[:1] if isinstance(op, ImageOp) else inputs):
        if value is None or value.type.channels is not None:
            return None
        if value.type.rank == len(axes) or (value.is_constant and value.type.size != 1):
            inputs[position] = _image(value, axes)
        elif value.type.size != 1:
            return None
    return replace(node, op=op, inputs=inputs, outputs=[_image(node.outputs[0], axes)])


def _relaid_op(node: Node, layout: Layout) -> Op | None:
    op, axes = node.op, AXES_INTO[layout]
    match op:
        case ImageOp() if op.layout is not layout:
            return op.in_layout(layout)
        case Concatenation():
            return replace(op, axis=axes.index(op.axis % len(axes)))
        case Padding() if len(op.paddings) == len(axes):
            return replace(op, paddings=permute(op.paddings, axes))
        case Elementwise():
            return op
    return None


def _image(value: Value, axes: tuple[int, ...]) -> Value:
    dims = extend_rank(value.type.dims, len(axes))
    data = None if value.data is None else value.data.reshape(dims).transpose(axes)
    return Value(value.type.with_shape(permute(dims, axes)), data, value.name)
