"""Named numbers about a clicked place, for the heads to weigh: network outputs and what the outline holds."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage
from scipy.special import expit, log_softmax

from .edge import edge_evidence
from .finding import Size
from .fissure import Sheet
from .locate import Look
from .model.heads import SIZE_EVIDENCE
from .model.layers import RATINGS
from .nodule_type import TYPES
from .scan import Cube

_AERATED_HU = -550.0
_BLUR_BOX = slice(9, -9)


def from_network(prefix: str, outputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Log-probabilities such as `triplets.solid`, and ratings such as `triplets.rated_margin`."""
    columns = np.concatenate([log_softmax(outputs["type_logits"], -1), outputs["ratings"]], -1)
    names = [*(kind.value for kind in TYPES), *(f"rated_{rating}" for rating in RATINGS)]
    return {f"{prefix}.{name}": column for name, column in zip(names, columns.T)}


def from_outline(look: Look, size: Size) -> dict[str, float]:
    part, hu = look.part, look.hu_kji
    assert part is not None
    weights = look.inside[part]
    core_hu = hu[part][weights >= np.median(weights)]  # away from the blurred edge
    low, median, high, peak = np.percentile(core_hu, [10, 50, 90, 100]).tolist()
    near = ndimage.maximum_filter(part, 3)
    around = ndimage.maximum_filter(near, 5)
    shell_hu = hu[around & ~near]
    shell_hu = shell_hu if shell_hu.size else core_hu
    aerated = shell_hu < _AERATED_HU
    lung_hu = float(np.median(shell_hu[aerated])) if aerated.any() else _AERATED_HU
    thin, middle, wide = np.log(np.linalg.eigvalsh(look.spread_mm2)) / 2
    return {
        "densenet.presence": float(look.outputs["presence_logit"]),
        "densenet.presence_at_center": look.nodule_logit_at(look.center_lps),
        "densenet.malignancy": float(look.outputs["malignancy_logit"]),
        SIZE_EVIDENCE: math.log(size.long_mm),
        "log_short": math.log(size.short_mm),
        "log_volume": math.log(size.volume_mm3),
        "elongation": float(wide - middle),
        "flatness": float(middle - thin),
        "outline_peak": float(weights.max()),
        "outline_certainty": float(weights.mean()),
        "low_hu": min(low, 100) / 100,
        "median_hu": min(median, 100) / 100,
        "high_hu": min(high, 100) / 100,
        "calcium_peak": math.log(max(peak, 100) / 100),
        "calcium_share": float(expit((core_hu - 220) / 40).mean()),
        "solid_share": float(expit((core_hu + 300) / 60).mean()),
        "ground_glass_share": float(expit((-500 - core_hu) / 60).mean()),
        "aerated_share": float(aerated.mean()),
        "buried": float(expit((0.15 - aerated.mean()) * 30)),
        "lung_hu": lung_hu / 100,
        "halo_hu": (float(shell_hu[aerated].mean()) - lung_hu) / 100 if aerated.any() else 0.0,
        "fringe": float(look.inside[around & ~part].sum() / weights.sum()),
        "spread_hu": (min(high, 100) - min(low, 100)) / 100,
        **edge_evidence(hu, look.inside, part, lung_hu),
    }


def from_blur(cube: Cube, size: Size) -> dict[str, float]:
    """Slice thickness and kernel as the 1 mm voxels show them, which a resampled scan's header no longer does."""
    hu = cube.hu_kji[_BLUR_BOX, _BLUR_BOX, _BLUR_BOX].clip(-1000, 100)
    steps = [np.diff(hu, axis=axis) for axis in range(3)]
    slope_z, *slopes = (math.sqrt(np.square(step).mean()) + 1 for step in steps)
    bend_z, *bends = (float(np.abs(np.diff(step, axis=axis)).mean()) + 1 for axis, step in enumerate(steps))
    slope, bend = sum(slopes) / 2, sum(bends) / 2
    return {
        "slice_blur": math.log(bend / bend_z),
        "slice_smear": math.log(slope / slope_z),
        "grain": math.log(bend / slope),
        # Thick slices mix a small nodule with lung, and make it look subsolid.
        "partial_volume": math.log(bend / bend_z) * min(1, 5 / size.short_mm),
    }


def from_sheet(sheet: Sheet | None, look: Look, size: Size) -> dict[str, float]:
    """`fissure` is about 0 without one, and above 1 for a plain one."""
    if sheet is None:
        return dict.fromkeys(("fissure", "fissure_offset", "fissure_flatness", "fissure_noise"), 0.0)
    strength = math.log(max(sheet.contrast_hu, 6) / 6)
    spread = look.spread_mm2
    return {
        "fissure": strength,
        "fissure_offset": min(abs(sheet.offset_mm) / (size.long_mm / 2), 1.5),
        # Lymph nodes lie flat against the fissure.
        "fissure_flatness": math.log(spread.trace() / 3 / (spread @ sheet.normal_lps @ sheet.normal_lps)),
        "fissure_noise": math.log1p(sheet.typical_hu),
    }
