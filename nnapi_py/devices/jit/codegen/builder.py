"""Builds one LLVM function as text, from typed values and loops.

LLVM is asked for no optimisation, which would triple the time to compile. What it would have done
is done here: an instruction that is already in scope is not emitted again, and the constant part
of an address is added last, where the CPU does it for nothing.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from ctypes import c_float
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from nnapi_py.devices.jit.codegen.target import Target

HALF, FLOAT, DOUBLE = "half", "float", "double"
BOOL, INT16, INT32, INT64, POINTER = "i1", "i16", "i32", "i64", "ptr"
_FLOAT_SUFFIXES = {HALF: "f16", FLOAT: "f32", DOUBLE: "f64"}


class Type(NamedTuple):
    """A vector of `lanes` elements, or a scalar if that is 0."""

    element: str
    lanes: int = 0

    @cache  # noqa: B019 - there are few types
    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def is_float(self) -> bool:
        """Whether the elements are floating-point numbers."""
        return self.element in _FLOAT_SUFFIXES

    @property
    def suffix(self) -> str:
        """How an intrinsic's name spells it."""
        return f"v{self.lanes}{_FLOAT_SUFFIXES.get(self.element, self.element)}"


class Register:
    """A result or a literal. Python's operators work lane by lane, also with plain numbers.

    With them, a product of floats may be fused with the sum that follows it.
    """

    __slots__ = ("function", "name", "type")

    def __init__(self, function: Function, type: Type, name: str) -> None:
        self.function, self.type, self.name = function, type, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, other: Operand) -> Register:
        """`other`, in this value's type if it is a number."""
        return other if isinstance(other, Register) else self.function.literal(self.type, other)

    def binary(self, instruction: str, other: Operand, result: str = "") -> Register:
        """`instruction` on the two. The result has elements like theirs, or else `result`."""
        given = Type(result, self.type.lanes) if result else self.type
        return self.function.pure(given, f"{instruction} {self}, {self.like(other).name}")

    def _arithmetic(self, name: str, other: Operand) -> Register:
        return self.binary(f"f{name} contract" if self.type.is_float else name, other)

    def __add__(self, other: Operand) -> Register:
        return self if other == 0 else self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Register:
        return self if other == 0 else self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Register:
        return self if other == 1 else self._arithmetic("mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> Register:
        return self.like(other) - self

    def __truediv__(self, other: Operand) -> Register:
        return self.binary("fdiv", other)

    def __rtruediv__(self, other: float) -> Register:
        return self.like(other) / self

    def __and__(self, other: Operand) -> Register:
        return self.binary("and", other)

    def __or__(self, other: Operand) -> Register:
        return self.binary("or", other)

    def __lshift__(self, other: Operand) -> Register:
        return self.binary("shl", other)

    def __rshift__(self, other: Operand) -> Register:
        return self.binary("ashr", other)

    def __neg__(self) -> Register:
        return self.function.pure(self.type, f"fneg {self}")

    def __abs__(self) -> Register:
        return self.intrinsic("fabs")

    def __lt__(self, other: Operand) -> Register:
        return self.binary("fcmp olt" if self.type.is_float else "icmp slt", other, BOOL)

    def __gt__(self, other: Operand) -> Register:
        return self.like(other) < self

    def where(self, condition: Register, otherwise: Operand) -> Register:
        """This in the lanes where `condition` holds."""
        return self.function.pure(self.type, f"select {condition}, {self}, {self.like(otherwise)}")

    def at_least(self, low: Operand) -> Register:
        """The greater of the two. If either is NaN, this one."""
        return self.like(low).where(self < low, self)

    def at_most(self, high: Operand) -> Register:
        """The lesser of the two. If either is NaN, this one."""
        return self.like(high).where(self > high, self)

    def intrinsic(self, name: str, *others: Register) -> Register:
        """One of LLVM's functions of vectors, such as sqrt."""
        return self.function.call(self.type, f"llvm.{name}.{self.type.suffix}", self, *others)

    def cast(self, instruction: str, element: str, lanes: int | None = None) -> Register:
        """Converted by `instruction` to other elements."""
        wanted = Type(element, self.type.lanes if lanes is None else lanes)
        if wanted == self.type:
            return self
        return self.function.pure(wanted, f"{instruction} {self} to {wanted}")

    def shuffle(self, picks: range | list[int], other: Operand = 0) -> Register:
        """The lanes that `picks` name, of this vector followed by `other`."""
        text = f"shufflevector {self}, {self.like(other)}, {self.function.sequence(INT32, picks)}"
        return self.function.pure(Type(self.type.element, len(picks)), text)

    def lane(self, lane: int) -> Register:
        """One element, as a scalar."""
        return self.function.pure(Type(self.type.element), f"extractelement {self}, i32 {lane}")

    def with_lane(self, lane: int, scalar: Register) -> Register:
        """With one element replaced."""
        return self.function.pure(self.type, f"insertelement {self}, {scalar}, i32 {lane}")

    def splat(self, lanes: int) -> Register:
        """A vector with this scalar in each lane."""
        vector = Type(self.type.element, lanes)
        first = self.function.pure(vector, f"insertelement {vector} poison, {self}, i32 0")
        spread = f"shufflevector {first}, {vector} poison, <{lanes} x i32> zeroinitializer"
        return self.function.pure(vector, spread)


Operand: TypeAlias = Register | float


class Offset:
    """A 64-bit integer or a pointer, known at the run, plus a constant that is yet to be added."""

    __slots__ = ("constant", "variable")

    def __init__(self, variable: Register, constant: int = 0) -> None:
        self.variable, self.constant = variable, constant

    def __str__(self) -> str:
        return f"{self.variable.name}+{self.constant}"

    def __add__(self, other: Index) -> Offset:
        if isinstance(other, int):
            return Offset(self.variable, self.constant + other)
        return Offset(self._plus(other.variable), self.constant + other.constant)

    __radd__ = __add__

    def __mul__(self, factor: int) -> Index:
        return Offset(self.variable * factor, self.constant * factor) if factor else 0

    @property
    def value(self) -> Register:
        """The sum."""
        return self._plus(f"i64 {self.constant}") if self.constant else self.variable

    def _plus(self, amount: Register | str) -> Register:
        base = self.variable
        if base.type.element == POINTER:
            return base.function.pure(base.type, f"getelementptr i8, {base}, {amount}")
        return base.function.pure(base.type, f"add {amount}, {base.name}")


Index: TypeAlias = Offset | int


class Source(NamedTuple):
    """A kernel's body, which reads `%arguments` and `%bases`, and the declarations for it."""

    body: str
    declarations: frozenset[str]


class Function:
    """The body of a function, with the declarations that it needs."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.lines: list[str] = ["entry:"]
        self.declarations: set[str] = set()
        self._block = "entry"
        self._known: dict[Hashable, Any] = {}

    def finish(self) -> Source:
        """The text, which is the same for kernels that do the same. Nothing more can be built."""
        source = Source("\n".join(self.lines), frozenset(self.declarations))
        vars(self).clear()  # its values point back at it, so all would wait for the collector
        return source

    def effect(self, instruction: str) -> None:
        """Emit an instruction that gives no result."""
        self.lines.append(instruction)

    def pure(self, type: Type, instruction: str) -> Register:
        """The result of an instruction. Loads are pure: no kernel reads what it has written."""
        value: Register | None = self._known.get(instruction)
        if value is None:
            value = self._known[instruction] = Register(self, type, f"%v{len(self.lines)}")
            self.lines.append(f"{value.name} = {instruction}")
        return value

    def remember(self, key: Hashable, make: Callable[[], Register]) -> Register:
        """What `make` gave for this key, if that is still in scope."""
        value: Register | None = self._known.get(key)
        if value is None:
            value = self._known[key] = make()
        return value

    def call(self, result: Type, name: str, *arguments: Register) -> Register:
        """The result of an intrinsic."""
        return self.pure(result, self._invocation(result, name, arguments))

    def perform(self, name: str, *arguments: Register) -> None:
        """Call an intrinsic for its effect."""
        self.effect(self._invocation(Type("void"), name, arguments))

    def _invocation(self, result: Type, name: str, arguments: tuple[Register, ...]) -> str:
        types = ", ".join([str(argument.type) for argument in arguments])
        self.declarations.add(f"declare {result} @{name}({types})")
        return f"call {result} @{name}({', '.join(map(str, arguments))})"

    def literal(self, type: Type, number: float) -> Register:
        """A number, in each lane."""
        return Register(self, type, _spell(type, number))

    def sequence(self, element: str, numbers: range | list[int]) -> Register:
        """A vector with a number for each lane."""
        listed = ", ".join(f"{element} {_spell(Type(element), number)}" for number in numbers)
        return Register(self, Type(element, len(numbers)), f"<{listed}>")

    def integer(self, index: Index) -> Register:
        """An index as an operand."""
        return self.literal(Type(INT64), index) if isinstance(index, int) else index.value

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Results from inside are not reused afterwards, so they hold no register."""
        size = len(self._known)
        yield
        while len(self._known) > size:
            self._known.popitem()

    def loop(
        self, count: Index, *carried: list[Register], is_tight: bool = False
    ) -> Iterator[Index]:
        """Use as `for index in loop(count)`. A count known only at the run must be positive.

        The body replaces items of the `carried` lists, and each turn sees those of the one before.
        Strength reduction takes a third of LLVM's time, so only a loop that `is_tight` gets it.
        """
        if count == 0:
            return
        with self.scope():
            if count == 1:
                yield 0
                return
            before, start = self._block, len(self.lines) + 2
            head = self._begin_block("br label %{}")
            counter = [self.integer(0)]
            slots = [(items, i) for items in (counter, *carried) for i in range(len(items))]
            for items, i in slots:
                first, items[i] = items[i], Register(self, items[i].type, f"%v{len(self.lines)}")
                self.effect(f"{items[i].name} = phi {first.type} [{first.name}, %{before}]")
            yield Offset(counter[0])
            counter[0] = counter[0] + 1 if is_tight else self._opaque(counter[0] + 1)
            for line, (items, i) in enumerate(slots, start):
                self.lines[line] += f", [{items[i].name}, %{self._block}]"
            more = counter[0].binary("icmp ne", self.integer(count), BOOL)
            self._begin_block(f"br {more}, label %{head}, label %{{}}")

    @contextmanager
    def when(self, condition: Register | None) -> Iterator[None]:
        """What is built inside runs only if a condition holds. None always holds."""
        if condition is None:
            yield
            return
        end = f"end{len(self.lines)}"
        self._begin_block(f"br {condition}, label %{{}}, label %{end}")
        with self.scope():
            yield
        self.lines += f"br label %{end}", f"{end}:"
        self._block = end

    def _opaque(self, x: Register) -> Register:
        """`x` rotated by nothing, which costs no instruction but hides how a counter grows."""
        return self.call(x.type, "llvm.fshl.i64", x, x, self.integer(0))

    def _begin_block(self, branch: str) -> str:
        self._block = f"b{len(self.lines)}"
        self.lines += branch.format(self._block), f"{self._block}:"
        return self._block


def _spell(type: Type, number: float) -> str:
    if type.is_float:
        # LLVM wants a float as the bits of a double that it holds exactly.
        exact = number if type.element == DOUBLE else c_float(number).value
        text = "0x" + struct.pack(">d", exact).hex()
    else:
        text = str(int(number))
    return f"splat ({type.element} {text})" if type.lanes else text
