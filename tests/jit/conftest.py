import os

import pytest

from nnapi_py.devices.jit.codegen.builder import Function
from nnapi_py.devices.jit.scheduling import shares


@pytest.fixture
def many_cores(monkeypatch):
    """Even the least work is shared out, among as many threads as a test asks for."""
    monkeypatch.setattr(shares, "MIN_SHARE_CYCLES", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))


@pytest.fixture
def byte_dot_anywhere(monkeypatch):
    """Spells out a byte product that the target lacks, so that any CPU tests its callers."""
    call = Function.call

    def spelt_out(function, result, name, *arguments):
        lanes = {"avx512vnni": 16, "avxvnni": 8, "dotprod": 4}
        is_native = any(result.lanes <= lanes.get(each, 0) for each in function.target.features)
        if is_native or not ("vpdpbusd" in name or "sdot" in name):
            return call(function, result, name, *arguments)
        total, x, weights = (each.cast("bitcast", "i32", result.lanes) for each in arguments)
        for shift in range(0, 32, 8):
            first = x << 24 - shift >> 24 if "sdot" in name else x >> shift & 255
            total += first * (weights << 24 - shift >> 24)
        return total

    monkeypatch.setattr(Function, "call", spelt_out)
