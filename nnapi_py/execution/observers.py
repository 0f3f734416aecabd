"""What traces and dumps have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import variable
from nnapi_py.execution.steps import Step
from nnapi_py.host.log import logger


class Observer(Step):
    """Wraps a step, to record something each time that it runs."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.label, self.name, self.device = step.label, step.name, step.device
        self.operations, self.arena_bytes = step.operations, step.arena_bytes
        self.code_bytes = step.code_bytes


class Writer:
    """Reports failures to write to the path that a setting names."""

    def __init__(self, setting: str, path: Path) -> None:
        self._complaint = f"{variable(setting)} is '{path}', which cannot be written"
        self._has_failed = False

    @contextmanager
    def at_start(self) -> Iterator[None]:
        """Turn an OSError in the block into BAD_DATA."""
        try:
            yield
        except OSError as error:
            raise BadDataError(f"{self._complaint}: {error.strerror}") from None

    @contextmanager
    def during_run(self) -> Iterator[None]:
        """Log the first OSError in such a block, so that a full disk does not fail the run."""
        try:
            yield
        except OSError as error:
            if not self._has_failed:
                logger.warning("%s: %s", self._complaint, error.strerror)
            self._has_failed = True
