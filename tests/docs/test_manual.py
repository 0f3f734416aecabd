"""The manual's examples run as written, a page at a time, and print what their comments say.

A block whose first line is a comment with a file's name is saved as that file. `folder` makes the
other files that the examples mention.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import nnapi_py as nn
from tests.formats.authored import colours, tally
from tests.formats.flatbuffer import pack
from tests.formats.test_bundles import task
from tests.native import EXAMPLES, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Examples that install, download, measure, or need software that the tests do not have.
NOT_RUN = re.compile(r"\b(pip install|make|torch\w*|java|benchmarks)\b")

# Names that an example may use without defining them.
PRELUDE = """
import ctypes
import numpy as np
import nnapi_py as nn
model = nn.load("model.tflite")
image = np.zeros(model.inputs[0].shape, np.float32)
"""


def blocks(page):
    """The language and the text of each block of code."""
    found = re.findall(r"(?ms)^```(\S*)\n(.*?)^```$", page.read_text(encoding="utf-8"))
    return [(language, text) for language, text in found if not NOT_RUN.search(text)]


def program(page, language):
    return "\n".join(text for each, text in blocks(page) if each == language)


def pages_with(language):
    pages = [page for page in PAGES if program(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def classifier():
    random = np.random.default_rng(0)
    model = nn.Model()
    x = model.input([1, 16, 16, 3], name="image")
    x = model.conv_2d(x, random.normal(size=(8, 3, 3, 3)), stride=2, activation="relu6")
    x = model.fully_connected(model.mean(x, axes=[1, 2]), random.normal(size=(10, 8)))
    model.output(model.softmax(x), name="scores")
    return model


@pytest.fixture
def folder(page, tmp_path):
    """A folder with the files that the reader is taken to have."""
    for name in ("model.tflite", "mobilenet.tflite"):
        classifier().save(tmp_path / name)
    (tmp_path / "tally.tflite").write_bytes(pack(tally()))
    (tmp_path / "colours.tflite").write_bytes(colours())
    (tmp_path / "hands.task").write_bytes(task())
    Image.new("RGB", (40, 30), "orange").save(tmp_path / "cat.png")
    (tmp_path / "labels.txt").write_text("".join(f"class {name}\n" for name in "abcdefghij"))
    for name in ("app.c", "app.cpp"):
        shutil.copy(EXAMPLES / "add/add.c", tmp_path / name)
    (tmp_path / "my_program").write_text("#!/bin/sh\nexec nnapi run model.tflite cat.png\n")
    (tmp_path / "my_program").chmod(0o755)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for _, text in blocks(page):
        if named := re.match(r"(?:#|/\*) (\w+\.\w+)(?: \*/)?\n", text):
            (tmp_path / named[1]).write_text(text)
    return tmp_path


def assert_prints(lines, *command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = run(*command, cwd=folder, env=os.environ | {"PATH": path}, timeout=600)
    assert done.returncode == 0, done.stderr
    assert [line for line in lines if line not in done.stdout] == []


@pages_with("python")
def test_python_examples(page, folder):
    source = program(page, "python")
    printed = re.findall(r"print\(.*\)  # (.*)", source)
    assert_prints(printed, sys.executable, "-c", PRELUDE + source, folder=folder)


@pages_with("sh")
def test_shell_examples(page, folder):
    script = program(page, "sh")
    assert_prints(re.findall(r"# prints (.*)", script), "sh", "-exc", script, folder=folder)


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert set(nn.__all__) <= set(re.findall(r"\.\. auto\w+:: (\w+)", page))
