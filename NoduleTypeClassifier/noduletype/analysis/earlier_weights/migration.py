"""Brings the description in a weights file of format 1, 2 or 3 into one form.

Formats 1 and 2 did not describe their inputs. The values here are those that releases 0.1.0 and 0.2.0 had in their
code, so every such file was trained with them. They must never change.
"""

from __future__ import annotations

from typing import Any

_WINDOWS_HU = [[-1100, 300], [100, 1100], [-1000, -500]]
_SCALES_MM = [10, 20, 40]
_COMPACT_VIEWS = {"pixels": 32, "rotation_count": 6, "rotation_scheme": "spread", "cubic": False}
_PUBLISHED_VIEWS = {"pixels": 64, "rotation_count": 30, "rotation_scheme": "published", "cubic": True}
_TRIPLETS = {
    "compact": {"views": {"scales_mm": _SCALES_MM, "radius_mm": 22, **_COMPACT_VIEWS}, "windows_hu": _WINDOWS_HU},
    **{
        f"published-{count}": {
            "views": {"scales_mm": _SCALES_MM[-count:], "radius_mm": 22, **_PUBLISHED_VIEWS},
            "windows_hu": [[-1200, 400]],
        }
        for count in (1, 2, 3)
    },
}
_FIXED_VIEWS = {"width_per_long_axis": 0, "widest_fitted_mm": 0, "zoom_from_mm": 0}
_SPECIFICATION = {
    "conventions": {
        "types": ["solid", "non-solid", "part-solid", "calcified", "perifissural", "spiculated"],
        "ratings": [
            *("texture", "calcified", "spiculation", "lobulation", "margin"),
            *("sphericity", "subtlety", "malignancy", "size"),
        ],
        "rule_order": ["calcified", "non-solid", "part-solid", "spiculated"],
        "range_hu": [-1024, 3071],
        "outline_voxel_mm": 0.5,
    },
    "cube_half_mm": 25,
    "crop": {"voxels": 24, "nodule_voxels": 15, "windows_hu": _WINDOWS_HU},
    "close_up": {
        "pixels": 64,
        "slice_step": 0.06,
        "width_per_long_axis": 2,
        "width_range_mm": [16, 48],
        "second_view_deg": 135,
        "tissue_hu": [-1050, 200],
        "zero_hu": -500,
        "step_hu": 270,
        "calcium_hu": [200, 1000],
    },
    "search": {
        "max_passes": 5,
        "max_voxel_mm": 4,
        "zoom_step": 1.15,
        "size_margin": 1.1,
        "cut_off_voxels": 12,
        "cut_off_zoom": 1.3,
        "dense_hu": -400,
        "mass_share": 0.9,
        "mass_voxel_mm": 2.3,
        "reach_mm": 2.5,
        "reach_share": 0.25,
        "candidate_level": 0.3,
        "outside_logit": -6,
        "outline_level": 0.38,
        "axes_level": 0.25,
        "mirrors": [[], [1, 2], [0, 1], [0, 2]],
    },
    "density": {
        "aerated_hu": -550,
        "soft_tissue_hu": 100,
        "calcium_hu": {"at": 220, "width": 40},
        "solid_hu": {"at": -300, "width": 60},
        "ground_glass_hu": {"at": -500, "width": 60},
        "buried_share": {"at": 0.15, "width": 1 / 30},
    },
    "edge": {
        "wide_share": 0.62,
        "range_hu": [-1000, 100],
        "ring_edges_voxels": [-2.5, -1.5, 0, 1.5, 2.5, 4],
        "level_width_hu": 40,
        "min_contrast_hu": 100,
        "share_range": [-0.2, 1.2],
        "normal_sigma_voxels": 1.5,
    },
    "blur": {"margin_voxels": 9, "range_hu": [-1000, 100], "partial_volume_mm": 5},
    "fissure": {
        "max_radius_mm": 8,
        "ring_mm": [2, 9],
        "normals": 400,
        "candidates": 4,
        "tilt_rad": 0.06,
        "dense_hu": -450,
        "contrast_range_hu": [-60, 80],
        "faintest_hu": 6,
        "max_offset_radii": 1.5,
    },
}


def migrated(about: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON part of a weights file as `EarlierSpecification` and `EarlierHeads` read it."""
    if about["version"] < 3:  # format 1 is format 2 without its optional parts
        about = _from_format_2(about)
    specification = about["specification"]
    return {**about, "specification": {**specification, "triplets": {**specification["triplets"], **_FIXED_VIEWS}}}


def _specification_of_format_2(network: str) -> dict[str, Any]:
    """Return, as JSON, the specification that releases up to 0.2.0 used with this triplet network."""
    return {**_SPECIFICATION, "triplets": _TRIPLETS[network]}


def _from_format_2(about: dict[str, Any]) -> dict[str, Any]:
    heads = dict(about["heads"])
    if regressor := heads.pop("rater", None):
        heads["rating_regressor"] = {**regressor, "gamma": 0.3, "max_z_score": 4.0}
    if rule := heads.pop("rule", None):
        heads["rule"] = {"log_odds": rule, "min_probability": 1e-4}
    return {**about, "version": 3, "heads": heads, "specification": _specification_of_format_2(about["network"])}
