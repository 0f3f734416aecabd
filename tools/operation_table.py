"""Writes docs/operations.md from the operations' declarations and the JIT's coverage."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.levels import BEYOND_NNAPI, RELEASES
from nnapi_py.declare.signature import Signature
from nnapi_py.declare.slots import ANY, T, W
from nnapi_py.devices.jit.lowering.limits import why_not_type
from nnapi_py.ops import BY_NAME, Op

PAGE = Path(__file__).resolve().parents[1] / "docs" / "operations.md"

SHORT_NAMES = {
    OperandCode.TENSOR_FLOAT32: "f32",
    OperandCode.TENSOR_FLOAT16: "f16",
    OperandCode.TENSOR_INT32: "i32",
    OperandCode.TENSOR_BOOL8: "bool",
    OperandCode.TENSOR_QUANT8_ASYMM: "qu8",
    OperandCode.TENSOR_QUANT8_ASYMM_SIGNED: "qi8",
    OperandCode.TENSOR_QUANT8_SYMM: "qs8",
    OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL: "qc8",
    OperandCode.TENSOR_QUANT16_ASYMM: "qu16",
    OperandCode.TENSOR_QUANT16_SYMM: "qs16",
    OperandCode.TENSOR_INT64: "i64",
    OperandCode.TENSOR_COMPLEX64: "c64",
    OperandCode.TENSOR_COMPLEX128: "c128",
    OperandCode.TENSOR_FLOAT64: "f64",
    OperandCode.TENSOR_UINT32: "u32",
    OperandCode.TENSOR_UINT64: "u64",
    OperandCode.TENSOR_QUANT8_ASYMM_PER_CHANNEL: "qcu8",
    OperandCode.TENSOR_QUANT8_ASYMM_SIGNED_PER_CHANNEL: "qci8",
    OperandCode.TENSOR_QUANT16_SYMM_PER_CHANNEL: "qc16",
    OperandCode.TENSOR_QUANT4_SYMM: "qs4",
    OperandCode.TENSOR_QUANT2_SYMM: "qs2",
}

TEMPLATE = """\
# Operations

<!-- Written by tools/operation_table.py. Change that or the operations, and run it. -->

`nnapi-reference` runs every operation here in every type listed. `nnapi-jit` runs those in its
column, and may still decline one for its shapes or parameters; `nnapi inspect` says why. The
operands are described in [the headers](../include/NeuralNetworksOperations.h).

- **Level** is the feature level that brought the operation. A number in brackets is the later
  level that brought a type or an operand count.
- **Inputs** are the operand counts accepted. `2+` means two or more.
- **Types** are those of the main tensor. After a `/` comes the weights' type, where it differs.
- **Also** lists the main types that NNAPI lacks. Model files and Python models may use them, and
  the C API refuses them.

{levels}

{types}

## Android's operations

{android}

`OEM_OPERATION` may be added to a model, but no built-in device runs it.

## nnfw's operations

`ANeuralNetworksModel_addOperationEx` of [NeuralNetworksEx.h](../include/NeuralNetworksEx.h) adds
these. Android has none of them.

{nnfw}

## Beyond NNAPI

These have no code. Model files and Python models use them.

{beyond}
"""


def _signatures(kind: type[Op]) -> list[Signature]:
    return [
        Signature(form.inputs, form.outputs, typing, form.level)
        for typing in sorted(kind.types, key=lambda each: list(SHORT_NAMES).index(each.codes[T]))
        for form in kind.forms
    ]


def _accepted(kind: type[Op]) -> list[Signature]:
    """What the C API takes, or everything for an operation that it lacks."""
    return [each for each in _signatures(kind) if each.is_nnapi or kind.code is None]


def _with_levels(kind: type[Op], label: Callable[[Signature], str]) -> str:
    levels: dict[str, list[int]] = {}
    for signature in _accepted(kind):
        levels.setdefault(label(signature), []).append(signature.level)
    is_android = kind.code is not None and kind.code < OperationCode.OEM_OPERATION
    return ", ".join(
        f"{text} ({min(found)})" if is_android and min(found) > kind.level else text
        for text, found in levels.items()
    )


def _count(signature: Signature) -> str:
    return f"{len(signature.inputs)}{'+' * any(slot.many for slot in signature.inputs)}"


def _main_type(signature: Signature) -> str:
    used = {slot.type for slot in signature.slots}
    return ANY if T not in used and ANY in used else SHORT_NAMES[signature.typing.codes[T]]


def _types(signature: Signature) -> str:
    codes = signature.typing.codes
    return _main_type(signature) + (f"/{SHORT_NAMES[codes[W]]}" if codes[W] != codes[T] else "")


def _also(kind: type[Op]) -> str:
    extra = set(map(_main_type, _signatures(kind))) - set(map(_main_type, _accepted(kind)))
    return ", ".join(name for name in SHORT_NAMES.values() if name in extra)


def _jit(kind: type[Op]) -> str:
    taken = {signature.typing.code(signature.inputs[0]) for signature in _signatures(kind)}
    return ", ".join(
        SHORT_NAMES[code] for code in SHORT_NAMES if code in taken and not why_not_type(kind, code)
    )


def _summary(kind: type[Op]) -> str:
    return inspect.cleandoc(kind.__doc__ or "").splitlines()[0].replace("|", r"\|")


COLUMNS: dict[str, Callable[[type[Op]], object]] = {
    "Operation": lambda kind: f"`{kind.name}`",
    "Level": lambda kind: kind.level,
    "Computes": _summary,
    "Inputs": lambda kind: _with_levels(kind, _count),
    "Types": lambda kind: _with_levels(kind, _types),
    "Also": _also,
    "`nnapi-jit`": _jit,
}


def _table(heads: Sequence[object], *rows: Iterable[object]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def _operations(belongs: Callable[[type[Op]], bool], *left_out: str) -> str:
    built_in = [kind for kind in BY_NAME.values() if kind.__module__.startswith("nnapi_py.ops.")]
    kinds = sorted(filter(belongs, built_in), key=lambda kind: kind.name)
    heads = [head for head in COLUMNS if head not in left_out]
    return _table(heads, *([COLUMNS[head](kind) for head in heads] for kind in kinds))


def page() -> str:
    """The text of the page."""
    oem = OperationCode.OEM_OPERATION
    return TEMPLATE.format(
        levels=_table(["Level", *RELEASES], ["Android", *(r.android for r in RELEASES.values())]),
        types=_table(
            ["Short name", "Operand type"],
            *([name, f"`{code.name}`"] for code, name in SHORT_NAMES.items()),
        ),
        android=_operations(lambda kind: kind.code is not None and kind.code < oem, "Computes"),
        nnfw=_operations(
            lambda kind: kind.code is not None and kind.code > oem, "Level", "Computes"
        ),
        beyond=_operations(lambda kind: kind.level == BEYOND_NNAPI, "Level", "Also"),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
