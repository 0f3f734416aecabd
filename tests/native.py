"""Short ways for tests to build and run C programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import nnapi_py as nn

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
LIB = nn.library_path().parent
LINK = (f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lneuralnetworks")


def run(*command, env=None, timeout=120, **options):
    """Run a program to its end, by default with no variable but the tests' own cache folder."""
    return subprocess.run(
        command,
        env={"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]} | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )


def output_of(*command, **options):
    """What a program prints, given that it succeeds and has no complaint."""
    done = run(*command, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def tool(*command, **options):
    """Run a build tool in this process's environment, and return what it prints."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(program, *sources_and_flags):
    """Compile C against the headers, without a warning."""
    strict = "-Wall", "-Wextra", "-Werror"
    tool("cc", *strict, f"-I{nn.get_include()}", *sources_and_flags, "-o", program)
    return program
