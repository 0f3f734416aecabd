"""What the code generator has to know about a CPU."""

from typing import NamedTuple


class Target(NamedTuple):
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

    @property
    def converts_halves(self) -> bool:
        """Whether it has instructions that convert between float16 and float32."""
        return self.machine == "aarch64" or "f16c" in self.features


_SSE = ("ssse3", "sse4.1")
_AVX2 = (*_SSE, "avx", "avx2", "fma", "f16c")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

# The best first.
TARGETS = (
    Target("avx512-vnni", "x86_64", (*_AVX512, "avx512vnni"), 16, 32, True, True),
    Target("avx512", "x86_64", _AVX512, 16, 32, has_masks=True),
    Target("avx2-vnni", "x86_64", (*_AVX2, "avxvnni"), 8, 16, has_byte_dot=True),
    Target("avx2", "x86_64", _AVX2, 8, 16),
    Target("sse4", "x86_64", _SSE, 4, 16),
    Target("sse2", "x86_64", (), 4, 16),
    Target("neon-dot", "aarch64", ("dotprod",), 4, 32, has_byte_dot=True),
    Target("neon", "aarch64", (), 4, 32),
)
# For each machine, the target that all its CPUs run.
BASELINES = {target.machine: target for target in TARGETS}
