"""Compiles LLVM IR, and loads the result into this process."""

from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any
from weakref import finalize

from llvmlite import binding as llvm

from nnapi_py.core.errors import OpFailedError
from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.codegen.teardown import Teardown

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
# Kernels may call it, and LLVM aborts if it cannot find a function.
llvm.load_library_permanently("libm.so.6")
_teardown = Teardown()

LLVM_VERSION = llvm.llvm_version_info

_PAUSES = {
    "x86_64": "call void @llvm.x86.sse2.pause()",
    "aarch64": "call void @llvm.aarch64.hint(i32 1)",
}
# Without the last two, LLVM splits 512-bit vectors in half.
_ATTRIBUTES = 'nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512"'


def kernel_name(number: int) -> str:
    """What the kernel at this place in a module is called."""
    return f"kernel{number}"


def kernel_module(kernels: Sequence[Source]) -> str:
    """The IR of some kernels. No text from a model is in it."""
    declarations = sorted({line for kernel in kernels for line in kernel.declarations})
    definitions = (
        f"define void @{kernel_name(number)}(ptr %arguments, ptr %bases) {_ATTRIBUTES} {{\n"
        f"{kernel.body}\nret void\n}}"
        for number, kernel in enumerate(kernels)
    )
    return "\n".join((*declarations, *definitions))


def runtime_module(target: Target) -> str:
    """The IR that runs kernels."""
    text = resources.files(__package__).joinpath("runtime.ll").read_text("utf-8")
    return Template(text).substitute(PAUSE=_PAUSES[target.machine])


@_teardown.held_off()
def compile_object(module: str, target: Target) -> bytes:
    """An object file. The IR is verified first, since LLVM aborts on bad input."""
    with llvm.create_context() as context, llvm.parse_assembly(module, context) as parsed:
        parsed.verify()
        with _machine(target) as machine:
            return bytes(machine.emit_object(parsed))


class Library:
    """Machine code, which stays loaded for as long as this object lives."""

    def __init__(self, code: bytes, target: Target) -> None:
        with _teardown.held_off():
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(target))
            finalize(self, _unload, self._engine).atexit = False
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    @_teardown.held_off()
    def address(self, name: str) -> int:
        """Where a function starts."""
        return int(self._engine.get_function_address(name))


def _unload(engine: Any) -> None:
    try:
        with _teardown.held_off():
            engine.close()
    except OpFailedError:
        engine.detach()


def _machine(target: Target) -> Any:
    features = ",".join(f"+{feature}" for feature in target.features)
    architecture = llvm.Target.from_triple(f"{target.machine}-unknown-linux-gnu")
    return architecture.create_target_machine(features=features, opt=1, jit=True)
