"""The settings that weights of format 3 carry. `migration` supplies those of formats 1 and 2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...model.specification import Conventions, CropSpec, FissureSpec, Range, TripletSpec, read_setting, require_sides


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
class EarlierSearchSpec:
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
class EarlierSpecification:
    """Everything that a click needs to know to give the weights the inputs that they were trained on."""

    conventions: Conventions
    cube_half_mm: int  # views and features come from a cube of 1 mm voxels that reaches this far from the centre
    triplets: TripletSpec
    crop: CropSpec
    close_up: CloseUpSpec
    search: EarlierSearchSpec
    density: DensitySpec
    edge: EdgeSpec
    blur: BlurSpec
    fissure: FissureSpec

    def __post_init__(self) -> None:
        views = self.triplets.views
        require_sides(2 * self.cube_half_mm, self.crop.voxels, self.close_up.pixels, views.pixels, views.rotation_count)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> EarlierSpecification:
        """Read what `dataclasses.asdict` wrote. Raises ValueError if a field is missing, unknown or mistyped."""
        return read_setting(cls, stored, "specification")
