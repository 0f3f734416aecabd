"""Paints a detector's boxes, or a segmentation, on a photo."""

import colorsys
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import one_of, printable
from nnapi_py.core.types import Array
from nnapi_py.data.images import Photo
from nnapi_py.host.files import check_destination, write_atomically

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_GOLDEN_RATIO = 0.618034  # its multiples spread the hues of any number of classes
_MASK_OPACITY = 128
_MAX_CAPTION = 60


def check_drawing(path: Path, inputs: Sequence[Path]) -> None:
    """Raise unless `path` can hold a drawing, and is none of the `inputs`."""
    if path.suffix.lower() not in _FORMATS:
        raise BadDataError(f"--draw is {path}; expected a name that ends in {one_of(_FORMATS)}")
    check_destination(path, inputs)


def class_colour(number: int) -> tuple[int, int, int]:
    """Return the colour in which a class is painted."""
    red, green, blue = colorsys.hsv_to_rgb(number * _GOLDEN_RATIO % 1, 0.8, 255)
    return round(red), round(green), round(blue)


def draw_box(photo: Photo, box: Sequence[float], number: int, caption: str) -> None:
    """Paint a box, given in the photo's pixels, in the colour of a class."""
    pen, colour = ImageDraw.Draw(photo.image), class_colour(number)
    width = max(2, min(photo.image.size) // 200)
    font, text = ImageFont.load_default(6 * width), printable(caption)[-_MAX_CAPTION:]
    corner = (box[0] + width, box[1])
    pen.rectangle(list(box), outline=colour, width=width)
    pen.rectangle(pen.textbbox(corner, text, font), fill=colour)
    pen.text(corner, text, "black", font)


def draw_mask(photo: Photo, classes: Array) -> None:
    """Tint each pixel in the colour of its class. Class 0, the background, stays as it is."""
    numbers, indexes = np.unique(classes, return_inverse=True)
    colours = [(*class_colour(n), _MASK_OPACITY * bool(n)) for n in numbers.tolist()]
    layer = Image.fromarray(np.array(colours, np.uint8)[indexes.reshape(classes.shape)])
    left, top, right, bottom = map(round, photo.region)
    size = (max(right - left, 1), max(bottom - top, 1))
    layer = layer.resize(size, Image.Resampling.NEAREST)
    photo.image.paste(layer, (left, top), layer)


def save_drawing(path: Path, photo: Photo) -> None:
    """Write the photo in the format that the suffix names."""
    content = BytesIO()
    photo.image.save(content, _FORMATS[path.suffix.lower()])
    write_atomically(path, [content.getvalue()])
