"""What defines a run."""

from __future__ import annotations

import hashlib
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    """A sample count or precision of None is the recipe's own."""

    list: Path
    readers: Path | None = None
    method: str = "compact"
    seed: int = 0
    samples: int | None = None
    samples_3d: int | None = None
    start_from: Path | None = None
    pretrained: Path | None = None
    samples_close_up: int | None = None
    precision: str | None = None

    def identity(self) -> dict[str, Any]:
        """The settings with files by content: a run is resumed only if these match. Safe to ship, having no paths."""
        return {
            name: f"{value.name} sha256:{hashlib.sha256(value.read_bytes()).hexdigest()[:16]}"
            if isinstance(value, Path)
            else value
            for name, value in asdict(self).items()
        }


def commit() -> str:
    """The checkout's commit, marked if the code that trains differs from it."""

    def git(*arguments: str) -> str:
        root = Path(__file__).parents[1]
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changed = git("status", "--porcelain", "--", "training/*.py", "NoduleTypeClassifier/noduletype/*.py")
        return git("rev-parse", "--short=12", "HEAD") + ("-modified" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
