"""NNAPI_CAPTURE: saves a model when it is complete, and again with its first run."""

import itertools
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock

from nnapi_py.core.errors import Error
from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan
from nnapi_py.formats import capture
from nnapi_py.formats.capture.writer import save
from nnapi_py.host.log import logger
from nnapi_py.ir.spec import ModelSpec, StoredMetadata

_serials = itertools.count(1)


class Recorder:
    """Writes one model's capture. A failure to write is logged, and fails no call."""

    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        # Programs that share the folder, at once or in turn, must not replace each other's files.
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{next(_serials)}"
        self._path = folder / (name + capture.SUFFIX)
        self._spec = replace(spec, signatures={}, metadata=StoredMetadata())  # only what runs
        self._first_run = Lock()
        self._save()

    def run(
        self,
        plan: Plan,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None] | None = None,
        limits: RunLimits = NO_LIMITS,
    ) -> list[Array]:
        """`plan.run`. If the first run fails, its inputs are saved without outputs."""
        if not self._first_run.acquire(blocking=False):
            return plan.run(inputs, outputs, limits)
        given = [None if array is None else array.copy() for array in inputs]
        results = None
        try:
            results = plan.run(inputs, outputs, limits)
        finally:
            self._save(given, results)
        return results

    def _save(
        self, inputs: capture.Arrays | None = None, outputs: capture.Arrays | None = None
    ) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            save(self._path, self._spec, inputs, outputs)
        except (Error, OSError, MemoryError) as error:
            logger.warning("NNAPI_CAPTURE: cannot save %s: %s", self._path, error)
        else:
            logger.info("saved %s in %s", "a first run" if inputs else "a model", self._path)
