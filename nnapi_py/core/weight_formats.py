"""How quantised weights are stored, other than as plain integers with one scale."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnapi_py.core.codes import OperandCode


class WeightFormat(NamedTuple):
    """`bits` of each integer, and the dtype of the array that holds them.

    Integers of under 8 bits are signed, and packed in C order with no padding between rows, the
    first in the lowest bits of a byte. They have one float32 scale, one for each channel, or a
    float16 or float32 scale for each block. The wider ones have a float32 scale for each channel.
    """

    bits: int
    dtype: str
    has_zero_points: bool = False

    def take(self, stored: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
        """Return the integers at these flat indexes."""
        if self.bits >= 8:
            return stored.take(places)
        bytes_, lows = np.divmod(places * self.bits, 8)
        return self._extract(stored[bytes_], lows.astype(np.int8))

    def unpack(self, stored: NDArray[Any], dims: tuple[int, ...]) -> NDArray[Any]:
        """Return all the integers of a tensor of this shape."""
        if self.bits >= 8:
            return stored
        integers = self._extract(stored[:, np.newaxis], np.arange(0, 8, self.bits, dtype=np.int8))
        return integers.ravel()[: math.prod(dims)].reshape(dims)

    def _extract(self, bytes_: NDArray[Any], lows: NDArray[Any]) -> NDArray[Any]:
        # Each goes to the top of a byte, and comes down again with its sign.
        integers: NDArray[Any] = (bytes_ << (8 - self.bits - lows)) >> (8 - self.bits)
        return integers


WEIGHT_FORMATS = {
    OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL: WeightFormat(8, "int8"),
    OperandCode.TENSOR_QUANT8_ASYMM_SIGNED_PER_CHANNEL: WeightFormat(8, "int8", True),
    OperandCode.TENSOR_QUANT8_ASYMM_PER_CHANNEL: WeightFormat(8, "uint8", True),
    OperandCode.TENSOR_QUANT16_SYMM_PER_CHANNEL: WeightFormat(16, "int16"),
    OperandCode.TENSOR_QUANT4_SYMM: WeightFormat(4, "int8"),
    OperandCode.TENSOR_QUANT2_SYMM: WeightFormat(2, "int8"),
}
