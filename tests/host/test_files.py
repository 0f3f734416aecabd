import os
import stat

import pytest

from nnapi_py.core.errors import Error
from nnapi_py.host.files import check_destination, write_atomically, write_together


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
def test_a_replaced_file_keeps_its_mode_and_the_draft_is_no_more_open(tmp_path, mode):
    path = tmp_path / "out"
    path.touch()
    path.chmod(mode)

    def chunks():
        assert [mode_of(x) & ~mode for x in tmp_path.iterdir()] == [0, 0]
        yield b"new"

    write_atomically(path, chunks())
    assert (path.read_bytes(), mode_of(path)) == (b"new", mode)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(tmp_path):
    path = tmp_path / "out"
    path.touch()
    os.chown(path, 1234, 5678)
    write_atomically(path, [b"new"])
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_failure_replaces_none_of_several_files(tmp_path):
    (tmp_path / "a").write_bytes(b"old")

    def failing():
        yield b"half"
        raise OSError(28, "No space left on device")

    with pytest.raises(Error, match="b: No space left"):
        write_together({tmp_path / "a": [b"new"], tmp_path / "b": failing()})
    assert [x.read_bytes() for x in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_recognised_through_a_link(tmp_path, link):
    (tmp_path / "in").touch()
    link(tmp_path / "in", tmp_path / "out")
    with pytest.raises(Error, match="it is the input"):
        check_destination(tmp_path / "out", [tmp_path / "absent", tmp_path / "in"])


@pytest.mark.parametrize("name", ["x.tflite", "x.TFLite", ".tflite", "x.circle", "link"])
def test_a_model_suffix_never_holds_another_format(tmp_path, name):
    (tmp_path / "link").symlink_to("y.tflite")
    with pytest.raises(Error, match="must hold a model in that format"):
        write_atomically(tmp_path / name, [b"text"])
    assert [path.name for path in tmp_path.iterdir()] == ["link"]
