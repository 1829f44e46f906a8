"""Recognises a CT by its voxels, whatever its name, file format, axis order and origin, and even if it is mirrored.

A landmark is a spot that is denser than its surroundings, such as a nodule or the fork of a vessel. It is described by
five coarse densities and 343 bits, each of which says which of two places nearby is the denser. A fingerprint is six
neighbouring landmarks and their offsets from each other. It holds no position in the scan and no ID, and too little
for a picture. One landmark alone proves nothing, since round nodules look alike.

Weights files hold fingerprints, so none of the numbers here may change.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from ..base.geometry import Point, apply
from ..model.training_record import FINGERPRINT_BYTES
from .scan import Scan

MAX_SLICE_MM = 3.0  # a copy of a scan in thicker slices is seldom recognised

_VOXEL_MM = 2.0
_RANGE_HU = (-1000, 100)  # above this, bone and contrast would outweigh the pattern of the lung
_FINE_SIGMA_MM = 1.8
_SURROUND_SIGMA_MM = 2.6
_MIN_CONTRAST_HU = 5.0
_MIN_SHARPNESS_HU = 2.0
_NEIGHBOURS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_MAX_EXTENT_MM = (2500, 1000, 1000)  # a larger scan has a wrong voxel size

_LANDMARKS = 6  # in a fingerprint
_MIN_FOUND = 3
_OFFSET_STEP_MM = 0.5
_OFFSET_TOLERANCE_MM = 1.5
_REACHES_MM = (12.0, 18.0, 50.0)  # a wider one is tried only where there are too few landmarks, as in a mass

_SIDE = 7
_LATTICE_VOXELS = (np.indices((_SIDE,) * 3).reshape(3, -1).T - _SIDE // 2) * 2
# Each place is compared with another as far from the landmark, so that the landmark's own round shape sets few bits.
# A hash shuffles those alike in every version of numpy.
_ORDER = np.lexsort(
    ([hashlib.sha256(str(place).encode()).hexdigest() for place in range(_SIDE**3)], (_LATTICE_VOXELS**2).sum(1))
)
_MIRRORED_ORDERS = np.stack(
    [
        np.flip(np.arange(_SIDE**3).reshape((_SIDE,) * 3), axes).ravel()[_ORDER]
        for count in range(4)
        for axes in itertools.combinations(range(3), count)
    ]
)
_DENSITY_STEP_HU = 5.0
_DENSITY_TOLERANCE_STEPS = 5.5
_CANDIDATES = 8  # the landmarks of a scan that each stored one is compared with: those with the nearest densities
_MAX_DIFFERING_BITS = 64
_BIT_COUNTS = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


@dataclass(frozen=True, eq=False)
class _Landmarks:
    """A smoothed CT on a coarse grid, and its landmarks, the most distinct first."""

    hu_kji: np.ndarray
    contrast_kji: np.ndarray  # HU above the surroundings
    positions_kji: np.ndarray

    @classmethod
    def of(cls, hu_kji: np.ndarray, spacing_mm: np.ndarray) -> _Landmarks:
        smooth = _smoothed(hu_kji, spacing_mm)
        contrast = smooth - ndimage.gaussian_filter(smooth, _SURROUND_SIGMA_MM / _VOXEL_MM, mode="nearest", truncate=3)
        return cls(smooth, contrast, _peaks(contrast))

    def densities(self, positions_kji: np.ndarray) -> np.ndarray:
        """Describe each landmark by five bytes that mirroring does not change."""
        steps = 3 * np.eye(3)
        sides = _sampled(self.hu_kji, positions_kji, steps) + _sampled(self.hu_kji, positions_kji, -steps)
        hu = np.hstack([_sampled(self.hu_kji, positions_kji, np.zeros((1, 3))), sides / 2]) - _RANGE_HU[0]
        contrast = _sampled(self.contrast_kji, positions_kji, np.zeros((1, 3)))
        return np.rint(np.hstack([hu, contrast]) / _DENSITY_STEP_HU).astype(np.uint8)

    def bits(self, positions_kji: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """Compare the places round each landmark in pairs. The shape is (landmark, order, bit)."""
        values = _sampled(self.contrast_kji, positions_kji, _LATTICE_VOXELS)[:, orders]
        return values > np.roll(values, 1, -1)

    def find(self, densities: np.ndarray, packed_bits: np.ndarray) -> np.ndarray:
        """Return the position of the landmark that is most like each stored one, or NaN if none is close."""
        distances, nearest = KDTree(self.densities(self.positions_kji)).query(
            densities, _CANDIDATES, p=np.inf, distance_upper_bound=_DENSITY_TOLERANCE_STEPS
        )
        stored, rank = np.nonzero(np.isfinite(distances))
        candidates, which = np.unique(nearest[stored, rank], return_inverse=True)
        own_bits = np.packbits(self.bits(self.positions_kji[candidates], _MIRRORED_ORDERS), -1)
        differing = np.full(nearest.shape, _SIDE**3)
        differing[stored, rank] = _BIT_COUNTS[own_bits[which] ^ packed_bits[stored, None]].sum(2).min(1)
        is_close, positions_kji = differing.min(1) <= _MAX_DIFFERING_BITS, np.full((len(densities), 3), np.nan)
        positions_kji[is_close] = self.positions_kji[nearest[is_close, differing[is_close].argmin(1)]]
        return positions_kji


def fingerprints_at(scan: Scan, points_lps: Sequence[Point]) -> np.ndarray:
    """Return a fingerprint for each point, as rows of bytes. A blank place has none."""
    return np.vstack([_fingerprint_near(scan, point_lps) for point_lps in points_lps])


def holds_any(scan: Scan, fingerprints: np.ndarray) -> bool:
    """Tell whether any of the fingerprints was taken from this scan, or from a part or a copy of it."""
    return bool(recognised(scan, fingerprints).any())


def recognised(scan: Scan, fingerprints: np.ndarray) -> np.ndarray:
    """Tell for each fingerprint whether the scan has three of its landmarks, as far apart as they were."""
    hu_kji, spacing_mm, _ = _upright(scan)
    if not len(fingerprints) or (spacing_mm * hu_kji.shape > _MAX_EXTENT_MM).any():
        return np.zeros(len(fingerprints), bool)
    offsets, densities, bits = np.split(fingerprints.reshape(len(fingerprints) * _LANDMARKS, -1), [3, 8], 1)
    stored_mm = _apart(offsets * _OFFSET_STEP_MM)
    found_mm = _apart(_Landmarks.of(hu_kji, spacing_mm).find(densities, bits) * _VOXEL_MM)
    agree = (np.abs(found_mm - stored_mm) <= _OFFSET_TOLERANCE_MM).all(-1)
    is_distinct = np.linalg.norm(stored_mm, axis=-1) > 0  # a place with too few landmarks repeats them
    is_first = ~np.tril(~is_distinct, -1).any(2)
    return np.count_nonzero((agree & is_distinct).any(2) & is_first, 1) >= _MIN_FOUND


def _apart(positions_mm: np.ndarray) -> np.ndarray:
    """Measure between each fingerprint's landmarks along each axis, giving (fingerprint, landmark, landmark, axis)."""
    grouped = positions_mm.reshape(-1, _LANDMARKS, 3)
    return np.abs(grouped[:, :, None] - grouped[:, None])


def _fingerprint_near(scan: Scan, point_lps: Point) -> np.ndarray:
    hu_kji, spacing_mm, axes = _upright(scan)
    center = apply(np.linalg.inv(scan.ijk_to_lps), point_lps)[::-1][axes]
    half = (_REACHES_MM[-1] + 20) / spacing_mm
    low = np.clip(center - half, 0, np.subtract(hu_kji.shape, 1)).astype(int)
    box = tuple(slice(start, max(start + 1, int(stop) + 1)) for start, stop in zip(low, center + half))
    landmarks = _Landmarks.of(hu_kji[box], spacing_mm)
    from_point_mm = landmarks.positions_kji * _VOXEL_MM - (center - low) * spacing_mm
    within = np.searchsorted(_REACHES_MM, np.abs(from_point_mm).max(1))
    chosen = np.argsort(within, kind="stable")[: np.count_nonzero(within < len(_REACHES_MM))]
    if len(chosen) < _MIN_FOUND:
        return np.empty((0, FINGERPRINT_BYTES), np.uint8)
    positions_kji = landmarks.positions_kji[np.resize(chosen, _LANDMARKS)]
    offsets = np.rint((positions_kji - positions_kji.min(0)) * _VOXEL_MM / _OFFSET_STEP_MM).astype(np.uint8)
    bits = np.packbits(landmarks.bits(positions_kji, _MIRRORED_ORDERS[:1])[:, 0], 1)
    return np.hstack([offsets, landmarks.densities(positions_kji), bits]).reshape(1, FINGERPRINT_BYTES)


def _upright(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the voxels with their axes in the order of the patient's z, y and x, their spacing, and that order."""
    steps_lps = scan.ijk_to_lps[:3, 2::-1]
    axes = np.argsort(-np.abs(steps_lps).argmax(0), kind="stable")
    return scan.hu_kji.transpose(axes), np.linalg.norm(steps_lps, axis=0)[axes], axes


def _smoothed(hu_kji: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Blur and resample to the coarse grid, a slice at a time so that the scan is never copied whole."""
    along_k, along_j, along_i = map(_smoothing_matrix, hu_kji.shape, spacing_mm)
    slices = np.empty((len(hu_kji), along_j.shape[0], along_i.shape[0]), np.float32)
    low_hu, high_hu = map(np.float32, _RANGE_HU)
    for target, source in zip(slices, hu_kji):
        clipped = np.clip(source, low_hu, high_hu, dtype=np.float32)
        target[:] = (along_i @ (along_j @ clipped).T).T
    np.nan_to_num(slices, copy=False, nan=_RANGE_HU[0])
    return (along_k @ slices.reshape(len(slices), -1)).reshape(-1, *slices.shape[1:])


def _smoothing_matrix(count: int, spacing_mm: float) -> sparse.csr_matrix:
    coarse_mm = np.arange(0, (count - 1) * spacing_mm + 1e-3, _VOXEL_MM)
    # The last term is the blur of linear interpolation, so that a scan and a finer resampling of it come out alike.
    variance_mm2 = _FINE_SIGMA_MM**2 + spacing_mm**2 / 6
    weights = np.exp(-((coarse_mm[:, None] - np.arange(count) * spacing_mm) ** 2) / (2 * variance_mm2))
    weights[weights < 0.02] = 0
    return sparse.csr_matrix(weights / weights.sum(1, keepdims=True), dtype=np.float32)


def _peaks(contrast_kji: np.ndarray) -> np.ndarray:
    """Find the local maxima to a fraction of a voxel, the sharpest first. One on a ridge could slide along it."""
    values = contrast_kji.ravel()
    strides = np.array(contrast_kji.strides) // contrast_kji.itemsize
    is_high = np.zeros(contrast_kji.shape, bool)
    is_high[1:-1, 1:-1, 1:-1] = contrast_kji[1:-1, 1:-1, 1:-1] > _MIN_CONTRAST_HU
    peaks = np.flatnonzero(is_high)
    for step in sorted(_NEIGHBOURS, key=np.count_nonzero)[1:]:
        peaks = peaks[values[peaks] >= values[peaks + strides @ step]]
    around = values[peaks[:, None] + _NEIGHBOURS @ strides].reshape(-1, 3, 3, 3)
    slopes = np.stack(np.gradient(around, axis=(1, 2, 3)), -1)
    curvature = -np.stack(np.gradient(slopes, axis=(1, 2, 3)), -1)[:, 1, 1, 1]
    curvature[:, range(3), range(3)] *= 2  # at the block's edge, `gradient` takes half a step
    sharpness = np.linalg.eigvalsh(curvature)[:, 0]
    kept = np.argsort(-sharpness, kind="stable")[: np.count_nonzero(sharpness > _MIN_SHARPNESS_HU)]
    to_summit = np.linalg.solve(curvature[kept], slopes[kept, 1, 1, 1, :, None])[..., 0]
    return np.column_stack(np.unravel_index(peaks[kept], contrast_kji.shape)) + to_summit.clip(-1, 1)


def _sampled(values_kji: np.ndarray, positions_kji: np.ndarray, offsets_kji: np.ndarray) -> np.ndarray:
    places = (positions_kji[:, None] + offsets_kji).reshape(-1, 3)
    values = ndimage.map_coordinates(values_kji, places.T, order=1, mode="nearest")
    return values.reshape(len(positions_kji), len(offsets_kji))
