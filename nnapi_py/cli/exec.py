"""`nnapi exec`."""

import os
import signal
import sys

import click

from nnapi_py.api.library import library_path


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("program")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(program: str, arguments: tuple[str, ...]) -> None:
    """Run a program that looks for libneuralnetworks.so by name.

    \b
    Example:
      nnapi exec -- ./app --its-own-option
    """
    # An empty entry would stand for the working directory.
    search_path = filter(None, [str(library_path().parent), os.environ.get("LD_LIBRARY_PATH")])
    environment = {
        "NNAPI_PYTHON": sys.executable,
        **os.environ,
        "LD_LIBRARY_PATH": os.pathsep.join(search_path),
    }
    # Python ignores these two, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvpe(program, [program, *arguments], environment)
    except OSError as error:
        raise OSError(f"cannot run {program}: {error.strerror}") from error
    except ValueError as error:
        raise click.UsageError("The program's name is empty.") from error
