"""The commands on models with signatures, metadata and bundles, and on sound."""

import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import nnapi_py as nn
from tests.formats.authored import colours, described, metadata_buffer, tally, with_metadata
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, model, pack
from tests.formats.operator_cases import detection, op
from tests.formats.test_bundles import task


@pytest.fixture
def flat(nnapi):
    Image.new("RGB", (2, 2), (250, 150, 50)).save("flat.png")
    Path("colours").write_bytes(colours())
    return "flat.png"


def values(report):
    return np.ravel(report["outputs"][0]["values"]).tolist()


def test_run_uses_the_metadata_and_says_so(nnapi, flat):
    report = nnapi.json("run", "colours", flat)
    assert values(report) == [1, 2, 3]
    assert [row["label"] for row in report["top"]] == ["blue", "green", "red"]
    notes = nnapi("run", "colours", flat).stderr
    assert "mean 200, 100, 20; std 50, 25, 10" in notes
    assert "labels are those in the model's metadata" in notes


def test_flags_override_the_metadata(nnapi, flat):
    Path("mine").write_text("a\nb\nc")
    report = nnapi.json("run", "colours", flat, "--scale", 50, "--labels", "mine", "--top", 1)
    assert (values(report), report["top"]) == ([5, 3, 1], [{"id": 0, "label": "a", "score": 5}])
    result = nnapi("run", "colours", flat, "--no-metadata")
    assert "blue" not in result.stdout
    assert "-1 to 1" in result.stderr


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"dtype": "int8", "scale": 0.5, "mean": [100], "std": [10]}, [30, 10, -10]),
        ({"dtype": "uint8", "scale": 1 / 256, "mean": [0], "std": [255]}, [250, 150, 50]),
        ({"dtype": "uint8", "mean": [127.5], "std": [127.5]}, [250, 150, 50]),
    ],
)
def test_packed_normalisation_suits_an_input_of_8_bits(nnapi, flat, fields, expected):
    Path("colours").write_bytes(colours(**fields))
    assert values(nnapi.json("run", "colours", flat)) == expected


def test_packed_text_stays_text_and_absurd_metadata_is_named(nnapi, flat):
    Path("colours").write_bytes(colours(b"a\nb\n\x1b[2J[red]"))
    for result in nnapi("run", "colours", flat), nnapi("inspect", "colours"):
        assert r"\x1b[2J[red]" in result.stdout
    Path("colours").write_bytes(colours(mean=[1, 2], std=[1]))
    assert "metadata has 2 means" in nnapi.failure("run", "colours", flat)


def test_top_needs_no_labels(nnapi, network):
    lines = nnapi("run", network, "x.npy", "--top", 2).stdout.splitlines()
    assert [line.split()[-1] for line in lines[2:]] == ["2", "1"]


@pytest.mark.parametrize("command", ["inspect", "run", "bench", "compare", "export"])
def test_every_command_takes_a_member_and_a_shape(nnapi, command):
    Path("bundle").write_bytes(task())
    np.save("x.npy", [1, 2, 3])
    rest = {"inspect": [], "bench": ["x.npy", "--runs", 1]}.get(command, ["x.npy"])
    Path("open").write_bytes(flatbuffer(Graph(op("NEG", given([1.0], name="x")))))
    nnapi(command, "open", "--shape", "x=3", *rest)
    assert "no members named 'x'" in nnapi.failure(command, "bundle", "--member", "x", *rest)
    assert "as in image=1" in nnapi.failure(command, "open", "--shape", "3", *rest, status=2)


def test_run_takes_a_signature_by_its_names(nnapi):
    Path("tally").write_bytes(pack(tally()))
    np.save("x.npy", [2, 3])
    report = nnapi.json("run", "tally", "x=x.npy", "--signature", "times")
    assert (report["outputs"][0]["name"], values(report)) == ("y", [20, 60])
    assert "expected 'add' or 'times'" in nnapi.failure("run", "tally", "--signature", "x")
    assert "takes 'input' float32[2]" in nnapi.failure("run", "tally", "x.npy", "x.npy")


def test_inspect_shows_signatures_variables_metadata_and_members(nnapi, flat):
    Path("tally").write_bytes(pack(tally()))
    Path("bundle").write_bytes(task())
    report = nnapi.json("inspect", "tally")
    assert list(report["signatures"]) == ["add", "times"]
    assert [variable["name"] for variable in report["variables"]] == ["total"]
    assert "times      input   x" in nnapi("inspect", "tally").stdout
    assert "3 labels: red, green, blue" in nnapi("inspect", "colours").stdout
    assert nnapi.json("inspect", "colours")["metadata"]["inputs"][0]["std"] == [50, 25, 10]
    assert "hands.task/minus.tflite" in nnapi("inspect", "bundle").stdout


def constant_detector(boxes, box):
    """Finds a dog, then a cat with a higher score, and has a third row that is not valid."""
    image = given(np.zeros((1, 4, 4, 3), np.float32))
    arrays = [[0.6, 0.9, 1]], [boxes], [2.0], [[1.0, 0, 0]]
    negated = [op("NEG", const(-np.float32(array))) for array in arrays]
    graph = Graph(*negated, inputs=[image], outputs=[x.outputs[0] for x in negated])
    outputs = [described("score"), described("location", box=box), described("number")]
    buffer = metadata_buffer([], [*outputs, described("category", labels="names")])
    return with_metadata(model(graph), buffer, {"names": b"cat\ndog"})


@pytest.mark.parametrize(
    ("cat", "box"),
    [
        ([0.25, 0, 0.75, 0.5], ([1, 0, 3, 2], 1, 0)),
        ([0, 1, 2, 2], ([], 2, 1)),
        ([0.25, 0.5, 0.5, 0.5], ([], 3, 0)),
    ],
)
def test_a_detectors_boxes_are_listed_and_drawn_in_the_photos_pixels(nnapi, cat, box):
    Path("detector").write_bytes(constant_detector([[0, 0, 0.1, 0.1], cat, cat], box))
    Image.new("RGB", (300, 100)).save("photo.png")
    found = nnapi.json("run", "detector", "photo.png", "--draw", "drawn.png")["detections"]
    assert [(row["label"], row["id"]) for row in found] == [("cat", 0), ("dog", 1)]
    assert found[0]["box"] == [100, 25, 150, 75]  # the model sees the middle third
    drawn = np.asarray(Image.open("drawn.png"))
    assert drawn[60, 100].any()
    assert not drawn[60, 125].any()
    text = nnapi("run", "detector", "photo.png", "--stretch", "--threshold", 0.7).stdout
    assert text.splitlines()[2:] == ["cat    0.9000      0  0, 25, 150, 75"]


def test_a_detector_needs_no_metadata(nnapi):
    graph = Graph(next(iter(detection())))
    Path("detector").write_bytes(flatbuffer(graph))
    np.savez("x.npz", *graph.arrays)
    Path("names").write_text("???\n" + "\n".join("abcdefghij"))
    report = nnapi.json("run", "detector", "x.npz", "--threshold", 0, "--labels", "names")
    boxes, classes, scores, _ = (np.array(output["values"])[0] for output in report["outputs"])
    best = report["detections"][0]
    assert (best["score"], best["label"]) == (scores[0], "abcdefghij"[int(classes[0])])
    assert best["box"] == boxes[0, [1, 0, 3, 2]].clip(0, 1).tolist()


def test_a_segmentation_is_painted(nnapi):
    segmenter = nn.Model()
    segmenter.output(segmenter.relu(segmenter.input([1, 2, 2, 3])))
    segmenter.save("segmenter")
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 0, 255]]] * 2)).save("photo.png")
    found = nnapi.json("run", "segmenter", "photo.png", "--draw", "drawn.png")["segments"]
    assert [(row["id"], row["share"]) for row in found] == [(0, 0.5), (2, 0.5)]
    changed = np.asarray(Image.open("drawn.png")) != np.asarray(Image.open("photo.png"))
    assert changed.any(axis=2).tolist() == [[False, True]] * 2
    assert "it is the input" in nnapi.failure(
        "run", "segmenter", "photo.png", "--draw", "photo.png"
    )


def test_drawing_needs_an_image_and_something_to_paint(nnapi, network, flat):
    assert "needs an image" in nnapi.failure("run", network, "x.npy", "--draw", "a.png")
    assert "neither" in nnapi.failure("run", "colours", flat, "--draw", "a.png")
    assert not Path("a.png").exists()


def save_wav(frames, channels=1, width=2, rate=8000):
    with wave.open("x.wav", "wb") as sound:
        sound.setparams((channels, width, rate, 0, "NONE", ""))
        sound.writeframes(bytes(frames))


@pytest.mark.parametrize(
    ("frames", "channels", "width"),
    [
        (np.int16([16384, -8192]), 1, 2),
        (np.int16([16000, 16768, 0, -16384]), 2, 2),
        ([192, 96], 1, 1),
        ([0, 0, 64, 0, 0, 224], 1, 3),
        (np.int32([1 << 30, -1 << 29]), 1, 4),
    ],
)
def test_a_sound_is_mixed_scaled_and_fitted(nnapi, frames, channels, width):
    save_wav(frames, channels, width)
    assert nnapi.reads([None, 3], "x.wav").tolist() == [[0.5, -0.25, 0]]
    assert nnapi.reads([None], "x.wav", dtype="int16").tolist() == [16384, -8192]
    assert nnapi.reads([1, 2, 1], "x.wav", dtype="int8", scale=0.25).tolist() == [[[2], [-1]]]


def test_a_sound_is_resampled_to_the_models_rate(nnapi):
    def tone(rate):
        return np.sin(2 * np.pi * 100 * np.arange(3 * rate) / rate) / 2

    graph = Graph(op("NEG", given(np.zeros(800, np.float32))))
    Path("model").write_bytes(with_metadata(model(graph), metadata_buffer([described(rate=8000)])))
    save_wav((tone(44100) * 2**15).astype(np.int16), rate=44100)
    np.testing.assert_allclose(
        values(nnapi.json("run", "model", "x.wav")), -tone(8000)[:800], atol=1e-3
    )
    assert "from 44100 to 8000 Hz" in nnapi("run", "model", "x.wav").stderr


def test_a_sound_that_cannot_be_used_is_refused(nnapi):
    save_wav(bytes(8))
    assert "expected one row of samples" in nnapi.refuses([1, 49, 10], "x.wav")
    content = Path("x.wav").read_bytes()
    Path("x.wav").write_bytes(content[:20] + b"\3" + content[21:])
    assert "expected integer PCM" in nnapi.refuses([4], "x.wav")
    for end in range(12, 45):
        Path("x.wav").write_bytes(content[:end])
        assert "x.wav" in nnapi.refuses([4], "x.wav")
