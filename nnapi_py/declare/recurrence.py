"""Runs a recurrence over time with a builder: as a loop, or unrolled."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nnapi_py.declare.decomposition import Builder, Symbol
from nnapi_py.declare.vectors import with_axis


class Recurrence(NamedTuple):
    """`step(drive, *states)` gives the next states, each [batch, size]; the first is the output.

    `drive` is what the inputs add to a step. It needs no state, so it is computed for all at once.
    """

    drive: Symbol
    states: Sequence[Symbol]
    step: Callable[..., Sequence[Symbol]]

    def once(self) -> Sequence[Symbol]:
        """Return the states after the only step."""
        return self.step(self.drive, *self.states)

    def loop(self, b: Builder, axis: int, backward: bool) -> list[Symbol]:
        """Return the output of each step along `axis` of the drive, and then the final states."""
        dims, output = self.drive.type.dims, self.states[0].type
        length, shape = dims[axis], (*dims[:2], output.dims[1])

        def body(time: Symbol, outputs: Symbol, *states: Symbol) -> list[Symbol]:
            drive = b.reshape(b.gather(self.drive, time, axis=axis), shape=with_axis(dims, axis))
            following = self.step(drive, *states)
            row = b.reshape(following[0], shape=with_axis(shape, axis, 1))
            start = b.mul(time, b.constant(with_axis((0, 0, 0), axis, 1)))
            outputs = b.dynamic_update_slice(outputs, row, start)
            return [b.add(time, -1 if backward else 1), outputs, *following]

        def goes_on(time: Symbol, *_: Symbol) -> Symbol:
            return b.greater_equal(time, 0) if backward else b.less(time, length)

        first = b.constant([length - 1 if backward else 0])
        blank = b.broadcast_to(b.constant([0], output), shape=shape)
        values = [first, blank, *self.states]
        return (b.while_loop(goes_on, body, values) if length else values)[1:]

    def unrolled(self, b: Builder, axis: int, backward: bool) -> list[Symbol]:
        """Return what `loop` does, with operations of its own for each step."""
        dims, states, outputs = self.drive.type.dims, self.states, []
        order = slice(None, None, -1 if backward else 1)
        drives = (
            b.split(self.drive, axis=axis, count=dims[axis]) if dims[axis] > 1 else [self.drive]
        )
        for drive in drives[order]:
            states = self.step(b.reshape(drive, shape=with_axis(dims, axis)), *states)
            outputs.append(b.reshape(states[0], shape=(*with_axis(dims[:2], axis, 1), -1)))
        return [b.concatenation(*outputs[order], axis=axis), *states]
