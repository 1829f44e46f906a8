"""The settings that define a training run, and the identity of the code that runs it."""

from __future__ import annotations

import hashlib
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import noduletype


@dataclass(frozen=True)
class RunSettings:
    """What the user chose for a run. A sample count or precision of None means the method's default."""

    list: Path
    readers: Path | None = None
    method: str = "compact"
    seed: int = 0
    samples: int | None = None
    samples_3d: int | None = None
    start_from: Path | None = None
    pretrained: Path | None = None
    precision: str | None = None
    scans: Path | None = None
    marks: Path | None = None

    @property
    def is_published(self) -> bool:
        """Tell whether the method is one of the networks of Ciompi et al."""
        return self.method.startswith("published")

    def identity(self) -> dict[str, Any]:
        """Return the settings, with a name and hash in place of each path. A run is resumed only if these match."""
        return {
            name: f"{value.name} sha256:{hashlib.sha256(value.read_bytes()).hexdigest()[:16]}"
            if isinstance(value, Path)
            else value
            for name, value in asdict(self).items()
        }


def commit() -> str:
    """Return the checkout's commit, with `-modified` if the core or the training code differs from it."""

    def git(*arguments: str) -> str:
        root = Path(__file__).parents[1]
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changed = git("status", "--porcelain", "--", "training/*.py", "NoduleTypeClassifier/noduletype/*.py")
        return git("rev-parse", "--short=12", "HEAD") + ("-modified" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


@cache
def source_digest() -> str:
    """Hash the source of the core and of training. Unlike the commit, this also changes with uncommitted edits."""
    digest = hashlib.sha256()
    for package in (Path(noduletype.__file__).parent, Path(__file__).parent):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
