"""Exports and loads a pack: the folder that the readers of an observer study get.

A pack holds the scans under names that tell nothing of the patient, a point for each case and, unless the study is
blinded, the model's suggestion. Only these are copied into it, so no reference label can reach a reader by mistake.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.geometry import Point, as_point
from ..base.output import whole_folder
from ..errors import InputError
from .definition import Study, Verdict
from .manifest import ANSWERS_FOLDER, PACK_FILE, SCANS_FOLDER, STUDY_FILE, folder_of, read_manifest, write_manifest
from .terms import Mode


@dataclass(frozen=True)
class PackCase:
    """One nodule for the reader to type."""

    id: str
    scan: str  # the name of a file in the pack's folder of scans
    point_lps: Point  # as the organiser listed it; the centre that the model found would be a hint from the model
    suggestion: Verdict | None  # the model's answer; None in a blinded pack

    @classmethod
    def from_json(cls, stored: dict[str, Any], mode: Mode) -> PackCase:
        suggestion = None if mode is Mode.BLINDED else Verdict.from_json(stored["suggestion"])
        return cls(str(stored["id"]), _file_name(stored["scan"]), as_point(stored["point_lps"]), suggestion)


@dataclass(frozen=True)
class Pack:
    """A pack on disk, with its cases."""

    folder: Path
    study_id: str
    mode: Mode
    cases: dict[str, PackCase]  # by id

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
            mode = Mode(stored["mode"])
            cases = (PackCase.from_json(case, mode) for case in stored["cases"])
            return cls(folder, str(stored["study"]), mode, {case.id: case for case in cases})

    def scan_path(self, case: PackCase) -> Path:
        return self.folder / SCANS_FOLDER / case.scan


def export_pack(
    study: Study, folder: Path | str, progress: Callable[[int, int], None] = lambda done, total: None
) -> Pack:
    """Write a study's pack to a new folder, whole or not at all.

    `progress` is called with the number of scans copied and their total, and may raise to cancel.
    """
    shown_model = next(iter(study.models), "")  # of several models, the readers see the first
    cases = []
    for case in study.cases:
        entry: dict[str, Any] = {"id": case.id, "scan": case.scan, "point_lps": case.point_lps}
        if study.mode is not Mode.BLINDED:
            entry["suggestion"] = asdict(case.verdicts[shown_model])
        cases.append(entry)
    scans = [study.folder / SCANS_FOLDER / name for name in sorted({_file_name(case.scan) for case in study.cases})]
    if missing := [scan for scan in scans if not scan.is_file()]:
        raise InputError(f"The study lacks {len(missing)} of its scans, such as {missing[0]}. Copy it again, whole.")
    with whole_folder(folder) as draft:
        (draft / ANSWERS_FOLDER).mkdir()
        (draft / SCANS_FOLDER).mkdir()
        for done, scan in enumerate(scans):
            progress(done, len(scans))
            shutil.copyfile(scan, draft / SCANS_FOLDER / scan.name)
        progress(len(scans), len(scans))
        write_manifest(draft / PACK_FILE, {"study": study.id, "mode": study.mode, "cases": cases})
    return Pack.load(folder)


def _file_name(text: str) -> str:
    """Drop any folders from a scan's name, so that an edited manifest cannot point outside the folder of scans."""
    return Path(text).name
