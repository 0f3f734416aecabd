"""A kernel: a function of some counts and some views, and the record of one call to it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import (
    INT64,
    POINTER,
    Function,
    Index,
    Offset,
    Register,
    Source,
    Type,
)
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.expressions.views import Address, View

WORD = 8
# The arguments that a description shows field by field.
_RECORDS = {"gemm", "depthwise", "window"}


class KernelSpec:
    """A kernel that is yet to be emitted, by `emit(target, **arguments)`.

    Its description is the reprs of the arguments. They show all that the code depends on, so
    kernels with one description are the same kernel, in this model or in any other.
    """

    def __init__(self, emit: Callable[..., Source], **arguments: Any) -> None:
        self._emit, self._arguments = emit, arguments
        self.description = "\n".join((emit.__name__.removeprefix("emit_"), *_lines(arguments)))

    def emit(self, target: Target) -> Source:
        """Generate the LLVM IR."""
        return self._emit(target, **self._arguments)


def _lines(arguments: dict[str, Any], indent: str = "  ") -> Iterator[str]:
    for name, value in arguments.items():
        if name in _RECORDS:
            yield f"{indent}{name}:"
            yield from _lines(value._asdict(), indent + "  ")
        elif value is not None:
            yield f"{indent}{name}: {value!r}".replace(": \n", ":\n")


class KernelCall(NamedTuple):
    """A kernel with its counts, and with an address for each of its views to start at."""

    kernel: KernelSpec
    counts: Sequence[int]
    addresses: Sequence[Address]
    # Those of the one view that has any.
    row_offsets: Sequence[int] = ()


class KernelBuilder(Function):
    """Its arguments are words: counts, for each view a base and an offset, then row offsets."""

    def __init__(self, target: Target, views: Sequence[View], counts: int = 0) -> None:
        super().__init__(target)
        self.counts = [self._argument(position) for position in range(counts)]
        self._first_row_offset = counts + 2 * len(views)
        self._starts = {view: self.pointer(number) for number, view in enumerate(views)}

    def _argument(self, position: Index) -> Offset:
        arguments = Offset(Register(self, Type(POINTER), "%arguments"))
        return Offset(memory.load(arguments + position * WORD, Type(INT64)))

    def pointer(self, number: int) -> Offset:
        """The address of one of the call's addresses."""
        position = len(self.counts) + 2 * number
        slot = Offset(Register(self, Type(POINTER), "%bases")) + self._argument(position) * WORD
        return Offset(memory.load(slot, Type(POINTER))) + self._argument(position + 1)

    def address(self, view: View, index: Sequence[Index]) -> Offset:
        """Where an element is; missing indexes are 0."""
        strides, row = list(view.strides), None
        if view.row_offsets:
            strides[1], row = 0, index[1]
        terms, constant = [], 0
        for position, stride in zip(index, strides, strict=False):
            constant += stride * (position if isinstance(position, int) else position.constant)
            if stride and isinstance(position, Offset):
                terms.append((position.variable, stride))

        def variable_part() -> Register:
            start = self._starts[view]
            if row is not None:
                start += self._argument(row + self._first_row_offset)
            return sum((Offset(variable * stride) for variable, stride in terms), start).variable

        # A tile's elements differ only in the constant.
        return Offset(self.remember((view, str(row), *terms), variable_part), constant)

    def read(self, view: View, index: Sequence[Index], lanes: int, width: int = 0) -> Register:
        """A vector with `lanes` stored elements from `index` on, which have to be adjacent."""
        vector = Type(memory.element_of(view.encoding.dtype), width or self.target.lanes)
        return memory.load(self.address(view, index), vector, lanes)

    def blocks(self, size: int, block: int) -> Iterator[tuple[Index, int]]:
        """Loops over `size` items: the start and length of each block, and of what is left."""
        for turn in self.loop(size // block):
            yield turn * block, block
        for _ in self.loop(int(size % block > 0)):
            yield size - size % block, size % block

    def tiles(self, size: int, most: int, *carried: list[Register]) -> Iterator[tuple[Index, int]]:
        """Like `blocks`, in as few as `most` allows and all about as long."""
        start = 0
        for length, count in even_tiles(size, most):
            for turn in self.loop(count, *carried):
                yield turn * length + start, length
            start += length * count


def even_tiles(size: int, most: int) -> list[tuple[int, int]]:
    """The lengths, and how many of each, that cut `size` most evenly into pieces up to `most`."""
    count = -(-size // most)
    length, longer = divmod(size, count)
    return [tile for tile in ((length + 1, longer), (length, count - longer)) if tile[1]]
