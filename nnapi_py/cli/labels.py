"""Names the classes that a classifier chose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array

_NUMBERED = re.compile(r"(\d+)(?:\s*[:,]\s*|\s+)(\S.*)")


class Choice(NamedTuple):
    """A class, by its place in the model's output."""

    id: int
    label: str
    score: float


def read_labels(path: Path) -> list[str]:
    """One label a line. If every line starts with its number, from 0 or 1, that is dropped."""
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


def best_classes(outputs: Sequence[Array], labels: Sequence[str], count: int) -> list[Choice]:
    """The highest scores of the output that has as many as there are labels, give or take one."""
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
        click.echo(
            f"Skipped the first label, {labels[0]!r}: the model has no such class.", err=True
        )
        labels = labels[1:]
    elif len(labels) < scores.size:
        click.echo("The model has one class more than the labels: took 0 as background.", err=True)
        labels = ["background", *labels]
    best = np.argsort(-scores.astype(np.float64), kind="stable")[:count].tolist()
    return [Choice(at, labels[at], float(scores[at])) for at in best]
