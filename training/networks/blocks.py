"""Makes a batch of blocks of CT on the training device: cut round a click, painted, and as other scanners see it.

The networks' inputs are then cut from these blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from noduletype.base.geometry import AIR_HU

from ..data.simulate import kernel_blur, slice_mixing
from .lesions import paint
from .sampling import lattice
from .sites import Site, Sites
from .transfer import floats_on, indices_on

_NOISE_GAIN = 1.75  # brings noise that was half blurred within the slices back to a standard deviation of about 1
_LEAST_VISIBLE = 0.3  # a painted lesion with less than this share in lung is a sliver, and teaches nothing


class Blocks(NamedTuple):
    """Cubes (n, k, j, i). A block's middle is that of the grid cell that holds the click."""

    hu: torch.Tensor
    clean_hu: torch.Tensor  # without the added noise
    outline: torch.Tensor  # the share of readers who included each voxel, or its share in the painted lesion
    core: torch.Tensor  # the solid part of a painted lesion
    counts: torch.Tensor  # (n): 0 for a painted lesion that lies mostly outside the lung
    clicks_ijk: np.ndarray  # within the blocks


class BlockCutter:
    """Holds all the voxels of a split on the device, in one flat array."""

    def __init__(self, sites: Sites, side: int, device: str) -> None:
        self.side = side  # of a block, in voxels
        self._device, self._example_count = torch.device(device), len(sites.examples)
        volumes = [*(example.hu_kji for example in sites.examples), *(chest.hu_kji for chest in sites.chests)]
        # An example's labels are its outline, and a chest's its lungs; both in percent.
        labels = [np.zeros_like(e.hu_kji, np.uint8) if e.outline_kji is None else e.outline_kji for e in sites.examples]
        labels += [chest.lungs_kji * np.uint8(100) for chest in sites.chests]
        self._hu, self._labels = self._flat(volumes, torch.int16), self._flat(labels, torch.uint8)
        self._sizes_ijk = np.array([volume.shape[::-1] for volume in volumes])
        self._starts = np.cumsum([0, *(volume.size for volume in volumes)])

    def blocks(
        self, sites: Sequence[Site], clicks_ijk: np.ndarray, steps_mm: np.ndarray, rng: np.random.Generator | None
    ) -> Blocks:
        """Cut a block at each click, taking every `steps_mm`-th voxel. Without `rng`, the voxels stay as they are."""
        corners_ijk = np.floor(clicks_ijk - (steps_mm[:, None] - 1) / 2).astype(int)
        middles_ijk = corners_ijk + steps_mm[:, None] / 2
        hu, labels, is_inside = self._cut([site.volume for site in sites], corners_ijk, steps_mm)
        outline = labels * is_inside * self._each([site.example is not None for site in sites])
        core, counts = torch.zeros_like(hu), hu.new_ones(len(sites))
        within_ijk = (clicks_ijk - middles_ijk) / steps_mm[:, None] + (self.side - 1) / 2
        if rng is None:
            return Blocks(hu, hu, outline, core, counts, within_ijk)

        hu = self._with_other_lung(hu, outline, sites, rng)
        if rows := [row for row, site in enumerate(sites) if site.lesion]:
            index = indices_on(self._device, rows)
            centers_mm = self._tensor([sites[row].center_ijk - middles_ijk[row] for row in rows])
            points_mm = (
                lattice(self.side, self._device).movedim(-1, 0).contiguous() * self._each(steps_mm[rows])[:, None]
            )
            lungs = torch.maximum(labels[index], self._each([sites[row].volume < self._example_count for row in rows]))
            lesions = [site.lesion for site in sites if site.lesion]
            painted = paint(hu[index], lungs, points_mm - centers_mm[..., None, None, None], lesions)
            hu[index], counts[index] = painted.hu, (painted.visible > _LEAST_VISIBLE).float()
            core[index] = torch.maximum(painted.core, outline[index])
            outline[index] = torch.maximum(painted.outline, outline[index])
        clean_hu, hu = self._rescanned(hu, steps_mm, rng)
        return Blocks(hu, clean_hu, outline, core, counts, within_ijk)

    def _cut(
        self, volumes: list[int], corners_ijk: np.ndarray, steps_mm: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the HU, the labels from 0 to 1, and what lies within the volume. Beyond it, the volume is mirrored."""
        wanted = corners_ijk[..., None] + steps_mm[:, None, None] * np.arange(1 - self.side // 2, self.side // 2 + 1)
        sizes = self._sizes_ijk[volumes][..., None]
        mirrored = sizes - 1 - abs(wanted % (2 * sizes - 2) - (sizes - 1))
        offsets = mirrored * np.cumprod(np.insert(sizes[:, :2], 0, 1, 1), 1)
        offsets[:, 2] += self._starts[volumes][:, None]
        i, j, k = indices_on(self._device, offsets).unbind(1)
        flat = k[:, :, None, None] + j[:, None, :, None] + i[:, None, None, :]
        i, j, k = self._tensor(wanted == mirrored).unbind(1)
        is_inside = k[:, :, None, None] * j[:, None, :, None] * i[:, None, None, :]
        return self._hu[flat].float(), self._labels[flat] / 100, is_inside

    def _with_other_lung(
        self, hu: torch.Tensor, outline: torch.Tensor, sites: Sequence[Site], rng: np.random.Generator
    ) -> torch.Tensor:
        """Make some lungs darker or denser, as emphysema and breathing out do, and some as plain as a phantom's."""
        is_painted = np.array([site.lesion is not None and site.example is None for site in sites])
        is_plain = is_painted & (rng.random(len(sites)) < 0.1)
        hu.masked_fill_(self._each(is_plain) > 0, -860.0)
        shifts_hu = rng.uniform(-170, 100, len(sites)) * (rng.random(len(sites)) < np.where(is_painted, 0.5, 0.15))
        if rows := np.flatnonzero(shifts_hu).tolist():
            index = indices_on(self._device, rows)
            hu[index] += self._each(shifts_hu[rows]) * ((-500 - hu[index]) / 300).clamp(0, 1) * (1 - outline[index])
        return hu

    def _rescanned(
        self, hu: torch.Tensor, steps_mm: np.ndarray, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Give some blocks thicker slices, another kernel or more noise. Returns them without and with the noise."""

        def sometimes(share: float, low: float, high: float) -> np.ndarray:
            return rng.uniform(low, high, len(hu)) * (rng.random(len(hu)) < share)

        def chosen(values: np.ndarray) -> list[int]:
            return np.flatnonzero(values).tolist()

        thickness = sometimes(0.18, 2, 5) / steps_mm
        if rows := chosen(thickness > 1.5):
            mixing = self._tensor([slice_mixing(self.side, rng, thickness[row]) for row in rows])
            index = indices_on(self._device, rows)
            hu[index] = (mixing @ hu[index].flatten(2)).unflatten(2, hu.shape[2:])
        sharpening = np.where(steps_mm > 1, sometimes(0.6, 0, 1.5), sometimes(0.18, -0.7, 1.5))
        if rows := chosen(sharpening):
            index = indices_on(self._device, rows)
            hu[index] += self._each(sharpening[rows]) * (hu[index] - self._blurred(hu[index]))
        noisy, noise_hu = hu + self._each(rng.normal(0, 8, len(hu))), sometimes(0.35, 5, 75)
        if rows := chosen(noise_hu):
            index = indices_on(self._device, rows)
            white = torch.randn_like(hu[index])
            grainy = _NOISE_GAIN * (0.3 * white + 0.7 * self._blurred(white))
            noisy[index] += self._each(noise_hu[rows]) * white.lerp(grainy, self._each(rng.random(len(rows)) < 0.5))
        return hu.clamp_(AIR_HU), noisy.clamp_(AIR_HU)

    def _blurred(self, blocks: torch.Tensor) -> torch.Tensor:
        blur = self._tensor(kernel_blur(self.side).round(6))  # denormal numbers slow a CPU down many times
        return blur @ blocks @ blur.T

    def _flat(self, volumes: Sequence[np.ndarray], dtype: torch.dtype) -> torch.Tensor:
        return torch.frombuffer(np.concatenate([each.ravel() for each in volumes]).data, dtype=dtype).to(self._device)

    def _tensor(self, values: Sequence[object] | np.ndarray) -> torch.Tensor:
        return floats_on(self._device, values)

    def _each(self, values: Sequence[object] | np.ndarray) -> torch.Tensor:
        """Make a tensor with one number for each block."""
        return self._tensor(values)[:, None, None, None]
