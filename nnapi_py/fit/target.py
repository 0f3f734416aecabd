"""What a model is fitted to: a feature level, and perhaps some devices."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST, RELEASES
from nnapi_py.core.types import ELEMENTS
from nnapi_py.declare import signature
from nnapi_py.declare.dtypes import FLOAT16, QUANT8, QUANT8_SIGNED
from nnapi_py.declare.resolution import Deferred
from nnapi_py.declare.slots import T
from nnapi_py.devices.simulated import SimulatedDevice
from nnapi_py.devices.simulation_file import simulated_devices
from nnapi_py.fit import delegate_rules
from nnapi_py.fit.audit import android_level
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ir.spec import OMITTED, Operand
from nnapi_py.ops import Op
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.reshaping import Reshape

_OPERATOR_NAMES = {row.kind: name for name, row in OPERATORS.items()} | {Select: "SELECT"}


class FitTarget(NamedTuple):
    """NNAPI at a feature `level`. With `devices`, one of them has to take each operation.

    With `through_delegate`, operations that TensorFlow Lite's delegate hands over are preferred.
    With `exact`, only rewrites that keep the results are made.
    """

    level: int = LATEST
    devices: Sequence[SimulatedDevice] = ()
    through_delegate: bool = True
    exact: bool = False

    @property
    def has_int8(self) -> bool:
        """Whether the level has int8 tensors, and so do all the devices."""
        levels = [self.level, *(device.feature_level for device in self.devices)]
        types = [device.operand_types or [QUANT8_SIGNED] for device in self.devices]
        return min(levels) >= ELEMENTS[QUANT8_SIGNED].level and all(
            QUANT8_SIGNED in x for x in types
        )

    def objection(
        self, kind: type[Op], inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> str | None:
        """Return why the target does not take an operation with this operand list, or None."""
        level, reason = android_level(kind, inputs, outputs)
        if level > self.level:
            return reason if level > LATEST else f"it needs feature level {level}: {reason}"
        if not self.devices:
            return None
        op = Deferred(kind=kind, signature=_signature(kind, inputs, outputs), android_rules=False)
        reads = [None if x.value is OMITTED else Value(x.type) for x in inputs]
        node = Node(op, reads, [Value(y.type) for y in outputs], 0)
        reasons = []
        for device in self.devices:
            too_old = f"it has feature level {device.feature_level}, and {level} is needed"
            if not (why := too_old if level > device.feature_level else device.decline(node)):
                return None
            reasons.append(f"{device.name}: {why}")
        return "; ".join(reasons)

    def is_delegated(
        self, kind: type[Op], inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        """Whether the delegate, if it is used, hands over the operator for an operation."""
        if not self.through_delegate:
            return True
        types = [x.type for x in (*inputs, *outputs) if x.type.is_tensor and x.value is not OMITTED]
        has_scalar = kind is not Reshape and any(x.shape == () for x in types)
        # LiteRT has scales by channel only beside int8.
        is_unsaveable = types[0].code is QUANT8 and any(x.channels for x in types)
        if has_scalar or is_unsaveable or any(x.code is FLOAT16 for x in types):
            return False
        slots = _signature(kind, inputs, outputs).inputs
        main = next(
            (x for slot, x in zip(slots, inputs, strict=True) if slot.type == T), outputs[0]
        )
        return not delegate_rules.declines(
            _OPERATOR_NAMES.get(kind, ""), main.type.dtype.name, self.level
        )


def make_target(level: object, devices: Path | None = None) -> FitTarget:
    """Return the target for a user's level, and perhaps a file of simulated devices."""
    if not isinstance(level, int) or level not in RELEASES:
        raise BadDataError(f"the feature level is {level!r}; expected 1 to {LATEST}")
    if devices is None:
        return FitTarget(level)
    if not (described := simulated_devices(devices, frozenset(), level)):
        raise BadDataError(f"{devices} describes no device")
    return FitTarget(max(device.feature_level for device in described), described)


def _signature(
    kind: type[Op], inputs: Sequence[Operand], outputs: Sequence[Operand]
) -> signature.Signature:
    return signature.match(kind, [x.type for x in inputs], [y.type for y in outputs])
