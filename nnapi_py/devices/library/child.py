"""The program that loads another NNAPI library and calls it.

It imports nothing of this package, since the library may bring another version of it. Its standard
input is a socket, over which each request brings a connection of its own and gets a thread.
"""

import ctypes
import mmap
import os
import pickle
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from itertools import count
from threading import Thread
from typing import Any


class _OperandType(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("dimensionCount", c_uint32),
        ("dimensions", ctypes.POINTER(c_uint32)),
        ("scale", ctypes.c_float),
        ("zeroPoint", c_int32),
    )


class _ChannelScales(ctypes.Structure):
    _fields_ = (
        ("channelDim", c_uint32),
        ("scaleCount", c_uint32),
        ("scales", ctypes.POINTER(ctypes.c_float)),
    )


class _ResultError(Exception):
    """Its arguments are a function's name and the result code that it returned."""


def _array(items: Sequence[Any], element: Any = c_uint32) -> tuple[int, Any]:
    return len(items), (element * len(items))(*items) if items else None


def _type(code: int, dimensions: Sequence[int], scale: float, zero_point: int) -> Any:
    return byref(_OperandType(code, *_array(dimensions), scale, zero_point))


def _copy(data: bytes) -> Any:
    """A copy that starts on a page, so that offsets into it keep their alignment."""
    pages = mmap.mmap(-1, len(data) or 1)
    pages.write(data)
    return (ctypes.c_char * len(data)).from_buffer(pages)


class _Library:
    """The public methods are the requests. Models are as `description.describe` gives them."""

    def __init__(self) -> None:
        self._compilations: dict[int, tuple[c_void_p, ExitStack]] = {}
        self._handles = count()

    def load(self, path: str) -> list[tuple[Any, ...]]:
        self._library = ctypes.CDLL(path)
        self._devices = [
            self._get(c_void_p, "_getDevice", index)
            for index in range(self._get(c_uint32, "_getDeviceCount").value)
        ]
        facts = {"Name": c_char_p, "Version": c_char_p, "Type": c_int32, "FeatureLevel": c_int64}
        return [
            tuple(self._get(kind, f"Device_get{fact}", each).value for fact, kind in facts.items())
            for each in self._devices
        ]

    def supported(self, models: list[Any], device: int) -> list[bool]:
        with ExitStack() as held:
            verdicts = (c_bool * len(models[-1]["operations"]))()
            model, only = self._build(models, held), byref(self._devices[device])
            self._call("Model_getSupportedOperationsForDevices", model, only, 1, verdicts)
            return list(verdicts)

    def compile(self, models: list[Any], device: int) -> int:
        with ExitStack() as held:
            arguments = self._build(models, held), byref(self._devices[device]), 1
            made = held.enter_context(self._object("Compilation", "createForDevices", *arguments))
            self._call("Compilation_finish", made)
            handle = next(self._handles)
            self._compilations[handle] = made, held.pop_all()
            return handle

    def execute(
        self, handle: int, data: bytes, inputs: list[Any], outputs: list[Any]
    ) -> tuple[bytes, list[tuple[int, ...]]]:
        """A port is (type or None, offset, length) in `data`, or None if it is omitted."""
        memory = _copy(data)
        with self._object("Execution", "create", self._compilations[handle][0]) as execution:
            for setter, ports in ("Execution_setInput", inputs), ("Execution_setOutput", outputs):
                for index, port in enumerate(ports):
                    refined, offset, length = port or (None, 0, 0)
                    buffer = port and byref(memory, offset), c_size_t(length)
                    self._call(setter, execution, index, refined and _type(*refined), *buffer)
            self._call("Execution_compute", execution)
            return memory.raw, [self._shape(execution, index) for index in range(len(outputs))]

    def free(self, handle: int) -> None:
        self._compilations.pop(handle)[1].close()

    def _shape(self, execution: c_void_p, index: int) -> tuple[int, ...]:
        rank = self._get(c_uint32, "Execution_getOutputOperandRank", execution, index).value
        dimensions = (c_uint32 * rank)()
        if rank:
            self._call("Execution_getOutputOperandDimensions", execution, index, dimensions)
        return tuple(dimensions)

    def _build(self, descriptions: list[Any], held: ExitStack) -> c_void_p:
        models: list[c_void_p] = []
        for description in descriptions:
            buffers: list[Any] = []
            held.callback(buffers.clear)  # the model refers to them until it is freed
            model = held.enter_context(self._object("Model", "create"))
            for index, (fields, channels, value) in enumerate(description["operands"]):
                self._call("Model_addOperand", model, _type(*fields))
                if channels:
                    scales = byref(
                        _ChannelScales(channels[0], *_array(channels[1], ctypes.c_float))
                    )
                    self._call("Model_setOperandSymmPerChannelQuantParams", model, index, scales)
                if isinstance(value, int):
                    self._call("Model_setOperandValueFromModel", model, index, models[value])
                elif value is not None:
                    buffers.append(ctypes.create_string_buffer(value) if value else None)
                    length = c_size_t(len(value))
                    self._call("Model_setOperandValue", model, index, buffers[-1], length)
            for code, inputs, outputs in description["operations"]:
                self._call("Model_addOperation", model, code, *_array(inputs), *_array(outputs))
            ends = *_array(description["inputs"]), *_array(description["outputs"])
            self._call("Model_identifyInputsAndOutputs", model, *ends)
            if description["relaxed"]:
                self._call("Model_relaxComputationFloat32toFloat16", model, c_bool(True))
            self._call("Model_finish", model)
            models.append(model)
        return models[-1]

    @contextmanager
    def _object(self, kind: str, maker: str, *arguments: Any) -> Iterator[c_void_p]:
        made = self._get(c_void_p, f"{kind}_{maker}", *arguments)
        try:
            yield made
        finally:
            getattr(self._library, f"ANeuralNetworks{kind}_free")(made)

    def _get(self, kind: Any, name: str, *arguments: Any) -> Any:
        result = kind()
        self._call(name, *arguments, byref(result))
        return result

    def _call(self, name: str, *arguments: Any) -> None:
        if code := getattr(self._library, f"ANeuralNetworks{name}")(*arguments):
            raise _ResultError(f"ANeuralNetworks{name}", code)


def _answer(library: _Library, descriptor: int) -> None:
    with socket.socket(fileno=descriptor) as connection, connection.makefile("rb") as request:
        name, *arguments = pickle.load(request)
        try:
            reply = "result", getattr(library, name)(*arguments)
        except _ResultError as error:
            reply = "refusal", error.args
        except Exception as error:
            reply = "failure", str(error)
        with suppress(ConnectionError):  # the parent has stopped the run
            connection.sendall(pickle.dumps(reply))


def _serve() -> None:
    library, requests = _Library(), socket.socket(fileno=0)
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        Thread(target=_answer, args=(library, descriptors[0]), daemon=True).start()
    os._exit(0)  # the parent has gone, and a thread may hang in the library


if __name__ == "__main__":
    _serve()
