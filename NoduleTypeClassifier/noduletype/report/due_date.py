"""The dates between which a follow-up's next CT is due."""

from __future__ import annotations

import calendar
from datetime import date, timedelta

from ..guidelines import Action, Advice, FollowUp, PlannedCt, ct_at


def due_dates(follow_up: FollowUp, scan_date: date) -> tuple[date, date] | None:
    """Return the first and last day for the next CT, or None if none is planned. Neither is before the scan."""
    next_ct = _next_ct(follow_up)
    if next_ct is None:
        return None
    start = scan_date - timedelta(follow_up.days_since_baseline)
    first, last = (max(_months_after(start, months), scan_date) for months in (next_ct.from_month, next_ct.to_month))
    return first, last


def due_sentence(advice: Advice, scan_date: date | None) -> str:
    """Say when the next CT is due, for each follow-up that is possible. Empty without a date or a planned CT."""
    if scan_date is None:
        return ""
    planned = {each: dates for each in advice.follow_ups if (dates := due_dates(each, scan_date))}
    if not planned:
        return ""
    times = {each: " to ".join(map(str, dict.fromkeys(dates))) for each, dates in planned.items()}
    if len(times) < len(advice.follow_ups) or len(set(times.values())) > 1:
        times = {each: f"{time} if {each.condition}" for each, time in times.items()}
    subject = "Next CT, if chosen," if all(map(_is_one_choice, planned)) else "Next CT"
    return f"{subject} due {', or '.join(dict.fromkeys(times.values()))}."


def _next_ct(follow_up: FollowUp) -> PlannedCt | None:
    if follow_up.action is Action.CT_PET_OR_SAMPLING:  # a work-up, of which a CT is one form
        return ct_at(3)
    return follow_up.schedule[0] if follow_up.schedule else None


def _is_one_choice(follow_up: FollowUp) -> bool:
    """Tell whether the guideline also allows something other than the CT."""
    has_alternative = follow_up.action in (Action.CT_PET_OR_SAMPLING, Action.DISCHARGE_OR_CT)
    return has_alternative or follow_up.schedule[0].optional


def _months_after(day: date, months: int) -> date:
    year, month_index = divmod(day.year * 12 + day.month - 1 + months, 12)
    if year > date.max.year:
        return date.max
    return date(year, month_index + 1, min(day.day, calendar.monthrange(year, month_index + 1)[1]))
