"""An entry is used when it is sound and for this very model, and is rebuilt otherwise."""

import os
import stat

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.devices.jit import cache
from nnapi_py.devices.jit.lowering import partition
from nnapi_py.devices.jit.threads import shared_pool

X = np.float32([[1, -2, 3]])


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a model with a cache. `run.built` counts the programs that were not found in it."""
    generate = partition.generate

    def counting(*arguments):
        run.built += 1
        return generate(*arguments)

    def run(weights=(1, 1, 2), activation="none", folder=tmp_path / "cache"):
        model = nn.Model()
        x = model.input(X.shape)
        model.output(model.fully_connected(x, np.float32([weights]), activation=activation))
        return model.compile("nnapi-jit", 1, nn.Settings(cache_dir=folder)).run(X)[0].item()

    monkeypatch.setattr(partition, "generate", counting)
    shared_pool(None)  # the thread pool is compiled once in a process, and would have an entry too
    run.built, run.entries = 0, lambda: list((tmp_path / "cache").iterdir())
    return run


def test_a_second_compilation_generates_nothing(run):
    assert (run(), run(), run.built) == (5, 5, 1)


def test_other_weights_or_parameters_have_other_entries(run):
    assert (run(), run((1, 1, 3)), run((1, 1, 3), "relu6")) == (5, 8, 6)
    assert len(run.entries()) == 3


def test_other_source_has_other_entries(run, monkeypatch):
    run()
    monkeypatch.setattr(cache, "_version", lambda: b"a later release")
    assert (run(), run.built) == (5, 2)


def test_only_the_user_can_read_it(run):
    run()
    (entry,) = run.entries()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry, entry.parent)] == [0o600, 0o700]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def make_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        make_a_pipe,
        lambda path: os.truncate(path, 100),
        lambda path: path.write_bytes(b""),
        lambda path: path.chmod(0o666),
    ],
)
def test_an_unsound_entry_is_rebuilt(run, damage):
    run()
    damage(*run.entries())
    assert (run(), run(), run.built) == (5, 5, 2)


def test_an_entry_under_another_name_is_not_believed(run):
    run()
    (first,) = run.entries()
    run((1, 1, 3))
    (second,) = set(run.entries()) - {first}
    first.replace(second)
    assert run((1, 1, 3)) == 8


def test_a_folder_that_cannot_be_made_costs_only_time(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(folder=tmp_path / "file" / "cache") == 5


def test_old_entries_make_room_and_other_files_stay(run, monkeypatch):
    run()
    (old,) = run.entries()
    other = old.with_name("notes.txt")
    other.write_text("mine")
    monkeypatch.setattr(cache, "MAX_BYTES", old.stat().st_size + 100)
    run((1, 1, 3))
    assert (old.exists(), other.exists(), len(run.entries())) == (False, True, 2)
