"""One nodule as the reader leaves it: the model's finding, and what the reader put in its place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..finding import Finding, Score, Size
from ..geometry import as_point
from ..guidelines import INPUTS, Assessment, Facts, Group, assess, parse_values, store_values
from ..nodule_type import NoduleType

FORMAT_VERSION = 1
RUNNER_UP_FROM = 0.05  # a less probable second type is not worth a sentence


@dataclass(frozen=True)
class Review:
    """Change it with `dataclasses.replace`. Without a finding, as when torch is absent, all is typed."""

    finding: Finding | None = None
    chosen_type: NoduleType | None = None  # the model's type if confirmed, another if overruled
    insisted: bool = False  # there is a nodule, though the model sees none
    outline_size: Size | None = None  # of the outline as the reader edited it
    typed: Mapping[str, Any] = field(default_factory=dict)  # values of the nodule's inputs, edited axes among them
    name: str = ""

    @classmethod
    def from_row(cls, finding: Finding | None, row: Mapping[str, object]) -> Review:
        """With the cells of a table that name a nodule's inputs. A type among them counts as confirmed."""
        values = {name: value for name, value in parse_values(row).items() if INPUTS[name].group is not Group.PATIENT}
        return cls(finding, chosen_type=values.pop("type", None), typed=values)

    @property
    def is_nodule(self) -> bool:
        return self.finding is None or self.finding.is_nodule or self.insisted or self.confirmed

    @property
    def confirmed(self) -> bool:
        return self.chosen_type is not None

    @property
    def model_type(self) -> NoduleType | None:
        """The model's most probable type, if there is a nodule by its account or the reader's."""
        return self.finding.ranking[0] if self.finding and self.is_nodule else None

    @property
    def type(self) -> NoduleType | None:
        return self.chosen_type or self.model_type

    @property
    def size_withheld(self) -> str:
        """The reason why no outline of this nodule may be measured, or an empty string."""
        return self.finding.size_withheld if self.finding else ""

    @property
    def size(self) -> Size | None:
        """The measurements of the outline, edited or not. `values` has the sizes that the advice uses."""
        if self.size_withheld:
            return None
        return self.outline_size or (self.finding.size if self.finding and self.is_nodule else None)

    @property
    def has_own_axes(self) -> bool:
        """Whether the reader typed or moved an axis, so that the outline no longer gives the size."""
        return bool(self.typed.get("long_mm") or self.typed.get("short_mm"))

    @property
    def values(self) -> dict[str, Any]:
        """The nodule's inputs by name: what the reader typed, and for the rest what was measured."""
        typed = {name: value for name, value in self.typed.items() if value is not None}
        values = {**self._measured(), **typed, "type": self.type}
        if self.type is not NoduleType.PART_SOLID:
            values.pop("solid_mm", None)
        if "long_mm" in values:
            _reconcile(values, typed)
        return {name: value for name, value in values.items() if value is not None}

    @property
    def score(self) -> Score:
        if self.finding is None:
            return Score(None, reason="The score needs the model.")
        long_mm = self.size.long_mm if self.size and not self.has_own_axes else self.values.get("long_mm")
        return self.finding.score(self.type, long_mm)

    def assess(self, patient: Mapping[str, object]) -> Assessment:
        """With the patient's inputs by name, as values or text. Raises InputError for a bad or contradictory one."""
        known = {
            name: value for name, value in patient.items() if name in INPUTS and INPUTS[name].group is Group.PATIENT
        }
        assessment = assess(Facts.of({**known, **self.values}, confirmed=self.confirmed, runner_up=self._runner_up))
        if not self.size_withheld or self.values.keys() & {"long_mm", "volume_mm3"}:
            return assessment
        explained = {
            key: replace(advice, text=f"{advice.text} {self.size_withheld}") if advice.applies else advice
            for key, advice in assessment.advice.items()
        }
        return replace(assessment, advice=explained)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "finding": self.finding and self.finding.to_json(),
            "chosen_type": self.chosen_type and self.chosen_type.value,
            "insisted": self.insisted,
            "outline_size": self.outline_size and asdict(self.outline_size),
            "typed": store_values(self.typed),
            "name": self.name,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Review:
        if stored["version"] > FORMAT_VERSION:
            raise InputError("These nodules were saved by a newer NoduleTypeClassifier. Update it to read them.")
        return cls(
            finding=stored["finding"] and Finding.from_json(stored["finding"]),
            chosen_type=stored["chosen_type"] and NoduleType(stored["chosen_type"]),
            insisted=stored["insisted"],
            outline_size=stored["outline_size"] and _size_from_json(stored["outline_size"]),
            typed=parse_values(stored["typed"]),
            name=stored["name"],
        )

    @property
    def _runner_up(self) -> NoduleType | None:
        if self.finding is None:
            return None
        second = self.finding.ranking[1]
        return second if self.finding.probabilities[second] >= RUNNER_UP_FROM else None

    def _measured(self) -> dict[str, float]:
        """To the precision that is shown, so that a reader can check the advice against the numbers."""
        if self.size is None:
            return {}
        sizes = {name: round(getattr(self.size, name), 1) for name in ("long_mm", "short_mm", "solid_mm")}
        # The outline's volume would otherwise go on deciding the BTS advice against the reader's axes.
        if not self.has_own_axes:
            sizes["volume_mm3"] = round(self.size.volume_mm3, 1)
        # A solid part that the threshold did not find is unknown, not absent.
        return {name: value for name, value in sizes.items() if value > 0}


def _reconcile(values: dict[str, Any], typed: Mapping[str, Any]) -> None:
    """An edited axis may pass the other, and a measured solid part may not exceed an edited whole."""
    if values.get("short_mm", 0) > values["long_mm"]:
        if "short_mm" in typed:
            values["long_mm"], values["short_mm"] = values["short_mm"], values["long_mm"]
        else:
            values["short_mm"] = values["long_mm"]
    if "solid_mm" in values and "solid_mm" not in typed:
        values["solid_mm"] = min(values["solid_mm"], values["long_mm"])


def _size_from_json(stored: Mapping[str, Any]) -> Size:
    axes = {name: tuple(map(as_point, stored[name])) for name in ("long_axis_lps", "short_axis_lps")}
    return Size(**{**stored, **axes})
