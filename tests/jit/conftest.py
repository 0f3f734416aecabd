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
    """Spells VNNI's instruction out for a target without it, so that any CPU tests its callers."""
    call = Function.call

    def spelt_out(function, result, name, *arguments):
        if "vpdpbusd" not in name or any("vnni" in each for each in function.target.features):
            return call(function, result, name, *arguments)
        total, x, weights = arguments
        for shift in range(0, 32, 8):
            unsigned = x.binary("lshr", shift).binary("and", 255)
            signed = weights.binary("shl", 24 - shift).binary("ashr", 24)
            total += unsigned * signed
        return total

    monkeypatch.setattr(Function, "call", spelt_out)
