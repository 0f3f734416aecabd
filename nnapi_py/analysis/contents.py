"""Lists what a model's file holds beside its graph: signatures, variables and metadata."""

from typing import Any

from nnapi_py.analysis.summary import tensor_facts
from nnapi_py.api.signatures import ModelSignature
from nnapi_py.core.errors import Error
from nnapi_py.formats.tflite.metadata import TensorMetadata, parse_metadata
from nnapi_py.ir.spec import ModelSpec


def contents(spec: ModelSpec) -> dict[str, Any]:
    """Return them in JSON's types. A signature that cannot be loaded has a "problem"."""
    metadata = parse_metadata(spec.metadata)
    parts = {
        "inputs": list(map(_tensor_metadata, metadata.inputs)),
        "outputs": list(map(_tensor_metadata, metadata.outputs)),
        "files": list(metadata.files),
    }
    variables = zip(spec.variables, spec.state_types, strict=False)
    return {
        "signatures": {name: _signature(spec, name) for name in spec.signatures},
        "variables": [tensor_facts(like, variable.name) for variable, like in variables],
        "metadata": metadata._asdict() | parts if metadata else None,
    }


def _signature(spec: ModelSpec, name: str) -> dict[str, Any]:
    try:
        signature = ModelSignature(spec, name)
    except Error as error:
        return {"inputs": [], "outputs": [], "problem": str(error)}
    sides = {"inputs": signature.inputs, "outputs": signature.outputs}
    return {side: [tensor_facts(x._type, x.name) for x in sides[side]] for side in sides}


def _tensor_metadata(tensor: TensorMetadata) -> dict[str, Any]:
    return tensor._asdict() | {"box_format": tensor.box_format and tensor.box_format._asdict()}
