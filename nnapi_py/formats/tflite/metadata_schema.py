"""The part of TensorFlow Lite's metadata schema that the library reads."""

from nnapi_py.formats.tflite.schema import Schema, TableField

IDENTIFIER = b"M001"

# Each table's fields in the order of their slots, with None for one that is not read.
_FIELDS: dict[str, dict[str, str | None]] = {
    "ModelMetadata": {
        "name": "string",
        "description": "string",
        "version": "string",
        "subgraphs": "[SubGraphMetadata]",
        "author": "string",
        "license": "string",
    },
    "SubGraphMetadata": {
        "name": None,
        "description": None,
        "inputs": "[TensorMetadata]",
        "outputs": "[TensorMetadata]",
    },
    "TensorMetadata": {
        "name": "string",
        "description": "string",
        "dimensionNames": None,
        "content": "Content",
        "processUnits": "[ProcessUnit]",
        "stats": None,
        "files": "[AssociatedFile]",
    },
    "AssociatedFile": {"name": "string", "description": None, "type": "int8"},
    "Content": {"propertiesType": "uint8", "properties": "ContentProperties"},
    "BoundingBoxProperties": {"index": "[uint32]", "type": "int8", "coordinateType": "int8"},
    "AudioProperties": {"sampleRate": "uint32", "channels": "uint32"},
    "ProcessUnit": {"optionsType": "uint8", "options": "ProcessUnitOptions"},
    "NormalizationOptions": {"mean": "[float32]", "std": "[float32]"},
    "ScoreThresholdingOptions": {"threshold": "float32"},
}
_DEFAULTS = {"string": "", "int8": 0, "uint8": 0, "uint32": 0, "float32": 0.0}

SCHEMA = Schema(
    tables={
        table: {
            name: TableField(slot, kind, _DEFAULTS.get(kind))
            for slot, (name, kind) in enumerate(fields.items())
            if kind
        }
        for table, fields in _FIELDS.items()
    },
    enums={
        "AssociatedFileType": {2: "TENSOR_AXIS_LABELS", 3: "TENSOR_VALUE_LABELS"},
        "BoundingBoxType": {0: "BOUNDARIES", 1: "BOUNDARIES", 2: "UPPER_LEFT", 3: "CENTER"},
        "ContentProperties": {3: "BoundingBoxProperties", 4: "AudioProperties"},
        "ProcessUnitOptions": {1: "NormalizationOptions", 3: "ScoreThresholdingOptions"},
    },
)
