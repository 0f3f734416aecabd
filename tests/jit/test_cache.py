"""The cache holds code alone. An entry is used when it is sound, and is rebuilt otherwise."""

import os
import stat
import subprocess
import sys

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.devices.jit.codegen import llvm
from nnapi_py.devices.jit.loader import cache, kernels
from nnapi_py.devices.jit.loader.runtime import native_runtime

X = np.float32([[1, -2, 3]])


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a model with a cache. `run.built` counts the kernels that were not found in it."""
    compile_objects = llvm.compile_objects

    def counting(modules, *arguments):
        objects = compile_objects(modules, *arguments)
        run.built += len(objects)
        return objects

    def run(weights=(1, 1, 2), activation="none", factor=1.0, folder=tmp_path / "cache"):
        kernels._recent.clear()
        model = nn.Model()
        sums = model.fully_connected(model.input(X.shape), np.float32([weights] * 8))
        model.output(model.mul(sums, factor, activation=activation))
        return model.compile("nnapi-jit", 1, nn.Settings(cache_dir=folder)).run(X)[0][0, 0]

    native_runtime(None)  # it is compiled once in a process, and would have an entry too
    monkeypatch.setattr(llvm, "compile_objects", counting)
    run.built, run.entries = 0, lambda: sorted((tmp_path / "cache").iterdir())
    return run


def test_a_second_compilation_generates_nothing(run):
    assert (run(), run(), run.built) == (5, 5, 1)


def test_models_that_differ_only_in_their_numbers_share_their_code(run):
    assert (run(), run((1, 1, 3)), run(factor=3.0), run.built) == (5, 8, 15, 1)
    assert (run((1, 1, 3), "relu6"), run.built) == (6, 2)


def test_another_batch_size_reuses_the_kernels(run, tmp_path):
    model = nn.Model()
    model.output(model.conv_2d(model.input([None, 8, 8, 8]), np.ones((8, 1, 1, 8), np.float32)))
    compiled = model.compile("nnapi-jit", 1, nn.Settings(cache_dir=tmp_path / "cache"))
    for batch in 2, 3, 5:
        kernels._recent.clear()
        assert compiled.run(np.ones((batch, 8, 8, 8), np.float32))[0].min() == 8
    assert run.built == 1


def test_no_number_of_the_model_is_stored(run):
    run((1.2345, 6.789, 2), factor=0.54321)
    stored = b"".join(entry.read_bytes() for entry in run.entries())
    assert not any(np.float32(number).tobytes() in stored for number in (1.2345, 6.789, 0.54321))


def test_other_source_has_other_entries(run, monkeypatch):
    run()
    monkeypatch.setattr(cache, "_version", lambda: b"a later release")
    assert (run(), run.built) == (5, 2)


def test_by_default_a_second_process_does_not_load_llvm(tmp_path):
    script = """
import sys, nnapi_py as nn
model = nn.Model()
model.output(model.exp(model.input([4])))
print(model.compile("nnapi-jit").run([0, 0, 0, 0])[0].sum(), "llvmlite" in sys.modules)
"""

    def output(**variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "NNAPI"))}
        environment = inherited | {"HOME": str(tmp_path)} | variables
        return subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)

    assert (output(NNAPI_CACHE_DIR="off"), list(tmp_path.iterdir())) == ("4.0 True\n", [])
    assert (output(), output()) == ("4.0 True\n", "4.0 False\n")
    assert output(NNAPI_CACHE_DIR="off") == "4.0 True\n"
    assert [path.name for path in (tmp_path / ".cache").iterdir()] == ["nnapi-py"]


def test_only_the_user_can_read_it(run):
    run()
    entry = run.entries()[0]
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
    for entry in run.entries():
        damage(entry)
    assert (run(), run(), run.built) == (5, 5, 2)


def test_an_entry_under_another_name_is_not_believed(run):
    run()
    first = run.entries()
    run(activation="relu1")
    for entry in set(run.entries()) - set(first):
        entry.write_bytes(first[0].read_bytes())
    assert run(activation="relu1") == 1


def test_a_folder_that_cannot_be_made_costs_only_time(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(folder=tmp_path / "file" / "cache") == 5


def test_old_entries_make_room_and_other_files_stay(run, monkeypatch):
    run()
    old = run.entries()
    other = old[0].with_name("notes.txt")
    other.write_text("mine")
    for entry in old:
        os.utime(entry, (0, 0))
    monkeypatch.setattr(cache, "MAX_BYTES", len(old) * other.stat().st_blksize)
    monkeypatch.setattr(cache, "_MAKES_ROOM", "")
    run(activation="relu1")
    assert set(run.entries()) & {*old, other} == {other}
    assert len(run.entries()) == len(old) + 1
