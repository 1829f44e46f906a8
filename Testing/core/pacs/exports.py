"""A small CT with two bright ellipsoids, reviewed by hand, so that the export is tested apart from any weights."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pydicom

from core.report.findings import finding
from dicom_samples import write_series
from noduletype import Scan, read_scan
from noduletype.base.geometry import apply, grid_to_lps
from noduletype.case import Nodule, Place, Review, ScanRecord
from noduletype.finding import Outline
from noduletype.imaging.measure import measure
from noduletype.location import Lobe, Location, Side
from noduletype.nodule_type import NoduleType
from noduletype.pacs import export_dicom

SHAPE_KJI = (30, 70, 90)
UPRIGHT = np.diag([0.7, 0.9, 1.5])
# Centres and radii in LPS mm. No mirror image of the pair is the pair itself.
BIG, SMALL = ((-9.2, 6.1, 7.3), (7.0, 5.0, 5.5)), ((12.4, -8.3, -8.6), (3.0, 4.0, 3.2))
LUNG_HU, NODULE_HU = -850, 40


def depth(points_lps, ellipsoid):
    """Below 1 inside the ellipsoid."""
    return np.linalg.norm((points_lps - ellipsoid[0]) / ellipsoid[1], axis=-1)


def centers_lps(ijk_to_lps, shape_kji):
    return apply(ijk_to_lps, np.stack(np.indices(shape_kji)[::-1], axis=-1))


def draw_scan(axes=UPRIGHT, shape_kji=SHAPE_KJI):
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3] = np.column_stack([axes, -axes @ (np.array(shape_kji[::-1]) - 1) / 2])
    points = centers_lps(ijk_to_lps, shape_kji)
    hu = np.where((depth(points, BIG) < 1) | (depth(points, SMALL) < 1), NODULE_HU, LUNG_HU)
    hu[:, :12] = NODULE_HU - 20  # a chest wall
    return Scan((hu + np.random.default_rng(0).normal(0, 12, hu.shape)).astype(np.int16), ijk_to_lps)


def outline_of(ellipsoid):
    grid = grid_to_lps(np.subtract(ellipsoid[0], 10), 0.25)
    return Outline(depth(centers_lps(grid, (81, 81, 81)), ellipsoid) < 1, grid)


def finding_at(scan, ellipsoid, kind="solid", lobe=Lobe.RIGHT_UPPER):
    outline = outline_of(ellipsoid)
    location = Location(Side.of(lobe), lobe)
    return finding(kind, center=ellipsoid[0], size=measure(scan, outline), outline=outline, location=location)


def nodule_at(scan, ellipsoid, name, kind="solid", lobe=Lobe.RIGHT_UPPER):
    nodule = Nodule(Place.in_scan(scan, ellipsoid[0]), Review(name=name))
    return nodule.with_finding(finding_at(scan, ellipsoid, kind, lobe))


class KnownModel:
    """Answers as the model did when the review was made, or with every ellipsoid `scale` times as large."""

    def __init__(self, scale=1.0):
        self.scale = scale

    def analyze(self, scan, point_lps):
        is_big = depth(np.array(point_lps), BIG) < 1
        center, radii = BIG if is_big else SMALL
        kind, lobe = ("solid", Lobe.RIGHT_UPPER) if is_big else ("non-solid", Lobe.LEFT_LOWER)
        return finding_at(scan, (center, np.multiply(radii, self.scale)), kind, lobe)


@dataclass
class Reviewed:
    """A series on disk, in which the small nodule is unconfirmed and the big one, marked second, is confirmed."""

    root: Path
    scan: Scan
    record: ScanRecord

    @classmethod
    def make(cls, root, drawn=None, **attributes):
        scan = read_scan(write_series(root / "ct", drawn or draw_scan(), **attributes))
        record = ScanRecord.of(scan)
        record.set_fact("setting", "screening")
        record.put(nodule_at(scan, SMALL, "1", "non-solid", Lobe.LEFT_LOWER))
        record.put(nodule_at(scan, BIG, "2").reviewed(chosen_type=NoduleType.SOLID))
        return cls(root, scan, record)

    def nodule(self, name):
        return next(nodule for nodule in self.record.nodules.values() if nodule.name == name)

    def change(self, name, **fields):
        self.record.put(replace(self.nodule(name), **fields))

    def export(self, folder="out", **options):
        return Exported(export_dicom(self.root / folder, self.record, self.scan, self.root / "ct", **options))


@dataclass
class Exported:
    paths: list

    @property
    def folder(self):
        return self.paths[0].parent

    def path(self, modality):
        (path,) = (path for path in self.paths if path.name.startswith(f"{modality}."))
        return path

    def all(self, modality=""):
        return [pydicom.dcmread(path) for path in self.paths if path.name.startswith(modality)]

    def one(self, modality):
        return pydicom.dcmread(self.path(modality))


def told(record):
    """All that a later comparison or report takes from each nodule."""
    return {
        each.name: (each.tracking_uid, each.status, each.review.values, each.review.confirmed, each.review.larger_plane)
        for each in record.nodules.values()
    }
