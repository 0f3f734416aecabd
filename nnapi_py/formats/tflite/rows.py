"""What a row of the operator table says, and how a regular operator is read by it."""

from collections.abc import Callable, Mapping, Sequence
from enum import EnumType
from typing import Any, NamedTuple, TypeAlias, cast

from nnapi_py.core.codes import PaddingCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.declare.slots import N, Slot
from nnapi_py.formats.tflite.call import INT32_RANGE, REAL, Call
from nnapi_py.formats.tflite.tensors import NARROW_RANGES
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.conversion import RoundToBfloat16

# By the number that the schema gives each.
PADDINGS = (PaddingCode.SAME, PaddingCode.VALID)

# Options that need no reading. Any other that is set and not read is refused.
REDUNDANT_OPTIONS = {
    # The operands' types or counts say the same.
    *("inDataType", "outDataType", "outType", "outputType", "idxOutType", "quantizedBiasType"),
    *("numSplits", "valuesCount", "newShape", "diagonalRecurrentTensors"),
    # These choose between ways to the same result, to within rounding.
    *("potScaleInt16", "asymmetricQuantizeInputs"),
    *("indicesAreSorted", "uniqueIndices", "validateIndices"),
}
# Integers of under 8 bits are held in 8, and only these operators keep to their range.
_NARROW_RESULTS = """
    BROADCAST_TO CONCATENATION DENSIFY DYNAMIC_UPDATE_SLICE EXPAND_DIMS GATHER GATHER_ND PACK
    QUANTIZE RESHAPE SLICE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK
"""


class Options(NamedTuple):
    """The schema's table of an operator's options, and which option holds each field.

    A field that is a tuple has an option for each member.
    """

    table: str = ""
    fields: Mapping[str, Sequence[str]] = {}


def options(table: str, **fields: Sequence[str]) -> Options:
    """Describe the schema's table `<table>Options`."""
    return Options(f"{table}Options", fields)


class Row(NamedTuple):
    """An operator of the file format and the operation that it is, for reading and for writing.

    `inputs` names each of the operator's inputs, by a tensor's role or by a field. By default they
    are the operation's tensors. `read` reads an operator that departs from its row in some case,
    or that is no single operation and so has no `kind`.
    """

    operator: str
    kind: type[Op] | None = None
    inputs: tuple[str, ...] = ()
    options: Options = Options()
    read: "Reader | None" = None

    def translate(self, call: Call) -> None:
        """Append what the operator computes to the model."""
        if self.read:
            self.read(call, self)
        else:
            self.append(call)
        for name in call.options.unread:
            if name not in REDUNDANT_OPTIONS:
                raise BadDataError(f"its option {name} is set, which this library does not have")
        for index in call.operator.outputs:
            tensor = call.scope.tensors[index]
            if tensor.element in NARROW_RANGES and self.operator not in _NARROW_RESULTS.split():
                raise BadDataError(f"its result is {tensor.element}; expected 8 bits or more")
            if tensor.element == "BFLOAT16":
                rounded = call.step(RoundToBfloat16(), call.scope.operand(index), like=REAL)
                rounded.name = tensor.name
                call.scope.assign(index, rounded)

    def fields(self, call: Call) -> dict[str, Any]:
        """Return the fields that the operator's options give."""
        return {
            field: _field(call, self.slot(field), names)
            for field, names in self.options.fields.items()
        }

    def op(self, call: Call, **fields: Any) -> Any:
        """Return the operation, with the fields that the options give and then these."""
        return self._kind(**self.fields(call) | fields)

    def append(self, call: Call, **fields: Any) -> None:
        """Append the operation as the row describes it, with these fields in place of its own."""
        slots = self.tensor_slots
        places = {name: position for position, name in enumerate(self.inputs)}
        tensors: list[Operand | None] = []
        for number, slot in enumerate(slots):
            position = places.pop(slot.role, number)
            read = call.optional if slot.optional else call.input
            tensors += call.inputs if slot.many else [read(position)]
        if not (self.inputs or slots[-1].many) and len(call.operator.inputs) > len(slots):
            raise BadDataError(f"it has {len(call.operator.inputs)} inputs; expected {len(slots)}")
        # A tensor's type may fix that of the indexes. Otherwise they are narrowed to NNAPI's.
        narrows = all(slot.type != N for slot in (*slots, *self._kind.forms[0].outputs))
        computed = {}
        for field, position in places.items():
            slot = self.slot(field)
            if slot.is_scalar and call.input(position).value is None:
                fields[field], computed[field] = 0, call.scalar(position)
            elif slot.is_scalar:
                fields[field] = call.integer(position)
            else:
                read = call.indexes if narrows and slot.type == N else call.input
                fields[field], computed[field] = (), read(position)
        call.add(self.op(call, **fields), tensors, call.outputs, computed)

    @property
    def tensor_slots(self) -> list[Slot]:
        """The slots of the operation's tensors."""
        return [slot for slot in self._kind.forms[0].inputs if slot.parameter is None]

    @property
    def _kind(self) -> type[Op]:
        assert self.kind is not None
        return self.kind

    def slot(self, field: str) -> Slot:
        """Return the slot that a field of the operation comes from."""
        slots = (slot for form in self._kind.forms for slot in form.inputs)
        return next(slot for slot in slots if slot.parameter and slot.parameter.field == field)


Reader: TypeAlias = Callable[[Call, Row], None]


def _field(call: Call, slot: Slot, names: Sequence[str]) -> object:
    assert slot.parameter is not None
    parse, group = slot.parameter.parse, slot.parameter.group
    if not isinstance(names, str):
        members = tuple(call.options[name] for name in names)
        return group(*members) if group else members
    value = call.options[names]
    numbers = value if isinstance(value, tuple) else [value]
    if any(isinstance(number, int) and number not in INT32_RANGE for number in numbers):
        raise BadDataError(f"its option {names} has a number of over 32 bits")
    if parse is PaddingCode:
        if value not in range(len(PADDINGS)):
            raise BadDataError(f"its option {names} is number {value}; expected SAME or VALID")
        return PADDINGS[value]
    if isinstance(parse, EnumType):
        return call.choice(names, cast("Any", parse))
    return parse(value) if slot.is_scalar else value or (None if slot.optional else ())
