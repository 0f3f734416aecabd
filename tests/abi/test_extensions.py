import sys
import tomllib

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.kernels import custom
from nnapi_py.ops import BY_NAME
from tests.abi.client import F32, I32, Q8, REFERENCE, add_model, floats
from tests.native import EXAMPLES, LINK, build, run

NAME = b"org.test.extension"


@pytest.fixture
def extension(monkeypatch):
    monkeypatch.setattr(custom, "_EXTENSIONS", {})
    known = set(BY_NAME)
    yield nn.Extension(NAME.decode())
    for name in BY_NAME.keys() - known:
        del BY_NAME[name]


def model_of(c, builder, inputs, outputs, constants=()):
    """Operation 7 of the extension, alone."""
    code = c.Model_getExtensionOperationType(builder.model, NAME, 7)
    builder.operation(code, [*inputs, *constants], outputs)
    return builder.finish(inputs, outputs)


def test_each_name_has_one_prefix(c):
    model = add_model(c)
    code = c.Model_getExtensionOperationType(model, NAME, 7)
    assert (code >> 16 > 0, code & 0xFFFF) == (True, 7)
    assert c.Model_getExtensionOperandType(c.Model_create(), NAME, 9) == code + 2
    assert c.Model_getExtensionOperationType(model, b"Any \xff name", 7) != code


def test_an_extension_that_no_device_offers(c, builder, refused):
    assert not c.Device_getExtensionSupport(c.devices()[REFERENCE], NAME)
    with refused("BAD_DATA", "no device offers operand type 0", NAME.decode()):
        builder.operand(c.Model_getExtensionOperandType(builder.model, NAME, 0))
    with refused("BAD_DATA", "org.test.extension:7", "no device offers the extension"):
        model_of(c, builder, [builder.operand(F32)], [builder.operand(F32)])


def test_an_operation_that_its_extension_lacks(c, builder, refused, extension):
    model = model_of(c, builder, [builder.operand(F32, [1])], [builder.operand(F32)])
    with refused("BAD_DATA", "operation 0 (org.test.extension:7)"):
        c.compile(model)


def test_a_custom_operation_decides_its_shapes(c, builder, extension):
    @extension.operation(7, outputs=2)
    def above(x, threshold, omitted):
        assert omitted is None
        return x[x > threshold], np.flatnonzero(x > threshold)

    offers = {name: c.Device_getExtensionSupport(d, NAME) for name, d in c.devices().items()}
    assert offers == {REFERENCE: True, b"nnapi-jit": False}
    x, omitted = builder.operand(F32, [3]), builder.operand(F32)
    c.Model_setOperandValue(builder.model, omitted, None, 0)
    results = [builder.operand(F32), builder.operand(I32, [0])]
    model = model_of(c, builder, [x], results, [builder.integer(2), omitted])
    values, places = floats(0, 0, 0), np.zeros(3, np.int32)
    execution = c.execution(c.compile(model), [floats(5, 1, 3)], [values, places])
    c.Execution_compute(execution)
    assert (values.tolist(), places.tolist()) == ([5, 3, 0], [0, 2, 0])
    assert c.output_dims(execution, 1) == ([2], "NO_ERROR")


def test_quantised_tensors_are_real_numbers_to_it(c, builder, extension):
    extension.operation(7)(np.sqrt)
    model = model_of(c, builder, [builder.operand(Q8, [1], 2, 1)], [builder.operand(Q8, [1], 0.5)])
    assert c.run(model, [np.uint8([9])], [np.uint8([0])])[0].tolist() == [8]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (sys.exit, "SystemExit"),
        (lambda x: None, "returned None"),
        (lambda x: x[:1], "declared as [2] but computes to [1]"),
        (lambda x: x * 1j, "complex"),
        (lambda x: np.negative(x, out=x), "read-only"),
    ],
)
def test_a_faulty_operation_fails_the_run(c, builder, refused, extension, function, cause):
    extension.operation(7)(function)
    model = model_of(c, builder, [builder.operand(F32, [2])], [builder.operand(F32, [2])])
    with refused("OP_FAILED", "operation 0 (org.test.extension:7)", cause):
        c.run(model, [floats(1, 2)], [floats(0, 0)])


def test_an_operand_of_an_extensions_type_carries_data(c, builder, refused, extension):
    extension.operand_type(3, np.float64)
    extension.operation(7)(lambda operand: operand[0] * len(operand[1]))
    code = c.Model_getExtensionOperandType(builder.model, NAME, 3)
    x, y = builder.operand(code, [2]), builder.operand(F32, [2])
    with refused("BAD_DATA", "expected 0"):
        builder.operand(code, [2], 0.5)
    for index, length, cause in ((2, 1, "no operand 2"), (y, 1, "extension's"), (x, 0, "0 bytes")):
        with refused("BAD_DATA", cause):
            c.Model_setOperandExtensionData(builder.model, index, b"abc", length)
    c.Model_setOperandExtensionData(builder.model, x, None, 0)
    c.Model_setOperandExtensionData(builder.model, x, b"abc", 3)
    model = model_of(c, builder, [x], [y])
    assert c.run(model, [np.array([1.0, 2.0])], [floats(0, 0)])[0].tolist() == [3, 6]


def test_a_registration_is_checked(extension):
    extension.operation(7)(abs)
    mistakes = {
        "at least one dot": lambda: nn.Extension("Vendor"),
        "registered already": lambda: nn.Extension(extension.name),
        "code 7; expected a new one": lambda: extension.operation(7)(abs),
        "code 65536": lambda: extension.operand_type(65536, np.int8),
        "0 outputs": lambda: extension.operation(8, outputs=0),
        "fixed size": lambda: extension.operand_type(0, object),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(nn.Error, match=cause):
            mistake()


def test_an_attribute_is_given_once_and_ignored(c, refused, bound, total):
    targets = {"Compilation": c.compilation(add_model(c), pinned=True), "Execution": bound}
    for kind, target in targets.items():
        for code in (0, 1):
            c.call(f"{kind}_addExtensionAttribute", target, NAME, code, b"hint", 4)
        with refused("BAD_DATA", "attribute 1", "given already"):
            c.call(f"{kind}_addExtensionAttribute", target, NAME, 1, None, 0)
    with refused("BAD_DATA", "exactly one device"):
        c.Compilation_addExtensionAttribute(c.compilation(add_model(c)), NAME, 0, None, 0)
    c.Execution_compute(bound)
    assert total.tolist() == [4, 6]


def test_a_c_program_finds_the_example_through_its_entry_point(tmp_path):
    example, environment = EXAMPLES / "custom_operation", tmp_path / "environment"
    assert run(sys.executable, "-m", "venv", "--without-pip", environment).returncode == 0
    (site,) = environment.glob("lib/*/site-packages")
    (site / "paths.pth").write_text("\n".join([*sys.path, str(example)]))
    project = tomllib.loads((example / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    lines = [f"[{group}]", "broken = no_such_module", *map(" = ".join, points.items())]
    (metadata := site / "example-1.dist-info").mkdir()
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    program = build(tmp_path / "smooth", example / "smooth.c", *LINK)
    done = run(program, env={"NNAPI_PYTHON": str(environment / "bin/python")})
    assert (done.returncode, done.stdout) == (0, "2 4 5 4 5\n")
    assert done.stderr.startswith("nnapi-py: cannot load the operations of no_such_module")
