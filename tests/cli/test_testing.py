"""`nnapi check`, and what `compare` and `run` do so that nothing passes by accident."""

import os
from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.devices import registry
from tests.testing import planted


@pytest.fixture
def install(monkeypatch):
    def install(device):
        monkeypatch.setattr(registry, "load_plugins", lambda taken: [device()])
        registry._installed.cache_clear()

    yield install
    registry._installed.cache_clear()


@pytest.fixture
def chain(nnapi):
    model = nn.Model()
    x = model.tanh(model.neg(model.input([4], name="x")))
    model.output(model.sin(model.add(model.mul(x, x), 0.5)))
    model.save("chain.nnapi")
    return "chain.nnapi"


def test_check_prints_a_table_and_each_finding_with_its_files(nnapi, install):
    install(planted.Tail)
    arguments = (
        "check",
        "--device",
        "planted",
        "--cases",
        30,
        "--op",
        "neg",
        "SIN,ANEURALNETWORKS_EXP",
    )
    text = nnapi(*arguments, "-o", "a/b", "--junit", "report.xml", status=1).stdout
    assert text.split()[:6] == ["Operation", "Type", "Passed", "Wrong", "Crashed", "Declined"]
    assert all(str(path) in text for path in Path("a/b").iterdir())
    assert "<failure" in Path("report.xml").read_text()
    report = nnapi.json(*arguments, status=1)
    assert report == nnapi.json(*arguments, status=1)
    assert sum(report["cases"].values()) == 30
    assert {row["operation"] for row in report["operations"]} == {"NEG", "SIN", "EXP"}
    assert "passes" in nnapi("check", "--device", "nnapi-reference", "--captures", "a").stdout


def test_check_counts_what_a_device_declines(nnapi, half):
    arguments = "--device", half, "--cases", 9, "--op", "SIN", "--op", "EXP"
    text = nnapi("check", *arguments, status=1).stdout
    assert "Declined in every type: EXP, SIN." in text
    assert "half ran no case." in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--op", "CONV2D"], "'CONV2D' is no operation of the device's level; expected ABS"),
        (["--captures", "absent"], "there is no capture (*.nnapi) in absent"),
        (["--junit", "absent/report.xml"], "cannot write absent/report.xml"),
        (["--library", "absent.so"], "No such file"),
    ],
)
def test_check_refuses_at_once(nnapi, arguments, words):
    assert words in nnapi.failure("check", "--device", "nnapi-reference", *arguments)
    assert not os.environ.get("NNAPI_LIBRARY")


def test_compare_bisects_a_wrong_fusion(nnapi, install, chain):
    install(planted.FusesWrongly)
    report = nnapi.json("compare", chain, status=1)
    assert report["first_difference"] is None
    assert [each["type"] for each in report["group"]] == ["MUL", "ADD"]
    text = nnapi("compare", chain, status=1).stdout
    assert "together: operation 2 (MUL), operation 3 (ADD)." in text
    assert "planted ran 5 of 5 operations." in text


def test_compare_fails_a_device_that_runs_nothing(nnapi, install, chain):
    install(planted.Idle)
    assert "planted ran 0 of 5 operations." in nnapi("compare", chain, status=1).stdout


def test_compare_lets_allowed_differences_add_up(nnapi, install):
    install(planted.RoundsOtherwise)
    model = nn.Model()
    x = model.input([200], "uint8", scale=1.0, zero_point=128)
    y = model.sub(model.add(x, x, quantization=(2.0, 128)), x, quantization=(1.0, 128))
    model.output(model.sub(y, x, quantization=(0.25, 128)))
    model.save("cancels")
    assert nnapi.json("compare", "cancels")["outputs"][0]["difference"] > 1


def test_run_and_compare_name_the_first_operation_that_gives_nan(nnapi):
    model = nn.Model()
    model.output(model.tanh(model.log(model.neg(model.input([2])))))
    model.save("log")
    np.save("x.npy", np.float32([-1, 1]))
    for command in "run", "compare":
        assert "operation 1 (LOG) is the first to give NaN" in nnapi(command, "log", "x.npy").stdout
    np.save("x.npy", np.float32([-1, np.nan]))
    assert "first_non_finite" not in nnapi.json("run", "log", "x.npy")
