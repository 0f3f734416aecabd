"""Time each signature of a model here and in LiteRT, on one thread: signatures.py MODEL

A language model's decode step reads every weight once, so its speed is also given as the file's
bytes per second, beside the rate at which numpy reads as many.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import nnapi_py as nn

RUNS = 50
PAST_EVERY_CACHE = 1 << 30


def least_seconds(run: Callable[[], object], runs: int = RUNS) -> float:
    return min(timeit.repeat(run, number=1, repeat=runs))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    path = Path(sys.argv[1])
    model, peer, size = nn.load(path), Interpreter(str(path), num_threads=1), path.stat().st_size
    # First, since freeing a large array also stops malloc from mapping each result anew.
    for count in size, PAST_EVERY_CACHE:
        rate = count / least_seconds(np.ones(count, np.uint8).max, 10)
        print(f"numpy reads {count / 1e6:.0f} MB at {rate / 1e9:.1f} GB/s")
    compiled = model.compile(threads=1)
    for name in model.signatures:
        theirs = peer.get_signature_runner(name)
        details = theirs.get_input_details()
        inputs = {key: np.zeros(x["shape"], x["dtype"]) for key, x in details.items()}
        signature = compiled.signature(name)
        runs = signature.run, signature.run_in_place, theirs
        ours, in_place, its = (least_seconds(partial(run, **inputs)) for run in runs)
        times = f"{1e3 * ours:.3g} ms, in place {1e3 * in_place:.3g} ms, LiteRT {1e3 * its:.3g} ms"
        print(f"{name:16}{times}; {size / in_place / 1e9:.1f} GB/s in place")


if __name__ == "__main__":
    main()
