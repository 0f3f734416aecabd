"""The base class of operations, and the register of all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias, dataclass_transform

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.slots import Form, Typing

# Looks at an operation's input and output types, and says what is wrong with them, if anything.
Rule: TypeAlias = Callable[[Sequence[OperandType], Sequence[OperandType]], str | None]

BY_NAME: dict[str, type[Op]] = {}
BY_CODE: dict[int, type[Op]] = {}


class Limit(NamedTuple):
    """A rule of `addOperation`, which Android dropped at `lifted_at` or never did."""

    rule: Rule
    lifted_at: int = BEYOND_NNAPI


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Op:
    """What an operation is. Each subclass is a frozen dataclass of its parameters.

    A subclass with a `code` is an operation of the C API. One with only a `name` is beyond
    NNAPI, and one with neither is a base that others share.
    """

    name: ClassVar[str]
    code: ClassVar[OperationCode | None] = None
    level: ClassVar[int] = 1

    # Any form goes with any typing. List the forms that need the least first.
    forms: ClassVar[Sequence[Form]] = ()
    types: ClassVar[Sequence[Typing]] = ()
    # Applied when the operation is added, to all its operands, whose shapes may be unknown.
    limits: ClassVar[Sequence[Limit]] = ()
    # Applied when it is computed, to its tensors alone, with every shape known.
    checks: ClassVar[Sequence[Rule]] = ()
    # The same, but only for models built through the C API: the kernel could go on.
    android_checks: ClassVar[Sequence[Rule]] = ()
    # Whether Android computes it when an input has no elements.
    accepts_empty: ClassVar[bool] = False
    # False if the result follows from the inputs' shapes alone.
    reads_values: ClassVar[bool] = True
    # True if only the kernel can tell the output shapes, for which `infer` gives None.
    sizes_depend_on_values: ClassVar[bool] = False
    # False if it has to run every time, even on constants.
    is_pure: ClassVar[bool] = True
    # Whether `infer` and the kernel deal in one result, rather than a list.
    has_one_output: ClassVar[bool] = True

    def __init_subclass__(
        cls, code: OperationCode | None = None, name: str = "", level: int = 0
    ) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        cls.code = code
        cls.has_one_output = all(
            len(form.outputs) == 1 and not form.outputs[0].many for form in cls.forms
        )
        if code is not None:
            cls.name, cls.level = code.name, level or 1
            BY_CODE[code] = BY_NAME[code.name] = cls
        elif name:
            cls.name, cls.level = name, level or BEYOND_NNAPI
            BY_NAME[name] = cls

    if TYPE_CHECKING:

        def infer(self, *inputs: Any, **named: Any) -> Shape | list[Shape]:
            """Check the parameters against the tensor inputs' types, and give the output shapes.

            An omitted input is None. A dimension that depends on the values is None too.
            """

    def check_as_android(self, inputs: Sequence[OperandType]) -> None:
        """Like `android_checks`, for what depends on the parameters too. It raises."""

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        """The products that it sums; 0 unless it is built on dot products."""
        return 0
