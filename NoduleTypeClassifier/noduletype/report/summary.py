"""What a report on a scan rests on: its nodules in order of importance, its advice, and what is still open."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from ..case import Decision, Review, ScanRecord
from ..errors import InputError
from ..guidelines import INPUTS, Advice, Assessment, Facts, Group, assess, parse_values, scan_advice
from ..guidelines.fleischner import MULTIPLE, SINGLE
from .change import Trend, reported_change
from .reported_nodule import ReportedNodule

_SOLITARY = "solitary"  # completes "Applies if ..."


class EarlierCt(NamedTuple):
    date: date | None
    days: int | None  # before this scan


@dataclass(frozen=True)
class ScanSummary:
    entries: list[ReportedNodule]  # the most important first
    deciding: list[ReportedNodule]  # the one that decides the next step, then any whose follow-up lasts longer
    advice: Advice | None  # of the scan; None where the report gives none
    refusal: str  # a sentence if no guideline is for this patient
    patient: dict[str, Any]  # the known inputs, by name
    left_out: list[str]  # names of the points at which the model sees no nodule
    errors: list[str]  # a sentence on each point that could not be analysed
    searched: bool  # by the software
    unreviewed: int  # marks of the search that are left out, as the reader has neither accepted nor rejected them
    is_draft: bool  # no reader has looked at the scan
    earlier_scans: Sequence[EarlierCt]  # those that the software compared it with
    series_number: int | None = None
    has_gaps: bool = False

    @classmethod
    def of_scan(cls, record: ScanRecord, preferred: str | None = None, *, draft: bool = False) -> ScanSummary:
        """Summarise a scan's accepted nodules. A `draft` is for a reader to check, and has the search's marks too."""
        if draft:
            marks = {each.id: replace(each, status=Decision.ACCEPTED) for each in record.with_status(Decision.PROPOSED)}
            record = replace(record, nodules={**record.nodules, **marks})
        summary = cls.of(
            record.reviews,
            record.facts,
            preferred,
            searched=record.search is not None,
            unreviewed=len(record.with_status(Decision.PROPOSED)),
            draft=draft,
            earlier_scans=[EarlierCt(scan.date, scan.days) for scan in record.earlier],
        )
        return replace(
            summary,
            series_number=record.source.series_number if record.source else None,
            has_gaps=bool(record.gaps),
        )

    @classmethod
    def of(
        cls,
        reviews: Sequence[Review],
        patient: Mapping[str, object],
        preferred: str | None = None,
        *,
        searched: bool = False,
        unreviewed: int = 0,
        draft: bool = False,
        earlier_scans: Sequence[EarlierCt] = (),
    ) -> ScanSummary:
        """Summarise a list of nodules. Raises InputError for values that contradict each other."""
        points = [(_name(review, number), review) for number, review in enumerate(reviews, 1)]
        errors = [f"{name} could not be analysed: {review.problem}" for name, review in points if is_error(review)]
        points = [(name, review) for name, review in points if not is_error(review)]
        left_out = [name for name, review in points if not review.is_reported]
        known = {name: value for name, value in parse_values(patient).items() if INPUTS[name].group is Group.PATIENT}
        count = sum(review.is_counted for review in reviews)
        entries = []
        for name, review in points:
            if review.is_reported:
                assessment = _assessed(name, review, known, count)
                change = reported_change(review, assessment, bool(earlier_scans))
                entries.append(ReportedNodule(name, review, assessment, assessment.lead(preferred), change))

        is_complete = not (errors or left_out or unreviewed or draft)  # only a reader says that there is no other
        assessments = [entry.assessment for entry in entries]
        if is_complete and (index := _solitary(entries)) is not None:
            assessments[index] = _as_solitary(entries[index].review, known)
            entries[index] = replace(entries[index], advice=assessments[index].lead(preferred))

        # A scan without nodules is advised like one whose only nodule has gone.
        as_negative = assess(Facts.of({**known, "resolved": True}, confirmed=True))
        advice, deciding = None, []
        if whole := scan_advice(assessments, preferred, [entry.name for entry in entries]):
            advice = whole.advice
            deciding = [entries[index] for index in (whole.index, whole.prolonging) if index is not None]
            entries = [entries[index] for index in whole.order]
        elif is_complete:
            advice = as_negative.lead(preferred)
        refusal = as_negative.refusal
        searched = searched or unreviewed > 0
        advice = None if refusal else advice
        return cls(
            entries, deciding, advice, refusal, known, left_out, errors, searched, unreviewed, draft, earlier_scans
        )

    @property
    def lists_marks(self) -> bool:
        """Whether this is a search's draft, which is for a radiologist to check and not for the patient."""
        return self.is_draft and self.searched

    @property
    def takes_as_solitary(self) -> bool:
        """Whether the advice holds only if the scan has no other nodule, which nobody has vouched for."""
        return self.advice is not None and self.advice.assumes.startswith(_SOLITARY)

    @property
    def without_nodules(self) -> str:
        """What is said in place of the nodules when there is none."""
        if self.unreviewed:
            return "No nodule has been accepted."
        if self.left_out or self.errors:
            return "No nodule was measured at the marked points."
        return "The search found no lung nodule." if self.is_draft else "No lung nodule."


def is_error(review: Review) -> bool:
    """Whether the model failed at a point, and the reader has not described a nodule there by hand either."""
    return bool(review.problem) and not (review.model_type or review.confirmed or review.typed or review.outline_size)


def _solitary(entries: Sequence[ReportedNodule]) -> int | None:
    """Find the only nodule that counts, if its advice has one row for a single nodule and another for several."""
    counting = [
        index
        for index, entry in enumerate(entries)
        if entry.trend is not Trend.RESOLVED and (entry.review.is_counted or not entry.review.confirmed)
    ]
    if len(counting) != 1:
        return None
    conditions = {follow_up.condition for follow_up in entries[counting[0]].advice.follow_ups}
    return counting[0] if {SINGLE, MULTIPLE} <= conditions else None


def _as_solitary(review: Review, patient: Mapping[str, object]) -> Assessment:
    """Assess a nodule as the only one, and make that a condition of its advice."""
    alone = review.assess({**patient, "count": 1})
    advice = {
        key: replace(each, assumes=", ".join(filter(None, (_SOLITARY, each.assumes))))
        for key, each in alone.advice.items()
    }
    return replace(alone, advice=advice)


def _name(review: Review, number: int) -> str:
    """Name a nodule so that the name can stand in a sentence, as a bare number cannot."""
    name = " ".join(str(review.name or "").split()) or str(number)
    return f"Nodule {name}" if name.isdecimal() else name


def _assessed(name: str, review: Review, patient: Mapping[str, object], marked_count: int) -> Assessment:
    try:
        return review.assess(patient, marked_count)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
