"""Measures the solid part, the type of ground glass and the choice of plane on synthetic nodules, as a click does.

It prints the model card's figures for them.
"""

import argparse
from collections import Counter

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from noduletype import Analyzer, Scan
from noduletype.base.geometry import grid_to_lps
from noduletype.finding import Outline
from noduletype.imaging.masks import largest_piece
from noduletype.imaging.measure import axes_by_plane
from noduletype.imaging.solid_part import SOLID_PART_HU
from noduletype.phantom import make_phantom

VOXEL_MM = 0.75
SIDE = 73
TISSUE_HU = 35.0
BLUR_MM = 0.5  # the standard deviation of the scanner's point spread
NOISE_HU = 20.0
LUNG_SITES_LPS = ((-80, 20, -5), (80, 20, 0), (-75, 45, 20), (75, 40, 25))  # away from the phantom's own nodules
AXIS_MM = ((np.arange(SIDE) - SIDE // 2) * VOXEL_MM).astype(np.float32)
POINTS_LPS = np.stack(np.meshgrid(AXIS_MM, AXIS_MM, AXIS_MM, indexing="ij")[::-1], -1)


def lung_blocks():
    scan = make_phantom().scan
    return [scan.resample(grid_to_lps(site + AXIS_MM[[0, 0, 0]], VOXEL_MM), (SIDE,) * 3) for site in LUNG_SITES_LPS]


def ellipsoid(diameters_mm, turn=0.0, center=(0, 0, 0)):
    """The share of each voxel within an ellipsoid that is turned about the body's axis."""
    offsets = (POINTS_LPS - center) @ Rotation.from_euler("z", turn).as_matrix()
    scaled = offsets / np.divide(diameters_mm, 2)
    radius = np.linalg.norm(scaled, axis=-1) + 1e-6
    slope = np.linalg.norm(scaled / np.divide(diameters_mm, 2), axis=-1) / radius + 1e-6
    return np.clip((1 - radius) / slope / VOXEL_MM + 0.5, 0, 1)


def vessel(diameter_mm, through, direction):
    distance_mm = np.linalg.norm(np.cross(POINTS_LPS - through, direction / np.linalg.norm(direction)), axis=-1)
    return np.clip((diameter_mm / 2 - distance_mm) / VOXEL_MM + 0.5, 0, 1)


def scanned(lung_hu, shapes, slice_mm, rng):
    """Draw (share, HU) pairs into lung, blur them, and average the result into slices at a random offset."""
    hu = lung_hu.copy()
    for share, shape_hu in shapes:
        hu += ndimage.gaussian_filter(share, BLUR_MM / VOXEL_MM) * np.maximum(shape_hu - hu, 0)
    slices_mm = np.arange(AXIS_MM[0] + rng.uniform(0, slice_mm), AXIS_MM[-1], slice_mm)
    overlap = np.clip((slice_mm + VOXEL_MM) / 2 - np.abs(slices_mm[:, None] - AXIS_MM), 0, VOXEL_MM)
    hu = np.tensordot(overlap / overlap.sum(1, keepdims=True), hu, 1)
    ijk_to_lps = grid_to_lps((AXIS_MM[0], AXIS_MM[0], slices_mm[0]), VOXEL_MM)
    ijk_to_lps[2, 2] = slice_mm
    return Scan(hu + rng.normal(0, NOISE_HU, hu.shape), ijk_to_lps)


def part_solid_nodule(lung_hu, rng):
    """Return a scan of ground glass with a core and one to three vessels through it, and the core's long axis."""
    core_mm = rng.uniform(3, 12)
    whole_mm = core_mm + rng.uniform(6, 12)
    center = rng.uniform(-1, 1, 3)
    shapes = [
        (ellipsoid(whole_mm * np.array([1, *rng.uniform(0.8, 1, 2)]), rng.uniform(0, np.pi)), rng.uniform(-650, -450)),
        (ellipsoid(core_mm * np.array([1, *rng.uniform(0.6, 1, 2)]), rng.uniform(0, np.pi), center), TISSUE_HU),
    ]
    for _ in range(rng.integers(1, 4)):
        through = center + rng.uniform(-core_mm / 3, core_mm / 3, 3)
        shapes.append((vessel(rng.uniform(1, 2.5), through, rng.normal(size=3)), TISSUE_HU))
    return scanned(lung_hu, shapes, 1.0, rng), core_mm


def threshold_only_mm(scan, outline):
    """The solid part with its vessels, for comparison."""
    hu = scan.resample(outline.ijk_to_lps, outline.mask_kji.shape)
    dense = largest_piece(outline.mask_kji & (hu > SOLID_PART_HU))
    return axes_by_plane(Outline(dense, outline.ijk_to_lps))["axial"].long_mm if dense.any() else 0.0


def print_solid_parts(analyzer, lungs, count, rng):
    lengths_mm = []
    for index in range(count):
        scan, core_mm = part_solid_nodule(lungs[index % len(lungs)], rng)
        finding = analyzer.analyze(scan, (0, 0, 0))
        measured = (finding.size.solid_mm, threshold_only_mm(scan, finding.outline)) if finding.size else (0, 0)
        lengths_mm.append((core_mm, *measured))
    true_mm, *methods = np.transpose(lengths_mm)
    for name, measured_mm in zip(("Solid part", "By the threshold alone"), methods):
        errors_mm = measured_mm - true_mm
        print(
            f"{name}: {np.sum(abs(errors_mm) <= 1.5)} of {count} within 1.5 mm, {np.sum(errors_mm > 1.5)} longer, "
            f"{np.sum(errors_mm < -1.5)} shorter, {np.sum(measured_mm == 0)} not found; bias {errors_mm.mean():+.1f} mm"
        )


def print_ground_glass(analyzer, lungs, count, rng):
    """Uniform balls with a sharp edge in very dark lung, as a physical phantom has them."""
    types = Counter()
    for index in range(count):
        lung_hu = lungs[index % len(lungs)]
        dark_hu = np.where(lung_hu < -700, rng.uniform(-1000, -950), lung_hu).astype(np.float32)
        ball = ellipsoid([rng.uniform(5, 14)] * 3), rng.uniform(-660, -560)
        types[str(analyzer.analyze(scanned(dark_hu, [ball], rng.choice([1.0, 2.5]), rng), (0, 0, 0)).type)] += 1
    print(f"Uniform ground glass in very dark lung, {count} balls:", dict(types))


def print_planes(analyzer, lungs, count, rng):
    for slice_mm in (1.0, 2.5, 5.0):
        for name, height in (("Balls", 1.0), ("Upright ellipsoids", 1.6)):
            errors_mm = []  # of the mean diameter, for those that leave the axial plane
            for index in range(count):
                width_mm = rng.uniform(5, 16)
                shape = ellipsoid((width_mm, width_mm, height * width_mm))
                scan = scanned(lungs[index % len(lungs)], [(shape, TISSUE_HU)], slice_mm, rng)
                size = analyzer.analyze(scan, (0, 0, 0)).size
                if size and size.larger_plane:
                    errors_mm.append(size.larger_plane.mean_mm - width_mm * (1 + height) / 2)
            bias = f"; their mean diameter's bias {np.mean(errors_mm):+.1f} mm" if errors_mm else ""
            print(f"{name}, {slice_mm:g} mm slices: {len(errors_mm)} of {count} leave the axial plane{bias}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=100, help="how many part-solid nodules")
    parser.add_argument("--shapes", type=int, default=12, help="how many balls, and ellipsoids, for each thickness")
    parser.add_argument("--balls", type=int, default=50, help="how many balls of ground glass")
    parser.add_argument("--weights", help="default: the bundled ones")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    analyzer, lungs = Analyzer(args.weights), lung_blocks()
    if args.cores:
        print_solid_parts(analyzer, lungs, args.cores, np.random.default_rng(args.seed))
    if args.balls:
        print_ground_glass(analyzer, lungs, args.balls, np.random.default_rng(args.seed))
    if args.shapes:
        print_planes(analyzer, lungs, args.shapes, np.random.default_rng(args.seed))


if __name__ == "__main__":
    main()
