"""One nodule as the reader leaves it: the model's finding, and what the reader put in its place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import require_known_version
from ..finding import Finding, PlaneAxes, Score, Size
from ..guidelines import INPUTS, Assessment, Facts, Group, assess, parse_values, store_values
from ..guidelines.growth import has_grown
from ..guidelines.sizes import possible_volumes_mm3
from ..imaging.gaps import SIZE_WITHHELD
from ..location import Location, Side
from ..nodule_type import NoduleType
from .change import Measurement, SizeChange, mass_mg_of
from .comparison import Comparison, Match, VolumePoint, size_inputs

FORMAT_VERSION = 1
PLAUSIBLE_FROM = 0.05  # the advice allows for every type to which the model gives this probability
# An axis that the reader changes by more than both of these contradicts the outline, and so its volume.
CORRECTION_MM = 1.0
CORRECTION_SHARE = 0.2
_SIZES = ("long_mm", "short_mm", "solid_mm", "volume_mm3")


@dataclass(frozen=True)
class Review:
    """A finding with the reader's corrections. Change it with `dataclasses.replace`.

    Without a finding, as when torch is absent, all values are typed.
    """

    finding: Finding | None = None
    chosen_type: NoduleType | None = None  # the model's type if confirmed, another if overruled
    insisted: bool = False  # there is a nodule, though the model sees none
    outline_size: Size | None = None  # of the outline as the reader edited it
    typed: Mapping[str, Any] = field(default_factory=dict)  # values of the nodule's inputs, edited axes among them
    name: str = ""
    outline_crosses_gap: bool = False  # the outline that the reader edited reaches into missing slices
    problem: str = ""  # why there is no answer; `ScanRecord.reviews` sets it for the reports, and it is not stored
    comparison: Comparison | None = None  # None unless the scan has been compared with an earlier one

    @classmethod
    def from_row(cls, finding: Finding | None, row: Mapping[str, object]) -> Review:
        """Take a nodule's inputs from the cells of a table. A type among them counts as confirmed.

        Raises InputError for a bad value or two that contradict each other.
        """
        values = {name: value for name, value in parse_values(row).items() if INPUTS[name].group is not Group.PATIENT}
        Facts.of(values, confirmed=True)  # unlike two lines in a view, a table's axes never trade places
        if finding and finding.size and values.keys() & {"long_mm", "short_mm"}:  # in a table these are axial
            finding = replace(finding, size=replace(finding.size, larger_plane=None))
        return cls(finding, chosen_type=values.pop("type", None), typed=values)

    @property
    def is_nodule(self) -> bool:
        return self.finding is None or self.finding.is_nodule or self.insisted or self.confirmed

    @property
    def is_missing(self) -> bool:
        """Whether an earlier scan has a nodule here, and this one shows none. It is resolved, or else unsure."""
        last = self.comparison.last if self.comparison else None
        return last is not None and last.measurement is not None and not self.is_nodule

    @property
    def is_reported(self) -> bool:
        """Whether it has a place in the advice and the reports."""
        return self.is_nodule or self.is_missing

    @property
    def match(self) -> Match | None:
        return self.comparison.match if self.comparison else None

    @property
    def change(self) -> SizeChange | None:
        """The change since the last earlier scan, if the nodule is matched there."""
        return self.comparison.last.change_to(self.measurement) if self.comparison and self.is_nodule else None

    @property
    def change_since_baseline(self) -> SizeChange | None:
        """The change since the first scan that has the nodule, if that is not the last earlier one."""
        if self.comparison and self.change and len(self.comparison.matched) > 1:
            return self.comparison.matched[0].change_to(self.measurement)
        return None

    @property
    def volume_history(self) -> list[VolumePoint]:
        """The volumes for a chart, earliest first and today's last. It is empty without a comparison."""
        return self.comparison.volume_history(self.values.get("volume_mm3")) if self.comparison else []

    @property
    def comparison_text(self) -> str:
        """The match and the change in words, or an empty string without a comparison."""
        if self.comparison is None:
            return ""
        last = self.comparison.last
        if last.match is Match.UNSURE:
            return f"The match with {last.scan_name} is unsure. {last.doubt}".strip()
        if last.match is Match.NEW:
            return f"New since {last.scan_name}."
        if last.match is Match.RESOLVED:
            return f"Resolved since {last.scan_name}{'' if last.by_reader else '; not confirmed'}."
        return self.change.text if self.change else "The sizes cannot be compared."

    @property
    def measurement(self) -> Measurement:
        """The type and sizes that are compared with another scan's."""
        values, size = self.values, self.size
        sizes = {name: float(values[name]) if name in values else None for name in _SIZES}
        mass_mg = None
        if size:
            sizes["solid_mm"] = values.get("solid_mm", round(size.solid_mm, 1))
            mass_mg = None if self.axes_contradict_outline else round(mass_mg_of(size), 1)
        return Measurement(
            self.type,
            **sizes,
            mass_mg=mass_mg,
            is_type_confirmed=self.confirmed,
            is_solid_part_typed=self.typed.get("solid_mm") is not None,
            are_axes_typed=self.has_own_axes,
        )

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
    def is_counted(self) -> bool:
        """Whether the scan's nodule count includes it. The guidelines leave calcified nodules out."""
        return self.type not in (None, NoduleType.CALCIFIED) and not self.typed.get("resolved")

    @property
    def location(self) -> Location | None:
        """The side and lobe that the model found. `values` has the lobe that the advice uses."""
        return self.finding.location if self.finding else None

    @property
    def lobe_query(self) -> str:
        """A sentence if the typed lobe is on the other side than the one found, and otherwise an empty string."""
        typed = INPUTS["lobe"].parse(self.typed.get("lobe"))
        if typed is None or self.location is None or Side.of(typed) is self.location.side:
            return ""
        side = self.location.side.value
        return f"Check the side: the {typed.words} was entered, but the point is in the {side} lung."

    @property
    def size_withheld(self) -> str:
        """The reason why no outline of this nodule may be measured, or an empty string."""
        if self.outline_crosses_gap:
            return SIZE_WITHHELD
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
    def axes_contradict_outline(self) -> bool:
        """Whether the reader's axes are so far from the outline's that its volume no longer counts."""
        if self.size is None:
            return False
        return self._contradicts(self.size.axial_axes) and self._contradicts(self.size.guideline_axes)

    @property
    def larger_plane(self) -> str | None:
        """The plane of the axes in `values`, if it is coronal or sagittal and the reader's lengths still fit it."""
        axes = self.size.larger_plane if self.size else None
        return axes.plane if axes and not self._contradicts(axes) else None

    @property
    def values(self) -> dict[str, Any]:
        """The nodule's inputs by name: what the reader typed, and for the rest what was measured or found."""
        typed = {name: value for name, value in self.typed.items() if value is not None}
        found_lobe = self.location.lobe if self.location else None
        values = {**self._measured(), "lobe": found_lobe, **typed, "type": self.type}
        _fit_measured_to_typed(values, typed)
        overruled_spiculated = self.model_type is NoduleType.SPICULATED and self.chosen_type is NoduleType.SOLID
        if overruled_spiculated and "spiculated" not in self.typed:
            values["spiculated"] = False
        return {name: value for name, value in values.items() if value is not None}

    @property
    def score(self) -> Score:
        if self.finding is None:
            return Score(None, reason="The score needs the model.")
        long_mm = self.values.get("long_mm")
        if size := self.size:
            # The score was fitted on the axial long axis, which a correction in another plane does not change.
            is_from_other_plane = self.larger_plane or (size.larger_plane and "long_mm" not in self.typed)
            if is_from_other_plane or not self.has_own_axes:
                long_mm = size.long_mm
        return self.finding.score(self.type, long_mm)

    def assess(self, patient: Mapping[str, object], marked_count: int = 1) -> Assessment:
        """Apply the guidelines, given the patient's inputs by name. Raises InputError for bad or conflicting ones.

        `marked_count` is the number of non-calcified nodules marked in the scan, which its count is at least.
        """
        known = {
            name: value for name, value in patient.items() if name in INPUTS and INPUTS[name].group is Group.PATIENT
        }
        if self.is_missing:
            return self._assess_missing(known)
        facts = self._facts(known)
        if self.finding:
            probabilities = self.finding.probabilities
            plausible = tuple(kind for kind in self.finding.ranking if probabilities[kind] >= PLAUSIBLE_FROM)
            facts = replace(facts, plausible_types=plausible)
        if self.location:
            facts = replace(facts, possible_lobes=self.location.candidates)
        facts = facts.among(marked_count)
        if self.size and facts.nodule.long_mm:
            facts = replace(facts, measured_solid_mm=min(round(self.size.solid_mm, 1), facts.nodule.long_mm))
        assessment = assess(facts)
        if caveat := self._comparison_caveat(facts):
            assessment = _with_caveat(assessment, caveat)
        if self.size_withheld and not facts.nodule.is_measured:
            return _with_caveat(assessment, self.size_withheld)
        if self.larger_plane and self.typed.keys() & {"earlier_long_mm", "baseline_long_mm"}:
            caveat = f"Today's axes are {self.larger_plane}, so the earlier ones must be too."
            return _with_caveat(assessment, f"{caveat} If they are axial, enter today's axial axes.")
        return assessment

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "finding": self.finding and self.finding.to_json(),
            "chosen_type": self.chosen_type and self.chosen_type.value,
            "insisted": self.insisted,
            "outline_size": self.outline_size and asdict(self.outline_size),
            "typed": store_values(self.typed),
            "name": self.name,
            "outline_crosses_gap": self.outline_crosses_gap,
            "comparison": self.comparison and self.comparison.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Review:
        require_known_version(stored["version"], FORMAT_VERSION, "These nodules were saved")
        return cls(
            finding=None if stored["finding"] is None else Finding.from_json(stored["finding"]),
            chosen_type=stored["chosen_type"] and NoduleType(stored["chosen_type"]),
            insisted=stored["insisted"],
            outline_size=None if stored["outline_size"] is None else Size.from_json(stored["outline_size"]),
            typed=parse_values(stored["typed"]),
            name=stored["name"],
            outline_crosses_gap=bool(stored.get("outline_crosses_gap")),
            comparison=Comparison.from_json(stored["comparison"]) if stored.get("comparison") else None,
        )

    def _facts(self, patient: Mapping[str, object]) -> Facts:
        """Join the patient's inputs, the comparison's and the nodule's own."""
        if self.comparison is None or self.has_typed_comparison:
            return Facts.of({**patient, **self.values}, confirmed=self.confirmed)
        compared, intervals = self.comparison.guideline_inputs(self.measurement)
        today = INPUTS["scan_date"].parse(patient.get("scan_date"))
        for scan, interval in intervals.items():
            then = compared.get(f"{scan}_date")
            # An interval that the user gave outranks the files' dates, which an anonymiser may have made up.
            if today and then and (then >= today or interval.days not in (None, (today - then).days)):
                del compared[f"{scan}_date"]
        facts = Facts.of({**patient, **compared, **self.values}, confirmed=self.confirmed)
        since: dict[str, Any] = {f"since_{scan}": interval for scan, interval in intervals.items()}
        return replace(facts, **since)

    @property
    def has_typed_comparison(self) -> bool:
        """Whether the reader has typed what the last CT showed. Typed and measured sizes are never mixed."""
        names = ("new", "resolved", "earlier_long_mm", "earlier_volume_mm3")
        return any(self.typed.get(name) for name in names)

    def _comparison_caveat(self, facts: Facts) -> str:
        if self.comparison is None or self.has_typed_comparison:
            return ""
        if self.match is Match.UNSURE:
            return (
                "Read as a first CT, because the match with the earlier one is unsure. "
                "A new or growing nodule may need more."
            )
        if self.change and self.change.mass_grew and not has_grown(facts):
            return "Its mass has grown, which the guideline does not measure."
        if self.change and self.change.axes_disagree:
            return "Compared by volume, which does not bear out the longer axes. Check both outlines."
        return ""

    def _assess_missing(self, patient: Mapping[str, object]) -> Assessment:
        """Advise on a nodule that is no longer seen. It keeps its follow-up until the reader agrees that it is gone."""
        assert self.comparison is not None
        last, then = self.comparison.last, self.comparison.last.measurement
        assert then is not None
        known = {**patient, "type": then.type, "lobe": self.values.get("lobe")}
        is_confirmed = last.match is Match.RESOLVED and last.by_reader
        gone = assess(Facts.of({**known, "resolved": last.match is Match.RESOLVED}, confirmed=is_confirmed))
        if is_confirmed:
            return gone
        sizes = size_inputs(then, then.solid_mm if then.type is NoduleType.PART_SOLID else None)
        as_it_was = assess(Facts.of({**known, **sizes}, confirmed=False))
        caveat = "This is for its earlier size, and holds until it is confirmed to have resolved."
        return replace(gone, advice=_with_caveat(as_it_was, caveat).advice)

    def _contradicts(self, axes: PlaneAxes) -> bool:
        for name in ("long_mm", "short_mm"):
            typed_mm, measured_mm = self.typed.get(name), round(getattr(axes, name), 1)
            if typed_mm and round(abs(typed_mm - measured_mm), 6) > max(CORRECTION_MM, CORRECTION_SHARE * measured_mm):
                return True
        return False

    def _measured(self) -> dict[str, float]:
        """Return the outline's sizes to the precision that is shown, so that a reader can check the advice."""
        if self.size is None:
            return {}
        axes = self.size.guideline_axes
        measured = {"long_mm": axes.long_mm, "short_mm": axes.short_mm}
        if self.type is NoduleType.PART_SOLID:
            measured["solid_mm"] = self.size.solid_mm
        if not self.axes_contradict_outline:
            measured["volume_mm3"] = self.size.volume_mm3
        sizes = {name: round(value, 1) for name, value in measured.items()}
        # A solid part that the threshold did not find is unknown, not absent.
        return {name: value for name, value in sizes.items() if value > 0}


def _with_caveat(assessment: Assessment, caveat: str) -> Assessment:
    advice = {key: each.with_caveat(caveat) if each.applies else each for key, each in assessment.advice.items()}
    return replace(assessment, advice=advice)


def _fit_measured_to_typed(values: dict[str, Any], typed: Mapping[str, Any]) -> None:
    """Put the axes in order, and let measured sizes give way to typed ones."""
    if "long_mm" not in values:
        return
    if values.get("short_mm", 0) > values["long_mm"]:
        if "short_mm" in typed:  # of two lines that a reader draws, the longer is the long axis
            values["long_mm"], values["short_mm"] = values["short_mm"], values["long_mm"]
        else:
            values["short_mm"] = values["long_mm"]
    if "solid_mm" in values and "solid_mm" not in typed:
        values["solid_mm"] = min(values["solid_mm"], values["long_mm"])
    if "volume_mm3" in values and "volume_mm3" not in typed:
        least_mm3, most_mm3 = possible_volumes_mm3(values["long_mm"], values.get("short_mm"))
        if not least_mm3 <= values["volume_mm3"] <= most_mm3:  # an outline of scattered specks, say
            del values["volume_mm3"]
