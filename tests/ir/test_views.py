import json
import shutil
import subprocess

import pytest

from nnapi_py.core.errors import Error
from nnapi_py.ir.dot import as_dot
from nnapi_py.ir.text import as_text
from nnapi_py.ir.verifier import verify
from nnapi_py.ops.activation import Relu, Tanh
from tests.graphs import convolution_chain, floats, resolved


def test_the_text_has_a_line_for_each_node_and_no_control_character():
    graph = resolved(convolution_chain(Relu()))
    graph.inputs[0].name = "a\x1b[2J\nb"
    lines = as_text(graph)
    assert lines[0] == r"input %0 'a\x1b[2J\nb': TENSOR_FLOAT32[1, 6, 5, 3]"
    assert "= CONV_2D(%0, %1, %2; layout=NHWC, padding=SAME," in lines[3]
    assert lines[4].endswith("= RELU(%3)")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("name", ['"]; x -> y [a="', "<b>\\N&amp;</b>", "ends in \\", 'é\\"猫'])
def test_graphviz_draws_a_name_as_it_is(name):
    graph = resolved(convolution_chain(Tanh()))
    graph.inputs[0].name = name
    drawn = subprocess.run(["dot", "-Tjson"], input=as_dot(graph).encode(), stdout=-1, check=True)
    boxes = json.loads(drawn.stdout)["objects"]
    assert len(boxes) == 4
    assert name in [stroke.get("text") for stroke in boxes[0]["_ldraw_"]]


def test_a_name_is_escaped_in_dot():
    graph = resolved(convolution_chain(Tanh()))
    graph.inputs[0].name = '"]\\N&\n'
    assert r'"input 0\n\"]\\N&amp;\\n\nTENSOR_FLOAT32"' in as_dot(graph)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda graph: graph.nodes.reverse(), "before anything writes it"),
        (lambda graph: graph.nodes.append(graph.nodes[0]), "has another source"),
        (lambda graph: graph.nodes.pop(), "nothing writes output 0"),
        (lambda graph: setattr(graph.outputs[0], "type", floats(2)), "do not have the shapes"),
    ],
)
def test_the_verifier_finds_damage(damage, complaint):
    graph = resolved(convolution_chain(Tanh()))
    verify(graph)
    damage(graph)
    with pytest.raises(Error, match=complaint):
        verify(graph)
