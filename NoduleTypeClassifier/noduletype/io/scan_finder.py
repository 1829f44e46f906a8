"""Finds the scan that a cell of a list names: by path, by DICOM series UID, or by LNDb's number."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import pydicom

from ..base.output import UNFINISHED_SUFFIX
from ..base.values import without_zero_decimals
from ..errors import InputError
from .dicom import is_dicom
from .tables import Table

# The names of the scan's column, after `image`. Of several, the first counts.
SCAN_ALIASES = (
    *("seriesuid", "scan", "image_path", "scan_path", "SeriesInstanceUID", "LNDbID"),
    *("image_file", "file_path", "file_name", "file", "path"),
)
SCAN_SUFFIX = re.compile(r"\.(mhd|mha|nrrd|nhdr|nii|nii\.gz|zip)$", re.IGNORECASE)
DICOM_UID = re.compile(r"\d+(\.\d+){2,}")

_LIST_FOLDERS = ("csvfiles", "trainset_csv", "testset_csv")  # LUNA16 and LNDb put these beside their folders of scans
_MASK_FOLDER = re.compile(r"(?<![a-z])(seg|segmentations?|masks?|labels?)(?![a-z])", re.IGNORECASE)
_CASE_NUMBER = re.compile(r"\d{3}")
_HEADERS_SAMPLED = 16


class FoundScan(NamedTuple):
    path: Path
    series_uid: str | None = None  # if it was found by its DICOM header, since the folder may hold other series


def path_in(folder: Path, text: str) -> Path:
    """Read a cell as a path: absolute or relative to `folder`, with either kind of slash."""
    if "\0" in text:
        raise InputError("the path holds a NUL character.")
    if _is_on_absent_drive(text):
        raise InputError(f"{text} is on a Windows drive, which this machine lacks. Give a path relative to the list.")
    name = os.fsdecode(text.replace("\\", "/").encode("utf-8"))  # as on disk, whatever the locale
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for ~nobody)
    # A linked file keeps its own name, whose suffix tells the format.
    return Path(os.path.realpath(path.parent), path.name)


class ScanFinder:
    """Finds the scans of one list under the folder `scans`, or else the list's own. It searches the folder once."""

    def __init__(self, table: Table, scans: Path | None) -> None:
        self._table, self._column = table, table.spelling("image")
        self._folder = scans or table.path.parent
        self._root = self._folder.absolute()  # where names and UIDs are searched for
        if scans is None and self._root.name.lower() in _LIST_FOLDERS:
            self._root = self._root.parent
        self._found: dict[str, FoundScan] = {}

    def find(self, text: str) -> FoundScan:
        if text not in self._found:
            self._found[text] = self._search(text)
        return self._found[text]

    def _search(self, text: str) -> FoundScan:
        if self._column == "lndbid":
            number = without_zero_decimals(text)
            return self._named(f"LNDb-{number:0>4}" if number.isdigit() else text)
        if self._column in ("seriesuid", "seriesinstanceuid"):
            return self._named(text)
        if not self._exists(text):
            if DICOM_UID.fullmatch(text):
                return self._named(text)
            if self._column == "imagepath" and (moved := self._moved(text)):
                return moved
        path = path_in(self._folder, text)
        if self._exists(text) or without_zero_decimals(text) == text:
            return FoundScan(path)
        return FoundScan(path_in(self._folder, without_zero_decimals(text)))  # a folder that is named by a number

    def _exists(self, text: str) -> bool:
        return not _is_on_absent_drive(text) and os.path.exists(path_in(self._folder, text))  # noqa: PTH110 (no errors)

    def _named(self, name: str) -> FoundScan:
        if paths := self._by_name.get(name):
            return FoundScan(self._only_one(paths))
        if folders := self._by_series_uid.get(name):
            parents = {folder.parent for folder in folders}
            is_split = len(folders) > 1 and len(parents) == 1 and self._root not in folders
            return FoundScan(parents.pop() if is_split else self._only_one(folders), name)
        raise InputError(
            f"no scan under {self._root} is named {name} or has that series UID. Name the folder of scans with --scans."
        )

    def _moved(self, text: str) -> FoundScan | None:
        """Find a scan whose path is of another machine, as in FMCIB's lists, by how that path ends."""
        parts = _parts(text)
        name = SCAN_SUFFIX.sub("", parts[-1]) if parts else ""
        if DICOM_UID.fullmatch(name):
            return self._named(name)
        # A name such as CT.nii.gz is every patient's. Enough of the path must match to tell whose scan it is.
        for length in range(1 if _CASE_NUMBER.search(name) else 2, len(parts) + 1):
            ending = parts[-length:]
            if self._listed_endings[ending] == 1:
                paths = [path for path in self._by_name.get(name, ()) if path.parts[-length:] == ending]
                if len(paths) < 2:
                    return FoundScan(paths[0]) if paths else None
        return None

    def _only_one(self, paths: Sequence[Path]) -> Path:
        """Choose the scan among things of one name, such as its mask, its ZIP or the folder that holds it."""
        paths = [path for path in paths if not any(path in other.parents for other in paths)]
        paths = [path for path in paths if not _MASK_FOLDER.search(str(path.relative_to(self._root).parent))] or paths
        paths = sorted([path for path in paths if path.suffix.lower() != ".zip"] or paths)
        if len(paths) > 1:
            raise InputError(f"both {paths[0]} and {paths[1]} are this scan. Name the folder of scans with --scans.")
        return paths[0]

    @cached_property
    def _listed_endings(self) -> dict[tuple[str, ...], int]:
        """Count how many of the list's paths end in each way."""
        position = self._table.positions("image")[0]
        counts: dict[tuple[str, ...], int] = defaultdict(int)
        for parts in {_parts(row.cells[position]) for row in self._table}:
            for length in range(1, len(parts) + 1):
                counts[parts[-length:]] += 1
        return counts

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for parent, folders, files in _walk(self._root):
            for name in (*folders, *filter(SCAN_SUFFIX.search, files)):
                index[SCAN_SUFFIX.sub("", name)].append(parent / name)
        return index

    @cached_property
    def _by_series_uid(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for parent, _, files in _walk(self._root):
            for uid in _series_uids_in(parent, files):
                index[uid].append(parent)
        return index


def _is_on_absent_drive(text: str) -> bool:
    return os.name != "nt" and bool(PureWindowsPath(text).drive) and not text.startswith("//")


def _parts(text: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\\/]", text) if part not in ("", "."))


def _walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk a folder like `os.walk`, but follow links.

    LUNA16's lung masks are skipped, because they have the names of its scans.
    """
    visited = set()
    for parent, folders, files in os.walk(root, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(folders)
            if "seg-lungs" not in name
            and not name.endswith((UNFINISHED_SUFFIX, "__MACOSX"))
            and os.path.realpath(Path(parent, name)) not in visited
        ]
        yield Path(parent), folders, files


def _series_uids_in(folder: Path, names: Iterable[str]) -> set[str]:
    """Find the series in a folder. An archive has one in each, so all files are read only if a sample shows more."""
    files = [folder / name for name in sorted(names) if not SCAN_SUFFIX.search(name)]
    sample = [*files[:: len(files) // _HEADERS_SAMPLED + 1], *files[-1:]]
    uids = set(map(_series_uid, sample)) - {""}
    return uids if len(uids) < 2 else set(map(_series_uid, files)) - {""}


def _series_uid(path: Path) -> str:
    """Read the series UID of a DICOM file. It is empty for any other file."""
    try:
        if not is_dicom(path):
            return ""
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=["SeriesInstanceUID"])
        return str(header.get("SeriesInstanceUID", ""))
    except Exception:  # pydicom raises many kinds; a damaged slice is reported when its series is read
        return ""
