"""The metadata that authors pack with a model."""

import pickle

import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode
from tests.formats.authored import colours, described, metadata_buffer, with_metadata
from tests.formats.flatbuffer import flatbuffer, load, model
from tests.formats.test_loading import DOUBLING, doubles


def packed(buffer, files=()):
    return with_metadata(model(DOUBLING), buffer, files)


def test_metadata_is_read_and_survives_a_capture_and_a_pickle(tmp_path):
    loaded = load(tmp_path, colours("\ufeffred\r\n\r\ncafé \r\n".encode()))
    loaded.save(tmp_path / "saved")
    assert loaded.metadata.files["about.txt"] == b"text"
    for each in (loaded, nn.load(tmp_path / "saved"), pickle.loads(pickle.dumps(loaded))):
        metadata = each.metadata
        assert (metadata.name, metadata.author) == ("a model", "an author")
        assert metadata.inputs[0][:4] == ("image", "about image", (200, 100, 20), (50, 25, 10))
        assert metadata.labels == metadata.outputs[0].labels == ("red", "", "café")
        assert list(metadata.files) == ["about.txt", "names.txt"]


def test_a_model_without_metadata_has_an_empty_one(tmp_path):
    for each in (load(tmp_path, flatbuffer(DOUBLING)), nn.Model()):
        assert not each.metadata
        assert each.metadata.labels == ()
        assert not each.signatures


LABELLED = metadata_buffer(outputs=[described(labels="names")])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (packed(b"not a flatbuffer"), "its identifier is"),
        (packed(LABELLED[:60]), "points past its end"),
        (packed(LABELLED), "'names', which the file does not hold"),
        (packed(LABELLED, {"names": b"a"})[:-30], "'names', which the file does not hold"),
        (packed(LABELLED, {"names": b"caf\xe9"}), "not UTF-8"),
        (packed(LABELLED, {"names": b"\n" * 2_000_000}), "over 1000000 labels"),
        (packed(LABELLED, {"names": bytes(65 << 20)}), "would expand"),
        (packed(metadata_buffer([described(mean=[1], std=[0])])), "a std of 0"),
        (packed(metadata_buffer([described(box=([0, 1, 2, 9], 1, 0))])), "the order [0, 1, 2, 9]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_metadata_is_refused_when_it_is_read(tmp_path, content, cause):
    loaded = load(tmp_path, content)
    assert doubles(loaded)
    with pytest.raises(nn.Error, match="the model's metadata") as caught:
        loaded.metadata  # noqa: B018
    assert caught.value.code == ResultCode.BAD_DATA
    assert cause in str(caught.value)
