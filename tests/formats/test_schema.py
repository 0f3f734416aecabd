"""The schema, and the reader of flatbuffers that it drives, against the generated bindings."""

import pytest

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.flatbuffer import Flatbuffer
from nnapi_py.formats.tflite.schema import schema_for
from tests.formats.flatbuffer import pack, table


def root(made, identifier=b"TFL3"):
    return Flatbuffer(pack(made, identifier), schema_for(identifier)).root("Model")


def test_fields_are_read_by_name_and_have_their_defaults():
    options = table("Conv2DOptions", strideW=3)
    operator = table("Operator", inputs=[4, -1], builtinOptionsType=1, builtinOptions=options)
    model = root(
        table("Model", description="é", subgraphs=[table("SubGraph", operators=[operator])])
    )
    (found,) = model["subgraphs"][0]["operators"]
    assert (model["description"], model["buffers"]) == ("é", None)
    assert found["inputs"].tolist() == [4, -1]
    assert found["builtinOptions"].present() == ["strideW"]
    assert (found["builtinOptions"]["strideW"], found["builtinOptions"]["dilationWFactor"]) == (
        3,
        1,
    )


def test_the_dialects_differ():
    tflite, circle = schema_for(b"TFL3"), schema_for(b"CIR0")
    assert circle.enums["BuiltinOperator"][-2] == "INSTANCE_NORM"
    assert -2 not in tflite.enums["BuiltinOperator"]
    assert "dataFormat" in circle.tables["SubGraph"]


def test_an_offset_outside_the_file_is_refused():
    content = pack(table("Model", description="a long description"))
    with pytest.raises(BadDataError, match="points past its end"):
        Flatbuffer(content[:-8], schema_for(b"TFL3")).root("Model")["description"]
