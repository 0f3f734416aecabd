"""The package's log: one line a message, on stderr, as much as NNAPI_LOG asks for."""

import logging
import os

from nnapi_py.core.text import printable

_LEVELS = {
    "off": logging.CRITICAL + 1,
    "error": logging.WARNING,
    "info": logging.INFO,
    "debug": logging.DEBUG,
}


class _StderrHandler(logging.Handler):
    """Writes to the descriptor itself, which a C host and a Python host both watch."""

    def emit(self, record: logging.LogRecord) -> None:
        line = f"nnapi-py: {printable(record.getMessage())}\n"
        try:
            os.write(2, line.encode())
        except OSError:
            return  # the host has closed its stderr


logger = logging.getLogger("nnapi_py")
logger.propagate = False
logger.addHandler(_StderrHandler())


class _OwnLevel(int):
    """Marks a level as set by `set_level`, and not by the program."""


def set_level(name: str) -> None:
    """Apply a value of NNAPI_LOG, unless the program has set the logger's level itself."""
    if logger.level == logging.NOTSET or isinstance(logger.level, _OwnLevel):
        # A misspelt name is refused with the other settings, and that refusal must be logged.
        logger.setLevel(_OwnLevel(_LEVELS.get(name, logging.WARNING)))


set_level(os.environ.get("NNAPI_LOG", "").strip().lower())
