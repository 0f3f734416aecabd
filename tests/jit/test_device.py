"""What the JIT takes, what it declines, and how it fails."""

import subprocess
import sys

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda m: m.topk_v2(m.input([4]), 2)[0], "no code generator"),
        (lambda m: m.pow(m.input([4], "int32"), m.input([4], "int32")), "on TENSOR_INT32"),
        (lambda m: m.concatenation([m.input([1])] * 300), "300 parts"),
        (lambda m: m.max_pool_2d(m.input([1, 8, 8, 1]), 9999, padding="same"), "mostly padding"),
        (lambda m: m.max_pool_2d(m.input([99999, 2, 2, 1]), 2), "batch of 99999"),
        (
            lambda m: m.batch_matmul(
                m.input([1, 2]), m.constant(np.eye(2, dtype=np.int8), scale=[1.0, 2.0], axis=0)
            ),
            "do not run along the columns",
        ),
    ],
)
def test_it_says_why_it_declines(build, reason):
    model = nn.Model()
    model.output(build(model))
    with pytest.raises(nn.Error, match=reason):
        model.compile("nnapi-jit")


@pytest.mark.parametrize("index", [-1, 3, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize("device", ["nnapi-jit", "nnapi-reference"])
def test_an_index_out_of_range_fails_that_run_alone(index, device):
    model = nn.Model()
    indexes = model.add(model.input([2], "int32"), 0)
    model.output(model.neg(model.gather(np.float32([5, 6, 7]), indexes)))
    run = model.compile(device).run
    message = rf"^operation 1 \(GATHER\): index 1 is {index}; expected 0 to 2$"
    with pytest.raises(nn.Error, match=message) as raised:
        run([0, index])
    assert raised.value.code == ResultCode.OP_FAILED
    assert run([2, 0])[0].tolist() == [-7, -5]


@pytest.mark.parametrize("dtype", ["float16", "int32", "int64", "bool", "complex64"])
def test_elements_are_moved_unchanged(dtype):
    x = np.frombuffer(np.random.default_rng(0).bytes(4000), np.uint8) % (
        2 if dtype == "bool" else 251
    )
    x = x.view(dtype)[:300].reshape(15, 20)
    model = nn.Model()
    turned = model.transpose(model.input(x.shape, dtype))
    picked = model.gather(turned, model.input([2], "int64"))
    model.output(model.concatenation([model.reverse(turned, [1]), picked]))
    (result,) = model.compile("nnapi-jit").run(x, [19, 3])
    assert result.tobytes() == np.concatenate([x.T[:, ::-1], x.T[[19, 3]]]).tobytes()


def test_a_tiny_model_never_loads_llvm():
    script = """
import sys, nnapi_py as nn
model = nn.Model()
model.output(model.relu(model.input([4])))
model.compile().run([1, 2, 3, 4])
print("llvmlite" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
