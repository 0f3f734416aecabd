"""The C API as a C program would call it, with less to type."""

import mmap
import os

import numpy as np

import nnapi_py as nn
from nnapi_py.core.codes import OperandCode, OperationCode, ResultCode

ffi, lib = nn.cffi_library()

F32 = OperandCode.TENSOR_FLOAT32
I32 = OperandCode.TENSOR_INT32
Q8 = OperandCode.TENSOR_QUANT8_ASYMM
BOOL8 = OperandCode.TENSOR_BOOL8
INT = OperandCode.INT32
READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
UINT64_MAX = 2**64 - 1
REFERENCE = b"nnapi-reference"

# Each function by its name without the prefix.
FUNCTIONS = {
    name.removeprefix("ANeuralNetworks").lstrip("_"): getattr(lib, name)
    for name in dir(lib)
    if name.startswith("ANeuralNetworks")
}
KINDS = "Model", "Compilation", "Execution", "Burst", "Event", "Memory", "MemoryDesc", "Device"
HANDLE_TYPES = {ffi.typeof(f"ANeuralNetworks{kind} *"): kind for kind in KINDS}


class Refused(Exception):
    def __init__(self, function, code):
        super().__init__(f"{function} returned {ResultCode(code).name}")
        self.function, self.code = function, ResultCode(code)


def floats(*values):
    return np.array(values, np.float32)


class Client:
    """`client.Model_finish(model)` raises unless it succeeds. None stands for NULL.

    If the last argument is left out, the call returns what the function has written there.
    """

    def __init__(self):
        self.kept = []
        self.handles = {}
        self.descriptors = []

    def __getattr__(self, name):
        return lambda *arguments: self.call(name, *arguments)

    def call(self, name, *arguments):
        parameters = ffi.typeof(FUNCTIONS[name]).args
        arguments = [self.convert(argument) for argument in arguments]
        out = ffi.new(parameters[-1]) if len(arguments) < len(parameters) else None
        if code := self.invoke(name, arguments if out is None else [*arguments, out]):
            raise Refused(name, code)
        if name.endswith("_free"):
            self.handles.pop(arguments[0], None)
        elif out is not None and parameters[-1].item in HANDLE_TYPES and name != "getDevice":
            self.handles[out[0]] = HANDLE_TYPES[parameters[-1].item]
        return None if out is None else out[0]

    def invoke(self, name, arguments):
        return FUNCTIONS[name](*arguments)

    def convert(self, argument):
        if isinstance(argument, np.ndarray):
            return self.keep(ffi.from_buffer(argument))
        return ffi.NULL if argument is None else argument

    def keep(self, thing):
        self.kept.append(thing)
        return thing

    def close(self):
        # Closing a pipe signals its fence, for which freeing an event may wait.
        while self.descriptors:
            os.close(self.descriptors.pop())
        for handle, kind in reversed(self.handles.items()):
            FUNCTIONS[f"{kind}_free"](handle)
        self.handles.clear()
        self.kept.clear()

    def type(self, code, dims=(), scale=0.0, zero_point=0):
        dimensions = self.keep(ffi.new("uint32_t[]", list(dims))) if dims else ffi.NULL
        fields = code, len(dims), dimensions, scale, zero_point
        return ffi.new("ANeuralNetworksOperandType *", fields)

    def devices(self):
        found = map(self.getDevice, range(self.getDeviceCount()))
        return {ffi.string(self.Device_getName(device)): device for device in found}

    def file(self, content):
        """A descriptor of shared memory, and the array that shows its bytes."""
        self.descriptors.append(fd := os.memfd_create("test"))
        os.write(fd, content.tobytes())
        return fd, np.frombuffer(mmap.mmap(fd, content.nbytes), content.dtype)

    def memory(self, content, protection=READ_WRITE):
        fd, array = self.file(content)
        return self.Memory_createFromFd(content.nbytes, protection, fd, 0), array

    def pipe(self):
        self.descriptors += (ends := os.pipe())
        return ends

    def close_descriptor(self, fd):
        self.descriptors.remove(fd)
        os.close(fd)

    def opaque(self, *roles, dims=None):
        """A memory for roles such as (compilation, "Input", 0)."""
        desc = self.MemoryDesc_create()
        for compilation, side, index in roles:
            self.call(f"MemoryDesc_add{side}Role", desc, compilation, index, 1.0)
        if dims:
            self.MemoryDesc_setDimensions(desc, len(dims), dims)
        self.MemoryDesc_finish(desc)
        memory = self.Memory_createFromDesc(desc)
        self.MemoryDesc_free(desc)
        return memory

    def compilation(self, model, *, pinned=False):
        if not pinned:
            return self.Compilation_create(model)
        return self.Compilation_createForDevices(model, [self.devices()[REFERENCE]], 1)

    def compile(self, model, **options):
        compilation = self.compilation(model, **options)
        self.Compilation_finish(compilation)
        return compilation

    def execution(self, compilation, inputs, outputs, *, reusable=False):
        """An execution bound to arrays, or to memories made from descriptors."""
        execution = self.Execution_create(compilation)
        self.Execution_setReusable(execution, reusable)
        for side, places in (("Input", inputs), ("Output", outputs)):
            for index, place in enumerate(places):
                if isinstance(place, np.ndarray):
                    self.call(f"Execution_set{side}", execution, index, None, place, place.nbytes)
                else:
                    self.call(f"Execution_set{side}FromMemory", execution, index, None, place, 0, 0)
        return execution

    def run(self, model, inputs, outputs):
        self.Execution_compute(self.execution(self.compile(model), inputs, outputs))
        return outputs

    def output_dims(self, execution, index):
        """The dimensions, with the result code that both queries agree on."""
        rank = ffi.new("uint32_t *")
        code = self.invoke("Execution_getOutputOperandRank", [execution, index, rank])
        dims = ffi.new("uint32_t[]", rank[0])
        assert self.invoke("Execution_getOutputOperandDimensions", [execution, index, dims]) == code
        return list(dims), ResultCode(code).name


class Builder:
    """A model that numbers its operands."""

    def __init__(self, client):
        self.client = client
        self.model = client.Model_create()
        self.count = 0

    def operand(self, code, dims=(), *quantization, value=None):
        self.client.Model_addOperand(self.model, self.client.type(code, dims, *quantization))
        if value is not None:
            self.client.Model_setOperandValue(self.model, self.count, value, value.nbytes)
        self.count += 1
        return self.count - 1

    def integer(self, value):
        return self.operand(INT, value=np.array(value, np.int32))

    def reference(self, model):
        index = self.operand(OperandCode.MODEL)
        self.client.Model_setOperandValueFromModel(self.model, index, model)
        return index

    def operation(self, name, inputs, outputs):
        code = OperationCode[name] if isinstance(name, str) else name
        self.client.Model_addOperation(self.model, code, len(inputs), inputs, len(outputs), outputs)

    def identify(self, inputs, outputs):
        lists = len(inputs), inputs, len(outputs), outputs
        self.client.Model_identifyInputsAndOutputs(self.model, *lists)

    def finish(self, inputs, outputs):
        self.identify(inputs, outputs)
        self.client.Model_finish(self.model)
        return self.model


def describe_add(client, dims=(2,), output_dims=None, fuse=0):
    """Operand 3 is operand 0 plus operand 1. The model is complete, and not finished."""
    builder = Builder(client)
    inputs = [builder.operand(F32, dims), builder.operand(F32, dims), builder.integer(fuse)]
    builder.operation("ADD", inputs, [builder.operand(F32, output_dims or dims)])
    builder.identify([0, 1], [3])
    return builder


def add_model(client, *shapes, **options):
    model = describe_add(client, *shapes, **options).model
    client.Model_finish(model)
    return model


def counting_model(client, step):
    """Adds `step` to input 0 for as long as it is less than input 1."""
    condition = Builder(client)
    count, bound = condition.operand(F32, [1]), condition.operand(F32, [1])
    condition.operation("LESS", [count, bound], [flag := condition.operand(BOOL8, [1])])
    condition.finish([count, bound], [flag])

    body = Builder(client)
    count, bound = body.operand(F32, [1]), body.operand(F32, [1])
    addends = [count, body.operand(F32, [1], value=floats(step)), body.integer(0)]
    body.operation("ADD", addends, [total := body.operand(F32, [1])])
    body.finish([count, bound], [total])

    main = Builder(client)
    inputs = [main.operand(F32, [1]), main.operand(F32, [1])]
    models = [main.reference(condition.model), main.reference(body.model)]
    main.operation("WHILE", models + inputs, [result := main.operand(F32, [1])])
    return main.finish(inputs, [result])
