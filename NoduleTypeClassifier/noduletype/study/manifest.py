"""Reads and writes the versioned JSON file that describes a study folder or a readers' pack."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..base.output import write_text
from ..errors import InputError, require_known_version

VERSION = 2
STUDY_FILE = "study.json"
PACK_FILE = "pack.json"
SCANS_FOLDER = "scans"
ANSWERS_FOLDER = "answers"


def write_manifest(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"version": VERSION, **content}, indent=1))


@contextmanager
def read_manifest(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the content. What goes wrong while the block takes it apart is reported as a damaged file."""
    try:
        content = json.loads(path.read_bytes())
        require_known_version(content["version"], VERSION, f"{path} was written")
        yield content
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). Copy it again.") from None


def folder_of(path: Path | str) -> Path:
    """Return the folder of a study or pack, given that folder or the JSON file in it."""
    path = Path(path).absolute()
    return path.parent if path.name in (STUDY_FILE, PACK_FILE) else path


def require_outside_packs(path: Path) -> None:
    """Keep labels and results out of any folder that goes to readers."""
    for folder in (path.resolve(), *path.resolve().parents):
        if (folder / PACK_FILE).is_file() and (folder / SCANS_FOLDER).is_dir():
            raise InputError(f"{path} lies in a readers' pack, where readers would find it. Choose another place.")
