"""`nnapi config` and `nnapi exec` serve real builds and programs."""

import os
import shlex
import signal
import sys

import pytest

import nnapi_py as nn
from tests.native import EXAMPLES, LIB, build, output_of, run, tool

NNAPI = sys.executable, "-m", "nnapi_py.cli"


def config(*options):
    return output_of(*NNAPI, "config", *options).strip()


def test_paths_have_a_line_each():
    lines = config("--library", "--pkgconfig-dir", "--cmake-dir").splitlines()
    assert lines == [str(nn.library_path()), f"{LIB}/pkgconfig", f"{LIB}/cmake/nnapi"]


def test_android_alone_gives_every_flag():
    flags = shlex.split(config("--android"))
    assert set(flags) > {*shlex.split(config("--cflags", "--libs")), "-landroid", "-llog", "-lsync"}


def test_config_without_an_option_says_what_to_give():
    done = run(*NNAPI, "config")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--cflags" in done.stderr


@pytest.mark.parametrize("package", ["nnapi", "nnapi-android"])
def test_pkg_config_builds_a_program(tmp_path, package):
    environment = os.environ | {"PKG_CONFIG_PATH": str(LIB / "pkgconfig")}
    flags = shlex.split(tool("pkg-config", "--cflags", "--libs", package, env=environment))
    tool("cc", EXAMPLES / "add/add.c", *flags, "-o", tmp_path / "add")
    assert output_of(tmp_path / "add") == "11 22 33 44\n"


def test_exec_runs_a_program_that_knows_only_the_librarys_name(tmp_path):
    program = build(tmp_path / "add", EXAMPLES / "add/add.c", f"-L{LIB}", "-lneuralnetworks")
    assert output_of(*NNAPI, "exec", "--", program) == "11 22 33 44\n"


def test_exec_passes_on_arguments_search_path_and_status():
    script = 'echo "$LD_LIBRARY_PATH" "$@"; exit 7'
    command = "exec", "/bin/sh", "-c", script, "sh", "--help", "a  b"
    done = run(*NNAPI, *command, env={"LD_LIBRARY_PATH": "/own"})
    assert (done.returncode, done.stdout) == (7, f"{LIB}:/own --help a  b\n")


def test_exec_does_not_pass_on_pythons_signal_handling():
    assert run(*NNAPI, "exec", "/bin/sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_exec_names_a_program_that_is_missing():
    done = run(*NNAPI, "exec", "--", "./absent")
    assert done.returncode == 1
    assert done.stderr == "Error: cannot run ./absent: No such file or directory\n"
