import json
import time
from pathlib import Path

import numpy as np
import pytest

from nnapi_py.compiler import device_set
from nnapi_py.compiler.measurement import write_profile
from nnapi_py.compiler.profile import DeviceTimes, Profile, operation_key
from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.ops.activation import Logistic, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.softmax import Softmax
from tests.graphs import (
    FakeDevice,
    assert_as_interpreted,
    compiled,
    convolution_chain,
    floats,
    resolved,
    run,
)
from tests.support import Builder


def chain(*operations):
    builder = Builder()
    x = builder.input(floats(250))
    for op in operations:
        x = builder.add(op(), x)
    return builder.finish(x)


@pytest.fixture
def split_by_heft(tmp_path):
    """Schedules with made-up seconds by operation. `transfer` is for 1000 bytes, on device b."""

    def schedule(spec, a, b, transfer=0.0, **settings):
        nodes = resolved(spec).nodes
        a, b = (
            {operation_key(node): times[node.kind] for node in nodes if node.kind in times}
            for times in (a, b)
        )
        path = tmp_path / "profile.json"
        Profile({"a": DeviceTimes(a), "b": DeviceTimes(b, transfer / 1000)}).save(path)
        program = compiled(spec, *map(FakeDevice, "ab"), scheduler="heft", profile=path, **settings)
        assert_as_interpreted(program)
        return "".join(placement.device for placement in program.placements())

    return schedule


def test_a_transfer_is_paid_only_where_the_operations_earn_it_back(split_by_heft):
    spec = chain(Logistic, Tanh, Logistic, Tanh, Tanh, Tanh, Logistic)
    a, b = {Logistic: 1, Tanh: 3}, {Logistic: 9, Tanh: 1}
    assert split_by_heft(spec, a, b) == "ababbba"
    assert split_by_heft(spec, a, b, transfer=2.5) == "aaabbba"
    assert split_by_heft(spec, a, b, transfer=4) == "aaaaaaa"
    assert split_by_heft(spec, a, b, transfer=4, op_device="1=b")[1] == "b"


def test_a_slower_device_gets_a_branch_only_if_devices_work_together(split_by_heft):
    builder = Builder()
    x = builder.input(floats(250))
    spec = builder.finish(builder.add(Add(), builder.add(Tanh(), x), builder.add(Tanh(), x)))
    a, b = {Tanh: 2, Add: 1}, {Tanh: 3, Add: 2}
    assert split_by_heft(spec, a, b) == "aaa"
    assert split_by_heft(spec, a, b, executor="parallel") == "aba"


def test_a_profile_of_version_1_still_decides():
    """It fails if the keys of operations change, which takes a new version."""
    path = Path(__file__).with_name("profile_version_1.json")
    devices = map(FakeDevice, "ab")
    program = compiled(convolution_chain(Tanh()), *devices, scheduler="heft", profile=path)
    assert [placement.device for placement in program.placements()] == ["b", "a"]
    assert Profile.load(path).devices["b"].transfer_seconds_per_byte == 2e-10


def test_the_key_of_a_softmax_is_that_of_version_1():
    (node,) = resolved(chain(Softmax)).nodes
    assert "; beta=1.0, axis=-1)" in operation_key(node)


def test_an_operation_with_no_time_goes_by_preference(split_by_heft):
    assert split_by_heft(chain(Tanh, Logistic), {Tanh: 2}, {Tanh: 1}) == "ba"


class Uneven(FakeDevice):
    """Takes 10 ms longer over one kind of operation."""

    def __init__(self, name, slow_at):
        super().__init__(name, fuses=False)
        self.slow_at = slow_at

    def compile(self, graph, settings):
        compute = super().compile(graph, settings)
        delay = 0.01 * (graph.nodes[0].kind is self.slow_at)
        return lambda inputs, outputs: (time.sleep(delay), compute(inputs, outputs))


def test_from_measured_times_heft_finds_the_split_and_beats_each_device(monkeypatch, tmp_path):
    devices = Uneven("a", Tanh), Uneven("b", Logistic)
    monkeypatch.setattr(device_set, "available_devices", lambda settings: devices)
    spec, path = chain(*[Tanh] * 3, *[Logistic] * 3), tmp_path / "profile.json"
    write_profile(spec, Settings(profile=path))
    split = compiled(spec, *devices, scheduler="heft", profile=path)
    assert "".join(placement.device for placement in split.placements()) == "bbbaaa"

    def seconds(program):
        start = time.perf_counter()
        run(program, np.zeros(250, np.float32))
        return time.perf_counter() - start

    assert min(seconds(split) for _ in range(5)) < min(seconds(compiled(spec, d)) for d in devices)


def test_a_profile_gathers_several_models_and_the_cost_of_a_layout(monkeypatch, tmp_path):
    device = FakeDevice("a", layout=Layout.NCHW)
    monkeypatch.setattr(device_set, "available_devices", lambda settings: [device])
    settings = Settings(profile=tmp_path / "new" / "profile.json")
    write_profile(convolution_chain(Tanh()), settings)
    write_profile(chain(Logistic), settings)
    stored = json.loads(settings.profile.read_text())
    assert stored["version"] == 1
    assert len(stored["devices"]["a"]["operations"]) == 3
    assert stored["devices"]["a"]["transfer_seconds_per_byte"] > 0
    assert stored["devices"]["nnapi-reference"]["transfer_seconds_per_byte"] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "Expecting value"),
        ('{"version": 2}', "its version is 2; expected 1"),
        ('{"version": 1}', "lacks the key 'devices'"),
        ('{"version": 1, "devices": {"a": {"operations": {"x": NaN}}}}', "nan is not a number"),
    ],
)
def test_a_bad_profile_is_refused_and_not_overwritten(tmp_path, text, cause):
    path = tmp_path / "profile.json"
    if text is not None:
        path.write_text(text)
        with pytest.raises(BadDataError, match=cause):
            write_profile(chain(Tanh), Settings(profile=path))
        assert path.read_text() == text
    with pytest.raises(BadDataError, match=f"NNAPI_PROFILE is .*{cause}"):
        compiled(chain(Tanh), scheduler="heft", profile=path)
