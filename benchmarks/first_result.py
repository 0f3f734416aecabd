"""How long a whole process takes to its first result, here and with LiteRT: first_result.py MODEL

Each figure is the least of several processes. A cold one has an empty cache of compiled code.
"""

import os
import subprocess
import sys
import tempfile
import time

ROUNDS = 5
PROGRAMS = {
    "LiteRT": """
from ai_edge_litert.interpreter import Interpreter
peer = Interpreter(sys.argv[1])
peer.allocate_tensors()
peer.invoke()
""",
    "nnapi-py": """
import numpy, nnapi_py
model = nnapi_py.load(sys.argv[1])
model.compile().run(*(numpy.zeros(x.shape, x.dtype) for x in model.inputs))
""",
}


def seconds(engine: str, model: str, cache: str) -> float:
    command = sys.executable, "-c", "import sys" + PROGRAMS[engine], model
    start = time.perf_counter()
    subprocess.run(
        command, env=os.environ | {"NNAPI_CACHE_DIR": cache}, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as cache:
            engines = "LiteRT", "nnapi-py", "nnapi-py"
            rounds.append([seconds(engine, sys.argv[1], cache) for engine in engines])
    peer, *ours = map(min, zip(*rounds, strict=True))
    print(f"LiteRT {peer:.2f} s")
    for name, taken in zip(("cold", "warm"), ours, strict=True):
        print(f"{name:6} {taken:.2f} s, {taken / peer:.1f} times")


if __name__ == "__main__":
    main()
