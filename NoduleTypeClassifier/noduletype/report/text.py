"""The findings and recommendation as plain text, to paste into a radiology report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..case.review import Review
from ..finding import score_text
from ..guidelines import Risk, brock, labels
from .summary import ReportedNodule, ScanSummary


def report_text(
    reviews: Sequence[Review],
    patient: Mapping[str, object],
    preferred: str | None = None,
    *,
    searched: bool = False,
    unreviewed: int = 0,
) -> str:
    """Write the report on one scan's nodules, given the patient's inputs and the key of the preferred guideline.

    `searched` says whether the software searched the scan, and `unreviewed` how many of its proposals still wait.
    """
    summary = ScanSummary.of(reviews, patient, preferred, searched, unreviewed)
    line, *rest = summary.impression
    line = f"{line} {summary.warning}".strip()  # one line, so that neither is copied without the other
    findings = ["FINDINGS", *(_paragraph(entry, preferred) for entry in summary.entries), ""] if summary.entries else []
    footer = "Prepared with NoduleTypeClassifier, research software that is not a medical device."
    return "\n".join([*findings, "RECOMMENDATION", line, *rest, "", footer, ""])


def _paragraph(entry: ReportedNodule, preferred: str | None) -> str:
    advice, risk, score = entry.assessment.lead(preferred), entry.assessment.brock, entry.review.score
    sentences = [entry.description, entry.comparison, entry.type_source, entry.location_source]
    if advice.category:
        assumption = f" (as if {advice.assumed_type})" if advice.assumed_type else ""
        sentences.append(f"{advice.guideline} category {advice.category}{assumption}.")
    if risk.high is not None:
        sentences.append(_brock_sentence(risk))
    if score.value is not None:
        sentences.append(f"{score.name}: {score_text(score.value)}.")
    sentences.extend(entry.cautions)
    return f"{entry.name}: {' '.join(sentence for sentence in sentences if sentence)}"


def _brock_sentence(risk: Risk) -> str:
    limits = []
    if risk.assumed_type:
        limits.append(f"as if {risk.assumed_type}")
    if risk.notes:
        limits.append("outside the model's range")
    if risk.missing:
        limits.append(f"not known: {labels(risk.missing)}")
    basis = f" ({'; '.join(limits)})" if limits else ""
    return f"{brock.TITLE}: {risk.text}{basis}."
