"""What addOperation asks of the models that IF and WHILE refer to."""

import pytest

from nnapi_py.core.codes import OperandCode
from tests.abi.client import BOOL8, F32, Builder

FLAG, PAIR, ANY_LENGTH, TRIPLE = (BOOL8, [1]), (F32, [2]), (F32, [0]), (F32, [3])
HALVES = (OperandCode.TENSOR_FLOAT16, [2])
COARSE, FINE = ((OperandCode.TENSOR_QUANT8_ASYMM, [2], scale, 0) for scale in (1.0, 0.5))


def model(c, inputs, outputs):
    """Only its interface matters, and the OEM operation takes any."""
    builder = Builder(c)
    taken = [builder.operand(*declared) for declared in inputs]
    given = [builder.operand(*declared) for declared in outputs]
    builder.operation("OEM_OPERATION", taken, given)
    return builder.finish(taken, given)


def add(c, name, inputs, outputs):
    """Among `inputs`, a list of two stands for a model with those inputs and outputs."""
    builder = Builder(c)
    indexes = [
        builder.reference(model(c, *x)) if isinstance(x, list) else builder.operand(*x)
        for x in inputs
    ]
    builder.operation(name, indexes, [builder.operand(*declared) for declared in outputs])


BRANCH = [[PAIR], [PAIR]]
CONDITION, BODY = [[PAIR, TRIPLE], [FLAG]], [[PAIR, TRIPLE], [PAIR]]


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "reason"),
    [
        ("IF", [(BOOL8, [2]), BRANCH, BRANCH, PAIR], [PAIR], "expected TENSOR_BOOL8[1]"),
        ("IF", [(BOOL8, [0]), BRANCH, BRANCH, PAIR], [PAIR], "input 0 (condition)"),
        ("IF", [FLAG, BRANCH, (OperandCode.MODEL,), PAIR], [PAIR], "input 2 (else model)"),
        ("IF", [FLAG, BRANCH, BRANCH, PAIR, PAIR], [PAIR], "input count is 1; expected 2"),
        ("IF", [FLAG, BRANCH, BRANCH, HALVES], [PAIR], "then model has TENSOR_FLOAT32[2] as input"),
        ("IF", [FLAG, BRANCH, [[PAIR], [TRIPLE]], PAIR], [PAIR], "else model has"),
        ("IF", [FLAG, *[[[FINE], [PAIR]]] * 2, COARSE], [PAIR], "scale 0.5"),
        ("WHILE", [BODY, BODY, PAIR, TRIPLE], [PAIR], "the condition model gives"),
        ("WHILE", [CONDITION, BODY, PAIR, PAIR], [PAIR], "as input 1"),
        ("WHILE", [CONDITION, BODY, PAIR, TRIPLE], [PAIR, TRIPLE], "output count is 1"),
        ("WHILE", [CONDITION, [[PAIR, TRIPLE], [PAIR] * 2], PAIR, TRIPLE], [PAIR], "its input"),
        ("WHILE", [CONDITION, BODY, PAIR, TRIPLE], [TRIPLE], "like the operation's"),
    ],
)
def test_a_referenced_model_must_fit_its_operation(c, refused, name, inputs, outputs, reason):
    with refused("BAD_DATA", f"operation 0 ({name})", reason):
        add(c, name, inputs, outputs)


def test_unknown_sizes_fit_and_a_loop_may_carry_more_than_it_returns(c, capfd):
    add(c, "IF", [FLAG, BRANCH, [[ANY_LENGTH], [(F32, [])]], PAIR], [ANY_LENGTH])
    add(c, "WHILE", [CONDITION, [[PAIR, TRIPLE]] * 2, ANY_LENGTH, TRIPLE], [PAIR])
    assert capfd.readouterr().err == ""
