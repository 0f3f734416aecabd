"""Sphinx's settings. The source folder is the repository, so links work there and on the site."""

import inspect
import re
from typing import Any

from sphinx.application import Sphinx
from sphinx.util.inspect import stringify_signature

from nnapi_py.core.version import VERSION

project = "nnapi-py"
release = VERSION

extensions = ["myst_parser", "sphinx.ext.autodoc"]
include_patterns = ["*.md", "docs/*.md"]
exclude_patterns = [".*", "build"]
root_doc = "README"
myst_heading_anchors = 3

default_role = "code"  # docstrings put code in single backticks
autodoc_member_order = "bysource"
python_maximum_signature_line_length = 90

html_theme = "furo"
html_show_copyright = False


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the navigation from the README's table of pages. A page not in it fails the build."""
    if page == root_doc:
        pages = re.findall(r"\]\((\S+)\.md\)", source[0].partition("## Manual")[2])
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```"])


def escape_formulas(*event: Any) -> None:
    """Keep a docstring's |x|, a**b and if_ outside backticks from being read as markup."""
    lines: list[str] = event[-1]
    for number, line in enumerate(lines):
        if line.startswith(">>>"):
            break
        lines[number] = re.sub(r"(`.*?`)|[|*]|_\b", lambda found: found[1] or f"\\{found[0]}", line)


def signature_as_written(*event: Any) -> tuple[str, str] | None:
    """Keep the names of type aliases. Spelt out, `ArrayLike` alone takes three lines."""
    _, kind, _, function, *_ = event
    if kind not in {"function", "method"}:
        return None
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    text = stringify_signature(signature.replace(parameters=parameters), unqualified_typehints=True)
    arguments, _, result = text.partition(" -> ")
    return arguments, result


def setup(app: Sphinx) -> None:
    """Sphinx calls this before it reads the pages."""
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", escape_formulas)
    app.connect("autodoc-process-signature", signature_as_written)
