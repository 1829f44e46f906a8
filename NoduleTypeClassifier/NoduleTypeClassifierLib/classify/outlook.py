"""What the accepted nodules add up to: the scan's advice, the questions that could change it, and who is in doubt."""

from __future__ import annotations

from noduletype.case import Nodule, ScanRecord
from noduletype.guidelines import Assessment, open_questions, scan_advice


class Outlook:
    def __init__(self, record: ScanRecord, guideline: str) -> None:
        self.guideline = guideline
        self._assessments = _assessmentsOf(record)
        assessed = {nodule: assessment for nodule, assessment in self._assessments.items() if assessment}
        self.nodules = list(assessed)  # which the indices in `scan` and `questions` refer to
        assessments = list(assessed.values())
        self.scan = scan_advice(assessments, guideline, [nodule.name for nodule in self.nodules])
        self.refusal = assessments[0].refusal if assessments else ""
        self.questions = open_questions(assessments, self.scan, guideline) if self.scan and not self.refusal else []
        self.deciding = self.nodules[self.scan.index] if self.scan else None
        self.doubts = {self.nodules[index]: each for index, each in self.scan.doubts.items()} if self.scan else {}
        self.inConflict = [nodule for nodule in self._assessments if nodule not in assessed]
        self.withoutAdvice = [*self.inConflict, *(self.nodules[i] for i in (self.scan.unassessed if self.scan else ()))]

    def holdsFor(self, record: ScanRecord, guideline: str) -> bool:
        return guideline == self.guideline and _assessmentsOf(record) == self._assessments

    def couldChangeAdvice(self, nodule: Nodule) -> bool:
        """Tell whether something that is open about a nodule could change the advice for the scan."""
        return nodule in self.doubts or nodule in self.withoutAdvice


def _assessmentsOf(record: ScanRecord) -> dict[Nodule, Assessment | None]:
    return {nodule: record.assessment(nodule) for nodule in record.accepted if nodule.review.is_reported}
