"""The first call finds a Python by itself, or says in one line why it cannot."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import nnapi_py as nn
from tests.embedding.outcomes import FAILED, OK, complaint_of, lines_of
from tests.native import LIB, build, run

VERSION = sysconfig.get_python_version()


def refusal(c_host, **options):
    line = complaint_of(c_host("call", "call", **options), FAILED, FAILED)
    assert line.startswith("nnapi-py: cannot start: ")
    return line


@pytest.fixture
def hollow_python(tmp_path):
    """The interpreter of an installation that has only empty folders."""
    (tmp_path / f"lib/python{VERSION}/encodings").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").touch()
    return tmp_path / "bin/python"


def test_a_privately_loaded_library_needs_no_variables_and_imports_little(c_host):
    heavy = "{'click', 'flatbuffers', 'llvmlite', 'PIL', 'pycparser', 'rich'}"
    report = f"import sys; print(sys.prefix, {heavy} & set(sys.modules), flush=True)"
    assert lines_of(c_host("call", "python", report)) == [OK, f"{sys.prefix} set()"]


def test_the_variables_of_another_python_are_ignored(c_host, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    done = c_host("call", PYTHONHOME=tmp_path, PYTHONPATH=tmp_path, PATH=tmp_path, LC_ALL="none")
    assert lines_of(done) == [OK]


def test_a_relative_symlink_survives_a_change_of_directory(host_program, tmp_path):
    (tmp_path / "link.so").symlink_to(nn.library_path())
    done = run(host_program, "load", "./link.so", "chdir", "/", "call", cwd=tmp_path)
    assert lines_of(done) == [OK]


def test_the_library_can_be_closed_and_opened_again(c_host):
    assert lines_of(c_host("call", "unload", "load", nn.library_path(), "call")) == [OK, OK]


def test_once_loaded_by_its_path_the_library_is_found_by_its_name(c_host):
    assert lines_of(c_host("load", "libneuralnetworks.so", "call")) == [OK]


def test_first_calls_may_race_on_small_stacks(c_host):
    assert lines_of(c_host("race")) == [OK] * 16


def test_a_first_call_may_race_with_one_that_holds_the_gil(python_host):
    assert lines_of(python_host("race_holding_gil")) == [OK, OK]


def test_a_process_that_holds_another_version_of_python_is_refused(c_host, tmp_path):
    source = tmp_path / "other.c"
    source.write_text('const char* Py_GetVersion(void) { return "3.99.1 (main)"; }')
    other_python = build(tmp_path / "other.so", source, "-shared", "-fPIC")
    line = refusal(c_host, LD_PRELOAD=other_python)
    assert line.endswith(f"holds Python 3.99.1, but the library was built for {VERSION}")


@pytest.mark.parametrize(
    ("present", "missing"), [("_cffi_backend*", "numpy"), ("numpy*", "_cffi_backend")]
)
def test_a_missing_dependency_is_named(c_host, tmp_path, present, missing):
    venv.create(tmp_path, symlinks=True)
    for package in Path(sysconfig.get_path("platlib")).glob(present):
        (tmp_path / f"lib/python{VERSION}/site-packages" / package.name).symlink_to(package)
    assert f"'{missing}'" in refusal(c_host, NNAPI_PYTHON=tmp_path / "bin/python")


def test_a_python_without_a_shared_library_is_refused(c_host, hollow_python, libpython):
    assert f"has no {libpython.name}" in refusal(c_host, NNAPI_PYTHON=hollow_python)


def test_a_python_without_a_standard_library_is_refused(c_host, hollow_python, tmp_path):
    shutil.rmtree(tmp_path / "lib")
    assert "has no standard library" in refusal(c_host, NNAPI_PYTHON=hollow_python)


def test_the_host_outlives_a_damaged_standard_library(c_host, hollow_python, libpython, tmp_path):
    (tmp_path / "lib" / libpython.name).symlink_to(libpython)
    (tmp_path / f"lib/python{VERSION}/os.py").touch()
    done = c_host("call", NNAPI_PYTHON=hollow_python)
    assert (done.returncode, done.stdout.split()) == (0, [FAILED])
    assert done.stderr.splitlines()[-1].startswith(f"nnapi-py: cannot start: {hollow_python}")


def test_a_wrong_interpreter_path_is_named_on_one_line(c_host):
    assert "NNAPI_PYTHON is '/no such [31m'" in refusal(c_host, NNAPI_PYTHON="/no\nsuch\x1b[31m")


def test_a_refusal_is_silent_when_the_log_is_off(c_host):
    assert lines_of(c_host("call", NNAPI_PYTHON="/absent", NNAPI_LOG="off")) == [FAILED]


def test_a_second_installation_in_one_process_is_refused(c_host, tmp_path):
    other = shutil.copytree(LIB, tmp_path / "nnapi_py/lib") / "libneuralnetworks.so"
    line = complaint_of(c_host("call", "load", other, "call"), OK, FAILED)
    assert "already uses another copy of nnapi-py" in line


def test_a_copy_of_the_front_alone_says_what_is_wrong(c_host, tmp_path):
    assert "not copied" in refusal(c_host, library=shutil.copy(nn.library_path(), tmp_path))
