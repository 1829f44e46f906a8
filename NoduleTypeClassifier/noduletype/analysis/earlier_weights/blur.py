"""Estimates slice thickness and noise from the voxels, because the header of a resampled scan no longer tells them."""

from __future__ import annotations

import math

import numpy as np

from ...imaging.scan import Cube
from .specification import BlurSpec


def blur_features(cube: Cube, short_mm: float, spec: BlurSpec) -> dict[str, float]:
    """Compare how fast the density changes across the slices and within them. `short_mm` is the nodule's short axis."""
    middle = slice(spec.margin_voxels, len(cube.hu_kji) - spec.margin_voxels)
    hu = cube.hu_kji[middle, middle, middle].clip(*spec.range_hu)
    steps = [np.diff(hu, axis=axis) for axis in range(3)]
    # Slopes are first differences and bends are second differences. Adding 1 HU keeps a uniform cube's ratios finite.
    slope_across, *slopes = (math.sqrt(np.square(step).mean()) + 1 for step in steps)
    bend_across, *bends = (float(np.abs(np.diff(step, axis=axis)).mean()) + 1 for axis, step in enumerate(steps))
    slope_within, bend_within = sum(slopes) / 2, sum(bends) / 2
    slice_blur = math.log(bend_within / bend_across)
    return {
        "slice_blur": slice_blur,
        "slice_smear": math.log(slope_within / slope_across),
        "grain": math.log(bend_within / slope_within),
        # Thick slices mix a small nodule with lung, and make it look subsolid.
        "partial_volume": slice_blur * min(1, spec.partial_volume_mm / short_mm),
    }
