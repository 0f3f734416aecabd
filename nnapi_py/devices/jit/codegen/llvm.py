"""Compiles LLVM IR to object files. This is the only module that loads LLVM."""

from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from llvmlite import binding

from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.codegen.teardown import Teardown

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
def compile_objects(modules: Sequence[str], target: Target) -> list[bytes]:
    """An object file for each module."""
    with _machine(target) as machine:
        return [bytes(_emit(module, machine.emit_object)) for module in modules]


@_teardown.held_off()
def assembly(module: str, target: Target) -> str:
    """What `compile_objects` generates, as text."""
    with _machine(target) as machine:
        return str(_emit(module, machine.emit_assembly))


def _emit(module: str, emit: Any) -> Any:
    with binding.create_context() as context, binding.parse_assembly(module, context) as parsed:
        parsed.verify()  # LLVM would abort on bad input
        return emit(parsed)


def _machine(target: Target) -> Any:
    features = ",".join(f"+{feature}" for feature in target.features)
    architecture = binding.Target.from_triple(f"{target.machine}-unknown-linux-gnu")
    return architecture.create_target_machine(
        features=features, opt=1, reloc="pic", codemodel="small"
    )
