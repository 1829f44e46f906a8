"""Measures `find_lungs` on whole scans with marks, and on hard cases made from them."""

from __future__ import annotations

import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from noduletype.analysis.location import location_in_lungs, why_outside
from noduletype.analysis.lungs import Lungs, find_lungs
from noduletype.base.geometry import as_point
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.io.tables import read_table

from . import fissure_figures
from .variants import VARIANTS, Chest, Variant, head_and_abdomen

_COLUMNS = ("no lungs", "lung points", "in the mask", "refused", "wrong side", "outside points", "accepted")


def report(paths: Sequence[Path], marks_path: Path) -> Iterator[str]:
    """Yield a line for each scan, a table of the hard cases, and the cost for a very large scan."""
    marks = [
        row
        for row in read_table(marks_path, ("image", "x", "y", "z", "kind"))
        if row.text("kind") in ("nodule", "tumour")
    ]
    totals: dict[str, Counter[str]] = {name: Counter() for name in VARIANTS}
    for path in paths:
        name, scan = path.name.split(".")[0], read_scan(path)
        lungs, seconds = _timed(scan)
        if lungs is None:
            raise InputError(f"{path}: No lungs were found.")
        points = [as_point(float(row.text(axis)) for axis in "xyz") for row in marks if row.text("image") == name]
        in_mask = sum(lungs.distance_mm(point) == 0 for point in points)
        refused = sum(why_outside(lungs, point) is not None for point in points)
        yield f"{name}: {seconds:.2f} s of CPU; {len(points)} marks, {in_mask} in the mask, {refused} refused"
        yield f"  {fissure_figures.in_whole_scan(scan, lungs)}"
        chest = Chest(scan, lungs)
        for variant_name, make in VARIANTS.items():
            totals[variant_name].update(score(make(chest)))
    yield " | ".join(("case", *_COLUMNS))
    for variant_name, counts in totals.items():
        yield " | ".join((variant_name, *(str(counts[column]) for column in _COLUMNS)))
    yield _large_scan_cost(head_and_abdomen(chest).scan)


def score(variant: Variant) -> Counter[str]:
    """Count what the product says of a variant's known points."""
    lungs = find_lungs(variant.scan)
    if lungs is None:
        return Counter({"no lungs": 1})
    counts: Counter[str] = Counter()
    for side, points_lps in variant.lung_lps.items():
        locations = [location_in_lungs(lungs, as_point(point_lps)) for point_lps in points_lps]
        counts["lung points"] += len(locations)
        counts["in the mask"] += int(lungs.by_side[side].contains(points_lps).sum())
        counts["refused"] += locations.count(None)
        counts["wrong side"] += sum(location.side is not side for location in locations if location)
    counts["outside points"] = len(variant.outside_lps)
    counts["accepted"] = sum(why_outside(lungs, as_point(point)) is None for point in variant.outside_lps)
    return counts


def _timed(scan: Scan) -> tuple[Lungs | None, float]:
    start = time.process_time()
    return find_lungs(scan), time.process_time() - start


def _large_scan_cost(scan: Scan) -> str:
    shape_kji = (1500, 512, 512)
    k, j, i = (np.arange(new) * old // new for new, old in zip(shape_kji, scan.hu_kji.shape))
    scale = np.diag([*np.divide(scan.hu_kji.shape, shape_kji)[::-1], 1])
    large = Scan(scan.hu_kji.take(i, 2).take(j, 1).take(k, 0), scan.ijk_to_lps @ scale)
    _, seconds = _timed(large)
    tracemalloc.start()
    find_lungs(large)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return f"512×512×1500, from head to pelvis: {seconds:.2f} s of CPU, {peak_mb:.0f} MB of arrays beside the scan"
