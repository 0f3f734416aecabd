"""Pools: one value for each channel under a sliding window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import FuseCode, OperationCode, PaddingCode
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOATS, QUANT8S, QUANT16_SYMM, beyond, typings
from nnapi_py.declare.rules import same_quantization
from nnapi_py.declare.slots import ACTIVATION, LAYOUT, Form, Slot, flag, group, tensor
from nnapi_py.ops.window import PADDINGS, STRIDE, Size, SlidingOp, Window, one_image


def _forms(*beyond_nnapi: Slot) -> Iterator[Form]:
    for padding in PADDINGS:
        plain = Form((tensor("input"), *padding, *STRIDE, *group("size", Size), ACTIVATION))
        yield plain
        yield plain.extended(LAYOUT, level=3)
        if beyond_nnapi:
            yield plain.extended(LAYOUT, *beyond_nnapi, level=BEYOND_NNAPI)


class Pool(SlidingOp):
    """What the pools share. The padding takes no part in a result."""

    size: Size

    forms = tuple(_forms())
    types = (*typings(*FLOATS, *QUANT8S), *beyond(QUANT16_SYMM))
    android_checks = (same_quantization,)
    accepts_empty = True

    def window(self, x: OperandType) -> Window:
        """The window's path over the input."""
        return self.slide(x, self.size)

    def infer(self, x: OperandType) -> Dims:
        window = self.window(x)
        window.require_padding_inside()
        return self.output_dims(x, window, self.image(x)[3])


class AveragePool2D(Pool, code=OperationCode.AVERAGE_POOL_2D):
    """The mean under the window. With `count_padding`, the padding counts as zeros."""

    count_padding: bool = False

    forms = tuple(_forms(flag("count_padding")))

    @decomposition()
    @in_float32
    def after_padding(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if (edges := self.edges) is None:
            return None

        def means(image: Symbol) -> Symbol:
            padded = b.pad(image, paddings=edges.margins)
            return b.average_pool_2d(padded, size=self.size, stride=self.stride)

        if self.count_padding:
            return b.mul(means(x), 1, activation=self.activation)
        if not one_image(x.type).is_static:
            ones = b.cast(b.equal(x, x), out=out.with_shape(None))
            return b.div(means(x), means(ones), activation=self.activation)
        factors = (
            self.size.width * self.size.height / self.window(one_image(x.type)).pixels_inside()
        )
        return b.mul(means(x), b.constant(factors, x.type), activation=self.activation)


class MaxPool2D(Pool, code=OperationCode.MAX_POOL_2D):
    """The greatest value under the window."""

    @decomposition(exact=always)
    def after_padding(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if self.edges is None:
            return None
        least = np.iinfo(x.type.dtype).min if x.type.is_quantized else -np.inf
        padded = b.pad_v2(x, paddings=self.edges.margins, value=least)
        return b.apply(replace(self, padding=PaddingCode.VALID), padded, out=out)


class L2Pool2D(Pool, code=OperationCode.L2_POOL_2D):
    """The root of the mean square under the window."""

    types = typings(*FLOATS)

    @decomposition()
    @in_float32
    def as_average_pool(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        mean = b.average_pool_2d(b.mul(x, x), **vars(self) | {"activation": FuseCode.NONE})
        return b.add(b.sqrt(mean), 0, activation=self.activation)
