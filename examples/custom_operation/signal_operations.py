"""An extension with one operation. Installing this folder makes it known to every C program."""

import numpy as np
from numpy.typing import NDArray

import nnapi_py as nn

signal = nn.Extension("com.example.signal")


@signal.operation(0)
def moving_median(samples: NDArray[np.float32], width: NDArray[np.int32]) -> NDArray[np.float32]:
    """The median of each `width` neighbours along the last axis."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, int(width), axis=-1)
    return np.asarray(np.median(windows, axis=-1))
