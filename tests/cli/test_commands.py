"""What each command reports, for people and as JSON."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from tests import native

TAKE_A_MODEL = ("inspect", "run", "bench", "compare", "export")


@pytest.mark.parametrize("name", ["devices", *TAKE_A_MODEL])
def test_help_has_an_example_and_offers_json(nnapi, name):
    text = nnapi(name, "--help").stdout
    assert f"\n    nnapi {name}" in text
    assert "--json" in text


@pytest.mark.parametrize("name", TAKE_A_MODEL)
def test_a_failure_is_one_line(nnapi, name):
    Path("page.tflite").write_text("<html>")
    assert "absent.tflite: No such file" in nnapi.failure(name, "absent.tflite", "--json")
    assert "a web page" in nnapi.failure(name, "page.tflite")
    assert f"`nnapi {name} --help`" in nnapi.failure(name, "--jsno", status=2)


def test_a_misspelt_setting_or_device_is_answered_with_the_choices(nnapi, network, monkeypatch):
    assert "nnapi-reference" in nnapi.failure("run", network, "x.npy", "--device", "gpu")
    monkeypatch.setenv("NNAPI_EXECUTOR", "paralel")
    assert "parallel" in nnapi.failure("devices")


def test_devices_lists_simulated_ones_too(nnapi, half):
    devices = nnapi.json("devices")["devices"]
    assert [device["name"] for device in devices] == [device.name for device in nn.devices()]
    assert (devices[0]["name"], devices[0]["type"]) == (half, "ACCELERATOR")
    assert "nnapi-reference" in nnapi("devices").stdout


def test_inspect_counts_the_work_and_says_who_does_it(nnapi, network, half):
    report = nnapi.json("inspect", network)
    assert report["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [None, 4], "scale": 0, "zero_point": 0}
    ]
    assert (report["multiply_adds"], report["weight_bytes"]) == (12, 4 * (1 + 12 + 3))
    assert (report["feature_level"], report["android"], report["beyond_nnapi"]) == (1, "8.1", [])
    add, product, *_ = report["operations"]
    assert (product["type"], product["device"], product["shapes"]) == (
        "FULLY_CONNECTED",
        half,
        [[1, 3]],
    )
    assert add["declined"][half] == "it does not have this operation"
    assert "Declined by half:\n  ADD (0): it does not have" in nnapi("inspect", network).stdout
    assert "FULLY_CONNECTED  [1, 3]" in nnapi("inspect", network, "--operations").stdout


def test_inspect_names_the_android_that_a_model_needs(nnapi):
    model = nn.Model()
    model.output(model.hard_swish(model.abs(model.input([2]))))
    model.save("newer")
    assert (
        "feature level 4 (Android 11), for operation 1 (HARD_SWISH)"
        in nnapi("inspect", "newer").stdout
    )
    model.output(model.gelu(model.gelu(model.outputs[0])))
    model.save("beyond")
    assert nnapi.json("inspect", "beyond")["feature_level"] is None
    obstacle = "operation 2 (GELU): NNAPI has no such operation"
    assert f"{obstacle} (and 1 more)" in nnapi("inspect", "beyond").stdout
    assert obstacle in nnapi.failure("export", "--c", "beyond")


def test_inspect_describes_a_model_that_cannot_be_compiled(nnapi, network, half):
    report = nnapi.json("inspect", network, "--device", half, "--graph", "graph.dot")
    assert "no device runs operation 0 (ADD)" in report["problem"]
    assert report["multiply_adds"] == 12
    assert "SOFTMAX" in Path("graph.dot").read_text()


def test_inspect_draws_the_graph(nnapi, network, half):
    nnapi("inspect", network, "--graph", "graph.dot")
    assert r"FULLY_CONNECTED\nhalf" in Path("graph.dot").read_text()
    assert ".svg" in nnapi.failure("inspect", network, "--graph", "graph.doc")
    if shutil.which("dot"):
        nnapi("inspect", network, "--graph", "graph.svg")
        assert "FULLY_CONNECTED" in Path("graph.svg").read_text()
    else:
        assert "needs Graphviz" in nnapi.failure("inspect", network, "--graph", "graph.svg")


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("y.npy", np.load),
        ("y.npz", lambda name: dict(np.load(name))["arr_0"]),
        ("y.raw", lambda name: np.fromfile(name, np.float32)[None]),
    ],
)
def test_run_prints_and_saves_the_outputs(nnapi, network, name, read):
    (expected,) = nn.load(network).compile().run(np.load("x.npy"))
    (output,) = nnapi.json("run", network, "x.npy", "-o", name)["outputs"]
    assert (output["name"], output["shape"]) == ("scores", [1, 3])
    assert output["values"] == read(name).tolist() == expected.tolist()


def test_run_refuses_a_destination_that_cannot_hold_the_outputs(nnapi, network):
    assert "ends in .npz" in nnapi.failure("run", network, "x.npy", "-o", "y.png")
    assert "cannot write" in nnapi.failure("run", network, "x.npy", "-o", "absent/y.npy")
    model = nn.load(network)
    model.output(model.neg(model.outputs[0]))
    model.save("two")
    assert "2 outputs" in nnapi.failure("run", "two", "x.npy", "-o", "y.npy")


@pytest.mark.parametrize(
    ("array", "values"),
    [
        (np.float32([np.nan, -np.inf] * 20), ["NaN", "-Infinity"] * 20),
        (np.complex64([1 + 2j]), [[1, 2]]),
        (np.array([True] * 30), [True] * 30),
        (np.zeros((0, 2), np.int32), []),
        (np.float16(1.5), 1.5),
    ],
)
def test_run_shows_values_of_any_kind(nnapi, array, values):
    np.save("x.npy", array)
    assert nnapi.reads(array.shape, "x.npy", dtype=array.dtype).tolist() == values
    assert array.dtype.name in nnapi("run", "identity", "x.npy").stdout


def test_run_replays_a_capture(nnapi, recording, half):
    assert (
        "the same as the recording" in nnapi("run", recording, "--device", "nnapi-reference").stdout
    )
    (output,) = nnapi.json("run", recording)["outputs"]
    assert output["shape"] == [2, 3]
    assert 0 < output["difference_from_recording"] < 1e-2
    assert "difference_from_recording" not in nnapi.json("run", recording, "x.npy")["outputs"][0]


def test_run_makes_a_capture(nnapi, network, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("NNAPI_CAPTURE", "kept")
        (output,) = nnapi.json("run", network, "x.npy")["outputs"]
    (replayed,) = nnapi.json("run", *Path("kept").iterdir())["outputs"]
    assert replayed == output | {"difference_from_recording": 0}


def test_bench_times_the_model_and_each_operation(nnapi, network, recording):
    report = nnapi.json("bench", network, "--runs", 7, "--device", "nnapi-reference")
    assert (report["runs"], report["inputs"]) == (7, "random")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert min(report["compile_ms"], report["first_run_ms"], report["peak_memory_bytes"]) > 0
    assert sorted(index for step in report["operations"] for index in step["indexes"]) == [
        0,
        1,
        2,
        3,
    ]
    text = nnapi("bench", recording, "--runs", 2).stdout
    assert all(word in text for word in ("capture", "Median", "Peak memory", "SOFTMAX"))


def test_bench_writes_the_profile_that_heft_reads(nnapi, network, half, monkeypatch):
    assert "NNAPI_PROFILE is not set" in nnapi.failure("bench", network, "--profile")
    monkeypatch.setenv("NNAPI_PROFILE", "times.json")
    monkeypatch.setenv("NNAPI_SCHEDULER", "heft")
    monkeypatch.setenv("NNAPI_DEVICES", half)
    nnapi("bench", network, "--profile", "--runs", 1)
    assert len(json.loads(Path("times.json").read_text())["devices"][half]["operations"]) == 2
    assert nnapi("run", network, "x.npy").stderr == ""


def test_compare_names_the_first_operation_where_devices_differ(nnapi, network, half):
    report = nnapi.json("compare", network, "x.npy", status=1)
    assert report["devices"] == ["nnapi-reference", half]
    assert report["first_difference"]["type"] == "FULLY_CONNECTED"
    assert report["outputs"][0]["difference"] > 0
    assert report["tensors"][3]["difference"] == 0  # it does not inherit the error before it
    text = nnapi("compare", network, "x.npy", status=1).stdout
    assert "first differ at operation 1 (FULLY_CONNECTED)" in text
    assert "Not compared: 2 tensors" in text


def test_compare_agrees_within_a_tolerance(nnapi, recording, half):
    assert "agree on 2 tensors" in nnapi("compare", recording, "--tolerance", 0.01).stdout
    assert "two that differ" in nnapi.failure("compare", recording, "--device", "nnapi-reference")


def test_an_exported_program_gives_the_same_outputs(nnapi, network):
    files = nnapi.json("export", "--c", network, "x.npy")
    assert files == {"source": "network.c", "weights": "network.weights"}
    program = native.build(Path("network").absolute(), "network.c", *native.LINK)
    np.load("x.npy").tofile("x.raw")
    native.output_of(program, "network.weights", "x.raw", "y.raw")
    (expected,) = nn.load(network).compile().run(np.load("x.npy"))
    np.testing.assert_allclose(np.fromfile("y.raw", np.float32), expected[0], rtol=1e-5)


def test_export_spares_a_source_that_is_not_its_own(nnapi, network, recording):
    Path("network.c").write_text("mine")
    assert "network.c exists" in nnapi.failure("export", "--c", network)
    assert Path("network.c").read_text() == "mine"
    assert "cc 'a b.c' -o 'a b'" in nnapi("export", "--c", recording, "-o", "a b.c").stdout


def test_export_replaces_only_weights_of_its_own(nnapi, network):
    Path("app.weights").write_text("mine")
    assert "app.weights exists" in nnapi.failure("export", "--c", network, "-o", "app.c")
    assert Path("app.weights").read_text() == "mine"
    assert not Path("app.c").exists()
    Path("app.weights").unlink()
    nnapi("export", "--c", network, "-o", "app.c")
    nnapi("export", "--c", network, "-o", "app.c", "--relaxed")
    assert "relaxComputationFloat32toFloat16" in Path("app.c").read_text()


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("run network.nnapi x.npy -o link.npy", "x.npy"),
        ("run network.nnapi x.npy -o link.npy", "network.nnapi"),
        ("run network.nnapi x.npy --labels labels -o link.npy", "labels"),
        ("inspect network.nnapi --graph link.dot", "network.nnapi"),
        ("export network.nnapi x.npy -o link.c", "x.npy"),
    ],
)
def test_no_command_writes_over_an_input(nnapi, network, link, line, victim):
    Path("labels").write_text("a\nb\nc")
    before = Path(victim).read_bytes()
    link(Path(line.split()[-1]), victim)
    assert f"it is the input {victim}" in nnapi.failure(*line.split())
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize("setting", ["NNAPI_PROFILE", "NNAPI_TRACE"])
def test_no_setting_writes_over_an_input(nnapi, network, monkeypatch, setting):
    monkeypatch.setenv(setting, "x.npy")
    assert "it is the input x.npy" in nnapi.failure("bench", network, "x.npy", "--profile")


def test_compare_allows_the_built_in_devices_no_step(nnapi):
    model = nn.Model()
    x = model.input([64], "uint8", scale=0.5, zero_point=3)
    model.output(model.relu(x))
    model.save("quantised")
    assert nnapi.json("compare", "quantised")["tensors"][0]["allowed"] == 0
    assert nnapi.json("compare", "quantised", "--steps", 2)["tensors"][0]["allowed"] == 2


def at_a_terminal(*arguments):
    """All that the command writes to one."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "nnapi_py.cli", *arguments]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        seen = bytearray()
        with suppress(OSError):  # how a terminal says that the other side has gone
            while chunk := screen.read(4096):
                seen += chunk
    return seen.decode()


def test_a_terminal_sees_progress_and_names_as_plain_text(nnapi, half):
    name = "[red]:smile:\x1b[2J\x9b\n"
    model = nn.Model()
    model.output(model.relu(model.input([64], name=name)), name)
    model.save("odd")
    screen = at_a_terminal("inspect", "odd")
    assert "Compiling" in screen
    assert r"[red]:smile:\x1b[2J\x9b\n" in screen
    assert "\x1b[2J" not in screen

    np.save("x.npy", np.full(64, 0.1))
    assert nnapi.json("inspect", "odd")["inputs"][0]["name"] == name
    for result in nnapi("run", "odd", "x.npy"), nnapi("compare", "odd", "x.npy", status=1):
        assert r"\x1b[2J\x9b\n" in result.stdout
        assert result.stderr == ""
