"""What is settled so far about the operation that is being drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from nnapi_py.core.codes import Layout
from nnapi_py.core.shapes import Dims, as_nhwc
from nnapi_py.ops import Op


@dataclass
class Site:
    """`dims` is the shape of the main tensor, and `most` bounds the elements of any other."""

    kind: type[Op]
    dims: Dims
    most: int
    tensor_count: int
    # The height and width of a filter, and its number of outputs, if there is one.
    taps: tuple[int, int]
    units: int
    # Whether it should look like a layer of a real network, for which devices have fast paths.
    is_usual: bool
    # The values of the parameters, by role.
    parameters: dict[str, Any] = field(default_factory=dict)
    # The sizes of the dimensions that the declaration names.
    sizes: dict[str, int] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        """The layout of the main tensor, if it is an image."""
        return Layout(self.parameters.get("layout", Layout.NHWC))

    @property
    def image(self) -> Dims:
        """The batch, height, width and depth of the main tensor."""
        return as_nhwc((*self.dims, 1, 1, 1, 1)[:4], self.layout)

    @property
    def taps_3d(self) -> Dims:
        """The depth, height and width of a filter for volumes."""
        return min(self.taps), *self.taps

    @property
    def length(self) -> int:
        """The main tensor's size along the operation's axis, by default the last."""
        return self.dims[self.parameters.get("axis", -1) % len(self.dims)] if self.dims else 1
