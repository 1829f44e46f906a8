"""One scan's report as a single HTML file, with the key images in it and nothing that names the patient."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..base.page import Html, bullets, figure, join, page, pairs, section, table, tag
from ..case.review import Review
from ..finding import AXIAL, Finding, score_text
from ..guidelines import GUIDELINES, Advice, brock
from .summary import ReportedNodule, ScanSummary

if TYPE_CHECKING:
    from ..imaging.scan import Scan

_PIXELS = 240
_CSS = """
.advice { font-size: 1.15rem; font-weight: 600; }
.lead { font-size: 1.05rem; font-weight: 600; }
.gallery { grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); }
.gallery figure { max-width: 15rem; }
td:first-child { min-width: 7rem; }
section { break-inside: avoid; }
section > dl { row-gap: 0.5rem; }
@media screen and (max-width: 40rem) { section > dl { grid-template-columns: 1fr; } }
.bars { grid-template-columns: max-content 1fr; gap: 0.35rem 0.6rem; margin: 0 0 0.5rem; font-size: 0.87em; }
.bars dd { white-space: nowrap; }
.bars span { display: inline-block; height: 0.7em; margin-right: 0.4em; background: var(--accent); }
"""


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
    summary = ScanSummary.of(reviews, patient, preferred, searched, unreviewed)
    sources = [f"{guideline.title}: {guideline.source}." for guideline in GUIDELINES.values()]
    return page(
        "Lung nodule report",
        _recommendation(summary),
        _overview(summary, preferred) if len(summary.entries) > 1 else None,
        section("Patient and scan", pairs(summary.patient) if summary.patient else tag("p", "Nothing was entered.")),
        (_nodule(entry, scan) for entry in summary.entries),
        section("Sources", tag("div", bullets([*sources, f"{brock.TITLE}: {brock.SOURCE}."]), class_="small muted")),
        css=_CSS,
    )


def _recommendation(summary: ScanSummary) -> Html:
    line, *rest = summary.impression
    advice = summary.decisive.advice if summary.decisive and summary.decisive.advice.line == line else None
    heading = tag("p", advice.heading, class_="muted") if advice else None
    headline = tag("p", advice.summary if advice else line, class_="advice")
    warning = tag("p", summary.warning, class_="warning") if summary.warning else None
    return tag("div", heading, headline, warning, tag("div", bullets(rest), class_="small"), class_="card")


def _overview(summary: ScanSummary, preferred: str | None) -> Html:
    rows = []
    for entry in summary.entries:
        advice = entry.assessment.lead(preferred)
        kind = str(entry.review.type or "unknown")
        if advice.provisional:
            kind += " (unconfirmed)"
        text = f"As if {advice.assumed_type}: {advice.summary}" if advice.assumed_type else advice.summary
        rows.append([entry.name, kind, entry.size, text])
    return table(["Nodule", "Type", "Size", advice.guideline], rows)


def _nodule(entry: ReportedNodule, scan: Scan | None) -> Html:
    review, risk, score = entry.review, entry.assessment.brock, entry.review.score
    measures = [
        (brock.TITLE, join(risk.text, _small(risk.details))),
        (score.name, score.reason if score.value is None else score_text(score.value)),
    ]
    if review.finding:
        measures.append(("Position (LPS)", "{:.1f}, {:.1f}, {:.1f} mm".format(*review.finding.center_lps)))
    return section(
        entry.name,
        tag("p", entry.description, class_="lead"),
        tag("p", entry.comparison) if entry.comparison else None,
        tag("p", f"{entry.type_source} {entry.location_source}".strip(), class_="muted"),
        (tag("p", caution, class_="warning") for caution in entry.cautions),
        _evidence(review, review.finding, scan) if review.finding else None,
        pairs([*((advice.guideline, _advice(advice)) for advice in entry.assessment.advice.values()), *measures]),
    )


def _advice(advice: Advice) -> Html:
    if not advice.applies:
        return tag("span", advice.text, class_="muted")
    reservations = tag("span", advice.reservations, class_="muted")
    return join(tag("b", advice.summary.removesuffix(".")), reservations, ".", _small(advice.details))


def _small(sentences: Sequence[str]) -> Html:
    return tag("div", " ".join(sentences), class_="small muted")


def _evidence(review: Review, finding: Finding, scan: Scan | None) -> Html:
    bars = (
        [tag("dt", kind), tag("dd", tag("span", style=f"width: {p * 50:.1f}%"), f"{p:.0%}")]
        for kind in finding.ranking
        for p in [finding.probabilities[kind]]
    )
    caption = tag("figcaption", f"The model's probabilities (weights {finding.weights_id}).")
    probabilities = tag("figure", tag("dl", bars, class_="bars"), caption)
    return tag("div", _pictures(review, finding, scan) if scan else None, probabilities, class_="gallery")


def _pictures(review: Review, finding: Finding, scan: Scan) -> list[Html]:
    from ..imaging import pictures  # Pillow and VTK, which the text report and the guidelines do without
    from ..imaging.views import views_of

    axes = review.size.guideline_axes if review.size and not review.has_own_axes else None
    plane = axes.plane if axes else AXIAL
    field_mm = max(60.0, 1.5 * review.values.get("long_mm", 0))
    lung = pictures.key_image(scan, finding.center_lps, axes, field_mm=field_mm, pixels=_PIXELS)
    soft = pictures.key_image(
        scan, finding.center_lps, field_mm=field_mm, pixels=_PIXELS, window=pictures.MEDIASTINAL_WINDOW
    )
    views = pictures.mosaic(views_of(scan, finding)[0], finding.view_spec.scales_mm, pixels=_PIXELS // 3)
    return [
        figure(
            pictures.data_uri(lung),
            f"{plane.capitalize()}, lung window" + (", with the measured axes." if axes else "."),
        ),
        figure(pictures.data_uri(soft), "Axial, mediastinal window."),
        figure(pictures.data_uri(views), "The views that the model saw."),
    ]
