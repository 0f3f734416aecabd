import sys
import sysconfig
from pathlib import Path

import pytest

import nnapi_py as nn
from tests.native import build, run


@pytest.fixture(scope="session")
def host_program(tmp_path_factory):
    """The C program of host/, whose arguments are the steps that it takes."""
    sources = Path(__file__).with_name("host").glob("*.c")
    program = tmp_path_factory.mktemp("host") / "host"
    return build(program, *sources, "-D_GNU_SOURCE", "-rdynamic", "-pthread", "-ldl", "-lm")


@pytest.fixture(scope="session")
def libpython():
    folder, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
    return Path(folder, f"libpython{version}.so.1.0")


@pytest.fixture
def c_host(host_program):
    """Runs steps in a program that knows nothing of Python, with only the variables given."""

    def run_steps(*steps, library=None, **variables):
        return run(host_program, "load", library or nn.library_path(), *steps, env=variables)

    return run_steps


@pytest.fixture
def python_host(host_program, libpython):
    """Runs steps in a program that started its own Python before it loaded the library."""

    def run_steps(*steps, **variables):
        variables |= {
            "PYTHONHOME": sys.base_prefix,
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "PYTHONUNBUFFERED": "1",
        }
        start = "start_python", libpython, "load", nn.library_path()
        return run(host_program, *start, *steps, env=variables)

    return run_steps


@pytest.fixture(params=["nnapi-reference", "nnapi-jit,nnapi-reference"])
def devices(request):
    """Each device has threads of its own: BLAS's, or the JIT's."""
    return request.param
