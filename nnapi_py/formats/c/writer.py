"""Writes a model as a C program that builds it through plain NNAPI calls, and a weights file."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from nnapi_py.core.derived_types import android_type, sample_type
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.capture import Arrays
from nnapi_py.formats.files import Blocks
from nnapi_py.host.files import check_destination, write_together
from nnapi_py.ir.builder import value_of
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand

_WEIGHTS_MAGIC = b"NNAPIWTS"
_MAX_NAME_SHOWN = 60
# Parameters read better in the source than in the weights file.
_MAX_INLINE_ELEMENTS = 8
_C_TYPES = {"int32": "int32_t", "uint32": "uint32_t", "float32": "float", "bool": "uint8_t"}

# (atol, rtol): an element is right if |got - expected| <= atol + rtol * |expected|.
Tolerances = Sequence[tuple[float, float]]


def weights_path(source: Path) -> Path:
    """Return where the weights of this source file go, unless another file is in the way."""
    path = source.with_suffix(".weights")
    check_destination(path)
    head = _WEIGHTS_MAGIC
    with suppress(FileNotFoundError), path.open("rb") as file:
        head = file.read(len(head))
    if path.is_symlink() or head != _WEIGHTS_MAGIC:
        raise BadDataError(f"{path} exists, and no export wrote it; choose another name")
    return path


def export(
    path: Path,
    spec: ModelSpec,
    inputs: Arrays | None = None,
    outputs: Arrays | None = None,
    tolerances: Tolerances | None = None,
    device: str = "",
) -> Path:
    """Write the source to `path`, and return the path of the weights file beside it.

    The program runs on `inputs` unless it is given files, and exits with 1 if its results are
    further from `outputs` than `tolerances` allow. Those default to what suits a whole network.
    It runs on `device` alone if it finds one of that name.
    """
    weights, writer = weights_path(path), _SourceWriter(device)
    source = writer.source(spec, inputs, outputs, tolerances)
    write_together({weights: writer.weights.chunks(), path: [source.encode()]})
    return weights


class _SourceWriter:
    def __init__(self, device: str) -> None:
        self._device = device
        self.weights = Blocks()
        self.weights.add(np.frombuffer(_WEIGHTS_MAGIC, np.uint8))
        self._numbers: dict[ModelSpec, int] = {}

    def source(
        self,
        spec: ModelSpec,
        inputs: Arrays | None,
        outputs: Arrays | None,
        tolerances: Tolerances | None,
    ) -> str:
        models = spec.callees_first()
        self._numbers = {model: number for number, model in enumerate(models)}
        given = spec.types(spec.inputs[: -spec.state_count or None])
        if inputs is None:
            zeros = [np.full(x.dims, x.zero_point, x.dtype) for x in map(sample_type, given)]
            inputs = zeros + spec.initial_state()
        wanted = [None] * len(spec.outputs) if outputs is None else outputs
        omitted = [outputs is not None and array is None for array in wanted]
        if tolerances is None:
            pairs = zip(spec.types(spec.outputs), wanted, strict=True)
            tolerances = [(_network_tolerance(spec, *pair), 0) for pair in pairs]
        template = files(__package__).joinpath("template.c").read_text()
        return Template(template).substitute(
            builders="\n\n".join(map(self._builder, models)),
            device=_escaped(self._device),
            model_count=len(models),
            builder_names=", ".join(f"build_{number}" for number in range(len(models))),
            inputs=self._ports(
                spec,
                spec.inputs,
                inputs,
                [array is None for array in inputs],
                [(0, 0)] * len(inputs),
            ),
            outputs=self._ports(spec, spec.outputs, wanted, omitted, tolerances),
            weights_size=self.weights.size,
        )

    def _builder(self, model: ModelSpec) -> str:
        lines = [line for pair in enumerate(model.operands) for line in self._operand(*pair)]
        lines += [
            f"OPERATION({kind.name}, LIST({_listed(inputs)}), LIST({_listed(outputs)}));"
            for kind, inputs, outputs in model.operations
        ]
        interface = f"LIST({_listed(model.inputs)}), LIST({_listed(model.outputs)})"
        lines.append(f"CHECK(ANeuralNetworksModel_identifyInputsAndOutputs(model, {interface}));")
        if model.relaxed:
            lines.append("CHECK(ANeuralNetworksModel_relaxComputationFloat32toFloat16(model, 1));")
        body = "".join(f"    {line}\n" for line in lines)
        return f"static void build_{self._numbers[model]}(ANeuralNetworksModel* model) {{\n{body}}}"

    def _operand(self, index: int, operand: Operand) -> Iterator[str]:
        declared = android_type(operand.type)
        yield f"OPERAND({_type(declared)});  // {index}{_comment(operand.name)}"
        if declared.channels:
            axis, scales, _ = declared.channels
            offset = self.weights.add(np.array(scales, np.float32))
            yield f"CHANNEL_SCALES({index}, {axis}, {len(scales)}, {offset});"
        if operand.value is OMITTED:
            yield f"OMIT({index});"
        elif isinstance(operand.value, ModelSpec):
            yield f"SUBMODEL({index}, {self._numbers[operand.value]});"
        elif (value := value_of(operand)) is not None:
            yield self._constant(index, value)

    def _constant(self, index: int, value: Array) -> str:
        element = _C_TYPES.get(value.dtype.name)
        if element and value.size <= _MAX_INLINE_ELEMENTS and np.isfinite(value).all():
            return f"VALUE({index}, {element}, {_listed(value.ravel().tolist())});"
        return f"WEIGHTS({index}, {self.weights.add(value)}, {value.nbytes});"

    def _ports(
        self,
        spec: ModelSpec,
        indexes: Sequence[int],
        arrays: Arrays,
        omitted: Sequence[bool],
        tolerances: Tolerances,
    ) -> str:
        rows = []
        for index, array, is_omitted, tolerance in zip(
            indexes, arrays, omitted, tolerances, strict=True
        ):
            declared, name = spec.operands[index].type, spec.operands[index].name
            actual = sample_type(declared) if array is None else declared.with_shape(array.shape)
            offset = 0 if array is None else self.weights.add(array)
            is_sized = not is_omitted and (array is not None or declared.is_static)
            fields = _listed([actual.nbytes if is_sized else 0, offset, is_omitted, *tolerance])
            comment = f"// operand {index}{_comment(name)}"
            rows.append(f"    {{TYPE({_type(android_type(actual))}), {fields}}},  {comment}")
        return "\n".join(rows)


def _network_tolerance(spec: ModelSpec, output: OperandType, expected: Array | None) -> float:
    """Return the largest error that rounding explains, after any number of operations."""
    if expected is None or expected.dtype.kind != "f":
        return int(output.is_quantized)
    is_half = spec.relaxed or any(each.type.dtype == np.float16 for each in spec.operands)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    # Never stricter than Android's conformance tests are with one operation.
    return max(largest * 1e-2, 5 * 2**-10) if is_half else max(largest * 1e-4, 1e-5)


def _type(declared: OperandType) -> str:
    dims = f"LIST({_listed(size or 0 for size in declared.shape)})" if declared.shape else "NO_DIMS"
    return f"{declared.code.name}, {dims}, {_listed([declared.scale, declared.zero_point])}"


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(
        f"{np.float32(x)!s}f".replace("inff", "INFINITY") if isinstance(x, float) else str(int(x))
        for x in numbers
    )


def _comment(name: str) -> str:
    """Quote a name in ASCII, so that it can neither end a // comment nor continue it."""
    return f" {json.dumps(name[-_MAX_NAME_SHOWN:])}" if name else ""


def _escaped(text: str) -> str:
    """Return the inside of a C string literal."""
    return re.sub(rb"[^\w .-]", lambda found: b"\\%03o" % found[0][0], text.encode()).decode()
