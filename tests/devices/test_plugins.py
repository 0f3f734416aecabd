import json
import shutil
import sys

import pytest

from nnapi_py.devices.plugins import ENTRY_POINT_GROUP, load_plugins
from tests.native import EXAMPLES, ROOT, output_of, tool

CLIENT = """
import json
import nnapi_py as nn
from nnapi_py.compiler.program import Program
from nnapi_py.ops.activation import Relu, Relu1, Relu6
from tests.graphs import assert_as_interpreted, convolution_chain, kinds

ffi, lib = nn.cffi_library()
device, name = ffi.new("ANeuralNetworksDevice **"), ffi.new("char **")
assert lib.ANeuralNetworks_getDevice(0, device) == 0
assert lib.ANeuralNetworksDevice_getName(device[0], name) == 0

program = Program(convolution_chain(Relu(), Relu6(), Relu1()), None, nn.Settings())
assert_as_interpreted(program)
nodes = [[node.kind.name, node.device] for node in program.lower().graph.nodes]
print(json.dumps([ffi.string(name[0]).decode(), nodes]))
"""

PLUGINS = """
import sys
from nnapi_py.devices.reference import ReferenceDevice

def device(**attributes):
    return type("Plugin", (ReferenceDevice,), attributes)

good = device(name="vendor-good")
impostor = device(name="nnapi-jit")
unspeakable = device(name="a,b")
too_new = device(name="vendor-new", feature_level=31)
no_device = dict
exits = sys.exit
"""


def test_the_example_plug_in_is_installed_listed_and_used(tmp_path):
    source, site = shutil.copytree(EXAMPLES / "nchw_device", tmp_path / "source"), tmp_path / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    tool(sys.executable, "-m", "pip", "install", *offline, "--target", site, source)
    environment = {"PYTHONPATH": f"{site}:{ROOT}"}
    name, nodes = json.loads(output_of(sys.executable, "-c", CLIENT, env=environment))
    assert name == "example-nchw"
    permute = ["PERMUTE", "nnapi-reference"]
    assert nodes == [permute, *[["CONV_2D", "example-nchw"]] * 3, permute]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_module:Device", "ModuleNotFoundError"),
        ("some_plugins:impostor", "another device is named 'nnapi-jit'"),
        ("some_plugins:unspeakable", "its name is 'a,b'"),
        ("some_plugins:too_new", "its feature level is 31; expected 1 to 8"),
        ("some_plugins:no_device", "expected a Device"),
        ("some_plugins:exits", "SystemExit"),
    ],
)
def test_a_plug_in_that_fails_to_load_is_reported_and_left_out(
    tmp_path, monkeypatch, capfd, target, cause
):
    (tmp_path / "some_plugins.py").write_text(PLUGINS)
    (metadata := tmp_path / "some_plugins-1.0.dist-info").mkdir()
    entries = f"[{ENTRY_POINT_GROUP}]\nbad = {target}\ngood = some_plugins:good\n"
    (metadata / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    assert "vendor-good" in [device.name for device in load_plugins({"nnapi-jit"})]
    (message,) = capfd.readouterr().err.splitlines()
    assert f"the plug-in bad ({target}) failed to load" in message
    assert cause in message
