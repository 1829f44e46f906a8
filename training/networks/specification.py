"""The inputs and feature settings that new weights are trained with. `noduletype.model.specification` explains each.

Weights store these values, so a change here affects new training runs only. Fine-tuning keeps those of its start.
"""

from __future__ import annotations

from noduletype.analysis.examination import CONVENTIONS
from noduletype.base.geometry import ViewSpec
from noduletype.model import specification as spec

from ..data.example import CUBE_HALF_MM

_SCALES_MM = (10.0, 20.0, 40.0)
_VIEW_RADIUS_MM = 22.0  # a list's cubes may end 24 mm from the nodule
# Tissue; calcium, which the published window hides; and ground glass and fissures.
_WINDOWS_HU = ((-1100.0, 300.0), (100.0, 1100.0), (-1000.0, -500.0))


def published_views(scale_count: int) -> ViewSpec:
    """Return the views of Ciompi et al. 2017, with its one, two or three largest scales."""
    return ViewSpec(_SCALES_MM[-scale_count:], 64, 30, "published", cubic=True, radius_mm=_VIEW_RADIUS_MM)


_TRIPLETS = {
    "compact": spec.TripletSpec(
        ViewSpec(_SCALES_MM, 32, 6, "spread", cubic=False, radius_mm=_VIEW_RADIUS_MM), _WINDOWS_HU
    ),
    **{f"published-{count}": spec.TripletSpec(published_views(count), ((-1200.0, 400.0),)) for count in (1, 2, 3)},
}


def new_specification(triplet_network: str) -> spec.Specification:
    """Return the specification for new weights with one of the `TRIPLET_NETWORKS`."""
    return spec.Specification(
        conventions=CONVENTIONS,
        cube_half_mm=CUBE_HALF_MM,
        triplets=_TRIPLETS[triplet_network],
        crop=spec.CropSpec(voxels=24, nodule_voxels=15, windows_hu=_WINDOWS_HU),
        close_up=spec.CloseUpSpec(
            pixels=64,
            slice_step=0.06,
            width_per_long_axis=2,
            width_range_mm=(16, 48),  # as far as 1 mm voxels and the training cubes allow
            second_view_deg=135,
            tissue_hu=(-1050, 200),
            zero_hu=-500,
            step_hu=270,
            calcium_hu=(200, 1000),
        ),
        search=spec.SearchSpec(
            max_passes=5,
            max_voxel_mm=4,
            zoom_step=1.15,
            size_margin=1.1,
            cut_off_voxels=12,
            cut_off_zoom=1.3,
            dense_hu=-400,
            mass_share=0.9,
            mass_voxel_mm=2.3,
            reach_mm=2.5,
            reach_share=0.25,
            candidate_level=0.3,
            outside_logit=-6,
            outline_level=0.38,
            axes_level=0.25,
            mirrors=((), (1, 2), (0, 1), (0, 2)),
        ),
        density=spec.DensitySpec(
            aerated_hu=-550,
            soft_tissue_hu=100,
            calcium_hu=spec.SoftThreshold(220, 40),
            solid_hu=spec.SoftThreshold(-300, 60),
            ground_glass_hu=spec.SoftThreshold(-500, 60),
            buried_share=spec.SoftThreshold(0.15, 1 / 30),
        ),
        edge=spec.EdgeSpec(
            wide_share=0.62,
            range_hu=(-1000, 100),
            ring_edges_voxels=(-2.5, -1.5, 0, 1.5, 2.5, 4),
            level_width_hu=40,
            min_contrast_hu=100,
            share_range=(-0.2, 1.2),
            normal_sigma_voxels=1.5,
        ),
        blur=spec.BlurSpec(margin_voxels=9, range_hu=(-1000, 100), partial_volume_mm=5),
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
