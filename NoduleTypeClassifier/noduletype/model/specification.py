"""The settings that decide what a set of weights is shown: the networks' inputs, and how features are measured.

Each weights file carries its own `Specification`, and a click follows it. The fields have no defaults on purpose:
training chooses the values.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, get_args, get_origin, get_type_hints

from ..base.geometry import ViewSpec

Range = tuple[float, float]  # lowest and highest
USUAL_LONG_MM = 8.0  # views are fitted to this size where none is known
_MAX_SIDE = 128  # in voxels or pixels; a damaged file must not make a click ask for gigabytes
_MAX_ZOOM = 4.0


@dataclass(frozen=True)
class Conventions:
    """What the whole package assumes, so that weights cannot choose it. Weights that differ here are refused."""

    types: tuple[str, ...]  # in the order of the networks' and the heads' outputs
    ratings: tuple[str, ...]  # in the order of the networks' outputs
    rule_order: tuple[str, ...]  # the types in the order that the type rule tries them
    range_hu: Range  # a scan is clamped to this before it is resampled
    outline_voxel_mm: float  # the grid on which sizes are measured


@dataclass(frozen=True)
class TripletSpec:
    """The input of the triplet network: three orthogonal planes, at several scales and rotations."""

    views: ViewSpec  # those of the smallest nodules
    windows_hu: tuple[Range, ...]  # each window becomes one input channel
    # The first scale is this many times as wide as the nodule, up to the widest. At 0, every nodule has the same views.
    width_per_long_axis: float
    widest_fitted_mm: float
    zoom_from_mm: float  # beyond this long axis, all the views grow with the lesion

    def views_for(self, long_mm: float) -> ViewSpec:
        """Return the views of a nodule with this long axis. Their widths are whole millimetres."""
        if not self.width_per_long_axis:
            return self.views
        narrowest_mm, *wider_mm = self.views.scales_mm
        fitted_mm = min(max(self.width_per_long_axis * long_mm, narrowest_mm), self.widest_fitted_mm)
        zoom = min(max(1.0, long_mm / self.zoom_from_mm), _MAX_ZOOM)
        scales_mm = tuple(float(round(zoom * width_mm)) for width_mm in (fitted_mm, *wider_mm))
        return replace(self.views, scales_mm=scales_mm, radius_mm=zoom * self.views.radius_mm)


@dataclass(frozen=True)
class CropSpec:
    """The input of the outline network: a cube that always has the same number of voxels."""

    voxels: int  # along each side
    nodule_voxels: float  # the most that a nodule's long axis may span
    windows_hu: tuple[Range, ...]

    def voxel_mm(self, long_mm: float) -> float:
        """Return the voxel size at which a nodule fits the crop. It is never below 1 mm."""
        return max(1.0, long_mm / self.nodule_voxels)


@dataclass(frozen=True)
class SearchSpec:
    """How `locate` gets from a click to an outline. A level is a probability that the outline network gives a voxel."""

    max_passes: int
    max_voxel_mm: float
    zoom_step: float  # voxel sizes are powers of this, so that different clicks on a nodule end in the same crop
    shift_step_voxels: int  # and crops lie this far apart
    cut_off_voxels: int  # an outline with more voxels than this on the crop's border is cut off,
    cut_off_zoom: float  # and the lesion is taken to be this many times as wide as it seems
    sure_logit: float  # a click in thick tissue that finds no lesion with at least these log-odds
    mass_voxels_mm: tuple[float, ...]  # is tried again with these voxel sizes
    check_from_mm: float  # a lesion this wide is outlined again
    check_zoom: float  # in a crop this many times as wide,
    agreeing_ratio: float  # and its outline is uncertain if the two volumes differ by a larger factor
    reach_mm: float  # an outline that neither surrounds the click nor comes this near belongs to a neighbour
    candidate_level: float  # connected voxels above this level are candidates for the clicked nodule
    outline_level: float
    axes_level: float  # of the extent, which the axes span
    vessel_level: float
    mirrors: tuple[tuple[int, ...], ...]  # the last pass is averaged with its flips along these array axes


@dataclass(frozen=True)
class FissureSpec:
    """The settings of the search for a fissure through the nodule."""

    max_radius_mm: int  # larger nodules are not searched
    ring_mm: Range  # a plane is judged between these distances outside the nodule
    normals: int  # the directions tried in the coarse search
    candidates: int  # the best of them, which are refined
    tilt_rad: float  # by this much, about half the step between the coarse directions
    dense_hu: float  # a voxel below this is lung
    contrast_range_hu: Range  # relative to the lung, and capped so that a vessel counts no more than a fissure
    faintest_hu: float  # the feature `fissure` is 0 up to this contrast
    max_offset_radii: float  # limits the feature `fissure_offset`


@dataclass(frozen=True)
class Specification:
    """Everything that a click needs to know to give the weights the inputs that they were trained on."""

    conventions: Conventions
    triplets: TripletSpec
    crop: CropSpec
    search: SearchSpec
    fissure: FissureSpec

    def __post_init__(self) -> None:
        views = self.triplets.views
        require_sides(2 * views.radius_mm, self.crop.voxels, views.pixels, views.rotation_count)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Specification:
        """Read what `dataclasses.asdict` wrote. Raises ValueError if a field is missing, unknown or mistyped."""
        return read_setting(cls, stored, "specification")


def require_sides(*sides: float) -> None:
    """Raise ValueError if an input would be empty or huge."""
    if not all(0 < side <= _MAX_SIDE for side in sides):
        raise ValueError(f"the size of an input is not between 1 and {_MAX_SIDE}")


def read_setting(kind: Any, value: Any, name: str) -> Any:
    """Convert a JSON value to the annotated type `kind`. `name` is its place, for the error."""
    if is_dataclass(kind):
        fields = get_type_hints(kind)
        if odd := sorted(set(value) ^ set(fields)):
            raise ValueError(f"{name}.{odd[0]} is missing or unknown")
        values = {field: read_setting(fields[field], value[field], f"{name}.{field}") for field in fields}
        return kind(**values)  # type: ignore[operator]
    if get_origin(kind) is tuple:
        items = get_args(kind)
        if items[-1] is Ellipsis or len(value) == len(items):
            return tuple(read_setting(items[0], item, name) for item in value)
    elif kind is float:
        if isinstance(value, (int, float)) and math.isfinite(value):
            return float(value)
    elif isinstance(value, kind):
        return value
    raise ValueError(f"{name} cannot be {value!r}")
