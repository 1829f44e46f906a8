"""Writes and checks the list of a pack's files, in the format of `sha256sum`."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..base.output import write_text
from ..errors import InputError

CHECKSUMS_FILE = "SHA256SUMS"
_BLOCK_BYTES = 2**20


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return digest.hexdigest()


def write_checksums(folder: Path) -> None:
    """List every file that is in the folder now."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    lines = (f"{file_sha256(path)}  {path.relative_to(folder).as_posix()}\n" for path in files)
    write_text(folder / CHECKSUMS_FILE, "".join(lines))


def read_checksums(folder: Path) -> dict[str, str]:
    """Return each file's checksum, by its path in the folder."""
    try:
        lines = (folder / CHECKSUMS_FILE).read_text("utf-8-sig", "replace").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {folder / CHECKSUMS_FILE}: {error.strerror}. Copy the pack again.") from None
    return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}


def require_unchanged(folder: Path, name: str, checksums: dict[str, str]) -> None:
    if file_sha256(folder / name) != checksums.get(name):
        raise InputError(f"{folder / name} is damaged or was edited: its checksum is wrong. Copy it again.")
