"""Signatures, resource variables, composites and other input shapes."""

import pickle

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as litert_schema

import nnapi_py as nn
from nnapi_py import formats
from tests.formats.authored import (
    RESOURCE,
    assign,
    call_once,
    handle,
    initializer,
    read,
    signed,
    sized,
    tally,
)
from tests.formats.flatbuffer import (
    Graph,
    const,
    flatbuffer,
    given,
    load,
    pack,
    result,
    run_litert,
)
from tests.formats.operator_cases import op, x
from tests.formats.test_loading import refusal

X = np.float32([1, 2])


def results(compiled, *names):
    return [compiled.signature(name).run(x=X)["y"].tolist() for name in names]


def test_a_signature_has_the_authors_names_and_run_keeps_the_subgraphs(tmp_path):
    a, b = given(X, name="a"), given(X, name="b")
    minus, times = op("SUB", a, b, options="Sub"), op("MUL", a, b, options="Mul")
    graph = Graph(minus, times, outputs=minus.outputs + times.outputs)
    outputs = {"product": times.outputs[0], "self": minus.outputs[0], "again": minus.outputs[0]}
    loaded = load(tmp_path, pack(signed(graph, main=(graph, {"self": b, "left": a}, outputs))))
    assert [tensor.name for tensor in loaded.inputs] == ["a", "b"]
    assert [tensor.name for tensor in loaded.signatures["main"].outputs] == list(outputs)
    signature = loaded.compile().signature("main")
    found = {name: y.tolist() for name, y in signature.run(self=X, left=[5, 7]).items()}
    assert found == {"product": [5, 14], "self": [4, 5], "again": [4, 5]}
    with pytest.raises(nn.Error, match=r"'self'\) is missing.*takes 'left' float32\[2\], 'self'"):
        signature.run(left=X)
    with pytest.raises(nn.Error, match="no inputs are named 'a'; expected 'left' or 'self'"):
        signature.run(a=X, b=X)
    with pytest.raises(nn.Error, match="no signature 'other'; expected 'main'"):
        loaded.compile().signature("other")


@pytest.mark.parametrize("device", [None, "nnapi-reference"])
def test_signatures_share_variables_until_a_reset(tmp_path, device):
    loaded = load(tmp_path, pack(tally()))
    compiled = loaded.compile(device)
    assert results(compiled, "add", "add", "times") == [[11, 22], [12, 24], [12, 48]]
    assert results(loaded.compile(device), "times") == [[10, 40]]
    compiled.run(X)[0].fill(0)  # the result is the user's, and not the variable
    assert results(compiled, "times") == [[13, 52]]
    compiled.reset()
    assert results(compiled, "times", "add") == [[10, 40], [11, 22]]


@pytest.mark.parametrize("copy", ["capture", "pickle"])
def test_signatures_and_variables_survive_a_copy(tmp_path, copy):
    loaded = load(tmp_path, pack(tally()))
    loaded.save(tmp_path / "saved")
    copied = (
        nn.load(tmp_path / "saved") if copy == "capture" else pickle.loads(pickle.dumps(loaded))
    )
    assert results(copied.compile(), "add", "times") == [[11, 22], [11, 44]]


def two_signatures(second):
    graphs = [Graph(op(name, given(X), const([3.0, 4]))) for name in ("MAXIMUM", second)]
    ends = [(graph, {"x": graph.inputs[0]}, {"y": graph.outputs[0]}) for graph in graphs]
    made = signed(*graphs, first=ends[0], second=ends[1])
    made.subgraphs[1].tensors[1].buffer = made.subgraphs[0].tensors[1].buffer
    return pack(made)


def test_signatures_share_the_array_of_a_buffer_even_in_a_capture(tmp_path):
    load(tmp_path, two_signatures("MINIMUM")).save(tmp_path / "saved")
    for name in ("model", "saved"):
        spec = formats.load(tmp_path / name)
        assert spec.operands[1].value is spec.signatures["second"].spec.operands[1].value


def test_a_signature_that_cannot_run_spares_the_others(tmp_path):
    loaded = load(tmp_path, two_signatures("CUSTOM:FlexTrain"))
    assert list(loaded.signatures) == ["first", "second"]
    assert results(loaded.compile(), "first") == [[3, 4]]
    with pytest.raises(nn.Error, match=r"signature 'second'.*FlexTrain"):
        loaded.compile().signature("second")


def counting_loop(*, passes_handle):
    """Adds x to a variable three times in a WHILE, and reads it afterwards."""

    def carried():
        return [given(0), given(X), *[result(type=RESOURCE)] * passes_handle]

    test, body, start, end = carried(), carried(), carried(), [result("int32"), sized(2)]
    outer, inner = handle("total"), handle("total")
    variable = body[2] if passes_handle else inner.outputs[0]
    before = read(variable, 2)
    after = op("ADD", *before.outputs, body[1], options="Add")
    count = op("ADD", body[0], const(1), out="int32", options="Add")
    arguments = [const(0), start[1], *outer.outputs[:passes_handle]]
    fields = {"options": "While", "condSubgraphIndex": 1, "bodySubgraphIndex": 2}
    loop = op("WHILE", *arguments, out=end + carried()[2:], **fields)
    steps = before, after, assign(variable, *after.outputs), count
    return [
        Graph(call_once(3), outer, loop, read(*outer.outputs, 2)),
        Graph(op("LESS", test[0], const(3), out="bool"), inputs=test),
        Graph(
            *[inner] * (not passes_handle), *steps, inputs=body, outputs=count.outputs + body[1:]
        ),
        initializer(total=[10.0, 20]),
    ]


@pytest.mark.parametrize("passes_handle", [False, True])
def test_a_loop_assigns_a_variable(tmp_path, passes_handle):
    compiled = load(tmp_path, flatbuffer(*counting_loop(passes_handle=passes_handle))).compile()
    assert [compiled.run(X)[0].tolist() for _ in range(2)] == [[13, 26], [16, 32]]


def test_only_the_branch_that_runs_assigns_a_variable(tmp_path):
    outer, inner, argument, unused = handle("last"), handle("last"), given(X), given(X)
    fields = {"options": "If", "thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
    choice = op("IF", given([True]), given(X), **fields)
    content = flatbuffer(
        Graph(call_once(3), outer, choice, read(*outer.outputs, 2)),
        Graph(inner, assign(*inner.outputs, argument), op("NEG", argument)),
        Graph(op("NEG", unused)),
        initializer(last=[7.0, 8]),
    )
    compiled = load(tmp_path, content).compile()
    runs = [compiled.run([flag], X * n)[0].tolist() for n, flag in enumerate([False, True, False])]
    assert runs == [[7, 8], [1, 2], [1, 2]]


def test_a_variable_may_grow(tmp_path):
    history = handle("history")
    before = read(*history.outputs, 1)
    after = op("CONCATENATION", *before.outputs, given(X), options="Concatenation")
    steps = call_once(1), history, before, after, assign(*history.outputs, *after.outputs)
    content = flatbuffer(Graph(*steps, outputs=after.outputs), initializer(history=[9.0]))
    compiled = load(tmp_path, content).compile()
    assert [compiled.run(X)[0].tolist() for _ in range(2)] == [[9, 1, 2], [9, 1, 2, 1, 2]]


@pytest.mark.parametrize("size", [2, 1 << 19])
def test_an_initial_value_may_be_computed(tmp_path, size):
    outer, inner, filled = handle("v"), handle("v"), op("FILL", const([size]), const(2.5))
    main = Graph(call_once(1), outer, read(*outer.outputs, size))
    content = flatbuffer(main, Graph(inner, filled, assign(*inner.outputs, *filled.outputs)))
    assert load(tmp_path, content).compile().run()[0].tolist() == [2.5] * size


def composite(*inputs):
    return op("STABLEHLO_COMPOSITE", *inputs, out=result(name="result"))


def with_composites(*graphs):
    """Each subgraph's composites call the next subgraph. Only LiteRT's bindings have the table."""
    made = signed(
        *graphs, main=(graphs[0], {"x": graphs[0].inputs[0]}, {"y": graphs[0].outputs[0]})
    )
    for number, (graph, subgraph) in enumerate(zip(graphs, made.subgraphs, strict=True)):
        for operator, stored in zip(graph.operators, subgraph.operators, strict=True):
            if operator.name == "STABLEHLO_COMPOSITE":
                stored.builtinOptions2Type = litert_schema.BuiltinOptions2.StableHLOCompositeOptions
                stored.builtinOptions2 = litert_schema.StableHLOCompositeOptionsT()
                stored.builtinOptions2.decompositionSubgraphIndex = (number + 1) % len(graphs)
    return pack(made)


def twice():
    first = composite(given(X))
    return Graph(first, composite(*first.outputs))


def nested_composites():
    return with_composites(twice(), twice(), Graph(op("MUL", given(X), const(2.0))))


def test_composites_run_their_decompositions(tmp_path):
    loaded = load(tmp_path, nested_composites())
    assert loaded.outputs[0].name == "result"
    assert results(loaded.compile(), "main") == [[16, 32]]


def test_composites_cannot_be_endless(tmp_path):
    assert "calls itself" in refusal(tmp_path, with_composites(twice()))
    doubling = [*(twice() for _ in range(40)), Graph(op("NEG", given(X)))]
    assert "times as large" in refusal(tmp_path, with_composites(*doubling))


def test_other_shapes_give_what_litert_gives_for_them(tmp_path):
    def graph(image):
        fields = {"strideW": 2, "strideH": 2, "filterWidth": 3, "filterHeight": 3}
        stale = sized(1, 3, 3, 2, shapeSignature=[-1, 3, 3, 2])
        return Graph(op("MAX_POOL_2D", image, out=stale, options="Pool2D", **fields))

    stored, image = graph(x(1, 6, 6, 2)), x(3, 9, 4, 2)
    ends = {"image": stored.inputs[0]}, {"y": stored.outputs[0]}
    load(tmp_path, pack(signed(stored, main=(stored, *ends)))).save(tmp_path / "saved")
    (expected,) = run_litert(flatbuffer(graph(image)), [image.value])
    for file in ("model", "saved"):
        for name in ("t0", "image"):
            loaded = nn.load(tmp_path / file, shapes={name: image.shape})
            assert loaded.outputs[0].shape == expected.shape
            np.testing.assert_array_equal(loaded.compile().run(image.value)[0], expected)


def test_other_shapes_reach_into_a_branch(tmp_path):
    def branch(name):
        return Graph(op(name, given(X, hasRank=True), out=sized(2)))

    fields = {"options": "If", "thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
    main = Graph(op("IF", given([True]), given(X, name="x"), out=sized(2), **fields))
    load(tmp_path, flatbuffer(main, branch("NEG"), branch("ABS")))
    compiled = nn.load(tmp_path / "model", shapes={"x": [3]}).compile()
    assert compiled.run([True], [1, 2, 3])[0].tolist() == [-1, -2, -3]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"x": (5,)}, "RESHAPE"),
        ({"y": (4,)}, "no input is named 'y'; expected 'x'"),
        ({"x": (-1, 4)}, "expected up to 32 sizes from 0"),
        ({"x": 4}, "the shape of 'x' is 4"),
        ({"x": (1 << 20, 1 << 20)}, "bytes at most"),
        ([(4,)], "expected a dict"),
    ],
)
def test_a_shape_that_cannot_work_is_refused(tmp_path, shapes, cause):
    load(tmp_path, flatbuffer(Graph(op("RESHAPE", given([1.0] * 4, name="x"), const([2, 2])))))
    with pytest.raises(nn.Error, match=cause):
        nn.load(tmp_path / "model", shapes=shapes)
