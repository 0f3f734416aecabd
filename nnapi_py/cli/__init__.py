"""The `nnapi` command."""

from nnapi_py.cli.group import main

__all__ = ["main"]
