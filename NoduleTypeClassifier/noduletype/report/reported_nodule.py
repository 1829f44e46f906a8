"""One nodule in a report's words: what it is, where, how large, and how it has changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeVar

from ..base.geometry import Point
from ..case import Review
from ..guidelines import Advice, Assessment, NoduleFacts
from ..guidelines.appearance import is_mass, spiculation
from ..guidelines.sizes import TENTH, mean_diameter
from ..location import Lobe
from ..nodule_type import NoduleType
from .change import ReportedChange, Trend

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class ReportedNodule:
    name: str
    review: Review
    assessment: Assessment
    advice: Advice  # of the guideline that the report follows
    change: ReportedChange | None  # None unless it has been compared with an earlier CT

    @property
    def facts(self) -> NoduleFacts:
        return self.assessment.facts.nodule

    @property
    def trend(self) -> Trend | None:
        return self.change.trend if self.change else None

    @property
    def is_present(self) -> bool:
        """Whether this scan shows it."""
        return not (self.review.is_missing or self.trend is Trend.RESOLVED)

    @property
    def kind(self) -> str:
        """Its type as an adjective, such as "spiculated part-solid". It is empty while there is no type."""
        words = ["spiculated"] if spiculation(self.facts) else []
        if self.facts.fat:
            words.append("fat-containing")
        if self.facts.type:
            words.append("solid" if self.facts.type is NoduleType.SPICULATED else self.facts.type.value)
        return " ".join(words)

    @property
    def noun(self) -> str:
        """Such as "solid nodule" or "spiculated solid mass"."""
        return f"{self.kind} {'mass' if is_mass(self.facts) else 'nodule'}".strip()

    @property
    def lobe(self) -> str:
        """Such as "left upper lobe" or "right middle/lower lobe". It is empty if not even the side is known."""
        location = self.review.location
        if self.facts.lobe or location is None:
            return self.facts.lobe.words if self.facts.lobe else ""
        return replace(location, candidates=self._possible_lobes).words.replace(" or ", "/")

    @property
    def short_lobe(self) -> str:
        """Such as "LUL" or "RML/RLL". Where no lobe can be named it is `lobe`."""
        return "/".join(lobe.abbreviation for lobe in self._possible_lobes) or self.lobe

    @property
    def _possible_lobes(self) -> tuple[Lobe, ...]:
        """Its lobe, or else the candidates, from the top."""
        if self.facts.lobe:
            return (self.facts.lobe,)
        location = self.review.location
        return tuple(lobe for lobe in Lobe if location and lobe in location.candidates)

    @property
    def series_number(self) -> int | None:
        return self.review.finding.series_number if self.review.finding else None

    @property
    def image_number(self) -> int | None:
        return self.review.finding.image_number if self.review.finding else None

    @property
    def center_lps(self) -> Point | None:
        """Its centre, or its place if it is gone. None for a nodule that was only typed."""
        finding = self.review.finding
        if finding is None:
            return None
        return finding.center_lps if self.is_present else finding.click_lps

    @property
    def level_mm(self) -> int | None:
        """Its position along the patient's axis, which finds it in a scan without image numbers."""
        return round(self.center_lps[2]) if self.center_lps else None

    @property
    def slice(self) -> str:
        """Such as "image 120" or "level -196 mm". It is empty for a nodule that was only typed."""
        if self.image_number is not None:
            return f"image {self.image_number}"
        return "" if self.level_mm is None else f"level {self.level_mm} mm"

    @property
    def mean_mm(self) -> Decimal | None:
        return mean_diameter(self.facts.long_mm, self.facts.short_mm, TENTH).value if self.facts.long_mm else None

    def _size(self, with_axes: bool, with_volume: bool) -> str:
        """Write its size, such as "9.0 × 7.0 mm (mean 8.0 mm), 260 mm³"."""
        nodule, parts = self.facts, []
        if nodule.long_mm and nodule.short_mm and not with_axes:
            parts.append(f"mean {self.mean_mm} mm")
        elif nodule.long_mm and nodule.short_mm:
            parts.append(f"{nodule.long_mm:.1f} × {nodule.short_mm:.1f} mm (mean {self.mean_mm} mm)")
        elif nodule.long_mm:
            parts.append(f"{nodule.long_mm:.1f} mm")
        if parts and (plane := self.review.larger_plane):
            parts[-1] += f" in the {plane} plane"
        if nodule.volume_mm3 and (with_volume or not parts):
            parts.append(f"{nodule.volume_mm3:.0f} mm³")
        if nodule.solid_mm is not None:
            parts.append(f"solid part {nodule.solid_mm:.1f} mm")
        return ", ".join(parts) or "not measured"

    def description(self, *, with_axes: bool = True, with_volume: bool = True, short_lobe: bool = False) -> str:
        """Write it as a sentence, such as "Solid nodule, lingula (series 3, image 120), 9.0 mm."."""
        text = ", ".join(filter(None, (self.noun, self.short_lobe if short_lobe else self.lobe)))
        if self.slice:
            text += (
                f" ({self.slice})" if self.series_number is None else f" (series {self.series_number}, {self.slice})"
            )
        if self.is_present:
            text += f", {self._size(with_axes, with_volume)}"
        gap = " Slices are missing through it." if self.review.size_withheld else ""
        return f"{text[0].upper()}{text[1:]}.{gap}"

    @property
    def headline(self) -> str:
        """The few words for an impression, such as "new 8.0 mm solid nodule, lingula"."""
        adjective = self.trend.adjective if self.trend else ""
        if self.review.is_missing and self.trend is Trend.UNSURE:
            adjective = "previously seen"
        size = f"{self.mean_mm} mm" if self.mean_mm else ""
        words = [" ".join(filter(None, (adjective, size, self.noun))), self.lobe]
        if self.facts.solid_mm:
            words.append(f"solid part {self.facts.solid_mm:.1f} mm")
        return ", ".join(filter(None, words))

    @property
    def is_lobe_estimated(self) -> bool:
        return self.review.location is not None and not self.review.typed.get("lobe")

    @property
    def is_solid_part_estimated(self) -> bool:
        return self.facts.solid_mm is not None and self.review.typed.get("solid_mm") is None


def grouped(entries: Iterable[ReportedNodule], key: Callable[[ReportedNodule], Key]) -> dict[Key, list[ReportedNodule]]:
    """Sort nodules into groups, which come in the order of their first members."""
    groups: dict[Key, list[ReportedNodule]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups
