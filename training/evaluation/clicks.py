"""The command `clicks`, which measures how much a cross-validation's answers depend on where the reader clicks."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from noduletype.analysis.analyzer import Analyzer
from noduletype.analysis.locate import UNCERTAIN_OUTLINE
from noduletype.base.output import write_text
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan

from .. import run_folder
from ..data.chests import chest_of
from ..data.clicks import inside_ijk
from ..data.dataset import load_examples
from ..data.marks import TUMOUR, ReferenceMark, ScanCase, read_marks, read_scan_cases

CLICKS_PER_LESION = 20
CLICKS_PER_TISSUE = 100
CLOSE_SHARE, FAR_SHARE = 0.1, 0.3  # of the median volume
_TUMOUR_REACH = 0.3  # of its long axis; a tumour has no outline, so clicks go to soft tissue this near its centre
_SOFT_TISSUE_HU = (-50, 150)


class LesionClicks(NamedTuple):
    """The answers to several clicks in one lesion."""

    id: str
    volumes_mm3: list[float]  # 0 for the answer "no nodule"
    is_doubted: list[bool]  # the answer said that its outline is uncertain

    @property
    def deviations(self) -> np.ndarray:
        return np.abs(np.divide(self.volumes_mm3, np.median(self.volumes_mm3) or 1) - 1)

    @property
    def is_steady(self) -> bool:
        return bool(self.deviations.max() <= CLOSE_SHARE)

    @property
    def silent_outliers(self) -> int:
        is_measured = np.greater(self.volumes_mm3, 0)
        return int(np.sum((self.deviations > FAR_SHARE) & is_measured & ~np.array(self.is_doubted)))


def add_parser(commands: Any) -> None:
    summary = "click all over each held-out lesion, and on the vessels and hila of whole scans"
    parser = commands.add_parser("clicks", help=summary, description=summary)
    parser.add_argument("folder", type=Path, metavar="RUN", help="a finished cross-validation")
    parser.add_argument("--scans", type=Path, metavar="FILE", help="whole scans, which may include tumours")
    parser.add_argument("--marks", type=Path, metavar="FILE", help="all that radiologists marked in them")
    parser.add_argument("--lesions", type=int, default=25, metavar="N", help="from each fold (default: %(default)s)")
    parser.add_argument("--folds", type=int, nargs="+", metavar="FOLD", help="default: all that the run reported")
    parser.set_defaults(run=_run)


def click_lesion(analyzer: Analyzer, name: str, scan: Scan, points_lps: Iterable[np.ndarray]) -> LesionClicks:
    findings = [analyzer.analyze(scan, point_lps) for point_lps in points_lps]
    volumes_mm3 = [finding.size.volume_mm3 if finding.is_nodule and finding.size else 0.0 for finding in findings]
    return LesionClicks(name, volumes_mm3, [UNCERTAIN_OUTLINE in finding.cautions for finding in findings])


def tumour_points(scan: Scan, tumour: ReferenceMark) -> np.ndarray:
    """Return the mark's centre, and points of soft tissue around it."""
    reach_mm = int(_TUMOUR_REACH * tumour.diameter_mm)
    cube = scan.cube(tumour.center_lps, reach_mm)
    offsets = np.argwhere((cube.hu_kji > _SOFT_TISSUE_HU[0]) & (cube.hu_kji < _SOFT_TISSUE_HU[1]))[:, ::-1]
    offsets = np.random.default_rng(0).permutation(offsets[np.linalg.norm(offsets - reach_mm, axis=1) <= reach_mm])
    return np.vstack([tumour.center_lps, cube.origin_lps + offsets[: CLICKS_PER_LESION - 1]])


def _run(args: argparse.Namespace) -> int:
    record = run_folder.read_run(args.folder)
    if bool(args.scans) != bool(args.marks):
        raise InputError("Give --scans and --marks together.")
    examples = load_examples(Path(record["list"]), None, record["seed"])
    folds = {example.patient: example.fold for example in examples}
    scans = read_scan_cases(args.scans, read_marks(args.marks), folds) if args.scans else []
    nodules, tumours = [], []
    tissues: dict[str, list[bool]] = {}
    for fold in args.folds or record["reported_folds"]:
        print(f"Clicking in fold {fold}", flush=True)
        analyzer = Analyzer(args.folder / f"fold-{fold}.npz", "cpu")
        outlined = [example for example in examples if example.fold == fold and example.outline_kji is not None]
        for index in np.random.default_rng(fold).permutation(len(outlined))[: args.lesions]:
            example = outlined[index]
            points_lps = np.resize(inside_ijk(example), (CLICKS_PER_LESION, 3)) + example.origin_lps
            nodules.append(click_lesion(analyzer, example.id, example.scan(), points_lps))
        for case in (case for case in scans if case.fold == fold):
            for mark in (mark for mark in case.marks if mark.kind == TUMOUR):
                tumours.append(click_lesion(analyzer, case.id, case.scan, tumour_points(case.scan, mark)))
            for tissue, is_nodule in _background_answers(analyzer, case) if case.is_fully_marked else ():
                tissues.setdefault(tissue, []).append(is_nodule)
    print(*_lesion_lines("Nodules", nodules), *_lesion_lines("Tumours", tumours), sep="\n")
    for tissue, answers in tissues.items():
        print(f"Clicks on {tissue} in whole scans: {sum(answers)} of {len(answers)} answered as a nodule")
    lesions = [lesion._asdict() for lesion in (*nodules, *tumours)]
    write_text(args.folder / "clicks.json", json.dumps({"lesions": lesions, "tissues": tissues}))
    return 0


def _background_answers(analyzer: Analyzer, case: ScanCase) -> Iterator[tuple[str, bool]]:
    chest = chest_of(case, None)
    for tissue in ("vessel", "hilum"):
        for point_ijk in chest.background_ijk.get(tissue, ())[:CLICKS_PER_TISSUE]:
            yield tissue, analyzer.analyze(case.scan, point_ijk + chest.origin_lps).is_nodule


def _lesion_lines(name: str, lesions: Sequence[LesionClicks]) -> list[str]:
    if not lesions:
        return []
    clicks = CLICKS_PER_LESION * len(lesions)
    return [
        f"{name}: all {CLICKS_PER_LESION} volumes within {CLOSE_SHARE:.0%} of their median in "
        f"{sum(lesion.is_steady for lesion in lesions)} of {len(lesions)}. Of {clicks} clicks,",
        f"  {sum(lesion.volumes_mm3.count(0) for lesion in lesions)} were answered 'no nodule',",
        f"  {sum(lesion.silent_outliers for lesion in lesions)} were beyond {FAR_SHARE:.0%} without a caution, and",
        f"  {sum(sum(lesion.is_doubted) for lesion in lesions)} said that the outline is uncertain.",
    ]
