"""The parallel executor beside the linear one, on two independent chains of convolutions.

Each operation has one thread under both. It needs two idle cores, and fails below the target.
"""

import argparse
import statistics
import sys
import time

import numpy as np

import nnapi_py as nn

TARGET = 1.4
SIZE, DEPTH, LAYERS = 56, 64, 8


def two_branches(rng: np.random.Generator) -> nn.Model:
    model = nn.Model()
    image = model.input((1, SIZE, SIZE, DEPTH))
    ends = []
    for _ in range(2):
        x = image
        for _ in range(LAYERS):
            weights = rng.normal(0, 0.06, (DEPTH, 3, 3, DEPTH)).astype(np.float32)
            x = model.conv_2d(x, weights, padding="same")
        ends.append(x)
    model.output(model.add(*ends))
    return model


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="nnapi-jit")
    parser.add_argument("--rounds", type=int, default=200)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    model = two_branches(rng)
    image = rng.normal(size=(1, SIZE, SIZE, DEPTH)).astype(np.float32)
    compiled = {
        executor: model.compile(options.device, threads=1, settings=nn.Settings(executor=executor))
        for executor in ("linear", "parallel")
    }
    (expected,), (result,) = (each.run(image) for each in compiled.values())
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-5 * np.abs(expected).max())

    seconds: dict[str, list[float]] = {executor: [] for executor in compiled}
    for _ in range(options.rounds):  # interleaved, so that both meet the same noise
        for executor, each in compiled.items():
            start = time.perf_counter()
            each.run(image)
            seconds[executor].append(time.perf_counter() - start)
    linear, parallel = map(statistics.median, seconds.values())
    print(f"linear {linear * 1e3:.1f} ms, parallel {parallel * 1e3:.1f} ms (medians)")
    print(f"speed-up {linear / parallel:.2f}; the target is {TARGET}")
    return int(linear / parallel < TARGET)


if __name__ == "__main__":
    sys.exit(main())
