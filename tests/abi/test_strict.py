"""NNAPI_STRICT fails the mistakes of mistakes.c, which pass without it."""

import re
from pathlib import Path

import pytest

from nnapi_py.core.codes import ResultCode
from tests.native import LINK, build, output_of, run

STRICT = {"NNAPI_STRICT": "1"}
CONSTANT = "OP_FAILED", "constant operand 1 was changed or freed"
INPUT = "OP_FAILED", "input 0 was changed during the run"
MISTAKES = {
    "free the model": ("BAD_DATA", "the model 0x.* was freed"),
    "free the compilation": ("BAD_DATA", "the compilation 0x.* was freed"),
    "free the constant memory": ("BAD_DATA", "the memory 0x.* was freed"),
    "free the input memory": ("BAD_DATA", "the memory 0x.* was freed"),
    "change the constant": CONSTANT,
    "change the constant memory": CONSTANT,
    "free the constant": CONSTANT,
    "change the input": INPUT,
    "change the input memory": INPUT,
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = Path(__file__).with_name("mistakes.c")
    return build(tmp_path_factory.mktemp("strict") / "mistakes", source, *LINK, "-landroid")


@pytest.mark.parametrize("use", ["buffers", "constant memory", "input memory"])
def test_a_correct_program_passes_in_silence(program, use):
    assert output_of(program, use, env=STRICT) == ""


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_fails_with_one_message(program, mistake):
    code, cause = MISTAKES[mistake]
    done = run(program, mistake, env=STRICT)
    assert done.returncode == ResultCode[code]
    assert re.fullmatch(f".*: {code}: NNAPI_STRICT: .*{cause}.*\n", done.stderr)


@pytest.mark.parametrize("mistake", ["free the model", "free the constant", "change the input"])
def test_it_is_off_by_default(program, mistake):
    assert output_of(program, mistake) == ""


def test_unfreed_handles_are_listed_at_exit(program):
    done = run(program, "keep the memory", env=STRICT)
    assert done.returncode == 0
    assert re.fullmatch(r"nnapi-py: NNAPI_STRICT: the memory 0x\w+ was never freed\n", done.stderr)


def test_a_misspelt_value_is_not_taken_for_off(program):
    done = run(program, "buffers", env={"NNAPI_STRICT": "yes"})
    assert done.returncode == ResultCode.OP_FAILED
    assert "NNAPI_STRICT is 'yes'; expected 0 or 1" in done.stderr
