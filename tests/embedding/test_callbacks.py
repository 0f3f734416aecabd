"""However a callback ends, the host gets a result code and at most one line."""

import pytest

from nnapi_py.core.codes import ResultCode
from tests.embedding.outcomes import FAILED, OK, complaint_of, lines_of


def replace_callback(statement):
    """Steps that give ANeuralNetworksModel_create another body."""
    source = (
        "from nnapi_py.abi.exports import export\n"
        f"@export('Model_create')\ndef body(out): {statement}"
    )
    return "call", "python", source


@pytest.mark.parametrize(
    ("statement", "code", "cause"),
    [
        ("raise ValueError('two\\nlines')", ResultCode.OP_FAILED, "ValueError: two"),
        ("raise SystemExit(3)", ResultCode.OP_FAILED, "SystemExit"),
        ("return 'text'", ResultCode.OP_FAILED, "TypeError"),
        ("body(out)", ResultCode.OP_FAILED, "RecursionError"),
        ("bytes(2**60)", ResultCode.OUT_OF_MEMORY, "an allocation failed"),
    ],
)
def test_an_exception_becomes_a_code_and_one_line(c_host, statement, code, cause):
    line = complaint_of(c_host(*replace_callback(statement), "call"), OK, str(code.value))
    assert line.startswith(f"nnapi-py: ANeuralNetworksModel_create: {code.name}: {cause}")


def test_a_function_without_a_body_fails(python_host):
    hide_callbacks = "import pkgutil; pkgutil.iter_modules = lambda *_: []"
    done = python_host("python", hide_callbacks, "call")
    assert done.stdout.split() == [FAILED]
    assert "Model_create: OP_FAILED: NotImplementedError" in done.stderr


def test_ctrl_c_in_a_callback_reaches_a_python_host(python_host):
    interrupt = replace_callback("import signal; signal.raise_signal(signal.SIGINT)")
    done = python_host(*interrupt, "call", "python", "print('carried on')")
    assert done.stdout.split() == [OK, FAILED]
    assert done.stderr.splitlines()[-1] == "KeyboardInterrupt"


def test_a_python_host_keeps_its_pending_exception(python_host):
    assert lines_of(python_host(*["call_with_exception_pending"] * 2)) == [OK, OK]


def test_a_python_host_sees_no_warning_from_numpy(python_host, devices):
    assert lines_of(python_host("overflow", NNAPI_DEVICES=devices)) == ["inf"]


def test_a_call_after_the_host_finalised_python_fails(python_host):
    assert lines_of(python_host("call", "finalise_python", "call")) == [OK, FAILED]


def test_a_first_call_does_not_restart_a_finalised_python(python_host):
    line = complaint_of(python_host("finalise_python", "call"), FAILED)
    assert line == "nnapi-py: cannot start: the host has finalised Python"
