"""Fits a model and writes it, once the file's own bytes have been checked."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nnapi_py.core.types import Array
from nnapi_py.fit.audit import lowest_level, obstacles
from nnapi_py.fit.delegate import Delegation, predict
from nnapi_py.fit.fitting import FitResult, fit
from nnapi_py.fit.target import FitTarget
from nnapi_py.fit.verification import Deviation, verify
from nnapi_py.formats.tflite import loader, reader, writer
from nnapi_py.host.files import write_atomically
from nnapi_py.ir.spec import ModelSpec


class SavedFit(NamedTuple):
    """How far the file's results are from the original's, and what the delegate does with it."""

    deviations: list[Deviation]
    delegation: Delegation


def fit_to_file(
    path: Path,
    original: ModelSpec,
    target: FitTarget,
    inputs: Sequence[Array | None],
    *,
    tolerance: float | None,
    partial: bool,
) -> tuple[FitResult, SavedFit | None]:
    """Fit a model and write it as .tflite or .circle, unless there are obstacles and not `partial`.

    The file is judged and run as it reads back, so that the writer's own rewrites count too.
    """
    result = fit(original, target)
    if result.obstacles and not partial:
        return result, None
    content = writer.serialize(result.spec, writer.IDENTIFIERS[path.suffix.lower()])
    stored = loader.load(content, {})
    level, reason = lowest_level(stored)
    if not result.obstacles:
        found = obstacles(stored) or [f"{reason} needs level {level}"] * (level > target.level)
        result.obstacles = [f"the model as a {path.suffix} file holds it: {x}." for x in found]
    if result.obstacles and not partial:
        return result, None
    deviations = verify(original, stored, inputs, tolerance, is_exact=result.is_exact)
    write_atomically(path, [content], is_model=True)
    return result, SavedFit(deviations, predict(reader.read(content).subgraphs, target.level))
