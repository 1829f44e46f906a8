"""Keeps a small axial picture of each nodule, so that the worst cases can be drawn once they are known."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ..base.geometry import Point
from ..finding import Outline
from ..imaging.pictures import to_gray
from ..imaging.reslice import resample_mask
from ..imaging.scan import Scan

REFERENCE_COLOR, MODEL_COLOR = "#35c5ff", "#ff7a00"
_STORED_PIXELS, _SHOWN_PIXELS = 96, 192
USUAL_WIDTH_MM = 40


@dataclass(frozen=True, eq=False)
class NodulePatch:
    width_mm: int
    gray: np.ndarray
    edges: Mapping[str | None, np.ndarray]  # packed bits, by the model's name. The reference's is under None

    @classmethod
    def cut(
        cls, scan: Scan, point: Point, long_mm: float, outlines: Mapping[str | None, Outline | None]
    ) -> NodulePatch:
        """Cut the axial slice through a point in LPS, wide enough for a nodule of this size."""
        width_mm = max(USUAL_WIDTH_MM, 10 * round(long_mm / 5))
        hu = scan.resample(_grid(point, width_mm, _STORED_PIXELS), (1, _STORED_PIXELS, _STORED_PIXELS))[0]
        fine = _grid(point, width_mm, _SHOWN_PIXELS)
        return cls(width_mm, to_gray(hu), {name: _edge(each, fine) for name, each in outlines.items() if each})

    def picture(self, model: str) -> Image.Image:
        """Draw the slice in the lung window, with the reference's outline and this model's."""
        size = (_SHOWN_PIXELS, _SHOWN_PIXELS)
        picture = Image.fromarray(self.gray).resize(size, Image.Resampling.BICUBIC).convert("RGB")
        for name, color in ((None, REFERENCE_COLOR), (model, MODEL_COLOR)):
            if name in self.edges:
                picture.paste(color, mask=Image.frombytes("1", size, self.edges[name].tobytes()))
        return picture


def _grid(center_lps: Point, width_mm: float, pixels: int) -> np.ndarray:
    pixel_mm = width_mm / pixels
    ijk_to_lps = np.diag([pixel_mm, pixel_mm, 1, 1])
    ijk_to_lps[:3, 3] = np.subtract(center_lps, np.array([1, 1, 0]) * (width_mm - pixel_mm) / 2)
    return ijk_to_lps


def _edge(outline: Outline, ijk_to_lps: np.ndarray) -> np.ndarray:
    inside = resample_mask(outline.mask_kji, outline.ijk_to_lps, ijk_to_lps, (1, _SHOWN_PIXELS, _SHOWN_PIXELS))[0] > 0.5
    return np.packbits(inside & ~ndimage.binary_erosion(inside, iterations=2))
