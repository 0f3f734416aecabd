"""The compiler on real models and recorded cases, where those lie beside the checkout."""

import os
import sys

import pytest

import nnapi_py as nn
from nnapi_py import formats
from nnapi_py.execution import frame_layout
from nnapi_py.memory.planners import peak_live_bytes, plan_arena
from tests.graphs import compiled
from tests.native import ROOT, tool

SHARED = ROOT.parent / "shared"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared corpus is absent")

NCHW_DEVICE = """
version = 1
[[device]]
name = "half"
layout = "NCHW"
operations = ["CONV_2D", "ADD", "MAX_POOL_2D", "CONCATENATION", "RESIZE_BILINEAR", "LOGISTIC"]
"""


@pytest.mark.parametrize(
    "name",
    ["mobilenet_v1_050_160_uint8", "mobilenet_v2_int8", "mobilenet_v3_small_f32", "resnet18_int8"],
)
def test_the_default_arena_is_within_a_tenth_of_the_live_bytes(monkeypatch, name):
    planned = []
    monkeypatch.setattr(
        frame_layout,
        "plan_arena",
        lambda blocks, how: planned.extend(blocks) or plan_arena(blocks, how),
    )
    plan = compiled(formats.load(SHARED / "models" / f"{name}.tflite")).plan
    assert 0 < plan.arena_bytes <= 1.1 * peak_live_bytes(planned)


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "EXECUTOR=dataflow",
        "EXECUTOR=parallel",
        "EXECUTOR=interpreter",
        "MEMORY_PLANNER=bump",
        "MEMORY_PLANNER=first-fit",
        "OP_DEVICE=CONV_2D=nnapi-reference,ADD=nnapi-reference",
        "SIMULATE=half.toml",
    ],
)
def test_the_models_and_the_generated_vectors_pass_under(setting, tmp_path):
    (tmp_path / "half.toml").write_text(NCHW_DEVICE)
    variable, _, value = setting.partition("=")
    options = {"env": os.environ | {f"NNAPI_{variable}": value}, "cwd": tmp_path}
    vectors = nn.library_path(), "--vectors", SHARED / "generated" / "vectors"
    tool(sys.executable, SHARED / "conformance" / "run_vectors.py", *vectors, **options)
    tool(sys.executable, SHARED / "models" / "check_models.py", **options)
