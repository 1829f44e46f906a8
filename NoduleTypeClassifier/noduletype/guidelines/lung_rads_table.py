"""The tables of ACR Lung-RADS v2022: the category by size, and the follow-up by category."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ..nodule_type import NoduleType
from .advice import Advice
from .facts import Category
from .follow_up import Action, FollowUp, Urgency, ct_at
from .sizes import TENTH, CutOff, RuleSize, rounded

ONE, TWO, THREE, FOUR_A, FOUR_B, FOUR_X = Category
SOLID, PART_SOLID, NON_SOLID = NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.NON_SOLID
ANY_SIZE = (0, math.inf)


class Course(Enum):
    """What the nodule has done since the last screen."""

    BASELINE = "at baseline"
    SIZE_ALONE = "by size alone"  # compared with an earlier CT, but no row for growth fits: the baseline rows apply
    NEW = "new"
    GROWING = "growing"
    SOLID_PART_GROWING = "solid part new or growing"


@dataclass(frozen=True)
class SizeRow:
    """One row of the size table. Each span of millimetres includes its start and not its end."""

    attenuation: NoduleType
    course: Course
    category: Category
    whole_mm: tuple[float, float] = ANY_SIZE
    solid_mm: tuple[float, float] = ANY_SIZE
    note: str = ""


NO_OFFICIAL_ROW = "The official table has no row for this. Review it."
ALSO_4B = "A new solid part of 4 mm or more can also be read as 4B."
SIZE_TABLE = (  # the first row that fits decides
    SizeRow(SOLID, Course.BASELINE, TWO, (0, 6)),
    SizeRow(SOLID, Course.BASELINE, THREE, (6, 8)),
    SizeRow(SOLID, Course.BASELINE, FOUR_A, (8, 15)),
    SizeRow(SOLID, Course.BASELINE, FOUR_B, (15, math.inf)),
    SizeRow(SOLID, Course.NEW, TWO, (0, 4)),
    SizeRow(SOLID, Course.NEW, THREE, (4, 6)),
    SizeRow(SOLID, Course.NEW, FOUR_A, (6, 8)),
    SizeRow(SOLID, Course.NEW, FOUR_B, (8, math.inf)),
    SizeRow(SOLID, Course.GROWING, FOUR_A, (0, 8)),
    SizeRow(SOLID, Course.GROWING, FOUR_B, (8, math.inf)),
    SizeRow(PART_SOLID, Course.BASELINE, FOUR_B, solid_mm=(8, math.inf)),
    SizeRow(PART_SOLID, Course.BASELINE, TWO, (0, 6)),
    SizeRow(PART_SOLID, Course.BASELINE, THREE, (6, math.inf), (0, 6)),
    SizeRow(PART_SOLID, Course.BASELINE, FOUR_A, (6, math.inf), (6, 8)),
    SizeRow(PART_SOLID, Course.NEW, FOUR_B, solid_mm=(8, math.inf)),
    SizeRow(PART_SOLID, Course.NEW, THREE, (0, 6), (0, 4)),
    SizeRow(PART_SOLID, Course.NEW, THREE, (0, 6), (4, math.inf), note=ALSO_4B),
    SizeRow(PART_SOLID, Course.NEW, FOUR_A, (6, math.inf), (0, 4)),
    SizeRow(PART_SOLID, Course.NEW, FOUR_B, (6, math.inf), (4, math.inf)),
    SizeRow(PART_SOLID, Course.SOLID_PART_GROWING, FOUR_A, solid_mm=(0, 4)),
    SizeRow(PART_SOLID, Course.SOLID_PART_GROWING, FOUR_B, solid_mm=(4, math.inf)),
    SizeRow(NON_SOLID, Course.BASELINE, TWO, (0, 30)),
    SizeRow(NON_SOLID, Course.BASELINE, THREE, (30, math.inf)),
    SizeRow(NON_SOLID, Course.NEW, TWO, (0, 30)),
    SizeRow(NON_SOLID, Course.NEW, THREE, (30, math.inf)),
    SizeRow(NON_SOLID, Course.GROWING, TWO, (0, 30)),
    SizeRow(NON_SOLID, Course.GROWING, THREE, (30, math.inf), note=NO_OFFICIAL_ROW),
)
CUT_OFFS = {  # by diameter, each with the volume that the table prints beside it
    mm: CutOff(mm, mm3)
    for mm, mm3 in ((0, 0), (4, 34), (6, 113), (8, 268), (15, 1767), (30, 14137), (math.inf, math.inf))
}

FOLLOW_UP = {
    ONE: FollowUp(Action.ANNUAL_SCREENING, (ct_at(12),)),
    TWO: FollowUp(Action.ANNUAL_SCREENING, (ct_at(12),)),
    THREE: FollowUp(Action.LOW_DOSE_CT, (ct_at(6),)),
    FOUR_A: FollowUp(Action.LOW_DOSE_CT, (ct_at(3),)),
    FOUR_B: FollowUp(Action.DIAGNOSTIC_WORK_UP),
    FOUR_X: FollowUp(Action.DIAGNOSTIC_WORK_UP),
}
# 1 and 2 lead to the same care, as do 4B and 4X, but the scan takes the higher category.
URGENCY = {category: follow_up.urgency for category, follow_up in FOLLOW_UP.items()}
URGENCY.update({ONE: Urgency.NONE, FOUR_X: Urgency.WORK_UP_SUSPICIOUS})


def in_category(category: Category, rule: str) -> Advice:
    return replace(Advice.of(FOLLOW_UP[category], rule, category.value), urgency=URGENCY[category])


def in_range(categories: Sequence[Category], reason: str, missing: str) -> Advice:
    """Give the range of the possible categories, with the reason and the name of the input that would decide."""
    ordered = sorted(set(categories), key=URGENCY.__getitem__)
    return Advice(
        f"{reason}: category {ordered[0].value} to {ordered[-1].value}.",
        urgency=URGENCY[ordered[-1]],
        given=False,
        missing=(missing,),
        follow_ups=tuple(replace(FOLLOW_UP[each], condition=f"category {each.value}") for each in ordered),
    )


def by_size(kind: NoduleType, course: Course, size: RuleSize, solid_mm: float | None = None) -> Advice:
    """Look a nodule up in the size table. A part-solid one without the size of its solid part may get a range."""
    section = (kind, Course.BASELINE if course is Course.SIZE_ALONE else course)
    rows = [row for row in SIZE_TABLE if (row.attenuation, row.course) == section and _is_in(size, row.whole_mm)]
    seen = str(size)
    if kind is PART_SOLID and solid_mm is not None:
        solid_part = RuleSize(rounded(solid_mm, TENTH), False, "solid part")
        rows = [next(row for row in rows if _is_in(solid_part, row.solid_mm))]
        seen = f"{size}, {solid_part}"
    elif size.is_below(CUT_OFFS[6]) and course is not Course.SOLID_PART_GROWING:
        rows = [row for row in rows if row.solid_mm[0] == 0]  # too small for the size of its solid part to decide
    if len(rows) > 1:
        return in_range([row.category for row in rows], "Incomplete without the size of the solid part", "solid_mm")

    (row,) = rows
    parts = [kind.value, course.value]
    if row.whole_mm != ANY_SIZE:
        parts.append(_span_in_words(row.whole_mm, size.by_volume))
    if row.solid_mm != ANY_SIZE:
        parts.append(f"solid part {_span_in_words(row.solid_mm, by_volume=False)}")
    rule = f"{', '.join(parts)} ({seen})"
    if row.category is FOUR_A and kind is SOLID and not size.is_below(CUT_OFFS[8]):
        return Advice.of(replace(FOLLOW_UP[FOUR_A], proviso="PET/CT is an option"), rule, FOUR_A.value)
    advice = in_category(row.category, rule)
    return advice.with_notes(row.note) if row.note else advice


def _is_in(size: RuleSize, span_mm: tuple[float, float]) -> bool:
    start, end = span_mm
    return not size.is_below(CUT_OFFS[start]) and size.is_below(CUT_OFFS[end])


def _span_in_words(span_mm: tuple[float, float], by_volume: bool) -> str:
    start, end = (CUT_OFFS[mm].mm3 for mm in span_mm) if by_volume else span_mm
    unit = "mm³" if by_volume else "mm"
    if end == math.inf:
        return f"≥ {start} {unit}"
    return f"{start} to < {end} {unit}" if start else f"< {end} {unit}"
