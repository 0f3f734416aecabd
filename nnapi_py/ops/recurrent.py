"""What recurrent layers share, and the simple ones: RNN and SVDF.

These operations have up to 56 tensors, so they go by role rather than by position.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import ClassVar, TypeAlias, TypeVar, cast

import numpy as np

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, always, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOATS, typings
from nnapi_py.declare.op import REQUIRED, Method, Op, arguments
from nnapi_py.declare.recurrence import Recurrence
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, OUTPUT, Form, Parameter, Slot, flag, scalar, tensor

_Operand = TypeVar("_Operand")
# The tensors of a layer that runs in one direction, by role, without those that are omitted.
Layer: TypeAlias = Mapping[str, _Operand]

DIRECTIONS = ("forward ", "backward ")
_MAX_UNROLLED_STEPS = 64


class CellActivation(IntEnum):
    """The function that a recurrent cell applies. The first four are those of FuseCode."""

    NONE = 0
    RELU = 1
    RELU1 = 2
    RELU6 = 3
    TANH = 4
    SIGMOID = 6


def activated(b: Builder, x: Symbol, activation: CellActivation) -> Symbol:
    """Return a cell's activation function of `x`."""
    name = "logistic" if activation is CellActivation.SIGMOID else activation.name
    return x if activation is CellActivation.NONE else cast("Symbol", getattr(b, name)(x))


def product(b: Builder, x: Symbol, weights: Symbol, bias: Symbol | None = None) -> Symbol:
    """Return `x @ weights.T + bias` over the last axis of `x`."""
    units = weights.type.dims[0]
    rows = b.fully_connected(x, weights, bias or b.constant(np.zeros(units), x.type))
    return rows if x.type.rank == 2 else b.reshape(rows, shape=(*x.type.dims[:-1], units))


def stored_as(b: Builder, results: Sequence[Symbol], out: Sequence[OperandType]) -> list[Symbol]:
    """Return the results, which were computed in float32 or int32, in their outputs' types."""
    pairs = zip(results, out, strict=False)
    return [x if x.type.code is wanted.code else b.cast(x, out=wanted) for x, wanted in pairs]


CELL_ACTIVATION = scalar("activation", parse=CellActivation)
AUXILIARY_INPUT = tensor("auxiliary input", optional=True)


def prefixed(slots: Iterable[Slot], *prefixes: str) -> tuple[Slot, ...]:
    """All of `slots` for each prefix, with that in front of their roles."""
    slots = tuple(slots)
    return tuple(replace(slot, role=prefix + slot.role) for prefix in prefixes for slot in slots)


def bidirectional_forms(
    before: Sequence[Slot], after: Sequence[Slot], states: Sequence[Slot]
) -> tuple[Form, ...]:
    """The outputs apart or merged, alone or with each direction's final `states`.

    `before` and `after` are the inputs on either side of the flag that merges the outputs.
    """
    forms = []
    for finals, level in (((), 3), (prefixed(prefixed(states, "final "), *DIRECTIONS), 4)):
        for merged, outputs in ((False, prefixed([OUTPUT], *DIRECTIONS)), (True, (OUTPUT,))):
            parameter = Parameter("merge_outputs", bool, only=merged)
            merge = Slot("merge outputs", OperandCode.BOOL, parameter=parameter)
            forms.append(Form((*before, merge, *after), (*outputs, *finals), level))
    return tuple(forms)


class Recurrent(Op):
    """A layer that carries a state from one step to the next."""

    # The dimensions of each tensor but the inputs, by role. The states come last.
    dimensions: ClassVar[Mapping[str, tuple[str, ...]]]
    # Where Android does not look at a state's shape, any with the right size will do.
    states_may_be_flat: ClassVar[bool] = True

    types = typings(*FLOATS)

    def by_role(self, tensors: Sequence[_Operand | None]) -> Layer[_Operand]:
        """The tensors that are not omitted."""
        roles = (slot.role for slot in self.forms[-1].inputs if slot.parameter is None)
        pairs = zip(roles, tensors, strict=False)
        return {role: operand for role, operand in pairs if operand is not None}

    @property
    def leading_axes(self) -> tuple[str, ...]:
        """The dimensions of the input and of the output, but for the last."""
        return ("batch",)

    def measure(self, layer: Layer[OperandType], direction: str = "") -> Sizes:
        """Check the tensors of one direction against each other, and give their sizes."""
        sizes = Sizes()
        for role in ("input", "auxiliary input"):
            if role in layer:
                sizes.match(layer[role], role, *self.leading_axes, f"{role} size")
        for role, axes in self.dimensions.items():
            if (operand := layer.get(role)) is None:
                continue
            may_be_flat = self.states_may_be_flat and role.endswith("state")
            if not (may_be_flat and operand.size == sizes["batch"] * sizes[axes[1]]):
                sizes.match(operand, direction + role, *axes)
        sizes.require_some("units", "output size")
        return sizes

    def output_type(
        self, role: str, code: OperandCode, inputs: Sequence[OperandType | None]
    ) -> OperandType:
        states = [x for name, x in self.by_role(inputs).items() if name.endswith("state")]
        return super().output_type(role, code, [*states, *inputs])

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        # Counts the states as well, which are small beside the weights.
        return math.prod(inputs[0].dims[:-1]) * sum(x.size for x in inputs[1:] if x.rank == 2)

    def recurrence(self, b: Builder, layer: Layer[Symbol]) -> Recurrence:
        """Return the cell of one direction, in terms of other operations."""
        raise NotImplementedError


class OverSequence(Recurrent):
    """Runs over [time, batch, size] if `time_major`, else over [batch, time, size]."""

    time_major: bool = False

    method: ClassVar[Method | None] = arguments(final_states=False)

    @property
    def leading_axes(self) -> tuple[str, ...]:
        return ("time", "batch") if self.time_major else ("batch", "time")

    def layer_shapes(self, layer: Layer[OperandType], direction: str = "") -> list[Dims]:
        """The shapes of one direction's output and of its final states."""
        require(self.time_major in (0, 1), f"time major is {self.time_major}; expected 0 or 1")
        sizes = self.measure(layer, direction)
        states = [role for role in self.dimensions if role.endswith("state")]
        width = sizes[self.dimensions[states[0]][1]]
        return [(*layer["input"].dims[:2], width), *(layer[role].dims for role in states)]

    def infer(self, *tensors: OperandType | None) -> list[Shape]:
        return [*self.layer_shapes(self.by_role(tensors))]

    def scan(
        self, b: Builder, tensors: Sequence[Symbol | None], run: Callable[..., list[Symbol]]
    ) -> list[Symbol]:
        """Return the results, with `run`, a method of Recurrence, to go through time."""
        return run(self.recurrence(b, self.by_role(tensors)), b, 1 - self.time_major, False)

    @decomposition(exact=always)
    def as_loop(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol] | None:
        if tensors[0].type.dims[1 - self.time_major] == 1:
            return None
        return stored_as(b, self.scan(b, tensors, Recurrence.loop), out)

    @decomposition(exact=always)
    def unrolled(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol] | None:
        length = tensors[0].type.dims[1 - self.time_major]
        if not 0 < length <= _MAX_UNROLLED_STEPS:
            return None
        return stored_as(b, self.scan(b, tensors, Recurrence.unrolled), out)


class Bidirectional(OverSequence):
    """One layer runs forward in time and another backward.

    With auxiliary weights, both add the auxiliary input's product to the input's. Without them,
    an auxiliary input takes the input's place in the backward layer.
    """

    merge_outputs: bool = False

    def layers(self, tensors: Sequence[_Operand | None]) -> list[Layer[_Operand]]:
        """The forward layer's tensors and the backward layer's, with no direction in a role."""
        given = self.by_role(tensors)
        forward, backward = (
            {role.removeprefix(own): x for role, x in given.items() if not role.startswith(other)}
            for own, other in (DIRECTIONS, DIRECTIONS[::-1])
        )
        if "auxiliary input" in given and not _has_auxiliary_weights(given):
            del forward["auxiliary input"]
            backward["input"] = backward.pop("auxiliary input")
        return [forward, backward]

    def infer(self, *tensors: OperandType | None) -> list[Shape]:
        layers = self.layers(tensors)
        for layer, direction in zip(layers, DIRECTIONS, strict=True):
            require(
                ("auxiliary input" in layer) == _has_auxiliary_weights(layer),
                f"the {direction}layer lacks the auxiliary input or its auxiliary weights;"
                " expected the input and the weights of both directions, or no such weights",
            )
        (forward, *forward_states), (backward, *backward_states) = map(
            self.layer_shapes, layers, DIRECTIONS
        )
        require(
            forward[:2] == backward[:2],
            f"the auxiliary input is {layers[1]['input']}; expected the time and the batch of"
            f" the input {layers[0]['input']}",
        )
        merged = (*forward[:2], forward[2] + backward[2])
        outputs = [merged] if self.merge_outputs else [forward, backward]
        return [*outputs, *forward_states, *backward_states]

    def scan(
        self, b: Builder, tensors: Sequence[Symbol | None], run: Callable[..., list[Symbol]]
    ) -> list[Symbol]:
        (forward, *forward_states), (backward, *backward_states) = (
            run(self.recurrence(b, layer), b, 1 - self.time_major, is_backward)
            for layer, is_backward in zip(self.layers(tensors), (False, True), strict=True)
        )
        outputs = (
            [b.concatenation(forward, backward, axis=2)]
            if self.merge_outputs
            else [forward, backward]
        )
        return [*outputs, *forward_states, *backward_states]


def _has_auxiliary_weights(layer: Layer[_Operand]) -> bool:
    return any("auxiliary" in role and role.endswith("weights") for role in layer)


_HIDDEN_STATE = tensor("hidden state")
_RNN_LAYER = (tensor("weights"), tensor("recurrent weights"), tensor("bias"), _HIDDEN_STATE)


class RnnCell(Recurrent):
    """state = activation(input @ weights.T + state @ recurrent_weights.T + bias)."""

    activation: CellActivation = CellActivation.TANH

    dimensions: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "weights": ("units", "input size"),
        "auxiliary weights": ("units", "auxiliary input size"),
        "recurrent weights": ("units", "units"),
        "bias": ("units",),
        "hidden state": ("batch", "units"),
    }

    def recurrence(self, b: Builder, layer: Layer[Symbol]) -> Recurrence:
        layer = {role: b.convert(x, REAL) for role, x in layer.items()}
        drive = product(b, layer["input"], layer["weights"], layer["bias"])
        if "auxiliary input" in layer:
            drive = b.add(drive, product(b, layer["auxiliary input"], layer["auxiliary weights"]))

        def step(drive: Symbol, state: Symbol) -> list[Symbol]:
            total = b.add(drive, product(b, state, layer["recurrent weights"]))
            return [activated(b, total, self.activation)]

        state = b.reshape(layer["hidden state"], shape=(-1, layer["bias"].type.size))
        return Recurrence(drive, [state], step)


class Rnn(RnnCell, code=OperationCode.RNN):
    """One step of a fully connected recurrent layer. Its output is also its new state."""

    forms = (Form((INPUT, *_RNN_LAYER, CELL_ACTIVATION), (tensor("new hidden state"), OUTPUT)),)

    def infer(self, *tensors: OperandType) -> list[Shape]:
        sizes = self.measure(self.by_role(tensors))
        return [(sizes["batch"], sizes["units"])] * 2

    @decomposition(exact=always)
    def as_products(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol]:
        (state,) = self.recurrence(b, self.by_role(tensors)).once()
        return stored_as(b, [state, state], out)


class UnidirectionalSequenceRnn(
    RnnCell, OverSequence, code=OperationCode.UNIDIRECTIONAL_SEQUENCE_RNN, level=3
):
    """A fully connected recurrent layer over a sequence."""

    forms = tuple(
        Form((INPUT, *_RNN_LAYER, CELL_ACTIVATION, scalar("time_major")), outputs, level)
        for outputs, level in (((OUTPUT,), 3), ((OUTPUT, tensor("final hidden state")), 4))
    )
    states_may_be_flat = False


class BidirectionalSequenceRnn(
    RnnCell, Bidirectional, code=OperationCode.BIDIRECTIONAL_SEQUENCE_RNN, level=3
):
    """Two fully connected recurrent layers over a sequence, one in each direction."""

    forms = bidirectional_forms(
        before=(
            INPUT,
            *prefixed(_RNN_LAYER, *DIRECTIONS),
            AUXILIARY_INPUT,
            *prefixed([tensor("auxiliary weights", optional=True)], *DIRECTIONS),
            CELL_ACTIVATION,
            flag("time_major"),
        ),
        after=(),
        states=[_HIDDEN_STATE],
    )
    states_may_be_flat = False


_SVDF_LAYER = (tensor("feature weights"), tensor("time weights"), tensor("bias", optional=True))
_SVDF_INPUTS = (INPUT, *_SVDF_LAYER, tensor("state"), scalar("rank"), CELL_ACTIVATION)


class Svdf(Op, code=OperationCode.SVDF):
    """Filters the input's features, then each feature's recent past; `rank` filters make a unit.

    The state [batch, filters * memory] holds that past, oldest first.
    """

    rank: int = 1
    activation: CellActivation = CellActivation.NONE

    forms = (Form(_SVDF_INPUTS, (tensor("new state"), OUTPUT)),)
    types = typings(*FLOATS)
    method = arguments(bias=REQUIRED)

    def infer(
        self,
        x: OperandType,
        feature_weights: OperandType,
        time_weights: OperandType,
        bias: OperandType | None,
        state: OperandType,
    ) -> list[Shape]:
        sizes = Sizes()
        sizes.match(x, "input", "batch", "input size")
        sizes.match(feature_weights, "feature weights", "filters", "input size")
        sizes.match(time_weights, "time weights", "filters", "memory")
        sizes.require_some("memory")
        batch, filters = sizes["batch"], sizes["filters"]
        require(
            self.rank > 0 and filters % self.rank == 0,
            f"the rank is {self.rank}; expected a divisor of the {filters} filters",
        )
        sizes.update({"units": filters // self.rank, "filters * memory": time_weights.size})
        if bias is not None:
            sizes.match(bias, "bias", "units")
        if state.size != batch * time_weights.size:
            sizes.match(state, "state", "batch", "filters * memory")
        return [(batch, time_weights.size), (batch, sizes["units"])]

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        return inputs[0].dims[0] * (inputs[1].size + inputs[2].size)

    @decomposition()
    @in_float32
    def as_products(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol]:
        x, feature_weights, time_weights, bias, state = tensors
        (batch, units), (filters, memory) = out[1].dims, time_weights.type.dims
        history = b.reshape(product(b, x, feature_weights), shape=(batch, filters, 1))
        if memory > 1:
            past = b.reshape(state, shape=(batch, filters, memory))
            past = b.slice(past, begin=(0, 0, 0), size=(-1, -1, memory - 1))
            history = b.concatenation(past, history, axis=2)
        filtered = b.reshape(b.mul(history, time_weights), shape=(batch, units, -1))
        total = b.reduce_sum(filtered, axes=(2,))
        padded = b.pad(history, paddings=((0, 0), (0, 0), (0, 1)))
        new_state = b.reshape(
            b.slice(padded, begin=(0, 0, 1), size=(-1, -1, -1)), shape=(batch, -1)
        )
        return [new_state, activated(b, b.add(total, bias) if bias else total, self.activation)]
