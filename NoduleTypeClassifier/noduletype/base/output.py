"""Writes files whole or not at all, and never over an input.

Work in progress lies beside its target, in a locked folder named NAME.unfinished. It may hold patients' scans, so it is
not hidden. If a kill leaves it behind, the next run removes it.
"""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .lock import OutputInUseError, exclusive_lock

UNFINISHED_SUFFIX = ".unfinished"
_LOCK_NAME, _DRAFT_NAME = "noduletype.lock", "noduletype-draft"
_NEVER_PART_OF_A_SCAN = {".csv", ".html", ".json", ".png", ".txt"}
# What Finder, Explorer and KDE put in a folder that they show.
_FILE_MANAGER_FILE = re.compile(
    r"\.DS_Store|\._.*|\.localized|Icon\r|Thumbs\.db|desktop\.ini|\.directory", re.IGNORECASE
)
# Releases up to 0.2.0 worked in hidden folders without a lock, so only age shows that one is abandoned.
_HIDDEN_DRAFT = re.compile(r"\.partial-[0-9a-f]{8}(\..*)?")
_HIDDEN_DRAFT_ABANDONED_S = 24 * 3600


def check_output(path: Path | str, inputs: Iterable[Path | str] = ()) -> None:
    """Raise InputError unless `path` can be written. Call it before long work whose result goes there."""
    path = Path(path)
    try:
        if path.exists():
            if not path.is_file():
                raise InputError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
            if any(_belongs_to(path, Path(source)) for source in inputs):
                raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except OSError as error:
        raise cannot_write(path, error) from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you may write to.")


@contextmanager
def whole_file(path: Path | str, inputs: Iterable[Path | str] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes the place of `path` if the block succeeds."""
    check_output(path, inputs)
    target = Path(path).resolve()
    with _draft_folder(target, path) as folder:
        draft = folder / f"new{''.join(target.suffixes[-2:])}"
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def whole_files(folder: Path, names: Sequence[str], outdated: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a temporary folder in which to write `names`. They then replace those in `folder`: all, or none.

    Old and new files are never there together. The first name is the last to leave and the first to arrive.
    `outdated` files leave with the old ones.
    """
    for name in names:
        check_output(folder / name)
    with _draft_folder(folder / names[0], folder) as draft:
        new, old = draft / "new", draft / "old"
        new.mkdir()
        old.mkdir()
        yield new
        present = [name for name in reversed(names) if (folder / name).exists()]
        for name in present:
            shutil.copymode(folder / name, new / name)
        unwanted = [name for name in dict.fromkeys(outdated) if name not in names and (folder / name).is_file()]
        leaving = [(folder / name, old / name) for name in (*unwanted, *present)]
        arriving = [(new / name, folder / name) for name in names]
        _move_all_or_none([*leaving, *arriving])


@contextmanager
def whole_folder(path: Path | str) -> Iterator[Path]:
    """Yield a temporary folder, which becomes `path` if the block succeeds. `path` must be new or empty."""
    target = Path(path).resolve()
    with _draft_folder(target, path) as draft:
        _require_new_or_empty(target, path)
        _remove_abandoned_drafts(target.parent)
        yield draft
        _require_new_or_empty(target, path)
        _remove_if_empty(target)
        draft.rename(target)


def is_empty_folder(path: Path) -> bool:
    """Tell whether a folder looks empty to its user. A file manager's own files, such as .DS_Store, do not count."""
    return path.is_dir() and all(_FILE_MANAGER_FILE.fullmatch(item.name) and item.is_file() for item in path.iterdir())


def write_bytes(path: Path | str, data: bytes, inputs: Iterable[Path | str] = ()) -> None:
    with whole_file(path, inputs) as draft:
        draft.write_bytes(data)


def write_text(path: Path | str, text: str, inputs: Iterable[Path | str] = ()) -> None:
    write_bytes(path, text.encode("utf-8"), inputs)


def cannot_write(path: Path | str, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}.")


@contextmanager
def _draft_folder(target: Path, shown: Path | str) -> Iterator[Path]:
    """Yield an empty folder beside `target`, which is removed afterwards. Messages name the target as `shown`."""
    unfinished = target.parent / (target.name + UNFINISHED_SUFFIX)
    draft = unfinished / _DRAFT_NAME
    try:
        with exclusive_lock(unfinished / _LOCK_NAME, shown) as is_locked:
            if draft.exists() and not is_locked:
                raise InputError(f"Cannot write {shown}: another run may be writing it. If not, remove {unfinished}.")
            try:
                shutil.rmtree(draft, ignore_errors=True)  # what a killed run left
                draft.mkdir()
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise cannot_write(shown, error) from error
    finally:
        with suppress(OSError):
            _remove_if_empty(unfinished)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove what killed runs left in a folder, under whatever name. The drafts of live runs are locked, and stay."""
    for item in folder.iterdir():
        with suppress(OSError, OutputInUseError):
            if item.name.endswith(UNFINISHED_SUFFIX) and (item / _DRAFT_NAME).is_dir():
                with exclusive_lock(item / _LOCK_NAME, item) as is_locked:
                    if is_locked:
                        shutil.rmtree(item / _DRAFT_NAME)
                _remove_if_empty(item)
            elif _HIDDEN_DRAFT.fullmatch(item.name) and time.time() - item.stat().st_mtime > _HIDDEN_DRAFT_ABANDONED_S:
                shutil.rmtree(item)


def _remove_if_empty(folder: Path) -> None:
    if is_empty_folder(folder):
        for file in folder.iterdir():
            if _FILE_MANAGER_FILE.fullmatch(file.name):  # not a lock that another run has just made
                file.unlink()
        folder.rmdir()


def _require_new_or_empty(target: Path, shown: Path | str) -> None:
    if target.exists() and not is_empty_folder(target):
        raise InputError(f"Cannot write {shown}: it already exists. Give a new or empty folder.")


def _move_all_or_none(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each file to a free name. If one fails, as on Windows when Excel has it open, the others move back."""
    done = []
    try:
        for source, destination in moves:
            source.rename(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.rename(source)
        raise


def _belongs_to(path: Path, source: Path) -> bool:
    """Tell whether `path` is the input itself, a slice in its folder, or the voxels beside its header."""
    try:
        if path.samefile(source):
            return True
    except (OSError, ValueError):  # an input that does not exist
        return False
    if path.suffix.lower() in _NEVER_PART_OF_A_SCAN:
        return False
    path, source = path.resolve(), source.resolve()
    return source in path.parents or (path.parent, path.stem) == (source.parent, source.stem)
