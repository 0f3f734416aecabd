"""Arrays, raw files, images and labels, as users really save them."""

import struct
from pathlib import Path
from zlib import compress, crc32

import numpy as np
import pytest
from PIL import Image

import nnapi_py as nn

X = np.arange(6, dtype=np.float32).reshape(1, 2, 3)
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
PICTURE = [1, 4, 6, 3]


@pytest.mark.parametrize(
    "array",
    [X, X[0], X.astype(np.float64), X.astype(np.int64), X.astype(">f4"), np.asfortranarray(X)],
)
def test_an_array_is_converted_if_nothing_is_lost(nnapi, array):
    np.save("x.npy", array)
    np.testing.assert_array_equal(nnapi.reads(X.shape, "x.npy"), X, strict=False)


@pytest.mark.parametrize("name", ["x.raw", "X.BIN", "x", "a=b.raw", "a:b.raw"])
def test_raw_bytes_fill_one_unknown_size(nnapi, name):
    X.tofile(name)
    assert nnapi.reads([1, None, 3], name).tolist() == X.tolist()


def test_raw_bytes_that_look_like_a_picture_stay_raw(nnapi):
    Path("x.raw").write_bytes(b"P5 1 1 255 x")
    assert bytes(nnapi.reads([12], "x.raw", dtype="uint8").tolist()) == b"P5 1 1 255 x"


def test_real_numbers_are_quantised_on_request(nnapi):
    np.save("x.npy", [1.0, -2.0])
    declared = {"dtype": "uint8", "scale": 0.5, "zero_point": 10}
    assert nnapi.reads([2], "x.npy", "--real", **declared).tolist() == [12, 6]
    assert "--real" in nnapi.refuses([2], "x.npy", **declared)


@pytest.fixture
def subtraction(nnapi):
    model = nn.Model()
    model.output(model.sub(model.input([1], name="a:0"), model.input([1], name="b")))
    model.save("sub")
    np.save("five.npy", [5])
    np.save("two.npy", [2])
    np.savez("named.npz", **{"b": [2], "a:0": [5]})
    np.savez("b.npz", b=[2])
    np.savez_compressed("ordered.npz", [5], [2])
    np.savez("three.npz", p=[5], q=[2], r=[0])
    np.savez("mixed.npz", b=[2], q=[5])
    return "sub"


@pytest.mark.parametrize(
    "arguments",
    [
        "five.npy two.npy",
        "b=two.npy a:0=five.npy",
        "b=two.npy five.npy",
        "b.npz five.npy",
        "named.npz",
        "ordered.npz",
        "named.npz:a:0 b=three.npz:q",
    ],
)
def test_inputs_go_by_position_or_by_name(nnapi, subtraction, arguments):
    assert nnapi.json("run", subtraction, *arguments.split())["outputs"][0]["values"] == [3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no input was given; expected a file for each of: 'a:0' float32[1], 'b' float32[1]"),
        ("five.npy", "input 1 ('b') is missing"),
        ("five.npy c=two.npy", "no inputs are named 'c'"),
        ("b=two.npy named.npz", "'b' is given twice"),
        ("three.npz", "holds 'p', 'q', 'r'"),
        ("mixed.npz", "choose one as in mixed.npz:b"),
        ("three.npz:z two.npy", "no array 'z'; expected 'p', 'q' or 'r'"),
        ("absent.npy two.npy", "absent.npy: No such file"),
        (". two.npy", "not a regular file"),
    ],
)
def test_a_wrong_set_of_inputs_is_named(nnapi, subtraction, arguments, message):
    assert message in nnapi.failure("run", subtraction, *arguments.split())


def cut_short(save, name):
    save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-40])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("x.npy", lambda n: np.save(n, X), "expected uint8[1, 4, 6, 3], given float32[1, 2, 3]"),
        ("x.npy", lambda n: np.save(n, np.full(PICTURE, 300)), "cannot hold the given 300"),
        ("x.npy", lambda n: np.save(n, ["cat"]), "expected numbers"),
        ("x.npy", lambda n: np.save(n, np.array([{}])), "cannot be read as numpy arrays"),
        ("x.npy", lambda n: cut_short(lambda n: np.save(n, PIXELS), n), "cannot be read"),
        ("x.npz", lambda n: cut_short(lambda n: np.savez(n, X), n), "cannot be read"),
        ("x.png", lambda n: cut_short(Image.fromarray(PIXELS).save, n), "image cannot be read"),
        ("x.raw", X.tofile, "it has 24 bytes; expected 72"),
        ("x.txt", lambda n: Path(n).write_text("1 " * 36), "expected a .npy or .npz file"),
    ],
)
def test_a_wrong_file_is_named(nnapi, name, write, message):
    write(name)
    line = nnapi.refuses(PICTURE, name, dtype="uint8")
    assert name in line
    assert message in line.replace(" (scale 1, zero point 0)", "")


@pytest.mark.parametrize(
    ("declared", "options", "expected"),
    [
        ({"dtype": "uint8"}, "", PIXELS),
        ({"dtype": "int8", "scale": 0.02}, "", PIXELS - 128.0),
        ({"dtype": "int32"}, "", PIXELS),
        ({}, "", PIXELS / 127.5 - 1),
        ({}, "--scale 255", PIXELS / 255),
        ({}, "--mean 1,2,3 --scale [2,4,8]", (PIXELS - [1, 2, 3]) / [2, 4, 8]),
        ({"dtype": "int16", "scale": 0.25}, "--mean 100 --scale 2", (PIXELS - 100.0) * 2),
    ],
)
def test_pixels_become_the_numbers_that_the_input_wants(nnapi, declared, options, expected):
    Image.fromarray(PIXELS).save("picture", "PNG")
    received = nnapi.reads(PICTURE, "picture", *options.split(), **declared)
    np.testing.assert_allclose(received[0], expected, atol=1e-6)


GREY = np.asarray(Image.fromarray(PIXELS).convert("L"))


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ([1, 3, 4, 6], "", PIXELS.transpose(2, 0, 1)[None]),
        ([None, None, None, 3], "", PIXELS[None]),
        ([4, 6, 3], "", PIXELS),
        ([1, 4, 6], "", GREY[None]),
        ([1, 4, 6, 1], "", GREY[None, ..., None]),
        ([1, 4, 2, 3], "", PIXELS[None, :, 2:4]),
        ([4, 2, 3], "--stretch", Image.fromarray(PIXELS).resize((2, 4), Image.Resampling.BILINEAR)),
    ],
)
def test_a_picture_is_fitted_to_the_input(nnapi, shape, options, expected):
    Image.fromarray(PIXELS).save("x.png")
    received = nnapi.reads(shape, "x.png", *options.split(), dtype="uint8")
    assert received.tolist() == np.asarray(expected).tolist()


def turned(name):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(np.rot90(PIXELS)).save(name, exif=exif)


def with_alpha(alpha):
    return Image.fromarray(np.dstack([PIXELS, np.full_like(GREY, alpha)])).save


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (turned, PIXELS),
        (with_alpha(255), PIXELS),
        (with_alpha(0), np.full_like(PIXELS, 255)),
        (Image.fromarray(PIXELS).quantize().save, PIXELS),
        (Image.fromarray(GREY).save, np.dstack([GREY] * 3)),
        (Image.fromarray(GREY * np.uint16(257)).save, np.dstack([GREY] * 3)),
    ],
)
def test_a_picture_is_read_as_a_viewer_shows_it(nnapi, write, expected):
    write("x.png")
    assert nnapi.reads(PICTURE, "x.png", dtype="uint8")[0].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x.tiff", np.float32([[0.25, -1], [1e6, 0.5]])),
        ("x.tiff", np.int32([[1, -2], [100_000, 200]])),
        ("x.tiff", np.uint16([[1, 2], [4000, 200]])),
        ("x.png", np.uint16([[1, 2], [4000, 200]])),
    ],
)
def test_a_deep_image_is_read_at_its_values_or_refused(nnapi, name, values):
    Image.fromarray(values).save(name)
    received = nnapi.reads([1, 2, 2, 3], name, "--scale", 2)
    assert received[0].tolist() == np.dstack([values / 2] * 3).tolist()
    assert "over 8 bits" in nnapi.refuses([1, 2, 2, 3], name)


def test_16_bit_colour_is_never_cut_to_black(nnapi):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", crc32(content))

    def save(value):
        rows = (b"\0" + np.full(6, value, ">u2").tobytes()) * 2
        parts = b"IHDR" + struct.pack(">II5B", 2, 2, 16, 2, 0, 0, 0), b"IDAT" + compress(rows)
        Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [*parts, b"IEND"])))

    save(200)
    assert "16-bit colour" in nnapi.refuses([1, 2, 2, 3], "x.png")
    save(200 * 257)
    assert (nnapi.reads([1, 2, 2, 3], "x.png", dtype="uint8") == 200).all()
    assert "16-bit colour" in nnapi.refuses([1, 2, 2, 3], "x.png", "--scale", 65535)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ([1, 784], "", "it is an image, but the input is"),
        (PICTURE, "--mean 1,2", "--mean has 2 values, but the input has 3 channels"),
        (PICTURE, "--scale 0", "--scale is 0"),
    ],
)
def test_a_picture_that_cannot_suit_is_refused(nnapi, shape, options, message):
    Image.fromarray(PIXELS).save("x.png")
    assert message in nnapi.refuses(shape, "x.png", *options.split())


@pytest.fixture
def classify(nnapi):
    """Names the classes of the scores 0.5, 0 and 1, with labels of this content."""
    model = nn.Model()
    model.output(model.input([1, 3], "uint8", scale=0.5, zero_point=1))
    model.save("classifier")
    np.save("scores.npy", [2, 1, 3])

    def arguments(content):
        Path("labels.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return "run", "classifier", "scores.npy", "--labels", "labels.txt"

    return arguments


@pytest.mark.parametrize(
    "content",
    [
        "ant\nbee\ncafé, bar",
        "\ufeffant\r\nbee\r\ncafé, bar\r\n",
        "ant\rbee\rcafé, bar\r",
        "\nant \n\n\tbee\ncafé, bar\n\n",
        "ant\n\ncafé, bar\n",
        "background\nant\nbee\ncafé, bar\n",
        "0 ant\n1 bee\n2  café, bar\n",
        "0  ant\n2  café, bar\n",
        "1:ant\n2:bee\n3: café, bar\n",
    ],
)
def test_labels_are_read_however_they_were_saved(nnapi, classify, content):
    assert nnapi.json(*classify(content), "--top", 2)["top"] == [
        {"id": 2, "label": "café, bar", "score": 1.0},
        {"id": 0, "label": "ant", "score": 0.5},
    ]


def test_labels_may_lack_the_background_that_the_model_has(nnapi, classify):
    result = nnapi(*classify("bee\ncat\n"))
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == [
        "cat",
        "background",
        "bee",
    ]
    assert "one class more" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n" * 5, "has 5 labels; expected one for each of a classifier's 3"),
        ("", "0 labels"),
        ("a\nb\nc".encode("utf-16"), "not UTF-8"),
    ],
)
def test_labels_that_do_not_fit_are_refused(nnapi, classify, content, message):
    assert message in nnapi.failure(*classify(content))
