"""Runs a reference kernel once, and from then on plays the tape that it leaves."""

import time
from collections.abc import Container

from nnapi_py.devices.reference import KernelCalls
from nnapi_py.execution.jobs import Job
from nnapi_py.execution.limits import RunLimits
from nnapi_py.execution.steps import Arrays, CompiledStep, Timing
from nnapi_py.kernels.tape import Recording, Workspace

# Copying this much takes about as long as the kernel's Python for one call on its tape.
_COPIED_BYTES_PER_CALL = 1 << 16
_MAX_COPIED_BYTES = 1 << 20


def in_arena(job: Job, fixed: Container[int], workspace: Workspace) -> Job:
    """The job for one arena, where the `fixed` places hold the same arrays in every run."""
    kernels = job.step.executable if type(job.step) is CompiledStep else None
    if type(kernels) is KernelCalls and kernels.is_one_kernel:
        return _Replay(job, kernels, fixed, workspace)
    return job


class _Replay(Job):
    """A tape is tied to its arrays, so any others, such as a model's inputs, have stand-ins."""

    __slots__ = ("_fixed", "_inputs", "_is_new", "_kernels", "_outputs", "_tape", "_workspace")

    def __init__(
        self, job: Job, kernels: KernelCalls, fixed: Container[int], workspace: Workspace
    ) -> None:
        super().__init__(job.step, job.reads, job.writes, job.frees, job.after)
        self._kernels, self._fixed, self._workspace = kernels, fixed, workspace
        self._tape: Recording | None = None
        self._is_new = True

    def perform(self, frame: Arrays, limits: RunLimits) -> None:
        if self._tape is not None:
            for place, stand_in in self._inputs:
                stand_in[...] = frame[place]
            self._tape.play()
            for place, stand_in in self._outputs:
                frame[place][...] = stand_in
        elif not (self._is_new and self._record(frame)):
            inputs, outputs = [frame[p] for p in self.reads], [frame[p] for p in self.writes]
            self._kernels(inputs, outputs, self._workspace)

    def profile(self, frame: Arrays, limits: RunLimits) -> list[Timing]:
        start = time.perf_counter()
        self.run(frame, limits)
        return [Timing(self.step.operations, self.step.device, time.perf_counter() - start)]

    def _record(self, frame: Arrays) -> bool:
        """Run with a recording, and keep it if it pays. False if it is not worth trying."""
        self._is_new = False
        changing = [place for place in (*self.reads, *self.writes) if place not in self._fixed]
        copied = sum(frame[place].nbytes for place in changing)
        if copied > _MAX_COPIED_BYTES:
            return False
        stand_ins = {place: frame[place].copy() for place in changing}
        inputs, outputs = (
            [stand_ins[place] if place in stand_ins else frame[place] for place in places]
            for places in (self.reads, self.writes)
        )
        tape = Recording(self._workspace)
        self._kernels(inputs, outputs, tape)
        written = [(place, stand_ins.pop(place)) for place in self.writes if place in stand_ins]
        for place, stand_in in written:
            frame[place][...] = stand_in
        if tape.is_whole and copied <= len(tape.calls) * _COPIED_BYTES_PER_CALL:
            self._tape, self._inputs, self._outputs = tape, (*stand_ins.items(),), (*written,)
        return True
