import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from noduletype import Analyzer, Scan, read_scan
from noduletype.base.geometry import grid_to_lps
from noduletype.cli import main
from noduletype.imaging.fingerprints import fingerprints_at, holds_any
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import BUNDLED, load_weights, save_weights
from shapes import spotted_lung, stored_otherwise

OLD_WEIGHTS = Path(__file__).parents[2] / "frozen" / "weights-0.2.0.npz"


def taken_from_a_cube(scan, point_lps):
    cube = scan.cube(point_lps, 25)
    return fingerprints_at(Scan(cube.hu_kji, cube.ijk_to_lps), [point_lps])


def weights_with(path, record):
    save_weights(path, replace(load_weights(BUNDLED), training=record))
    return path


SEEN = spotted_lung(0)
FINGERPRINTS = taken_from_a_cube(SEEN, (0, 0, 0))
COPIES = {
    "itself": lambda scan: scan,
    "other axes": lambda scan: stored_otherwise(scan, (2, 0, 1), (True, False, True)),
    "other origin": lambda scan: Scan(scan.hu_kji[3:, 1:], grid_to_lps((100, -7.3, 950), 1.0)),
    "mirrored": lambda scan: Scan(scan.hu_kji[:, ::-1, ::-1], scan.ijk_to_lps),
    "clipped and rounded": lambda scan: Scan(scan.hu_kji.clip(-1000, 400) // 8 * 8, scan.ijk_to_lps),
    "resampled": lambda scan: Scan(scan.resample(grid := grid_to_lps((-28,) * 3, 0.7), (80,) * 3), grid),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_recognised_from_a_cube_of_the_scan(copy):
    assert holds_any(COPIES[copy](SEEN), FINGERPRINTS)


def test_other_scans_and_blank_ones_are_not():
    blank = [Scan(np.full(shape, -800, np.int16), np.eye(4)) for shape in ((1, 1, 1), (1, 30, 30), (30, 30, 30))]
    assert not any(holds_any(scan, FINGERPRINTS) for scan in (spotted_lung(1), spotted_lung(2), *blank))
    assert not TrainingRecord().extended(fingerprints_at(blank[2], [(9, 9, 9)])).is_complete


def test_a_whole_series_is_recognised_from_one_of_its_cubes(shared, real_series):
    with (shared / "data" / "nodules.csv").open() as file:
        rows = list(csv.DictReader(file))[:60]
    prints = [fingerprints_at(read_scan(shared / "data" / r["image"]), [[float(r[a]) for a in "xyz"]]) for r in rows]
    assert holds_any(read_scan(real_series["LIDC-IDRI-0003"]), prints[0])
    assert not holds_any(read_scan(real_series["LIDC-IDRI-0132"]), np.vstack(prints))


def test_no_needs_a_whole_scan_and_a_complete_record(tmp_path, phantom):
    complete = Analyzer(weights_with(tmp_path / "complete.npz", TrainingRecord(FINGERPRINTS)))
    assert [complete.trained_on(scan) for scan in (SEEN, phantom.scan, spotted_lung(1))] == [True, False, None]
    assert complete.trained_on(replace(phantom.scan, thickness_mm=5.0)) is None
    partial = Analyzer(weights_with(tmp_path / "partial.npz", TrainingRecord(FINGERPRINTS, is_complete=False)))
    assert [partial.trained_on(scan) for scan in (SEEN, phantom.scan)] == [True, None]


def test_old_weights_know_their_ids(phantom):
    old = Analyzer(OLD_WEIGHTS)
    assert [old.trained_on(phantom.scan, name) for name in ("lidc-idri-0003", "pseudonym", None)] == [True, None, None]


def test_batch_says_which_scans_were_trained_on(tmp_path):
    write_scan(tmp_path / "renamed.nii.gz", SEEN)
    write_scan(tmp_path / "new.nrrd", spotted_lung(1))
    write_csv(tmp_path / "list.csv", ("image", *"xyz"), [(name, 0, 0, 0) for name in ("renamed.nii.gz", "new.nrrd")])
    weights = weights_with(tmp_path / "weights.npz", TrainingRecord(FINGERPRINTS))
    assert main(["batch", str(tmp_path / "list.csv"), f"--out={tmp_path / 'out.csv'}", f"--weights={weights}"]) == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["trained_on"] for row in csv.DictReader(file)] == ["yes", "unknown"]
