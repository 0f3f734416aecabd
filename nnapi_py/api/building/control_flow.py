"""Operations that run other models."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.api.building.base import ModelBase
from nnapi_py.api.tensor import Tensor, describe
from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import BOOL8
from nnapi_py.ir.builder import model_operand
from nnapi_py.ir.spec import ModelSpec, Operand
from nnapi_py.ops.control_flow import If, While

_CONDITION = (OperandType(BOOL8, (1,)),)


class ControlFlowMethods(ModelBase):
    """The other models are taken as they stand: later additions to them do not count."""

    def if_(
        self, condition: Tensor, then: ModelBase, otherwise: ModelBase, *arguments: Tensor
    ) -> list[Tensor]:
        """Run one of two models on the arguments, as the bool[1] `condition` says."""
        with self._errors("if_"):
            tensors = [self._operand(tensor) for tensor in (condition, *arguments)]
            branches = _spec(then), _spec(otherwise)
            types, results = [x.type for x in tensors], branches[0].interface.outputs
            _require("the condition", types[:1], _CONDITION)
            for name, branch in zip(("then", "otherwise"), branches, strict=True):
                _require(f"what {name} takes", branch.interface.inputs, types[1:])
                _require(f"what {name} gives", branch.interface.outputs, results)
            models = map(model_operand, branches)
            return self._call(If(), [tensors[0], *models, *tensors[1:]], results)

    def while_(self, condition: ModelBase, body: ModelBase, *initial: Tensor) -> list[Tensor]:
        """Run `body` on its own results for as long as `condition` gives a true bool[1].

        Both take all the values. Those for which the body has no result, the last, stay the same.
        """
        with self._errors("while_"):
            tensors = [self._operand(tensor) for tensor in initial]
            test, step, values = _spec(condition), _spec(body), [x.type for x in tensors]
            results = step.interface.outputs
            _require("what the condition takes", test.interface.inputs, values)
            _require("what the condition gives", test.interface.outputs, _CONDITION)
            _require("what the body takes", step.interface.inputs, values)
            _require("what the body gives", results, step.interface.inputs[: len(results)])
            return self._call(While(), [*map(model_operand, (test, step)), *tensors], results)

    def _call(
        self, op: If | While, inputs: list[Operand], types: Sequence[OperandType]
    ) -> list[Tensor]:
        results = list(map(Operand, types))
        self._builder.append(op, inputs, results)
        return list(map(self._tensor, results))


def _spec(model: object) -> ModelSpec:
    if not isinstance(model, ModelBase):
        raise BadDataError(f"expected a Model, given {type(model).__name__}")
    return model._finished()


def _require(what: str, found: Sequence[OperandType], wanted: Sequence[OperandType]) -> None:
    if len(found) != len(wanted) or not all(
        a.with_shape(None) == b.with_shape(None) and shapes.agree(a.shape, b.shape)
        for a, b in zip(found, wanted, strict=True)
    ):
        given, expected = (", ".join(map(describe, types)) for types in (found, wanted))
        raise BadDataError(f"{what} is ({given}); expected ({expected})")
