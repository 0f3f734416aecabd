"""libandroid and liblog, through the assertions of shims.c."""

import signal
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
    flags = "-D_GNU_SOURCE", "-rdynamic", *LINK, "-landroid", "-llog", "-ldl"
    return build(folder / "shims", source, *flags)


@pytest.mark.parametrize("part", ["shared_memory", "assets", "hardware_buffers"])
def test_a_part_behaves_as_its_header_says(shims, part):
    assert output_of(shims, part, cwd=shims.parent) == ""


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
