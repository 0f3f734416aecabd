"""Generates tokens with a language model that has a `prefill` and a `decode` signature.

    python generate.py MODEL.tflite 1 415 29 --count 16

The signatures are as litert-torch exports them: both take `tokens`, `input_pos` and the key-value
cache, and give the cache back; `decode` also gives `logits`. Tokens go in and come out as numbers,
since the tokenizer is not part of the model.
"""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np

import nnapi_py as nn


def generate(model: nn.Model, prompt: Sequence[int], count: int) -> Iterator[int]:
    """Yield `count` tokens after the prompt, taking the likeliest each time."""
    compiled = model.compile()
    prefill, decode = compiled.signature("prefill"), compiled.signature("decode")
    shapes = {tensor.name: np.array(tensor.shape) for tensor in prefill.inputs}
    cache = {x.name: np.zeros(shapes[x.name], x.dtype) for x in decode.inputs if "cache" in x.name}

    # Prefill takes a fixed number of tokens. What the padding leaves in the cache is overwritten.
    *known, token = prompt
    width = shapes["tokens"][-1]
    for start in range(0, len(known), width):
        tokens = np.zeros((1, width), np.int32)
        tokens[0, : len(known) - start] = known[start : start + width]
        positions = np.arange(start, start + width, dtype=np.int32)
        outputs = prefill.run_in_place(tokens=tokens, input_pos=positions, **cache)
        cache = {name: outputs[name] for name in cache}

    for position in range(len(known), len(known) + count):
        outputs = decode.run_in_place(tokens=[[token]], input_pos=[position], **cache)
        cache = {name: outputs[name] for name in cache}
        token = int(outputs["logits"].argmax())
        yield token


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Generate tokens with a language model.")
    parser.add_argument("model")
    parser.add_argument("prompt", type=int, nargs="+", help="the first tokens")
    parser.add_argument("--count", type=int, default=16, help="with the prompt, must fit the cache")
    arguments = parser.parse_args()
    print(*generate(nn.load(arguments.model), arguments.prompt, arguments.count))
