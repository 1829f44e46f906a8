"""One nodule's part of the page: its pictures, what the model made of it, and every guideline's advice."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.page import Html, join, pairs, tag
from ..finding import Finding, score_text
from ..guidelines import Advice, brock
from .reported_nodule import ReportedNodule

CSS = """
.lead { font-size: 1.05em; font-weight: 600; }
.nodule .gallery { grid-template-columns: repeat(4, 1fr); }
.nodule figure { margin: 0.4rem 0; }
.nodule > dl { row-gap: 0.4rem; }
.bars { grid-template-columns: max-content 1fr; gap: 0.2rem 0.6rem; margin: 0 0 0.5rem; font-size: 0.87em; }
.bars dd { white-space: nowrap; }
.bars span { display: inline-block; height: 0.7em; margin-right: 0.4em; background: var(--accent); }
@media screen and (max-width: 40rem) {
  .nodule > dl { grid-template-columns: 1fr; }
  .nodule .gallery { grid-template-columns: repeat(2, 1fr); }
}
@media print {
  .nodule dd { break-inside: avoid; }
  .nodule { font-size: 8.5pt; line-height: 1.35; }
  .nodule > dl { row-gap: 0.15rem; }
  .nodule .gallery { grid-template-columns: repeat(3, 36mm) 1fr; }
  .nodule .then-and-now { grid-template-columns: repeat(4, 36mm); }
}
"""


def nodule_section(
    entry: ReportedNodule, given_cautions: Sequence[str], pictures: Sequence[Html], then_and_now: Sequence[Html]
) -> Html:
    """Describe a nodule, without the cautions that the page has already given."""
    review, risk, score = entry.review, entry.assessment.brock, entry.review.score
    rows: list[tuple[object, object]] = [(each.guideline, _advice(each)) for each in entry.assessment.advice.values()]
    if entry.is_present:
        rows.append((brock.TITLE, join(risk.text, _small(risk.details))))
        rows.append((score.name, score.reason if score.value is None else score_text(score.value)))
    if review.finding:
        rows.append(("Position (LPS)", "{:.1f}, {:.1f}, {:.1f} mm".format(*review.finding.center_lps)))
    probabilities = _probabilities(review.finding) if review.finding and entry.is_present else None
    with_heading = tag(
        "div",
        tag("h2", entry.name),
        tag("p", entry.description(), class_="lead"),
        (tag("p", sentence) for sentence in _changes(entry)),
        tag("p", " ".join(_sources(entry)), class_="muted") if entry.is_present else None,
        (tag("p", caution, class_="warning") for caution in cautions(entry) if caution not in given_cautions),
        tag("div", then_and_now, class_="gallery then-and-now") if then_and_now else None,
        tag("div", pictures, probabilities, class_="gallery") if probabilities else None,
        class_="whole",
    )
    # With two rows of pictures, a section that stayed whole would leave half of each sheet empty.
    return tag("section", with_heading, pairs(rows), class_="nodule" if then_and_now else "nodule whole")


def _changes(entry: ReportedNodule) -> list[str]:
    """Give all the measures of change, of which the text report has only those that decide."""
    review, growth = entry.review, entry.assessment.growth
    if review.comparison is None or review.has_typed_comparison:
        if growth is None:
            return [entry.change.text] if entry.change else []
        return [f"Compared with {entry.assessment.facts.earlier.earlier_date or 'the earlier CT'}: {growth.text}"]
    if review.change is None:
        return [review.comparison_text]
    sentences = [f"Compared with {review.comparison.last.scan_name}. {review.comparison_text}"]
    if since_baseline := review.change_since_baseline:
        sentences.append(f"Compared with {review.comparison.matched[0].scan_name}. {since_baseline.text}")
    return sentences


def _sources(entry: ReportedNodule) -> list[str]:
    """Say who stands behind the type, the lobe and the solid part."""
    sentences, location = [_type_source(entry)], entry.review.location
    if location and entry.is_lobe_estimated:
        place = "Lobe" if location.lobe or location.candidates else "Side"
        sentences.append(f"{place} suggested by the model; not confirmed.")
    if entry.is_solid_part_estimated:
        sentences.append("Solid part by HU threshold; not confirmed.")
    return sentences


def _type_source(entry: ReportedNodule) -> str:
    review, finding = entry.review, entry.review.finding
    if finding is None:
        return "Type entered by the reader." if review.confirmed else "No type has been chosen."
    if not finding.is_nodule:
        return f"The model saw no nodule here. The reader {'set' if review.confirmed else 'has not set'} the type."
    if not review.confirmed and finding.is_close_call:
        return f"Type suggested by the model, a close call with {finding.ranking[1]}; not confirmed."
    if not review.confirmed:
        return "Type suggested by the model; not confirmed."
    agreed = review.chosen_type is finding.type
    return "Type confirmed by the reader." if agreed else f"Type set by the reader; the model said {finding.type}."


def cautions(entry: ReportedNodule) -> list[str]:
    review, finding = entry.review, entry.review.finding
    if finding is None:
        return []
    sentences = (review.lobe_query, finding.outside_lungs, review.size_withheld, *finding.cautions)
    return [sentence for sentence in dict.fromkeys(sentences) if sentence]


def _advice(advice: Advice) -> Html:
    if not advice.applies:
        return tag("span", advice.text, class_="muted")
    reservations = tag("span", advice.reservations, class_="muted")
    return join(tag("b", advice.summary.removesuffix(".")), reservations, ".", _small(advice.details))


def _small(sentences: Sequence[str]) -> Html:
    return tag("div", " ".join(sentences), class_="small muted")


def _probabilities(finding: Finding) -> Html:
    bars = (
        [tag("dt", kind), tag("dd", tag("span", style=f"width: {p * 50:.1f}%"), f"{p:.0%}")]
        for kind in finding.ranking
        for p in [finding.probabilities[kind]]
    )
    caption = tag("figcaption", f"The model's probabilities (weights {finding.weights_id}).")
    return tag("figure", tag("dl", bars, class_="bars"), caption)
