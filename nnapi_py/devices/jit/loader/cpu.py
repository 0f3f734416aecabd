"""Asks the CPU which instruction sets it has."""

import ctypes
import functools
import os
import platform
from pathlib import Path

from nnapi_py.devices.jit.codegen.target import TARGETS, Target
from nnapi_py.devices.jit.loader.runtime import NativeRuntime, ffi, native_runtime

_SC_LEVEL2_CACHE_SIZE = 191  # glibc's; Python has no name for it
_AT_HWCAP = 16

_EAX, _EBX, _ECX = range(3)
_YMM, _ZMM = 0x06, 0xE6
# For each feature: CPUID's leaf, subleaf, word and bit, and the registers that it needs saved.
_X86_FEATURES = {
    "ssse3": (1, 0, _ECX, 9, 0),
    "sse4.1": (1, 0, _ECX, 19, 0),
    "fma": (1, 0, _ECX, 12, _YMM),
    "avx": (1, 0, _ECX, 28, _YMM),
    "f16c": (1, 0, _ECX, 29, _YMM),
    "avx2": (7, 0, _EBX, 5, _YMM),
    "avxvnni": (7, 1, _EAX, 4, _YMM),
    "avx512f": (7, 0, _EBX, 16, _ZMM),
    "avx512dq": (7, 0, _EBX, 17, _ZMM),
    "avx512bw": (7, 0, _EBX, 30, _ZMM),
    "avx512vl": (7, 0, _EBX, 31, _ZMM),
    "avx512vnni": (7, 0, _ECX, 11, _ZMM),
}
_XGETBV_BIT = 27
# For each feature, its bit in AT_HWCAP.
_ARM_FEATURES = {"dotprod": 20}


def host_targets(cache_dir: Path | None = None) -> list[Target]:
    """The targets that this CPU runs, the best first."""
    return _targets(native_runtime(cache_dir))


@functools.cache
def _targets(runtime: NativeRuntime) -> list[Target]:
    machine = platform.machine()
    present = _x86_features(runtime) if machine == "x86_64" else _arm_features()
    cache_bytes = max(os.sysconf(_SC_LEVEL2_CACHE_SIZE), 0)
    return [
        target._replace(cache_bytes=cache_bytes or target.cache_bytes)
        for target in TARGETS
        if target.machine == machine and present.issuperset(target.features)
    ]


def _x86_features(runtime: NativeRuntime) -> set[str]:
    def cpuid(leaf: int, subleaf: int = 0) -> list[int]:
        words = ffi.new("unsigned[4]")
        runtime.function("cpuid", "void(*)(int, int, unsigned *)")(leaf, subleaf, words)
        return list(words)

    last_leaf, can_ask = cpuid(0)[_EAX], cpuid(1)[_ECX] >> _XGETBV_BIT & 1
    saved = runtime.function("saved_registers", "int(*)(void)")() if can_ask else 0
    return {
        name
        for name, (leaf, subleaf, word, bit, needed) in _X86_FEATURES.items()
        if leaf <= last_leaf and cpuid(leaf, subleaf)[word] >> bit & 1 and saved & needed == needed
    }


def _arm_features() -> set[str]:
    capabilities = ctypes.CDLL(None).getauxval(ctypes.c_ulong(_AT_HWCAP))
    return {name for name, bit in _ARM_FEATURES.items() if capabilities >> bit & 1}
