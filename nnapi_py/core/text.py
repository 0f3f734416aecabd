"""Helpers for wording messages."""

from collections.abc import Iterable


def one_of(choices: Iterable[object]) -> str:
    """Join the choices, as in 'a, b or c'."""
    *others, last = dict.fromkeys(map(str, choices))
    return f"{', '.join(others)} or {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in '1 input' or '2 inputs'."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Escape the line breaks and control characters in users' text."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
