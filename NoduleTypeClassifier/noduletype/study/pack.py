"""Loads a pack: the folder that the readers of an observer study get. `export.py` writes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.geometry import Point, as_point
from ..errors import InputError
from .checksums import read_checksums, require_unchanged
from .definition import Verdict
from .manifest import PACK_FILE, SCANS_FOLDER, STUDY_FILE, folder_of, read_manifest
from .protocol import ReadingProtocol
from .questions import Value
from .seal import unseal
from .terms import Mode

WHOLE, CHEST = "whole", "chest"


@dataclass(frozen=True)
class PackCase:
    """One nodule for the reader to judge."""

    id: str
    scan: str  # the name of a file in the pack's folder of scans
    point_lps: Point  # as the organiser listed it; the centre that the model found would be a hint from the model
    suggestion: Verdict | None  # the model's answer; None in a blinded pack
    is_practice: bool = False
    feedback: dict[str, Value] = field(default_factory=dict)  # the reference's answers, for a practice case only

    @classmethod
    def from_json(cls, stored: dict[str, Any], mode: Mode) -> PackCase:
        return cls(
            str(stored["id"]),
            scan_name(stored["scan"]),
            as_point(stored["point_lps"]),
            None if mode is Mode.BLINDED else Verdict.from_json(stored["suggestion"]),
            bool(stored.get("practice")),
            dict(stored.get("feedback", {})),
        )


@dataclass(frozen=True)
class Pack:
    """A pack on disk, with its cases."""

    folder: Path
    study_id: str
    protocol: ReadingProtocol
    cases: dict[str, PackCase]  # by id
    extent: str  # what it holds of each scan: WHOLE, CHEST, or a cube's side, as in "80 mm"
    checksums: dict[str, str] | None  # None in a pack of version 1

    @property
    def mode(self) -> Mode:
        return self.protocol.mode

    @classmethod
    def load(cls, path: Path | str) -> Pack:
        """Open a pack. The study's own folder is refused, so that a reader never works beside the labels."""
        folder = folder_of(path)
        if (folder / STUDY_FILE).is_file():
            raise InputError(
                f"{folder} is the organiser's folder, which holds the labels. Export a pack and read that."
            )
        if not (folder / PACK_FILE).is_file():
            raise InputError(f"{folder} is not a readers' pack: it has no {PACK_FILE}.")
        with read_manifest(folder / PACK_FILE) as stored:
            checksums, sealed = None, {}
            if stored["version"] > 1:
                checksums = read_checksums(folder)
                require_unchanged(folder, PACK_FILE, checksums)
                sealed = unseal(stored["sealed"], stored["study"])
            protocol = ReadingProtocol.from_manifest(stored)
            cases = [
                PackCase.from_json({**case, **sealed.get(case["id"], {})}, protocol.mode) for case in stored["cases"]
            ]
            by_id = {case.id: case for case in cases}
            return cls(folder, str(stored["study"]), protocol, by_id, stored.get("extent", WHOLE), checksums)

    def scan_path(self, case: PackCase) -> Path:
        return self.folder / SCANS_FOLDER / case.scan

    def require_intact(self, case: PackCase) -> None:
        """Raise InputError if a case's scan is missing, or is not the file that was exported."""
        if not self.scan_path(case).is_file():
            raise InputError(f"{self.scan_path(case)} is missing.")
        if self.checksums is not None:
            require_unchanged(self.folder, f"{SCANS_FOLDER}/{case.scan}", self.checksums)

    def problems(self) -> Iterator[str]:
        """Check every scan, and yield a sentence for each that is missing or damaged."""
        for case in {case.scan: case for case in self.cases.values()}.values():
            try:
                self.require_intact(case)
            except InputError as error:
                yield str(error)


def scan_name(text: str) -> str:
    """Drop any folders from a scan's name, so that an edited manifest cannot point outside the folder of scans."""
    return Path(text).name
