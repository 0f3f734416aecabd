"""StableHLO's gather and scatter, which move a slice for each vector of start indices."""

from typing import ClassVar

from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import or_any_type
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import INPUT, Form, Slot, scalar, tensor
from nnapi_py.declare.vectors import require_length, row
from nnapi_py.ops.combining import COMBINER, Combining
from nnapi_py.ops.indexing import INDICES


def _require_axes(axes: Dims, role: str, rank: int) -> None:
    require(
        len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes),
        f"the {role} are {list(axes)}; expected distinct axes from 0 to {rank - 1}",
    )


class SliceIndexing(Op):
    """Relates the input to a tensor of slices, which has a slice for each vector of indices.

    The vectors lie along `vector_axis` of the indices, and give starts along `indexed_axes` of the
    input. A slice lacks `collapsed_axes` of the input; its others are `window_axes` of the slices.
    """

    window_axes: tuple[int, ...]
    collapsed_axes: tuple[int, ...]
    indexed_axes: tuple[int, ...]
    vector_axis: int

    parameters: ClassVar[tuple[Slot, ...]] = (
        row("window_axes"),
        row("collapsed_axes"),
        row("indexed_axes"),
        scalar("vector_axis"),
    )
    method = None

    def kept_axes(self, rank: int) -> list[int]:
        """The axes of the input that a slice has."""
        return [axis for axis in range(rank) if axis not in self.collapsed_axes]

    def batch_dims(self, x: OperandType, indices: OperandType) -> Dims:
        """Check the parameters, and return the shape of the indices without their vectors."""
        axis = self.vector_axis
        require(0 <= axis <= indices.rank, f"the vector axis is {axis}, for the indices {indices}")
        batch = indices.dims[:axis] + indices.dims[axis + 1 :]
        _require_axes(self.collapsed_axes, "collapsed axes", x.rank)
        _require_axes(self.indexed_axes, "indexed axes", x.rank)
        require_length(self.indexed_axes, "indexed axes", (*indices.dims, 1)[axis])
        require_length(self.window_axes, "window axes", len(self.kept_axes(x.rank)))
        _require_axes(self.window_axes, "window axes", len(batch) + len(self.window_axes))
        return batch


class GatherSlices(SliceIndexing, name="GATHER_SLICES"):
    """The slices of `sizes`, whose starts are clamped so that they lie within the input."""

    sizes: tuple[int, ...]

    forms = (Form((INPUT, INDICES, *SliceIndexing.parameters, row("sizes"))),)
    types = or_any_type()

    def infer(self, x: OperandType, indices: OperandType) -> Dims:
        dims = list(self.batch_dims(x, indices))
        require_length(self.sizes, "sizes", x.rank)
        for axis, (size, most) in enumerate(zip(self.sizes, x.dims, strict=True)):
            least = int(axis in self.collapsed_axes)
            require(least <= size <= most, f"size {axis} is {size}; expected {least} to {most}")
        for place, axis in sorted(zip(self.window_axes, self.kept_axes(x.rank), strict=True)):
            dims.insert(place, self.sizes[axis])
        return tuple(dims)


class ScatterSlices(SliceIndexing, Combining, name="SCATTER_SLICES"):
    """The input combined with the slices of updates, in order. What falls outside is dropped."""

    forms = (Form((INPUT, INDICES, tensor("updates"), *SliceIndexing.parameters, COMBINER)),)

    def infer(self, x: OperandType, indices: OperandType, updates: OperandType) -> Dims:
        batch = self.batch_dims(x, indices)
        others = [size for axis, size in enumerate(updates.dims) if axis not in self.window_axes]
        require(
            updates.rank == len(batch) + len(self.window_axes) and tuple(others) == batch,
            f"the updates are {updates}; expected {list(batch)} beside the window axes",
        )
        return x.dims
