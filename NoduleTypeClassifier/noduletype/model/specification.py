"""The settings that decide what a set of weights is shown: the networks' inputs, and how features are measured.

Each weights file carries its own `Specification`, and a click follows it. The fields have no defaults on purpose:
training chooses the values for new weights, and `migration` holds those of files that were written without them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

from ..base.geometry import ViewSpec

Range = tuple[float, float]  # lowest and highest
_MAX_SIDE = 128  # in voxels or pixels; a damaged file must not make a click ask for gigabytes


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

    views: ViewSpec
    windows_hu: tuple[Range, ...]  # each window becomes one input channel


@dataclass(frozen=True)
class CropSpec:
    """The input of the 3D network: a cube that always has the same number of voxels."""

    voxels: int  # along each side
    nodule_voxels: float  # the most that a nodule's long axis may span
    windows_hu: tuple[Range, ...]

    def voxel_mm(self, long_mm: float) -> float:
        """Return the voxel size at which a nodule fits the crop. It is never below 1 mm."""
        return max(1.0, long_mm / self.nodule_voxels)


@dataclass(frozen=True)
class CloseUpSpec:
    """The input of the close-up network: three axial slices, in a view that is sized to the nodule."""

    pixels: int  # along each side
    slice_step: float  # the distance between the slices, as a share of the view's width
    width_per_long_axis: float
    width_range_mm: Range
    second_view_deg: float  # the slices are read a second time, mirrored and rotated by this angle
    # The grey level is 0 at `zero_hu`, and rises by 1 for each `step_hu` within `tissue_hu`, so that lung and tissue
    # span the range of a photograph. It rises by 1 more across `calcium_hu`.
    tissue_hu: Range
    zero_hu: float
    step_hu: float
    calcium_hu: Range

    @property
    def shape_kji(self) -> tuple[int, int, int]:
        return 3, self.pixels, self.pixels

    def width_mm(self, long_mm: float) -> float:
        """Return the width of the view for a nodule with this long axis."""
        narrowest_mm, widest_mm = self.width_range_mm
        return min(max(self.width_per_long_axis * long_mm, narrowest_mm), widest_mm)


@dataclass(frozen=True)
class SearchSpec:
    """How `locate` gets from a click to an outline. A level is the 3D network's probability that a voxel is inside."""

    max_passes: int
    max_voxel_mm: float
    zoom_step: float  # voxel sizes are powers of this, so that different clicks on a nodule end in the same crop
    size_margin: float  # the next crop is sized for a nodule this many times as large as the outline so far
    cut_off_voxels: int  # an outline with more voxels than this on the crop's border is cut off,
    cut_off_zoom: float  # and the next crop is at least this many times as wide
    dense_hu: float
    mass_share: float  # a first crop with more than this share above `dense_hu` lies deep in a mass,
    mass_voxel_mm: float  # and is cut again with voxels of this size, to take in the edge
    reach_mm: float  # an outline that comes no nearer to the click belongs to a neighbour,
    reach_share: float  # unless it is within this share of its own width, as for a click in a cavity
    candidate_level: float  # connected voxels above this level are candidates for the clicked nodule
    outside_logit: float  # given to the voxels that must stay out of the outline
    outline_level: float
    axes_level: float  # lower, because readers' calipers reach faint tips that their consensus outline leaves out
    mirrors: tuple[tuple[int, ...], ...]  # the last pass is averaged over flips of these array axes


@dataclass(frozen=True)
class SoftThreshold:
    """A threshold with a gradual edge: a value counts as above it by logistic((value - `at`) / `width`)."""

    at: float
    width: float


@dataclass(frozen=True)
class DensitySpec:
    """The thresholds of the features that describe the density in and around the outline."""

    aerated_hu: float  # a voxel below this is lung
    soft_tissue_hu: float  # densities are capped here; only the calcium features see above it
    calcium_hu: SoftThreshold
    solid_hu: SoftThreshold
    ground_glass_hu: SoftThreshold
    buried_share: SoftThreshold  # a place with less lung than this around it is buried in tissue


@dataclass(frozen=True)
class EdgeSpec:
    """The settings of the features that describe the edge in the widest axial slices."""

    wide_share: float  # a slice is used if the nodule has this share of its largest area there
    range_hu: Range
    ring_edges_voxels: tuple[float, ...]  # the distances from the outline that separate the rings; inside is negative
    level_width_hu: float  # the `width` of the soft thresholds of `axial.above_...`
    min_contrast_hu: float  # between the nodule and the lung
    share_range: Range  # limits a ring's density on the scale from lung (0) to nodule (1)
    normal_sigma_voxels: float  # the outline is smoothed by this before its direction is taken


@dataclass(frozen=True)
class BlurSpec:
    """The settings of the features that describe slice thickness and noise."""

    margin_voxels: int  # left out on each side of the cube
    range_hu: Range
    partial_volume_mm: float  # thick slices count in full for a nodule up to this short axis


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
    cube_half_mm: int  # views and features come from a cube of 1 mm voxels that reaches this far from the centre
    triplets: TripletSpec
    crop: CropSpec
    close_up: CloseUpSpec
    search: SearchSpec
    density: DensitySpec
    edge: EdgeSpec
    blur: BlurSpec
    fissure: FissureSpec

    def __post_init__(self) -> None:
        views = self.triplets.views
        sides = (2 * self.cube_half_mm, self.crop.voxels, self.close_up.pixels, views.pixels, views.rotation_count)
        if not all(0 < side <= _MAX_SIDE for side in sides):
            raise ValueError(f"the size of an input is not between 1 and {_MAX_SIDE}")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Specification:
        """Read what `dataclasses.asdict` wrote. Raises ValueError if a field is missing, unknown or mistyped."""
        return _read(cls, stored, "specification")


def _read(kind: Any, value: Any, name: str) -> Any:
    """Convert a JSON value to the annotated type `kind`. `name` is its place, for the error."""
    if is_dataclass(kind):
        fields = get_type_hints(kind)
        if odd := sorted(set(value) ^ set(fields)):
            raise ValueError(f"{name}.{odd[0]} is missing or unknown")
        values = {field: _read(fields[field], value[field], f"{name}.{field}") for field in fields}
        return kind(**values)  # type: ignore[operator]
    if get_origin(kind) is tuple:
        items = get_args(kind)
        if items[-1] is Ellipsis or len(value) == len(items):
            return tuple(_read(items[0], item, name) for item in value)
    elif kind is float:
        if isinstance(value, (int, float)) and math.isfinite(value):
            return float(value)
    elif isinstance(value, kind):
        return value
    raise ValueError(f"{name} cannot be {value!r}")
