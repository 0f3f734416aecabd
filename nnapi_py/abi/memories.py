"""ANeuralNetworksMemory and ANeuralNetworksMemoryDesc."""

import mmap

from nnapi_py.abi.calls import Pointer, PointerOrNull, as_items, free_function, function
from nnapi_py.abi.hardware_buffer import shared_bytes
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import FileMemory, Memory, Side
from nnapi_py.runtime.memory_desc import MemoryDesc


@function("Memory_createFromFd")
def create_from_fd(size: int, protect: int, fd: int, offset: int) -> Memory:
    return FileMemory(size, protect, fd, offset)


@function("Memory_createFromAHardwareBuffer")
def create_from_hardware_buffer(buffer: Pointer) -> Memory:
    with shared_bytes(buffer) as (fd, size):
        return FileMemory(size, mmap.PROT_READ | mmap.PROT_WRITE, fd, 0)


@function("Memory_createFromDesc")
def create_from_desc(desc: MemoryDesc) -> Memory:
    return desc.allocate()


free_function("Memory_free", Memory)


@function("Memory_copy")
def copy(source: Memory, destination: Memory) -> None:
    destination.copy_from(source)


@function("MemoryDesc_create")
def create_desc() -> MemoryDesc:
    return MemoryDesc()


free_function("MemoryDesc_free", MemoryDesc)


@function("MemoryDesc_addInputRole")
def add_input_role(
    desc: MemoryDesc, compilation: Compilation, index: int, frequency: float
) -> None:
    desc.add_role(compilation, Side.INPUT, index, frequency)


@function("MemoryDesc_addOutputRole")
def add_output_role(
    desc: MemoryDesc, compilation: Compilation, index: int, frequency: float
) -> None:
    desc.add_role(compilation, Side.OUTPUT, index, frequency)


@function("MemoryDesc_setDimensions")
def set_dimensions(desc: MemoryDesc, rank: int, dimensions: PointerOrNull) -> None:
    desc.set_dimensions(as_items(dimensions, rank, "dimensions"))


@function("MemoryDesc_finish")
def finish_desc(desc: MemoryDesc) -> None:
    desc.finish()
