"""ANeuralNetworksExecution and ANeuralNetworksBurst."""

from nnapi_py.abi import calls
from nnapi_py.abi.calls import Pointer, PointerOrNull, as_bytes, as_items, as_text, function
from nnapi_py.abi.events import find_event
from nnapi_py.abi.models import read_type
from nnapi_py.core.codes import DurationCode, ResultCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.runtime.checks import member
from nnapi_py.runtime.events import Event
from nnapi_py.runtime.execution import Burst, Execution
from nnapi_py.runtime.memory import Memory, Side
from nnapi_py.runtime.operand_types import as_dimensions
from nnapi_py.runtime.request import OutputShape

_UNMEASURED = 2**64 - 1


calls.constructor("Execution_create", Execution)
calls.free_function("Execution_free", Execution, before=Execution.require_idle)
calls.method("Execution_setReusable", Execution, Execution.set_reusable)
calls.method("Execution_setLoopTimeout", Execution, Execution.set_loop_timeout)
calls.method("Execution_setTimeout", Execution, Execution.set_timeout)
calls.method("Execution_setMeasureTiming", Execution, Execution.set_timed)
calls.method("Execution_compute", Execution, Execution.compute)
calls.method("Execution_startCompute", Execution, Execution.start_compute)


def _define_binders(side: Side) -> None:
    @function(f"Execution_set{side.title()}")
    def bind_buffer(
        execution: Execution, index: int, type: PointerOrNull, buffer: PointerOrNull, length: int
    ) -> None:
        content = as_bytes(buffer, length)
        bindings = execution.bindings
        given = read_type(type, f"{side} {index}") if type else None
        bindings.bind_buffer(side, index, given, content)

    @function(f"Execution_set{side.title()}FromMemory")
    def bind_memory(
        execution: Execution,
        index: int,
        type: PointerOrNull,
        memory: Memory,
        offset: int,
        length: int,
    ) -> None:
        bindings = execution.bindings
        given = read_type(type, f"{side} {index}") if type else None
        bindings.bind_memory(side, index, given, memory, offset, length)


_define_binders(Side.INPUT)
_define_binders(Side.OUTPUT)


@function("Execution_enableInputAndOutputPadding")
def enable_padding(execution: Execution, enable: bool) -> None:
    execution.bindings.enable_padding(enable)


@function("Execution_addExtensionAttribute")
def add_attribute(
    execution: Execution, name: Pointer, code: int, data: PointerOrNull, length: int
) -> None:
    as_bytes(data, length)
    execution.add_attribute(as_text(name), code)


@function("Execution_startComputeWithDependencies")
def start_after(
    execution: Execution, dependencies: PointerOrNull, count: int, nanoseconds: int
) -> Event:
    listed = enumerate(as_items(dependencies, count, "dependencies"))
    events = [find_event(handle, f"dependency {position}") for position, handle in listed]
    return execution.start_after(events, nanoseconds)


@function("Execution_getOutputOperandRank")
def get_output_rank(execution: Execution, index: int, rank: Pointer) -> ResultCode:
    output = execution.output_shape(index)
    rank[0] = len(output.shape or ())
    return _size_code(output)


@function("Execution_getOutputOperandDimensions")
def get_output_dimensions(execution: Execution, index: int, dimensions: Pointer) -> ResultCode:
    output = execution.output_shape(index)
    if not output.shape:
        raise BadDataError(f"output {index} has rank 0, and so no dimensions")
    dimensions[0 : len(output.shape)] = as_dimensions(output.shape)
    return _size_code(output)


def _size_code(output: OutputShape) -> ResultCode:
    """Return the code without raising, since the run has already logged the cause."""
    return ResultCode.NO_ERROR if output.fits else ResultCode.OUTPUT_INSUFFICIENT_SIZE


@function("Execution_getDuration")
def get_duration(execution: Execution, code: int, duration: Pointer) -> None:
    span = member(DurationCode, code, "duration code")
    duration[0] = _UNMEASURED  # even if the next line fails
    duration[0] = execution.duration(span)


calls.constructor("Burst_create", Burst)
calls.free_function("Burst_free", Burst)


@function("Execution_burstCompute")
def burst_compute(execution: Execution, burst: Burst) -> None:
    burst.compute(execution)
