"""Checks that a volume is a CT in Hounsfield units. The networks answer confidently for anything, so ask this first."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InputError
from ..imaging.scan import Scan
from .clipping import HIGHEST_FLOOR_HU, commonest, harmful_clip
from .grid import check_grid

NOT_FINITE = "The scan has NaN or infinite values. Use the original CT."
_SAMPLES_PER_AXIS = 64  # all of a 50 mm crop, where a clip may show only in the few voxels of a calcification
_BELOW_AIR_HU = -1300  # noise does not take air this low
_SCANNER_PADDING_HU = -1950  # scanners pad with -2000 or less; above this, lung less 1024 could be taken for padding
_FAT_HU = (-400, -30)  # all below it is lung or air
_SOFT_TISSUE_HU = (-150, 500)  # from fat to blood with contrast
_OFFSET_TISSUE_HU = 870  # fat and all that is denser lie above this once 1024 is added
_NOISE_HU = (3, 30)  # the standard deviation within one organ; a normalised image varies less
_MOST_BONE = 0.3  # the share of a crop beside the spine
_TRACE, _MUCH = 0.005, 0.05  # shares of the voxels: more than noise explains, and more than the rim of padding does


def check_ct(scan: Scan) -> None:
    """Raise InputError, naming the likely cause, unless this is a 3D CT in HU. Reads a bounded number of voxels."""
    check_grid(scan)
    steps = tuple(slice(None, None, math.ceil(size / _SAMPLES_PER_AXIS)) for size in scan.hu_kji.shape)
    sample = scan.hu_kji[steps].astype(np.float32)
    if not np.isfinite(sample).all():
        raise InputError(NOT_FINITE)
    values = _without_padding(sample[::2, ::2, ::2] if sample.size > 48**3 else sample)  # shares need fewer voxels
    if _share(values, -np.inf, _BELOW_AIR_HU) > _MUCH:
        cause = "much of it is far below air, as if 1024 had been subtracted twice or the values were scaled"
    elif scan.hu_kji.itemsize > 1 and (_has_lung(values) or _is_tissue(values)):
        cause = harmful_clip(sample, is_padding=sample <= _BELOW_AIR_HU)
    else:
        cause = _likely_cause(values)
    if cause:
        raise InputError(
            f"The scan is not in Hounsfield units: {cause} (values from {sample.min():.4g} to {sample.max():.4g}; "
            "air should be near -1000, and bone above 400). Use the original CT."
        )


def _without_padding(sample: np.ndarray) -> np.ndarray:
    """Return the values in the inscribed ball, since a scanner pads the corners, less any padding that reaches in."""
    k, j, i = np.ix_(*(np.linspace(-1, 1, size + 2)[1:-1] ** 2 for size in sample.shape))
    values = sample[k + j + i < 0.9]  # a little less than the ball, for the blurred rim of the padding
    padding_hu, _ = commonest(values[values < _BELOW_AIR_HU])
    scatter_hu = 100 if padding_hu < _SCANNER_PADDING_HU else 0  # from lossy compression
    is_padding = np.abs(values - padding_hu) <= scatter_hu
    # Flat air counts as air only around plain soft tissue, because padding of -2000 plus 1024 looks the same.
    is_flat_air = values == commonest(values[~is_padding & (values < HIGHEST_FLOOR_HU)])[0]
    if _share(values[~is_padding & ~is_flat_air], -120, 120) < 0.8:
        is_padding |= is_flat_air
    return values if is_padding.all() else values[~is_padding]


def _has_lung(values: np.ndarray) -> bool:
    """Tell whether there is lung or air, and no more bone than a chest has. Offset tissue looks like bone."""
    return _share(values, -np.inf, _FAT_HU[0]) > _TRACE and _share(values, _SOFT_TISSUE_HU[1], np.inf) < _MOST_BONE


def _is_tissue(values: np.ndarray) -> bool:
    """Tell whether a crop with no lung is fat, muscle, blood and bone."""
    if not _SOFT_TISSUE_HU[0] < np.median(values) < _SOFT_TISSUE_HU[1] or values.std() < _NOISE_HU[0]:
        return False
    if _share(values, *_FAT_HU) > _TRACE:  # MR, PET and rescaled CT do not go below zero
        # Bone thins out towards higher values, where offset tissue has its peak.
        bone = _share(values, _SOFT_TISSUE_HU[1], _OFFSET_TISSUE_HU)
        return _share(values, _OFFSET_TISSUE_HU, np.inf) < bone + _TRACE
    # Without fat it is one organ: a narrow, even peak. Rescaled lung has a long bright tail.
    skew = np.mean(((values - values.mean()) / values.std()) ** 3)
    is_one_organ = values.std() < _NOISE_HU[1] and abs(skew) < 1
    return bool(values.max() < _OFFSET_TISSUE_HU and (is_one_organ or values.min() < -_NOISE_HU[0]))


def _likely_cause(values: np.ndarray) -> str:
    if values.min() == values.max():
        return "it holds one value throughout"
    if values.min() >= 0 and values.max() <= 255:
        return "it looks scaled to 0-1 or 0-255, or is a label map, MR or PET"
    if values.std() < _NOISE_HU[0]:
        return "it looks z-scored or otherwise normalised"
    if values.min() < _FAT_HU[1] and values.max() < _OFFSET_TISSUE_HU:
        return "it looks cut to a display window"
    return "it looks offset by 1024, as if the rescale intercept had not been applied, or is rescaled, MR or PET"


def _share(values: np.ndarray, low: float, high: float) -> float:
    return np.count_nonzero((values >= low) & (values <= high)) / max(values.size, 1)
