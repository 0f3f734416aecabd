"""Chooses which operations meet in a graph."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.variants import Variant

# The operations of the usual networks, which are those that compilers fuse.
_HEAVY_LAYERS = (
    *("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV_2D", "BATCH_MATMUL"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D"),
)
LIGHT_LAYERS = (
    *("ADD", "MUL", "PAD", "RELU", "RELU6", "LOGISTIC", "CONCATENATION", "RESHAPE", "TRANSPOSE"),
    *("SUB", "RELU1", "TANH", "HARD_SWISH", "PRELU", "SOFTMAX", "MEAN", "SPLIT", "SLICE"),
    *("QUANTIZE", "DEQUANTIZE", "RESIZE_BILINEAR"),
)


def theme(dice: Dice, names: Sequence[str]) -> set[str]:
    """Return the operations of one graph. Among a few, each is likely to meet every other."""
    heavy = dice.pick("CONV_2D", dice.choice(_HEAVY_LAYERS[:3]), dice.choice(_HEAVY_LAYERS))
    light = [dice.choice(LIGHT_LAYERS[:most]) for most in (2, 9, None)]
    others = dice.choices(names, k=3)
    return dice.pick(
        {heavy, *light[:2]},
        {heavy, *light[1:]},
        {heavy, dice.choice(_HEAVY_LAYERS), *light},
        {*_HEAVY_LAYERS[:2], light[0], light[2]},
        {*light, *dice.pick(others[:1], (heavy, "QUANTIZE", "DEQUANTIZE"))},
        {heavy, *others},
        {*others},
        {*_HEAVY_LAYERS, *LIGHT_LAYERS},
        {*names},
    )


def any_variant(dice: Dice, menu: Sequence[Variant]) -> Variant:
    """Return a variant. Operations are equally likely, and their first typings the likeliest."""
    kind = dice.choice(list(dict.fromkeys(each.kind for each in menu)))
    typed = [each for each in menu if each.kind is kind]
    return dice.choice(typed[: dice.pick(1, 6, 6, 6, None)])
