"""The inputs and feature settings that new weights are trained with. `noduletype.model.specification` explains each.

Weights store these values, so a change here affects new training runs only. Fine-tuning keeps those of its start.
"""

from __future__ import annotations

from noduletype.analysis.examination import CONVENTIONS
from noduletype.base.geometry import ViewSpec
from noduletype.model import specification as spec

_SCALES_MM = (10.0, 20.0, 40.0)
_VIEW_RADIUS_MM = 22.0  # a list's cubes may end 24 mm from the nodule
# Tissue; calcium, which the published window hides; and ground glass and fissures.
_WINDOWS_HU = ((-1100.0, 300.0), (100.0, 1100.0), (-1000.0, -500.0))
# These overlap, so that together they make a nearly grey picture, like those that the trunk first learned from.
_VIEW_WINDOWS_HU = ((-1050.0, 700.0), (-1050.0, 200.0), (-1000.0, -250.0))


def published_views(scale_count: int) -> ViewSpec:
    """Return the views of Ciompi et al. 2017, with its one, two or three largest scales."""
    return ViewSpec(_SCALES_MM[-scale_count:], 64, 30, "published", cubic=True, radius_mm=_VIEW_RADIUS_MM)


_TRIPLETS = {
    "compact": spec.TripletSpec(
        ViewSpec((14.0, 46.0), 32, 3, "upright", cubic=False, radius_mm=23.0),
        _VIEW_WINDOWS_HU,
        width_per_long_axis=1.8,
        widest_fitted_mm=40,
        zoom_from_mm=32,
    ),
    **{f"published-{n}": spec.TripletSpec(published_views(n), ((-1200.0, 400.0),), 0, 0, 0) for n in (1, 2, 3)},
}


def new_specification(triplet_network: str) -> spec.Specification:
    """Return the specification for new weights with one of the `TRIPLET_NETWORKS`."""
    return spec.Specification(
        conventions=CONVENTIONS,
        triplets=_TRIPLETS[triplet_network],
        crop=spec.CropSpec(voxels=24, nodule_voxels=15, windows_hu=_WINDOWS_HU),
        search=spec.SearchSpec(
            max_passes=7,
            max_voxel_mm=6,
            zoom_step=1.2,
            shift_step_voxels=1,
            cut_off_voxels=12,
            cut_off_zoom=1.25,
            sure_logit=3,
            mass_voxels_mm=(3.0, 5.2),
            check_from_mm=11,
            check_zoom=1.6,
            agreeing_ratio=1.3,
            reach_mm=2.5,
            candidate_level=0.3,
            outline_level=0.38,
            axes_level=0.42,
            vessel_level=0.4,
            mirrors=((0, 1, 2),),
        ),
        fissure=spec.FissureSpec(
            max_radius_mm=8,
            ring_mm=(2, 9),
            normals=400,
            candidates=4,
            tilt_rad=0.06,
            dense_hu=-450,
            contrast_range_hu=(-60, 80),
            faintest_hu=6,
            max_offset_radii=1.5,
        ),
    )
