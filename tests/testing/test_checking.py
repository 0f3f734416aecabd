import xml.etree.ElementTree as ET

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.compiler.program import Program
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.formats import load_with_run
from nnapi_py.testing import assert_conforms
from nnapi_py.testing.case import Case
from nnapi_py.testing.checking.problems import Fault
from nnapi_py.testing.checking.search import CheckOptions, check
from nnapi_py.testing.expectation import Expectation, folded_away
from tests.testing import planted

FEW = "NEG", "ADD", "MUL", "RELU"


def names(finding):
    return [row.operation for row in finding.rows]


@pytest.mark.parametrize(
    ("device", "fault", "words"),
    [
        (planted.Tail, Fault.VALUES, "output 0 is 77"),
        (planted.Skips, Fault.UNWRITTEN, "never writes 1 of the 1 elements of output 0"),
        (planted.Overruns, Fault.STRAY_WRITE, "writes past the end of output 0"),
        (planted.Scribbles, Fault.CHANGED_INPUT, "changes input 0"),
        (planted.Remembers, Fault.VALUES, "in a second run, on other inputs"),
        (planted.Drifts, Fault.UNREPEATABLE, "changes when a run is repeated"),
        (planted.SharesScratch, Fault.THREADS, "when two threads run at once"),
        (planted.NeedsAlignment, Fault.VALUES, "aligned to an element only"),
        (planted.Raises, Fault.ERROR, "ValueError: no such kernel"),
        (planted.Crashes, Fault.CRASH, "planted crashed with SIGKILL"),
    ],
)
def test_a_planted_bug_is_found_shrunk_and_replayed(device, fault, words, tmp_path):
    summary = check(device(), CheckOptions(cases=40, operations=["NEG", "ABS"], folder=tmp_path))
    finding = summary.findings[0]
    assert (finding.problem.fault, names(finding)) == (fault, ["NEG"])
    assert words in finding.problem.message
    assert finding.expected.outputs[0].size <= 15
    assert [path.suffix for path in finding.files] == [".nnapi", ".c", ".weights"]
    failing = {row.operation for row, n in summary.table.items() if n["wrong"] or n["crashed"]}
    assert failing == {"NEG"}
    assert check(device(), CheckOptions(), finding.files[0]).failure
    assert not check(ReferenceDevice(), CheckOptions(), tmp_path).failure


def test_a_hang_is_reported_once_for_each_type():
    summary = check(planted.Hangs(), CheckOptions(cases=30, operations=["NEG"], timeout=0.2))
    assert {each.problem.message for each in summary.findings} == {
        "planted did not answer within 0.2 s"
    }
    assert summary.cases["crashed"] == len(summary.findings) == 3
    assert summary.skipped.total() == 27


def test_a_wrong_fusion_shrinks_to_its_two_operations():
    summary = check(planted.FusesWrongly(), CheckOptions(cases=150, operations=FEW))
    assert summary.findings
    for finding in summary.findings:
        assert names(finding) == ["MUL", "ADD"]
        assert max(value.size for value in finding.expected.values.values()) == 1


def test_a_bug_inside_a_loop_is_taken_out_of_it():
    summary = check(planted.Raises(), CheckOptions(cases=30, operations=["WHILE", "NEG"]))
    assert {tuple(names(finding)) for finding in summary.findings} == {("NEG",)}


def test_only_exact_minds_one_step():
    assert_conforms(planted.OffByAStep(), cases=40, operations=["RELU"])
    with pytest.raises(AssertionError, match=r"(?s)RELU QUANT8_ASYMM: output 0 is .*= RELU\(%"):
        assert_conforms(planted.OffByAStep(), cases=40, operations=["RELU"], exact=True)


def test_a_device_that_runs_nothing_fails_even_where_the_compiler_needs_no_device():
    summary = check(planted.Idle(), CheckOptions(cases=20, operations=["ADD", "RANK", "IF"]))
    assert summary.failure == "planted ran no case"
    assert {outcome for counts in summary.table.values() for outcome in counts} == {"declined"}


@pytest.mark.parametrize("cases", [450, pytest.param(6000, marks=pytest.mark.slow)])
def test_rounding_within_the_tolerance_is_no_failure_in_any_graph(cases):
    assert_conforms(planted.RoundsOtherwise(), cases=cases)


@pytest.mark.parametrize(("error", "is_explained"), [(0, True), (5, False)])
def test_a_folded_clamp_is_judged_together_with_its_writer(error, is_explained):
    model, device = nn.Model(), planted.RoundsOtherwise()
    x = model.input([64], "uint8", scale=0.5, zero_point=100)
    twice = model.add(x, x, quantization=(0.5, 100))
    model.output(model.add(model.relu(twice), x, quantization=(1, 100)))
    case = Case(model._finished(), [np.arange(80, 144, dtype=np.uint8)])
    expected, exposed = Expectation(case), case.exposed(folded_away(case.spec))
    outputs, results = (
        Program(each.spec, [device], nn.Settings()).plan.run(each.inputs)
        for each in (case, exposed)
    )
    assert len(results) == 2
    assert results[1].tolist() == outputs[0].tolist()
    results[0] += error
    traced = expected.values | dict(zip(exposed.spec.outputs, results, strict=True))
    assert expected.is_explained(outputs, traced) == is_explained


def test_a_sum_that_cancels_is_judged_by_its_terms(tmp_path):
    class Reverses(planted.Planted):
        target = "REDUCE_SUM"

        def run(self, compute, inputs, outputs, graph, state):
            outputs[0][...] = inputs[0][::-1].cumsum()[-1]

    model, terms = nn.Model(), np.random.default_rng(0).uniform(0, 100, 3000).astype(np.float32)
    model.output(model.reduce_sum(model.input([6000]), [0], keep_dims=True))
    compiled = model.compile("nnapi-reference", settings=nn.Settings(capture=tmp_path))
    x = np.concatenate([terms, -terms[::-1][np.random.default_rng(1).permutation(3000)]])
    assert abs(compiled.run(x)[0] - x[::-1].cumsum()[-1]) > 1e-3
    assert check(Reverses(), CheckOptions(), tmp_path).cases == {"passed": 1}


def test_a_repro_holds_the_references_outputs_and_keeps_its_name(tmp_path):
    options = CheckOptions(cases=20, operations=["NEG"], folder=tmp_path)
    summary = check(planted.Tail(), options)
    files = sorted(tmp_path.iterdir())
    _, inputs, outputs = load_with_run(summary.findings[0].files[0])
    np.testing.assert_array_equal(outputs[0], -inputs[0])
    check(planted.Tail(), options)
    assert sorted(tmp_path.iterdir()) == files


def test_junit_has_a_test_for_each_operation_and_type(tmp_path):
    summary = check(planted.Raises(), CheckOptions(cases=30, operations=["NEG", "SIN"]))
    summary.write_junit(tmp_path / "report.xml")
    suite = ET.parse(tmp_path / "report.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("5", "3")
    assert "no such kernel" in suite.find("testcase[@classname='NEG']/failure").get("message")
