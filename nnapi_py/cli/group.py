"""The group of commands, and what they share: late loading and one-line failures."""

import importlib
from typing import Any

import click

from nnapi_py.api.failures import as_error
from nnapi_py.core.errors import Error
from nnapi_py.core.text import printable
from nnapi_py.core.version import VERSION

# Each is the attribute `command` of the module of that name in this package.
COMMANDS = (
    "devices",
    "inspect",
    "run",
    "bench",
    "compare",
    "check",
    "fit",
    "export",
    "config",
    "exec",
)


class _Commands(click.Group):
    """Imports a command only when it is asked for, so that a build never waits for numpy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except click.UsageError as error:
            hint = f"See `{(error.ctx or ctx).command_path} --help`."
            raise click.UsageError(f"{printable(error.format_message())} {hint}") from error
        except (Error, OSError, MemoryError) as error:
            raise click.ClickException(printable(str(as_error(error)))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="nnapi-py")
def main() -> None:
    """Android's Neural Networks API for Linux."""
