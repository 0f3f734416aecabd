"""Resolves an operation: decodes its parameters and infers its output types.

This happens while compiling if the parameters and shapes are known by then, else at the run.
"""

import math
from collections.abc import Sequence
from typing import TypeVar, cast

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.derived_types import android_type
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.limits import MAX_OPERANDS, MAX_RANK, MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Shape
from nnapi_py.core.text import counted
from nnapi_py.core.types import ELEMENTS, Array, OperandType, OperandTypes
from nnapi_py.declare.op import Op
from nnapi_py.declare.parameters import decode, encode
from nnapi_py.declare.signature import Signature

_Operand = TypeVar("_Operand")


class Deferred(Op):
    """An unresolved operation, whose parameters are still among its inputs."""

    kind: type[Op]
    signature: Signature
    android_rules: bool

    def tensors(self, inputs: Sequence[_Operand]) -> list[_Operand]:
        """Those of `inputs` that are not parameters."""
        pairs = zip(self.signature.inputs, inputs, strict=True)
        return [operand for slot, operand in pairs if slot.parameter is None]

    def is_ready(
        self, inputs: Sequence[OperandType | None], values: Sequence[Array | None]
    ) -> bool:
        """Whether the value of every parameter and the shape of every tensor are known."""
        return all(
            operand is None or (value is not None if slot.parameter else operand.is_static)
            for slot, operand, value in zip(self.signature.inputs, inputs, values, strict=True)
        )

    def resolve(
        self,
        inputs: Sequence[OperandType | None],
        values: Sequence[Array | None],
        declared: OperandTypes,
    ) -> tuple[Op, list[OperandType]]:
        """The typed operation and its output types. An omitted input has None for a type."""
        refuses_empty = self.android_rules and not self.kind.accepts_empty
        for position, (slot, operand) in enumerate(zip(self.signature.inputs, inputs, strict=True)):
            if operand is None and not slot.optional:
                raise OpFailedError(f"{self.signature.label(position)} is omitted; it is required")
            if operand is not None and refuses_empty and 0 in operand.dims:
                found = f"{self.signature.label(position)} is {operand}"
                raise OpFailedError(f"{found}; expected at least one element")
        op = decode(self.kind, self.signature.inputs, values)
        tensors = self.tensors(inputs)
        outputs = infer_types(op, tensors, declared)
        if self.android_rules:
            outputs = list(map(android_type, outputs))
        for rule in (*op.checks, *op.android_checks) if self.android_rules else op.checks:
            if complaint := rule(cast("list[OperandType]", tensors), outputs):
                raise OpFailedError(complaint)
        if self.android_rules:
            op.check_as_android(cast("list[OperandType]", tensors))
        return op, outputs


def output_types(
    op: Op,
    inputs: Sequence[OperandType | None],
    code: OperandCode | None = None,
    *,
    final_states: bool = False,
) -> list[OperandType]:
    """Return the default type of each result, without a shape. `code` chooses their code."""
    _, slots, typing = encode(op, inputs)
    if final_states:
        slots += tuple(slot for slot in op.forms[-1].outputs if "final " in slot.role)
    elif slots[0].many:
        count = op.output_count
        require(
            0 < count <= MAX_OPERANDS,
            f"it would have {count} results; expected 1 to {MAX_OPERANDS}",
        )
        slots *= count
    codes = [cast("OperandCode", typing.code(slot)) if code is None else code for slot in slots]
    types = [
        op.output_type(slot.role, each, inputs)
        if ELEMENTS[each].is_quantized
        else OperandType(each)
        for slot, each in zip(slots, codes, strict=True)
    ]
    return [x.with_shape(None) if x.is_tensor else x for x in types]


def infer_shapes(op: Op, inputs: Sequence[OperandType | None]) -> list[Shape]:
    """The shape of each output that `op` can give."""
    inferred = op.infer(*inputs)
    return inferred if isinstance(inferred, list) else [inferred]


def infer_types(
    op: Op, inputs: Sequence[OperandType | None], declared: OperandTypes
) -> list[OperandType]:
    """The declared output types with their shapes filled in. Optional outputs come last."""
    inferred = infer_shapes(op, inputs)
    require(
        len(inferred) >= len(declared),
        f"it has {counted(len(declared), 'output')}; its parameters give {len(inferred)}",
    )
    return [fit(position, *pair) for position, pair in enumerate(zip(declared, inferred))]  # noqa: B905


def fit(position: int, declared: OperandType, shape: Shape) -> OperandType:
    """The type of an output that turns out to have `shape`, if its declaration allows that."""
    if shape == () and len(declared.shape or ()) == 1:
        shape = (1,)  # declared as Android has it
    if not shapes.agree(declared.shape, shape):
        raise OpFailedError(
            f"output {position} is declared as {shapes.describe(declared.shape)}"
            f" but computes to {shapes.describe(shape)}"
        )
    output = declared.with_shape(shapes.merge(declared.shape, shape))
    known = [size for size in output.shape or () if size is not None]
    if min(known, default=0) < 0:
        raise OpFailedError(f"output {position} would be {output}, with a negative size")
    if (channels := output.channels) and output.is_static:
        axis, count = channels.axis, len(channels.scales)
        if output.dims[axis : axis + 1] != (count,):
            found = f"output {position} would be {output}"
            raise OpFailedError(f"{found}; expected {count} along axis {axis}, one for each scale")
    if len(known) > MAX_RANK:
        raise OpFailedError(f"output {position} would have rank {len(known)}; {MAX_RANK} at most")
    # numpy refuses absurd sizes even beside a 0.
    if math.prod(filter(None, known)) * output.dtype.itemsize > MAX_TENSOR_BYTES:
        limit = f"a tensor holds {MAX_TENSOR_BYTES} bytes at most"
        raise OpFailedError(f"output {position} would be {output}; {limit}")
    return output
