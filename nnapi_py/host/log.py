"""The package's log: one line a message, on stderr, as much as NNAPI_LOG asks for."""

import logging
import os

from nnapi_py.core.text import printable

LEVELS = {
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
            return  # the host closed its stderr, which is its right


logger = logging.getLogger("nnapi_py")
logger.propagate = False
logger.addHandler(_StderrHandler())
# A misspelt level is refused with the other settings, and that refusal must be heard.
logger.setLevel(LEVELS.get(os.environ.get("NNAPI_LOG", "").strip().lower(), LEVELS["error"]))
