"""The open scan's comparison with earlier ones: choosing them, keeping every nodule matched, and the reader's word."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noduletype.base.geometry import Point
from noduletype.case import Case, Decision, EarlierScan, Nodule, Place, Review, Sighting
from noduletype.case.place import is_same_point
from noduletype.compare import Comparer, OtherPatientError, Visit, days_between, forget, is_own_mark, refresh
from noduletype.compare.visits import require_same_patient
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.pacs import read_review

from .drafts import Drafts
from .earlier_cts import sourceOf
from .history import History
from .job import Job
from .tracker import Tracker

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer

# Parameters of the record's node
_SHOWN, _FOLLOWED, _SAME_PATIENT = "shownEarlier", "followed", "samePatient"


@dataclass(frozen=True)
class Request:
    """An earlier scan that is to be compared with, or to be compared with again."""

    tracker: Tracker
    days: int | None = None
    results: Sequence[Path] = ()  # our SR and SEG on it
    needsDays: bool = False
    isDoubted: bool = False  # it seems to be another patient's, and waits for the reader to insist
    isInsisted: bool = False


class Comparing:
    def __init__(self, tracker: Tracker, history: History, trackers: Callable[[], Sequence[Tracker]]) -> None:
        """`trackers` lists every scan of the scene that has a record."""
        self._tracker, self._stored, self._history, self._trackers = tracker, tracker.stored, history, trackers
        self.request: Request | None = None
        self.problem = ""
        self._job: Job | None = None
        self._served: Request | None = None  # by that job
        self._bases = {nodule.id: _basis(nodule) for nodule in self._stored.record.nodules.values()}
        self._tried: dict[str, Nodule] = {}  # as each was after its last match
        self._carriers: dict[str, Nodule] = {}  # the earlier nodules made for a match, which Undo may need again
        self._refreshed: list[Any] = []
        self._checkedScans: list[Scan] = []
        self._isRegistered = True

    @property
    def scans(self) -> tuple[EarlierScan, ...]:
        return self._stored.record.earlier

    @property
    def earlier(self) -> dict[str, Tracker]:
        """The earlier scans whose voxels are in the scene, by their record's ID, earliest first."""
        return {scanId: tracker for scanId, tracker in self._withRecords().items() if _isReadable(tracker)}

    @property
    def case(self) -> Case:
        return Case([*(tracker.stored.record for tracker in self._withRecords().values()), self._stored.record])

    @property
    def shown(self) -> EarlierScan | None:
        """The earlier scan that stands beside today's: the last, unless the reader has chosen another."""
        earlier = self.earlier
        present = [scan for scan in self.scans[::-1] if scan.scan_id in earlier]
        chosen = [scan for scan in present if scan.scan_id == self._stored.node.GetParameter(_SHOWN)]
        return next(iter(chosen or present), None)

    @property
    def isComplete(self) -> bool:
        """Whether there are earlier scans, and all are in the scene as they were registered. Matching needs that."""
        return bool(self.scans) and len(self.earlier) == len(self.scans) and self._isRegistered

    @property
    def unmatched(self) -> list[Nodule]:
        """The nodules that are new, or have changed since they were matched."""
        if not self.isComplete:
            return []
        case = self.case
        return [nodule for nodule in self._stored.record.nodules.values() if self._isDue(nodule, case)]

    def sighting(self, nodule: Nodule | None, scanId: str) -> Sighting | None:
        comparison = nodule.review.comparison if nodule else None
        return next((each for each in comparison.sightings if each.scan_id == scanId), None) if comparison else None

    # Choosing

    def add(self, tracker: Tracker, days: int | None = None, results: Sequence[Path] = ()) -> None:
        """Ask for a comparison with one more scan. It starts once nothing in `request` waits for the reader."""
        needsDays = days is None and days_between(tracker.stored.record, self._stored.record) is None
        self.request, self.problem = Request(tracker, days, results, needsDays), ""
        if not self._isInsistedOn(tracker):
            try:
                require_same_patient(*(_identified(each) for each in (self._tracker, tracker)))
            except OtherPatientError as error:
                self._fail(error)

    def insist(self) -> None:
        """Compare although the scans seem to be of two patients."""
        if self.request:
            self.request, self.problem = replace(self.request, isDoubted=False, isInsisted=True), ""

    def setDays(self, days: int | None) -> None:
        """Give the interval of the requested scan or else of the shown one. Without it there is no doubling time."""
        if self.request:
            self.request = replace(self.request, days=days, needsDays=False)
        elif days and (shown := self.shown) and days != shown.days:
            self.request = Request(self.earlier[shown.scan_id], days)
        if not (self.request and self.request.isDoubted):
            self.problem = ""

    def dropRequest(self) -> None:
        if self._job:
            self._job.cancel()
        self.request, self.problem = None, ""

    def remove(self, scanId: str) -> None:
        """Stop comparing with one scan. It stays in the scene, with its own review."""
        self.dropRequest()
        drafts = Drafts(self._tracker, list(self._withRecords().values()))
        forget(drafts.case, drafts.records[self._tracker], scanId)
        drafts.write()
        self._remember(_FOLLOWED, self._marksOnEarlier() & self._recall(_FOLLOWED))

    def show(self, scanId: str) -> None:
        self._stored.node.SetParameter(_SHOWN, scanId)

    # Keeping up

    def sync(self) -> None:
        """Take in changes to the earlier reviews, the dates and the voxels. This needs no model."""
        if self.request and self.request.tracker.stored.volumeNode is None:
            self.dropRequest()
        if self._state() != self._refreshed:
            drafts = Drafts(self._tracker, list(self._withRecords().values()))
            self._restoreCarriers(drafts)
            refresh(drafts.case, drafts.records[self._tracker])
            drafts.write()
            self._refreshed = self._state()
        self._checkEarlierScans()

    def matchNow(self, nodule: Nodule, analyzer: Analyzer) -> None:
        drafts = self._drafts()
        self._tried[nodule.id], self._bases[nodule.id] = nodule, _basis(nodule)  # a failure must not repeat for ever
        try:
            self._comparer(analyzer, drafts).match(nodule.id)
        except InputError as error:
            self.problem = str(error)
        else:
            self._take(drafts)

    def nextJob(self, analyzer: Analyzer, *, isPaused: bool) -> Job | None:
        """Start what is due: the requested comparison or, unless the reader has paused that, the unmatched nodules."""
        request = self.request
        if request and not (request.needsDays or request.isDoubted):
            self._job, self._served = self._compareInJob(request, analyzer), request
            return self._job
        waiting = [] if isPaused else self.unmatched
        return self._matchInJob(waiting, analyzer) if waiting else None

    def endJob(self, job: Job) -> bool:
        """Tell whether a job that has ended was a requested comparison. If it was cancelled, so is the request."""
        if job is self._job and self.request is self._served:
            self.request = None
        return job is self._job

    # The reader's word

    def markEarlier(self, pointLps: Point, scanId: str, analyzer: Analyzer) -> Nodule | None:
        """Mark a nodule on an earlier scan, and return today's: the same one, or the place from which it has gone."""
        tracker, drafts = self.earlier[scanId], self._drafts()
        record, known = drafts.records[tracker], set(self._stored.record.nodules)
        tracker.scan.require_inside(pointLps)
        mark = record.nodule_at(pointLps, (Decision.ACCEPTED, Decision.PROPOSED))
        if mark is None:
            mark = Nodule(tracker.placeAt(pointLps), Review()).with_finding(analyzer.analyze(tracker.scan, pointLps))
            if not mark.review.is_nodule:
                raise InputError("The model sees no nodule there. To match a nodule to that place, press Match.")
            mark = record.nodule_at(mark.center_lps, (Decision.ACCEPTED, Decision.PROPOSED)) or mark
        isNewMark = mark.id not in record.nodules
        record.put(mark)
        today = self._comparer(analyzer, drafts).follow(mark.id, scanId)
        if today is None:
            raise InputError("This nodule had already gone on the last earlier CT.")
        if today.id not in known:
            drafts.records[self._tracker].put(replace(today.reviewed(name=""), status=Decision.ACCEPTED))

        def unmark() -> None:
            if isNewMark and mark and (stored := tracker.stored.record.nodules.get(mark.id)):
                tracker.remove(stored)

        with self._history.step("the mark on the earlier CT", onUndo=unmark):
            self._take(drafts)
        self._remember(_FOLLOWED, self._recall(_FOLLOWED) | {mark.id})
        return self._stored.record.nodules.get(today.id)

    def decide(self, title: str, analyzer: Analyzer, act: Callable[[Comparer], object]) -> None:
        """Make, break or confirm a match, as one step for Undo."""
        drafts = self._drafts()
        act(self._comparer(analyzer, drafts))
        with self._history.step(title):
            self._take(drafts)

    def _compareInJob(self, request: Request, analyzer: Analyzer) -> Job:
        trackers = [*(each for each in self.earlier.values() if each is not request.tracker), request.tracker]
        for tracker in trackers:
            tracker.sync()
        drafts = Drafts(self._tracker, list({*trackers, *self._withRecords().values()}))
        now = Visit(drafts.records[self._tracker], self._tracker.scan)
        visits = [Visit(drafts.records[tracker], tracker.scan) for tracker in trackers]
        visits[-1] = replace(visits[-1], days=request.days)
        isSamePatient = request.isInsisted or self._isInsistedOn(request.tracker)
        # The reader may have deleted what an earlier run found today for these, and it must not come back.
        accounted = self._recall(_FOLLOWED)
        remark = ""

        def work(job: Job) -> InputError | None:
            nonlocal remark
            try:
                _takeResults(visits[-1], request.results, analyzer)
            except InputError as error:
                remark = f"Compared without that CT's exported review. {error}"
            try:
                for visit in visits:
                    _analyzePending(visit, analyzer)
                known = set(now.record.nodules)
                Comparer(analyzer, now, visits, same_patient=isSamePatient).run(job.report)
                for nodule in list(now.record.nodules.values()):
                    if nodule.id not in known and nodule.earlier_id in accounted:
                        now.record.remove(nodule.id)
            except InputError as error:
                return error
            return None

        def take(error: InputError | None) -> None:
            if self.request is not request:
                return
            if error:
                self._fail(error)
                return
            self.request, self.problem, self._checkedScans = None, remark, []
            self._take(drafts)
            self._remember(_FOLLOWED, self._marksOnEarlier())
            if isSamePatient:
                self._remember(_SAME_PATIENT, self._recall(_SAME_PATIENT) | {request.tracker.stored.record.id})
            self.show(request.tracker.stored.record.id if len(trackers) == 1 else "")

        return Job("Comparing", work, take)

    def _matchInJob(self, nodules: Sequence[Nodule], analyzer: Analyzer) -> Job | None:
        drafts, scans = self._drafts(), self.scans
        try:
            comparer = self._comparer(analyzer, drafts)
        except InputError as error:
            self.problem = str(error)
            return None

        def work(job: Job) -> None:
            for index, nodule in enumerate(nodules):
                job.report(index, len(nodules))
                comparer.match(nodule.id)

        def take(_: None) -> None:
            if self.scans == scans:
                self._take(drafts, nodules)

        return Job("Matching nodules", work, take)

    def _fail(self, error: InputError) -> None:
        self.problem = str(error)
        if self.request and isinstance(error, OtherPatientError):
            self.request = replace(self.request, isDoubted=True)
        else:
            self.request = None

    def _drafts(self) -> Drafts:
        if not self.isComplete:
            raise InputError("An earlier CT has been moved or has left the scene. Choose it again, or remove it.")
        return Drafts(self._tracker, list(self.earlier.values()))

    def _comparer(self, analyzer: Analyzer, drafts: Drafts) -> Comparer:
        *earlier, now = (Visit(record, tracker.scan) for tracker, record in drafts.records.items())
        return Comparer(analyzer, now, earlier, same_patient=True)

    def _take(self, drafts: Drafts, asked: Sequence[Nodule] = ()) -> None:
        written = drafts.write()
        for nodule in (*asked, *written):
            self._tried[nodule.id], self._bases[nodule.id] = nodule, _basis(nodule)

    def _isDue(self, nodule: Nodule, case: Case) -> bool:
        if nodule.review.finding is None or nodule.status is Decision.REJECTED:
            return False
        basis = self._bases.get(nodule.id)
        if basis is None or any(then is not now for then, now in zip(basis, _basis(nodule))):
            return True
        sightings = [self.sighting(nodule, scan.scan_id) for scan in self.scans]
        return self._tried.get(nodule.id) is not nodule and not all(each and _holds(each, case) for each in sightings)

    def _checkEarlierScans(self) -> None:
        """Compare again if a scan has been moved or replaced, or an earlier one has marks that were not looked for."""
        earlier = self.earlier
        scans = [tracker.scan for tracker in (self._tracker, *earlier.values())]
        if not earlier or list(map(id, scans)) == list(map(id, self._checkedScans)):
            return
        self._checkedScans = scans
        self._isRegistered = all(
            sample.has_voxels_of(Place.in_scan(voxels, sample.click_lps))
            for scan in self.scans
            if scan.scan_id in earlier
            for sample, voxels in zip(scan.samples, (scans[0], earlier[scan.scan_id].scan))
        )
        isOutdated = not self._isRegistered or self._marksOnEarlier() - self._recall(_FOLLOWED)
        if isOutdated and self.request is None and len(earlier) == len(self.scans):
            self.request = Request(earlier[self.scans[-1].scan_id])

    def _restoreCarriers(self, drafts: Drafts) -> None:
        for scanId, tracker in self._withRecords().items():
            record = drafts.records[tracker]
            self._carriers.update({key: each for key, each in record.nodules.items() if not is_own_mark(each)})
            for nodule in self._stored.record.nodules.values():
                sighting = self.sighting(nodule, scanId)
                carrier = self._carriers.get(sighting.nodule_id or "") if sighting else None
                if carrier and carrier.id not in record.nodules:
                    record.put(carrier)

    def _withRecords(self) -> dict[str, Tracker]:
        if not self.scans:
            return {}
        # A scene that was imported twice has each record twice. Its copy is the one nearest to today's in the list.
        trackers = list(self._trackers())
        position = trackers.index(self._tracker) if self._tracker in trackers else 0
        nearestLast = sorted(trackers, key=lambda each: -abs(trackers.index(each) - position))
        byId = {tracker.stored.record.id: tracker for tracker in nearestLast}
        return {scan.scan_id: byId[scan.scan_id] for scan in self.scans if scan.scan_id in byId}

    def _state(self) -> list[Any]:
        return [(record.earlier, record.facts, *record.nodules.values()) for record in self.case.scans]

    def _marksOnEarlier(self) -> set[str]:
        records = (tracker.stored.record for tracker in self._withRecords().values())
        return {nodule.id for record in records for nodule in record.accepted if is_own_mark(nodule)}

    def _isInsistedOn(self, tracker: Tracker) -> bool:
        return tracker.stored.record.id in self._recall(_SAME_PATIENT)

    def _recall(self, name: str) -> set[str]:
        return set(json.loads(self._stored.node.GetParameter(name) or "[]"))

    def _remember(self, name: str, ids: set[str]) -> None:
        self._stored.node.SetParameter(name, json.dumps(sorted(ids)))


def _basis(nodule: Nodule) -> tuple[object, ...]:
    """Return what a nodule's match rests on."""
    return nodule.review.finding, nodule.review.is_nodule, nodule.reader_outline


def _holds(sighting: Sighting, case: Case) -> bool:
    """Tell whether the earlier scan's record still has the nodule where it was sighted."""
    earlier = case.sighted(sighting)
    return is_same_point(earlier.center_lps, sighting.point_lps) if earlier else sighting.nodule_id is None


def _isReadable(tracker: Tracker) -> bool:
    try:
        return tracker.scan is not None
    except InputError:
        return False


def _identified(tracker: Tracker) -> Visit:
    stored = tracker.stored
    source, sex = sourceOf(stored.volumeNode, stored.record), stored.record.header_facts.get("sex")
    return Visit(stored.record, replace(tracker.scan, source=source, sex=sex and sex.value))


def _takeResults(visit: Visit, files: Sequence[Path], analyzer: Analyzer) -> None:
    """Give a scan that nobody has reviewed in this scene the review that was exported on it."""
    if files and not any(map(is_own_mark, visit.record.nodules.values())):
        reviewed = read_review(files, visit.scan, analyzer)
        for name, value in reviewed.typed_facts.items():
            visit.record.set_fact(name, value)
        for nodule in reviewed.nodules.values():
            visit.record.put(nodule)


def _analyzePending(visit: Visit, analyzer: Analyzer) -> None:
    for nodule in list(visit.record.nodules.values()):
        if nodule.is_pending:
            with suppress(InputError):  # it is reported when that scan is opened
                visit.record.put(nodule.with_finding(analyzer.analyze(visit.scan, nodule.place.click_lps)))
