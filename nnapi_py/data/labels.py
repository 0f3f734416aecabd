"""Reads labels, and picks a classifier's top classes."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array

_NUMBERED = re.compile(r"(\d{1,9})(?:\s*[:,]\s*|\s+)(\S.*)")


def read_labels(path: Path) -> list[str]:
    """Read one label a line. Line numbers that count from 0 or 1 are dropped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").strip().split("\n")
    except UnicodeDecodeError:
        raise BadDataError(f"{path} is not UTF-8 text; save the labels as UTF-8") from None
    labels = [line.strip() for line in lines]
    numbered = [found for label in labels if (found := _NUMBERED.fullmatch(label))]
    numbers = [int(found[1]) for found in numbered]
    if not numbers or len(numbers) < len(labels) - labels.count(""):
        return labels
    # A detector's numbers may have gaps, as COCO's do.
    if numbers[0] > 1 or numbers != sorted(set(numbers)) or numbers[-1] > 2 * len(numbers):
        return labels
    by_number = {number: found[2] for number, found in zip(numbers, numbered, strict=True)}
    return [by_number.get(number, "") for number in range(numbers[0], numbers[-1] + 1)]


def is_row(output: Array) -> bool:
    """Return whether an output could be a classifier's scores."""
    return bool(output.size) and output.size in output.shape and output.dtype.kind != "c"


def match_labels(
    sizes: Mapping[int, int], labels: Sequence[str], note: Callable[[str], None]
) -> tuple[int, Sequence[str]]:
    """Return the output that the labels are for, and one for each of its classes.

    `sizes` has the number of scores in each output that is a row.
    """
    if not sizes:
        raise BadDataError("--labels needs a classifier, and no output is one row of scores")
    # A blank line is a class with no name if only then the counts agree, and otherwise spacing.
    named = list(filter(None, labels))
    if len(named) in sizes.values() or len(labels) not in sizes.values():
        labels = named
    position = min(sizes, key=lambda n: abs(sizes[n] - len(labels)))
    surplus = len(labels) - sizes[position]
    if abs(surplus) > 1 or not labels:
        raise BadDataError(
            f"--labels has {counted(len(labels), 'label')}; expected one for each of a classifier's"
            f" {one_of(sizes.values())} scores, give or take a leading background class"
        )
    if surplus > 0:
        note(f"Skipped the first label, {labels[0]!r}: the model has no such class.")
        labels = labels[1:]
    elif surplus < 0:
        note("The model has one class more than the labels: took 0 as background.")
        labels = ["background", *labels]
    return position, labels


def top_classes(scores: Array, count: int) -> list[tuple[int, float]]:
    """Return the indexes and the values of the highest scores."""
    row = scores.ravel().astype(np.float64)
    return [(at, float(row[at])) for at in np.argsort(-row, kind="stable")[:count].tolist()]
