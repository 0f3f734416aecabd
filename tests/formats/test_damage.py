"""Damaged copies of valid files load, or give an nn.Error with the cause, and nothing else."""

import random
import struct
import zlib
from contextlib import suppress

import pytest

from nnapi_py import formats
from nnapi_py.core.errors import Error
from nnapi_py.formats.capture.writer import save
from tests.formats.flatbuffer import flatbuffer
from tests.formats.operator_cases import CASES
from tests.formats.test_loading import package, zipped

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


def loads(path, content):
    """Not through nn.load, which would turn any exception into an nn.Error."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    with suppress(Error):
        return formats.load(path) is not None
    return False


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_flatbuffers(tmp_path, rounds):
    chance = random.Random(1)
    files = [flatbuffer(*case, identifier=kind) for case in CASES for kind in (b"TFL3", b"CIR0")]
    outcomes = {loads(tmp_path / "model", damaged(content, chance)) for content in files * rounds}
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_zips(tmp_path, rounds):
    chance, content = random.Random(2), zipped(package())
    outcomes = {loads(tmp_path / "model", damaged(content, chance)) for _ in range(60 * rounds)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_captures_whose_checksum_is_right(tmp_path, rounds):
    chance, path, outcomes = random.Random(3), tmp_path / "model", set()
    for case in CASES[::-9]:
        assert loads(path, flatbuffer(*case))
        save(path, formats.load(path))
        body = path.read_bytes()[:-4]
        for changed in (damaged(body, chance) for _ in range(4 * rounds)):
            outcomes.add(loads(path, changed + struct.pack("<I", zlib.crc32(changed))))
    assert outcomes == {True, False}
