"""Small pieces of the wording of messages."""

from collections.abc import Iterable


def one_of(choices: Iterable[object]) -> str:
    """'a, b or c'."""
    *others, last = dict.fromkeys(map(str, choices))
    return f"{', '.join(others)} or {last}" if others else last


def counted(count: int, noun: str) -> str:
    """'1 input', '2 inputs'."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
