"""Finds and outlines the lesion under a click.

The outline network outlines what it sees in a crop around the click. The crop is then centred on that outline and
sized to it, and the network runs again, until the crop settles. So it hardly matters where the click was.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.geometry import Point, as_point
from ..imaging.scan import Scan
from .cautions import MASS_MM
from .crop_prediction import CropPrediction
from .crops import cut_crop
from .presence import BULKY_MM3

if TYPE_CHECKING:
    from ..model.networks.runner import Runner

UNCERTAIN_OUTLINE = "The outline is uncertain, and another click may give another size. Check it."
_DOUBTED_LOGIT = 2.0  # a click on a spicule or a lobe can settle on that part alone, which looks less like a lesion


class Located(NamedTuple):
    crop: CropPrediction
    is_uncertain: bool  # other crops gave other outlines, or the network doubts that this is a whole lesion


def locate(scan: Scan, click_lps: Point, runner: Runner) -> Located:
    """Centre and size a crop on the clicked lesion, and return its prediction."""
    search = _Search(scan, click_lps, runner)
    first = search.predict(click_lps, 1.0)
    crop = search.settled(first)
    if first.is_in_bulk and not (crop.is_sure and crop.volume_mm3 > first.volume_mm3 / 2):
        mass = search.mass_around_click()
        if mass and (not crop.holds_lesion or mass.is_sure or mass.volume_mm3 > BULKY_MM3):
            crop = mass
    if not crop.holds_lesion:
        largest = search.largest_lesion() if crop.nodule_mask is None else None
        return Located(largest or crop, is_uncertain=True)
    crop = search.whole(crop)
    averaged = search.mirrored(crop)
    is_doubted = bool(averaged.outputs["presence_logit"] < _DOUBTED_LOGIT)
    return Located(averaged, is_doubted or search.is_uncertain(crop))


class _Placement(NamedTuple):
    """Crops take only some sizes and places, so that different clicks on a lesion end in the very same one."""

    zoom: int  # the voxel size, as a power of the zoom step
    offset_mm: tuple[float, ...]  # of the crop's middle from the scan's corner


class _Search:
    def __init__(self, scan: Scan, click_lps: Point, runner: Runner) -> None:
        self._scan, self._click_lps, self._runner = scan, click_lps, runner
        self._crop_spec, self._spec = runner.weights.specification.crop, runner.weights.specification.search
        self._anchor_lps = scan.bounds_lps[0] + 0.5  # the middle of a cell of the 1 mm grid
        self._predictions: dict[_Placement, CropPrediction] = {}

    def predict(self, center_lps: Point, voxel_mm: float) -> CropPrediction:
        """Run the network on the allowed crop that is nearest to this one, unless that has been done already."""
        placement = self._placement(center_lps, voxel_mm)
        if placement not in self._predictions:
            voxel_mm = self._spec.zoom_step**placement.zoom
            middle_lps = as_point(self._anchor_lps + placement.offset_mm)
            hu_kji, crop_to_lps = cut_crop(self._scan, middle_lps, voxel_mm, self._crop_spec.voxels)
            outputs = {name: values[0] for name, values in self._runner.densenet(hu_kji[None], voxel_mm).items()}
            self._predictions[placement] = CropPrediction(hu_kji, crop_to_lps, outputs, self._click_lps, self._spec)
        return self._predictions[placement]

    def settled(self, crop: CropPrediction) -> CropPrediction:
        """Follow the outline from crop to crop, until one comes again. Of a cycle, take the largest outline."""
        path = [crop]
        while len(path) <= self._spec.max_passes and crop.nodule_mask is not None:
            crop = self.predict(crop.center_lps, self._crop_spec.voxel_mm(crop.wanted_width_mm))
            if crop in path:
                return max(path[path.index(crop) :], key=lambda each: (each.holds_lesion, each.volume_mm3))
            path.append(crop)
        return crop

    def mass_around_click(self) -> CropPrediction | None:
        """Look from further away. From within, a mass cannot be told from an organ."""
        for voxel_mm in self._spec.mass_voxels_mm:
            if (crop := self.settled(self.predict(self._click_lps, voxel_mm))).is_sure:
                return crop
        return self.largest_lesion()

    def largest_lesion(self) -> CropPrediction | None:
        """Of the crops so far, return the one with the largest lesion that reaches the click."""
        lesions = (crop for crop in self._predictions.values() if crop.holds_lesion)
        return max(lesions, key=lambda each: each.volume_mm3, default=None)

    def whole(self, crop: CropPrediction) -> CropPrediction:
        """Check in a wider crop that a large lesion is not part of a larger one, and follow the larger if it is."""
        spec = self._spec
        if crop.width_mm < spec.check_from_mm:
            return crop
        wider = self.predict(crop.center_lps, crop.voxel_mm * spec.check_zoom)
        if wider.volume_mm3 > spec.agreeing_ratio * crop.volume_mm3 and (larger := self.settled(wider)).holds_lesion:
            return max(crop, larger, key=lambda each: each.volume_mm3)
        return crop

    def is_uncertain(self, crop: CropPrediction) -> bool:
        """Tell whether a lesion is cut off, or another crop that held all of it gave it a clearly different volume."""
        ratio = self._spec.agreeing_ratio
        others = (
            other
            for other in self._predictions.values()
            if other.holds_lesion and not other.is_cut_off and (other.voxel_mm > crop.voxel_mm or other.is_centred)
        )
        return crop.is_cut_off or any(not 1 / ratio <= other.volume_mm3 / crop.volume_mm3 <= ratio for other in others)

    def mirrored(self, crop: CropPrediction) -> CropPrediction:
        """Average a prediction with those for the crop's mirror images. A mass is judged as the chest lies."""
        mirrors = self._spec.mirrors
        if not mirrors or crop.width_mm > MASS_MM:
            return crop
        batch = self._runner.densenet(np.stack([np.flip(crop.hu_kji, axes) for axes in mirrors]), crop.voxel_mm)
        means = {}
        for name, values in batch.items():
            unflipped = map(np.flip, values, mirrors) if values.ndim == 4 else values
            means[name] = sum(unflipped, crop.outputs[name]) / (1 + len(mirrors))
        return CropPrediction(crop.hu_kji, crop.ijk_to_lps, means, self._click_lps, self._spec)

    def _placement(self, center_lps: Point, voxel_mm: float) -> _Placement:
        spec = self._spec
        zoom = round(math.log(min(voxel_mm, spec.max_voxel_mm), spec.zoom_step))
        step_mm = round(spec.shift_step_voxels * spec.zoom_step**zoom)
        steps = np.floor((center_lps - self._anchor_lps) / step_mm + 0.5 + 1e-4)
        return _Placement(zoom, tuple((steps * step_mm).tolist()))
