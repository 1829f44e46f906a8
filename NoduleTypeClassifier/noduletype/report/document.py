"""One scan's report as a single HTML file, with the pictures in it and nothing that names the patient."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..base.page import Html, bullets, join, page, pairs, section, table, tag
from ..case import Review, ScanRecord
from ..guidelines import GUIDELINES, INPUTS, Advice, brock
from . import nodule_section
from .change import Trend
from .reported_nodule import ReportedNodule
from .sections import closing_line, comparison, grounds, stated_advice, technique, verdict, warning
from .summary import ScanSummary

if TYPE_CHECKING:
    from ..imaging.scan import Scan

_IN_TECHNIQUE = ("scan_date", "slice_mm")
_CSS = """
.advice { font-size: 1.15em; font-weight: 600; }
.overview table { width: 100%; }
.overview td:first-child { font-weight: 600; }
.overview td:not(:first-child, :last-child) { min-width: 4.5em; }
@media print {
  h1 { font-size: 16pt; }
  h2 { margin: 0.9rem 0 0.4rem; font-size: 11pt; }
  .overview { font-size: 8.5pt; line-height: 1.3; }
  .overview th, .overview td { padding: 0.15rem 0.4rem; }
}
"""


def scan_html(
    record: ScanRecord, guideline: str | None = None, scans: Mapping[str, Scan] | None = None, *, draft: bool = False
) -> str:
    """Write the report of `scan_text` as a page, with every guideline's advice.

    `scans` has the voxels by record ID. The scan's own give the map and the pictures, and earlier ones the pairs.
    """
    scans = scans or {}
    return _page(ScanSummary.of_scan(record, guideline, draft=draft), scans.get(record.id), scans)


def report_html(
    reviews: Sequence[Review],
    patient: Mapping[str, object],
    preferred: str | None = None,
    scan: Scan | None = None,
    *,
    searched: bool = False,
    unreviewed: int = 0,
) -> str:
    """Write the report of `report_text` as a page, with every guideline's advice and, given the scan, pictures."""
    return _page(ScanSummary.of(reviews, patient, preferred, searched=searched, unreviewed=unreviewed), scan, {})


def _page(summary: ScanSummary, scan: Scan | None, earlier_scans: Mapping[str, Scan]) -> str:
    scan_date = summary.patient.get("scan_date")
    lung_map, css = None, _CSS + nodule_section.CSS
    shared = _shared_cautions(summary)
    if scan is None:
        sections = [nodule_section.nodule_section(entry, shared, [], []) for entry in summary.entries]
    else:
        from . import figures
        from .lung_map import CSS as MAP_CSS

        lung_map, css = figures.map_figure(summary, scan), css + MAP_CSS
        today = f"Now, {scan_date}" if scan_date else "Now"
        sections = [
            nodule_section.nodule_section(
                entry, shared, figures.key_figures(entry, scan), figures.then_and_now(entry, scan, earlier_scans, today)
            )
            for entry in summary.entries
        ]
    return page(
        f"Lung nodule report, CT of {scan_date}" if scan_date else "Lung nodule report",
        _impression(summary),
        pairs([("Technique", technique(summary)), ("Comparison", comparison(summary)), *_patient(summary)]),
        section("Findings", lung_map, _overview(summary), tag("p", closing_line(summary), class_="small muted")),
        (tag("p", caution, class_="warning") for caution in shared),
        _basis(summary),
        sections,
        _sources() if summary.entries else None,
        css=css,
    )


def _shared_cautions(summary: ScanSummary) -> list[str]:
    """List the cautions that hold for every nodule, such as thick slices, so that they are given once."""
    cautions = [nodule_section.cautions(entry) for entry in summary.entries if entry.is_present]
    return [each for each in cautions[0] if all(each in others for others in cautions)] if len(cautions) > 1 else []


def _impression(summary: ScanSummary) -> Html:
    advice = stated_advice(summary.advice, summary) if summary.advice and summary.entries else None
    return tag(
        "div",
        tag("p", f"Impression: {advice.heading}" if advice else "Impression", class_="muted"),
        tag("p", advice.summary if advice else verdict(summary), class_="advice"),
        tag("p", warning(summary), class_="warning") if warning(summary) else None,
        (tag("p", line) for line in grounds(summary)),
        class_="card",
    )


def _patient(summary: ScanSummary) -> Iterator[tuple[str, str]]:
    known = [(INPUTS[name], value) for name, value in summary.patient.items() if name not in _IN_TECHNIQUE]
    if facts := [f"{item.label}: {item.show(value)} {item.unit}".strip() for item, value in known]:
        yield "Patient", f"{'. '.join(facts)}."


def _overview(summary: ScanSummary) -> Html:
    errors = (tag("p", error, class_="warning") for error in summary.errors)
    if not summary.entries:
        return join(tag("p", summary.without_nodules), errors)
    series = next((entry.series_number for entry in summary.entries if entry.series_number is not None), None)
    columns = {
        "Nodule": [entry.name for entry in summary.entries],
        "Lobe": [entry.lobe for entry in summary.entries],
        "Image" if series is None else f"Series {series}": [entry.slice for entry in summary.entries],
        "Type": [entry.kind for entry in summary.entries],
        "Mean diameter": [f"{entry.mean_mm} mm" if entry.mean_mm else "" for entry in summary.entries],
        "Change": [_change(entry) for entry in summary.entries],
        summary.entries[0].advice.guideline: [_next_step(entry.advice) for entry in summary.entries],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    return join(tag("div", table(list(columns), zip(*columns.values())), class_="overview"), errors)


def _change(entry: ReportedNodule) -> str:
    growth = entry.assessment.growth
    if entry.trend is Trend.GROWN and growth and growth.is_significant and growth.doubling_days:
        return f"grown; volume doubles in {growth.doubling_days:.0f} days"
    return entry.trend.value if entry.trend else ""


def _next_step(advice: Advice) -> str:
    """Shorten a nodule's advice to its category, or else to its first step."""
    text = advice.category or advice.text
    if advice.given and not advice.category:
        steps = (replace(each, schedule=each.schedule[:1], proviso="") for each in advice.follow_ups)
        text = " ".join(step.sentence for step in steps).removesuffix(".")
    return f"{text}, as if {advice.assumed_type}" if advice.assumed_type else text


def _basis(summary: ScanSummary) -> Html:
    """Say why this is the advice, what would change it, and how far the software has looked."""
    sentences = [summary.refusal] if summary.refusal else []
    if summary.advice and summary.deciding:
        sentences += summary.deciding[0].assessment.details(summary.advice)
    if summary.left_out:
        sentences.append(f"Left out, as the model saw no nodule there: {', '.join(summary.left_out)}.")
    if summary.searched:
        sentences.append("The software searched the scan. It can miss nodules, so the scan must still be read.")
    else:
        sentences.append("The software has not searched the scan for nodules.")
    return section("Basis of the advice", tag("div", bullets(sentences), class_="small"), css_class="whole")


def _sources() -> Html:
    sources = [f"{guideline.title}: {guideline.source}." for guideline in GUIDELINES.values()]
    listed = tag("div", bullets([*sources, f"{brock.TITLE}: {brock.SOURCE}."]), class_="small muted")
    return section("Sources", listed, css_class="whole")
