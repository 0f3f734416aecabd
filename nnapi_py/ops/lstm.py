"""Long short-term memory in floating point, and the operands that all LSTMs have."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import FLOATS, typings
from nnapi_py.declare.recurrence import Recurrence
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, OUTPUT, B, Form, Slot, W, flag, real, tensor
from nnapi_py.ops import recurrent
from nnapi_py.ops.fixed_point import clamped
from nnapi_py.ops.recurrent import (
    DIRECTIONS,
    Layer,
    OverSequence,
    activated,
    prefixed,
    product,
    stored_as,
)

GATES = ("input", "forget", "cell", "output")
C = "C"  # the type of the cell state, and of the weights that multiply element by element

# The roles of what each gate has one of.
INPUT_WEIGHTS = "input to {} weights"
AUXILIARY_WEIGHTS = "auxiliary input to {} weights"
RECURRENT_WEIGHTS = "recurrent to {} weights"
PEEPHOLE = "cell to {} weights"
BIAS = "{} gate bias"
LAYER_NORM = "{} layer norm weights"

LAYER_NORM_EPSILON = 1e-8

_PEEPHOLE_GATES = ("input", "forget", "output")


def roles(pattern: str, gates: Sequence[str] = GATES) -> list[str]:
    """The role that `pattern` has in each gate."""
    return [pattern.format(gate) for gate in gates]


def clipped(b: Builder, x: Symbol, limit: float) -> Symbol:
    """Return `x` held within `limit` of zero. A limit of 0 is none."""
    return clamped(b, x, -limit, limit) if limit > 0 else x


def _of_gates(pattern: str, type: str, optional: Sequence[str] = GATES[:1]) -> tuple[Slot, ...]:
    gates = _PEEPHOLE_GATES if pattern == PEEPHOLE else GATES
    return tuple(tensor(pattern.format(gate), type, optional=gate in optional) for gate in gates)


WEIGHTS = (
    *_of_gates(INPUT_WEIGHTS, W),
    *_of_gates(RECURRENT_WEIGHTS, W),
    *_of_gates(PEEPHOLE, C, optional=GATES),
    *_of_gates(BIAS, B),
    tensor("projection weights", W, optional=True),
    tensor("projection bias", B, optional=True),
)
STATES = (tensor("output state"), tensor("cell state", C))
LAYER_NORMS = _of_gates(LAYER_NORM, C, optional=GATES)
CLIPS = (real("cell_clip"), real("projection_clip"))


class LstmCell(recurrent.Recurrent):
    """The cell of every LSTM. Omitted tensors choose the variant.

    Without an input gate, one minus the forget gate stands for it. The peepholes (the cell-to-gate
    weights), the layer normalisation and the projection are optional. A clip of 0 clips nothing.
    """

    cell_clip: float = 0.0
    projection_clip: float = 0.0

    dimensions: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **dict.fromkeys(roles(INPUT_WEIGHTS), ("units", "input size")),
        **dict.fromkeys(roles(AUXILIARY_WEIGHTS), ("units", "auxiliary input size")),
        **dict.fromkeys(roles(RECURRENT_WEIGHTS), ("units", "output size")),
        **dict.fromkeys(roles(PEEPHOLE) + roles(BIAS) + roles(LAYER_NORM), ("units",)),
        "projection weights": ("output size", "units"),
        "projection bias": ("output size",),
        "output state": ("batch", "output size"),
        "cell state": ("batch", "units"),
    }
    # Some of Android's LSTMs refuse a negative clip and a bias with no projection. Others go on.
    refuses_unused: ClassVar[bool] = False

    @staticmethod
    def gates(layer: Layer[object]) -> Sequence[str]:
        """The gates that have weights."""
        return GATES if INPUT_WEIGHTS.format("input") in layer else GATES[1:]

    def measure(self, layer: Layer[OperandType], direction: str = "") -> Sizes:
        self._check_variant(layer, direction)
        sizes = super().measure(layer, direction)
        require(
            "projection weights" in layer or sizes["output size"] == sizes["units"],
            f"the {direction}output size is {sizes['output size']}; without projection weights,"
            f" expected the {sizes['units']} units",
        )
        return sizes

    def _check_variant(self, layer: Layer[OperandType], direction: str) -> None:
        def needs(given: Sequence[str], needed: Sequence[str]) -> None:
            cause = next((role for role in given if role in layer), None)
            missing = next((role for role in needed if role not in layer), None)
            if cause and missing:
                raise OpFailedError(
                    f"the {direction}{missing} tensor is omitted; expected it with the {cause}"
                )

        gates = self.gates(layer)
        input_gate = [role.format("input") for role in (INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIAS)]
        needs(
            [*input_gate, LAYER_NORM.format("input"), AUXILIARY_WEIGHTS.format("input")], input_gate
        )
        needs(roles(PEEPHOLE), roles(PEEPHOLE, [gate for gate in gates if gate != "cell"]))
        for pattern in (LAYER_NORM, AUXILIARY_WEIGHTS):
            needs(roles(pattern), roles(pattern, gates))
        if self.refuses_unused:
            needs(["projection bias"], ["projection weights"])
            for role, clip in (("cell", self.cell_clip), ("projection", self.projection_clip)):
                require(clip >= 0, f"the {role} clip is {clip}; expected 0 or more")

    def joined(self, b: Builder, layer: Layer[Symbol], pattern: str) -> Symbol:
        """Return the tensors that the gates have in this role, one gate's rows after another's."""
        return b.concatenation(*(layer[role] for role in roles(pattern, self.gates(layer))))

    def by_gate(self, b: Builder, layer: Layer[Symbol], sums: Symbol) -> dict[str, Symbol]:
        """Return each gate's columns of a product with `joined` weights."""
        gates = self.gates(layer)
        return dict(zip(gates, b.split(sums, axis=1, count=len(gates)), strict=True))

    def states(self, b: Builder, layer: Layer[Symbol]) -> list[Symbol]:
        """Return the output state and the cell state, each with a row for each sample."""
        units, output_size = layer[RECURRENT_WEIGHTS.format("output")].type.dims
        widths = {"output state": output_size, "cell state": units}
        return [b.reshape(layer[role], shape=(-1, width)) for role, width in widths.items()]


class FloatLstmCell(LstmCell):
    """`activation` is that of the cell gate and of the cell's way out. The others are sigmoids."""

    activation: recurrent.CellActivation = recurrent.CellActivation.TANH

    types = tuple(typing for code in FLOATS for typing in typings(code, C=code))

    def recurrence(self, b: Builder, layer: Layer[Symbol]) -> Recurrence:
        layer = {role: b.convert(x, REAL) for role, x in layer.items()}
        is_normalized = LAYER_NORM.format("output") in layer
        biases = None if is_normalized else self.joined(b, layer, BIAS)
        drive = product(b, layer["input"], self.joined(b, layer, INPUT_WEIGHTS), biases)
        if auxiliary := layer.get("auxiliary input"):
            drive = b.add(drive, product(b, auxiliary, self.joined(b, layer, AUXILIARY_WEIGHTS)))
        recurrent_weights = self.joined(b, layer, RECURRENT_WEIGHTS)

        def step(drive: Symbol, output: Symbol, cell: Symbol) -> list[Symbol]:
            sums = self.by_gate(b, layer, b.add(drive, product(b, output, recurrent_weights)))

            def gate(name: str, cell: Symbol) -> Symbol:
                total = sums[name]
                if peephole := layer.get(PEEPHOLE.format(name)):
                    total = b.add(total, b.mul(cell, peephole))
                if is_normalized:
                    scaled = b.mul(_normalized(b, total), layer[LAYER_NORM.format(name)])
                    total = b.add(scaled, layer[BIAS.format(name)])
                return activated(b, total, self.activation) if name == "cell" else b.logistic(total)

            forget = gate("forget", cell)
            admit = gate("input", cell) if "input" in sums else b.sub(1, forget)
            cell = b.add(b.mul(forget, cell), b.mul(admit, gate("cell", cell)))
            cell = clipped(b, cell, self.cell_clip)
            output = b.mul(gate("output", cell), activated(b, cell, self.activation))
            if projection := layer.get("projection weights"):
                output = product(b, output, projection, layer.get("projection bias"))
                output = clipped(b, output, self.projection_clip)
            return [output, cell]

        return Recurrence(drive, self.states(b, layer), step)


def _normalized(b: Builder, x: Symbol) -> Symbol:
    deviation = b.sub(x, b.mean(x, axes=(1,), keep_dims=True))
    variance = b.mean(b.mul(deviation, deviation), axes=(1,), keep_dims=True)
    return b.mul(deviation, b.rsqrt(b.add(variance, LAYER_NORM_EPSILON)))


_INPUTS = (INPUT, *WEIGHTS, *STATES, recurrent.CELL_ACTIVATION, *CLIPS)
_STEP = Form(_INPUTS, (tensor("scratch"), *prefixed(STATES, "new "), OUTPUT))


class Lstm(FloatLstmCell, code=OperationCode.LSTM):
    """One step of an LSTM. The scratch output is a driver's working memory, and holds no result."""

    forms = (_STEP, _STEP.extended(*LAYER_NORMS, level=3))
    refuses_unused = True

    def infer(self, *tensors: OperandType | None) -> list[Shape]:
        layer = self.by_role(tensors)
        sizes = self.measure(layer)
        batch, units = sizes["batch"], sizes["units"]
        output = (batch, sizes["output size"])
        return [(batch, units * len(self.gates(layer))), output, (batch, units), output]

    @decomposition(exact=always)
    def as_products(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol]:
        output, cell = self.recurrence(b, self.by_role(tensors)).once()
        scratch = b.broadcast_to(b.constant([0], out[0]), shape=out[0].dims)
        return stored_as(b, [scratch, output, cell, output], out)


class UnidirectionalSequenceLstm(
    FloatLstmCell, OverSequence, code=OperationCode.UNIDIRECTIONAL_SEQUENCE_LSTM, level=3
):
    """An LSTM over a sequence."""

    forms = tuple(
        Form((*_INPUTS, flag("time_major"), *LAYER_NORMS), (OUTPUT, *finals), level)
        for finals, level in (((), 3), (prefixed(STATES, "final "), 4))
    )
    states_may_be_flat = False


class BidirectionalSequenceLstm(
    FloatLstmCell, recurrent.Bidirectional, code=OperationCode.BIDIRECTIONAL_SEQUENCE_LSTM, level=3
):
    """Two LSTMs over a sequence, one in each direction."""

    forms = recurrent.bidirectional_forms(
        before=(
            INPUT,
            *prefixed(WEIGHTS, *DIRECTIONS),
            *prefixed(STATES, *DIRECTIONS),
            recurrent.AUXILIARY_INPUT,
            *prefixed(_of_gates(AUXILIARY_WEIGHTS, W, optional=GATES), *DIRECTIONS),
            recurrent.CELL_ACTIVATION,
            *CLIPS,
        ),
        after=(flag("time_major"), *prefixed(LAYER_NORMS, *DIRECTIONS)),
        states=STATES,
    )
    refuses_unused = True
