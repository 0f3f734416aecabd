"""Streams audio through a model that keeps its state in variables, and prints a score a block.

    python stream.py MODEL.tflite SOUND.wav
    python stream.py MODEL.tflite FEATURES.npy

A model that takes samples gets a 16-bit mono .wav file. One that takes a spectrogram, as
microWakeWord's do, gets an array with a row of real numbers for each frame.
"""

import argparse
import wave
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import nnapi_py as nn


def read_signal(path: str) -> NDArray[np.float32]:
    """Return the samples, from -1 to 1, or the features, in the order of time."""
    if path.endswith(".npy"):
        return np.asarray(np.load(path), np.float32).ravel()
    with wave.open(path) as sound:
        if sound.getparams()[:2] != (1, 2):
            raise SystemExit(f"{path} is not 16-bit mono")
        samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
    return np.asarray(samples / 2**15, np.float32)


def stream(compiled: nn.CompiledModel, signal: NDArray[np.float32]) -> Iterator[float]:
    """Yield the highest score after each whole block. Each run sees what earlier ones kept."""
    (block,), score = compiled.inputs, compiled.outputs[0]
    shape = [size or 1 for size in block.shape or ()]
    length = int(np.prod(shape))
    if block.scale:
        bounds = np.iinfo(block.dtype)
        signal = np.rint(signal / block.scale + block.zero_point).clip(bounds.min, bounds.max)
    compiled.reset()  # forget the last stream
    for start in range(0, len(signal) - length + 1, length):
        scores, *_ = compiled.run(signal[start : start + length].astype(block.dtype).reshape(shape))
        yield (float(scores.max()) - score.zero_point) * (score.scale or 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Stream audio through a stateful model.")
    parser.add_argument("model")
    parser.add_argument("signal", help="a .wav file, or a .npy file of features")
    arguments = parser.parse_args()
    model = nn.load(arguments.model).compile()
    for number, value in enumerate(stream(model, read_signal(arguments.signal))):
        print(f"block {number}: {value:.3f}")
