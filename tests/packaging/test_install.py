"""However it was installed, the library serves a C program that has no environment."""

import fcntl
import re
import shlex
import shutil
import sys
import venv
import zipfile

import pytest

from tests.native import EXAMPLES, ROOT, output_of, tool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's sources, committed to a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    names = tool("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "."], [*author, "commit", "--message=Test"]):
        tool("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    with (ROOT / "Makefile").open() as lock:  # parallel workers would build in the same folders
        fcntl.flock(lock, fcntl.LOCK_EX)
        tool("make", "wheel", f"DIST={folder}", cwd=ROOT)
    return next(folder.glob("*.whl"))


def install(environment, *arguments, **options):
    venv.create(environment, **options)
    pip = sys.executable, "-m", "pip", "--python", environment / "bin/python"
    tool(*pip, "install", "--no-compile", *arguments, cwd=environment)


def build_add(folder, *nnapi, **options):
    flags = output_of(*nnapi, "config", "--cflags", "--libs", cwd="/", **options)
    tool("cc", EXAMPLES / "add/add.c", *shlex.split(flags), "-o", folder / "add")
    return folder / "add"


def adds(*command):
    return output_of(*command, cwd="/") == "11 22 33 44\n"


def test_the_wheel_carries_what_a_c_build_needs_and_nothing_beside_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert all(name.startswith("nnapi_py/") for name in names)
    assert names >= {
        *(f"nnapi_py/{path.relative_to(ROOT)}" for path in ROOT.glob("include/**/*.h")),
        *(f"nnapi_py/lib/lib{name}.so" for name in ("neuralnetworks", "android", "log", "sync")),
        "nnapi_py/lib/pkgconfig/nnapi.pc",
        "nnapi_py/lib/cmake/nnapi/nnapi-config.cmake",
    }


def test_the_wheel_passes_auditwheel(wheel):
    verdict = tool(sys.executable, "-m", "auditwheel", "show", wheel)
    assert re.search(r'"(manylinux_\w+)"', verdict)[1] in wheel.name


def test_the_wheel_installs_with_no_compiler_and_serves_a_c_program(wheel, tmp_path):
    environment = tmp_path / "venv"
    install(environment, "--only-binary=:all:", wheel, symlinks=True)
    assert adds(build_add(tmp_path, environment / "bin/nnapi"))
    # The JIT's data files are there too.
    assert adds("/usr/bin/env", "NNAPI_DEVICES=nnapi-jit", tmp_path / "add")


def test_from_the_wheel_into_an_awkward_path_that_is_then_moved(wheel, tmp_path):
    environment = tmp_path / "my vénv"
    install(environment, wheel, symlinks=False)
    assert adds(build_add(tmp_path, environment / "bin/nnapi"))
    assert adds(environment / "bin/python", EXAMPLES / "add/add_cffi.py")
    moved = environment.rename(tmp_path / "moved")
    assert adds(build_add(tmp_path, moved / "bin/python", "-m", "nnapi_py.cli"))


def test_from_a_git_url(repository, tmp_path):
    install(tmp_path / "venv", f"git+{repository.as_uri()}", symlinks=True)
    assert adds(build_add(tmp_path, tmp_path / "venv/bin/nnapi"))


def test_into_a_target_folder(wheel, tmp_path):
    target = tmp_path / "target"
    install(tmp_path / "venv", "--target", target, wheel, symlinks=True)
    assert adds(build_add(tmp_path, target / "bin/nnapi", env={"PYTHONPATH": target}))


def test_for_editing_by_an_interpreter_that_is_gone(repository, tmp_path):
    checkout = shutil.copytree(repository, tmp_path / "checkout")
    install(tmp_path / "temporary", "--editable", checkout, symlinks=True)
    environment = (tmp_path / "temporary").rename(checkout / ".venv")
    assert adds(build_add(tmp_path, environment / "bin/python", "-m", "nnapi_py.cli"))
