"""Whether a volume is a CT in Hounsfield units. The network answers confidently for anything, so ask this first."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InputError
from ..imaging.scan import Scan
from .clipping import HIGHEST_FLOOR_HU, commonest, harmful_clip
from .grid import MIN_SLICES, check_grid, check_shape

__all__ = ["MIN_SLICES", "NOT_FINITE", "check_ct", "check_shape"]

NOT_FINITE = "The scan has NaN or infinite values. Use the original CT."
_SAMPLES_PER_AXIS = 64  # all of a 50 mm crop, where a clip may show only in the few voxels of a calcification
_BELOW_AIR_HU = -1300  # noise does not take air this low
_FAT_HU = (-400, -30)  # all below it is lung or air
_SOFT_TISSUE_HU = (-150, 500)  # from fat to blood with contrast
_OFFSET_TISSUE_HU = 870  # fat and all that is denser lie above this once 1024 is added
_MOST_BONE = 0.3  # the share of a crop beside the spine
_LEAST_NOISE_HU = 3  # no CT varies less; a normalised image does
_TRACE, _MUCH = 0.005, 0.05  # shares of the voxels: more than noise explains, and more than the rim of padding does


def check_ct(scan: Scan) -> None:
    """Raise InputError, naming the likely cause, unless this is a 3D CT in HU. Reads a bounded number of voxels."""
    check_grid(scan)
    steps = tuple(slice(None, None, math.ceil(size / _SAMPLES_PER_AXIS)) for size in scan.hu_kji.shape)
    sample = scan.hu_kji[steps].astype(np.float32)
    if not np.isfinite(sample).all():
        raise InputError(NOT_FINITE)
    values = _without_padding(sample[::2, ::2, ::2] if sample.size > 48**3 else sample)  # shares need fewer
    if _share(values, -np.inf, _BELOW_AIR_HU) > _MUCH:
        cause = "much of it is far below air, as if 1024 had been subtracted twice or the values were scaled"
    elif scan.hu_kji.itemsize > 1 and (_has_lung(values) or _is_tissue(values)):
        cause = harmful_clip(sample[sample > _BELOW_AIR_HU])
    else:
        cause = _likely_cause(values)
    if cause:
        raise InputError(
            f"The scan is not in Hounsfield units: {cause} (values from {sample.min():.4g} to {sample.max():.4g}; "
            "air should be near -1000, and bone above 400). Use the original CT."
        )


def _without_padding(sample: np.ndarray) -> np.ndarray:
    """Keep the inscribed ball, since a scanner pads the corners, and drop any padding that reaches into it."""
    k, j, i = np.ix_(*(np.linspace(-1, 1, size + 2)[1:-1] ** 2 for size in sample.shape))
    values = sample[k + j + i < 0.9]
    # Scanners pad with -2000 or less, and compression scatters that. Higher up, lung less 1024 would be lost with it.
    padding_hu, _ = commonest(values[values < _BELOW_AIR_HU])
    is_padding = np.abs(values - padding_hu) <= (100 if padding_hu < -1950 else 0)
    # Flat air counts as air only around plain soft tissue, because padding of -2000 plus 1024 looks the same.
    is_flat_air = values == commonest(values[~is_padding & (values < HIGHEST_FLOOR_HU)])[0]
    if _share(values[~is_padding & ~is_flat_air], -120, 120) < 0.8:
        is_padding |= is_flat_air
    return values if is_padding.all() else values[~is_padding]


def _has_lung(values: np.ndarray) -> bool:
    """Whether there is lung or air, and no more bone than a chest has. Offset or stretched tissue looks like bone."""
    most_bone = min(_share(values, *_SOFT_TISSUE_HU) + _MUCH, _MOST_BONE)
    return _share(values, -np.inf, _FAT_HU[0]) > _TRACE and _share(values, _SOFT_TISSUE_HU[1], np.inf) < most_bone


def _is_tissue(values: np.ndarray) -> bool:
    """Whether a crop with no lung is fat, muscle, blood and bone."""
    if not _SOFT_TISSUE_HU[0] < np.median(values) < _SOFT_TISSUE_HU[1] or values.std() < _LEAST_NOISE_HU:
        return False
    if _share(values, *_FAT_HU) > _TRACE:  # MR, PET and rescaled CT do not go below zero
        # Bone thins out towards higher values, where offset tissue has its peak.
        return _share(values, _OFFSET_TISSUE_HU, np.inf) < _TRACE + _share(
            values, _SOFT_TISSUE_HU[1], _OFFSET_TISSUE_HU
        )
    # Without fat it is one organ, which is one narrow peak. Rescaled lung has a long bright tail or a second peak.
    z_scores = (values - values.mean()) / values.std()
    skew, kurtosis = np.mean(z_scores**3), np.mean(z_scores**4)  # 0 and 3 for noise around one value
    is_one_peak = abs(skew) < 1 and kurtosis - skew**2 > 2 and values.std() < 30 and values.mean() > 25
    return bool(values.max() < _OFFSET_TISSUE_HU and (is_one_peak or values.min() < -_LEAST_NOISE_HU))


def _likely_cause(values: np.ndarray) -> str:
    if values.min() == values.max():
        return "it holds one value throughout"
    if values.min() >= 0 and values.max() <= 255:
        return "it looks scaled to 0-1 or 0-255, or is a label map, MR or PET"
    if values.std() < _LEAST_NOISE_HU:
        return "it looks z-scored or otherwise normalised"
    if values.min() < _FAT_HU[1] and values.max() < _OFFSET_TISSUE_HU:
        return "it looks cut to a display window"
    return "it looks offset by 1024, as if the rescale intercept had not been applied, or is rescaled, MR or PET"


def _share(values: np.ndarray, low: float, high: float) -> float:
    return np.count_nonzero((values >= low) & (values <= high)) / max(values.size, 1)
