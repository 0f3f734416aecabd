"""The one builder of models, which the Python API, the loaders and decompositions all use."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.decomposition import Symbol
from nnapi_py.declare.dtypes import BOOL8, INT32
from nnapi_py.declare.parameters import Literal, encode
from nnapi_py.declare.partial_shapes import partial_shapes
from nnapi_py.declare.resolution import Deferred, fit, output_types
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand, Operation
from nnapi_py.ops import BY_NAME, Op
from nnapi_py.ops.control_flow import ControlFlow, If, While
from nnapi_py.ops.conversion import Cast, Dequantize, Quantize

# A bool, an int or a float is a scalar operand, and None an omitted one.
Argument: TypeAlias = Symbol | bool | int | float | None

_SCALARS = {bool: OperandCode.BOOL, int: OperandCode.INT32, float: OperandCode.FLOAT32}


class OperandTypeError(BadDataError):
    """The operation has no signature for operands of these types."""


def constant(values: object, like: OperandType | None = None) -> Operand:
    """Return a constant that stores `values` in the element type of `like`, or as int32."""
    like = like or OperandType(INT32)
    array = np.asarray(values, like.dtype, order="C")
    return Operand(like.with_shape(array.shape), array)


def value_of(operand: Symbol) -> Array | None:
    """Return the elements of a constant, or None for any other operand."""
    return operand.value if isinstance(operand.value, np.ndarray) else None


def model_operand(model: ModelSpec) -> Operand:
    """Return an operand that refers to a complete model, for IF or WHILE."""
    return Operand(OperandType(OperandCode.MODEL, interface=model.interface), model)


class ModelBuilder:
    """Appends operations to `spec`. It implements `decomposition.Builder`, which has the docs.

    An operand joins the model when it is first used. A call that fails changes nothing.
    """

    constant = staticmethod(constant)

    def __init__(self, spec: ModelSpec | None = None) -> None:
        self.spec = spec or ModelSpec()
        self._numbers = {operand: number for number, operand in enumerate(self.spec.operands)}

    def number(self, operand: Symbol) -> int:
        """Return the operand's number in the model, to which it is added if it is new."""
        operand = cast("Operand", operand)
        if operand not in self._numbers:
            self._numbers[operand] = len(self.spec.operands)
            self.spec.operands.append(operand)
        return self._numbers[operand]

    def append(
        self,
        op: Op | type[Op],
        arguments: Sequence[Argument],
        outputs: Sequence[Operand],
        computed: Mapping[str, Symbol] | None = None,
    ) -> None:
        """Append an operation that writes `outputs`, and fill in what follows of their shapes.

        An operation takes its tensors, and in `computed` an operand for each field that the model
        computes. An operation's class takes the whole operand list.
        """
        declared = [x.type.with_shape(None) for x in outputs]
        kind, inputs = operand_list(op, arguments, declared, computed)
        typed, types = resolve(kind, inputs, declared) or (None, [])
        lacks_rank = any(x.type.shape is None for x in outputs)
        if lacks_rank and not (typed or computed or isinstance(op, type | ControlFlow)):
            shapes = partial_shapes(
                op, [x.type if isinstance(x, Operand) else None for x in arguments]
            )
            types = list(map(fit, range(len(outputs)), declared, shapes))
        for output, result in zip(outputs, types, strict=False):
            output.type = result
        self.emit(kind, inputs, outputs)

    def emit(self, kind: type[Op], inputs: Sequence[Symbol], outputs: Sequence[Operand]) -> None:
        """Append an operation with its whole operand list, as it is."""
        reads, writes = (tuple(map(self.number, side)) for side in (inputs, outputs))
        self.spec.operations.append(Operation(kind, reads, writes))

    def finish(
        self, inputs: Sequence[Symbol], outputs: Sequence[Symbol], state_count: int = 0
    ) -> ModelSpec:
        """Return the model, with its data flow checked."""
        spec = self.spec
        spec.inputs, spec.outputs = (tuple(map(self.number, side)) for side in (inputs, outputs))
        spec.state_count = state_count
        run_order(spec)
        return spec

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if (kind := BY_NAME.get(name.upper())) is None:
            raise AttributeError(f"there is no operation {name.upper()}")
        return partial(self._call, kind)

    def _call(self, kind: type[Op], *tensors: Argument, out: Any = None, **fields: Any) -> Any:
        computed = {field: x for field, x in fields.items() if isinstance(x, Operand)}
        op = kind(**fields | dict.fromkeys(computed, ()))
        inputs = _with_constants(tensors)
        types = out or output_types(op, [x and x.type for x in inputs])
        outputs = list(map(Operand, [out] if isinstance(out, OperandType) else types))
        self.append(op, inputs, outputs, computed)
        return outputs[0] if kind.has_one_output else outputs

    def apply(self, op: Op, *tensors: Symbol, out: OperandType) -> Symbol:
        self.append(op, tensors, [result := Operand(out.with_shape(None))])
        return result

    def split(self, x: Symbol, *, axis: int, count: int) -> list[Symbol]:
        return list(self._call(BY_NAME["SPLIT"], x, axis=axis, count=count))

    def convert(self, x: Symbol, like: OperandType) -> Symbol:
        if x.type.with_shape(None) == like.with_shape(None):
            return x
        kind = Quantize if like.is_quantized else Dequantize if x.type.is_quantized else Cast
        return cast("Symbol", self._call(kind, x, out=like.with_shape(None)))

    def while_loop(
        self,
        condition: Callable[..., Symbol],
        body: Callable[..., Sequence[Symbol]],
        initial: Sequence[Symbol],
    ) -> list[Symbol]:
        values = [Operand(x.type) for x in initial]
        models, captured = self._trace(values, lambda: [condition(*values)], lambda: body(*values))
        outputs = [Operand(x.type) for x in initial]
        self.append(While, [*models, *initial, *captured], outputs)
        return [*outputs]

    def conditional(
        self,
        flag: Symbol,
        then: Callable[[], Sequence[Symbol]],
        otherwise: Callable[[], Sequence[Symbol]],
    ) -> list[Symbol]:
        # IF needs an argument, even if its branches use none.
        models, captured = self._trace([Operand(flag.type)], then, otherwise)
        outputs = [Operand(result) for result in cast("Any", models[0].type.interface).outputs]
        self.append(If, [flag, *models, flag, *captured], outputs)
        return [*outputs]

    def _trace(
        self, parameters: list[Operand], *functions: Callable[[], Sequence[Symbol]]
    ) -> tuple[list[Operand], list[Operand]]:
        """Return a model of each function, and the outer tensors that follow `parameters` in it."""
        outer = self.spec, self._numbers
        traced, captured = [], dict[Operand, None]()
        try:
            for function in functions:
                self.spec, self._numbers = ModelSpec(), {}
                results = function()
                self.spec.outputs = tuple(map(self.number, results))
                written = {i for operation in self.spec.operations for i in operation.outputs}
                for operand, number in self._numbers.items():
                    if (
                        operand.value is None
                        and number not in written
                        and operand not in parameters
                    ):
                        captured[operand] = None
                traced.append((ModelBuilder(self.spec), results))
        finally:
            self.spec, self._numbers = outer
        models = [builder.finish([*parameters, *captured], results) for builder, results in traced]
        return list(map(model_operand, models)), list(captured)


def _with_constants(tensors: Sequence[Argument]) -> list[Operand | None]:
    """Return the tensors, with each number as a constant of the type of those beside it."""
    types = [x.type for x in tensors if isinstance(x, Operand)]

    def as_constant(number: object) -> Operand:
        like = next((each for each in types if each.code is not BOOL8), types[0])
        if like.is_quantized:
            raise OperandTypeError(f"the number {number} has no scale, which {like} needs")
        with np.errstate(all="ignore"):
            if like.dtype.kind in "biu" and np.asarray(number).astype(like.dtype) != number:
                raise OperandTypeError(f"{like} cannot hold the number {number}")
        return constant([number] if like.shape else number, like)  # NNAPI has no rank 0

    return [x if isinstance(x, Operand | None) else as_constant(x) for x in tensors]


def operand_list(
    op: Op | type[Op],
    arguments: Sequence[Argument],
    declared: Sequence[OperandType],
    computed: Mapping[str, Symbol] | None = None,
) -> tuple[type[Op], list[Operand]]:
    """Return the operation's class and all its input operands, with the parameters among them."""
    inputs = [_as_operand(x) for x in arguments]
    if not isinstance(op, Op):
        return op, inputs
    by_role = {field.replace("_", " "): _as_operand(x) for field, x in (computed or {}).items()}

    def operand(item: int | Literal) -> Operand:
        if not isinstance(item, Literal):
            return inputs[item]
        value = OMITTED if item.value is None else item.value
        return by_role.get(item.role) or Operand(item.type, value)

    encoded = encode(op, [None if x.value is OMITTED else x.type for x in inputs], declared)
    return type(op), list(map(operand, encoded.inputs))


def _as_operand(argument: Argument) -> Operand:
    if argument is None:
        return Operand(OperandType(OperandCode.TENSOR_FLOAT32, None), OMITTED)
    if isinstance(argument, Operand):
        return argument
    return constant(argument, OperandType(_SCALARS[type(argument)]))


def resolve(
    kind: type[Op],
    inputs: Sequence[Symbol],
    declared: Sequence[OperandType],
    *,
    android_rules: bool = False,
) -> tuple[Op, list[OperandType]] | None:
    """Return the typed operation and its output types, or None if they have to wait for the run."""
    try:
        matched = signature.match(kind, [x.type for x in inputs], declared)
    except BadDataError as error:
        raise OperandTypeError(str(error)) from None
    deferred = Deferred(kind=kind, signature=matched, android_rules=android_rules)
    types = [None if x.value is OMITTED else x.type for x in inputs]
    values = [value_of(x) for x in inputs]
    if issubclass(kind, ControlFlow) or not deferred.is_ready(types, values):
        return None
    return deferred.resolve(types, values, declared)
