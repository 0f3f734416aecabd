"""Compiles LLVM IR to object files. This is the only module that loads LLVM."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from ctypes import string_at
from importlib import resources
from threading import Event, Lock
from typing import Any

from llvmlite import binding

from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.codegen.teardown import Teardown
from nnapi_py.host.threads import run_on_threads

binding.initialize_all_targets()
binding.initialize_all_asmprinters()
binding.initialize_native_asmparser()
_teardown = Teardown()

# Without the last two, LLVM splits 512-bit vectors in half.
_ATTRIBUTES = 'nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512"'


def kernel_module(kernels: Mapping[str, Source]) -> str:
    """The IR of some kernels, by name. No text from a model is in it."""
    declarations = sorted({line for kernel in kernels.values() for line in kernel.declarations})
    definitions = (
        f"define void @{name}(ptr %arguments, ptr %bases) {_ATTRIBUTES} {{\n"
        f"{kernel.body}\nret void\n}}\n"
        for name, kernel in kernels.items()
    )
    return "\n".join((*declarations, *definitions))


def runtime_module(target: Target) -> str:
    """The IR that runs kernels."""
    folder = resources.files(__package__)
    files = (folder.joinpath(f"{name}.ll") for name in ("runtime", target.machine))
    return "\n".join(file.read_text("utf-8") for file in files)


@_teardown.held_off()
def compile_objects(modules: Iterable[str], target: Target, threads: int = 1) -> dict[str, bytes]:
    """The object file of each module, compiled on so many threads.

    A thread asks for its next module when it is free, so one is generated while others compile.
    """
    pending, lock, objects = iter(modules), Lock(), dict[str, bytes]()

    def take() -> str | None:
        with lock:
            return next(pending, None)

    def work(stop: Event) -> None:
        with _machine(target) as machine:
            while not stop.is_set() and (module := take()):
                with _parsed(module) as parsed:
                    objects[module] = _emit_object(machine, parsed)

    run_on_threads(work, threads)
    return objects


@_teardown.held_off()
def assembly(module: str, target: Target) -> str:
    """What `compile_objects` generates, as text."""
    with _machine(target) as machine, _parsed(module) as parsed:
        return str(machine.emit_assembly(parsed))


@contextmanager
def _parsed(module: str) -> Iterator[Any]:
    with binding.create_context() as context, binding.parse_assembly(module, context) as parsed:
        parsed.verify()  # LLVM would abort on bad input
        yield parsed


def _emit_object(machine: Any, parsed: Any) -> bytes:
    """`machine.emit_object`, without llvmlite's global lock: each thread has its own context."""
    library = binding.ffi.lib
    emit = library.LLVMPY_TargetMachineEmitToMemory
    with binding.ffi.OutputString() as error:
        if not (buffer := getattr(emit, "_cfn", emit)(machine, parsed, 1, error)):
            raise RuntimeError(str(error))
    code = string_at(library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer))
    library.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


def _machine(target: Target) -> Any:
    features = ",".join(f"+{feature}" for feature in target.features)
    architecture = binding.Target.from_triple(f"{target.machine}-unknown-linux-gnu")
    return architecture.create_target_machine(
        features=features, opt=1, reloc="pic", codemodel="small"
    )
