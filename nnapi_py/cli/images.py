"""Turns a picture into the input of a model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import quantize
from nnapi_py.core.text import counted
from nnapi_py.core.types import Array, OperandType

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_MIDDLE = (127.5,)
_UNREADABLE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)
# Batch, height, width and channels, in the order in which a shape is tried against them.
_LAYOUTS = ("NHWC", "NCHW", "NHW", "HWC", "CHW", "HW")


@dataclass(frozen=True)
class Preparation:
    """A pixel, from 0 to 255, becomes the real number (pixel - mean) / scale."""

    mean: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None
    stretch: bool = False


def is_image(path: Path) -> bool:
    """Whether the file starts as a picture does, whatever its name."""
    try:
        Image.open(path).close()
    except UnidentifiedImageError:
        return False
    except _UNREADABLE:
        pass  # `read_image` says what is wrong with it
    return True


def read_image(path: Path, wanted: OperandType, preparation: Preparation) -> Array:
    """The picture upright, in the size, layout and numbers that `wanted` has."""
    layout, sizes = _layout(wanted)
    try:
        with Image.open(path) as stored:
            image = _in_mode(ImageOps.exif_transpose(stored), _MODES[sizes.get("C") or 1])
    except _UNREADABLE as error:
        raise BadDataError(f"the image cannot be read: {error}") from None
    size = (sizes["W"] or image.width, sizes["H"] or image.height)
    resize = Image.Image.resize if preparation.stretch else ImageOps.fit
    pixels = np.atleast_3d(np.asarray(resize(image, size, Image.Resampling.BILINEAR)))
    values = _numbers(pixels[np.newaxis], wanted, preparation)
    return np.asarray(np.einsum(f"NHWC->{layout}", values), wanted.dtype)


def _layout(wanted: OperandType) -> tuple[str, dict[str, int | None]]:
    for layout in _LAYOUTS:
        if len(layout) == len(wanted.shape or ()):
            sizes = dict(zip(layout, wanted.shape or (), strict=True))
            is_one_picture = sizes.get("N") in (1, None) and sizes.get("C", 1) in _MODES
            if is_one_picture and all(sizes[side] not in (0, 1) for side in "HW"):
                return layout, sizes
    raise BadDataError(
        f"it is an image, but the input is {wanted}; expected one picture of 1, 3 or 4 channels"
    )


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data and mode != "RGBA":
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert(mode)


def _numbers(pixels: Array, wanted: OperandType, preparation: Preparation) -> Array:
    mean, scale = preparation.mean, preparation.scale
    if mean is None and scale is None:
        if wanted.dtype == np.int8:
            return pixels.astype(np.int16) - 128
        if wanted.dtype == np.uint8 or (wanted.dtype.kind == "i" and not wanted.scale):
            return pixels
        mean = scale = _MIDDLE
    channels = pixels.shape[-1]
    for option, values in (("--mean", mean), ("--scale", scale)):
        if values and len(values) not in (1, channels):
            found = f"{option} has {len(values)} values"
            raise BadDataError(f"{found}, but the input has {counted(channels, 'channel')}")
    real = (pixels - np.array(mean or 0, np.float32)) / np.array(scale or 1, np.float32)
    if wanted.dtype.kind != "f" and not wanted.scale:
        raise BadDataError(f"the input is {wanted}, which takes pixels without --mean or --scale")
    return real if wanted.dtype.kind == "f" else quantize(real, wanted)
