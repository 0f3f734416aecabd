"""Derives the signature and the docstring of each method of `nn.Model` from its operation."""

import dataclasses
import inspect
from enum import Enum, EnumType
from inspect import Parameter, Signature
from typing import Any

from nnapi_py.api.building.arguments import tensor_slots
from nnapi_py.core.codes import PaddingCode
from nnapi_py.declare.op import HIDDEN, REQUIRED, Method
from nnapi_py.declare.slots import B, Slot
from nnapi_py.declare.vectors import Margins
from nnapi_py.ops import Op
from nnapi_py.ops.recurrent import Bidirectional, Recurrent, RnnCell
from nnapi_py.ops.resize import Scale
from nnapi_py.ops.window import Edges, Size

# The annotation of an argument, by its field's type. Names are those of `annotations.py`.
_ANNOTATIONS: dict[object, str] = {
    bool: "bool",
    int: "int",
    float: "float",
    tuple[int, ...]: "Integers",
    tuple[int, ...] | None: "Integers | None",
    tuple[float, ...]: "Sequence[float]",
    Margins: "Paddings",
    Margins | None: "Paddings | None",
    PaddingCode | Edges: "Padding",
    Size: "Pair",
    Size | Scale: "Pair | float | tuple[float, float]",
}
_OF_RESULTS = {"dtype": "DTypeLike", "quantization": "Quantization", "final_states": "bool"}


def _argument_name(slot: Slot) -> str:
    """Return the name of the argument that fills a tensor slot."""
    return "tensors" if slot.many else "x" if slot.role == "input" else slot.role.replace(" ", "_")


def method_signature(kind: type[Op], method: Method) -> Signature:
    """Return the tensors, then the positional fields, then the other fields as keywords."""
    tensors, fields = _tensors(kind), _fields(kind)
    named = {*method.positional, *method.defaults}
    results = {name: (hint, REQUIRED) for name, hint in _OF_RESULTS.items() if name in named}
    every = tensors | fields | results
    later = method.positional or [name for name in fields if fields[name][1] is REQUIRED]
    positional = [*(name for name in tensors if name not in later), *later]

    parameters = [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
    for name in dict.fromkeys((*positional, *every)):
        annotation, default = every[name]
        if (default := method.defaults.get(name, default)) is not HIDDEN:
            style = (
                Parameter.POSITIONAL_OR_KEYWORD if name in positional else Parameter.KEYWORD_ONLY
            )
            default = Parameter.empty if default is REQUIRED else default
            parameters.append(Parameter(name, style, default=default, annotation=annotation))
    result = "Tensor" if kind.has_one_output else "list[Tensor]"
    return Signature(parameters, return_annotation=result)


def _tensors(kind: type[Op]) -> dict[str, tuple[str, object]]:
    """Return the annotation and the default of each tensor argument."""
    if issubclass(kind, Recurrent):
        x, layer = ("TensorLike", REQUIRED), ("RnnLayer", REQUIRED)
        layer = layer if issubclass(kind, RnnCell) else ("LstmLayer", REQUIRED)
        if not issubclass(kind, Bidirectional):
            return {"x": x, "layer": layer}
        auxiliary = ("TensorLike | None", None)
        return {"x": x, "forward": layer, "backward": layer, "auxiliary_input": auxiliary}
    return {
        _argument_name(slot): ("TensorLike | None", None)
        if slot.optional or slot.type == B
        else ("Sequence[TensorLike]" if slot.many else "TensorLike", REQUIRED)
        for slot in tensor_slots(kind.forms[0])
    }


def _fields(kind: Any) -> dict[str, tuple[str, object]]:
    """Return the annotation and the default of each field's argument."""
    found = {}
    for field in dataclasses.fields(kind):
        if isinstance(field.type, EnumType):
            annotation = f"Literal{[name.lower() for name in field.type.__members__]}"
        else:
            annotation = _ANNOTATIONS[field.type]
        if field.name == "axes":
            annotation = annotation.replace("Integers", "Axes")
        default: object = REQUIRED if field.default is dataclasses.MISSING else field.default
        if isinstance(default, Enum):
            default = default.name.lower()
        found[field.name] = annotation, default.width if isinstance(default, Size) else default
    return found


def method_docstring(kind: type[Op]) -> str:
    """Return the operation's docstring, and the roles of its results if there are several."""
    text = inspect.cleandoc(kind.__doc__ or "")
    roles = [slot.role for slot in kind.forms[0].outputs]
    return f"{text}\n\nReturns [{', '.join(roles)}]." if len(roles) > 1 else text
