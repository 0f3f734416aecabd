"""What there is to generate: each operation in each of its typings."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.levels import BEYOND_NNAPI, LATEST
from nnapi_py.core.types import OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import FLOAT32, Typing
from nnapi_py.declare.signature import Signature
from nnapi_py.declare.slots import Form, Slot, T
from nnapi_py.ops import BY_NAME, Op
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.ops.custom import Opaque
from nnapi_py.ops.window import ImageOp
from nnapi_py.testing.generation.tensors import is_weights
from nnapi_py.testing.generation.values import has_free_values


@dataclass(frozen=True)
class Variant:
    """An operation, one of its typings, and the forms that go with it at some feature level."""

    kind: type[Op]
    typing: Typing
    forms: tuple[Form, ...]

    def code(self, slot: Slot) -> OperandCode:
        """Return the code of a slot's operand. Where any will do, it is the main one."""
        code = self.typing.code(slot)
        return self.typing.codes[T] if code is None else code

    @property
    def weight(self) -> int:
        """Its share of the cases. One IF or WHILE stands for all their types."""
        if issubclass(self.kind, ControlFlow):
            return 8
        operands = max(len(form.inputs) for form in self.forms)
        return min(1 + operands // 3, 4) * (2 if self.typing.codes[T] is FLOAT32 else 1)

    def can_read(self, operand: OperandType) -> bool:
        """Return whether a tensor that is already in a model could be its main input."""
        return operand.code is self._main_code and (
            operand.rank == 4 or not issubclass(self.kind, ImageOp)
        )

    @cached_property
    def _main_code(self) -> OperandCode | None:
        slots = self.forms[0].inputs
        main = main_position(slots)
        if main is None or issubclass(self.kind, ControlFlow) or not has_free_values(slots[main]):
            return None
        return self.code(slots[main])


def main_position(slots: Sequence[Slot]) -> int | None:
    """Return the place of the main input: the first of the main type that is not weights."""
    places = [position for position, slot in enumerate(slots) if slot.parameter is None]
    return min(places, key=lambda i: slots[i].type != T or is_weights(slots[i]), default=None)


def variants(level: int = LATEST, names: Collection[str] = ()) -> list[Variant]:
    """Return the variants of a feature level, or with BEYOND_NNAPI all that this package runs.

    `names` keeps only those operations.
    """
    found: dict[object, Variant] = {}
    for name, kind in sorted(BY_NAME.items()):
        if issubclass(kind, Opaque) or _level(kind) > level or (names and name not in names):
            continue
        for typing in kind.types:
            forms = tuple(
                form
                for form in kind.forms
                if Signature(form.inputs, form.outputs, typing, form.level).level <= level
            )
            variant = Variant(kind, typing, forms)
            codes = [variant.code(slot) for form in forms for slot in form.inputs + form.outputs]
            # Weight formats are for constants, so no device sees a result in one.
            if forms and variant.code(forms[0].outputs[0]) not in WEIGHT_FORMATS:
                found.setdefault((name, *codes), variant)
    return list(found.values())


def _level(kind: type[Op]) -> int:
    """nnfw's operations are in the C API here, but in no Android's."""
    return BEYOND_NNAPI if kind.name.endswith("_EX") else kind.level
