"""A nodule's comparison with the last earlier scan as cells of a table. They hold no date."""

from __future__ import annotations

import math

from ..case import Review
from .result_rows import Cell, finding_row

EARLIER_POINT_COLUMNS = tuple(f"earlier_{axis}_lps" for axis in "xyz")
COMPARISON_COLUMNS = (
    *("match", "change", "interval_days", *EARLIER_POINT_COLUMNS),
    *("earlier_long_mm", "earlier_short_mm", "earlier_solid_mm", "earlier_volume_mm3"),
    *("volume_ratio", "volume_error", "diameter_change_mm", "solid_change_mm", "mass_ratio"),
    *("doubling_days_low", "doubling_days_high"),
)


def comparison_row(review: Review) -> dict[str, Cell]:
    """Return a value for each of COMPARISON_COLUMNS; None where it does not apply."""
    row: dict[str, Cell] = dict.fromkeys(COMPARISON_COLUMNS)
    if review.comparison is None:
        return row
    last, change = review.comparison.last, review.change
    row.update(zip(EARLIER_POINT_COLUMNS, (round(mm, 2) for mm in last.click_lps or last.point_lps)))
    row.update(match=last.match.value, interval_days=last.days)
    if then := last.measurement:
        row.update(earlier_long_mm=then.long_mm, earlier_short_mm=then.short_mm, earlier_volume_mm3=then.volume_mm3)
    if change:
        shortest, longest = change.doubling_range_days or (None, None)
        row.update(
            change=change.change and change.change.value,
            earlier_solid_mm=change.solid_parts_mm[0] if change.is_subsolid else None,
            volume_ratio=_rounded(change.volume_ratio, 3),
            volume_error=change.error,
            diameter_change_mm=change.diameter_change_mm,
            solid_change_mm=change.solid_change_mm,
            mass_ratio=_rounded(change.mass_ratio, 3),
            doubling_days_low=_rounded(shortest, 1),
            doubling_days_high=_rounded(longest, 1),
        )
    return row


def compared_row(review: Review) -> dict[str, Cell]:
    """Return the model's row of results with COMPARISON_COLUMNS, for a review that has a finding."""
    assert review.finding is not None
    row = finding_row(review.name, review.finding, "it is taken for one all the same" if review.insisted else "")
    doubt = review.comparison.last.doubt if review.comparison else ""
    return {**row, **comparison_row(review), "message": f"{doubt} {row['message']}".strip()}


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None or math.isinf(number) else round(number, digits)
