"""Writes what classify.c reads: ResNet-18's weights, ImageNet's labels and a photo's pixels.

The weights are timm's, by Ross Wightman. Downloads stay in the Hugging Face cache.
"""

import argparse
import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file

Array = NDArray[Any]

WEIGHTS = "timm/resnet18.a1_in1k", "model.safetensors"
LABELS = "microsoft/resnet-50", "config.json"

# How these weights were trained.
SIZE = 224
CROPPED_SHARE = 0.95
MEAN = 0.485, 0.456, 0.406
DEVIATION = 0.229, 0.224, 0.225
BATCH_NORM_EPSILON = 1e-5


def convolutions() -> Iterator[tuple[str, str]]:
    """The names of each convolution and its batch norm, in the order that classify.c adds them."""
    yield "conv1", "bn1"
    for stage in (1, 2, 3, 4):
        for block in (0, 1):
            prefix = f"layer{stage}.{block}"
            yield f"{prefix}.conv1", f"{prefix}.bn1"
            yield f"{prefix}.conv2", f"{prefix}.bn2"
            if stage > 1 and block == 0:
                yield f"{prefix}.downsample.0", f"{prefix}.downsample.1"


def folded_weights(tensors: dict[str, Array]) -> Iterator[Array]:
    """Each layer's weights and bias, with batch norms folded in and axes in NNAPI's order."""
    for convolution, norm in convolutions():
        deviation = np.sqrt(tensors[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
        factor = tensors[f"{norm}.weight"] / deviation
        yield np.einsum("oihw,o->ohwi", tensors[f"{convolution}.weight"], factor)
        yield tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * factor
    yield tensors["fc.weight"]
    yield tensors["fc.bias"]


def read_pixels(path: Path) -> Array:
    """The upright photo's central square, resized and normalised."""
    with Image.open(path) as stored:
        photo = ImageOps.exif_transpose(stored)
    if photo.mode.startswith("I;16"):  # which `convert` would clip, not scale
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    square = ImageOps.fit(photo.convert("RGB"), (SIZE, SIZE), bleed=(1 - CROPPED_SHARE) / 2)
    return np.asarray((np.asarray(square) / 255 - MEAN) / DEVIATION, np.float32)


def prepare(folder: Path, photo: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    read_pixels(photo).tofile(folder / "photo.bin")

    weights = folded_weights(load_file(hf_hub_download(*WEIGHTS)))
    (folder / "weights.bin").write_bytes(b"".join(array.tobytes() for array in weights))

    labels = json.loads(Path(hf_hub_download(*LABELS)).read_bytes())["id2label"]
    lines = "".join(f"{labels[str(index)]}\n" for index in range(len(labels)))
    (folder / "labels.txt").write_text(lines, encoding="utf-8")


def main() -> None:
    flower = files("sklearn.datasets.images") / "flower.jpg"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("photo", type=Path, nargs="?", default=str(flower))
    arguments = parser.parse_args()
    try:
        prepare(arguments.folder, arguments.photo.expanduser())
    except OSError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
