"""What the code generator has to know about a CPU."""

import functools
import os
import platform
from dataclasses import dataclass, replace

_SC_LEVEL2_CACHE_SIZE = 191  # glibc's; Python has no name for it


@dataclass(frozen=True)
class Target:
    """An instruction set. Code for it uses `features` and nothing else that the CPU may have."""

    name: str
    machine: str
    features: tuple[str, ...]
    # How many float32 fit a vector register, and how many such registers there are.
    lanes: int
    registers: int
    # Whether one instruction sums four products of bytes, exactly.
    has_byte_dot: bool = False
    # Whether a part of a vector loads and stores as quickly as a whole one.
    has_masks: bool = False
    # A core's own level-2 cache.
    cache_bytes: int = 512 * 1024


_SSE = ("ssse3", "sse4.1")
_AVX2 = (*_SSE, "avx", "avx2", "fma")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

# The best first.
TARGETS = (
    Target("avx512-vnni", "x86_64", (*_AVX512, "avx512vnni"), 16, 32, True, True),
    Target("avx512", "x86_64", _AVX512, 16, 32, has_masks=True),
    Target("avx2-vnni", "x86_64", (*_AVX2, "avxvnni"), 8, 16, has_byte_dot=True),
    Target("avx2", "x86_64", _AVX2, 8, 16),
    Target("sse4", "x86_64", _SSE, 4, 16),
    Target("sse2", "x86_64", (), 4, 16),
    Target("neon", "aarch64", (), 4, 32),
)
MACHINES = frozenset(target.machine for target in TARGETS)


@functools.cache
def host_targets() -> list[Target]:
    """The targets that this CPU runs, the best first."""
    from llvmlite.binding import get_host_cpu_features

    present = get_host_cpu_features()
    cache_bytes = max(os.sysconf(_SC_LEVEL2_CACHE_SIZE), 0) or Target.cache_bytes
    return [
        replace(target, cache_bytes=cache_bytes)
        for target in TARGETS
        if target.machine == platform.machine() and all(map(present.get, target.features))
    ]
