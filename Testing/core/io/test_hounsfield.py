import csv
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from noduletype import InputError, Scan, read_scan
from noduletype.io.clipping import HIGHEST_FLOOR_HU, LOWEST_CEILING_HU
from noduletype.io.hounsfield import check_ct

RNG = np.random.default_rng(0)
SHAPE = (30, 32, 34)
NOISE = RNG.normal(0, 1, SHAPE)


def check(hu):
    check_ct(Scan(hu, np.eye(4)))


def padded(hu, value):
    return np.pad(hu, ((0, 0), (8, 8), (8, 8)), constant_values=value)


@pytest.fixture(scope="module", params=["synthetic", "cube", "scan"])
def hu(request):
    if request.param == "synthetic":
        return (RNG.choice([-1000, -850, -100, 40, 600], SHAPE, p=[0.1, 0.5, 0.1, 0.28, 0.02]) + 20 * NOISE).round()
    if request.param == "cube":
        return read_scan(request.getfixturevalue("shared") / "data/cubes/0003-2.nrrd").hu_kji.astype(float)
    return read_scan(request.getfixturevalue("real_series")["LIDC-IDRI-0132"]).hu_kji[::3, ::8, ::8].astype(float)


NOT_HU = {
    "offset": (lambda hu: hu + 1024, "offset by 1024"),
    "offset with padding that lands on air": (lambda hu: padded(hu, -2000) + 1024, "offset by 1024"),
    "offset twice": (lambda hu: hu - 1024, "subtracted twice"),
    "bytes": (lambda hu: np.interp(hu, (-1000, 400), (0, 255)).astype(np.uint8), "0-255"),
    "0-255": (lambda hu: np.interp(hu, (-1200, 600), (0, 255)), "0-255"),
    "0-1": (lambda hu: np.interp(hu, (-1000, 400), (0, 1)), "0-1"),
    "z-scored": (lambda hu: (hu - hu.mean()) / hu.std(), "z-scored"),
    "windowed": (lambda hu: hu.clip(-160, 240), "display window"),
    "lung window": (lambda hu: hu.clip(-1350, 150), "above 150 HU, which hides calcium"),
    "ceiling at 300": (lambda hu: hu.clip(-1000, 300), "above 300 HU"),
    "floor at -500": (lambda hu: hu.clip(-500, 800), "below -500 HU, which hides ground glass"),
    "floor at -850": (lambda hu: hu.clip(-850, None), "below -850 HU"),
    "floor, then padded with air": (lambda hu: padded(hu.clip(-500, 800), -1024), "below -500 HU"),
    "bone window": (lambda hu: hu.clip(-450, 1050), "below -450 HU"),
    "lung window from 0": (lambda hu: hu.clip(-1350, 150) + 1350, "rescaled"),
    "lung window through bytes": (lambda hu: (hu.clip(-1350, 150) / 5.88).round() * 5.88, "hides calcium"),
    "doubled": (lambda hu: hu * 2, "scaled"),
    "MR": (lambda hu: abs(hu + 1000) * 0.4, "MR"),
    "PET in SUV": (lambda hu: abs(hu + 1000) / 200, "PET"),
    "PET in Bq/ml": (lambda hu: abs(hu + 1000) * 12, "PET"),
    "label map": (lambda hu: np.digitize(hu, [-500, 0, 300]), "label map"),
    "blank": (np.zeros_like, "one value"),
}


@pytest.mark.parametrize("name", NOT_HU)
def test_what_is_not_hounsfield_units_is_refused_with_the_cause(hu, name):
    change, cause = NOT_HU[name]
    with pytest.raises(InputError, match=f"not in Hounsfield units.*{cause}"):
        check(change(hu))


@pytest.mark.parametrize("padding", [-1024, -1500, -2000, -2048, -3024, -32768])
def test_padding_is_not_refused(hu, padding):
    check(padded(hu, padding))


@pytest.mark.parametrize(("padding", "noise_hu"), [(-3024, 15), (-2000, 40), (-1500, 15)])
def test_padding_that_is_not_one_value_is_not_refused(hu, padding, noise_hu):
    j, i = np.meshgrid(*(np.linspace(-1, 1, size) for size in hu.shape[1:]), indexing="ij")
    check(np.where(np.hypot(i, j) > 1, np.random.default_rng(0).normal(padding, noise_hu, hu.shape), hu))


@pytest.mark.parametrize("window", [(-1000, 400), (-1200, 600), (-950, 3071), (-1024, 1024)])
def test_a_harmless_clip_is_not_refused(hu, window):
    check(hu.clip(*window))


@pytest.mark.parametrize("lung_hu", [-1000, -850])
@pytest.mark.parametrize("edge_mm", [0.01, 2])
def test_a_ball_drawn_without_noise_is_not_taken_for_a_clip(lung_hu, edge_mm):
    distance_mm = np.linalg.norm(np.indices((40, 40, 40)) - 20, axis=0)
    check(np.interp(distance_mm, (8, 8 + edge_mm), (30, lung_hu)))


@pytest.fixture(scope="module", params=["noisy", "real"])
def lung(request):
    if request.param == "noisy":
        return -850 + 20 * NOISE
    cubes = sorted((request.getfixturevalue("shared") / "data/cubes").glob("*.nrrd"))
    crops = (read_scan(path).hu_kji[:20, :20, :20] for path in cubes)
    return next(crop for crop in crops if np.median(crop) < -750 and -200 < crop.max() < 0)  # lung with vessels


@pytest.mark.parametrize(
    ("ball_hu", "blur_mm"), [(0, 0), (40, 0), (120, 0), (300, 0), (900, 0), (0, 0.5), (40, 0.5), (40, 1), (100, 1)]
)
def test_a_flat_ball_painted_into_lung_is_not_taken_for_a_clip(lung, ball_hu, blur_mm):
    is_ball = np.linalg.norm(np.indices(lung.shape) - 10, axis=0) < 6
    hu = (lung + ndimage.gaussian_filter(is_ball.astype(float), blur_mm) * (ball_hu - lung)).round()
    assert hu.max() == ball_hu
    check(hu)


def real_nodules(shared, nodule_type, count=None):
    with (shared / "data/nodules.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["type"] == nodule_type][:count]
    return [(read_scan(shared / "data" / row["image"]), [float(row[axis]) for axis in "xyz"]) for row in rows]


def test_a_display_window_is_refused_around_every_real_calcified_nodule(shared):
    for scan, _ in real_nodules(shared, "calcified"):
        for window in [(-1350, 150), (-1200, 0), (-160, 240), (-500, 800)]:
            with pytest.raises(InputError, match="display window"):
                check(scan.hu_kji.clip(*window))


@pytest.mark.parametrize(("nodule_type", "harmful"), [("calcified", (-1350, 150)), ("non-solid", (-500, 800))])
def test_the_tightest_accepted_clip_keeps_types_that_a_refused_one_changes(shared, analyzer, nodule_type, harmful):
    def types(window):
        findings = [analyzer.analyze(Scan(s.hu_kji.clip(*window), s.ijk_to_lps), point) for s, point in nodules]
        return np.array(
            [finding.is_nodule and np.argmax([*finding.probabilities.values()]) + 1 for finding in findings]
        )

    nodules = real_nodules(shared, nodule_type, 8)
    unclipped = types((-1024, 3071))
    assert (types((HIGHEST_FLOOR_HU, LOWEST_CEILING_HU)) != unclipped).sum() <= 1
    assert (types(harmful) != unclipped).sum() >= 2


@pytest.mark.parametrize(("tissues", "noise_hu"), [([40], 8), ([60], 20), ([-100, 45], 15), ([45, 45, 45, 250], 15)])
def test_a_crop_without_air_is_not_refused(tissues, noise_hu):
    crop = (RNG.choice(tissues, SHAPE) + noise_hu * NOISE).round()
    check(crop)
    check(padded(crop, -3024))


def test_real_crops_without_air_are_not_refused(real_series):
    hu = read_scan(real_series["LIDC-IDRI-0003"]).hu_kji
    corners = np.random.default_rng(1).integers(0, np.subtract(hu.shape, (20, 60, 60)), (1500, 3))
    crops = [hu[k : k + 20, j : j + 60, i : i + 60] for k, j, i in corners]
    airless = [crop for crop in crops if crop.min() > -400]
    assert len(airless) > 10
    for crop in airless:
        check(crop)


def test_every_training_cube_is_accepted(shared):
    assert sum(read_scan(path).hu_kji.ndim == 3 for path in (shared / "data/cubes").glob("*.nrrd")) == 1003


@pytest.mark.parametrize(("axes", "cause"), [(np.eye(3) / 1000, "another unit"), (np.ones((3, 3)), "span a volume")])
def test_impossible_geometry_is_refused(axes, cause):
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = axes
    with pytest.raises(InputError, match=cause):
        check_ct(Scan(-800 + 50 * NOISE, ijk_to_lps))


def test_a_large_scan_is_not_copied():
    large = np.broadcast_to(RNG.normal(-800, 50, (512, 512)).astype(np.int16), (1500, 512, 512))
    tracemalloc.start()
    check(large)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5e6
