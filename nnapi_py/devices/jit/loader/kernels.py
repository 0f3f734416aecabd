"""Finds the machine code of kernels: in this process, in the cache, or else through LLVM."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import KernelSpec
from nnapi_py.devices.jit.loader.cache import CodeCache, entry_name

# What this process has compiled, for the next input shape where there is no cache.
_recent: dict[str, bytes] = {}
_MAX_RECENT = 2048


def object_code(
    kernels: Sequence[KernelSpec], target: Target, cache_dir: Path | None, threads: int = 1
) -> list[bytes]:
    """An object file for each kernel.

    A kernel is looked up by its description, which costs next to nothing, and then by its LLVM IR,
    which kernels with other descriptions may share.
    """
    cache, prefix = CodeCache(cache_dir), f"{target._replace(cache_bytes=0)}\n"
    keys = {prefix + kernel.description: kernel for kernel in kernels}
    found = {key: code for key in keys if (code := cache.get(key))}
    if missing := {key: kernel for key, kernel in keys.items() if key not in found}:
        found |= _generate(missing, target, cache, prefix, threads)
    return [found[prefix + kernel.description] for kernel in kernels]


def _generate(
    kernels: dict[str, KernelSpec], target: Target, cache: CodeCache, prefix: str, threads: int
) -> dict[str, bytes]:
    from nnapi_py.devices.jit.codegen import llvm

    modules, codes = dict[str, str](), dict[str, bytes]()

    def new_modules() -> Iterator[str]:
        # The longest first, so that the threads finish together.
        for key in sorted(kernels, key=len, reverse=True):
            module = modules[key] = llvm.kernel_module({"kernel": kernels[key].emit(target)})
            if module not in codes:
                source = prefix + module
                codes[module] = _recent.get(entry_name(source)) or cache.get(source) or b""
                if not codes[module]:
                    yield module

    codes |= llvm.compile_objects(new_modules(), target, min(threads, len(kernels)))
    by_source = {prefix + module: code for module, code in codes.items()}
    by_description = {key: codes[module] for key, module in modules.items()}
    cache.update(by_source | by_description)
    if len(_recent) > _MAX_RECENT:
        _recent.clear()
    _recent.update((entry_name(key), code) for key, code in by_source.items())
    return by_description
