"""Damaged copies of valid files load, or give an nn.Error with the cause, and nothing else."""

import json
import random
import struct
import zlib
from contextlib import suppress

import pytest

from nnapi_py import formats
from nnapi_py.core.errors import Error
from nnapi_py.formats.capture.writer import save
from nnapi_py.formats.tflite.metadata import parse_metadata
from tests.formats import test_bundles, test_signatures
from tests.formats.authored import colours, tally, zipped
from tests.formats.flatbuffer import flatbuffer, pack
from tests.formats.operator_cases import CASES
from tests.formats.rare_operator_cases import RARE_CASES
from tests.formats.test_loading import appended, package

WORDS = [struct.pack("<i", word) for word in (0, 1, 2, 4, -1, -2, 1 << 20, 2**31 - 1, -(2**31))]
ROUNDS = [5, pytest.param(300, marks=pytest.mark.slow)]


def damaged(content, chance):
    if chance.random() < 0.1:
        return content[: chance.randrange(len(content))]
    changed = bytearray(content)
    for _ in range(chance.choice((1, 1, 2, 5))):
        at = chance.randrange(len(content) - 4)
        if chance.random() < 0.5:
            changed[at] = chance.choice((chance.randrange(256), *b"\0\1\2\3019"))
        else:
            changed[at & ~3 : (at & ~3) + 4] = chance.choice(WORDS)
    return bytes(changed)


def loads(path, content, member=None):
    """Not through nn.load, which would turn any exception into an nn.Error."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    with suppress(Error):
        spec = formats.load(path, member=member)
        for name in spec.signatures:
            spec.for_signature(name)
        dict(parse_metadata(spec.metadata).files)
        return True
    return False


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_flatbuffers(tmp_path, rounds):
    chance = random.Random(1)
    files = [
        flatbuffer(*case, identifier=kind)
        for case in CASES + RARE_CASES
        for kind in (b"TFL3", b"CIR0")
    ]
    outcomes = {loads(tmp_path / "model", damaged(content, chance)) for content in files * rounds}
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_zips(tmp_path, rounds):
    chance, content = random.Random(2), zipped(package())
    outcomes = {loads(tmp_path / "model", damaged(content, chance)) for _ in range(60 * rounds)}
    assert outcomes == {True, False}


AUTHORED = {
    "signatures": lambda: pack(tally()),
    "variables": lambda: flatbuffer(*test_signatures.counting_loop(passes_handle=True)),
    "composites": test_signatures.nested_composites,
    "metadata": colours,
    "appended buffers": appended,
}


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("kind", AUTHORED)
def test_damaged_files_with_more_than_a_graph(tmp_path, kind, rounds):
    chance, content = random.Random(4), AUTHORED[kind]()
    outcomes = {loads(tmp_path / "model", damaged(content, chance)) for _ in range(40 * rounds)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_bundles_and_manifests(tmp_path, rounds):
    chance, path, task = random.Random(5), tmp_path / "model", test_bundles.task()
    outcomes = {loads(path, damaged(task, chance), "minus.tflite") for _ in range(40 * rounds)}
    assert outcomes == {True, False}
    values = [
        None,
        1,
        "",
        "0:0:0",
        "1:0:0",
        "1:0:1",
        "double",
        {},
        {"from": "0:0:0", "to": "1:0:0"},
    ]
    values += [*([value] for value in values), ["double", "minus"]]
    for _ in range(40 * rounds):
        manifest = {"models": values[-1], "model-connect": values[-2]}
        for key in chance.sample([*manifest, "pkg-inputs", "pkg-outputs"], 2):
            manifest[key] = chance.choice(values)
        members = {"metadata/MANIFEST": json.dumps(manifest), **test_bundles.MODELS}
        outcomes.add(("package", loads(path, zipped(members))))
    assert len(outcomes) == 4


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_captures_whose_checksum_is_right(tmp_path, rounds):
    chance, path, outcomes = random.Random(3), tmp_path / "model", set()
    for content in [*(flatbuffer(*case) for case in CASES[::-9]), *[pack(tally()), colours()] * 4]:
        assert loads(path, content)
        save(path, formats.load(path))
        body = path.read_bytes()[:-4]
        for changed in (damaged(body, chance) for _ in range(4 * rounds)):
            outcomes.add(loads(path, changed + struct.pack("<I", zlib.crc32(changed))))
    assert outcomes == {True, False}
