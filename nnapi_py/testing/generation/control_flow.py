"""Adds IF and WHILE to a draft, around models that other operations fill."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import BOOL8, INT32
from nnapi_py.ir.spec import Operation
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.comparison import Less
from nnapi_py.ops.control_flow import If, While
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.draft import Draft
from nnapi_py.testing.generation.goal import DrawnOperand
from nnapi_py.testing.interpreter import evaluate

# Adds operations to a draft that turn a tensor into another of the same type, and returns that.
Transform: TypeAlias = Callable[[Draft, DrawnOperand], DrawnOperand]

_FLAG, _COUNT = OperandType(BOOL8, (1,)), OperandType(INT32, (1,))


def add_if(
    dice: Dice, draft: Draft, tensors: Sequence[DrawnOperand], transform: Transform
) -> list[DrawnOperand]:
    """Add an IF on these arguments, and return its results."""
    count = dice.randint(1, len(tensors))
    branches = []
    for _ in range(2):
        branch, arguments = _referenced(dice, draft, tensors)
        branches.append(_refer(draft, branch, [transform(branch, x) for x in arguments[:count]]))
    flag = draft.source(DrawnOperand(_FLAG, np.array([dice.chance(0.5)])))
    return _apply(draft, If, [flag, *branches, *tensors], tensors[:count])


def add_while(
    dice: Dice, draft: Draft, tensors: Sequence[DrawnOperand], transform: Transform
) -> list[DrawnOperand]:
    """Add a WHILE that turns a few times on these values and a counter, and return its results."""
    count = dice.randint(1, len(tensors))
    turns = draft.source(_count(dice.pick(0, 1, 2, 2, 3, 4)))
    initial = [*tensors[:count], draft.constant(_count(0)), turns, *tensors[count:]]

    condition, values = _referenced(dice, draft, initial)
    flags = condition.apply(Less, values[count : count + 2], [DrawnOperand(_FLAG, None)])

    body, values = _referenced(dice, draft, initial)
    carried = [transform(body, x) for x in values[:count]]
    no_activation = DrawnOperand(OperandType(OperandCode.INT32), np.array(0, np.int32))
    step = [values[count], body.constant(_count(1)), body.constant(no_activation)]
    carried += body.apply(Add, step, [DrawnOperand(_COUNT, None)])

    models = _refer(draft, condition, flags), _refer(draft, body, carried)
    return _apply(draft, While, [*models, *initial], initial[: dice.randint(1, count + 1)])


BUILDERS: dict[type[Op], Callable[..., list[DrawnOperand]]] = {If: add_if, While: add_while}


def _count(number: int) -> DrawnOperand:
    return DrawnOperand(_COUNT, np.array([number], np.int32))


def _referenced(
    dice: Dice, outer: Draft, tensors: Sequence[DrawnOperand]
) -> tuple[Draft, list[DrawnOperand]]:
    draft = Draft(dice, android_rules=outer.spec.android_rules, is_closed=True)
    arguments = [draft.input(tensor) for tensor in tensors]
    draft.pool += arguments
    return draft, arguments


def _refer(outer: Draft, draft: Draft, outputs: Sequence[DrawnOperand]) -> DrawnOperand:
    draft.spec.outputs = tuple(each.number or 0 for each in outputs)
    declared = OperandType(OperandCode.MODEL, interface=draft.spec.interface)
    return DrawnOperand(declared, None, outer.spec.add_operand(declared, draft.spec))


def _apply(
    draft: Draft, kind: type[Op], inputs: Sequence[DrawnOperand], like: Sequence[DrawnOperand]
) -> list[DrawnOperand]:
    results = draft.apply(kind, inputs, like)
    operation: Operation = draft.spec.operations[-1]
    arrays = evaluate(draft.spec, operation, [each.array for each in inputs])
    return [each._replace(array=array) for each, array in zip(results, arrays, strict=True)]
