"""The rule that translates each operator, by the operator's name."""

from nnapi_py.formats.tflite import (
    control_flow,
    custom,
    layers,
    mathematics,
    movement,
    normalization,
    recurrent,
)

RULES = {
    name: rule
    for family in (layers, mathematics, movement, normalization, recurrent, control_flow, custom)
    for name, rule in family.RULES.items()
}
