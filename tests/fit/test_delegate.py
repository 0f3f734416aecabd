"""The prediction of what TensorFlow Lite's NNAPI delegate does with a file."""

from nnapi_py.fit.delegate import predict
from nnapi_py.formats.tflite import reader
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, result
from tests.formats.operator_cases import op, q, w8, x


def predicted(*operators, level=8):
    return predict(reader.read(flatbuffer(Graph(*operators))).subgraphs, level)


def chain(*names):
    operators, tensor = [], x(4)
    for name in names:
        operators.append(op(name, tensor, out=result(shape=(4,))))
        tensor = operators[-1].outputs[0]
    return operators


def test_the_delegate_rewrites_some_operators_that_nnapi_lacks():
    leaky = op("LEAKY_RELU", x(4), out=result(shape=(4,)), options="LeakyRelu", alpha=0.1)
    assert predicted(leaky)[:3] == (1, 1, 1)
    assert predicted(leaky, level=2).declined == {"LEAKY_RELU": "it needs feature level 3"}


def test_only_the_three_largest_partitions_are_handed_over():
    names = ["RELU", "RELU", "COS", "RELU", "COS", "RELU", "RELU", "RELU", "COS", "RELU", "RELU"]
    assert predicted(*chain(*names)) == (11, 7, 3, {"COS": "the delegate lacks it"}, None)


def test_a_computed_shape_keeps_the_whole_model_on_the_cpu():
    delegation = predicted(op("RESHAPE", x(2, 6), given([4, 3])))
    assert (delegation.delegated, delegation.failure[:28]) == (0, "RESHAPE has a computed shape")


def test_what_nnapi_rejects_fails_the_whole_delegation():
    tensors = q(1, 4), w8(3, 4, axis=0), const([0, 0, 0])
    layer = op("FULLY_CONNECTED", *tensors, out=result("int8", 0.1), options="FullyConnected")
    assert predicted(layer).failure == "NNAPI rejects FULLY_CONNECTED with a scale for each channel"
