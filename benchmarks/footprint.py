"""What it takes to get a model ready: footprint.py MODEL...

Each figure is the median over new processes, which have already loaded a small model and compiled
it on the JIT. So it leaves out what Python, numpy and LLVM cost once.
"""

import gc
import os
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from typing import Literal

import numpy as np

import nnapi_py as nn

PROCESSES = 3


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def compile_a_small_model() -> None:
    model = nn.Model()
    model.output(model.conv_2d(model.input([1, 32, 32, 16]), np.ones((16, 3, 3, 16))))
    model.compile("nnapi-jit", settings=nn.Settings(cache_dir="off"))


def measure(path: Path, cache_dir: Path | Literal["off"]) -> tuple[float, int]:
    """The seconds to compile, and the resident bytes that it adds. Only a run makes an arena."""
    compile_a_small_model()
    nn.load(path)
    gc.collect()
    before, model = resident_bytes(), nn.load(path)
    start = time.perf_counter()
    _kept = model.compile(threads=1, settings=nn.Settings(cache_dir=cache_dir))
    return time.perf_counter() - start, resident_bytes() - before


def in_new_processes(path: Path, cache_dir: Path | Literal["off"]) -> tuple[float, float]:
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = [pool.apply(measure, (path, cache_dir)) for _ in range(PROCESSES)]
    return tuple(np.median(results, axis=0))


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for path in map(Path, sys.argv[1:]):
        cold, added = in_new_processes(path, "off")
        with tempfile.TemporaryDirectory() as folder:
            cached, _ = in_new_processes(path, Path(folder))
        memory = f"{added / 1e6:5.1f} MB, {added / path.stat().st_size:.1f} times the file"
        print(f"{path.stem:28}cold {cold:.2f} s  cached {cached:.3f} s  adds {memory}")


if __name__ == "__main__":
    main()
