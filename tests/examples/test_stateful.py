"""The examples that generate tokens and stream audio, on tiny models with known results."""

import sys
import wave

import numpy as np

from tests.formats.authored import signed, tally
from tests.formats.flatbuffer import Graph, const, given, pack
from tests.formats.operator_cases import op
from tests.native import EXAMPLES, output_of


def language_model():
    """Keeps the sum of all tokens in its cache, and predicts that sum."""

    def signature(width):
        inputs = {
            "tokens": given(np.zeros((1, width), np.int32)),
            "input_pos": given(np.zeros(width, np.int32)),
            "kv_cache": given([0]),
        }
        total = op("SUM", inputs["tokens"], const([1]), out="int32", options="Reducer")
        cache = op("ADD", *total.outputs, inputs["kv_cache"], out="int32", options="Add")
        hot = op(
            "ONE_HOT", *cache.outputs, const(64), const(1.0), const(0.0), options="OneHot", axis=-1
        )
        outputs = {"kv_cache": cache.outputs[0], "logits": hot.outputs[0]}
        graph = Graph(total, cache, hot, inputs=[*inputs.values()], outputs=[*outputs.values()])
        return graph, inputs, outputs

    prefill, decode = signature(2), signature(1)
    return pack(signed(prefill[0], decode[0], prefill=prefill, decode=decode))


def test_generate(tmp_path):
    (tmp_path / "model").write_bytes(language_model())
    command = sys.executable, EXAMPLES / "stateful/generate.py", tmp_path / "model"
    assert output_of(*command, "1", "2", "3", "4", "--count", "3").split() == ["10", "20", "40"]


def test_stream(tmp_path):
    (tmp_path / "model").write_bytes(pack(tally()))
    with wave.open(str(tmp_path / "x.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(np.full(5, 1 << 14, "<i2").tobytes())
    command = (
        sys.executable,
        EXAMPLES / "stateful/stream.py",
        tmp_path / "model",
        tmp_path / "x.wav",
    )
    assert output_of(*command).splitlines() == ["block 0: 20.500", "block 1: 21.000"]
