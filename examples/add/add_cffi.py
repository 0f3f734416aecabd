"""Adds two numpy vectors through cffi, with every type and constant taken from the headers."""

import numpy as np

import nnapi_py as nn

ffi, lib = nn.cffi_library()


def check(code: int) -> None:
    if code != lib.ANEURALNETWORKS_NO_ERROR:
        raise SystemExit(ffi.string(ffi.cast("ResultCode", code)))


shape = ffi.new("uint32_t[]", [4])
vector = ffi.new("ANeuralNetworksOperandType*", [lib.ANEURALNETWORKS_TENSOR_FLOAT32, 1, shape])
integer = ffi.new("ANeuralNetworksOperandType*", [lib.ANEURALNETWORKS_INT32])
activation = ffi.new("int32_t*", lib.ANEURALNETWORKS_FUSED_NONE)

model = ffi.new("ANeuralNetworksModel**")
check(lib.ANeuralNetworksModel_create(model))
for operand in (vector, vector, integer, vector):  # x, y, the activation, the sum
    check(lib.ANeuralNetworksModel_addOperand(model[0], operand))
check(lib.ANeuralNetworksModel_setOperandValue(model[0], 2, activation, ffi.sizeof("int32_t")))
check(
    lib.ANeuralNetworksModel_addOperation(model[0], lib.ANEURALNETWORKS_ADD, 3, [0, 1, 2], 1, [3])
)
check(lib.ANeuralNetworksModel_identifyInputsAndOutputs(model[0], 2, [0, 1], 1, [3]))
check(lib.ANeuralNetworksModel_finish(model[0]))

compilation = ffi.new("ANeuralNetworksCompilation**")
check(lib.ANeuralNetworksCompilation_create(model[0], compilation))
check(lib.ANeuralNetworksCompilation_finish(compilation[0]))

arrays = np.array([[1, 2, 3, 4], [10, 20, 30, 40], [0, 0, 0, 0]], np.float32)
x, y, total = map(ffi.from_buffer, arrays)
execution = ffi.new("ANeuralNetworksExecution**")
check(lib.ANeuralNetworksExecution_create(compilation[0], execution))
check(lib.ANeuralNetworksExecution_setInput(execution[0], 0, ffi.NULL, x, len(x)))
check(lib.ANeuralNetworksExecution_setInput(execution[0], 1, ffi.NULL, y, len(y)))
check(lib.ANeuralNetworksExecution_setOutput(execution[0], 0, ffi.NULL, total, len(total)))
check(lib.ANeuralNetworksExecution_compute(execution[0]))
print(*(f"{value:g}" for value in arrays[2]))

lib.ANeuralNetworksExecution_free(execution[0])
lib.ANeuralNetworksCompilation_free(compilation[0])
lib.ANeuralNetworksModel_free(model[0])
