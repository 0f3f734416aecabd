from dataclasses import fields, replace
from pathlib import Path

import pytest

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings, variable


def test_the_environment_is_read_as_people_type_it(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    typed = {
        "DEVICES": " a, b ,a,",
        "OP_DEVICE": "conv_2d = a, 12=b,ANEURALNETWORKS_ADD=b",
        "EXECUTOR": " Parallel\r",
        "THREADS": "2 ",
        "FEATURE_LEVEL": "",
        "TRACE": "t.json",
        "PROFILE": "~/p.json",
    }
    for name, text in typed.items():
        monkeypatch.setenv(f"NNAPI_{name}", text)
    settings = Settings()
    assert settings.devices == ("a", "b")
    assert settings.op_device == {"CONV_2D": "a", 12: "b", "ADD": "b"}
    assert (settings.executor, settings.threads, settings.feature_level) == ("parallel", 2, 8)
    assert (settings.trace, settings.profile) == (tmp_path / "t.json", Path.home() / "p.json")
    assert {replace(settings)} == {settings}


def test_an_argument_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("NNAPI_EXECUTOR", "nonsense")
    monkeypatch.setenv("NNAPI_TRACE", "t.json")
    assert Settings(executor="dataflow", trace=None).trace is None


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("executor", "paralel", "linear, dataflow, parallel or interpreter"),
        ("scheduler", "hefty", "manual or heft"),
        ("memory_planner", "wic", "bump, first-fit or interference"),
        ("log", "1", "off, error, info or debug"),
        ("threads", "0", "from 1 to 256"),
        ("threads", "1.5", "from 1 to 256"),
        ("feature_level", "29", "from 1 to 8"),
        ("op_device", "ADD", "CONV_2D=nnapi-reference"),
        ("op_device", "ADD=a,add=b", "one device for each operation"),
    ],
)
def test_a_misspelt_value_is_refused_with_the_valid_ones(monkeypatch, name, text, expected):
    monkeypatch.setenv(variable(name), text)
    with pytest.raises(BadDataError, match=f"{variable(name)} is '{text}'; expected .*{expected}"):
        Settings()


@pytest.mark.parametrize("setting", [setting.name for setting in fields(Settings)])
def test_each_setting_refuses_the_wrong_kind_of_object_and_is_documented(setting):
    with pytest.raises(BadDataError, match=variable(setting)):
        Settings(**{setting: 1.5})
    assert f"`{variable(setting)}`" in (Path(__file__).parents[2] / "docs/settings.md").read_text()
