"""What a user can choose, from Python or through the environment."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from nnapi_py.core.levels import LATEST


def _folder(variable: str) -> Path | None:
    return Path(text) if (text := os.environ.get(variable)) else None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each default comes from the variable NNAPI_<NAME>."""

    threads: int | None = field(
        default_factory=lambda: int(os.environ.get("NNAPI_THREADS", "0")) or None
    )
    cache_dir: Path | None = field(default_factory=lambda: _folder("NNAPI_CACHE_DIR"))
    capture: Path | None = field(default_factory=lambda: _folder("NNAPI_CAPTURE"))
    feature_level: int = LATEST
    memory_planner: str = "first-fit"
