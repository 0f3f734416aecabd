"""Finds the machine code of kernels: in this process, in the cache, or else through LLVM."""

from collections.abc import Sequence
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
    if len(found) < len(keys):
        from nnapi_py.devices.jit.codegen import llvm

        missing = [key for key in keys if key not in found]
        modules = {key: llvm.kernel_module({"kernel": keys[key].emit(target)}) for key in missing}
        codes = {
            m: _recent.get(entry_name(prefix + m)) or cache.get(prefix + m)
            for m in modules.values()
        }
        new = [module for module, code in codes.items() if not code]
        codes |= zip(new, llvm.compile_objects(new, target, threads), strict=True)
        by_source = {prefix + module: code for module, code in codes.items() if code}
        by_description = {key: by_source[prefix + module] for key, module in modules.items()}
        cache.update(by_source | by_description)
        found |= by_description
        if len(_recent) > _MAX_RECENT:
            _recent.clear()
        _recent.update((entry_name(key), code) for key, code in by_source.items())
    return [found[prefix + kernel.description] for kernel in kernels]
