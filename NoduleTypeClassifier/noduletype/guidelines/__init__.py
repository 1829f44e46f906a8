"""Risk and follow-up of a nodule by published guidelines. Needs nothing beyond the standard library.

facts = Facts.of({"type": "solid", "long_mm": 7, "setting": "screening"}, confirmed=True)
print(assess(facts).lead().line)
"""

from ..location import Lobe
from .advice import Advice, Guideline, Limit, labels
from .assessment import GUIDELINES, ROW_COLUMNS, Assessment, assess
from .brock import Risk
from .facts import INPUTS, EarlierFacts, Facts, NoduleFacts, PatientFacts, parse_values, store_values
from .follow_up import Action, FollowUp, PlannedCt, Urgency, ct_at
from .growth import Growth
from .inputs import Group, Input, Kind
from .questions import Question, open_questions
from .whole_scan import ScanAdvice, scan_advice

__all__ = [
    "GUIDELINES",
    "INPUTS",
    "ROW_COLUMNS",
    "Action",
    "Advice",
    "Assessment",
    "EarlierFacts",
    "Facts",
    "FollowUp",
    "Group",
    "Growth",
    "Guideline",
    "Input",
    "Kind",
    "Limit",
    "Lobe",
    "NoduleFacts",
    "PatientFacts",
    "PlannedCt",
    "Question",
    "Risk",
    "ScanAdvice",
    "Urgency",
    "assess",
    "ct_at",
    "labels",
    "open_questions",
    "parse_values",
    "scan_advice",
    "store_values",
]
