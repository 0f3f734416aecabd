"""Trains the network of digits.c in plain numpy, and writes weights.bin beside this file.

Each layer returns its output and a function that carries a gradient back through it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from data import split
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
Backward = Callable[[Array], Array]

EPOCHS = 40
BATCH = 32
LEARNING_RATE = 0.05
MOMENTUM = 0.9


class Parameters:
    """A layer's weights and bias, in NNAPI's order of axes, trained with momentum."""

    def __init__(self, random: np.random.Generator, units: int, inputs: int) -> None:
        self.weights = random.normal(0, np.sqrt(2 / inputs), (units, inputs))
        self.bias = np.zeros(units)
        self._velocities = np.zeros_like(self.weights), np.zeros_like(self.bias)

    def apply(self, rows: Array) -> Array:
        return np.asarray(rows @ self.weights.T + self.bias)

    def learn(self, rows: Array, gradient: Array) -> None:
        gradient = gradient.reshape(-1, len(self.bias))
        steps = gradient.T @ rows.reshape(len(gradient), -1), gradient.sum(axis=0)
        for value, velocity, step in zip(
            (self.weights, self.bias), self._velocities, steps, strict=True
        ):
            velocity[...] = MOMENTUM * velocity + step
            value[...] -= velocity


def patches(images: Array) -> Array:
    """The 3 by 3 neighbourhood of each pixel, as a row."""
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.moveaxis(windows, 3, -1).reshape(*images.shape[:3], -1)


def convolve_and_rectify(x: Array, layer: Parameters) -> tuple[Array, Backward]:
    rows = patches(x)
    y = np.maximum(layer.apply(rows), 0)

    def backward(gradient: Array) -> Array:
        gradient = gradient * (y > 0)
        flipped = layer.weights.reshape(len(layer.bias), 9, -1)[:, ::-1].swapaxes(0, 1)
        earlier: Array = patches(gradient) @ flipped.reshape(-1, x.shape[-1])
        layer.learn(rows, gradient)
        return earlier

    return y, backward


def max_pool(x: Array) -> tuple[Array, Backward]:
    count, height, width, channels = x.shape
    blocks = x.reshape(count, height // 2, 2, width // 2, 2, channels)
    y = blocks.max(axis=(2, 4), keepdims=True)
    return y, lambda gradient: (gradient * (blocks == y)).reshape(x.shape)


def fully_connect(x: Array, layer: Parameters) -> tuple[Array, Backward]:
    rows = x.reshape(len(x), -1)

    def backward(gradient: Array) -> Array:
        earlier: Array = (gradient @ layer.weights).reshape(x.shape)
        layer.learn(rows, gradient)
        return earlier

    return layer.apply(rows), backward


def train_on(batch: Array, layers: list[Parameters], rate: float) -> float:
    """Take one step down the cross-entropy, and return its value before the step."""
    x, through_first = convolve_and_rectify(batch["pixels"], layers[0])
    x, through_second = convolve_and_rectify(x, layers[1])
    x, through_pool = max_pool(x)
    logits, through_last = fully_connect(x, layers[2])

    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    truth = np.eye(10)[batch["label"]]
    gradient = (chances - truth) * rate / len(batch)
    through_first(through_second(through_pool(through_last(gradient))))
    return float(-np.log((chances * truth).sum(axis=1)).mean())


def main() -> None:
    random = np.random.default_rng(0)
    training, _ = split()
    layers = [Parameters(random, *size) for size in [(16, 9), (32, 9 * 16), (10, 4 * 4 * 32)]]
    for epoch in range(EPOCHS):
        rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        batches = np.array_split(random.permutation(training), len(training) // BATCH)
        loss = np.mean([train_on(batch, layers, rate) for batch in batches])
        print(f"epoch {epoch + 1}: loss {loss:.4f}")
    values = [array.ravel() for layer in layers for array in (layer.weights, layer.bias)]
    np.concatenate(values).astype("<f4").tofile(Path(__file__).with_name("weights.bin"))


if __name__ == "__main__":
    main()
