"""Reads exported results back as a scan's review, so that an archive can supply the earlier one."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..base.geometry import as_point
from ..case import Decision, Nodule, Origin, Place, Review, ScanRecord
from ..errors import InputError
from ..finding import AXIAL, Outline
from ..guidelines import parse_values
from ..guidelines.facts import Category
from ..imaging.measure import axes_by_plane, measure
from ..imaging.scan import Scan
from ..io.dicom.files import dicom_files
from ..location import Lobe, Side
from . import concepts
from .archive import ContentNode, OwnObjects, series_of

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

Key = TypeVar("Key")
_DAMAGED = "The DICOM results are truncated or damaged. Fetch them again."


def reviewed_series(source: Path | str | Sequence[Path]) -> set[str]:
    """Return the UIDs of the CT series on which a folder, a ZIP or some files have our results."""
    with _own_objects(source) as objects:
        return set(map(series_of, objects.reports))


def read_review(source: Path | str | Sequence[Path], scan: Scan, analyzer: Analyzer | None = None) -> ScanRecord:
    """Rebuild the record of a scan from the last results that were exported on it. Raises InputError if there are none.

    `source` is a folder, a ZIP or files, and may hold the whole study. The reader's work stands, and the `analyzer`
    gives the rest again. Without one, the reported sizes count as the reader's, and an unconfirmed type is unknown.
    """
    if scan.source is None:
        raise InputError("DICOM results belong to a DICOM series, and this scan did not come from one.")
    with _own_objects(source) as objects:
        report = objects.latest_report_on(scan.source.series_uid)
        if report is None and objects.reports:
            raise InputError("These DICOM results are about another series. Choose the one that they were made on.")
        if report is None:
            raise InputError(f"There is no measurement report (SR) that {concepts.PRODUCT} wrote.")
        root, record = ContentNode(report), ScanRecord.of(scan)
        evaluations = root.only(concepts.EVALUATIONS)
        evaluations.only(codes.DCM.Summary)  # it comes last, and pydicom reads a truncated file without complaint
        for name, value in _inputs(evaluations).items():
            record.set_fact(name, value)
        for group in root.only(codes.DCM.ImagingMeasurements).all(codes.DCM.MeasurementGroup):
            if not group.has(codes.DCM.Finding, concepts.NO_NODULE) and not group.has(
                concepts.STATUS, concepts.RESOLVED
            ):
                record.put(_nodule(group, objects, scan, analyzer))
        return record


@contextmanager
def _own_objects(source: Path | str | Sequence[Path]) -> Iterator[OwnObjects]:
    """Yield our objects among the files, and turn whatever goes wrong in reading them into an InputError."""
    start = f"{source}: " if isinstance(source, (Path, str)) else ""
    try:
        if isinstance(source, (Path, str)) and not Path(source).exists():
            raise InputError("There is no such file or folder.")
        with warnings.catch_warnings(), dicom_files(source) as files:
            warnings.simplefilter("ignore")  # pydicom remarks on every breach of the standard, and can quote names
            yield OwnObjects(files)
    except InputError as error:
        raise InputError(f"{start}{error}") from None
    except OSError as error:
        if error.errno is None:  # pydicom's word for a file that ends too soon
            raise InputError(f"{start}{_DAMAGED}") from error
        raise InputError(f"{start}{error.strerror}.") from None
    except Exception as error:  # pydicom raises many kinds
        raise InputError(f"{start}{_DAMAGED}") from error


def _nodule(group: ContentNode, objects: OwnObjects, scan: Scan, analyzer: Analyzer | None) -> Nodule:
    point_lps = as_point(group.only(concepts.MARKED_POINT).item.GraphicData)
    is_unreviewed = group.has(concepts.STATUS, concepts.UNREVIEWED)
    is_confirmed = group.has(concepts.STATUS, concepts.CONFIRMED)
    name = group.only(codes.DCM.TrackingIdentifier).item.TextValue
    nodule = Nodule(
        Place.in_scan(scan, point_lps),
        Review(
            name=name.removeprefix("Nodule ") if name.removeprefix("Nodule ").isdecimal() else name,
            chosen_type=_key(group, concepts.TYPE, concepts.TYPES) if is_confirmed else None,
            typed=_inputs(group),
        ),
        origin=Origin.FOUND if is_unreviewed else Origin.CLICKED,
        status=Decision.PROPOSED if is_unreviewed else Decision.ACCEPTED,
        tracking_uid=str(group.only(codes.DCM.TrackingUniqueIdentifier).item.UID),
        reported_category=_key(group, concepts.LUNG_RADS, {each: concepts.CATEGORIES[each.value] for each in Category}),
    )
    if analyzer:
        with suppress(InputError):  # what was reported stands without the model
            nodule = nodule.with_finding(analyzer.analyze(scan, point_lps))
    finding = nodule.review.finding
    if not (finding and finding.is_nodule) and not group.has(concepts.STATUS, concepts.NOT_SEEN):
        nodule = nodule.reviewed(insisted=True)  # it was reported, whatever the model makes of it now
    nodule = _with_reported_size(nodule, group, objects, scan)
    lobe = _lobe(group.only(codes.SCT.FindingSite))
    if lobe and lobe is not nodule.review.values.get("lobe") and "lobe" not in nodule.review.typed:
        nodule = nodule.with_value("lobe", lobe)
    return nodule


def _with_reported_size(nodule: Nodule, group: ContentNode, objects: OwnObjects, scan: Scan) -> Nodule:
    """Restore the outline and sizes that were the reader's, and all of them if the model has just given none.

    The model's are otherwise today's: a change of weights between two scans must not pass for growth.
    """
    nodes = {name: group.first(concept) for name, (concept, _) in concepts.SIZES.items()}
    sizes = parse_values(
        {name: node.item.MeasuredValueSequence[0].NumericValue for name, node in nodes.items() if node}
    )
    by_hand = {name for name, node in nodes.items() if node and node.has(codes.SCT.MeasurementMethod, concepts.BY_HAND)}
    is_unmeasured = nodule.review.size is None
    if reference := group.first(codes.DCM.ReferencedSegment):
        segment = objects.segment(reference.item.ReferencedSOPSequence[0])
        if segment.is_readers or is_unmeasured:
            nodule = _with_outline(nodule, segment.outline, _key(group, concepts.PLANE, concepts.PLANES), scan)
    for name in sizes if is_unmeasured else by_hand:
        nodule = nodule.with_value(name, sizes[name])
    return nodule


def _with_outline(nodule: Nodule, outline: Outline, plane: str | None, scan: Scan) -> Nodule:
    size = measure(scan, outline)
    if size:
        size = replace(size, larger_plane=None if plane in (None, AXIAL) else axes_by_plane(outline)[plane or AXIAL])
    return nodule.with_outline(outline, size)


def _lobe(site: ContentNode) -> Lobe | None:
    side = _key(site, codes.SCT.Laterality, concepts.SIDES)
    lobes = (lobe for lobe, code in concepts.LOBES.items() if site.code[0] == code.value and Side.of(lobe) is side)
    return next(lobes, None)


def _key(node: ContentNode, name: Code, values: Mapping[Key, Code]) -> Key | None:
    """Return the key of the code that an item has, or None if there is no such item."""
    return next((key for key, value in values.items() if node.has(name, value)), None)


def _inputs(node: ContentNode) -> dict[str, Any]:
    items = {name: node.first(concept) for name, concept in concepts.INPUT_NAMES.items()}
    return parse_values({name: found.item.TextValue for name, found in items.items() if found})
