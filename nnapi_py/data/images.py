"""Converts an image file to the input of a model."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import quantize
from nnapi_py.core.text import counted
from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.tflite.metadata import TensorMetadata

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_MIDDLE = (127.5,)
# Cameras and scanners store 10 or 12 bits in 16, and those would be nearly black.
_DARKEST_16_BIT = 1 << 12
_UNREADABLE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)
# Batch, height, width and channels, in the order in which a shape is tried against them.
_LAYOUTS = ("NHWC", "NCHW", "NHW", "HWC", "CHW", "HW")


class Preprocessing(NamedTuple):
    """A pixel becomes the real number (pixel - mean) / scale. `stretch` turns off cropping."""

    mean: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None
    stretch: bool = False


class Photo(NamedTuple):
    """An image in RGB, and the left, top, right and bottom of the part that the model sees."""

    image: Image.Image
    region: tuple[float, float, float, float]


def is_image(path: Path) -> bool:
    """Return whether a file is an image by its content, or else by its name."""
    try:
        Image.open(path).close()
    except UnidentifiedImageError:
        return Image.registered_extensions().get(path.suffix.lower()) in ("PNG", "JPEG", "TIFF")
    except _UNREADABLE:
        pass  # `read_image` says what is wrong with it
    return True


def read_image(
    path: Path,
    wanted: OperandType,
    options: Preprocessing,
    packed: TensorMetadata,
    note: Callable[[str], None],
) -> Array:
    """Return the image upright, in the size, layout and type of `wanted`."""
    layout, sizes = _layout(wanted)
    channels = sizes.get("C") or 1
    image = _open(path, channels, options)
    size = (sizes["W"] or image.width, sizes["H"] or image.height)
    resized = image.resize(size, Image.Resampling.BILINEAR, _region(image.size, size, options))
    pixels = np.atleast_3d(np.asarray(resized))
    pixels = np.broadcast_to(pixels, (1, *pixels.shape[:2], channels))
    if not (options.mean or options.scale):
        options = _default_normalization(wanted, packed, channels, note)
    values = _normalize(pixels, wanted, options)
    return np.asarray(np.einsum(f"NHWC->{layout}", values), wanted.dtype)


def read_photo(path: Path, size: tuple[int, int], options: Preprocessing) -> Photo:
    """Return an image to paint on, which a model was given at this width and height."""
    image = _open(path, 3, options)
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image, np.float64))
        grey = np.interp(values, (values.min(), values.max()), (0, 255))
        image = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
    return Photo(image, _region(image.size, size, options))


def input_size(given: OperandType) -> tuple[int, int]:
    """Return the width and the height of an input that holds an image."""
    _, sizes = _layout(given)
    return sizes["W"] or 1, sizes["H"] or 1


def _region(
    image: tuple[int, int], size: tuple[int, int], options: Preprocessing
) -> tuple[float, float, float, float]:
    """Return the largest part about the image's centre that has the proportions of `size`."""
    width, height = image
    if options.stretch:
        return 0, 0, width, height
    left = max(width - height * size[0] / size[1], 0) / 2
    top = max(height - width * size[1] / size[0], 0) / 2
    return left, top, width - left, height - top


def _open(path: Path, channels: int, options: Preprocessing) -> Image.Image:
    try:
        with Image.open(path) as stored:
            return _decode(stored, channels, as_stored=bool(options.mean or options.scale))
    except UnidentifiedImageError:
        raise BadDataError("it is damaged, or has a pixel format such as float RGB") from None
    except _UNREADABLE as error:
        raise BadDataError(f"the image cannot be read: {error}") from None


def _layout(wanted: OperandType) -> tuple[str, dict[str, int | None]]:
    for layout in _LAYOUTS:
        if len(layout) == len(wanted.shape or ()):
            sizes = dict(zip(layout, wanted.shape or (), strict=True))
            is_one_image = sizes.get("N") in (1, None) and sizes.get("C", 1) in _MODES
            if is_one_image and all(sizes[side] not in (0, 1) for side in "HW"):
                return layout, sizes
    raise BadDataError(
        f"it is an image, but the input is {wanted}; expected one image of 1, 3 or 4 channels"
    )


def _decode(stored: ImageFile.ImageFile, channels: int, *, as_stored: bool) -> Image.Image:
    """Return the pixels on a scale of 0 to 255 or, with `as_stored`, at their own values."""
    # Only the decoder's arguments tell 16-bit colour from 8-bit.
    is_16_bit = any(re.search(r"(I;16|;16[BLN])'", repr(tile[3])) for tile in stored.tile)
    image = ImageOps.exif_transpose(stored)
    if image.mode[0] in "IF":
        values = np.asarray(image, np.float32)
        if channels == 4:
            raise BadDataError("it is a grey image of over 8 bits; expected 1 or 3 input channels")
        if as_stored:
            return Image.fromarray(values)
        if not is_16_bit or 0 < values.max() < _DARKEST_16_BIT:
            found = (
                f"its pixels have over 8 bits, and run from {values.min():g} to {values.max():g}"
            )
            raise BadDataError(f"{found}; say what they mean with --mean and --scale")
        return Image.fromarray(values / 257)
    if is_16_bit and (as_stored or np.array(image.convert("RGB")).max() < _DARKEST_16_BIT >> 8):
        raise BadDataError("it has 16-bit colour, of which 8 bits can be read; save it as .npy")
    if image.has_transparency_data and channels != 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert(_MODES[channels])


def _default_normalization(
    wanted: OperandType, packed: TensorMetadata, channels: int, note: Callable[[str], None]
) -> Preprocessing:
    """Return the model's own mean and scale, or ours. Neither is set for plain pixels."""
    is_real = wanted.dtype.kind == "f" or wanted.quantization[:2] not in ((0, 0), (1, 0))
    takes_pixels = wanted.dtype in (np.int8, np.uint8) or not (is_real or wanted.scale)
    if not (is_real and (packed.mean or packed.std)):
        if takes_pixels:
            return Preprocessing()
        note("Scaled the pixels to -1 to 1, as no --mean, --scale or metadata says otherwise.")
        return Preprocessing(_MIDDLE, _MIDDLE)
    mean, std = (", ".join(f"{x:g}" for x in values) for values in (packed.mean, packed.std))
    if not {len(packed.mean), len(packed.std)} <= {0, 1, channels}:
        found = f"the model's metadata has {len(packed.mean)} means and {len(packed.std)} stds"
        raise BadDataError(f"{found}, but the input has {counted(channels, 'channel')}")
    note(f"Normalised the pixels as the model's metadata says: mean {mean or 0}; std {std or 1}.")
    options = Preprocessing(packed.mean, packed.std)
    # Most 8-bit inputs were quantised so as to undo this, and rounding twice would cost a step.
    ends = np.array([[0] * channels, [255] * channels], np.float32)
    error = _normalize(ends, wanted, options) - _normalize(ends, wanted, Preprocessing())
    return Preprocessing() if takes_pixels and abs(error).max() <= 1 else options


def _normalize(pixels: Array, wanted: OperandType, options: Preprocessing) -> Array:
    mean, scale = options.mean, options.scale
    if not (mean or scale):
        return np.rint(pixels, dtype=np.float32) - 128 * (wanted.dtype == np.int8)
    channels = pixels.shape[-1]
    for option, values in (("--mean", mean), ("--scale", scale)):
        if values and len(values) not in (1, channels):
            found = f"{option} has {len(values)} values"
            raise BadDataError(f"{found}, but the input has {counted(channels, 'channel')}")
    real = (pixels - np.array(mean or 0, np.float32)) / np.array(scale or 1, np.float32)
    if wanted.dtype.kind != "f" and not wanted.scale:
        raise BadDataError(f"the input is {wanted}, which takes pixels without --mean or --scale")
    return real if wanted.dtype.kind == "f" else quantize(real, wanted)
