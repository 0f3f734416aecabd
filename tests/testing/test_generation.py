import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.codes import OperationCode
from nnapi_py.core.levels import BEYOND_NNAPI, LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.fit.audit import obstacles
from nnapi_py.testing.generation import Generator, variants
from nnapi_py.testing.interpreter import interpret, sources


def operations(case):
    return [(model, operation) for model in case.spec.walk() for operation in model.operations]


def test_every_operation_of_nnapi_is_reached_in_every_type():
    generator = Generator()
    found = [x for x in variants() if generator.sample(x) or generator.sample(x, 1)]
    assert {x.kind.code for x in found} == {code for code in OperationCode if code < 106}
    # Android accepts an 8-bit DIV, and then cannot compute it.
    assert [x.kind.name for x in variants() if x not in found] == ["DIV"]


def test_every_operation_beyond_nnapi_is_reached():
    generator, missing = Generator(level=BEYOND_NNAPI), {x.kind for x in variants(BEYOND_NNAPI)}
    for variant in variants(BEYOND_NNAPI) * 2:
        if variant.kind in missing and generator.sample(variant, len(missing)):
            missing.remove(variant.kind)
    assert not missing


@pytest.mark.parametrize("name", ["CONV_2D", "RESIZE_BILINEAR", "BIDIRECTIONAL_SEQUENCE_RNN"])
def test_every_form_is_reached(name):
    variant = variants(names=[name])[0]
    drawn = (Generator().sample(variant, index).spec.operations[0] for index in range(120))
    counts = {(len(each.inputs), len(each.outputs)) for each in drawn}
    assert counts == {(len(form.inputs), len(form.outputs)) for form in variant.forms}


def test_every_variant_of_an_lstm_is_reached():
    variant, found = variants(names=["LSTM"])[0], set()
    for index in range(200):
        case = Generator().sample(variant, index)
        reads, given = case.spec.operations[0].inputs, sources(*case)
        # The input gate, the peepholes, the projection and the layer normalisation.
        found.add(tuple(i < len(reads) and reads[i] in given for i in (1, 10, 16, 24)))
    assert len(found) == 16


@pytest.mark.parametrize("level", [1, 2, 3, LATEST])
def test_cases_keep_to_their_level_and_to_the_c_api(level):
    for case in map(Generator(level, level).case, range(90)):
        assert max(model.need(operation).level for model, operation in operations(case)) <= level
        assert obstacles(case.spec) == []


def test_the_seed_and_the_index_alone_decide_a_case():
    def content(generator, index):
        case = generator.case(index)
        return case.spec.operations, [x.tobytes() for x in sources(*case).values()]

    first, second = Generator(5), Generator(5)
    forward = [content(first, index) for index in range(20)]
    assert [content(second, index) for index in reversed(range(20))] == forward[::-1]
    assert all(content(Generator(6), index) != forward[index] for index in range(5))


def test_the_compiled_reference_gives_what_the_interpreter_does():
    for case in map(Generator(3, BEYOND_NNAPI).case, range(240)):
        values = interpret(*case)
        plan = Program(case.spec, [ReferenceDevice()], Settings()).plan_for(case.input_types)
        for number, result in zip(case.spec.outputs, plan.run(case.inputs), strict=True):
            np.testing.assert_array_equal(result, values[number])


def test_graphs_share_and_expose_their_results():
    shared = exposed = 0
    for spec, _ in map(Generator().case, range(2, 150, 3)):
        read = [number for each in spec.operations for number in set(each.inputs)]
        written = [number for each in spec.operations for number in each.outputs]
        shared += any(read.count(number) > 1 for number in written)
        exposed += any(number in read for number in spec.outputs)
    assert min(shared, exposed) >= 5
