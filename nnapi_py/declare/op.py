"""The base class of operations, and the registry of all of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias, cast, dataclass_transform

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.derived_types import spanning
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Decomposition
from nnapi_py.declare.dtypes import Typing
from nnapi_py.declare.slots import Form

# Checks an operation's input and output types, and returns an error message or None.
Rule: TypeAlias = Callable[[OperandTypes, OperandTypes], str | None]

BY_NAME: dict[str, type[Op]] = {}
BY_CODE: dict[int, type[Op]] = {}

# In place of a default: the argument has none.
REQUIRED = object()
# In place of a default: the field is not an argument.
HIDDEN = object()


class Limit(NamedTuple):
    """A rule of `addOperation`, which Android dropped at `lifted_at` or never did."""

    rule: Rule
    lifted_at: int = BEYOND_NNAPI


class Method(NamedTuple):
    """An operation's method on `nn.Model`: what follows the tensors by position, and defaults."""

    positional: tuple[str, ...]
    defaults: Mapping[str, object]


def arguments(*positional: str, **defaults: object) -> Method:
    """Describe a method. Without `positional`, the fields that have no default are positional.

    Naming `dtype`, `quantization` or `final_states` adds that argument, which describes the
    results. A `quantization` of "same" is the input's, and None makes the caller give one.
    """
    return Method(positional, defaults)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Op:
    """The base class of operations. Each subclass is a frozen dataclass of its parameters.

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
    # The same, but only for models built through the C API: the kernel has no such limit.
    android_checks: ClassVar[Sequence[Rule]] = ()
    # Whether Android computes it when an input has no elements.
    accepts_empty: ClassVar[bool] = False
    # False if the result follows from the inputs' shapes alone.
    reads_values: ClassVar[bool] = True
    # True if only the kernel can tell the output shapes, for which `infer` gives None.
    sizes_depend_on_values: ClassVar[bool] = False
    # False if it has to run every time, even on constants.
    is_pure: ClassVar[bool] = True
    # Whether `infer` and the kernel return one result, rather than a list.
    has_one_output: ClassVar[bool] = True
    # The real numbers that a quantised result spans, if the operation prescribes them.
    output_range: ClassVar[tuple[int, int] | None] = None
    # The axis of the weights, if it has any, along which the output channels lie.
    output_channel_axis: ClassVar[int] = 0
    # Its method on `nn.Model`, if it has one.
    method: ClassVar[Method | None] = arguments()
    # Its methods under `@decomposition()`, and then those that it inherits.
    decompositions: ClassVar[tuple[Decomposition, ...]] = ()

    _defaults: ClassVar[dict[str, object]]
    _own_decompositions: ClassVar[list[Decomposition]]

    def __init_subclass__(
        cls, code: OperationCode | None = None, name: str = "", level: int = 0
    ) -> None:
        # Generating these methods for each class would slow the import down, so all share them.
        dataclass(init=False, repr=False, eq=False, match_args=False, kw_only=True)(cls)
        cls._defaults = {field.name: field.default for field in fields(cast("Any", cls))}
        cls.code = code
        cls.has_one_output = all(
            len(form.outputs) == 1 and not form.outputs[0].many for form in cls.forms
        )
        cls._own_decompositions = [x for x in vars(cls).values() if isinstance(x, Decomposition)]
        cls.decompositions = tuple(
            x for base in cls.__mro__ for x in vars(base).get("_own_decompositions", ())
        )
        if code is not None and code >= OperationCode.OEM_OPERATION:
            cls.method = None  # nnfw's codes repeat operations that have one
        if code is not None:
            cls.name, cls.level = code.name, level or 1
            BY_CODE[code] = BY_NAME[code.name] = cls
        elif name:
            cls.name, cls.level = name, level or BEYOND_NNAPI
            BY_NAME[name] = cls

    def __init__(self, **values: object) -> None:
        vars(self).update(self._defaults, **values)
        if len(vars(self)) > len(self._defaults) or any(x is MISSING for x in vars(self).values()):
            raise TypeError(f"{type(self).__name__} has {[*self._defaults]}; given {[*values]}")

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to {name}")

    def _key(self) -> tuple[object, ...]:
        # -0.0 equals 0.0, but gives other results.
        values = (x if x or str(x) != "-0.0" else "-0.0" for x in vars(self).values())
        return type(self), *values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"

    if TYPE_CHECKING:

        def infer(self, *inputs: Any, **named: Any) -> Shape | list[Shape]:
            """Check the parameters against the tensor inputs' types, and give the output shapes.

            An omitted input is None. A dimension that depends on the values is None too.
            """

    @property
    def output_count(self) -> int:
        """How often an output slot with `many` is repeated."""
        return 1

    def output_type(
        self, role: str, code: OperandCode, inputs: Sequence[OperandType | None]
    ) -> OperandType:
        """Return the default type of a quantised result: by `output_range`, or else an input's."""
        if self.output_range:
            return spanning(code, *self.output_range)
        return next((x for x in inputs if x and x.code is code), OperandType(code, scale=1.0))

    def check_as_android(self, inputs: OperandTypes) -> None:
        """Like `android_checks`, for rules that depend on the parameters. Raise if one fails."""

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        """Return the number of multiply-adds, which is 0 unless it computes dot products."""
        return 0
