"""What a report says about a scan, worded once for the text and the page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..base.values import counted
from ..case.review import Review
from ..errors import InputError
from ..guidelines import INPUTS, Assessment, Group, ScanAdvice, parse_values, scan_advice
from ..guidelines.appearance import is_mass, spiculation
from ..guidelines.sizes import TENTH, mean_diameter
from ..nodule_type import NoduleType


@dataclass(frozen=True)
class ReportedNodule:
    name: str
    review: Review
    assessment: Assessment

    @property
    def description(self) -> str:
        """The nodule in a sentence, such as "Solid nodule in the lingula, 9.0 × 7.0 mm (mean 8.0 mm), 260 mm³."."""
        nodule, earlier = self.assessment.facts.nodule, self.assessment.facts.earlier
        words = []
        if earlier.new:
            words.append("new")
        if earlier.resolved:
            words.append("resolved")
        if spiculation(nodule):
            words.append("spiculated")
        if nodule.type:
            words.append("solid" if nodule.type is NoduleType.SPICULATED else nodule.type.value)
        words.append("mass" if is_mass(nodule) else "nodule")
        if nodule.fat:
            words.append("with fat")
        if place := nodule.lobe or self.review.location:
            words.append(f"in the {place.words}")
        if self.image:
            words.append(f"({self.image})")
        text = " ".join(words)
        return f"{text[0].upper()}{text[1:]}, {self.size}."

    @property
    def image(self) -> str:
        """Where to find the nodule in a DICOM viewer, such as "series 3, image 120", or an empty string."""
        finding = self.review.finding
        numbers = {"series": finding.series_number, "image": finding.image_number} if finding else {}
        return ", ".join(f"{name} {number}" for name, number in numbers.items() if number is not None)

    @property
    def location_source(self) -> str:
        """A sentence if the side or lobe is the model's, and otherwise an empty string."""
        location = self.review.location
        if location is None or self.review.typed.get("lobe"):
            return ""
        return f"{'Lobe' if location.lobe or location.candidates else 'Side'} suggested by the model; not confirmed."

    @property
    def size(self) -> str:
        nodule, parts = self.assessment.facts.nodule, []
        if nodule.long_mm and nodule.short_mm:
            mean_mm = mean_diameter(nodule.long_mm, nodule.short_mm, TENTH).value
            parts.append(f"{nodule.long_mm:.1f} × {nodule.short_mm:.1f} mm (mean {mean_mm} mm)")
        elif nodule.long_mm:
            parts.append(f"{nodule.long_mm:.1f} mm")
        if plane := self.review.larger_plane:
            parts[-1] += f" in the {plane} plane"
        if nodule.volume_mm3:
            parts.append(f"{nodule.volume_mm3:.0f} mm³")
        if nodule.solid_mm is not None:
            basis = "" if self.review.typed.get("solid_mm") is not None else " (by HU threshold, not confirmed)"
            parts.append(f"solid part {nodule.solid_mm:.1f} mm{basis}")
        return ", ".join(parts) or "not measured"

    @property
    def type_source(self) -> str:
        """A sentence on who says that this is the type."""
        review, finding = self.review, self.review.finding
        if finding is None:
            return "Type entered by the reader." if review.confirmed else "No type has been chosen."
        if not finding.is_nodule:
            verb = "has set" if review.confirmed else "has not set"
            return f"The model saw no nodule here; the reader did, and {verb} the type."
        if not review.confirmed and finding.is_close_call:
            return f"Type suggested by the model, a close call with {finding.ranking[1]}; not confirmed."
        if not review.confirmed:
            return "Type suggested by the model; not confirmed."
        agreed = review.chosen_type is finding.type
        return "Type confirmed by the reader." if agreed else f"Type set by the reader; the model said {finding.type}."

    @property
    def comparison(self) -> str:
        growth, date = self.assessment.growth, self.assessment.facts.earlier.earlier_date
        return f"Compared with {date or 'the earlier CT'}: {growth.text}" if growth else ""

    @property
    def cautions(self) -> tuple[str, ...]:
        finding = self.review.finding
        if finding is None:
            return ()
        sentences = (self.review.lobe_query, finding.outside_lungs, finding.size_withheld, *finding.cautions)
        return tuple(sentence for sentence in dict.fromkeys(sentences) if sentence)


@dataclass(frozen=True)
class ScanSummary:
    entries: list[ReportedNodule]
    left_out: list[str]  # names of the points with no nodule
    patient: list[tuple[str, str]]  # label and value of what is known
    decisive: ScanAdvice | None
    searched: bool = False  # by the software
    unreviewed: int = 0  # marks of the search that the reader has neither accepted nor rejected
    errors: tuple[str, ...] = ()  # a sentence on each point that could not be analysed

    @classmethod
    def of(
        cls,
        reviews: Sequence[Review],
        patient: Mapping[str, object],
        preferred: str | None,
        searched: bool = False,
        unreviewed: int = 0,
    ) -> ScanSummary:
        points = [(_name(review, number), review) for number, review in enumerate(reviews, 1)]
        named = [(name, review) for name, review in points if not is_error(review)]
        known = [(INPUTS[name], value) for name, value in parse_values(patient).items()]
        if not any(review.typed.get("earlier_date") for review in reviews):
            # The date comes from DICOM unasked and helps to identify the patient. Only a comparison needs it.
            known = [(item, value) for item, value in known if item.name != "scan_date"]
        entries = [_entry(name, review, patient) for name, review in named if review.is_nodule]
        return cls(
            entries,
            [name for name, review in named if not review.is_nodule],
            [
                (item.label, f"{item.show(value)} {item.unit}".strip())
                for item, value in known
                if item.group is Group.PATIENT
            ],
            scan_advice([entry.assessment for entry in entries], preferred, [entry.name for entry in entries]),
            searched or unreviewed > 0,
            unreviewed,
            tuple(f"Error in {name}: {review.problem}" for name, review in points if is_error(review)),
        )

    @property
    def warning(self) -> str:
        """What must stand beside the scan's advice while proposals wait or points have errors, or an empty string."""
        sentences = []
        if self.unreviewed:
            marks = counted(self.unreviewed, "possible nodule")
            verb = "has" if self.unreviewed == 1 else "have"
            sentences.append(
                f"Not final: {marks} that the software found {verb} not been reviewed, and could change this."
            )
        if self.errors and self.entries:
            sentences.append(f"Not final: {counted(len(self.errors), 'point')} could not be analysed.")
        return " ".join(sentences)

    @property
    def impression(self) -> list[str]:
        """The scan's advice: first its line, then the sentences that qualify it."""
        if self.decisive is None and self.errors:
            return [f"No advice: {counted(len(self.errors), 'point')} could not be analysed.", *self._coverage]
        if self.decisive is None:
            return ["No nodule has been accepted." if self.unreviewed else "No nodule is marked.", *self._coverage]
        assessment = self.entries[self.decisive.index].assessment
        if assessment.refusal:
            return [f"No advice: {assessment.refusal}", *self._coverage]
        advice, names = self.decisive.advice, [entry.name for entry in self.entries]
        sentences = [advice.line]
        if len(names) > 1:
            sentences.append(f"It follows the most suspicious of {len(names)} nodules: {names[self.decisive.index]}.")
        if others := [names[index] for index in self.decisive.unassessed if index != self.decisive.index]:
            sentences.append(f"Not fully assessed, and able to change this: {', '.join(others)}.")
        return [*sentences, *assessment.details(advice), *self._coverage]

    @property
    def _coverage(self) -> list[str]:
        """Sentences on what the report does not cover."""
        left_out = [f"Left out, as the model saw no nodule there: {', '.join(self.left_out)}."] if self.left_out else []
        search = "The software has not searched the scan for nodules."
        if self.searched:
            search = "The software searched the scan. It can miss nodules, so the scan must still be read."
        return [*self.errors, *left_out, search]


def is_error(review: Review) -> bool:
    """Whether the model failed at a point, and the reader has not described a nodule there by hand either."""
    return bool(review.problem) and not (review.model_type or review.confirmed or review.typed or review.outline_size)


def _name(review: Review, number: int) -> str:
    """Name a nodule so that the name can stand in a sentence, as a bare number cannot."""
    name = str(review.name or number)
    return f"Nodule {name}" if name.isdecimal() else name


def _entry(name: str, review: Review, patient: Mapping[str, object]) -> ReportedNodule:
    try:
        return ReportedNodule(name, review, review.assess(patient))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
