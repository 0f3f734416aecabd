"""The states of an object that is built by several calls and then frozen by `finish`."""

from enum import StrEnum
from typing import ClassVar

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadStateError, Error


class BuildState(StrEnum):
    """Each value is the wording that messages use."""

    BUILDING = "not finished"
    FINISHED = "already finished"
    INVALID = "invalid, because its finish failed"


_FINISHED = BuildState.FINISHED  # looking up an Enum's member is slow


class Finishable:
    """A model, a compilation or a memory descriptor."""

    noun: ClassVar[str]
    state = BuildState.BUILDING

    def require_building(self) -> None:
        """Refuse a change once `finish` has been called."""
        if self.state is not BuildState.BUILDING:
            raise BadStateError(f"the {self.noun} is {self.state}; expected one being built")

    def require_finished(self, code: ResultCode = ResultCode.BAD_STATE) -> None:
        """Refuse a use unless `finish` has succeeded."""
        if self.state is not _FINISHED:
            raise Error(f"the {self.noun} is {self.state}; expected a finished one", code)
