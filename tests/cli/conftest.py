import json

import numpy as np
import pytest
from click.testing import CliRunner

import nnapi_py as nn
from nnapi_py.cli import main

SIMULATION = """
version = 1

[[device]]
name = "half"
operations = ["FULLY_CONNECTED", "RELU"]
precision = "float16"
"""


class Command:
    """`nnapi`, in this process."""

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, prog_name="nnapi"
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(
            self(*arguments, "--json", status=status).stdout, parse_constant=pytest.fail
        )

    def failure(self, *arguments, status=1):
        """The one line with which it fails."""
        result = self(*arguments, status=status)
        assert result.stdout == ""
        (line,) = result.stderr.splitlines()
        return line

    def reads(self, shape, *arguments, **declared):
        """What a model with one such input receives."""
        save_identity(shape, **declared)
        return np.array(self.json("run", "identity", *arguments)["outputs"][0]["values"])

    def refuses(self, shape, *arguments, **declared):
        """Why a model with one such input is not run."""
        save_identity(shape, **declared)
        return self.failure("run", "identity", *arguments)


def save_identity(shape, **declared):
    model = nn.Model()
    model.output(model.input(shape, **declared))
    model.save("identity")


@pytest.fixture
def nnapi(tmp_path, monkeypatch):
    """The command, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def network(nnapi):
    """The file of ADD, FULLY_CONNECTED, RELU and SOFTMAX on float32[?, 4], and x.npy for it."""
    model = nn.Model()
    x = model.add(model.input([None, 4], name="x"), 1)
    x = model.fully_connected(x, np.arange(12).reshape(3, 4) / 7)
    model.output(model.softmax(model.relu(x)), name="scores")
    model.save("network.nnapi")
    np.save("x.npy", np.float32([[0.1, -0.2, 0.3, -0.9]]))
    return "network.nnapi"


@pytest.fixture
def half(tmp_path, monkeypatch):
    """A device that runs FULLY_CONNECTED and RELU, in float16."""
    (tmp_path / "half.toml").write_text(SIMULATION)
    monkeypatch.setenv("NNAPI_SIMULATE", str(tmp_path / "half.toml"))
    return "half"


@pytest.fixture
def recording(network, tmp_path):
    """A capture of the network, with its run on two rows of ones."""
    settings = nn.Settings(capture=tmp_path / "captures")
    nn.load(network).compile(settings=settings).run(np.ones((2, 4), np.float32))
    (path,) = settings.capture.iterdir()
    return path
