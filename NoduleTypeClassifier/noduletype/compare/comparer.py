"""Compares the nodules of today's scan with one or more earlier scans, and takes the reader's corrections."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..base.geometry import Point, as_point
from ..case import Case, Decision, EarlierScan, Match, Nodule, Origin, Place, Registration, Review, Sighting, outlines
from ..errors import InputError
from .links import forget, is_own_mark, link, remove_unmatched, sightings_of
from .lung_registration import register
from .measuring import remeasure
from .presence import Look, look_for, nodule_at
from .visits import OtherPatientError, Visit, date_of, days_between, in_order, require_same_patient

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

OnProgress = Callable[[int, int], None]

LEAST_AGREEMENT = 0.55  # of the lungs' vessels in two scans of one patient
_REGISTERING_PERCENT = 60


def _no_progress(done: int, total: int) -> None:
    pass


class Comparer:
    """Works on the visits' records in place. In a thread, give it copies, and keep them once it has finished.

    It is cheap to make: a registration is stored in today's record, and is used again while the voxels are the same.
    Raises InputError for scans that have no order and, unless `same_patient` is set, OtherPatientError.
    """

    def __init__(self, analyzer: Analyzer, now: Visit, earlier: Sequence[Visit], *, same_patient: bool = False) -> None:
        self._analyzer, self._same_patient = analyzer, same_patient
        self.now = now
        self.earlier = in_order(now, [self._with_stored_days(visit) for visit in earlier])
        self.case = Case([*(visit.record for visit in self.earlier), now.record])
        for visit in self.earlier:
            if not same_patient and self._stored(visit) is None:
                require_same_patient(now, visit)

    def run(self, progress: OnProgress = _no_progress) -> None:
        """Register the scans, match today's nodules, and look today for those that the earlier scans have marked.

        `progress` is called with the percentage done and 100, and may raise to cancel.
        """
        self.register(lambda done, total: progress(_REGISTERING_PERCENT * done // total, 100))
        todays = [nodule for nodule in self.now.record.nodules.values() if nodule.status is not Decision.REJECTED]
        theirs = [(visit, nodule) for visit in self.earlier[::-1] for nodule in _followed(visit)]
        for done in range(len(todays) + len(theirs)):
            progress(_REGISTERING_PERCENT + (100 - _REGISTERING_PERCENT) * done // (len(todays) + len(theirs)), 100)
            if done < len(todays):
                self.match(todays[done].id)
            else:
                visit, nodule = theirs[done - len(todays)]
                self.follow(nodule.id, visit.record.id)
        progress(100, 100)

    def register(self, progress: OnProgress = _no_progress) -> None:
        """Make these the scans that today's is compared with, and register those that are not registered yet."""
        scans = []
        for number, visit in enumerate(self.earlier):

            def report(done: int, total: int, number: int = number) -> None:
                progress(number * total + done, len(self.earlier) * total)

            stored = self._stored(visit)
            registration = stored.registration if stored else self._registered(visit, report)
            samples = stored.samples if stored else (_sample(self.now), _sample(visit))
            # Dates that contradict the given interval, or are alike, are an anonymiser's.
            is_dated = date_of(self.now.record) is None or visit.days == days_between(visit.record, self.now.record)
            date = date_of(visit.record) if is_dated and date_of(visit.record) != date_of(self.now.record) else None
            scans.append(EarlierScan(visit.record.id, date, visit.days, registration, samples))
        for scan in self.now.record.earlier:
            if all(scan.scan_id != visit.record.id for visit in self.earlier):
                forget(self.case, self.now.record, scan.scan_id)
        self.now.record.earlier = tuple(scans)

    def match(self, nodule_id: str) -> Nodule:
        """Look for one of today's nodules on each earlier scan. What the reader decided is only measured again."""
        nodule = self.now.record.nodules[nodule_id]
        if nodule.review.finding is None:
            return nodule
        decided = {seen.scan_id: seen for _, seen in sightings_of([nodule]) if seen.by_reader}
        sightings = []
        for visit in self.earlier[::-1]:
            if sighting := decided.get(visit.record.id):
                sightings.append(self._as_decided(nodule, visit, sighting))
            else:
                nodule, sighting = self._sight(nodule, visit)
                sightings.append(sighting)
        return self._store(nodule, sightings)

    def follow(self, earlier_nodule_id: str, scan_id: str | None = None) -> Nodule | None:
        """Return today's nodule for one of an earlier scan, adding it if nobody has marked it, even if it is gone.

        Returns None for a nodule that had already gone on the last earlier scan.
        """
        visit, record = self._visit(scan_id), self.now.record
        for nodule, sighting in sightings_of(record.nodules.values()):
            if sighting.nodule_id == earlier_nodule_id and nodule.status is not Decision.REJECTED:
                return nodule
        earlier = visit.record.nodules[earlier_nodule_id]
        look = look_for(self._analyzer, earlier, visit.scan, self.now, self._registration(visit).to_now)
        if look.nodule and look.nodule.id in record.nodules:
            if look.nodule.status is Decision.REJECTED and not look.doubt:
                return look.nodule  # the reader has seen it today
            look = Look(look.place_lps, doubt="Today's nodule at its place is matched otherwise.")
        nodule = look.nodule if look.nodule and not look.doubt else self._without_nodule(look.place_lps)
        nodule = replace(nodule.reviewed(name=self._free_name(earlier.name)), status=earlier.status)
        sightings = [self._sighting(nodule, visit, Look(earlier.center_lps, earlier, look.doubt))]
        sightings += [self._sight(nodule, other)[1] for other in self.earlier if other is not visit]
        nodule = self._store(nodule, sightings)
        if nodule.review.is_reported:
            return nodule
        record.remove(nodule.id)
        remove_unmatched(self.case, record)
        return None

    def set_match(self, nodule_id: str, earlier_point_lps: Point, scan_id: str | None = None) -> Nodule:
        """Make or move a match: the reader says that this nodule is the one at a point of an earlier scan."""
        visit = self._visit(scan_id)
        visit.scan.require_inside(earlier_point_lps)
        earlier = nodule_at(self._analyzer, visit, earlier_point_lps)
        earlier = self._kept(visit, earlier if earlier.review.is_nodule else earlier.reviewed(insisted=True))
        for other, sighting in sightings_of(self.now.record.nodules.values()):
            if other.id != nodule_id and sighting.nodule_id == earlier.id and other.review.is_missing:
                self.now.record.remove(other.id)  # it was not gone after all
        nodule = self.now.record.nodules[nodule_id]
        return self._decide(nodule, self._sighting(nodule, visit, Look(earlier.center_lps, earlier)))

    def break_match(self, nodule_id: str, scan_id: str | None = None) -> Nodule:
        """The reader says that an earlier scan does not have this nodule. On the last scan, that makes it new."""
        visit, nodule = self._visit(scan_id), self.now.record.nodules[nodule_id]
        if not nodule.review.is_nodule:
            raise InputError("There is no nodule here today, so it cannot be new.")
        earlier = next((self.case.sighted(seen) for seen in self._sightings_on(nodule, visit)), None)
        place_lps = as_point(self._registration(visit).to_earlier(nodule.center_lps))
        nodule = self._decide(nodule, Sighting(visit.record.id, Match.NEW, place_lps))
        if earlier and earlier in _followed(visit):
            self.follow(earlier.id, visit.record.id)  # it must not drop out of the follow-up unseen
        return nodule

    def confirm(self, nodule_id: str, scan_id: str | None = None) -> Nodule:
        """The reader agrees with what is shown. An unsure match becomes matched, new or resolved accordingly."""
        visit, nodule = self._visit(scan_id), self.now.record.nodules[nodule_id]
        for sighting in self._sightings_on(nodule, visit):
            return self._decide(nodule, self._as_decided(nodule, visit, sighting))
        raise InputError("This nodule has not been compared with that scan yet.")

    def _sight(self, nodule: Nodule, visit: Visit) -> tuple[Nodule, Sighting]:
        """Look at a nodule's place on one scan. Today's counts as a nodule if it has the opacity of an earlier one."""
        registration = self._registration(visit)
        look = look_for(self._analyzer, nodule, self.now.scan, visit, registration.to_earlier)
        if not nodule.review.is_nodule:
            # A nodule that is listed for being on that scan stays listed, whatever the model sees at its place.
            listed = (self.case.sighted(seen) for seen in self._sightings_on(nodule, visit))
            if earlier := next((each for each in listed if each and is_own_mark(each)), look.nodule):
                back = look_for(self._analyzer, earlier, visit.scan, self.now, registration.to_now)
                look = Look(earlier.center_lps, earlier, back.doubt)
                if back.nodule and back.nodule.covers(nodule.center_lps) and nodule.outline.mask_kji.any():
                    nodule = nodule.reviewed(insisted=True)
                elif back.nodule:
                    look = replace(look, doubt="A nodule like it lies beside this point.")
        return nodule, self._sighting(nodule, visit, look)

    def _sighting(self, nodule: Nodule, visit: Visit, look: Look) -> Sighting:
        is_there_today, doubt = nodule.review.is_nodule, look.doubt
        click_lps = look.place_lps
        if is_there_today or look.nodule is None:
            click, center = self._registration(visit).to_earlier([nodule.place.click_lps, nodule.center_lps])
            click_lps = as_point(look.place_lps + click - center)
        if look.has_opacity:
            return Sighting(visit.record.id, Match.MATCHED, look.place_lps, click_lps=click_lps)
        if look.nodule is None:
            doubt = doubt or ("" if is_there_today else "The model sees no nodule here on either scan.")
            match = Match.UNSURE if doubt else Match.NEW
            return Sighting(visit.record.id, match, look.place_lps, click_lps=click_lps, doubt=doubt)
        earlier = self._kept(visit, look.nodule)
        if earlier.status is Decision.REJECTED and is_own_mark(earlier):
            doubt = doubt or "The reader of that scan rejected the mark at this place."
        measured = remeasure(self._analyzer, nodule, self.now.scan, earlier, visit.scan, look.place_lps)
        return Sighting(
            visit.record.id,
            Match.UNSURE if doubt else Match.MATCHED if is_there_today else Match.RESOLVED,
            earlier.center_lps,
            nodule_id=earlier.id,
            measured=measured.measurement,
            error=measured.error,
            is_adjusted=measured.is_adjusted,
            is_core_denser=measured.is_core_denser,
            click_lps=click_lps,
            doubt=doubt,
        )

    def _as_decided(self, nodule: Nodule, visit: Visit, sighting: Sighting) -> Sighting:
        """Take a sighting without doubt, and measure it again."""
        if earlier := self.case.sighted(sighting):
            sighting = self._sighting(nodule, visit, Look(earlier.center_lps, earlier))
        if sighting.measured is None:
            match = Match.NEW if nodule.review.is_nodule else Match.UNSURE
        else:
            match = Match.MATCHED if nodule.review.is_nodule else Match.RESOLVED
        return replace(sighting, match=match, by_reader=True, doubt=sighting.doubt if match is Match.UNSURE else "")

    def _decide(self, nodule: Nodule, sighting: Sighting) -> Nodule:
        match = sighting.match
        if match is Match.UNSURE and sighting.measured:
            match = Match.MATCHED if nodule.review.is_nodule else Match.RESOLVED
        others = [seen for _, seen in sightings_of([nodule]) if seen.scan_id != sighting.scan_id]
        return self._store(nodule, [*others, replace(sighting, match=match, by_reader=True, doubt="")])

    def _store(self, nodule: Nodule, sightings: list[Sighting]) -> Nodule:
        """Store a nodule's sightings. Where two nodules claim one earlier nodule, only a reader's claim stands."""
        record = self.now.record
        claims = {seen.nodule_id for seen in sightings if seen.match is Match.MATCHED}
        contested = set()
        for other, seen in sightings_of(record.nodules.values()):
            if other.id == nodule.id or seen.nodule_id not in claims or other.status is Decision.REJECTED:
                continue
            if other.review.is_nodule and not other.covers(nodule.center_lps):
                contested.add(seen.nodule_id)
                current = record.nodules[other.id]
                link(self.case, record, current, _doubted([each for _, each in sightings_of([current])], contested))
        nodule = link(self.case, record, nodule, _doubted(sightings, contested))
        remove_unmatched(self.case, record)
        return nodule

    def _kept(self, visit: Visit, earlier: Nodule) -> Nodule:
        """Return an earlier nodule as its record has it, after adding it if the record has none at that place."""
        if earlier.id in visit.record.nodules:
            return earlier
        known = visit.record.nodule_at(earlier.center_lps, tuple(Decision))
        if known is None or not earlier.covers(known.center_lps):
            visit.record.put(earlier)
            return earlier
        return known

    def _without_nodule(self, point_lps: Point) -> Nodule:
        """Mark a place of today's scan at which nothing is to be outlined, or the nearest that the scan has."""
        scan = self.now.scan
        point_lps = as_point(np.clip(point_lps, *scan.bounds_lps))
        middle_lps = scan.bounds_lps.mean(0)
        while not scan.contains(point_lps):  # the box round an oblique scan is larger than the scan
            point_lps = as_point(0.98 * np.array(point_lps) + 0.02 * middle_lps)
        finding = self._analyzer.analyze(scan, point_lps)
        finding = replace(finding, is_nodule=False, center_lps=point_lps, size=None, outline=outlines.EMPTY)
        return Nodule(Place.in_scan(scan, point_lps), Review(), origin=Origin.MATCHED).with_finding(finding)

    def _free_name(self, name: str) -> str:
        taken = {nodule.name for nodule in self.now.record.nodules.values()}
        candidates = (name, *(f"E{number}" for number in range(1, len(taken) + 2)))
        return next(candidate for candidate in candidates if candidate and candidate not in taken)

    def _registered(self, visit: Visit, progress: OnProgress) -> Registration:
        progress(0, 1)
        lungs, earlier_lungs = self._analyzer.lungs(self.now.scan), self._analyzer.lungs(visit.scan)
        registration, agreement = register(self.now.scan, visit.scan, lungs, earlier_lungs, progress)
        if agreement is not None and agreement < LEAST_AGREEMENT and not self._same_patient:
            raise OtherPatientError("The earlier scan seems to be of another patient: the lungs' vessels differ.")
        return registration

    def _registration(self, visit: Visit) -> Registration:
        if all(scan.scan_id != visit.record.id for scan in self.now.record.earlier):
            self.register()
        return next(scan.registration for scan in self.now.record.earlier if scan.scan_id == visit.record.id)

    def _stored(self, visit: Visit) -> EarlierScan | None:
        """Return what today's record has of an earlier scan, unless either scan has been moved or replaced since."""
        for scan in self.now.record.earlier:
            if scan.scan_id == visit.record.id:
                pairs = zip(scan.samples, (self.now.scan, visit.scan))
                if all(sample.has_voxels_of(Place.in_scan(voxels, sample.click_lps)) for sample, voxels in pairs):
                    return scan
        return None

    def _with_stored_days(self, visit: Visit) -> Visit:
        """Keep an interval that was once given in the place of dates."""
        given = (scan.days for scan in self.now.record.earlier if scan.scan_id == visit.record.id and not scan.date)
        return replace(visit, days=next(given, None)) if visit.days is None else visit

    def _visit(self, scan_id: str | None) -> Visit:
        """Return an earlier visit by its record's ID, or the last one."""
        return next(visit for visit in self.earlier[::-1] if scan_id in (None, visit.record.id))

    @staticmethod
    def _sightings_on(nodule: Nodule, visit: Visit) -> list[Sighting]:
        return [seen for _, seen in sightings_of([nodule]) if seen.scan_id == visit.record.id]


def _followed(visit: Visit) -> list[Nodule]:
    """List an earlier scan's nodules that must be accounted for today. A proposal needs both networks' word."""
    return [
        nodule
        for nodule in visit.record.nodules.values()
        if nodule.review.finding and nodule.review.is_nodule and is_own_mark(nodule)
        if nodule.status is Decision.ACCEPTED or (nodule.status is Decision.PROPOSED and not nodule.review.insisted)
    ]


def _doubted(sightings: list[Sighting], nodule_ids: set[str | None]) -> list[Sighting]:
    doubt = "Two of today's nodules are matched to the same earlier one."
    return [
        replace(each, match=Match.UNSURE, doubt=doubt) if each.nodule_id in nodule_ids and not each.by_reader else each
        for each in sightings
    ]


def _sample(visit: Visit) -> Place:
    return Place.in_scan(visit.scan, as_point(visit.scan.bounds_lps.mean(0)))
