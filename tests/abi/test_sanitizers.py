"""The sanitizers report the mistakes of mistakes.c, and nothing of the library's."""

from pathlib import Path

import pytest

from tests.native import LINK, build, output_of, run


def sanitized(folder, sanitizers):
    source = Path(__file__).with_name("mistakes.c")
    return build(folder / "mistakes", source, f"-fsanitize={sanitizers}", *LINK, "-landroid")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return sanitized(tmp_path_factory.mktemp("sanitizers"), "address,undefined")


@pytest.mark.parametrize("device", ["nnapi-reference", "nnapi-jit"])
def test_a_correct_program_is_clean(program, device):
    settings = {"NNAPI_DEVICES": device, "NNAPI_CACHE_DIR": "off", "NNAPI_STRICT": "1"}
    assert output_of(program, "input memory", env=settings, cwd=program.parent) == ""


def test_an_object_that_is_still_reachable_at_exit_is_no_leak(program):
    assert output_of(program, "keep the memory") == ""


def test_a_leaked_object_is_reported_with_the_call_that_made_it(program):
    done = run(program, "leak a model")
    assert done.returncode != 0
    assert "leaked in 1 allocation" in done.stderr
    assert "in ANeuralNetworksModel_create" in done.stderr
    assert "in leak_a_model" in done.stderr


@pytest.mark.parametrize(
    ("mistake", "report"),
    [
        ("short constant", "heap-buffer-overflow"),
        ("short input", "heap-buffer-overflow"),
        ("short output", "heap-buffer-overflow"),
        ("short dimensions", "heap-buffer-overflow"),
        ("short token", "global-buffer-overflow"),
        ("free the output", "heap-use-after-free"),
        ("leak a buffer", "1048576 byte(s) leaked in 1 allocation"),
    ],
)
def test_a_mistake_with_a_buffer_is_reported(program, mistake, report):
    done = run(program, mistake)
    assert done.returncode != 0
    assert report in done.stderr


def test_leak_detection_works_without_address_checks(tmp_path):
    program = sanitized(tmp_path, "leak")
    options = {"LSAN_OPTIONS": "intercept_tls_get_addr=0"}
    assert output_of(program, "buffers", env=options) == ""
    assert "leaked in 1 allocation" in run(program, "leak a model", env=options).stderr
