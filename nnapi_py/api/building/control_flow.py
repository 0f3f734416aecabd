"""Operations that run other models."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.api.building.base import Builder
from nnapi_py.api.tensor import Tensor, describe
from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.slots import BOOL8
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.control_flow import If, While

_CONDITION = (OperandType(BOOL8, (1,)),)


class ControlFlow(Builder):
    """The other models are taken as they stand: later additions to them do not count."""

    def if_(
        self, condition: Tensor, then: Builder, otherwise: Builder, *arguments: Tensor
    ) -> list[Tensor]:
        """Run one of two models on the arguments, as the bool[1] `condition` says."""
        with self._step("if_"):
            tensors = [self._index(tensor) for tensor in (condition, *arguments)]
            branches = _spec(then), _spec(otherwise)
            results = branches[0].interface.outputs
            _require("the condition", self._spec.types(tensors[:1]), _CONDITION)
            for name, branch in zip(("then", "otherwise"), branches, strict=True):
                _require(
                    f"what {name} takes", branch.interface.inputs, self._spec.types(tensors[1:])
                )
                _require(f"what {name} gives", branch.interface.outputs, results)
            models = map(self._spec.add_model, branches)
            return self._call(If(), [tensors[0], *models, *tensors[1:]], results)

    def while_(self, condition: Builder, body: Builder, *initial: Tensor) -> list[Tensor]:
        """Run `body` on its own results for as long as `condition` gives a true bool[1].

        Both take all the values. Those for which the body has no result, the last, stay the same.
        """
        with self._step("while_"):
            tensors = [self._index(tensor) for tensor in initial]
            test, step, values = _spec(condition), _spec(body), self._spec.types(tensors)
            results = step.interface.outputs
            _require("what the condition takes", test.interface.inputs, values)
            _require("what the condition gives", test.interface.outputs, _CONDITION)
            _require("what the body takes", step.interface.inputs, values)
            _require("what the body gives", results, step.interface.inputs[: len(results)])
            return self._call(
                While(), [*map(self._spec.add_model, (test, step)), *tensors], results
            )

    def _call(
        self, op: If | While, inputs: list[int], types: Sequence[OperandType]
    ) -> list[Tensor]:
        results = [self._tensor(declared) for declared in types]
        self._spec.add(op, inputs, [result._index for result in results])
        return results


def _spec(model: object) -> ModelSpec:
    if not isinstance(model, Builder):
        raise BadDataError(f"expected a Model, given {type(model).__name__}")
    return model._finished()


def _require(what: str, found: Sequence[OperandType], wanted: Sequence[OperandType]) -> None:
    if len(found) != len(wanted) or not all(
        a.with_shape(None) == b.with_shape(None) and shapes.agree(a.shape, b.shape)
        for a, b in zip(found, wanted, strict=True)
    ):
        given, expected = (", ".join(map(describe, types)) for types in (found, wanted))
        raise BadDataError(f"{what} is ({given}); expected ({expected})")
