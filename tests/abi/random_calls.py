"""Seeded random calls: sound programs, in which some calls are spoilt, dropped or made up.

    python -m tests.abi.random_calls --calls 1000000 --seed 1

It fails if a refusal comes without exactly one message, or from a Python exception. No pointer
ever has fewer bytes behind it than the call claims, unless the claim is past a stated limit.
"""

import argparse
import faulthandler
import logging
import os
import random
import re
from collections import Counter

import numpy as np

from nnapi_py.core.codes import OperandCode, ResultCode
from nnapi_py.core.types import ELEMENTS
from nnapi_py.host.log import logger
from nnapi_py.ops import BY_CODE
from tests.abi.client import (
    FUNCTIONS,
    HANDLE_TYPES,
    Builder,
    Client,
    add_model,
    counting_model,
    ffi,
    floats,
)

# The chances that a call has a bad argument, comes after a random one, or is left out.
SPOILT, MADE_UP, DROPPED = 0.02, 0.05, 0.005
MISCHIEF = (0.02, 0.1, 0.3, 1, 5)  # each program multiplies them by one of these
HANG_SECONDS = 120
ROOM = 512  # items behind every array; a number is below this, or past every limit
SMALL = (0, 0, 1, 1, 2, 3, 4, 8, 15, 16, 64, 100, 105, 255)
ABSURD = {"int32_t": (-1, -(2**31), 10000, 50000, 65536), "uint16_t": (65535,)}
ABSURD |= {"uint32_t": (2**32 - 1,), "int": ABSURD["int32_t"], "float": (-1, 0.5, np.nan, np.inf)}
ABSURD |= dict.fromkeys(("size_t", "uint64_t"), (2**32, 2**63, 2**64 - 1))
PYTHON_EXCEPTION = re.compile(r"\b[A-Z]\w*(Error|Exception)\b|StopIteration")
ANSWERS_QUIETLY = "Execution_getOutputOperand"
OPERATIONS = sorted(BY_CODE)
NAMES = list(FUNCTIONS)


class Messages(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.lines = []

    def emit(self, record):
        self.lines.append(record.getMessage())


class Vandal(Client):
    """A client that goes on whatever happens."""

    def __init__(self, seed, messages):
        super().__init__()
        self.random = random.Random(seed)
        self.messages = messages
        self.results = Counter()
        self.faults = []
        self.mischief = 1
        self.stale = [ffi.cast("void *", 0x1234)]
        self.device_handles = list(Client().devices().values())
        self.scratch = os.memfd_create("scratch")
        os.ftruncate(self.scratch, 4096)

    def convert(self, argument):
        """Leave room behind every array, since its length may be spoilt."""
        if isinstance(argument, np.ndarray):
            argument = np.frombuffer(argument.tobytes() + bytes(8 * ROOM), np.uint8).copy()
        elif isinstance(argument, list) and argument:
            filler = 0 if isinstance(argument[0], int) else ffi.NULL
            argument = argument + [filler] * ROOM
        return super().convert(argument)

    def devices(self):
        return dict.fromkeys([b"nnapi-reference"], self.random.choice(self.device_handles))

    def call(self, name, *arguments):
        parameters = ffi.typeof(FUNCTIONS[name]).args
        arguments = list(map(self.convert, arguments))
        out = (
            self.anything(parameters[-1], sound=True) if len(arguments) < len(parameters) else None
        )
        arguments += [] if out is None else [out]
        chance = self.random.random() / self.mischief
        if chance < SPOILT:
            place = self.random.randrange(len(arguments))
            arguments[place] = self.anything(parameters[place])
        elif chance < SPOILT + MADE_UP:
            self.made_up_call()
        if self.random.random() > DROPPED * self.mischief:
            self.invoke(name, arguments)
        return None if out is None else out[0]

    def made_up_call(self):
        name = self.random.choice(NAMES)
        self.invoke(name, list(map(self.anything, ffi.typeof(FUNCTIONS[name]).args)))

    def invoke(self, name, arguments):
        if name in ("Memory_createFromFd", "Event_createFromSyncFenceFd"):
            # Not a descriptor of the test runner, nor one that might never signal.
            place = 2 * name.startswith("Memory")
            if arguments[place] not in self.descriptors:
                arguments[place] = self.random.choice((-1, 999_999, self.scratch))
        elif name == "Compilation_setCaching" and arguments[1]:
            arguments[1] = os.fsencode(os.devnull)
        elif name == "Execution_setLoopTimeout":
            arguments[1] = min(arguments[1], 1_000_000)
        signature = ffi.typeof(FUNCTIONS[name])
        self.messages.lines.clear()
        result = FUNCTIONS[name](*arguments)
        code = ResultCode(result if signature.result.cname == "int" else 0)
        self.results[code.name] += 1
        self.judge(name, code)
        if not code and arguments:
            self.note_effects(name, signature.args[-1], arguments[-1])

    def judge(self, name, code):
        lines = self.messages.lines
        is_answer = name.startswith(ANSWERS_QUIETLY) and code is ResultCode.OUTPUT_INSUFFICIENT_SIZE
        if len(lines) != (bool(code) and not is_answer) and not name.endswith("_free"):
            self.faults.append(f"{name} gave {code.name} and {len(lines)} messages")
        self.faults += filter(PYTHON_EXCEPTION.search, lines)

    def note_effects(self, name, parameter, last):
        if name == "Event_getSyncFenceFd":
            os.close(last[0])
        elif "create" in name or "startCompute" in name:
            self.handles[last[0]] = HANDLE_TYPES[parameter.item]
            if name == "Execution_create":  # spoilt models can loop for ever
                FUNCTIONS["Execution_setLoopTimeout"](last[0], 1_000_000)

    def anything(self, parameter, *, sound=False):
        choose = self.random.choice
        if parameter.kind != "pointer":
            if parameter.cname == "_Bool":
                return choose((False, True))
            return choose(SMALL + ABSURD.get(parameter.cname, (50000, 50006, 2**31)))
        if not sound and self.random.random() < 0.1:
            return ffi.NULL
        if parameter in HANDLE_TYPES:
            return self.handle(HANDLE_TYPES[parameter])
        pointer = ffi.cast(parameter, self.keep(ffi.new("uint64_t[]", ROOM)))
        if not sound:
            self.fill(pointer, parameter.item)
        return pointer

    def fill(self, pointer, item):
        choose = self.random.choice
        if item.cname == "ANeuralNetworksOperandType":
            dims = [choose((0, 1, 2, 2, 3, 2**31)) for _ in range(choose((0, 1, 1, 2, 5)))]
            fields = choose(list(OperandCode)), dims, choose((0, 0, 0.5, -1)), choose((0, 0, 300))
            pointer[0] = self.type(*fields)[0]
        elif item.cname == "ANeuralNetworksSymmPerChannelQuantParams":
            pointer[0] = choose(SMALL), choose(SMALL), self.keep(ffi.new("float[]", [1] * ROOM))
        elif item in HANDLE_TYPES:
            pointer[0:2] = [self.handle(HANDLE_TYPES[item]) for _ in range(2)]
        elif item.cname == "uint32_t":
            pointer[0:4] = [choose(SMALL) for _ in range(4)]
        elif item.cname == "char":
            pointer[0:3] = choose((b"a.b", b"\xff\n\x1b", b"\0\0\0"))

    def handle(self, kind):
        suitable = [handle for handle, of in self.handles.items() if of == kind]
        suitable += self.device_handles * (kind == "Device")
        if not suitable or self.random.random() < 0.15:
            suitable = [*self.handles, *self.stale]
        return ffi.cast("void *", self.random.choice(suitable))

    def play(self):
        """One program, from the first call to the last free."""
        choose = self.random.choice
        self.mischief = choose(MISCHIEF)
        model, inputs, outputs = choose((self.adding, self.counting, *[self.any_operation] * 4))()
        compilation = self.compile(model, pinned=choose((False, True)))
        event = self.Event_createFromSyncFenceFd(self.scratch)
        for _ in range(choose((1, 2, 3) if compilation else (0, 0, 0, 0, 1))):
            execution = self.bind(compilation, inputs, outputs)
            for _ in range(choose((1, 1, 2))):
                event = self.start(execution, compilation, event)
            self.Execution_getOutputOperandRank(execution, 0)
            self.Execution_getOutputOperandDimensions(execution, 0)
            self.Execution_getDuration(execution, choose((0, 1, 2, 3)))
        self.free_all()

    def adding(self):
        model = add_model(self, [2], self.random.choice(([2], [0], [3])))
        return model, [floats(1, 2)] * 2, [floats(0, 0)]

    def counting(self):
        return counting_model(self, 1), [floats(0), floats(3)], [floats(0)]

    def any_operation(self):
        """An operation whose operands have the right types, and any shapes and values."""
        choose, builder = self.random.choice, Builder(self)
        kind = BY_CODE[choose(OPERATIONS)]
        form, typing = choose(kind.forms), choose(kind.types)
        usual = [choose((1, 1, 2, 3)) for _ in range(choose((1, 2, 2, 3, 4, 4)))]
        fed = {}
        for position, slot in enumerate((*form.inputs, *form.outputs)):
            code = typing.code(slot)
            code = OperandCode.TENSOR_FLOAT32 if code is None else code
            element = ELEMENTS[code]
            dims = choose((usual, usual, usual[:1], usual[-2:], [len(usual)])) * element.is_tensor
            scale = float(element.is_quantized)
            if position >= len(form.inputs):
                builder.operand(code, choose(([], [], dims)), scale)
                continue
            values = [
                choose((0, 0, 1, 1, 1, 1, 2, -1, 2**31 - 1))
                for _ in range(np.prod(dims, dtype=int))
            ]
            with np.errstate(all="ignore"):
                value = np.array(values).astype(element.dtype if element.dtype.itemsize else bool)
            if not fed or self.random.random() < 0.2:
                fed[builder.operand(code, dims, scale)] = value
            else:
                builder.operand(code, dims, scale, value=value)
        reads, writes = list(range(len(form.inputs))), list(range(len(form.inputs), builder.count))
        name = "Model_addOperation" + "Ex" * kind.name.endswith("_EX")
        self.call(name, builder.model, kind.code, len(reads), reads, len(writes), writes)
        model = builder.finish(list(fed), writes)
        return model, list(fed.values()), [np.zeros(choose((1, 256)), np.float32) for _ in writes]

    def bind(self, compilation, inputs, outputs):
        if self.random.random() < 0.2:
            source = self.opaque((compilation, "Input", 0))
            self.Memory_copy(self.memory(inputs[0])[0], source)
            inputs, outputs = [source, *inputs[1:]], [self.opaque((compilation, "Output", 0))]
        execution = self.execution(
            compilation, inputs, outputs, reusable=self.random.random() < 0.7
        )
        self.Execution_setMeasureTiming(execution, self.random.random() < 0.5)
        return execution

    def start(self, execution, compilation, event):
        way = self.random.randrange(4)
        if way == 0:
            self.Execution_compute(execution)
        elif way == 1:
            self.Execution_burstCompute(execution, self.Burst_create(compilation))
        elif way == 2:
            event = self.Execution_startCompute(execution)
        else:
            event = self.Execution_startComputeWithDependencies(execution, [event], 1, 0)
            self.Event_getSyncFenceFd(event)
        if self.random.random() < 0.7:
            self.Event_wait(event)
        return event

    def free_all(self):
        handles = self.random.sample(list(self.handles.items()), len(self.handles))
        # No run may outlive its buffers, even one whose event some call has freed early.
        for handle, kind in sorted(handles, key=lambda pair: pair[1] != "Event"):
            self.invoke(f"{kind}_free", [handle])
        self.stale[1:] = self.handles
        self.handles.clear()
        self.close()


def drive(seed, calls):
    """Returns the count of each result code, and what went wrong."""
    messages = Messages()
    vandal = Vandal(seed, messages)
    usual, logger.handlers = logger.handlers, [messages]
    try:
        while vandal.results.total() < calls:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=2)
            vandal.play()
    finally:
        faulthandler.cancel_dump_traceback_later()
        logger.handlers = usual
        os.close(vandal.scratch)
    return vandal.results, vandal.faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    faulthandler.enable()
    results, faults = drive(**vars(parser.parse_args()))
    for fault, count in Counter(faults).most_common():
        print(f"{count} x {fault}")
    print(f"{results.total()} calls, {len(faults)} faults: {dict(results.most_common())}")
    raise SystemExit(bool(faults))
