"""NNAPI_TRACE: what ran when, in Chrome's trace format."""

import fcntl
import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.observers import Observer, Writer
from nnapi_py.execution.steps import Arrays, Step
from nnapi_py.host.files import write_atomically

_END = b"\n]}\n"


class Trace:
    """A trace file. It is valid JSON after each event, however the process ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = Writer("trace", path)
        self._rows: dict[tuple[int, str], int] = {}
        self._lock = threading.Lock()
        title = {"name": "process_name", "ph": "M", "pid": os.getpid(), "args": {"name": "NNAPI"}}
        with self._writer.at_start():
            path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [b'{"traceEvents": [\n', json.dumps(title).encode(), _END])

    def add(self, step: Step, start_ns: int, end_ns: int) -> None:
        """Record a step that this thread has run."""
        thread = threading.get_native_id()
        events: list[dict[str, Any]] = [
            {
                "name": step.name,
                "cat": step.device,
                "ph": "X",
                "ts": start_ns / 1000,
                "dur": (end_ns - start_ns) / 1000,
                "args": {"operations": step.operations, "device": step.device},
            }
        ]
        with self._lock, self._writer.during_run():
            if (thread, step.device) not in self._rows:
                self._rows[thread, step.device] = len(self._rows) + 1
                title = f"{step.device}, thread {thread}"
                events.insert(0, {"name": "thread_name", "ph": "M", "args": {"name": title}})
            row = {"pid": os.getpid(), "tid": self._rows[thread, step.device]}
            with self._path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # a forked child writes to it too
                file.seek(-len(_END), os.SEEK_END)
                file.write("".join(f",\n{json.dumps(e | row)}" for e in events).encode() + _END)


_traces: dict[Path, Trace] = {}


def trace_at(path: Path) -> Trace:
    """Return the one trace that all the process's models write to this file."""
    if path not in _traces or not path.exists():
        _traces[path] = Trace(path)
    return _traces[path]


class TracedStep(Observer):
    """Adds an event each time that a step runs."""

    def __init__(self, step: Step, trace: Trace) -> None:
        super().__init__(step)
        self._trace = trace

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        start = time.perf_counter_ns()
        try:
            self.step.run(inputs, outputs, limits)
        finally:
            self._trace.add(self.step, start, time.perf_counter_ns())
