"""Reads labels, and picks a classifier's top classes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array

_NUMBERED = re.compile(r"(\d+)(?:\s*[:,]\s*|\s+)(\S.*)")


class ClassScore(NamedTuple):
    """A class and its score. `id` is its index in the model's output."""

    id: int
    label: str
    score: float


def read_labels(path: Path) -> list[str]:
    """Read one label a line. Line numbers that count from 0 or 1 are dropped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").strip().split("\n")
    except UnicodeDecodeError:
        raise BadDataError(f"{path} is not UTF-8 text; save the labels as UTF-8") from None
    labels = [line.strip() for line in lines]
    numbered = [found for label in labels if (found := _NUMBERED.fullmatch(label))]
    if numbered and len(numbered) == len(labels) - labels.count(""):
        numbers = [int(found[1]) for found in numbered]
        if numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            return [found[2] for found in numbered]
    return labels


def top_classes(
    outputs: Sequence[Array], labels: Sequence[str], count: int, note: Callable[[str], None]
) -> list[ClassScore]:
    """Return the top classes of the output that matches the labels. `note` gets assumptions."""
    rows = [output.ravel() for output in outputs if output.size in output.shape]
    # A blank line is a class with no name if only then the counts agree, and otherwise spacing.
    sizes, named = {row.size for row in rows}, list(filter(None, labels))
    if len(named) in sizes or len(labels) not in sizes:
        labels = named
    scores = min(rows, key=lambda row: abs(row.size - len(labels)), default=None)
    if scores is None:
        raise BadDataError("--labels needs a classifier, and no output is one row of scores")
    if abs(scores.size - len(labels)) > 1 or not labels:
        raise BadDataError(
            f"--labels has {counted(len(labels), 'label')}; expected one for each of a classifier's"
            f" {one_of(row.size for row in rows)} scores, give or take a leading background class"
        )
    if len(labels) > scores.size:
        note(f"Skipped the first label, {labels[0]!r}: the model has no such class.")
        labels = labels[1:]
    elif len(labels) < scores.size:
        note("The model has one class more than the labels: took 0 as background.")
        labels = ["background", *labels]
    best = np.argsort(-scores.astype(np.float64), kind="stable")[:count].tolist()
    return [ClassScore(at, labels[at], float(scores[at])) for at in best]
