"""What is known of a patient and a nodule. None always means unknown, never "no".

Each input is declared here and nowhere else: options, table columns, the panel's form and storage come from `INPUTS`.
"""

# ruff: noqa: RUF009  (the calls in defaults return dataclass fields)
from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from enum import Enum
from typing import Any

from ..errors import InputError
from ..location import Lobe
from ..nodule_type import NoduleType
from .inputs import Group, Input, Kind
from .sizes import possible_volumes_mm3

ADULT_AGE = 18


class Setting(str, Enum):
    SCREENING = "screening"
    INCIDENTAL = "incidental"


class Sex(str, Enum):
    FEMALE = "female"
    MALE = "male"


class RiskLevel(str, Enum):
    LOW = "low"
    HIGH = "high"


class Incomplete(str, Enum):
    EARLIER_CT_AWAITED = "earlier-ct-awaited"
    LUNG_NOT_ASSESSED = "lung-not-assessed"
    INFECTION = "infection"


class Category(str, Enum):
    """Of Lung-RADS, least suspicious first."""

    ONE = "1"
    TWO = "2"
    THREE = "3"
    FOUR_A = "4A"
    FOUR_B = "4B"
    FOUR_X = "4X"


def _ask(label: str, kind: Kind, help: str, **details: Any) -> Any:
    return field(default=None, metadata={"label": label, "kind": kind, "help": help, **details})


def _yes_no(label: str, help: str, rare: bool = False) -> Any:
    return _ask(label, Kind.YES_NO, help, rare=rare)


def _choice(label: str, choices: type[Enum], help: str, rare: bool = False) -> Any:
    return _ask(label, Kind.CHOICE, help, choices=tuple(choices), rare=rare)


def _mm(label: str, help: str, least: float = 0.1, rare: bool = False) -> Any:
    return _ask(label, Kind.NUMBER, help, unit="mm", limits=(least, 300), rare=rare)


def _mm3(label: str, help: str, rare: bool = False) -> Any:
    return _ask(label, Kind.NUMBER, help, unit="mm³", limits=(0.1, 15_000_000), rare=rare)


@dataclass(frozen=True)
class PatientFacts:
    setting: Setting | None = _choice("Setting", Setting, "Lung-RADS is for screening CT, Fleischner for all other CT.")
    age: float | None = _ask("Age", Kind.NUMBER, "At this scan.", unit="years", limits=(0, 120))
    sex: Sex | None = _choice("Sex", Sex, "Used by the Brock model.")
    count: int | None = _ask(
        "Nodule count", Kind.WHOLE, "All non-calcified nodules in the scan, marked or not.", limits=(1, 1000)
    )
    risk_level: RiskLevel | None = _choice(
        "Risk level", RiskLevel, "For Fleischner. High is a cancer risk of about 5% or more, as from heavy smoking."
    )
    emphysema: bool | None = _yes_no("Emphysema", "Visible on this CT.")
    family_history: bool | None = _yes_no("Family history", "Lung cancer in a parent, sibling or child.")
    known_cancer: bool | None = _yes_no("Known cancer", "A known primary cancer. Fleischner then does not apply.")
    immunosuppressed: bool | None = _yes_no("Immunosuppression", "Fleischner then does not apply.")
    scan_date: date | None = _ask("Scan date", Kind.DATE, "Of this CT, as year-month-day. Needed to judge growth.")
    slice_mm: float | None = _mm("Slice thickness", "The guidelines measure on sections of 1.5 mm or less.", rare=True)
    incomplete: Incomplete | None = _choice("Incomplete study", Incomplete, "Why it is Lung-RADS 0.", rare=True)
    other_finding: bool | None = _yes_no(
        "Other important finding", "One unrelated to lung cancer: the S modifier of Lung-RADS.", rare=True
    )


@dataclass(frozen=True)
class NoduleFacts:
    type: NoduleType | None = _choice(
        "Type", NoduleType, "Calcified means a benign pattern, perifissural a typical lymph node; otherwise use solid."
    )
    long_mm: float | None = _mm("Long axis", "The longest diameter.")
    short_mm: float | None = _mm("Short axis", "Across the long axis, in the same plane.")
    solid_mm: float | None = _mm("Solid part", "Diameter of the solid part of a part-solid nodule.", least=0)
    volume_mm3: float | None = _mm3("Volume", "Of the whole nodule. BTS prefers it to the diameter.")
    lobe: Lobe | None = _choice("Lobe", Lobe, "The lingula counts as upper lobe in the Brock model.")
    spiculated: bool | None = _yes_no("Spiculation", "Subsolid nodules can be spiculated too.")
    fat: bool | None = _yes_no("Contains fat", "Visible fat, as in a hamartoma.", rare=True)
    suspicious: bool | None = _yes_no(
        "Other suspicious features", "Such as enlarged lymph nodes. Makes Lung-RADS 3 or 4 a 4X.", rare=True
    )

    @property
    def is_measured(self) -> bool:
        return self.long_mm is not None or self.volume_mm3 is not None


@dataclass(frozen=True)
class EarlierFacts:
    """The same nodule on the last earlier CT, and on the baseline CT if that is another one.

    With nothing here, this scan is the baseline.
    """

    new: bool | None = _yes_no("New nodule", "It was absent from the earlier CT.")
    earlier_date: date | None = _ask("Earlier date", Kind.DATE, "Of the earlier CT, as year-month-day.")
    earlier_long_mm: float | None = _mm("Earlier long axis", "On the earlier CT.")
    earlier_short_mm: float | None = _mm("Earlier short axis", "On the earlier CT.")
    earlier_solid_mm: float | None = _mm("Earlier solid part", "On the earlier CT; 0 if it was ground glass.", least=0)
    earlier_volume_mm3: float | None = _mm3("Earlier volume", "On the earlier CT.")
    earlier_category: Category | None = _choice("Earlier Lung-RADS", Category, "A stable 3 or 4A steps down from it.")
    slow_growth: bool | None = _yes_no(
        "Slow growth", "Larger over several screens, but never by more than 1.5 mm in 12 months.", rare=True
    )
    proven_benign: bool | None = _yes_no("Proven benign", "By an earlier work-up, such as a biopsy.", rare=True)
    resolved: bool | None = _yes_no("Resolved", "It was on the earlier CT and is gone.", rare=True)
    baseline_date: date | None = _ask(
        "Baseline date", Kind.DATE, "Of the first CT with this nodule, if that is not the earlier CT.", rare=True
    )
    baseline_long_mm: float | None = _mm("Baseline long axis", "On the first CT.", rare=True)
    baseline_short_mm: float | None = _mm("Baseline short axis", "On the first CT.", rare=True)
    baseline_solid_mm: float | None = _mm("Baseline solid part", "On the first CT; 0 if none.", least=0, rare=True)
    baseline_volume_mm3: float | None = _mm3("Baseline volume", "On the first CT.", rare=True)


_PARTS: dict[Group, Any] = {Group.PATIENT: PatientFacts, Group.NODULE: NoduleFacts, Group.EARLIER: EarlierFacts}

INPUTS: dict[str, Input] = {
    item.name: Input(item.name, group, **item.metadata) for group, part in _PARTS.items() for item in fields(part)
}

_COMPARED = ("date", "long_mm", "short_mm", "solid_mm", "volume_mm3")  # each exists as earlier_... and baseline_...


def parse_values(given: Mapping[str, object]) -> dict[str, Any]:
    """Read and check the inputs in a table row, options or stored values. Other keys are passed over."""
    values = {name: INPUTS[name].parse(value) for name, value in given.items() if name in INPUTS}
    return {name: value for name, value in values.items() if value is not None}


def store_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Make values ready for `json.dumps`. `parse_values` reads them back."""
    return {name: INPUTS[name].store(value) for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Interval:
    """What is known of the time since an earlier CT when the software has compared the two scans."""

    days: int | None = None  # counts where a date is missing
    volume_error: float | None = None  # the share by which the two volumes can differ without any change
    is_more_solid: bool = True  # False if a difference in the solid part is the model's or the threshold's doing


@dataclass(frozen=True)
class Facts:
    """All that the guidelines are told about one nodule. `Facts.of` builds it and checks it."""

    patient: PatientFacts = PatientFacts()
    nodule: NoduleFacts = NoduleFacts()
    earlier: EarlierFacts = EarlierFacts()
    confirmed: bool = False  # a person stands behind `nodule.type`
    # These two count only until the type is confirmed.
    plausible_types: tuple[NoduleType, ...] = (NoduleType.SOLID,)  # what else the nodule could be
    measured_solid_mm: float | None = None  # its solid part, should it be part-solid after all
    possible_lobes: tuple[Lobe, ...] = ()  # while `nodule.lobe` is unknown, the lobes that it is one of
    least_count: int = 1  # while `patient.count` is unknown, what it is at least
    since_earlier: Interval = Interval()
    since_baseline: Interval = Interval()

    @classmethod
    def of(cls, given: Mapping[str, object], *, confirmed: bool) -> Facts:
        """Read values or text by input name. Raises InputError for a bad value or two that contradict each other."""
        values = parse_values(given)
        _check_together(values)
        if not any(f"earlier_{name}" in values for name in _COMPARED):  # then the baseline is the last CT as well
            for name in _COMPARED:
                values[f"earlier_{name}"] = values.pop(f"baseline_{name}", None)
        patient, nodule, earlier = (
            part(**{name: value for name, value in values.items() if INPUTS[name].group is group})
            for group, part in _PARTS.items()
        )
        return cls(patient, nodule, earlier, confirmed)

    @property
    def has_baseline(self) -> bool:
        """Whether a size is known from a baseline CT before the earlier one."""
        return self.earlier.baseline_long_mm is not None or self.earlier.baseline_volume_mm3 is not None

    def among(self, marked_count: int) -> Facts:
        """Return these facts for a scan with so many non-calcified nodules marked. Its count cannot be lower."""
        if self.patient.count is None:
            return replace(self, least_count=max(marked_count, 1))
        return replace(self, patient=replace(self.patient, count=max(self.patient.count, marked_count)))

    @property
    def is_multiple(self) -> bool | None:
        """Whether the scan has several nodules, or None if that is not known."""
        if self.patient.count is not None:
            return self.patient.count > 1
        return True if self.least_count > 1 else None

    def compared_with_baseline(self) -> Facts:
        """Return these facts with the baseline CT in the place of the earlier one."""
        baseline = {f"earlier_{name}": getattr(self.earlier, f"baseline_{name}") for name in _COMPARED}
        return replace(self, earlier=replace(self.earlier, **baseline), since_earlier=self.since_baseline)

    @property
    def days(self) -> int | None:
        """The days since the earlier CT."""
        if self.patient.scan_date and self.earlier.earlier_date:
            return (self.patient.scan_date - self.earlier.earlier_date).days
        return self.since_earlier.days

    @property
    def values(self) -> dict[str, Any]:
        """What is known, by input name."""
        everything = {**vars(self.patient), **vars(self.nodule), **vars(self.earlier)}
        return {name: value for name, value in everything.items() if value is not None}

    def unknown(self, *names: str) -> tuple[str, ...]:
        """Return those of the named inputs that are not known."""
        known = set(self.values)
        for name, interval in (("earlier_date", self.since_earlier), ("baseline_date", self.since_baseline)):
            if interval.days:
                known |= {"scan_date", name}
        return tuple(name for name in names if name not in known)


def _check_together(values: dict[str, Any]) -> None:
    for scan in ("", "earlier_", "baseline_"):
        _check_lengths(values, scan)
        _check_volume(values, scan)
    for scan in ("earlier", "baseline"):
        if values.get(f"{scan}_date", date.min) >= values.get("scan_date", date.max):
            raise InputError(f"The {scan} date must be before the scan date.")
    if values.get("baseline_date", date.min) > values.get("earlier_date", date.max):
        raise InputError("The baseline date cannot be after the earlier date.")
    earlier_sizes = {"earlier_long_mm", "earlier_volume_mm3", "baseline_long_mm", "baseline_volume_mm3"}
    if values.get("new") and values.keys() & earlier_sizes:
        raise InputError("A new nodule cannot have an earlier size. Remove one of the two.")
    if values.get("resolved") and (values.get("new") or values.keys() & {"long_mm", "volume_mm3"}):
        raise InputError("A resolved nodule cannot be new or have a size on this CT. Remove one of the two.")


def _check_lengths(values: dict[str, Any], scan: str) -> None:
    """Refuse a short axis or a solid part that exceeds the long axis. `scan` is the prefix of the inputs' names."""
    whole = f"{scan}long_mm"
    for part in (f"{scan}short_mm", f"{scan}solid_mm"):
        if part in values and whole in values and values[part] > values[whole]:
            raise InputError(
                f"{INPUTS[part].label} ({values[part]:g} mm) cannot exceed the "
                f"{INPUTS[whole].label.lower()} ({values[whole]:g} mm)."
            )


def _check_volume(values: dict[str, Any], scan: str) -> None:
    """Refuse a volume that no nodule with these axes has."""
    long_mm, short_mm, volume_mm3 = (values.get(scan + name) for name in ("long_mm", "short_mm", "volume_mm3"))
    longest_known_mm = long_mm or short_mm
    if volume_mm3 is None or longest_known_mm is None:
        return
    least_mm3, most_mm3 = possible_volumes_mm3(longest_known_mm, short_mm)
    axes = " × ".join(f"{mm:g}" for mm in (long_mm, short_mm) if mm) + " mm"
    start = f"{INPUTS[scan + 'volume_mm3'].label} ({volume_mm3:g} mm³) is too"
    if volume_mm3 < least_mm3:
        raise InputError(f"{start} small for a nodule of {axes}. Is it in mL? 1 mL is 1000 mm³.")
    if long_mm and volume_mm3 > most_mm3:
        raise InputError(f"{start} large for a nodule of {axes}. Are the axes in cm?")
