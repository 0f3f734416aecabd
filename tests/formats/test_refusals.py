"""What the loader does not implement is refused by name, and the manual says what that is."""

import pytest

import nnapi_py as nn
from nnapi_py.formats.tflite import rows
from nnapi_py.formats.tflite.schema import schema_for
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load, result
from tests.formats.operator_cases import CASES, op, w, x
from tests.formats.rare_operator_cases import INT4, RARE_CASES, with_bodies
from tools.refused_table import PAGE, page

NEVER_READ = {
    ("CONCATENATION", "fusedActivationFunction"),
    ("L2_NORMALIZATION", "fusedActivationFunction"),
    ("FAKE_QUANT", "narrowRange"),
    ("FULLY_CONNECTED", "quantSpec"),
}


def test_the_lists_are_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "run make generate"


def test_the_manual_names_each_option_that_is_never_read(tmp_path, monkeypatch):
    unread, tables = {}, schema_for(b"TFL3").tables

    def noting(row, call):
        offered = {*tables.get(row.options.table, ()), *call.operator.options}
        call.options.unread = spare = dict.fromkeys(offered - rows.REDUNDANT_OPTIONS)
        row.read(call, row) if row.read else row.append(call)
        unread[row.operator] = unread.get(row.operator, set(spare)) & set(spare)

    monkeypatch.setattr(rows.Row, "translate", noting)
    for case in CASES + RARE_CASES:
        load(tmp_path, flatbuffer(*case))
    assert {(name, option) for name in unread for option in unread[name]} == NEVER_READ
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    for name, option in NEVER_READ:
        assert any(f"`{name}`" in line and f"`{option}`" in line for line in lines)


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (
            op("CONCATENATION", x(2), x(2), options="Concatenation", fusedActivationFunction=1),
            "its option fusedActivationFunction is set",
        ),
        (
            op("FAKE_QUANT", x(2), options="FakeQuant", max=1, numBits=8, narrowRange=True),
            "its option narrowRange is set",
        ),
        (
            op("FULLY_CONNECTED", x(1, 2), w(2, 2), options="FullyConnected", weightsFormat=1),
            "its weights are shuffled",
        ),
        (op("MAX_POOL_2D", x(1, 1, 1, 1), options="Pool2D", padding=2), "expected SAME or VALID"),
        (
            op("STABLEHLO_GATHER", x(2), given([0]), options="StablehloGather", sliceSizes=[2**40]),
            "its option sliceSizes has a number of over 32 bits",
        ),
        (op("CAST", given([99]), out=result(type=INT4)), "its result is INT4"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, operator, cause):
    with pytest.raises(nn.Error, match=cause):
        load(tmp_path, flatbuffer(Graph(operator)))


def test_a_body_that_is_no_plain_reduction_is_refused(tmp_path):
    main, _ = next(with_bodies())
    body = Graph(op("SUB", given(0.0), given(0.0), options="Sub"))
    with pytest.raises(nn.Error, match="its body is not one sum"):
        load(tmp_path, flatbuffer(main, body))


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (op("UNSORTED_SEGMENT_SUM", x(2), given([0, 2]), const(2)), "id 1 is 2; expected 0 to 1"),
        (
            op("REVERSE_SEQUENCE", x(1, 2), given([3]), options="ReverseSequence", seqDim=1),
            "length 0 is 3; expected 0 to 2",
        ),
        (
            op("SPARSE_TO_DENSE", given([-1]), const([2]), x(1), const(0.0)),
            "coordinate 0 of row 0 is -1",
        ),
        (op("DILATE", x(2), const([1, 1]), const(0.0)), "the length of the padding before is 2"),
        (op("EXPAND_DIMS", x(2), given([0, 0])), "expected one element"),
    ],
)
def test_an_index_out_of_range_fails_the_run(tmp_path, operator, cause):
    graph = Graph(operator)
    with pytest.raises(nn.Error, match=cause):
        load(tmp_path, flatbuffer(graph)).compile().run(*graph.arrays)
