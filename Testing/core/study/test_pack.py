import shutil
from pathlib import Path

import numpy as np
import pytest

from noduletype.base.geometry import apply, grid_to_lps
from noduletype.cli import main
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_stored_scan
from noduletype.phantom.nodules import NODULES
from noduletype.study.collect import collect_readers
from noduletype.study.cropping import crop_around, crop_to_chest
from noduletype.study.definition import Study
from noduletype.study.export import PackCrop, export_pack, pack_summary
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading
from noduletype.study.terms import Label, Mode
from study_samples import make_study

FROZEN = Path(__file__).resolve().parents[2] / "frozen"


def assert_is_part_of(part, whole):
    i, j, k = np.rint(apply(np.linalg.inv(whole.ijk_to_lps), part.ijk_to_lps[:3, 3])).astype(int)
    slices, rows, columns = part.hu_kji.shape
    np.testing.assert_array_equal(part.hu_kji, whole.hu_kji[k : k + slices, j : j + rows, i : i + columns])


def test_the_chest_keeps_the_lungs_voxel_for_voxel_and_loses_the_head(phantom):
    chest = phantom.scan
    head_hu = np.full((round(200 / chest.ijk_to_lps[2, 2]), *chest.hu_kji.shape[1:]), 1234, chest.hu_kji.dtype)
    neck_hu = np.zeros_like(head_hu[: len(head_hu) // 8])
    scan = Scan(np.concatenate([chest.hu_kji, neck_hu, head_hu]), chest.ijk_to_lps)
    cropped = crop_to_chest(scan, [NODULES[0].center_lps])
    assert_is_part_of(cropped, scan)
    assert not (cropped.hu_kji[-1] == 1234).all()
    assert all(cropped.contains(np.add(nodule.center_lps, [[-15], [15]])) for nodule in NODULES)


def test_the_side_of_an_airless_lung_is_kept(phantom):
    scan = phantom.scan
    x_mm = apply(scan.ijk_to_lps, np.arange(scan.hu_kji.shape[2])[:, None] * (1, 0, 0))[:, 0]
    hu_kji = np.where(x_mm < 0, np.maximum(scan.hu_kji, 0), scan.hu_kji)
    left = next(nodule.center_lps for nodule in NODULES if nodule.center_lps[0] > 0)
    assert crop_to_chest(Scan(hu_kji, scan.ijk_to_lps), [left]).bounds_lps[0, 0] < -120


@pytest.mark.parametrize("axes", [np.eye(3), np.diag([-0.7, -0.7, 2.5]), np.eye(3)[[2, 0, 1]]])
def test_a_cube_holds_the_surroundings_however_the_scan_is_stored(axes):
    ijk_to_lps = grid_to_lps((5, -9, 70), 1.0)
    ijk_to_lps[:3, :3] = axes
    scan = Scan(np.random.default_rng(0).integers(-1000, 0, (60, 60, 60)), ijk_to_lps)
    point_lps = apply(ijk_to_lps, (30.3, 28, 31))
    cube = crop_around(scan, point_lps, 20)
    assert_is_part_of(cube, scan)
    assert cube.contains(point_lps + np.array([[-10], [10]])) and np.ptp(cube.bounds_lps, axis=0).max() <= 25


def test_a_cropped_pack_has_a_cube_for_each_case_and_says_if_it_cuts_nodules(tmp_path):
    study, _ = make_study(tmp_path)
    pack = export_pack(study, tmp_path / "small", crop=PackCrop(20))
    assert len({case.scan for case in pack.cases.values()}) == 12
    for case in study.cases:
        cube = read_stored_scan(pack.scan_path(pack.cases[case.id]))
        assert_is_part_of(cube, read_stored_scan(study.folder / "scans" / case.scan))
        assert cube.contains(case.point_lps) and max(cube.hu_kji.shape) == 21
    assert len(list(pack_summary(study, pack, PackCrop(20)))) == 1
    object.__setattr__(next(v for case in study.cases if (v := case.verdicts["model"]).long_mm), "long_mm", 31.5)
    assert "in 1 case. 42 mm would hold all" in list(pack_summary(study, pack, PackCrop(20)))[1]


@pytest.mark.parametrize("side", ["5", "nan", "0", "-40"])
def test_a_crop_of_no_usable_size_is_refused(side):
    with pytest.raises(InputError, match="from 20 to 500 mm"):
        PackCrop(float(side))


def test_checksums_notice_a_damaged_scan_and_an_edited_manifest(pack, capsys):
    assert main(["study", "check", str(pack.folder)]) == 0
    first, *_, last = sorted((pack.folder / "scans").iterdir())
    first.write_bytes(first.read_bytes()[:-1] + b"x")
    last.unlink()
    assert main(["study", "check", str(pack.folder)]) != 0
    message = capsys.readouterr().err
    assert f"{first.name} is damaged or was edited" in message and f"{last.name} is missing" in message
    manifest = pack.folder / "pack.json"
    manifest.write_text(manifest.read_text().replace('"sessions": 1', '"sessions": 2'))
    with pytest.raises(InputError, match="checksum is wrong"):
        Pack.load(pack.folder)


def test_a_reading_of_release_0_2_0_goes_on_in_a_pack_that_is_exported_today(tmp_path, clock):
    shutil.unpack_archive(FROZEN / "study-0.2.0.zip", tmp_path)
    study, old = Study.load(tmp_path / "study"), Pack.load(tmp_path / "pack")
    new = export_pack(study, tmp_path / "new", crop=PackCrop(40))
    assert [case.suggestion for case in new.cases.values()] == [case.suggestion for case in old.cases.values()]
    shutil.copytree(old.folder / "answers", new.folder / "answers", dirs_exist_ok=True)
    session = Reading(new, "Reader 1")
    assert (session.case.id, session.awaits_revision, session.pack.mode) == ("C0001", True, Mode.SEQUENTIAL)
    clock.answer(session, Label.SOLID)
    [reader] = collect_readers(study, [old.folder, new.folder]).included
    assert len(reader.answers) == 4 and not list(old.problems())
