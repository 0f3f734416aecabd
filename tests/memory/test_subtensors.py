import numpy as np
import pytest

from nnapi_py.execution.steps import JoinStep
from nnapi_py.ops.activation import Logistic, Tanh
from nnapi_py.ops.joining import Concatenation, Pack
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.unary import Neg
from tests.graphs import assert_as_interpreted, compiled, floats
from tests.support import Builder, type_of


def two_results(shape=(1, 16, 4)):
    builder = Builder()
    x = builder.input(floats(*shape))
    return builder, x, builder.add(Tanh(), x), builder.add(Logistic(), x)


@pytest.mark.parametrize("join", [Concatenation(axis=0), Concatenation(axis=-2), Pack(axis=1)])
def test_a_join_of_results_copies_nothing(join):
    builder, _, a, b = two_results()
    program = compiled(builder.finish(builder.add(Neg(), builder.add(join, a, b))))
    assert program.plan.arena_bytes == 2 * 256
    assert_as_interpreted(program)

    step = program.plan.steps[2]
    untouched = np.zeros(128, np.float32)
    step.run([np.ones(64, np.float32)] * 2, [untouched], None)
    assert not untouched.any()


def test_parts_are_written_straight_into_the_callers_output():
    builder, _, a, b = two_results()
    joined = builder.add(Concatenation(axis=1), builder.add(Concatenation(axis=1), a), b)
    program = compiled(builder.finish(builder.add(Reshape(shape=(-1,)), joined)))
    assert program.plan.arena_bytes == 0
    assert_as_interpreted(program)


def test_inputs_constants_outputs_and_repeats_are_still_copied():
    builder, x, a, b = two_results()
    constant = builder.constant(np.ones((1, 2, 4), np.float32))
    joined = builder.add(Concatenation(axis=1), x, a, constant, b, a)
    assert_as_interpreted(compiled(builder.finish(joined, b)))


def test_a_join_along_an_inner_axis_copies():
    builder, _, a, b = two_results()
    program = compiled(builder.finish(builder.add(Concatenation(axis=2), a, b)))
    assert not any(isinstance(step, JoinStep) for step in program.plan.steps)
    assert_as_interpreted(program)


def test_a_join_that_requantises_copies():
    builder = Builder()
    x = builder.add(Reshape(shape=(8,)), builder.input(type_of("uint8", (2, 4), 0.5, 3)))
    joined = builder.add(Concatenation(), x, out=type_of("uint8", None, 0.25, 9))
    assert_as_interpreted(compiled(builder.finish(joined)))
