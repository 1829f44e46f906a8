"""Makes a study folder from a list of scans and points. Everything is checked and frozen here, before anyone reads."""

from __future__ import annotations

import dataclasses
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import __version__
from ..base.geometry import Point, plane_axes
from ..base.output import whole_folder, write_bytes
from ..errors import InputError
from ..imaging.pictures import mosaic, png_bytes
from ..imaging.scan import Cube
from ..imaging.views import CUBE_HALF_MM, cut_planes
from ..io.images import read_scan, write_scan
from ..io.nodule_list import by_scan
from .answers import now
from .case_list import CaseList, ListedCase, refusal
from .checksums import file_sha256
from .contact_sheet import ContactSheet
from .definition import PICTURE_MM, Study, StudyCase, StudyRecord, Verdict, picture_path
from .design import Design
from .list_checks import ListChecks, identity_of
from .manifest import ANSWERS_FOLDER, SCANS_FOLDER, require_outside_packs
from .names import distinct_name, name_key
from .summary import model_cautions
from .terms import Mode

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_PICTURE_PIXELS = 112


class DoubtfulListError(InputError):
    """The list can be read but looks wrong. The contact sheet shows why, and `Design.as_listed` overrules it."""

    def __init__(self, problems: Sequence[str], contact_sheet: Path) -> None:
        super().__init__(f"{refusal(problems)}\nLook at the cases in {contact_sheet}.")
        self.contact_sheet = contact_sheet


def create_study(
    case_list: Path | str,
    folder: Path | str,
    design: Design,
    models: Sequence[tuple[str, Analyzer]] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Make the study's folder, whole or not at all.

    `models` are named analyzers. `progress` is called with the scans done and their total, and may raise to cancel.
    """
    folder, protocol = Path(folder).absolute(), design.protocol()
    if design.mode is not Mode.BLINDED and not models:
        raise InputError(f"In {design.mode} mode readers see a model, and none was chosen.")
    require_outside_packs(folder)
    listed = CaseList.read(case_list, design)
    record = StudyRecord(now(), __version__, file_sha256(Path(case_list)))
    sample, practice = listed.draw(design)
    named: dict[str, Analyzer] = {}
    for name, analyzer in models:
        named[distinct_name(name, [*listed.references, *named])] = analyzer
    with whole_folder(folder) as draft:
        builder = _Builder(draft, [*sample, *practice], named)
        cases = builder.build(progress)
        study = Study(
            folder=draft,
            id=builder.id,
            protocol=protocol,
            seed=design.seed,
            balanced=design.is_balanced,
            references=listed.references,
            models={name: analyzer.weights_id for name, analyzer in named.items()},
            cases=tuple(cases[item] for item in sample),
            practice_cases=tuple(cases[item] for item in practice),
            subgroups=listed.subgroups,
            record=record,
            reference_columns=listed.reference_columns,
        )
        problems = list(builder.checks.problems())
        sheet = ContactSheet(
            study,
            lines={case.id: item.entry.row.line for item, case in cases.items()},
            doubts={cases[item].id: doubts for item, doubts in builder.checks.doubts().items()},
        )
        if problems and not design.as_listed:
            path = folder.resolve().with_name(f"{folder.resolve().name}-not-created.html")
            sheet.write_refusal(path, problems)
            raise DoubtfulListError(problems, path)
        sheet.write([*problems, *model_cautions(study)])
        (draft / ANSWERS_FOLDER).mkdir()
        study.save()
    return dataclasses.replace(study, folder=folder)


def model_name(weights: Path | None) -> str:
    """Return what the report calls the model with these weights. None stands for the bundled ones."""
    return "model" if weights is None else weights.stem


class _Builder:
    """Writes a study's files.

    Cases, scans and patients are numbered in shuffled order, so that no name or file date gives a label away.
    """

    def __init__(self, folder: Path, sample: list[ListedCase], models: dict[str, Analyzer]) -> None:
        self.id = uuid.uuid4().hex
        self.checks = ListChecks(next(iter(models.values()), None))
        self._folder, self._models = folder, models
        self._listed = {item.entry: item for item in sample}
        self._case_ids = {item: f"C{number:04}" for number, item in enumerate(sample, 1)}
        self._cases: dict[ListedCase, StudyCase] = {}
        self._patient_codes: dict[str, str] = {}
        self._problems: list[str] = []

    def build(self, progress: Callable[[int, int], None]) -> dict[ListedCase, StudyCase]:
        groups = by_scan(self._listed)
        for done, (source, entries) in enumerate(groups.items()):
            progress(done, len(groups))
            self._add_scan(source, [self._listed[entry] for entry in entries], f"{self.id[:8]}-{done + 1:04}.nrrd")
        progress(len(groups), len(groups))
        if self._problems:
            raise InputError(refusal(self._problems))
        self._mark_training_patients()
        return self._cases

    def _mark_training_patients(self) -> None:
        """Flag every scan of a patient of whom a model recognises one."""
        for model in self._models:
            seen = {case.patient for case in self._cases.values() if case.trained_on[model]}
            for case in self._cases.values():
                if case.patient in seen:
                    case.trained_on[model] = True

    def _add_scan(self, source: tuple[Path, str | None], items: list[ListedCase], name: str) -> None:
        try:
            scan = read_scan(*source)
        except InputError as error:
            self._problems.append(str(items[0].entry.row.error(str(error))))
            return
        scan_key, patient = identity_of(scan), next((item.patient for item in items if item.patient), None)
        code = self._patient_codes.setdefault(name_key(patient or scan_key), f"P{len(self._patient_codes) + 1:04}")
        trained_on = {
            model: analyzer.trained_on(scan, patient, *source[0].parts) for model, analyzer in self._models.items()
        }
        pictures = {}
        for item in items:
            row = item.entry.row
            try:
                if item.patient and name_key(item.patient) != name_key(patient or ""):
                    raise InputError(f"another row gives this scan to the patient {patient}.")
                scan.require_inside(item.point_lps)
                pictures[self._case_ids[item]] = _picture(scan.cube(item.point_lps, CUBE_HALF_MM), item.point_lps)
                findings = {model: analyzer.analyze(scan, item.point_lps) for model, analyzer in self._models.items()}
                self.checks.add(item, scan, scan_key, next(iter(findings.values()), None))
            except InputError as error:
                self._problems.append(str(row.error(str(error))))
                continue
            self._cases[item] = StudyCase(
                id=self._case_ids[item],
                scan=name,
                point_lps=item.point_lps,
                patient=code,
                listed={column: cell for column, cell in zip(row.table.columns, row.cells) if column},
                references=item.references,
                verdicts={model: Verdict.of(finding) for model, finding in findings.items()},
                trained_on=trained_on,
                reference_values=item.reference_values,
                outcome=item.outcome,
                slice_mm=round(scan.slice_mm, 2),
                age_years=scan.age_years,
                sex=scan.sex,
            )
        if not self._problems:  # after the first, the rest is only checked
            write_scan(self._folder / SCANS_FOLDER / name, scan)
            for case_id, picture in pictures.items():
                write_bytes(picture_path(self._folder, case_id), picture)


def _picture(cube: Cube, point_lps: Point) -> bytes:
    """Draw the three planes for the contact sheet and the report. They are made now, so that neither loads a scan."""
    planes = cut_planes(cube, point_lps, plane_axes(np.eye(3)[None]), PICTURE_MM, _PICTURE_PIXELS, cubic=True)
    return png_bytes(mosaic(planes, pixels=_PICTURE_PIXELS).convert("L"))
