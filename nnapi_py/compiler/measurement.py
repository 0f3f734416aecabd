"""Times a model's operations on each device, for the HEFT scheduler."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.lowering import lower
from nnapi_py.compiler.pipeline import InputTypes
from nnapi_py.compiler.profile import DeviceTimes, Profile, operation_key
from nnapi_py.compiler.support import find_support
from nnapi_py.core.errors import BadDataError, Error, require
from nnapi_py.core.run_limits import NO_LIMITS
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.execution.steps import CompiledStep, variables
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.permute import Permute
from nnapi_py.passes.propagation import propagate

_RUNS = 5


def write_profile(
    spec: ModelSpec, settings: Settings, input_types: InputTypes | None = None
) -> Profile:
    """Time each operation alone on each device that runs it, and add that to NNAPI_PROFILE."""
    if settings.profile is None:
        raise BadDataError("NNAPI_PROFILE is not set; expected the file to write the times to")
    profile = Profile.load(settings.profile) if settings.profile.exists() else Profile()
    device_set = DeviceSet.of(None, settings)
    plain = replace(settings, op_device={}, scheduler="manual", dump_tensors=None)
    cases = {operation_key(node): (node, model) for node, model in _nodes(spec, input_types)}
    for name, device in device_set.devices.items():
        alone = DeviceSet.of([device], plain)
        times = profile.devices.setdefault(name, DeviceTimes())
        moved_bytes, moving_seconds = 0, 0.0
        for key, (node, model) in cases.items():
            try:
                graph = Graph([replace(node, inputs=[*node.inputs])], variables(node), node.outputs)
                if not any(find_support(graph, model, alone).options.values()):
                    continue
                parts, seconds = lower(graph, None, alone, plain).graph.nodes, 0.0
                require(all(part.is_resolved for part in parts), "its parts include a loop")
                for part in parts:
                    if part.kind is Permute:
                        moved_bytes += part.outputs[0].type.nbytes
                        moving_seconds += _seconds(part, alone, plain)
                    else:
                        seconds += _seconds(part, alone, plain)
                times.operations[key] = seconds
            except Error as error:
                logger.warning("%s has no time on %s: %s", node.label, name, error)
        if moved_bytes:
            times.transfer_seconds_per_byte = moving_seconds / moved_bytes
    profile.save(settings.profile)
    return profile


def _nodes(spec: ModelSpec, input_types: InputTypes | None) -> Iterator[tuple[Node, ModelSpec]]:
    for model in spec.walk():
        graph = Graph.from_spec(model, input_types if model is spec else None)
        propagate(graph)
        yield from ((node, model) for node in graph.nodes if node.is_resolved)


def _seconds(node: Node, device_set: DeviceSet, settings: Settings) -> float:
    """The least of a few runs on zeros, which are valid even as indexes."""

    def zeros(values: Sequence[Value]) -> list[Array]:
        return [np.full(value.type.dims, 0, value.type.dtype) for value in values]

    graph = Graph([node], variables(node), node.outputs)
    step = CompiledStep([node], device_set.compile(node.device, graph, settings))
    arrays = zeros(graph.inputs), zeros(graph.outputs)
    runs = (step.profile(*arrays, NO_LIMITS) for _ in range(_RUNS))
    return min(sum(timing.seconds for timing in timings) for timings in runs)
