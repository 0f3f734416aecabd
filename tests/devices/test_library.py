import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.compiler.program import Program
from nnapi_py.core.codes import ResultCode
from nnapi_py.devices.registry import available_devices, find_device
from nnapi_py.testing import assert_close, assert_conforms
from nnapi_py.testing.checking.search import CheckOptions, check
from nnapi_py.testing.expectation import Expectation
from nnapi_py.testing.generation import Generator
from tests import native

NAME = "library:nnapi-reference"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path, real = tmp_path_factory.mktemp("vendor") / "built.so", f'-DREAL="{nn.library_path()}"'
    source = Path(__file__).with_name("vendor.c")
    native.tool(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{nn.get_include()}",
        real,
        source,
        "-o",
        path,
        "-Wl,--no-as-needed",
        *native.LINK,
    )
    return path


@pytest.fixture
def settings(built, tmp_path):
    """With a copy of the library, so that each test has a child process of its own."""
    return nn.Settings(library=shutil.copy(built, tmp_path / "libvendor.so"))


def sine():
    model = nn.Model()
    model.output(model.sin(model.add(model.input([3]), 1.0)))
    return model


def test_its_devices_come_first_and_run_models_without_using_stdout(settings, monkeypatch, capfd):
    monkeypatch.setenv("BUG", "talk")
    names = [device.name for device in available_devices(settings)]
    assert names == ["library:nnapi-jit", NAME, "nnapi-jit", "nnapi-reference"]
    assert_close(sine().compile(NAME, settings=settings).run([0, 1, 2]), np.sin([1.0, 2, 3]))
    assert capfd.readouterr() == ("", "computing\n")


def test_the_compiler_can_give_it_any_graph(settings):
    device = find_device(NAME, settings)
    for case in map(Generator(11).case, range(150)):
        plan = Program(case.spec, [device], settings).plan_for(case.input_types)
        assert Expectation(case, exact=True).complaint(plan.run(case.inputs)) is None


def test_generated_models_pass_through_the_c_api(settings):
    assert_conforms(find_device(NAME, settings), cases=90, exact=True)


def test_what_it_refuses_goes_to_another_device(settings, monkeypatch):
    monkeypatch.setenv("BUG", "refuse")
    assert_close(sine().compile(settings=settings).run([0, 1, 2]), np.sin([1.0, 2, 3]))
    with pytest.raises(nn.Error, match="ANeuralNetworksModel_addOperation returned BAD_DATA"):
        sine().compile(NAME, settings=settings)


@pytest.mark.parametrize(
    ("bug", "code", "words"),
    [
        ("crash", ResultCode.DEAD_OBJECT, "libvendor.so crashed with SIGABRT"),
        ("hang", ResultCode.MISSED_DEADLINE_PERSISTENT, "did not answer within 5 s"),
    ],
)
def test_a_crash_or_a_hang_is_an_error_and_the_next_run_starts_anew(
    settings, monkeypatch, bug, code, words
):
    monkeypatch.setenv("BUG", bug)
    compiled = sine().compile(
        NAME, settings=nn.Settings(library=settings.library, library_timeout=5)
    )
    with pytest.raises(nn.Error, match=words) as caught:
        compiled.run([0, 1, 2])
    assert caught.value.code is code
    monkeypatch.delenv("BUG")
    assert_close(compiled.run([0, 1, 2]), np.sin([1.0, 2, 3]))


def test_check_sees_a_write_past_a_buffer(settings, monkeypatch):
    monkeypatch.setenv("BUG", "overrun")
    summary = check(find_device(NAME, settings), CheckOptions(cases=1, operations=["SIN"]))
    assert summary.findings[0].problem.message == "it writes past the end of output 0"


def test_the_c_program_of_a_finding_fails_on_that_library_alone(settings, monkeypatch, tmp_path):
    monkeypatch.setenv("BUG", "swap")
    options = CheckOptions(cases=2, operations=["SIN"], folder=tmp_path)
    _, source, weights = check(find_device(NAME, settings), options).findings[0].files
    program = native.build(tmp_path / "repro", source, *native.LINK)
    assert native.run(program, weights).returncode == 0
    preloaded = os.environ | {"LD_PRELOAD": str(settings.library)}
    assert native.run(program, weights, env=preloaded).returncode == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent.so", "No such file"),
        ("text.so", "too short"),
        ("empty.so", "undefined symbol: ANeural"),
    ],
)
def test_a_file_that_is_no_nnapi_library_is_refused(tmp_path, name, words):
    (tmp_path / "text.so").write_text("text")
    native.tool("cc", "-shared", "-x", "c", os.devnull, "-o", tmp_path / "empty.so")
    with pytest.raises(nn.Error, match=f"NNAPI_LIBRARY: .*{words}") as caught:
        available_devices(nn.Settings(library=tmp_path / name))
    assert caught.value.code is ResultCode.BAD_DATA
