"""Adds two vectors through ctypes, which needs the header's types and numbers spelt out."""

import ctypes
from ctypes import POINTER, byref, c_float, c_int32, c_size_t, c_uint32, c_void_p, sizeof

import nnapi_py as nn

INT32, TENSOR_FLOAT32 = 1, 3
ADD = 0
FUSED_NONE = 0


class OperandType(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("dimensionCount", c_uint32),
        ("dimensions", POINTER(c_uint32)),
        ("scale", c_float),
        ("zeroPoint", c_int32),
    )


library = ctypes.CDLL(str(nn.library_path()))


def call(name: str, *arguments: object) -> None:
    if code := library[f"ANeuralNetworks{name}"](*arguments):
        raise SystemExit(f"{name} returned {code}")


def counted(*numbers: int) -> tuple[int, ctypes.Array[c_uint32]]:
    return len(numbers), (c_uint32 * len(numbers))(*numbers)


model, compilation, execution = c_void_p(), c_void_p(), c_void_p()
vector = OperandType(TENSOR_FLOAT32, *counted(4))
call("Model_create", byref(model))
for operand in (vector, vector, OperandType(INT32), vector):  # x, y, the activation, the sum
    call("Model_addOperand", model, byref(operand))
call("Model_setOperandValue", model, 2, byref(c_int32(FUSED_NONE)), c_size_t(sizeof(c_int32)))
call("Model_addOperation", model, ADD, *counted(0, 1, 2), *counted(3))
call("Model_identifyInputsAndOutputs", model, *counted(0, 1), *counted(3))
call("Model_finish", model)

call("Compilation_create", model, byref(compilation))
call("Compilation_finish", compilation)

Vector = c_float * 4
x, y, total = Vector(1, 2, 3, 4), Vector(10, 20, 30, 40), Vector()
length = c_size_t(sizeof(Vector))
call("Execution_create", compilation, byref(execution))
call("Execution_setInput", execution, 0, None, x, length)
call("Execution_setInput", execution, 1, None, y, length)
call("Execution_setOutput", execution, 0, None, total, length)
call("Execution_compute", execution)
print(*(f"{value:g}" for value in total))

library.ANeuralNetworksExecution_free(execution)
library.ANeuralNetworksCompilation_free(compilation)
library.ANeuralNetworksModel_free(model)
