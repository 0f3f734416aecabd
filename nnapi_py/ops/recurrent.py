"""What recurrent layers share, and the simple ones: RNN and SVDF.

These operations have up to 56 tensors, so they go by role rather than by position.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import ClassVar, TypeAlias, TypeVar

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOATS, typings
from nnapi_py.declare.op import REQUIRED, Method, Op, arguments
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, OUTPUT, Form, Parameter, Slot, flag, scalar, tensor

_Operand = TypeVar("_Operand")
# The tensors of a layer that runs in one direction, by role, without those that are omitted.
Layer: TypeAlias = Mapping[str, _Operand]

DIRECTIONS = ("forward ", "backward ")


class CellActivation(IntEnum):
    """The function that a recurrent cell applies. The first four are those of FuseCode."""

    NONE = 0
    RELU = 1
    RELU1 = 2
    RELU6 = 3
    TANH = 4
    SIGMOID = 6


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


class Rnn(RnnCell, code=OperationCode.RNN):
    """One step of a fully connected recurrent layer. Its output is also its new state."""

    forms = (Form((INPUT, *_RNN_LAYER, CELL_ACTIVATION), (tensor("new hidden state"), OUTPUT)),)

    def infer(self, *tensors: OperandType) -> list[Shape]:
        sizes = self.measure(self.by_role(tensors))
        return [(sizes["batch"], sizes["units"])] * 2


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
