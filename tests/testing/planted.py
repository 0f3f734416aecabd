"""Devices with one planted bug each, and one that is sound but rounds in its own way."""

import os
import signal
import time

import numpy as np

from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reshaping import Reshaping


class Planted(ReferenceDevice):
    """`run` stands in for each operation that is named `target`."""

    name, target = "planted", "NEG"

    def compile(self, graph, settings):
        compute = super().compile(graph, settings)
        if self.target not in [node.kind.name for node in graph.nodes] or not graph.inputs:
            return compute
        state = {}
        return lambda inputs, outputs: self.run(compute, inputs, outputs, graph, state)


class Tail(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        if outputs[0].size > 8 and outputs[0].size % 8:
            outputs[0].flat[-1] = 77


class OffByAStep(Planted):
    target = "RELU"

    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        if outputs[0].dtype == np.uint8:
            outputs[0] ^= 1


class Skips(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        first = outputs[0].flat[0]
        compute(inputs, outputs)
        outputs[0].flat[0] = first


class Overruns(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        flat = outputs[0].reshape(-1)
        np.lib.stride_tricks.as_strided(flat, [flat.size + 1], [flat.itemsize])[-1] = 1


class Scribbles(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        inputs[0][...] = outputs[0]


class Remembers(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(state.setdefault("inputs", [x.copy() for x in inputs]), outputs)


class Drifts(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        state["runs"] = state.get("runs", 0) + 1
        if state["runs"] > 2 and outputs[0].dtype == np.float32:
            outputs[0][...] = np.nextafter(outputs[0], np.float32(np.inf))


class SharesScratch(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        scratch = state.setdefault("scratch", np.empty_like(outputs[0]))
        compute(inputs, [scratch])
        time.sleep(0.0002)
        outputs[0][...] = scratch


class NeedsAlignment(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        if inputs[0].ctypes.data % 16:
            outputs[0][...] = 77


class Raises(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        raise ValueError("no such kernel")


class Crashes(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        os.kill(os.getpid(), signal.SIGKILL)


class Hangs(Planted):
    def run(self, compute, inputs, outputs, graph, state):
        time.sleep(60)


class FusesWrongly(Planted):
    fuses, target = True, "ADD"

    def run(self, compute, inputs, outputs, graph, state):
        compute(inputs, outputs)
        writers = graph.producers()
        for node in graph.nodes:
            sources = [writers[value].kind.name for value in node.reads if value in writers]
            if node.kind.name == "ADD" and "MUL" in sources:
                outputs[-1][...] = 77


class Idle(Planted):
    def decline(self, node):
        return "it runs nothing"


class RoundsOtherwise(ReferenceDevice):
    """Each computed float is off by up to three roundings, and each quantised value by a step."""

    name = "rounds-otherwise"

    def compile(self, graph, settings):
        compute, (node,) = super().compile(graph, settings), graph.nodes

        def run(inputs, outputs):
            compute(inputs, outputs)
            for array, value in zip(outputs, graph.outputs, strict=True):
                signs = np.random.default_rng(0).integers(-1, 2, array.shape)
                if array.dtype.kind == "f":
                    array[...] = array * (1 + 3 * float(np.finfo(array.dtype).eps) * signs)
                elif value.type.is_quantized:
                    stored = np.iinfo(array.dtype)
                    array[...] = np.clip(array + signs, stored.min, stored.max)

        return compute if issubclass(node.kind, Rearrangement | Reshaping) else run
