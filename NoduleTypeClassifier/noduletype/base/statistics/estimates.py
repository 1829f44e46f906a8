"""A value with its interval, and how both are written."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def estimate(value: ArrayLike, resampled: ArrayLike) -> Estimate:
    """Give a value the percentile interval of its resampled versions. Those that are NaN are left out."""
    defined = np.asarray(resampled)[~np.isnan(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if defined.size else (np.nan, np.nan)
    return Estimate(float(np.asarray(value)), float(low), float(high))


def ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """Divide, with NaN where the whole is not positive."""
    return np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan)


def defined_mean(values: ArrayLike, axis: int = 0) -> np.ndarray:
    """Compute the mean of the values that are not NaN."""
    values = np.asarray(values, float)
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def format_number(value: float, form: str = ".2f") -> str:
    """Format a number, or return a dash where it is undefined. What rounds to zero has no minus sign."""
    if np.isnan(value):
        return "–"
    text = format(value, form)
    return text if text.strip("-0.%") else format(0.0, form)


def format_interval(estimate: Estimate, form: str = ".2f") -> str:
    """Format an estimate's interval, such as "(0.55 to 0.72)". The text is empty where there is none.

    Nor is one without width shown: it only means that every resample was the same, which proves no certainty.
    """
    if np.isnan(estimate.value) or not estimate.low < estimate.high:
        return ""
    return f"({format_number(estimate.low, form)} to {format_number(estimate.high, form)})"


def format_estimate(estimate: Estimate, form: str = ".2f") -> str:
    """Format an estimate with its interval, such as "0.64 (0.55 to 0.72)", or as a dash where it is undefined."""
    return f"{format_number(estimate.value, form)} {format_interval(estimate, form)}".rstrip()


def format_p(p: float) -> str:
    """Format a p-value as journals print it: "<0.001", "0.048" or "0.31"."""
    return "<0.001" if p < 0.001 else format_number(p, ".3f" if p < 0.0995 else ".2f")


def rounded(value: float) -> float | None:
    """Round a number for JSON and CSV. Neither has NaN, so that becomes None."""
    return None if np.isnan(value) else round(float(value), 6)
