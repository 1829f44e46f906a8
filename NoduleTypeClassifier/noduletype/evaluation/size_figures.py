"""Measures how well outlines and sizes match the readers'."""

from __future__ import annotations

import numpy as np

from ..base.statistics import limits_of_agreement
from .measures import Figures, mean_of, median_of, volume_errors
from .predictions import Predictions
from .reference import Reference


def size_figures(reference: Reference, answers: Predictions) -> Figures | None:
    """Compute the figures for outline and size. Returns None if the method or the list has neither."""
    nodules = answers.nodules
    long_mm, short_mm, volume_mm3 = (reference[name][nodules] for name in ("long_mm", "short_mm", "volume_mm3"))
    long_errors_mm, short_errors_mm = answers.long_mm - long_mm, answers.short_mm - short_mm
    if not np.isfinite([answers.dice, long_errors_mm, short_errors_mm, answers.volume_mm3 - volume_mm3]).any():
        return None
    limits = limits_of_agreement(long_errors_mm, reference.bootstrap(nodules))
    return {
        "count": len(answers),
        "failed_outlines": int(np.isnan(answers.long_mm).sum()),
        "dice": mean_of(reference, nodules, answers.dice),
        "long_bias_mm": mean_of(reference, nodules, long_errors_mm),
        "long_limits_mm": limits if limits.n else None,
        "short_error_mm": mean_of(reference, nodules, np.abs(short_errors_mm)),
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
    return {
        "long_error_mm": mean_of(reference, nodules, np.abs(long_mm - true_long_mm)),
        "median_volume_error": median_of(reference, nodules, volume_errors(volume_mm3, true_volume_mm3)),
    }
