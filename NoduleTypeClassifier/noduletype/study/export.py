"""Writes a study's pack.

A pack holds the scans under names that tell nothing of the patient, a point for each case, and the protocol. Sealed, it
holds the model's answers unless the study is blinded, and the reference's answers to the practice cases. Only these are
copied into it, so no other reference answer can reach a reader by mistake.
"""

from __future__ import annotations

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.output import whole_folder
from ..base.values import counted
from ..errors import InputError
from ..io.images import read_stored_scan, write_scan
from .checksums import write_checksums
from .cropping import crop_around, crop_to_chest
from .definition import Study, StudyCase
from .manifest import ANSWERS_FOLDER, PACK_FILE, SCANS_FOLDER, write_manifest
from .pack import CHEST, WHOLE, Pack, scan_name
from .seal import seal
from .terms import Mode

MIN_CUBE_MM, MAX_CUBE_MM = 20, 500
_SEEN_AROUND_NODULE_MM = 5


@dataclass(frozen=True)
class PackCrop:
    """What a pack keeps of each scan. By default that is the chest."""

    cube_mm: float | None = None  # the side of a cube round each case
    whole: bool = False

    def __post_init__(self) -> None:
        if self.cube_mm is not None and self.whole:
            raise InputError("A pack has either whole scans or a crop.")
        if self.cube_mm is not None and not MIN_CUBE_MM <= self.cube_mm <= MAX_CUBE_MM:
            raise InputError(f"A crop is from {MIN_CUBE_MM} to {MAX_CUBE_MM} mm across, not {self.cube_mm:g}.")

    @property
    def extent(self) -> str:
        return f"{self.cube_mm:g} mm" if self.cube_mm else WHOLE if self.whole else CHEST


def export_pack(
    study: Study,
    folder: Path | str,
    progress: Callable[[int, int], None] = lambda done, total: None,
    crop: PackCrop = PackCrop(),
) -> Pack:
    """Write a study's pack to a new folder, whole or not at all.

    `progress` is called with the number of scans done and their total, and may raise to cancel.
    """
    cases_by_scan = defaultdict(list)
    for case in (*study.practice_cases, *study.cases):
        cases_by_scan[study.folder / SCANS_FOLDER / scan_name(case.scan)].append(case)
    if missing := [scan for scan in cases_by_scan if not scan.is_file()]:
        raise InputError(f"The study lacks {len(missing)} of its scans, such as {missing[0]}. Copy it again, whole.")
    with whole_folder(folder) as draft:
        (draft / ANSWERS_FOLDER).mkdir()
        (draft / SCANS_FOLDER).mkdir()
        file_names: dict[str, str] = {}
        for done, source in enumerate(sorted(cases_by_scan)):
            progress(done, len(cases_by_scan))
            file_names.update(_write_scans(source, cases_by_scan[source], draft / SCANS_FOLDER, crop))
        progress(len(cases_by_scan), len(cases_by_scan))
        write_manifest(draft / PACK_FILE, _manifest(study, file_names, crop))
        write_checksums(draft)
    return Pack.load(folder)


def pack_summary(study: Study, pack: Pack, crop: PackCrop) -> Iterator[str]:
    """Yield sentences on what a pack holds, for the organiser."""
    megabytes = sum(path.stat().st_size for path in (pack.folder / SCANS_FOLDER).iterdir()) / 1e6
    kept = {WHOLE: "the whole scans, with any face in them", CHEST: "the scans cropped to the chest"}
    yield f"It holds {kept.get(pack.extent, f'a cube of {pack.extent} round each case')}: {megabytes:,.1f} MB."
    if crop.cube_mm:
        sizes_mm = [
            max((verdict.long_mm or 0 for verdict in case.verdicts.values()), default=0)
            for case in (*study.cases, *study.practice_cases)
        ]
        if count := sum(size_mm + 2 * _SEEN_AROUND_NODULE_MM > crop.cube_mm for size_mm in sizes_mm):
            enough_mm = math.ceil(max(sizes_mm)) + 2 * _SEEN_AROUND_NODULE_MM
            yield f"The nodule fills the cube or is cut off in {counted(count, 'case')}. {enough_mm} mm would hold all."


def _write_scans(source: Path, cases: list[StudyCase], folder: Path, crop: PackCrop) -> dict[str, str]:
    """Write what the pack keeps of one scan, and return each case's file name by its id."""
    if crop.cube_mm:
        scan = read_stored_scan(source)
        names = {case.id: f"{source.stem}-{number}.nrrd" for number, case in enumerate(cases, 1)}
        for case in cases:
            write_scan(folder / names[case.id], crop_around(scan, case.point_lps, crop.cube_mm))
        return names
    if crop.whole:
        shutil.copyfile(source, folder / source.name)
    else:
        write_scan(folder / source.name, crop_to_chest(read_stored_scan(source), [case.point_lps for case in cases]))
    return {case.id: source.name for case in cases}


def _manifest(study: Study, file_names: dict[str, str], crop: PackCrop) -> dict[str, Any]:
    shown_model = next(iter(study.models), "")  # of several models, the readers see the first
    cases: list[dict[str, Any]] = []
    sealed: dict[str, dict[str, Any]] = defaultdict(dict)
    for number, case in enumerate((*study.practice_cases, *study.cases)):
        cases.append({"id": case.id, "scan": file_names[case.id], "point_lps": case.point_lps})
        if study.mode is not Mode.BLINDED:
            sealed[case.id]["suggestion"] = asdict(case.verdicts[shown_model])
        if number < len(study.practice_cases):
            cases[-1]["practice"] = True
            references = {question.name: study.reference_value(case, question) for question in study.questions}
            sealed[case.id]["feedback"] = {name: value for name, value in references.items() if value is not None}
    return {
        "study": study.id,
        **study.protocol.to_manifest(),
        "extent": crop.extent,
        "cases": cases,
        "sealed": seal(sealed, study.id),
    }
