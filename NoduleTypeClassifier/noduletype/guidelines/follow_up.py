"""What is done for the patient, as data, and the sentence that says it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from typing import Any

DAYS_PER_MONTH = 365.25 / 12


class Urgency(IntEnum):
    """How much follow-up a piece of advice asks for. It orders nodules, and can colour a label."""

    NONE = 0
    OPTIONAL_CT = 1
    CT_12_MONTHS = 2
    CT_6_TO_12_MONTHS = 3
    CT_6_MONTHS = 4
    CT_3_TO_6_MONTHS = 5
    CT_3_MONTHS = 6
    WORK_UP = 7
    WORK_UP_SUSPICIOUS = 8


class Action(Enum):
    """A next step. Each has its wording, and its urgency unless that depends on when the next CT is due."""

    NO_FOLLOW_UP = ("No follow-up", Urgency.NONE)
    NO_ROUTINE_FOLLOW_UP = ("No routine follow-up", Urgency.NONE)
    NO_FURTHER_FOLLOW_UP = ("No further follow-up", Urgency.NONE)
    DISCHARGE = ("Discharge", Urgency.NONE)

    CT = ("CT at {schedule}", None)
    THIN_SECTION_CT = ("Repeat thin-section CT at {schedule}", None)
    LOW_DOSE_CT = ("Low-dose CT in {schedule}", None)
    ANNUAL_SCREENING = ("Continue annual screening: low-dose CT in {schedule}", None)
    DISCHARGE_OR_CT = ("Consider discharge, or continue with CT at {schedule}", None)
    COMPARE = ("Compare with the earlier CT", Urgency.CT_3_MONTHS)
    COMPLETE_THE_SCAN = ("Obtain further screening images", Urgency.CT_3_MONTHS)

    CT_PET_OR_SAMPLING = ("Consider CT at 3 months, PET/CT or tissue sampling", Urgency.WORK_UP)
    PET = ("PET-CT, then the Herder model", Urgency.WORK_UP)
    BIOPSY_OR_CT = ("Biopsy or yearly CT, by the patient's preference", Urgency.WORK_UP)
    DISCUSS = ("Discuss surveillance, biopsy or resection", Urgency.WORK_UP)
    DIAGNOSTIC_WORK_UP = (
        "Diagnostic chest CT, PET/CT if the solid part is 8 mm or more, tissue sampling and/or referral",
        Urgency.WORK_UP,
    )
    REVIEW_GROWTH = ("Growing, so the routine intervals do not hold: review for work-up", Urgency.WORK_UP_SUSPICIOUS)
    PET_BIOPSY_OR_RESECTION = ("PET/CT, biopsy or resection", Urgency.WORK_UP_SUSPICIOUS)
    WORK_UP_AND_TREATMENT = ("Work-up; consider definitive treatment", Urgency.WORK_UP_SUSPICIOUS)
    RESECTION = ("Favour resection", Urgency.WORK_UP_SUSPICIOUS)
    REFER_MASS = ("A mass is outside this guideline: diagnostic work-up and referral", Urgency.WORK_UP_SUSPICIOUS)

    def __init__(self, wording: str, urgency: Urgency | None) -> None:
        self.wording = wording
        self.urgency = urgency


@dataclass(frozen=True)
class PlannedCt:
    """One CT of a schedule, due between two numbers of months."""

    from_month: int
    to_month: int
    optional: bool = False

    @property
    def is_anniversary(self) -> bool:
        return self.from_month == self.to_month and self.to_month % 12 == 0


def ct_at(from_month: int, to_month: int | None = None, *, optional: bool = False) -> PlannedCt:
    """Plan a CT at one month, as in `ct_at(12)`, or within a span, as in `ct_at(6, 12)`."""
    return PlannedCt(from_month, to_month or from_month, optional)


def has_reached(days: int, month: int) -> bool:
    """Whether a CT after so many days counts as the one planned for that month. Appointments also come early."""
    return days >= {3: 75, 6: 150, 12: 330}.get(month, round(month * DAYS_PER_MONTH) - 40)


@dataclass(frozen=True)
class FollowUp:
    """An action, with the CTs that it plans."""

    action: Action
    schedule: tuple[PlannedCt, ...] = ()
    days_since_baseline: int = 0  # the schedule counts from the baseline CT; 0 if that is today's
    proviso: str = ""  # a clause that ends the sentence, such as "discharge if resolved"
    condition: str = ""  # completes "If ...:", where unknown inputs leave several follow-ups possible

    def after(self, days: int) -> FollowUp | None:
        """Return what is left of the schedule so many days after the baseline CT, or None if it is complete."""
        remaining = tuple(ct for ct in self.schedule if not has_reached(days, ct.from_month))
        return replace(self, schedule=remaining, days_since_baseline=days) if remaining else None

    @property
    def deadlines_months(self) -> list[float]:
        """The latest time of each planned CT, in months from today's."""
        return [self._from_today(ct.to_month) for ct in self.schedule]

    @property
    def urgency(self) -> Urgency:
        if self.action.urgency is not None:
            return self.action.urgency
        next_ct = self.schedule[0]
        earliest, latest = self._from_today(next_ct.from_month), self._from_today(next_ct.to_month)
        if next_ct.optional:
            return Urgency.OPTIONAL_CT
        if latest <= 3:
            return Urgency.CT_3_MONTHS
        if latest <= 6:
            return Urgency.CT_3_TO_6_MONTHS if earliest < 6 else Urgency.CT_6_MONTHS
        return Urgency.CT_6_TO_12_MONTHS if earliest < 12 else Urgency.CT_12_MONTHS

    @property
    def management(self) -> tuple[Urgency, tuple[PlannedCt, ...]]:
        """What happens to the patient, apart from the wording. Equal values mean the same care."""
        return self.urgency, self.schedule

    @property
    def sentence(self) -> str:
        text = self.action.wording.format(schedule=self._schedule_in_words())
        if self.schedule and self.schedule[0].optional:
            text = f"Optional {text}"
        if self.proviso:
            text = f"{text}; {self.proviso}"
        if self.condition:
            text = f"If {self.condition}: {text}"
        return f"{text}."

    def to_json(self) -> dict[str, Any]:
        return {
            "action": self.action.name.lower(),
            "condition": self.condition or None,
            "schedule": [{"months": [ct.from_month, ct.to_month], "optional": ct.optional} for ct in self.schedule],
            "days_since_baseline": self.days_since_baseline,
        }

    def _from_today(self, month: int) -> float:
        return max(0.0, round(month - self.days_since_baseline / DAYS_PER_MONTH, 1))

    def _schedule_in_words(self) -> str:
        if not self.schedule:
            return ""
        first, *later = self.schedule
        origin = " from baseline" if self.days_since_baseline else ""
        if not later or all(ct.is_anniversary and ct.optional == first.optional for ct in self.schedule):
            return f"{_times_in_words(self.schedule)}{origin}"
        then = "then consider CT at" if later[0].optional else "then at"
        return f"{_times_in_words([first])}, {then} {_times_in_words(later)}{origin}"


def _times_in_words(cts: Sequence[PlannedCt]) -> str:
    """Write times such as "6–12 months" or "1, 2 and 4 years"."""
    in_years = all(ct.is_anniversary for ct in cts) and cts[-1].to_month > 24
    times = []
    for ct in cts:
        if in_years:
            times.append(str(ct.to_month // 12))
        elif ct.from_month == ct.to_month:
            times.append(str(ct.to_month))
        else:
            times.append(f"{ct.from_month}–{ct.to_month}")
    listed = times[0] if len(times) == 1 else f"{', '.join(times[:-1])} and {times[-1]}"
    return f"{listed} {'years' if in_years else 'months'}"
