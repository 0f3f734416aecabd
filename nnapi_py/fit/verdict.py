"""Says of a model, for each Android, what the C API, the delegate and `fit` would make of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.levels import LATEST, RELEASES
from nnapi_py.fit.audit import lowest_level, obstacles
from nnapi_py.fit.delegate import predict
from nnapi_py.fit.fitting import FitResult, fit
from nnapi_py.fit.target import FitTarget
from nnapi_py.formats.tflite.reader import Subgraph
from nnapi_py.ir.spec import ModelSpec

# The newest feature level of each Android.
_LEVELS = {release.android: level for level, release in RELEASES.items()}


def verdict(spec: ModelSpec, stored: Sequence[Subgraph] | None) -> dict[str, Any]:
    """Return the verdicts in JSON's types. `stored` is the model's .tflite file, if it has one."""
    beyond, (level, reason) = obstacles(spec), lowest_level(spec)
    release = {"feature_level": level, "android": RELEASES[level].android, "level_reason": reason}
    sample = _with_sample_sizes(spec)
    # What fits one level fits the later ones, and what fits none need not be tried at each.
    newest = fit(sample, FitTarget(LATEST), dry_run=True)
    reached: FitResult | None = None
    rows = []
    for android, each in _LEVELS.items():
        if not newest.obstacles and not (reached and reached.is_exact >= newest.is_exact):
            result = newest if each == LATEST else fit(sample, FitTarget(each), dry_run=True)
            reached = reached if result.obstacles else result
        rows.append(
            {
                "android": android,
                "feature_level": each,
                "c_api": not beyond and level <= each,
                "delegate": stored and predict(stored, each)._asdict(),
                "fit": reached and ("exact" if reached.is_exact else "approximate"),
            }
        )
    return (dict.fromkeys(release) if beyond else release) | {
        "beyond_nnapi": beyond,
        "by_android": rows,
        "fit_obstacles": newest.obstacles,
    }


def _with_sample_sizes(spec: ModelSpec) -> ModelSpec:
    """Return the main model alone, with 1 for each unknown size of an input."""
    operands = list(spec.operands)
    for index in spec.inputs:
        operands[index] = replace(operands[index], type=sample_type(operands[index].type))
    return replace(spec, operands=operands, signatures={})
