"""What a list says of each nodule: the reference labels, and the traits that reports group by."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.statistics import Bootstrap
from ..base.values import parse_diagnosis, without_zero_decimals
from ..guidelines import INPUTS
from ..imaging.scan import Scan
from ..io.nodule_list import ListedNodule
from ..io.tables import Table, TableRow, read_table
from ..nodule_type import TYPES, NoduleType
from .contrast import contrast_band
from .labels import first_known, is_no_nodule, malignant_in, number_in, rating_in, size_in

NO_TYPE = -1


class NoduleLabels(NamedTuple):
    """One nodule's labels and traits. An unknown one is NaN or None."""

    id: str
    patient: str  # the scan stands for a patient whom the list does not name
    type_index: int
    long_mm: float
    short_mm: float
    volume_mm3: float
    suspicion: float  # the readers' mean, 1 to 5
    malignant: float  # 1 or 0: the outcome if the list has one, else suspicion above or below 3
    diagnosis: float  # 1 or 0
    site: str | None
    sex: str | None
    age: float
    lobe: str | None
    spiculated: bool
    slice_mm: float
    contrast: str | None

    @classmethod
    def of(cls, entry: ListedNodule) -> NoduleLabels:
        """Read a row of a list. Raises InputError for a cell that cannot be read."""
        row, kind = entry.row, None if is_no_nodule(entry.row) else entry.row.parse("type", NoduleType.parse)
        sex, age, lobe, spiculated = (row.parse(n, INPUTS[n].parse) for n in ("sex", "age", "lobe", "spiculated"))
        blood_hu, listed = row.number("blood_hu"), {True: "listed as yes", False: "listed as no", None: None}
        return cls(
            id=entry.id,
            patient=(row.identifier("patient") or "").casefold() or f"{entry.image} {entry.series}",
            type_index=_index(kind),
            long_mm=size_in(row, "long_mm"),
            short_mm=size_in(row, "short_mm"),
            volume_mm3=size_in(row, "volume_mm3"),
            suspicion=first_known(rating_in(row, "malignancy")),
            malignant=malignant_in(row),
            diagnosis=first_known(row.parse("diagnosis", parse_diagnosis)),
            site=row.parse("site", str),
            sex=sex.value if sex else None,
            age=first_known(age),
            lobe=lobe.value if lobe else None,
            spiculated=bool(spiculated) or kind is NoduleType.SPICULATED,
            slice_mm=number_in(row, "slice_mm"),
            contrast=listed[row.yes_no("contrast")] if blood_hu is None else contrast_band(blood_hu),
        )

    def completed(self, scan: Scan, blood_hu: float | None) -> NoduleLabels:
        """Fill in the traits that the scan gives. A measured blood density outranks a listed yes or no."""
        is_measured = (self.contrast or "").endswith("HU")
        return self._replace(
            sex=self.sex or scan.sex,
            age=first_known(scan.age_years) if math.isnan(self.age) else self.age,
            slice_mm=round(scan.slice_mm, 2) if math.isnan(self.slice_mm) else self.slice_mm,
            contrast=self.contrast if is_measured or blood_hu is None else contrast_band(blood_hu),
        )


class ReaderComparison(NamedTuple):
    """One reader's answer for a nodule, beside that of its other readers. A missing size is NaN."""

    nodule: int
    type_index: int
    type_of_others: int
    long_mm: float
    long_of_others_mm: float
    volume_mm3: float
    volume_of_others_mm3: float


@dataclass(frozen=True, eq=False)
class Reference:
    """The labels of a list's nodules. Elsewhere, a nodule is its index here."""

    labels: Sequence[NoduleLabels]
    readings: Sequence[ReaderComparison]
    is_outcome: bool  # `malignant` is an outcome, and not the readers' suspicion
    fissures_are_model_labelled: bool

    @classmethod
    def of(cls, table: Table, labels: Sequence[NoduleLabels], readers_path: Path | None) -> Reference:
        readings = _readings(readers_path, labels) if readers_path else []
        return cls(labels, readings, table.has("outcome"), table.has("on_fissure"))

    def __getitem__(self, name: str) -> np.ndarray:
        """Return a field of `NoduleLabels`, for every nodule."""
        return self._columns[name]

    def bootstrap(self, nodules: np.ndarray) -> Bootstrap:
        """Make a bootstrap over patients, for rows that belong to these nodules."""
        return Bootstrap(self["patient"][nodules])

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return dict(zip(NoduleLabels._fields, map(np.array, zip(*self.labels))))


def readers_beside(list_path: Path) -> Path | None:
    """Return the file of single readings that goes with a list unless another is named."""
    beside = list_path.with_name("readers.csv")
    return beside if beside.is_file() and beside != list_path else None


def _index(kind: NoduleType | None) -> int:
    return NO_TYPE if kind is None else TYPES.index(kind)


def _readings(path: Path, labels: Sequence[NoduleLabels]) -> list[ReaderComparison]:
    rows = defaultdict(list)
    for row in read_table(path, required=("id",)):
        rows[row.identifier("id")].append(row)
    comparisons = []
    for nodule, own in enumerate(labels):
        readings = rows[without_zero_decimals(own.id)]
        comparisons += [_reading(nodule, row, [other for other in readings if other is not row]) for row in readings]
    return comparisons


def _reading(nodule: int, row: TableRow, others: Sequence[TableRow]) -> ReaderComparison:
    def sizes(name: str) -> tuple[float, float]:
        theirs = [value for other in others if (value := other.number(name))]
        return number_in(row, name), float(np.mean(theirs)) if theirs else math.nan

    of_others = row.parse("type_of_others", NoduleType.parse) or _commonest_type(others)
    own = row.parse("type", NoduleType.parse)
    return ReaderComparison(nodule, _index(own), _index(of_others), *sizes("long_mm"), *sizes("volume_mm3"))


def _commonest_type(rows: Sequence[TableRow]) -> NoduleType | None:
    """Return the type that most readings give. A tie goes to the earlier reading."""
    votes = Counter(filter(None, (row.parse("type", NoduleType.parse) for row in rows)))
    return votes.most_common(1)[0][0] if votes else None
