"""IF and WHILE become one node of a device that asks for that, with the same outcome."""

import numpy as np
import pytest

from nnapi_py.core.errors import Error
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.ir.builder import ModelBuilder, constant, model_operand
from nnapi_py.ir.control_flow import Loop
from nnapi_py.ir.spec import Operand
from nnapi_py.ir.text import as_text
from nnapi_py.ops import BY_NAME
from nnapi_py.ops.control_flow import If, While
from nnapi_py.ops.recurrent import UnidirectionalSequenceRnn
from nnapi_py.ops.unary import Abs, Neg
from tests.execution import test_control_flow as simple
from tests.graphs import (
    REFERENCE,
    FakeDevice,
    assert_as_interpreted,
    compiled,
    floats,
    kinds,
    random_inputs,
    run,
)
from tests.nested import NestingDevice, inner_graphs
from tests.support import type_of

COUNTER = type_of("int32", (1,))
RNG = np.random.default_rng(0)


def model(types, function):
    b, inputs = ModelBuilder(), list(map(Operand, types))
    return b.finish(inputs, function(b, *inputs))


def call(b, kind, models, arguments, results, flag=()):
    outputs = list(map(Operand, results))
    b.append(kind, [*flag, *map(model_operand, models), *arguments], outputs)
    return outputs


def counted_loop(step, shapes, *, declared=None, first=0, end=4, stride=1, test=None):
    """`step(b, i, *tensors)` gives the first tensor anew. The others are invariant."""
    types = [declared or floats(*shapes[0]), COUNTER, *(floats(*shape) for shape in shapes[1:])]
    test = test or (lambda b, i, *_: (b.less if stride > 0 else b.greater)(i, end))
    condition = model(types, lambda b, x, i, *rest: [test(b, i, x, *rest)])
    body = model(types, lambda b, x, i, *rest: [step(b, i, x, *rest), b.add(i, stride)])
    body.operands[body.outputs[0]].type = types[0]
    return model(
        [floats(*shape) for shape in shapes],
        lambda b, x, *rest: call(
            b, While, [condition, body], [x, constant([first]), *rest], types[:1]
        ),
    )


def outcome(program, inputs):
    try:
        return run(program, *inputs)
    except Error as error:
        return error.code, str(error)


def check(spec, *inputs):
    """Compare with the interpreter, and return the operations of the body if it was inlined."""
    types = spec.types(spec.inputs)
    inputs = inputs or [RNG.normal(size=x.dims).astype(x.dtype) for x in types]
    device = NestingDevice()
    expected = outcome(compiled(spec, executor="interpreter"), inputs)
    np.testing.assert_equal(outcome(compiled(spec, device), inputs), expected)
    loops = [node.op for g in device.graphs for node in g.nodes if isinstance(node.op, Loop)]
    return kinds(loops[0].body) if loops else None


def vector(b, *items):
    parts = [constant([x]) if isinstance(x, int) else x for x in items]
    return b.concatenation(*parts, axis=0)


def sliced(b, x, begin, size):
    return b.slice(x, begin=vector(b, *begin), size=vector(b, *size), out=floats(None, None))


def set_item(b, i, items, element, gap=1):
    head = sliced(b, items, (0, 0), (i, -1))
    tail = sliced(b, items, (b.add(i, gap), 0), (-1, -1))
    value = b.add(element, b.convert(i, floats(1)))
    return b.concatenation(head, value, tail, axis=0, out=floats(None, None))


@pytest.mark.parametrize(
    "counter", [{}, {"end": 1}, {"end": 0}, {"first": 3, "end": -1, "stride": -1}, {"stride": 2}]
)
def test_a_tensor_list_is_updated_in_place(counter):
    body = check(counted_loop(set_item, [(4, 3), (1, 3)], **counter))
    assert "DYNAMIC_UPDATE_SLICE" in body
    assert "SLICE" not in body


@pytest.mark.parametrize(
    "counter", [{"end": 5}, {"first": -1}, {"first": -2}, {"first": 4, "end": 6}]
)
def test_an_index_outside_a_tensor_list_keeps_its_outcome(counter):
    for declared in (None, floats(None, 3)):
        assert not check(counted_loop(set_item, [(4, 3), (1, 3)], declared=declared, **counter))


def test_slices_that_do_not_leave_room_for_the_element_are_no_update():
    def insert(b, i, items, element):
        return set_item(b, i, items, element, gap=0)

    assert not check(counted_loop(insert, [(4, 3), (1, 3)], declared=floats(None, 3)))


def test_a_loop_that_may_end_early_still_has_a_bound():
    def test(b, i, items, element):
        total = b.reduce_sum(items, axes=(0, 1), keep_dims=True)
        return b.logical_and(b.less(i, 4), b.less(b.reshape(total, shape=(1,)), 5.0))

    spec = counted_loop(set_item, [(4, 3), (1, 3)], test=test)
    assert "DYNAMIC_UPDATE_SLICE" in check(spec, *(np.zeros((n, 3), np.float32) for n in (4, 1)))


@pytest.mark.parametrize("seed", range(60))
def test_a_slice_that_moves_with_the_counter_keeps_its_outcome(seed):
    rng = np.random.default_rng(seed)
    offset, slope, length = (int(rng.integers(*x)) for x in ((-2, 8), (-2, 3), (1, 3)))

    def step(b, i, total, table):
        at = b.add(b.mul(i, slope), offset)
        if seed % 2:
            part = sliced(b, table, (1, at), (2, length))
        else:
            begin, end = vector(b, 1, at), vector(b, 3, b.add(at, length))
            masks = {"shrink_axis_mask": 2 * (seed % 4 == 0), "end_mask": seed % 3}
            out = type_of("float32")
            part = b.strided_slice(table, begin=begin, end=end, strides=(1, 1), out=out, **masks)
        flat = b.reshape(part, shape=(-1,), out=floats(None))
        return b.add(b.mul(total, 2.0), b.reduce_sum(flat, axes=(0,), keep_dims=True))

    body = check(counted_loop(step, [(1,), (4, 8)], end=3))
    if seed % 2 and slope and 0 <= offset <= 8 - length and 0 <= offset + 2 * slope <= 8 - length:
        assert "GATHER" in body


@pytest.mark.parametrize(
    ("axis", "turns", "is_sliced", "is_hoisted"),
    [(0, 4, False, True), (1, 4, True, True), (2, 4, False, False), (0, 1, False, False)],
)
def test_the_product_of_a_sequence_is_done_before_the_loop(axis, turns, is_sliced, is_hoisted):
    weights, bias = (constant(RNG.integers(-3, 4, s), floats()) for s in ((3, 4), (3,)))

    def step(b, i, total, sequence):
        if is_sliced:
            x = b.slice(sequence, begin=vector(b, 0, i, 0), size=(-1, 1, -1), out=floats(4, 1, 4))
        else:
            x = b.gather(sequence, i, axis=axis)
        return b.sub(b.fully_connected(b.reshape(x, shape=(4, 4)), weights, bias), total)

    inputs = (RNG.integers(-9, 9, s).astype(np.float32) for s in ((4, 3), (4, 4, 4)))
    body = check(counted_loop(step, [(4, 3), (4, 4, 4)], end=turns), *inputs)
    assert ("FULLY_CONNECTED" not in body) == is_hoisted


def append(b, i, x, element):
    return b.concatenation(x, b.add(element, b.convert(i, floats(1))), axis=1)


def prepend(b, i, x, element):
    return b.concatenation(b.add(element, b.convert(i, floats(1))), element, x, axis=-1)


@pytest.mark.parametrize("step", [append, prepend])
@pytest.mark.parametrize(("length", "turns"), [(1, 1), (0, 1), (3, 5)])
def test_a_tensor_that_grows_on_each_of_a_known_number_of_turns_is_preallocated(
    step, length, turns
):
    spec = counted_loop(step, [(2, length), (2, 2)], declared=floats(2, None), end=turns)
    assert "DYNAMIC_UPDATE_SLICE" in check(spec)


def test_a_loop_that_never_turns_leaves_its_tensor_as_it_was():
    assert not check(counted_loop(append, [(2, 1), (2, 2)], declared=floats(2, None), end=0))


def test_a_growing_tensor_whose_length_is_read_or_declared_is_left_alone():
    def step(b, i, x, element):
        return b.concatenation(x, b.add(element, b.convert(b.shape(x), floats(2))), axis=1)

    assert not check(counted_loop(step, [(2, 1), (2, 2)], declared=floats(2, None)))
    assert not check(counted_loop(append, [(2, 1), (2, 2)]))


def test_any_other_growing_tensor_is_not_compiled_for_each_length():
    def step(b, i, x, element):
        return b.concatenation(b.neg(x), element, axis=1)

    def compilations(turns):
        device = NestingDevice()
        device.is_tiered = True
        spec = counted_loop(step, [(1, 1), (1, 1)], declared=floats(1, None), end=turns)
        (result,) = run(compiled(spec, device), *np.ones((2, 1, 1), np.float32))
        assert result.tolist() == [[(-1) ** (turns - i) for i in range(turns + 1)]]
        return len(device.graphs)

    assert compilations(10) == compilations(60)


def test_a_counter_that_overflows_gives_no_trip_count():
    def test(b, i, *_):
        return b.less_equal(b.mul(i, 2**30), 2**30 + 5)  # 0, 2**30, and then negative numbers

    def both(b, i, *rest):
        return b.logical_and(test(b, i), b.less(i, 4))

    assert not check(counted_loop(append, [(2, 1), (2, 2)], declared=floats(2, None), test=both))


def test_constant_invariants_are_constants_inside_and_others_pass_through():
    types = [floats(2), floats(2), COUNTER, floats(2)]
    condition = model(types, lambda b, x, w, i, v: [b.less(i, 3)])
    body = model(types, lambda b, x, w, i, v: [b.add(b.mul(x, b.neg(w)), v), w, b.add(i, 1), v])
    initial = constant([2, 3], floats(2)), constant([0])
    spec = model(
        types[:2], lambda b, x, v: call(b, While, [condition, body], [x, *initial, v], types)
    )
    assert check(spec) == ["MUL", "ADD", "ADD"]


def test_outputs_that_are_swapped_constant_or_repeated_get_nodes_of_their_own():
    types = [COUNTER, *[floats(2)] * 5]

    def body(b, i, v, w, x, y, z):
        return [b.add(i, 1), w, v, *[b.add(v, z)] * 2, constant([1, 2], floats(2))]

    models = model(types, lambda b, i, *_: [b.less(i, 3)]), model(types, body)
    spec = model(types[1:], lambda b, *x: call(b, While, models, [constant([0]), *x], types))
    assert check(spec).count("RESHAPE") == 4


def branching(then, otherwise, flag=None):
    models = [model([floats(None)], function) for function in (then, otherwise)]

    def function(b, given, x):
        flags = [given if flag is None else constant([flag], simple.FLAG)]
        return [b.abs(*call(b, If, models, [x], [floats(None)], flags))]

    return model([simple.FLAG, floats(3)], function)


@pytest.mark.parametrize("flag", [True, False])
def test_branches_of_one_shape_join_their_partition_and_others_do_not(flag):
    inputs = np.array([flag]), np.float32([1, -2, 3])
    negated, doubled = (lambda b, x: [b.neg(x)]), (lambda b, x: [b.concatenation(x, x, axis=0)])
    for spec, is_inlined in [
        (branching(negated, lambda b, x: [x]), True),
        (branching(negated, doubled, flag), True),
        (branching(negated, doubled), False),
    ]:
        check(spec, *inputs)
        program = compiled(spec, NestingDevice())
        assert (len(program.plan.steps) == 1) == is_inlined


def test_a_loop_with_a_branch_inside_is_one_node():
    models = [model([floats(2)], f) for f in (lambda b, x: [b.neg(x)], lambda b, x: [b.exp(x)])]
    spec = counted_loop(
        lambda b, i, x: call(b, If, models, [x], [x.type], [b.less(i, 2)])[0], [(2,)]
    )
    assert check(spec) == ["LESS", "IF", "ADD"]
    graph = compiled(spec, NestingDevice()).lower().graph
    assert len(list(inner_graphs(graph))) == 4
    assert "      otherwise:" in as_text(graph)


def test_a_loop_stays_with_the_runtime_unless_its_device_is_first_and_takes_all_of_it():
    spec = counted_loop(lambda b, i, x: b.neg(x), [(2,)], declared=floats(None))
    for devices, settings in [
        ([NestingDevice({"LESS", "ADD"}), REFERENCE], {}),
        ([FakeDevice("plug-in", {"NEG"}), NestingDevice()], {}),
        ([NestingDevice(), REFERENCE], {"op_device": "NEG=nnapi-reference"}),
    ]:
        program = compiled(spec, *devices, **settings)
        assert not program.lower().graph.nodes[0].is_resolved
        assert run(program, np.float32([1, 2]))[0].tolist() == [1, 2]


def test_nesting_that_doubles_at_each_level_is_not_expanded():
    spec = simple.choice(simple.unary(Neg()), simple.unary(Abs()))
    for _ in range(MAX_NESTING - 1):
        spec = simple.model(
            [simple.FLAG, simple.ONE],
            lambda b, f, x, s=spec: simple.call(b, If, [f, s, s, f, x], simple.ONE),
        )
    assert run(compiled(spec, NestingDevice()), np.array([True]), np.float32([2])) == [-2]


@pytest.mark.parametrize("is_inlined", [True, False])
def test_the_loop_of_a_decomposition_has_no_timeout(is_inlined):
    shapes = (1, 40, 2), (3, 2), (3, 3), (3,), (1, 3)
    op, x = UnidirectionalSequenceRnn, Operand(floats(*shapes[0]))
    b, constants = ModelBuilder(), [constant(RNG.normal(size=s), floats()) for s in shapes[1:]]
    spec = b.finish([x], b.unidirectional_sequence_rnn(x, *constants)[:1])
    device = NestingDevice(BY_NAME.keys() - {op.name})
    device.runs_control_flow = is_inlined
    program = compiled(spec, device)
    assert_as_interpreted(program)
    (loop,) = (node.op for node in program.lower().graph.nodes if node.kind.name == "WHILE")
    if is_inlined:
        assert not loop.has_timeout
    else:
        program.plan.run(random_inputs(spec), limits=RunLimits(loop_timeout_ns=0))
