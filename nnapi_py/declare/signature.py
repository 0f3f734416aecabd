"""Matches an operand list to a signature, and finds the feature level that it needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.text import one_of
from nnapi_py.core.types import ELEMENTS, OperandTypes
from nnapi_py.declare.dtypes import Typing
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import Slot, spread

Codes: TypeAlias = tuple[OperandCode, ...]


class Need(NamedTuple):
    """A feature level, and the reason why it is needed."""

    level: int
    reason: str


class Signature(NamedTuple):
    """A form and a typing, with a slot for each operand."""

    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    typing: Typing
    form_level: int

    @property
    def slots(self) -> tuple[Slot, ...]:
        """The inputs' slots, then the outputs'."""
        return self.inputs + self.outputs

    @property
    def level(self) -> int:
        """The lowest feature level that has this form and this typing."""
        codes = filter(None, map(self.typing.code, self.slots))
        return max(self.form_level, self.typing.level, *(ELEMENTS[code].level for code in codes))

    @property
    def is_nnapi(self) -> bool:
        """Whether any feature level of NNAPI has this signature."""
        return self.level < BEYOND_NNAPI

    def label(self, position: int) -> str:
        """'input 1 (filter)', for a position among the inputs and then the outputs."""
        count = len(self.inputs)
        place = f"input {position}" if position < count else f"output {position - count}"
        return f"{place} ({self.slots[position].role})"

    def with_roles(self, complaint: str) -> str:
        """A rule's complaint, with the role after each 'input 1' that it is about."""
        return re.sub(r"\binput (\d+)(?= is )", lambda found: self.label(int(found[1])), complaint)

    def agreement(self, codes: Codes) -> int:
        """Return how many leading `codes` match this signature."""
        for position, (slot, code) in enumerate(zip(self.slots, codes, strict=True)):
            if self.typing.code(slot) not in (code, None):
                return position
        return len(codes)


def match(kind: type[Op], inputs: OperandTypes, outputs: OperandTypes) -> Signature:
    """The signature that these operands have, within NNAPI or beyond it."""
    return _match(kind, _codes(inputs), _codes(outputs))[0]


def need(kind: type[Op], inputs: OperandTypes, outputs: OperandTypes) -> Need:
    """The lowest feature level whose `addOperation` accepts these operands."""
    signature, highest = _match(kind, _codes(inputs), _codes(outputs))
    for position, (slot, operand) in enumerate(
        zip(signature.slots, (*inputs, *outputs), strict=True)
    ):
        if slot.ranks is not None and operand.shape and len(operand.shape) not in slot.ranks:
            allowed = one_of(rank for rank in slot.ranks if rank)
            found = f"{signature.label(position)} is {operand}, of rank {len(operand.shape)}"
            return Need(BEYOND_NNAPI, f"{found}; expected rank {allowed}")
    for rule, lifted_at in kind.limits:
        if lifted_at > highest.level and (complaint := rule(inputs, outputs)):
            highest = Need(lifted_at, signature.with_roles(complaint))
    return highest


def _codes(operands: OperandTypes) -> Codes:
    return tuple([operand.code for operand in operands])


def _search(kind: type[Op], inputs: Codes, outputs: Codes) -> tuple[Signature, Need]:
    codes = inputs + outputs
    candidates = list(_signatures(kind, len(inputs), len(outputs)))
    standard = [signature for signature in candidates if signature.is_nnapi]
    for signature in standard:
        if signature.agreement(codes) == len(codes):
            return signature, max(_needs(kind, signature, codes), key=lambda need: need.level)
    beyond = next((each for each in candidates if each.agreement(codes) == len(codes)), None)
    if beyond and kind.code is None:
        return beyond, Need(BEYOND_NNAPI, "NNAPI has no such operation")
    if standard or (candidates and kind.code is None):
        complaint = _wrong_type(standard or candidates, codes)
    else:
        mistyped = beyond and _wrong_type_in_prefix(kind, beyond, inputs, outputs)
        complaint = mistyped or _wrong_count(kind, len(inputs), len(outputs))
    if beyond:
        return beyond, Need(BEYOND_NNAPI, complaint)
    raise BadDataError(complaint)


_match: Callable[[type[Op], Codes, Codes], tuple[Signature, Need]] = lru_cache(4096)(_search)  # type: ignore[assignment]


def _signatures(kind: type[Op], input_count: int, output_count: int) -> Iterator[Signature]:
    for form in kind.forms:
        inputs, outputs = spread(form.inputs, input_count), spread(form.outputs, output_count)
        if inputs is not None and outputs is not None:
            yield from (Signature(inputs, outputs, typing, form.level) for typing in kind.types)


def _needs(kind: type[Op], signature: Signature, codes: Codes) -> Iterator[Need]:
    exists = kind.level < BEYOND_NNAPI
    yield Need(
        kind.level,
        "earlier levels lack this operation" if exists else "NNAPI has no such operation",
    )
    for position, code in enumerate(codes):
        yield Need(ELEMENTS[code].level, f"{signature.label(position)} is {code.name}")
    yield Need(signature.typing.level, f"{signature.label(0)} is {codes[0].name}")
    yield Need(signature.form_level, f"it has the form with {len(signature.inputs)} inputs")


def _wrong_type(candidates: Sequence[Signature], codes: Codes) -> str:
    position = max(signature.agreement(codes) for signature in candidates)
    closest = [signature for signature in candidates if signature.agreement(codes) == position]
    wanted = (signature.typing.code(signature.slots[position]) for signature in closest)
    names = one_of(code.name for code in wanted if code is not None)
    return f"{closest[0].label(position)} is {codes[position].name}; expected {names}"


def _wrong_type_in_prefix(kind: type[Op], beyond: Signature, inputs: Codes, outputs: Codes) -> str:
    """What is wrong with the types even without the parameters that NNAPI lacks, if anything."""
    for count in (len(form.inputs) for form in kind.forms):
        prefixes = _signatures(kind, count, len(outputs))
        standard = [x for x in prefixes if x.is_nnapi and x.inputs == beyond.inputs[:count]]
        codes = inputs[:count] + outputs
        if standard and all(signature.agreement(codes) < len(codes) for signature in standard):
            return _wrong_type(standard, codes)
    return ""


def _wrong_count(kind: type[Op], input_count: int, output_count: int) -> str:
    forms = [form for form in kind.forms if form.level < BEYOND_NNAPI] or kind.forms
    side, count, lists = "input", input_count, [form.inputs for form in forms]
    if fitting := [form for form in forms if spread(form.inputs, input_count) is not None]:
        side, count, lists = "output", output_count, [form.outputs for form in fitting]
    lists.sort(key=len)
    counts = one_of(f"{'at least ' * any(s.many for s in slots)}{len(slots)}" for slots in lists)
    nearest = min(lists, key=lambda slots: abs(len(slots) - count))
    roles = ", ".join(slot.role for slot in nearest)
    return f"the {side} count is {count}; expected {counts} ({len(nearest)} are: {roles})"
