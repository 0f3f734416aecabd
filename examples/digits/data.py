"""Splits scikit-learn's digits. As a script, writes the held-out part to a file for digits.c.

The data is the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

SAMPLE = np.dtype([("pixels", np.float32, (8, 8, 1)), ("label", np.int32)])


def split() -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The samples to train on, and the fifth that is held out. Pixels run from 0 to 1."""
    digits = load_digits()
    samples = np.empty(len(digits.target), SAMPLE)
    samples["pixels"] = digits.images[..., None] / 16
    samples["label"] = digits.target
    training, held_out = train_test_split(
        samples, test_size=0.2, stratify=digits.target, random_state=0
    )
    return training, held_out


if __name__ == "__main__":
    split()[1].tofile(sys.argv[1])
