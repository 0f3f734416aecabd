"""The commands' output: JSON or tables on stdout, and progress on a terminal's stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, TypeAlias

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from nnapi_py.core import shapes
from nnapi_py.core.text import printable

# A command's result, in JSON's types. The text output is made from it too.
Report: TypeAlias = dict[str, Any]

_UNLIMITED_WIDTH = 100_000
_SPANS_SHOWN = 4

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def publish(report: Report, show: Callable[[Report], None], *, as_json: bool) -> None:
    """Print a command's notes and its result."""
    for line in _notes():
        click.echo(printable(line), err=True)
    if as_json:
        # JSON has no NaN or Infinity, so those become strings.
        click.echo(json.dumps(json.loads(json.dumps(report), parse_constant=str)))
    else:
        show(report)


def say(line: str = "") -> None:
    """Print one line, with control characters escaped."""
    click.echo(printable(line))


def note(line: str) -> None:
    """Keep a line for stderr. It comes with the result, so that a failure stays one line."""
    _notes().append(line)


def _notes() -> list[str]:
    notes: list[str] = click.get_current_context().meta.setdefault(__name__, [])
    return notes


def type_text(facts: Report) -> str:
    """Format a tensor's type, as in 'uint8[1, 8] (scale 0.5, zero point 128)'."""
    quantization = " (scale {scale:.7g}, zero point {zero_point})".format_map(facts)
    return f"{facts['dtype']}{shapes.describe(facts['shape'])}{quantization * bool(facts['scale'])}"


def non_finite_text(facts: Report) -> str:
    """Say where a NaN or an infinity first appears."""
    return "operation {operation} ({type}) is the first to give {value}".format_map(facts)


def show_facts(facts: Mapping[str, object]) -> None:
    """Print named values in two columns."""
    width = max(map(len, facts))
    for name, value in facts.items():
        say(f"{name:{width}}  {value}")


def show_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print rows in which nothing is markup. A heading that starts with ">" aligns right."""
    columns = (
        Column(name.lstrip(">"), justify="right" if name[:1] == ">" else "left", overflow="fold")
        for name in headings
    )
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner, on a terminal only. Yield a function that sets its text."""
    if not sys.stderr.isatty():
        yield lambda task: None
        return
    with Console(stderr=True).status(Text(printable(task)), refresh_per_second=4) as status:
        yield lambda task: status.update(Text(printable(task)))


def spans(indexes: Sequence[int]) -> str:
    """Format ascending numbers as in '0-3, 7'. A long list is cut short."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(indexes), lambda at: at[1] - at[0])]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts[:_SPANS_SHOWN]) + ", ..." * (len(texts) > _SPANS_SHOWN)
