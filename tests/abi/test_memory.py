import ctypes
import mmap
import os

import numpy as np
import pytest

import nnapi_py as nn
from tests.abi.client import F32, I32, INT, READ_WRITE, Builder, add_model, ffi, floats

ONES = floats(1, 1)


def read(c, memory, size=2):
    staging, array = c.memory(np.zeros(size, np.float32))
    c.Memory_copy(memory, staging)
    return array.tolist()


@pytest.fixture
def ranker(c):
    """A compilation from two int32 to a scalar."""
    builder = Builder(c)
    builder.operation("RANK", [builder.operand(I32, [2])], [builder.operand(INT)])
    return c.compile(builder.finish([0], [1]))


@pytest.mark.parametrize("fd", [-1, 999_999])
def test_a_memory_needs_a_descriptor(c, refused, fd):
    with refused("OP_FAILED", f"descriptor {fd}"):
        c.Memory_createFromFd(8, READ_WRITE, fd, 0)


def test_a_memory_is_shared_and_outlives_its_descriptor(c, adder, total):
    fd, shared = c.file(np.zeros(mmap.PAGESIZE // 4 + 4, np.float32))
    memory = c.Memory_createFromFd(16, mmap.PROT_READ, fd, mmap.PAGESIZE)
    c.close_descriptor(fd)
    execution = c.execution(adder, [], [total], reusable=True)
    for index in (0, 1):
        c.Execution_setInputFromMemory(execution, index, None, memory, 8 * index, 8)
    for scale in (1, 2):
        shared[-4:] = floats(1, 2, 3, 4) * scale
        c.Execution_compute(execution)
        assert total.tolist() == [4 * scale, 6 * scale]


@pytest.mark.parametrize(
    ("offset", "length", "cause"),
    [(4, 8, "end at byte 12; the memory has 8"), (2**32 - 4, 8, "has 8"), (0, 0, "are 0")],
)
def test_a_binding_lies_within_its_memory(c, refused, adder, offset, length, cause):
    execution, (memory, _) = c.Execution_create(adder), c.memory(ONES)
    with refused("BAD_DATA", "output 0", cause):
        c.Execution_setOutputFromMemory(execution, 0, None, memory, offset, length)


@pytest.mark.parametrize(
    ("size", "protection", "offset", "cause"),
    [
        (2**20, READ_WRITE, 0, "cannot be mapped"),
        (2**64 - 1, READ_WRITE, 0, "cannot be mapped"),
        (8, READ_WRITE, 4, "a multiple of"),
        (8, mmap.PROT_READ, 0, "without PROT_WRITE"),
    ],
)
def test_a_memory_is_mapped_only_by_the_run(c, refused, adder, size, protection, offset, cause):
    memory = c.Memory_createFromFd(size, protection, c.file(floats(0, 0, 0))[0], offset)
    execution = c.execution(adder, [ONES, ONES], [])
    c.Execution_setOutputFromMemory(execution, 0, None, memory, 0, 8)
    with refused("UNMAPPABLE", "output 0", cause):
        c.Execution_compute(execution)


def test_freeing_closes_every_descriptor(c):
    fd, _ = c.file(ONES)
    before = set(os.listdir("/proc/self/fd"))  # noqa: PTH208
    memories = [c.Memory_createFromFd(8, READ_WRITE, fd, 0) for _ in range(3)]
    c.Memory_copy(*memories[:2])
    for memory in memories:
        c.Memory_free(memory)
    c.Event_free(c.Event_createFromSyncFenceFd(fd))
    assert set(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


def test_a_hardware_buffer_is_shared(c, refused):
    android = ctypes.CDLL(str(nn.library_path().with_name("libandroid.so")))
    blob = (ctypes.c_uint32 * 10)(8, 1, 1, 0x21)
    buffer, address = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_float)()
    assert android.AHardwareBuffer_allocate(blob, ctypes.byref(buffer)) == 0
    handle = ffi.cast("void *", buffer.value)
    memory = c.Memory_createFromAHardwareBuffer(handle)
    assert android.AHardwareBuffer_lock(buffer, 0, -1, None, ctypes.byref(address)) == 0
    address[0], address[1] = 3, 4
    android.AHardwareBuffer_release(buffer)
    assert read(c, memory) == [3, 4]
    with refused("BAD_DATA", "released"):
        c.Memory_createFromAHardwareBuffer(handle)


def test_a_descriptor_is_finished_once_it_has_a_role(c, refused, adder):
    desc = c.MemoryDesc_create()
    with refused("BAD_STATE", "not finished"):
        c.Memory_createFromDesc(desc)
    with refused("BAD_DATA", "no role"):
        c.MemoryDesc_finish(desc)
    c.MemoryDesc_setDimensions(desc, 0, None)
    c.MemoryDesc_addInputRole(desc, adder, 0, 0.5)
    c.MemoryDesc_finish(desc)
    assert c.Memory_createFromDesc(desc) != c.Memory_createFromDesc(desc)
    calls = {"addInputRole": [adder, 9, 9], "addOutputRole": [adder, 9, 9], "finish": []}
    for name, arguments in (calls | {"setDimensions": [1, [9]]}).items():
        with refused("BAD_STATE", "already finished"):
            c.call(f"MemoryDesc_{name}", desc, *arguments)


def test_roles_must_agree(c, refused, adder, ranker):
    desc = c.MemoryDesc_create()
    c.MemoryDesc_addInputRole(desc, adder, 0, 1)
    roles = {
        "a role already": (adder, 0, 1),
        "not finished": (c.Compilation_create(add_model(c)), 0, 1),
        "no input 2": (adder, 2, 1),
        "earlier roles are TENSOR_FLOAT32[2]": (ranker, 0, 1),
        "the shape is [3]": (c.compile(add_model(c, [3])), 0, 1),
        "frequency is 0": (adder, 1, 0),
        "frequency is 1.5": (adder, 1, 1.5),
        "frequency is nan": (adder, 1, float("nan")),
    }
    for cause, role in roles.items():
        with refused("BAD_DATA", cause):
            c.MemoryDesc_addInputRole(desc, *role)
    with refused("BAD_DATA", "the shape is [2, 1]"):
        c.MemoryDesc_setDimensions(desc, 2, [2, 1])


def test_a_scalar_role_excludes_dimensions(c, refused, ranker):
    desc = c.MemoryDesc_create()
    c.MemoryDesc_setDimensions(desc, 1, [0])
    with refused("BAD_DATA", "the shape is []"):
        c.MemoryDesc_addOutputRole(desc, ranker, 0, 1)
    with refused("BAD_DATA", "the shape is [1]"):
        c.opaque((ranker, "Output", 0), dims=[1])


def test_dimensions_complete_the_roles(c, refused):
    compilation = c.compile(add_model(c, [2], [0]))
    role = compilation, "Output", 0
    with refused("OP_FAILED", "setDimensions"):
        c.opaque(role)
    with refused("BAD_DATA", "the limit"):
        c.opaque(role, dims=[2**30])
    c.Execution_compute(
        c.execution(compilation, [ONES, ONES], [memory := c.opaque(role, dims=[2])])
    )
    assert read(c, memory) == [2, 2]
    for size, code in ((1, "OUTPUT_INSUFFICIENT_SIZE"), (3, "OP_FAILED")):
        execution = c.execution(compilation, [ONES, ONES], [c.opaque(role, dims=[size])])
        with refused(code, "computes to TENSOR_FLOAT32[2]"):
            c.Execution_compute(execution)


def test_a_descriptors_memory_plays_only_its_roles(c, refused):
    compilation = c.compile(add_model(c, [0]))
    memory = c.opaque((compilation, "Input", 0), dims=[2])
    execution, two = c.Execution_create(compilation), c.type(F32, [2])
    bindings = {
        "a role that it was not given": (1, two, memory, 0, 0),
        "expected 0 and 0": (0, two, memory, 0, 8),
        "the memory holds TENSOR_FLOAT32[2]": (0, c.type(F32, [3]), memory, 0, 0),
        "gives every dimension": (0, None, memory, 0, 0),
    }
    for cause, binding in bindings.items():
        with refused("BAD_DATA", cause):
            c.Execution_setInputFromMemory(execution, *binding)


def test_a_descriptors_memory_is_readable_only_after_a_success(c, refused, adder, total):
    broken = c.compile(add_model(c, fuse=999))
    memory = c.opaque((adder, "Input", 0), (adder, "Output", 0), (broken, "Output", 0))
    reader = c.execution(adder, [memory, ONES], [total], reusable=True)

    def assert_unreadable():
        with refused("OP_FAILED", "input 0", "no copy or run has filled"):
            c.Execution_startCompute(reader)
        with refused("BAD_DATA", "no copy or run has filled"):
            read(c, memory)

    c.Memory_copy(memory, memory)
    assert_unreadable()
    c.Memory_copy(c.memory(floats(5, 6))[0], memory)
    c.Execution_compute(reader)
    assert total.tolist() == [6, 7]
    with refused("BAD_DATA", "the source has 4 bytes and the destination 8"):
        c.Memory_copy(c.memory(floats(5))[0], memory)
    assert_unreadable()
    c.Execution_compute(c.execution(adder, [ONES, ONES], [memory]))
    assert read(c, memory) == [2, 2]
    with refused("OP_FAILED"):
        c.Execution_compute(c.execution(broken, [ONES, ONES], [memory]))
    assert_unreadable()


def test_a_copy_between_descriptors_memories_needs_one_type(c, refused, adder, ranker):
    source, target = c.opaque((adder, "Input", 0)), c.opaque((adder, "Input", 1))
    c.Memory_copy(c.memory(floats(5, 6))[0], source)
    c.Memory_copy(source, target)
    assert read(c, target) == [5, 6]
    for other in (ranker, c.compile(add_model(c, [1, 2]))):
        with refused("BAD_DATA", "expected the same type"):
            c.Memory_copy(source, c.opaque((other, "Input", 0)))
