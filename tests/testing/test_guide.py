"""The pytest plug-in, and the steps of "Test a driver" that install a package."""

import os
import re
import shutil
import sys
from pathlib import Path

from tests.native import EXAMPLES, ROOT, run

GUIDE = (ROOT / "docs/test-a-driver.md").read_text(encoding="utf-8")


def shell(script, folder):
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_UPGRADE": "1"}
    site = dict.fromkeys(("PIP_TARGET", "PYTHONPATH"), str(folder / "site"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | offline | site | {"PATH": path}
    return run("sh", "-c", script, cwd=folder, env=environment, timeout=600)


def test_the_planted_bug_is_found_and_its_repro_passes_once_it_is_mended(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    find, mend = re.findall(r"(?ms)^```sh\n((?:(?!```).)*pip install.*?)^```", GUIDE)
    found = shell(find, tmp_path)
    assert found.returncode == 1, found.stderr
    assert "1. CONV_2D FLOAT32: output 0 is" in found.stdout
    assert "with 1 finding" in found.stdout
    assert shell("nnapi check --device example-nchw --captures found", tmp_path).returncode == 1
    mended = shell(mend, tmp_path)
    assert "example-nchw passes" in mended.stdout, mended.stderr

    tests = shell("pytest -v examples/nchw_device --nnapi-device example-nchw", tmp_path)
    assert tests.returncode == 0, tests.stdout
    assert "[example-nchw] PASSED" in tests.stdout
    assert "nnapi-reference" not in tests.stdout


def test_the_fixture_gives_each_device(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(nnapi_device): assert nnapi_device.name")
    ran = re.findall(r"test_it\[(.*)\] PASSED", shell("pytest -v", tmp_path).stdout)
    assert ran == ["nnapi-jit", "nnapi-reference"]
