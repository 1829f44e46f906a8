"""Draws airways and vessels. Those in the mediastinum come from tables, and the rest are grown to fill each lobe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import anatomy
from .canvas import Canvas
from .nodules import PhantomNodule

_STEP_MM = 0.7
_CANDIDATES = 36_000  # scattered through the chest; about one in three lands in a lung and becomes a twig's end
_TWIG_MM = 0.22
_BRANCHING_EXPONENT = 2.55  # a parent's radius to this power is the sum of its children's
_FISSURE_CLEARANCE_MM = 3.0
_WALL_HU, _AIR_HU = -30.0, -1000.0
_SMALLEST_BRONCHUS_MM = 1.15

# Rows of x, y, z and radius.
_GREAT_VESSELS = (
    ((4, -28, -15, 15), (-6, -32, 22, 15), (2, -22, 50, 14), (15, 6, 58, 13), (21, 32, 38, 12), (21, 33, -140, 11)),
    ((24, -40, -10, 13), (20, -24, 14, 13), (24, -2, 18, 10), (42, 10, 12, 7)),
    ((18, -16, 14, 10), (-12, -8, 8, 9), (-42, 0, 4, 7)),
    ((-22, -20, -15, 9), (-20, -20, 45, 8), (-10, -18, 80, 6), (-11, -16, 135, 4.5)),
    ((4, -18, 55, 5), (12, -14, 135, 4)),
    ((10, 6, -22, 14), (-40, 0, -16, 6)),
    ((10, 6, -22, 14), (44, 6, -14, 6)),
)
_MAIN_AIRWAYS = (
    ((0, -8, 135, 8), (-3, 2, 70, 8.5), (-3, 10, 34, 8)),
    ((-3, 10, 34, 7), (-22, 12, 18, 6), (-40, 12, 6, 4)),
    ((-3, 10, 34, 6.5), (18, 14, 12, 5.5), (42, 18, 2, 4)),
)
# The right lung's, then the left's: where the tubes above end.
_ARTERY_ROOTS = np.array([_GREAT_VESSELS[2][-1][:3], _GREAT_VESSELS[1][-1][:3]], float)
_VEIN_ROOTS = np.array([_GREAT_VESSELS[5][-1][:3], _GREAT_VESSELS[6][-1][:3]], float)
_BRONCHUS_ROOTS = np.array([_MAIN_AIRWAYS[1][-1][:3], _MAIN_AIRWAYS[2][-1][:3]], float)


class _Branches(NamedTuple):
    starts: np.ndarray  # rows of x, y, z and radius
    ends: np.ndarray


def draw_airways_and_vessels(
    canvas: Canvas, blood_hu: float, nodules: Sequence[PhantomNodule], rng: np.random.Generator
) -> None:
    arteries, veins = (_along(_grow(*_targets(rng), roots), rng) for roots in (_ARTERY_ROOTS, _VEIN_ROOTS))
    arteries, veins = (_clear_of(tubes, nodules) for tubes in (arteries, veins))
    vessels = np.vstack([_along(_joined(_GREAT_VESSELS)), arteries, veins])
    canvas.tubes(vessels[:, :3], vessels[:, 3], _STEP_MM, blood_hu)

    # A bronchus runs beside each of the larger arteries.
    beside = arteries[arteries[:, 3] > _SMALLEST_BRONCHUS_MM]
    left = (beside[:, 0] > 0).astype(int)
    beside[:, :3] += (_BRONCHUS_ROOTS - _ARTERY_ROOTS)[left] * (beside[:, 3:] + 0.4) / 6
    beside = beside[anatomy.lung(*beside[:, :3].T) < beside[:, 3]] * (1, 1, 1, 0.75)
    airways = np.vstack([_along(_joined(_MAIN_AIRWAYS)), beside])
    canvas.tubes(airways[:, :3], airways[:, 3] * 1.15 + 0.35, _STEP_MM, _WALL_HU)
    canvas.tubes(airways[:, :3], airways[:, 3], _STEP_MM, _AIR_HU)


def _targets(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Scatter points in the lungs. Returns them and the lobe of each: 0 to 2 on the right, 3 and 4 on the left."""
    points = rng.uniform((-130, -90, -128), (130, 90, 128), (_CANDIDATES, 3))
    oblique, horizontal = anatomy.oblique_fissure(*points.T), anatomy.horizontal_fissure(*points.T)
    left, lower = points[:, 0] > 0, oblique < 0
    lobes = np.where(left, 3 + lower, np.where(lower, 2, horizontal < 0))
    from_fissure_mm = np.minimum(np.abs(oblique), np.where(left | lower, np.inf, np.abs(horizontal)))
    kept = (anatomy.lung(*points.T) < -2) & (from_fissure_mm > _FISSURE_CLEARANCE_MM)
    return points[kept], lobes[kept]


def _grow(targets: np.ndarray, lobes: np.ndarray, roots: np.ndarray) -> _Branches:
    """Grow a tree from the roots to the targets.

    Each branch runs part of the way to the middle of the targets that it feeds, then halves them between two children.
    """
    group, tips = lobes, roots[[0, 0, 0, 1, 1]]
    starts, ends = [], []
    while len(targets):
        counts = np.bincount(group)
        middles = _sums(targets, group) / counts[:, None]
        radii = _TWIG_MM * counts ** (1 / _BRANCHING_EXPONENT)
        forks = tips + (middles - tips) * np.where(counts == 1, 1, 0.45)[:, None]
        starts.append(np.c_[tips, 1.1 * radii])
        ends.append(np.c_[forks, 0.92 * radii])

        offsets = targets - middles[group]
        side = np.einsum("ni,ni->n", offsets, _widest_across(offsets, group, middles - tips)[group]) > 0
        dividing = counts[group] > 1
        children, group = np.unique((2 * group + side)[dividing], return_inverse=True)
        targets, tips = targets[dividing], forks[children // 2]
    return _Branches(np.vstack(starts), np.vstack(ends))


def _widest_across(offsets: np.ndarray, group: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Find the direction in which each group spreads most. Its heading counts less, so children fan out sideways."""
    ahead = (headings / np.linalg.norm(headings, axis=1, keepdims=True))[group]
    across = offsets - 0.8 * ahead * np.einsum("ni,ni->n", offsets, ahead)[:, None]
    spread = _sums((across[:, :, None] * across[:, None, :]).reshape(-1, 9), group).reshape(-1, 3, 3)
    # Power iteration, since the sign of a library's eigenvectors differs from one machine to the next.
    direction = np.ones_like(headings)
    for _ in range(5):
        direction = np.einsum("nij,nj->ni", spread, direction)
        direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
    return direction


def _sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(group, column) for column in values.T], 1)


def _joined(paths: Sequence[Sequence[Sequence[float]]]) -> _Branches:
    return _Branches(np.vstack([path[:-1] for path in paths]), np.vstack([path[1:] for path in paths]))


def _along(branches: _Branches, bend: np.random.Generator | None = None) -> np.ndarray:
    """Return rows of x, y, z and radius at small steps along the branches, which are straight or bowed at random."""
    runs = branches.ends - branches.starts
    lengths_mm = np.linalg.norm(runs[:, :3], axis=1)
    counts = np.ceil(lengths_mm / _STEP_MM).astype(int)
    branch = np.repeat(np.arange(len(runs)), counts)
    fraction = ((np.arange(len(branch)) - (np.cumsum(counts) - counts)[branch] + 0.5) / counts[branch])[:, None]
    rows = branches.starts[branch] + fraction * runs[branch]
    if bend:
        bows = bend.normal(0, 0.06, (len(runs), 3)) * lengths_mm[:, None]
        rows[:, :3] += 4 * fraction * (1 - fraction) * bows[branch]
    return rows


def _clear_of(tubes: np.ndarray, nodules: Sequence[PhantomNodule]) -> np.ndarray:
    """Thin the vessels beside each nodule, so that none merges with it, whatever the seed."""
    for nodule in nodules:
        offsets = tubes[:, :3] - nodule.center_lps
        gap_mm = np.sqrt(np.einsum("ni,ni->n", offsets, offsets)) - nodule.diameter_mm / 2
        tubes[:, 3] = np.minimum(tubes[:, 3], 0.3 + 0.12 * np.maximum(gap_mm, 0))
    return tubes
