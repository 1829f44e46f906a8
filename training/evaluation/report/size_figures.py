"""Measures how well outlines and sizes match the readers'."""

from __future__ import annotations

import numpy as np

from .measures import Figures, summary
from .reference import Reference
from .runs import Predictions


def size_figures(reference: Reference, answers: Predictions) -> Figures | None:
    """Compute the figures for outline and size. Returns None if the method or the list has neither."""
    nodules = answers.nodules
    long_mm, short_mm, volume_mm3 = (reference[name][nodules] for name in ("long_mm", "short_mm", "volume_mm3"))
    if not np.isfinite([answers.dice, answers.long_mm - long_mm, answers.volume_mm3 - volume_mm3]).any():
        return None
    return {
        "count": len(answers),
        "failed_outlines": int(np.isnan(answers.long_mm).sum()),
        "dice": summary(reference, nodules, answers.dice),
        "long_bias_mm": summary(reference, nodules, answers.long_mm - long_mm),
        "short_error_mm": summary(reference, nodules, np.abs(answers.short_mm - short_mm)),
        **_errors(reference, nodules, answers.long_mm, long_mm, answers.volume_mm3, volume_mm3),
        "reader": _reader_errors(reference, nodules),
    }


def _reader_errors(reference: Reference, nodules: np.ndarray) -> Figures:
    """Compare each reader with the mean of the others."""
    reported = set(nodules.tolist())
    readings = [(reading.nodule, *reading[3:]) for reading in reference.readings if reading.nodule in reported]
    read, *sizes = np.reshape(readings, (-1, 5)).T
    return _errors(reference, read.astype(int), *sizes)


def _errors(
    reference: Reference,
    nodules: np.ndarray,
    long_mm: np.ndarray,
    true_long_mm: np.ndarray,
    volume_mm3: np.ndarray,
    true_volume_mm3: np.ndarray,
) -> Figures:
    ratio = volume_mm3 / np.where(true_volume_mm3 > 0, true_volume_mm3, np.nan)
    return {
        "long_error_mm": summary(reference, nodules, np.abs(long_mm - true_long_mm)),
        "median_volume_error": summary(reference, nodules, np.abs(ratio - 1), np.median),
    }
