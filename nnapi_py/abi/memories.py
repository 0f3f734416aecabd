"""ANeuralNetworksMemory and ANeuralNetworksMemoryDesc."""

import mmap

from nnapi_py.abi import calls
from nnapi_py.abi.calls import Pointer, PointerOrNull, as_items, function
from nnapi_py.abi.hardware_buffer import shared_bytes
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import FileMemory, Memory, Side
from nnapi_py.runtime.memory_desc import MemoryDesc


@function("Memory_createFromAHardwareBuffer")
def create_from_hardware_buffer(buffer: Pointer) -> Memory:
    with shared_bytes(buffer) as (fd, size):
        return FileMemory(size, mmap.PROT_READ | mmap.PROT_WRITE, fd, 0)


@function("Memory_createFromDesc")
def create_from_desc(desc: MemoryDesc) -> Memory:
    return desc.allocate()


calls.constructor("Memory_createFromFd", FileMemory)
calls.free_function("Memory_free", Memory)


@function("Memory_copy")
def copy(source: Memory, destination: Memory) -> None:
    destination.copy_from(source)


calls.constructor("MemoryDesc_create", MemoryDesc)
calls.free_function("MemoryDesc_free", MemoryDesc)


def _define_role(side: Side) -> None:
    @function(f"MemoryDesc_add{side.title()}Role")
    def add_role(desc: MemoryDesc, compilation: Compilation, index: int, frequency: float) -> None:
        desc.add_role(compilation, side, index, frequency)


_define_role(Side.INPUT)
_define_role(Side.OUTPUT)


@function("MemoryDesc_setDimensions")
def set_dimensions(desc: MemoryDesc, rank: int, dimensions: PointerOrNull) -> None:
    desc.set_dimensions(as_items(dimensions, rank, "dimensions"))


@function("MemoryDesc_finish")
def finish_desc(desc: MemoryDesc) -> None:
    desc.finish()
