"""Runs a model through TensorFlow Lite's NNAPI delegate, and compares it with XNNPACK.

    python tflite_nnapi.py MODEL.tflite

docs/clients.md lists the packages that it needs.
"""

import ctypes
import importlib.metadata
import os
import struct
import subprocess
import sys
import timeit

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import nnapi_py as nn

# The one build for Linux that holds the delegate. It does not export it.
HOLDER = "tensorflow_lite_support/python/task/audio/pybinds/_pywrap_audio_embedder.so"
LANDMARK = "PyInit__pywrap_audio_embedder"
CONSTRUCTOR = "_ZN6tflite21StatefulNnApiDelegateC1ENS0_7OptionsE"
# StatefulNnApiDelegate::Options with its defaults: no preference, three null strings, never the
# CPU device, at most three partitions, no float16, medium priority, and zeros for the rest.
OPTIONS = struct.pack("i3P?i?i112x", -1, 0, 0, 0, True, 3, False, 100)


class NnapiDelegate:
    """A StatefulNnApiDelegate, in the wrapping that LiteRT's interpreter expects."""

    def __init__(self) -> None:
        if (package := importlib.metadata.distribution("tflite-support")).version != "0.4.4":
            sys.exit(f"tflite-support is {package.version}; expected 0.4.4")
        path = str(package.locate_file(HOLDER))
        listing = subprocess.check_output(["nm", "--defined-only", path], text=True)
        offsets = {words[-1]: int(words[0], 16) for words in map(str.split, listing.splitlines())}
        landmark = ctypes.cast(ctypes.CDLL(path)[LANDMARK], ctypes.c_void_p).value or 0
        address = landmark - offsets[LANDMARK] + offsets[CONSTRUCTOR]
        self._object = ctypes.create_string_buffer(1024)
        construct = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)
        construct(self._object, ctypes.create_string_buffer(OPTIONS))

    def _get_native_delegate_pointer(self) -> int:
        return ctypes.addressof(self._object)


def first_output(interpreter: Interpreter) -> np.ndarray:
    """What it gives for made-up inputs."""
    interpreter.allocate_tensors()
    generator = np.random.default_rng(0)
    for detail in interpreter.get_input_details():
        values = generator.uniform(0, 2, detail["shape"]).astype(detail["dtype"])
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    return np.asarray(output, np.float64)


threads = int(os.environ.setdefault("NNAPI_THREADS", "1"))
ctypes.CDLL(str(nn.library_path()))  # now the delegate finds libneuralnetworks.so by its name
through_nnapi = Interpreter(
    sys.argv[1],
    experimental_delegates=[NnapiDelegate()],
    experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
)
through_xnnpack = Interpreter(sys.argv[1], num_threads=threads)
difference = np.abs(first_output(through_nnapi) - first_output(through_xnnpack)).max()
# In turns, so that a busy machine slows both alike.
rounds = [
    [
        min(timeit.repeat(each.invoke, number=1, repeat=5))
        for each in (through_nnapi, through_xnnpack)
    ]
    for _ in range(20)
]
for name, seconds in zip(("NNAPI", "XNNPACK"), np.median(rounds, axis=0), strict=True):
    print(f"{name}: {1000 * seconds:.2f} ms")
print(f"largest difference: {difference:.1e}")
