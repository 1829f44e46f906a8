"""What the DICOM objects say about each nodule and about the scan, worked out once for all of them."""

from __future__ import annotations

from dataclasses import dataclass

from pydicom.sr.coding import Code

from ..case import Decision, Nodule, ScanRecord
from ..errors import InputError
from ..guidelines import Assessment, scan_advice
from ..guidelines.appearance import is_mass
from ..location import Side
from ..report import scan_text
from ..report.sections import warning
from ..report.summary import ScanSummary, is_error
from . import concepts

_MAX_NAME_BYTES = 34  # DICOM allows a segment's label 64, and the type and status must fit too


@dataclass(frozen=True, eq=False)
class NoduleResult:
    nodule: Nodule
    assessment: Assessment
    name: str
    category: str | None  # of Lung-RADS, if the report follows it

    @property
    def status(self) -> Code:
        if self.nodule.status is Decision.PROPOSED:
            return concepts.UNREVIEWED
        review = self.nodule.review
        if review.is_missing:
            return concepts.RESOLVED if self.assessment.facts.confirmed else concepts.NOT_SEEN
        return concepts.CONFIRMED if review.confirmed else concepts.UNCONFIRMED

    @property
    def is_confirmed(self) -> bool:
        return self.status in (concepts.CONFIRMED, concepts.RESOLVED)

    @property
    def label(self) -> str:
        """The name with the type and any reservation, such as "Nodule 2, solid (unconfirmed)"."""
        kind = self.nodule.review.type
        reservation = "" if self.is_confirmed else f" ({self.status.value})"
        return f"{self.name}{f', {kind}' if kind else ''}{reservation}"

    @property
    def finding(self) -> Code:
        return concepts.MASS if is_mass(self.assessment.facts.nodule) else concepts.NODULE

    @property
    def site(self) -> Code:
        lobe = self.assessment.facts.nodule.lobe
        return concepts.LOBES[lobe] if lobe else concepts.LUNG

    @property
    def laterality(self) -> Code | None:
        lobe, location = self.assessment.facts.nodule.lobe, self.nodule.review.location
        side = Side.of(lobe) if lobe else location.side if location else None
        return concepts.SIDES[side] if side else None

    @property
    def weights_id(self) -> str | None:
        """Of the weights that described the nodule. It is None if a reader typed everything."""
        finding = self.nodule.review.finding
        return finding.weights_id if finding else None


@dataclass(frozen=True)
class ScanResult:
    text: str  # of the report
    category: str | None  # of Lung-RADS, if the report follows it and nothing waits that could change it
    is_draft: bool  # no reader has seen it
    is_final: bool  # a reader has confirmed everything


def scan_result(record: ScanRecord, results: list[NoduleResult], guideline: str | None, draft: bool) -> ScanResult:
    summary = ScanSummary.of_scan(record, guideline)
    is_open = bool(warning(summary) or (draft and not results))
    return ScanResult(
        scan_text(record, guideline, draft=draft),
        summary.advice.category if summary.advice and not is_open else None,
        draft,
        not (draft or is_open or summary.left_out) and all(result.is_confirmed for result in results),
    )


def nodule_results(record: ScanRecord, guideline: str | None) -> list[NoduleResult]:
    """List the accepted nodules, most demanding first, and then the proposals. Raises InputError for a conflict."""
    accepted = [
        _result(record, nodule, number, guideline)
        for number, (nodule, review) in enumerate(zip(record.accepted, record.reviews), 1)
        if review.is_reported and not is_error(review)
    ]
    advice = scan_advice([result.assessment for result in accepted], guideline)
    proposals = enumerate(record.with_status(Decision.PROPOSED), len(record.accepted) + 1)
    return [
        *(accepted[index] for index in (advice.order if advice else ())),
        *(_result(record, nodule, number, guideline) for number, nodule in proposals if nodule.review.is_nodule),
    ]


def _result(record: ScanRecord, nodule: Nodule, number: int, guideline: str | None) -> NoduleResult:
    name = _label_text(nodule.name) or str(number)
    name = f"Nodule {name}" if name.isdecimal() else name
    assessment = record.assessment(nodule)
    if assessment is None:
        raise InputError(f"{name}: {record.conflict(nodule)}")
    is_advised = nodule.status is Decision.ACCEPTED
    return NoduleResult(nodule, assessment, name, assessment.lead(guideline).category if is_advised else None)


def _label_text(text: str) -> str:
    """Fit a user's text to a DICOM label, in which a backslash would start a second value."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text.replace("\\", "/"))
    return printable.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip()
