"""Random models of the C API keep their results through the writer, in LiteRT and loaded again."""

import numpy as np
import pytest

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite import loader
from nnapi_py.formats.tflite.writer import serialize
from nnapi_py.testing.expectation import Expectation
from nnapi_py.testing.generation import Generator, variants
from nnapi_py.testing.interpreter import interpret, signature_of
from nnapi_py.testing.tolerance import difference
from tests.formats.flatbuffer import run_litert

UNWRITABLE = {
    "BOX_WITH_NMS_LIMIT",
    "GENERATE_PROPOSALS",
    "HEATMAP_MAX_KEYPOINT",
    "RANDOM_MULTINOMIAL",
}
MENU = [variant for variant in variants() if variant.kind.name not in UNWRITABLE]
GENERATOR = Generator(seed=0, menu=MENU, elements=1000)


def with_constant_parameters(case):
    """A file has no inputs that a run may omit, and holds most parameters as options."""
    fixed = {number for number, x in zip(case.spec.inputs, case.inputs, strict=True) if x is None}
    for operation in case.spec.operations:
        slots = zip(signature_of(case.spec, operation).inputs, operation.inputs, strict=True)
        fixed.update(number for slot, number in slots if slot.parameter)
    return case.with_constants(fixed.intersection(case.spec.inputs))


def assert_agrees(expectation, outputs):
    """Past the CTS's tolerance, LiteRT may round by two steps for each operation."""
    if (complaint := expectation.complaint(outputs)) is None:
        return
    spec = expectation.case.spec
    steps = 2 * sum(len(model.operations) for model in spec.walk())
    for position in expectation.judged:
        got, wanted = outputs[position], expectation.outputs[position]
        limit = steps * spec.interface.outputs[position].is_quantized
        if wanted.dtype.kind == "f":
            limit = (1e-2 if wanted.itemsize == 2 else 1e-4) * np.abs(wanted).max()
        assert got.dtype == wanted.dtype
        assert difference(got, wanted) <= limit, complaint


@pytest.mark.parametrize("index", range(300))
def test_a_random_model_survives_the_round_trip(index):
    case = with_constant_parameters(GENERATOR.case(index))
    try:
        content = serialize(case.spec)
    except BadDataError:
        if "QUANTIZED_LSTM" in [x.kind.name for each in case.spec.walk() for x in each.operations]:
            pytest.skip("its layer normalisation cannot be written")
        raise
    expectation, loaded = Expectation(case), loader.load(content, {})
    values = interpret(loaded, case.inputs)
    assert_agrees(expectation, [values[number] for number in loaded.outputs])
    if all(array.size for array in (*case.inputs, *expectation.outputs)):
        kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        assert_agrees(expectation, run_litert(content, case.inputs, kernels=kernels))
