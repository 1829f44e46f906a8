"""Reads what the list says of each nodule: the reference labels, and the traits that the report groups by."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noduletype.base.statistics import Bootstrap
from noduletype.base.values import parse_diagnosis, without_zero_decimals
from noduletype.guidelines import INPUTS
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.io.nodule_list import ListedNodule, by_scan, read_nodule_list
from noduletype.io.tables import TableRow, read_table
from noduletype.nodule_type import TYPES, NoduleType

from ...data.contrast import blood_pool_hu, contrast_band
from ...data.dataset import load_examples
from ...data.example import Example


class Traits(NamedTuple):
    """What the report groups a nodule by. An unknown trait is NaN or None."""

    site: str | None
    sex: str | None
    age: float
    lobe: str | None
    spiculated: bool
    slice_mm: float
    contrast: str | None
    short_mm: float
    diagnosis: float  # 1 or 0


class ReaderComparison(NamedTuple):
    """One reader's answer for a nodule, beside that of its other readers. A missing type is -1, a size NaN."""

    nodule: int
    type_index: int
    type_of_others: int
    long_mm: float
    long_of_others_mm: float
    volume_mm3: float
    volume_of_others_mm3: float


@dataclass(frozen=True, eq=False)
class Reference:
    examples: list[Example]
    traits: list[Traits]
    readings: list[ReaderComparison]
    fissures_are_model_labelled: bool

    def __getitem__(self, name: str) -> np.ndarray:
        """Return a field of `Example` or `Traits`, for every nodule."""
        return np.array([getattr(each, name) for each in (self.traits if name in Traits._fields else self.examples)])

    @cached_property
    def patients(self) -> np.ndarray:
        return np.array([example.patient.casefold() for example in self.examples])

    def bootstrap(self, nodules: np.ndarray) -> Bootstrap:
        """Make a bootstrap over patients, for rows that belong to the nodules with these indices."""
        return Bootstrap(self.patients[nodules])


def load_reference(list_path: Path, readers_path: Path | None, seed: int) -> Reference:
    examples = load_examples(list_path, readers_path, seed)
    listed = read_nodule_list(list_path)
    traits: dict[ListedNodule, Traits] = {}
    for (image, series), entries in by_scan(listed.entries).items():
        scan = read_scan(image, series)
        blood_hu = blood_pool_hu(scan)
        traits.update({entry: _traits(entry.row, scan, blood_hu) for entry in entries})
    readings = _readings(readers_path, examples) if readers_path else []
    return Reference(examples, [traits[entry] for entry in listed.entries], readings, listed.table.has("on_fissure"))


def number(row: TableRow, name: str) -> float:
    return _known(row.number(name))


def _known(*values: float | None) -> float:
    return next((float(value) for value in values if value is not None), math.nan)


def _traits(row: TableRow, scan: Scan, blood_hu: float | None) -> Traits:
    sex, age, lobe, spiculated = (row.parse(name, INPUTS[name].parse) for name in ("sex", "age", "lobe", "spiculated"))
    return Traits(
        site=row.parse("site", str),
        sex=sex.value if sex else scan.sex,
        age=_known(age, scan.age_years),
        lobe=lobe.value if lobe else None,
        spiculated=bool(spiculated) or row.parse("type", NoduleType.parse) is NoduleType.SPICULATED,
        slice_mm=_known(row.number("slice_mm"), round(scan.slice_mm, 2)),
        contrast=_contrast(row, _known(row.number("blood_hu"), blood_hu)),
        short_mm=number(row, "short_mm"),
        diagnosis=_known(row.parse("diagnosis", parse_diagnosis)),
    )


def _contrast(row: TableRow, blood_hu: float) -> str | None:
    if not math.isnan(blood_hu):
        return contrast_band(blood_hu)
    return {True: "listed as yes", False: "listed as no", None: None}[row.yes_no("contrast")]


def _readings(path: Path, examples: Sequence[Example]) -> list[ReaderComparison]:
    rows = defaultdict(list)
    for row in read_table(path, required=("id",)):
        rows[row.identifier("id")].append(row)
    comparisons = []
    for nodule, example in enumerate(examples):
        readings = rows[without_zero_decimals(example.id)]
        comparisons += [_reading(nodule, row, [other for other in readings if other is not row]) for row in readings]
    return comparisons


def _reading(nodule: int, row: TableRow, others: Sequence[TableRow]) -> ReaderComparison:
    def index(kind: NoduleType | None) -> int:
        return -1 if kind is None else TYPES.index(kind)

    def sizes(name: str) -> tuple[float, float]:
        theirs = [value for other in others if (value := other.number(name))]
        return number(row, name), float(np.mean(theirs)) if theirs else math.nan

    of_others = row.parse("type_of_others", NoduleType.parse) or _commonest_type(others)
    own = row.parse("type", NoduleType.parse)
    return ReaderComparison(nodule, index(own), index(of_others), *sizes("long_mm"), *sizes("volume_mm3"))


def _commonest_type(rows: Sequence[TableRow]) -> NoduleType | None:
    """Return the type that most readings give. A tie goes to the earlier reading."""
    votes = Counter(filter(None, (row.parse("type", NoduleType.parse) for row in rows)))
    return votes.most_common(1)[0][0] if votes else None
