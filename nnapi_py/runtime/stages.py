"""The life of an object that is described by several calls and then frozen."""

from enum import StrEnum
from typing import ClassVar

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadStateError, Error


class Stage(StrEnum):
    """Each value is how messages say it."""

    BUILDING = "not finished"
    FINISHED = "already finished"
    INVALID = "invalid, because its finish failed"


class Finishable:
    """A model, a compilation or a memory descriptor."""

    noun: ClassVar[str]
    stage = Stage.BUILDING

    def require_building(self) -> None:
        """Refuse a change once `finish` has been called."""
        if self.stage is not Stage.BUILDING:
            raise BadStateError(f"the {self.noun} is {self.stage}; expected one being built")

    def require_finished(self, code: ResultCode = ResultCode.BAD_STATE) -> None:
        """Refuse a use unless `finish` has succeeded."""
        if self.stage is not Stage.FINISHED:
            raise Error(f"the {self.noun} is {self.stage}; expected a finished one", code)
