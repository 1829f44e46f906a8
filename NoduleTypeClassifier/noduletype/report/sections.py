"""The impression, technique, comparison and closing line, worded once for the text and the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..analysis.cautions import THICK_SLICE_MM
from ..base.values import counted
from ..guidelines import Advice, labels
from ..guidelines.facts import Incomplete
from ..guidelines.whole_scan import continuation, duration
from .change import Trend
from .due_date import due_sentence
from .findings import small_nodules
from .reported_nodule import ReportedNodule, grouped
from .summary import EarlierCt, ScanSummary

_MOST_NAMES = 3  # more nodules than this are counted, and not named


def impression(summary: ScanSummary) -> list[str]:
    """Give the advice, the nodule that drives it and the date of the next CT, a line each."""
    # The warning shares the advice's line, so that neither is copied without the other.
    return [f"{verdict(summary)} {warning(summary)}".strip(), *grounds(summary)]


def verdict(summary: ScanSummary) -> str:
    """Give the scan's category and advice, or the reason why there is none."""
    advice = summary.advice
    if advice is None:
        if summary.entries:
            return "No advice: the guidelines are for adults."
        return summary.without_nodules
    if summary.entries:
        return stated_advice(advice, summary).line
    return f"{summary.without_nodules} {_negative_advice(advice)}"


def grounds(summary: ScanSummary) -> list[str]:
    """Give the lines that follow the verdict."""
    lines = []
    if summary.deciding:
        first = summary.deciding[0]
        count = sum(entry.is_present for entry in summary.entries)
        lead_in = "based on" if summary.advice else "see"
        lead_in = f"{count} nodules; {lead_in}" if count > 1 else lead_in.capitalize()
        lines.append(f"{lead_in} {first.name}: {first.headline}.")
        others = grouped(summary.entries[1:], lambda entry: entry.trend)
        if changes := [_changed(trend, others[trend], summary) for trend in Trend if trend in others]:
            lines.append(f"Other nodules: {', '.join(changes)}.")
    if summary.advice:
        lines.append(due_sentence(summary.advice, summary.patient.get("scan_date")))
    if summary.advice and summary.advice.assumes and (summary.entries or summary.advice.category):
        lines.append(f"Applies if {summary.advice.assumes}.")
    return [line for line in lines if line]


def warning(summary: ScanSummary) -> str:
    """Say what could still change the advice. Returns an empty string if nothing is open."""
    reasons = []
    if summary.is_draft and (summary.searched or not (summary.entries or summary.left_out or summary.errors)):
        reasons.append("not reviewed")
    if summary.unreviewed:
        verb = "awaits" if summary.unreviewed == 1 else "await"
        reasons.append(f"{counted(summary.unreviewed, 'possible nodule')} {verb} review")
    if summary.errors:
        reasons.append(f"{counted(len(summary.errors), 'point')} could not be analysed")
    if summary.left_out and not summary.entries:
        reasons.append("a radiologist must decide whether there is one")
    unassessed = [entry for entry in summary.entries if entry.advice.applies and not entry.advice.given]
    for needed, entries in grouped(unassessed, lambda entry: entry.advice.missing[:1]).items():
        reasons.append(f"{labels(needed) or 'advice'} of {_named(entries)} not known")
    if unsure := [entry for entry in summary.entries if entry.trend is Trend.UNSURE]:
        reasons.append(f"change in {_named(unsure)} uncertain")
    if on_other_side := [entry for entry in summary.entries if entry.review.lobe_query]:
        reasons.append(f"side of {_named(on_other_side)} to be checked")
    return f"Not final: {'; '.join(reasons)}." if reasons else ""


def technique(summary: ScanSummary) -> str:
    """Say what is known of the CT, and what limits it."""
    scan_date, slice_mm = summary.patient.get("scan_date"), summary.patient.get("slice_mm")
    parts = [f"CT of {scan_date}" if scan_date else "CT"]
    if summary.series_number is not None and not summary.entries:
        parts.append(f"series {summary.series_number}")
    if slice_mm:
        parts.append(f"{round(slice_mm, 2):g} mm slices")
    sentences = [f"{', '.join(parts)}."]
    if slice_mm and round(slice_mm, 1) > THICK_SLICE_MM:
        sentences.append("Thick slices limit the assessment of small nodules.")
    if summary.has_gaps:
        sentences.append("Slices are missing.")
    if summary.patient.get("incomplete") is Incomplete.LUNG_NOT_ASSESSED:
        sentences.append("Part of the lungs cannot be assessed.")
    return " ".join(sentences)


def comparison(summary: ScanSummary) -> str:
    """Name the earlier scans, the latest first."""
    scans = list(summary.earlier_scans)
    for entry in summary.entries:
        typed = entry.assessment.facts.earlier
        if entry.review.comparison and not entry.review.has_typed_comparison:
            scans += [EarlierCt(each.date, each.days) for each in entry.review.comparison.sightings]
        else:
            scans += [EarlierCt(day, None) for day in (typed.baseline_date, typed.earlier_date) if day]
    dates, intervals, today = set(), set(), summary.patient.get("scan_date")
    for day, days in scans:
        # An interval that the user gave outranks the files' dates, as it does in the advice.
        if day and not (days and today and (today - day).days != days):
            dates.add(day)
        elif days:
            intervals.add(days)
    names = [f"CT of {day}" for day in sorted(dates, reverse=True)]
    names += [f"CT {counted(days, 'day')} earlier" for days in sorted(intervals)]
    if names:
        return f"{'; '.join(names)}."
    if scans or any(entry.change for entry in summary.entries):
        return "Earlier CT, date not known."
    return "Earlier CT awaited." if summary.patient.get("incomplete") is Incomplete.EARLIER_CT_AWAITED else "None."


def closing_line(summary: ScanSummary) -> str:
    """Say that research software assisted, and what no reader has confirmed."""
    present = [entry for entry in summary.entries if entry.is_present]
    by_topic = {
        "type": [entry for entry in present if not entry.review.confirmed],
        "lobe": [entry for entry in present if entry.is_lobe_estimated],
        "solid part": [entry for entry in present if entry.is_solid_part_estimated],
        "change": [entry for entry in summary.entries if entry.change and not entry.change.is_confirmed],
    }
    unconfirmed = [_topic(topic, entries, summary) for topic, entries in by_topic.items() if entries]
    if summary.lists_marks and summary.entries:
        unconfirmed = ["all findings"]
    if summary.left_out and summary.entries:
        unconfirmed.append(f"that there is no nodule at {', '.join(summary.left_out)}")
    sentences = ["Research software, not a medical device, assisted."]
    if summary.searched and not summary.entries:
        sentences.append("Its search can miss nodules.")
    if unconfirmed:
        sentences.append(f"Unconfirmed: {'; '.join(unconfirmed)}.")
    return " ".join(sentences)


def _changed(trend: Trend, entries: Sequence[ReportedNodule], summary: ScanSummary) -> str:
    """Count the nodules with one trend, and name a few that are grown or new."""
    text = f"{len(entries)} {'with uncertain change' if trend is Trend.UNSURE else trend.value}"
    return f"{text} ({_named(entries)})" if trend in (Trend.GROWN, Trend.NEW) and _can_name(entries, summary) else text


def stated_advice(advice: Advice, summary: ScanSummary) -> Advice:
    """Shorten the scan's advice for the impression. `grounds` has its conditions.

    Of another nodule's longer follow-up only the length is kept, as a second schedule would read as a rival.
    """
    advice = replace(advice, assumes="")
    for entry in summary.deciding[1:]:
        start = continuation(entry.name, entry.advice)
        short = f"{entry.name} needs follow-up {duration(entry.advice)}."
        caveats = tuple(short if each.startswith(start) else each for each in advice.caveats)
        advice = replace(advice, caveats=caveats)
    return advice


def _negative_advice(advice: Advice) -> str:
    """Word the advice for a scan without nodules. Only Lung-RADS has any; the others would speak of discharge."""
    if advice.category:
        return replace(advice, assumes="").line
    return " ".join(("No nodule follow-up is needed.", *advice.caveats))


def _topic(topic: str, entries: list[ReportedNodule], summary: ScanSummary) -> str:
    """Write "type of N2", or just "types" if it holds for every nodule."""
    if entries == [entry for entry in summary.entries if entry.is_present]:
        return topic if len(entries) == 1 else f"{topic}s"
    return f"{topic} of {_named(entries) if _can_name(entries, summary) else counted(len(entries), 'nodule')}"


def _can_name(entries: Sequence[ReportedNodule], summary: ScanSummary) -> bool:
    """Tell whether the nodules are few, and the findings say which they are."""
    return len(entries) <= _MOST_NAMES and set(entries).isdisjoint(small_nodules(summary))


def _named(entries: Sequence[ReportedNodule]) -> str:
    return ", ".join(entry.name for entry in entries) if len(entries) <= _MOST_NAMES else f"{len(entries)} nodules"
