"""Guard pages, targets to try, and small models."""

import ctypes
import mmap
from dataclasses import replace

import numpy as np

import nnapi_py as nn
from nnapi_py.compiler.program import Program
from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.codegen.target import TARGETS
from nnapi_py.devices.jit.loader.cpu import host_targets
from nnapi_py.devices.jit.pipeline import schedule_graph


def guarded(array, *, at_end, shift):
    """A copy that starts or ends `shift` bytes from a page that may not be touched."""
    size = array.nbytes + shift + -(array.nbytes + shift) % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for guard in pages, pages[-mmap.PAGESIZE :]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (size - array.nbytes - shift if at_end else shift)
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def some_target(rng):
    """One that this CPU has, or the vectors and registers of any other in its instructions."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    best = host_targets()[0]
    imitation = pick(*TARGETS)._replace(machine=best.machine, features=best.features)
    target = pick(best, pick(*host_targets()), imitation, imitation)
    # A small cache makes small images run a few rows at a time.
    return target._replace(cache_bytes=pick(4096, 32768, target.cache_bytes))


def build(function, *arrays, **quantization):
    """The model of `function(model, *inputs)`, with an input like each array."""
    model = nn.Model()
    results = function(model, *(model.input(x.shape, x.dtype, **quantization) for x in arrays))
    for result in results if isinstance(results, list) else [results]:
        model.output(result)
    return model


def on_jit(function, *arrays, target=None, **quantization):
    """The first result of such a model."""
    return build(function, *arrays, **quantization).compile(JitDevice(target)).run(*arrays)[0]


def listing(model, threads=1, *, relaxed=False):
    """The schedule of a model that is one partition, for AVX2 whatever this CPU is."""
    spec = replace(model._finished(), relaxed=relaxed)
    graph = Program(spec, [JitDevice()], Settings()).lower().graph
    target = next(target for target in TARGETS if target.name == "avx2")
    return "\n".join(schedule_graph(graph, target, threads, "first-fit").listing())
