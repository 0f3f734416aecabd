"""Runs a plan on buffers that stay, which spares a small model most of the cost of a call."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from nnapi_py.core.run_limits import NO_LIMITS
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan

# Copying this much takes about as long as binding the arrays anew.
_MAX_COPIED_BYTES = 32 << 10


class Staging:
    """Inputs are copied in, and outputs out. One thread uses it at a time.

    The state alternates between two sets of buffers, so a run that fails leaves it as it was.
    `read_only` are the positions in it that the plan returns unchanged, which need only one.
    """

    def __init__(
        self,
        plan: Plan,
        inputs: Sequence[Array],
        state: Mapping[Hashable, Array],
        read_only: Sequence[int],
    ) -> None:
        visible = plan.output_types[: len(plan.output_types) - len(state)]
        self._inputs = [np.empty(x.shape, x.dtype) for x in inputs]
        self._outputs = [np.empty(y.dims, y.dtype) for y in visible]
        first = [array.copy() for array in state.values()]
        second = [x if at in read_only else np.empty_like(x) for at, x in enumerate(first)]
        # Each call, with the state that it leaves.
        self._next, self._after_next = (
            (
                plan.bind([*self._inputs, *before], [*self._outputs, *after]),
                dict(zip(state, after, strict=True)),
            )
            for before, after in ((first, second), (second, first))
        )

    @staticmethod
    def suits(plan: Plan, inputs: Sequence[Array], state: Sequence[Array]) -> bool:
        """Whether the plan's results have fixed shapes, and the copies would cost little."""
        if not all(y.is_static for y in plan.output_types):
            return False
        count = len(plan.output_types) - len(state)
        copied = sum(x.nbytes for x in inputs) + sum(y.nbytes for y in plan.output_types[:count])
        return copied <= max(_MAX_COPIED_BYTES, sum(x.nbytes for x in state))

    def load(self, values: Sequence[object]) -> bool:
        """Copy the inputs in, and say whether they were arrays of just the right types."""
        if len(values) != len(self._inputs):
            return False
        for x, buffer in zip(values, self._inputs):  # noqa: B905 - the keyword is slow
            if type(x) is not np.ndarray or x.shape != buffer.shape or x.dtype != buffer.dtype:
                return False
            buffer[...] = x
        return True

    def run(self, state: dict[Hashable, Array]) -> list[Array]:
        """Return copies of the outputs, and update `state`."""
        call, new_state = self._next
        call(NO_LIMITS)
        results = [y.copy() for y in self._outputs]
        if new_state:
            state.update(new_state)
            self._next, self._after_next = self._after_next, self._next
        return results
