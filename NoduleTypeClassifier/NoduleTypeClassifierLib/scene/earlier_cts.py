"""The CTs that a scan can be compared with: those in the scene, and the patient's in Slicer's DICOM database."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
import slicer

from noduletype.case import ScanRecord
from noduletype.compare import is_own_mark, patient_difference
from noduletype.errors import InputError
from noduletype.imaging.source import ScanSource, header_text, source_from_headers
from noduletype.io.dicom.slices import is_dicom
from noduletype.io.grid import MIN_SLICES
from noduletype.phantom import DAYS_EARLIER

from .nodes import selectionNode
from .sample import EARLIER_PHANTOM_NAME, addEarlierPhantom, isEarlierPhantom, isPhantom
from .source import filesOf, openDatabase


@dataclass(frozen=True)
class OfferedCt:
    """A volume in the scene, a series in the database or, with neither, the earlier phantom."""

    name: str
    date: datetime.date | None = None
    volumeNode: Any = None
    seriesUid: str | None = None
    isOtherPatient: bool = False
    days: int | None = None  # between the two scans, where that is known without dates
    isLater: bool = False  # than the open scan, which would then be the earlier one
    isReviewed: bool = False  # in this scene

    def load(self) -> Any:
        """Return its volume, after loading it if need be. The views go on showing what they show."""
        if self.volumeNode:
            return self.volumeNode
        return _loadSeries(self.seriesUid) if self.seriesUid else addEarlierPhantom()


def offeredCts(volumeNode: Any, records: Mapping[Any, ScanRecord]) -> list[OfferedCt]:
    """List the CTs that may be earlier than a volume, the latest first, and then the patient's later ones in the scene.

    `records` has the records of the scene by their volume. Other patients' come last, and the same study's not at all.
    """
    sources = {node: sourceOf(node, records.get(node)) for node in _volumes() | {volumeNode}}
    dates = {node: _dateOf(source, records.get(node)) for node, source in sources.items()}
    now, today = sources.pop(volumeNode), dates[volumeNode]

    def isLater(date: datetime.date | None) -> bool:
        return bool(date and today and date > today)

    offers = []
    for node, source in sources.items():
        isPhantomsPast = isPhantom(volumeNode) and isEarlierPhantom(node)
        isPhantomsFuture = isEarlierPhantom(volumeNode) and isPhantom(node)
        offer = OfferedCt(
            node.GetName(),
            dates[node],
            node,
            isOtherPatient=bool(patient_difference(now, source)),
            days=DAYS_EARLIER if isPhantomsPast or isPhantomsFuture else None,
            isLater=isLater(dates[node]) or isPhantomsFuture or _isComparedWith(records.get(node), records[volumeNode]),
            isReviewed=node in records and any(map(is_own_mark, records[node].accepted)),
        )
        isSameStudy = source.study_uid and source.study_uid == now.study_uid
        if not isSameStudy and not (offer.isLater and offer.isOtherPatient):
            offers.append(offer)
    loadedUids = {source.series_uid for source in sources.values()}
    for source, name in _seriesOfPatient(now):
        if source.series_uid not in loadedUids and not isLater(source.date):
            offers.append(OfferedCt(name, source.date, seriesUid=source.series_uid))
    if isPhantom(volumeNode) and not any(map(isEarlierPhantom, sources)):
        offers.append(OfferedCt(EARLIER_PHANTOM_NAME, days=DAYS_EARLIER))
    return sorted(offers, key=_rank)


def sourceOf(volumeNode: Any, record: ScanRecord | None) -> ScanSource:
    """Return what is known of a volume's origin. A saved record lacks the patient, whom the files still name."""
    if record and record.source and record.source.patient_id:
        return record.source
    files = filesOf(volumeNode)
    header = _header(files[0]) if files else None
    return source_from_headers([header]) if header else (record and record.source) or ScanSource()


def _rank(ct: OfferedCt) -> tuple[Any, ...]:
    return ct.isOtherPatient, ct.isLater, -(ct.date or datetime.date.min).toordinal(), not ct.isReviewed, ct.name


def _isComparedWith(record: ScanRecord | None, earlier: ScanRecord) -> bool:
    return record is not None and any(scan.scan_id == earlier.id for scan in record.earlier)


def _dateOf(source: ScanSource, record: ScanRecord | None) -> datetime.date | None:
    return record.facts.get("scan_date") if record else source.date


def _volumes() -> set[Any]:
    return {
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetHideFromEditors()
    }


def _header(path: Path) -> Any:
    try:
        return pydicom.dcmread(path, stop_before_pixels=True, force=True) if is_dicom(path) else None
    except Exception:  # a file that has gone or is damaged is not offered, and pydicom raises many kinds
        return None


def _seriesOfPatient(now: ScanSource) -> Iterator[tuple[ScanSource, str]]:
    """Yield the source and a name of each CT volume that the database has under a scan's patient ID."""
    database = openDatabase()
    if database is None or not now.patient_id:
        return
    patients = [each for each in database.patients() if database.fieldForPatient("PatientID", each) == now.patient_id]
    studies = [uid for each in patients for uid in database.studiesForPatient(each) if uid != now.study_uid]
    for seriesUid in (uid for study in studies for uid in database.seriesForStudy(study)):
        files = database.filesForSeries(seriesUid)
        header = _header(Path(files[0])) if files else None
        if header and header_text(header, "Modality") == "CT" and "LOCALIZER" not in header_text(header, "ImageType"):
            frames = header_text(header, "NumberOfFrames")
            count = len(files) * (int(frames) if frames.isdigit() else 1)
            source = source_from_headers([header])
            if count >= MIN_SLICES:
                yield (
                    source,
                    f"{source.series_number or ''} {source.series_description or 'CT'}, {count} images".strip(),
                )


def _loadSeries(seriesUid: str) -> Any:
    from DICOMLib import DICOMUtils

    with _viewsKept():
        nodes = map(slicer.mrmlScene.GetNodeByID, DICOMUtils.loadSeriesByUID([seriesUid]))
    volumeNode = next((node for node in nodes if node and node.IsA("vtkMRMLScalarVolumeNode")), None)
    if volumeNode is None:
        raise InputError("Slicer could not load this series. Load it in the DICOM module, which says why.")
    return volumeNode


@contextmanager
def _viewsKept() -> Iterator[None]:
    """Keep a volume that is loaded in the block from taking over the slice views."""
    composites = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    following = [node for node in composites if node.GetDoPropagateVolumeSelection()]
    activeId = selectionNode().GetActiveVolumeID()
    for node in following:
        node.SetDoPropagateVolumeSelection(False)
    try:
        yield
    finally:
        selectionNode().SetActiveVolumeID(activeId)
        for node in following:
            node.SetDoPropagateVolumeSelection(True)
