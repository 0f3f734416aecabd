"""libandroid, liblog and libsync, through the assertions of shims.c."""

import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.native import LINK, build, output_of, run


@pytest.fixture(scope="module")
def shims(tmp_path_factory):
    """The program, in a folder that holds its assets."""
    folder = tmp_path_factory.mktemp("app")
    (folder / "assets/nested").mkdir(parents=True)
    (folder / "assets/nested/letters").write_text("abcdef")
    (folder / "assets/empty").touch()
    source = Path(__file__).with_name("shims.c")
    flags = "-D_GNU_SOURCE", "-rdynamic", *LINK, "-landroid", "-llog", "-lsync", "-ldl"
    return build(folder / "shims", source, *flags)


@pytest.mark.parametrize("part", ["shared_memory", "assets", "hardware_buffers", "fences"])
def test_a_part_behaves_as_its_header_says(shims, part):
    assert output_of(shims, part, cwd=shims.parent) == ""


def test_the_device_level_follows_the_feature_level(shims):
    assert output_of(shims, "api_levels") == "33 33 0"
    assert output_of(shims, "api_levels", env={"NNAPI_FEATURE_LEVEL": "3"}) == "33 29 0"


@pytest.mark.parametrize(("defined", "level"), [([], 33), (["-D__ANDROID_API__=28"], 28)])
def test_the_api_level_is_defined_before_any_header(tmp_path, defined, level):
    flags = shlex.split(output_of(sys.executable, "-m", "nnapi_py.cli", "config", "--android"))
    (tmp_path / "app.c").write_text("int main(void) { return __ANDROID_API__; }")
    assert run(build(tmp_path / "app", tmp_path / "app.c", *flags, *defined)).returncode == level


def test_a_variable_names_the_folder_of_assets(shims):
    assert output_of(shims, "assets", env={"NNAPI_ASSETS": shims.parent / "assets"}) == ""


def test_an_asset_that_cannot_be_opened_is_named_on_one_line(shims):
    done = run(shims, "missing_assets", cwd=shims.parent)
    absent, folder = done.stderr.splitlines()
    assert done.returncode == 0
    assert "assets/absent name: No such file" in absent
    assert "assets/nested: Is a directory" in folder


def test_a_memory_outlives_its_hardware_buffer_but_a_released_buffer_is_refused(shims):
    done = run(shims, "buffers_as_memories")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 0
    assert "createFromAHardwareBuffer: BAD_DATA: the buffer was released" in line


def test_the_log_goes_to_stderr_and_a_failed_assertion_aborts(shims):
    done = run(shims, "logging", cwd=shims.parent)
    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "")
    assert done.stderr == "W/app: 5%\nD/: 100%s\nF/app: assertion failed: x > 0\n"
