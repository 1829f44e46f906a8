"""Makes a study folder from a list of scans and points. Everything is checked and frozen here, before anyone reads."""

from __future__ import annotations

import dataclasses
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import __version__
from ..base.geometry import Point, plane_axes
from ..base.output import whole_folder, write_bytes
from ..errors import InputError
from ..imaging.pictures import mosaic, png_bytes
from ..imaging.scan import Cube, Scan
from ..imaging.views import CUBE_HALF_MM, cut_planes
from ..io.images import read_scan, write_scan
from ..io.nodule_list import ListedNodule, by_scan, read_nodule_list
from ..report.result_rows import is_results
from .answers import now
from .checksums import file_sha256
from .definition import PICTURE_MM, Study, StudyCase, StudyRecord, Verdict, picture_path
from .manifest import ANSWERS_FOLDER, SCANS_FOLDER, require_outside_packs
from .names import distinct_name, name_key
from .protocol import ReadingProtocol
from .sampling import balanced, shuffled
from .terms import Label, Mode

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

MAX_CASES = 20_000
_PICTURE_PIXELS = 112
_PROBLEMS_NAMED = 20
_ALIASES = {"type": ("reference",), "patient": ("patient_id",)}


@dataclass(frozen=True)
class Design:
    """The organiser's choices."""

    mode: Mode = Mode.BLINDED
    seed: int = 0
    balanced: bool = False  # on the first reference
    per_type: int | None = None  # a balanced sample of this size
    references: Sequence[str] = ()  # columns of the list; by default `type`, if there is one
    scans: Path | None = None  # where the list's scans are, if not beside it


@dataclass(frozen=True, eq=False)
class _Listed:
    entry: ListedNodule
    point_lps: Point
    patient: str | None
    references: dict[str, Label]

    def __str__(self) -> str:
        # What it is shuffled by. It has the scan's name so that nobody can undo the shuffle from the pack alone.
        return f"{self.entry.row.text('image')} {self.point_lps}"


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
    if design.mode is not Mode.BLINDED and not models:
        raise InputError(f"In {design.mode} mode readers see a model, and none was chosen.")
    require_outside_packs(Path(folder))
    references, listed = _read_list(case_list, design)
    named: dict[str, Analyzer] = {}
    for name, analyzer in models:
        named[distinct_name(name, [*references, *named])] = analyzer
    with whole_folder(folder) as draft:
        builder = _Builder(draft, _sample(listed, references, design), named)
        cases = builder.build(progress)
        (draft / ANSWERS_FOLDER).mkdir()
        weights = {name: analyzer.weights_id for name, analyzer in named.items()}
        record = StudyRecord(now(), __version__, file_sha256(Path(case_list)))
        protocol = ReadingProtocol(design.mode, sessions=2 if design.mode is Mode.CROSSOVER else 1)
        study = Study(
            draft, builder.id, protocol, design.seed, _is_balanced(design), references, weights, cases, record=record
        )
        study.save()
    return dataclasses.replace(study, folder=Path(folder).absolute())


def model_name(weights: Path | None) -> str:
    """Return what the report calls the model with these weights. None stands for the bundled ones."""
    return "model" if weights is None else weights.stem


def _read_list(path: Path | str, design: Design) -> tuple[tuple[str, ...], list[_Listed]]:
    nodules = read_nodule_list(path, design.references, _ALIASES, design.scans)
    columns: dict[str, str] = {}
    usual = "input_type" if is_results(nodules.table) else "type"
    for column in design.references or ([usual] if nodules.table.has(usual) else []):
        columns[distinct_name("reference" if name_key(column) == usual else column, columns)] = column
    listed, problems = [], []
    line_of_id: dict[str, int] = {}
    for entry in nodules.entries:
        try:
            if entry.point_lps is None:
                raise InputError(entry.error)
            if line_of_id.setdefault(entry.id, entry.row.line) != entry.row.line:
                raise entry.row.error(f"the id {entry.id} is also on line {line_of_id[entry.id]}.")
            labels = {name: entry.row.parse(column, Label.parse) for name, column in columns.items()}
            known = {name: label for name, label in labels.items() if label}
            listed.append(_Listed(entry, entry.point_lps, entry.row.identifier("patient"), known))
        except InputError as error:
            problems.append(str(error))
    _refuse(problems)
    return tuple(columns), listed


def _is_balanced(design: Design) -> bool:
    return design.balanced or design.per_type is not None


def _sample(listed: list[_Listed], references: Sequence[str], design: Design) -> list[_Listed]:
    if _is_balanced(design):
        drawn = shuffled(listed, f"sample {design.seed}")
        first = references[0] if references else ""
        labelled = [(item, item.references[first]) for item in drawn if first in item.references]
        listed = balanced(labelled, design.per_type)
    if len(listed) > MAX_CASES:
        raise InputError(f"A study holds at most {MAX_CASES:,} cases, and this one would have {len(listed):,}.")
    # A shuffle of its own: in the order of the draw, the common types would come first.
    return shuffled(listed, f"order {design.seed}")


class _Builder:
    """Writes a study's files.

    Cases, scans and patients are numbered in shuffled order, so that no name or file date gives a label away.
    """

    def __init__(self, folder: Path, sample: list[_Listed], models: dict[str, Analyzer]) -> None:
        self.id = uuid.uuid4().hex
        self._folder, self._models = folder, models
        self._listed = {item.entry: item for item in sample}
        self._case_ids = {item: f"C{number:04}" for number, item in enumerate(sample, 1)}
        self._patient_codes: dict[str, str] = {}
        self._problems: list[str] = []

    def build(self, progress: Callable[[int, int], None]) -> tuple[StudyCase, ...]:
        cases, groups = [], by_scan(self._listed)
        for done, (source, entries) in enumerate(groups.items()):
            progress(done, len(groups))
            cases += self._add_scan(
                source, [self._listed[entry] for entry in entries], f"{self.id[:8]}-{done + 1:04}.nrrd"
            )
        progress(len(groups), len(groups))
        _refuse(self._problems)
        return tuple(sorted(cases, key=lambda case: int(case.id[1:])))

    def _add_scan(self, source: tuple[Path, str | None], items: list[_Listed], name: str) -> list[StudyCase]:
        try:
            scan = read_scan(*source)
        except InputError as error:
            self._problems.append(str(items[0].entry.row.error(str(error))))
            return []
        patient = next((item.patient for item in items if item.patient), None)
        code = self._patient_codes.setdefault(name_key(patient or name), f"P{len(self._patient_codes) + 1:04}")
        trained_on = {
            model: analyzer.trained_on(scan, patient, *source[0].parts) for model, analyzer in self._models.items()
        }
        cases, pictures = [], {}
        for item in items:
            try:
                if item.patient and name_key(item.patient) != name_key(patient or ""):
                    raise InputError(f"another row gives this scan to the patient {patient}.")
                scan.require_inside(item.point_lps)
                pictures[self._case_ids[item]] = _picture(scan.cube(item.point_lps, CUBE_HALF_MM), item.point_lps)
                verdicts = {model: _verdict(analyzer, scan, item.point_lps) for model, analyzer in self._models.items()}
            except InputError as error:
                self._problems.append(str(item.entry.row.error(str(error))))
                continue
            row = item.entry.row
            listed = {column: cell for column, cell in zip(row.table.columns, row.cells) if column}
            cases.append(
                StudyCase(
                    self._case_ids[item], name, item.point_lps, code, listed, item.references, verdicts, trained_on
                )
            )
        if not self._problems:  # after the first, the rest is only checked
            write_scan(self._folder / SCANS_FOLDER / name, scan)
            for case_id, picture in pictures.items():
                write_bytes(picture_path(self._folder, case_id), picture)
        return cases


def _verdict(analyzer: Analyzer, scan: Scan, point_lps: Point) -> Verdict:
    return Verdict.of(analyzer.analyze(scan, point_lps))


def _picture(cube: Cube, point_lps: Point) -> bytes:
    """Draw the three planes for the report's gallery. They are made now, so that a report never loads a scan."""
    planes = cut_planes(cube, point_lps, plane_axes(np.eye(3)[None]), PICTURE_MM, _PICTURE_PIXELS, cubic=True)
    return png_bytes(mosaic(planes, pixels=_PICTURE_PIXELS).convert("L"))


def _refuse(problems: Iterable[str]) -> None:
    if problems := list(problems):
        more = [f"… and {len(problems) - _PROBLEMS_NAMED} more."] if len(problems) > _PROBLEMS_NAMED else []
        raise InputError("\n".join(["The study was not created.", *problems[:_PROBLEMS_NAMED], *more]))
