"""The base of operations that keep their input's shape, and compute along one axis."""

from dataclasses import replace

from nnapi_py.core.shapes import Dims, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition
from nnapi_py.declare.op import Op


class AlongAxis(Op):
    """Computes each vector along `axis` from the input's vector at that place."""

    axis: int = -1

    def infer(self, x: OperandType) -> Dims:
        normalize_axis(self.axis, x.rank)
        return x.dims

    @decomposition()
    def along_last_axis(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if self.axis == -1 or not x.type.shape:
            return None
        order, last = list(range(len(x.type.shape))), replace(self, axis=-1)
        if order[self.axis] == order[-1]:
            return b.apply(last, x, out=out)
        order[self.axis], order[-1] = order[-1], order[self.axis]
        swapped = b.apply(last, b.transpose(x, axes=tuple(order)), out=out)
        return b.transpose(swapped, axes=tuple(order))
