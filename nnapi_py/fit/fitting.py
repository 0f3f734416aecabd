"""Fits a model, with all its signatures, and says what was done and what could not be."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST
from nnapi_py.core.types import ELEMENTS
from nnapi_py.fit import audit
from nnapi_py.fit.folding import Folder
from nnapi_py.fit.rewriter import Obstacle, Origin, Rewrite, Rewriter
from nnapi_py.fit.target import FitTarget
from nnapi_py.ir.spec import OMITTED, ModelSpec
from nnapi_py.ops.control_flow import If, While

_FIX_SIZES = "Fix the sizes of the inputs (--shape NAME=1,2,3), and compute no size from values."


class RewriteSummary(NamedTuple):
    """What was done to a `number` of operations of one kind."""

    operation: str
    number: int
    description: str
    is_exact: bool


@dataclass
class FitResult:
    """The fitted model. It still has the operations that `obstacles` name, as they were."""

    spec: ModelSpec
    rewrites: list[RewriteSummary]
    obstacles: list[str]

    @property
    def is_exact(self) -> bool:
        """Whether every rewrite keeps the results, but for the rounding of floats."""
        return all(rewrite.is_exact for rewrite in self.rewrites)

    @property
    def failure(self) -> str:
        """The obstacles, as one message."""
        return f"cannot fit {' Nor '.join(self.obstacles)}"


def fit(spec: ModelSpec, target: FitTarget, *, dry_run: bool = False) -> FitResult:
    """Rewrite a model for a target. After a `dry_run`, the model's weights are not valid."""
    folder, rewrites, obstacles = Folder(dry_run=dry_run), list[Rewrite](), list[Obstacle]()

    def fitted(model: ModelSpec, outer: Origin | None) -> ModelSpec:
        first, final = (Rewriter(target, folder, is_final=is_final) for is_final in (False, True))
        draft = first.rewrite(model, outer)
        final.origins = first.origins
        result = final.rewrite(draft)
        rewrites.extend(first.rewrites + final.rewrites)
        used = {operand for part in result.walk() for operand in part.operands}
        obstacles.extend(x for x in final.obstacles if x.outputs[0] in used)
        return result

    result = fitted(spec, None)
    result.signatures = {
        name: each._replace(spec=each.spec and fitted(each.spec, Origin("", f"signature {name!r}")))
        for name, each in spec.signatures.items()
    }
    # The audit also sees what is wrong with a model's inputs and outputs.
    remaining = _listed(obstacles) or [f"the model: {each}." for each in audit.obstacles(result)]
    return FitResult(result, _summarized(rewrites), remaining)


def within_nnapi(spec: ModelSpec) -> ModelSpec:
    """Return the model itself if the C API takes it, and else an exact fit of it."""
    if not (found := audit.obstacles(spec)):
        return spec
    result = fit(replace(spec, signatures={}), FitTarget(through_delegate=False, exact=True))
    if result.obstacles:
        hint = "`nnapi fit` also tries rewrites that are not exact"
        raise BadDataError(f"NNAPI cannot express the model: {'; '.join(found)}; {hint}")
    return result.spec


def _summarized(rewrites: Iterable[Rewrite]) -> list[RewriteSummary]:
    by_origin: dict[Origin, dict[str, bool]] = defaultdict(dict)
    for origin, description, is_exact in rewrites:
        by_origin[origin][description] = by_origin[origin].get(description, True) and is_exact
    counts: dict[tuple[str, str, bool], int] = defaultdict(int)
    for origin, steps in by_origin.items():
        counts[origin.name, ", ".join(steps), all(steps.values())] += 1
    return [RewriteSummary(name, n, steps, exact) for (name, steps, exact), n in counts.items()]


def _listed(obstacles: Iterable[Obstacle]) -> list[str]:
    """Return a sentence for the first of each kind of obstacle."""
    alike: dict[tuple[str, str], dict[Origin, str]] = defaultdict(dict)
    for obstacle in obstacles:
        origin, advice = obstacle.origin, _advice(obstacle)
        part = f"its part {obstacle.kind.name}: " * (obstacle.kind.name != origin.name)
        alike[origin.name * (advice != _FIX_SIZES), advice].setdefault(
            origin, part + obstacle.reason
        )
    sentences = []
    for (_, advice), reasons in alike.items():
        origin, reason = next(iter(reasons.items()))
        more = f" and {len(reasons) - 1} more" * (len(reasons) > 1)
        sentences.append(f"{origin.label}{more}: {reason}. {advice}")
    return sentences


def _advice(obstacle: Obstacle) -> str:
    """Return what the model's author could change."""
    _, _, kind, inputs, outputs = obstacle
    types = [x.type for x in (*inputs, *outputs) if x.type.is_tensor and x.value is not OMITTED]
    if kind is While:
        return "Give the loop a fixed number of turns, so that it can be unrolled."
    if kind is If:
        return "Choose the branch in the app, with a model for each."
    if not all(x.is_static for x in types):
        return _FIX_SIZES
    if lacking := next((x for x in types if ELEMENTS[x.code].level > LATEST), None):
        return f"Use no {lacking.dtype} here, nor as an input or an output of the model."
    if any(not 0 < x.rank <= 4 for x in types):
        return "Use ranks of 1 to 4 here, and for the model's inputs and outputs."
    if kind.name in ("QUANTIZE", "DEQUANTIZE"):
        return "Give the model float32 or uint8 inputs and outputs."
    if audit.android_level(kind, inputs, outputs).level <= LATEST:
        return "Aim at a newer level or another device, or compute this outside the model."
    return "Replace it with other operations, or compute it outside the model."
