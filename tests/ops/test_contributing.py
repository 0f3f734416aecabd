"""The example in CONTRIBUTING.md."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_example_operation_passes_its_own_test():
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    program = "\n".join(
        [*re.findall(r"```python\n(.*?)```", guide, re.DOTALL), "test_difference()"]
    )
    # In a process of its own, because defining an operation registers it.
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False)
    assert result.returncode == 0
