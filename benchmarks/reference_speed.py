"""Time nnapi-reference beside XNNPACK on one thread: reference_speed.py MODEL.tflite...

The two take turns on the same random inputs. A figure is the least CPU time of a run.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import nnapi_py as nn

ROUNDS = 15
RUNS_IN_A_ROUND = 4


def least_seconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS_IN_A_ROUND):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def measure(path: Path) -> tuple[float, float]:
    compiled = nn.load(path).compile("nnapi-reference", threads=1)
    peer = Interpreter(str(path), num_threads=1)
    peer.allocate_tensors()
    random = np.random.default_rng(0)
    inputs = []
    for detail in peer.get_input_details():
        shape, dtype = detail["shape"], np.dtype(detail["dtype"])
        values = random.random(shape) if dtype.kind == "f" else random.integers(256, size=shape)
        inputs.append(values.astype(dtype))
        peer.set_tensor(detail["index"], inputs[-1])
    rounds = [
        (least_seconds(lambda: compiled.run(*inputs)), least_seconds(peer.invoke))
        for _ in range(ROUNDS)
    ]
    ours, theirs = np.min(rounds, axis=0)
    return ours, theirs


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for path in map(Path, sys.argv[1:]):
        ours, theirs = measure(path)
        times = f"reference {ours * 1e3:7.2f} ms  XNNPACK {theirs * 1e3:6.2f} ms"
        print(f"{path.stem:28}{times}  ratio {ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
