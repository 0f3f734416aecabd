"""Predicts what TensorFlow Lite's NNAPI delegate does with a .tflite file."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from nnapi_py.compiler.partitioning import take_turns
from nnapi_py.fit.delegate_checks import declines, rejection
from nnapi_py.formats.tflite.reader import ABSENT, Operator, Subgraph
from nnapi_py.formats.tflite.tensors import is_constant

_MAX_PARTITIONS = 3  # the delegate's default: it keeps the largest
# The inputs that decide an operator's output shape. Computed ones make that shape dynamic.
_SHAPE_INPUTS = {
    **dict.fromkeys(("RESHAPE", "PAD", "PADV2", "MIRROR_PAD", "TRANSPOSE", "TILE"), (1,)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "BROADCAST_TO"), (1,)),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "TOPK_V2", "EXPAND_DIMS"), (1,)),
    **dict.fromkeys(("FILL", "TRANSPOSE_CONV", "WHERE", "UNIQUE"), (0,)),
    "SLICE": (1, 2),
    "STRIDED_SLICE": (1, 2, 3),
    "RANGE": (0, 1, 2),
}
# LiteRT computes these on constants before it applies a delegate, and SHAPE and RANK always.
_PRECOMPUTED = {
    "ADD",
    "MUL",
    "CAST",
    "CONCATENATION",
    "GATHER",
    "RESHAPE",
    "STRIDED_SLICE",
    "RANGE",
}


# These keep their order.
_STATEFUL = {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "IF", "WHILE"}


class Delegation(NamedTuple):
    """Of a file's `operators`, the delegate hands `delegated` over, in `partitions`.

    `declined` has the reason for each kind of operator that it keeps. With a `failure`, the whole
    model runs on the CPU.
    """

    operators: int
    delegated: int = 0
    partitions: int = 0
    declined: dict[str, str] = {}  # noqa: RUF012
    failure: str | None = None


def predict(subgraphs: Sequence[Subgraph], level: int) -> Delegation:
    """Return what the delegate does on an Android of this level whose devices take everything."""
    operators = sum(len(subgraph.operators) for subgraph in subgraphs)
    if cause := next(_dynamic_operators(subgraphs, 0, set()), None):
        failure = f"{cause} has a computed shape, and the delegate takes only static models"
        return Delegation(operators, failure=failure)
    parts = [_predict_subgraph(subgraph, level) for subgraph in subgraphs]
    return Delegation(
        operators,
        sum(part.delegated for part in parts),
        sum(part.partitions for part in parts),
        {name: reason for part in parts for name, reason in part.declined.items()},
        next((part.failure for part in parts if part.failure), None),
    )


def _predict_subgraph(subgraph: Subgraph, level: int) -> Delegation:
    tensors, operators = subgraph.tensors, subgraph.operators
    # From Android 11 on, the delegate expands sparse and float16 weights itself.
    weights = {index for index, tensor in enumerate(tensors) if is_constant(tensor)}
    work = []
    for operator in operators:
        sources = [tensors[index].element for index in operator.inputs if index in weights]
        is_half = operator.name == "DEQUANTIZE" and sources == ["FLOAT16"]
        if level >= 4 and (is_half or (operator.name == "DENSIFY" and sources)):
            weights.update(operator.outputs)
        else:
            work.append(operator)
    reasons = [declines(operator, tensors, level) for operator in work]
    declined = {x.name: reason for x, reason in zip(work, reasons, strict=True) if reason}
    runs = _partitions(work, [reason is None for reason in reasons])
    kept = [work[n] for run in sorted(runs, key=len, reverse=True)[:_MAX_PARTITIONS] for n in run]
    failure = next(filter(None, (rejection(operator, tensors, level) for operator in kept)), None)
    delegated = len(kept) if declined else len(operators)
    return Delegation(len(operators), delegated, min(len(runs), _MAX_PARTITIONS), declined, failure)


def _partitions(operators: Sequence[Operator], is_taken: Sequence[bool]) -> list[list[int]]:
    writers = {index: n for n, operator in enumerate(operators) for index in operator.outputs}
    after = [
        {writers[index] for index in operator.inputs if writers.get(index, n) < n}
        for n, operator in enumerate(operators)
    ]
    stateful = [n for n, operator in enumerate(operators) if operator.name in _STATEFUL]
    for earlier, later in pairwise(stateful):
        after[later].add(earlier)
    runs = take_turns(is_taken, after, is_taken[0]) if operators else []
    return [run for run in runs if is_taken[run[0]]]


def _dynamic_operators(subgraphs: Sequence[Subgraph], index: int, seen: set[int]) -> Iterator[str]:
    seen.add(index)
    tensors, operators = subgraphs[index][:2]
    known = {n for n, tensor in enumerate(tensors) if is_constant(tensor)} | {ABSENT}
    for operator in operators:
        inputs = dict(enumerate(operator.inputs))
        is_known = operator.name in _PRECOMPUTED and known.issuperset(operator.inputs)
        if is_known or operator.name in ("SHAPE", "RANK"):
            known.update(operator.outputs)
        elif any(inputs.get(n, ABSENT) not in known for n in _SHAPE_INPUTS.get(operator.name, ())):
            yield operator.name
        for option, callee in operator.options.items():
            is_call = operator.name in ("IF", "WHILE") and option.endswith("SubgraphIndex")
            if is_call and callee not in seen and 0 <= callee < len(subgraphs):
                yield from _dynamic_operators(subgraphs, callee, seen)
