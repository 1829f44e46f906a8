"""Keeps a nodule's comparison in step with the earlier scans' records. It needs neither voxels nor the model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..case import Case, Comparison, Decision, Match, Measurement, Nodule, Origin, ScanRecord, Sighting, ValueSource
from ..case.nodule import tracking_uid_of
from ..guidelines.facts import Category
from ..guidelines.lung_rads import LUNG_RADS
from .visits import date_of, days_between

_SAME_NODULE = (Match.MATCHED, Match.RESOLVED)


def is_own_mark(nodule: Nodule) -> bool:
    """Whether a nodule belongs to its scan's review, and is not only there to show what a later one is matched to."""
    if nodule.origin is not Origin.MATCHED or nodule.review.comparison is not None:
        return True
    return ValueSource.READER in nodule.value_sources.values()


def refresh(case: Case, record: ScanRecord) -> None:
    """Bring a record's comparisons up to date, after a reader has changed an earlier review, a date or a status."""
    scans = []
    for scan in record.earlier:
        if earlier := case.record(scan.scan_id):
            days = days_between(earlier, record)
            is_typed = "scan_date" in {**earlier.typed_facts, **record.typed_facts}
            if days and days > 0 and (scan.date or not scan.days or is_typed):
                scan = replace(scan, date=date_of(earlier), days=days)
        scans.append(scan)
    record.earlier = tuple(sorted(scans, key=lambda scan: -(scan.days or 0)))
    for nodule in list(record.nodules.values()):
        if nodule.review.comparison:
            link(case, record, nodule, nodule.review.comparison.sightings)
    remove_unmatched(case, record)


def forget(case: Case, record: ScanRecord, scan_id: str) -> None:
    """Stop comparing a record with one earlier scan. Nodules that were listed only for being on that scan go too."""
    earlier = case.record(scan_id)
    record.earlier = tuple(scan for scan in record.earlier if scan.scan_id != scan_id)
    for nodule in list(record.nodules.values()):
        if comparison := nodule.review.comparison:
            linked = link(case, record, nodule, [each for each in comparison.sightings if each.scan_id != scan_id])
            if nodule.origin is Origin.MATCHED and not linked.review.is_reported:
                record.remove(nodule.id)
    if earlier:
        _remove_unmatched(case, earlier)


def link(case: Case, record: ScanRecord, nodule: Nodule, sightings: Sequence[Sighting]) -> Nodule:
    """Give a nodule of a record these sightings, with what the earlier reviews add to them. Returns it as stored."""
    by_scan = {sighting.scan_id: sighting for sighting in sightings}
    own = [
        _with_review(case, replace(by_scan[scan.scan_id], date=scan.date, days=scan.days))
        for scan in record.earlier
        if scan.scan_id in by_scan
    ]
    same = [earlier for each in own if each.match in _SAME_NODULE and (earlier := case.sighted(each))]
    if own and case.record(own[0].scan_id) is None:  # it has left the scene, and its history stays as it was
        older = [each for each in sightings if all(each.scan_id != kept.scan_id for kept in own)]
    else:
        older = _older_history(case, own)
    comparison = Comparison((*older, *own)) if own else None
    tracking_uid = _tracking_uid(case, record, nodule, same)
    earlier_id = same[-1].id if same else None
    if (comparison, tracking_uid, earlier_id) != (nodule.review.comparison, nodule.tracking_uid, nodule.earlier_id):
        nodule = replace(nodule.reviewed(comparison=comparison), tracking_uid=tracking_uid, earlier_id=earlier_id)
    record.put(nodule)
    for sighting in own:
        _follow(case, sighting, nodule)
    return nodule


def remove_unmatched(case: Case, record: ScanRecord) -> None:
    """Remove the earlier scans' nodules that were made for a match that no longer exists."""
    for scan in record.earlier:
        if earlier := case.record(scan.scan_id):
            _remove_unmatched(case, earlier)


def sightings_of(nodules: Iterable[Nodule]) -> list[tuple[Nodule, Sighting]]:
    return [(each, seen) for each in nodules if each.review.comparison for seen in each.review.comparison.sightings]


def _remove_unmatched(case: Case, earlier: ScanRecord) -> None:
    used = {sighting.nodule_id for scan in case.scans for _, sighting in sightings_of(scan.nodules.values())}
    for nodule in list(earlier.nodules.values()):
        if nodule.id not in used and not is_own_mark(nodule):
            earlier.remove(nodule.id)


def _with_review(case: Case, sighting: Sighting) -> Sighting:
    record, earlier = case.record(sighting.scan_id), case.sighted(sighting)
    if record is None or earlier is None or sighting.measured is None:
        return sighting
    return replace(sighting, corrected=_corrected(earlier, sighting.measured), category=_category(record, earlier))


def _corrected(earlier: Nodule, measured: Measurement) -> Measurement | None:
    """Put what a reader gave on the earlier scan in the place of the model's values."""
    review = earlier.review
    readers = review.measurement
    if earlier.reader_outline or review.typed.keys() & {"long_mm", "short_mm", "volume_mm3"}:
        return readers
    if readers.is_solid_part_typed:
        measured = replace(measured, solid_mm=readers.solid_mm, is_solid_part_typed=True)
    elif not review.confirmed:
        return None
    return replace(measured, type=review.type, is_type_confirmed=review.confirmed)


def _category(record: ScanRecord, earlier: Nodule) -> Category | None:
    """Return the Lung-RADS category that the nodule had, if a reader has had it in that scan's advice."""
    if earlier.reported_category:
        return earlier.reported_category
    assessment = record.assessment(earlier) if earlier.status is Decision.ACCEPTED and is_own_mark(earlier) else None
    category = (assessment.advice[LUNG_RADS.key].category or "").removesuffix("S") if assessment else ""
    return next((each for each in Category if each.value == category), None)


def _older_history(case: Case, own: list[Sighting]) -> list[Sighting]:
    """Take over what the earliest scan's own comparison found on scans before it, which need not be open."""
    earliest = case.sighted(own[0]) if own and own[0].match in _SAME_NODULE else None
    if earliest is None or earliest.review.comparison is None:
        return []
    days = own[0].days
    return [
        replace(
            each,
            days=days and each.days and days + each.days,
            error=max(each.error, own[0].error),
            is_core_denser=each.is_core_denser or own[0].is_core_denser,
        )
        for each in earliest.review.comparison.sightings
        if all(each.scan_id != seen.scan_id for seen in own)
    ]


def _tracking_uid(case: Case, record: ScanRecord, nodule: Nodule, same: list[Nodule]) -> str:
    """Return the UID of the latest reviewed nodule that this one is, and never that of one which it is not."""
    if reviewed := [earlier for earlier in same if is_own_mark(earlier)]:
        return reviewed[-1].tracking_uid
    earlier_records = [case.record(scan.scan_id) for scan in record.earlier]
    others = [other for scan in earlier_records if scan for other in scan.nodules.values() if is_own_mark(other)]
    is_anothers = any(other.tracking_uid == nodule.tracking_uid for other in others)
    return tracking_uid_of(nodule.id) if is_anothers else nodule.tracking_uid


def _follow(case: Case, sighting: Sighting, nodule: Nodule) -> None:
    """Give a nodule that was made for a match the name, status and identity of today's."""
    record, earlier = case.record(sighting.scan_id), case.sighted(sighting)
    if record is None or earlier is None or is_own_mark(earlier):
        return
    is_sure = sighting.match in _SAME_NODULE
    status = nodule.status if is_sure else Decision.PROPOSED
    tracking_uid = nodule.tracking_uid if is_sure else tracking_uid_of(earlier.id)
    if (earlier.name, earlier.status, earlier.tracking_uid) != (nodule.name, status, tracking_uid):
        record.put(replace(earlier.reviewed(name=nodule.name), status=status, tracking_uid=tracking_uid))
