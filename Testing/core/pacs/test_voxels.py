"""The outlines land on the nodules' own pixels, however the scan is stored."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.pacs.exports import BIG, SMALL, UPRIGHT, Reviewed, centers_lps, depth, draw_scan, nodule_at
from noduletype import read_scan
from noduletype.base.geometry import apply, rotation_about
from noduletype.io.dicom.image_kind import functional_group
from noduletype.pacs import read_review

TILTED = np.column_stack([(rotation_about(0, 0.35) @ UPRIGHT)[:, :2], UPRIGHT[:, 2]])  # the table still moves along z
GRIDS = {
    "upright": UPRIGHT,
    "feet first": UPRIGHT * (-1, 1, -1),
    "prone": UPRIGHT * (-1, -1, 1),
    "slices in reverse": UPRIGHT * (1, 1, -1),
    "rows and columns exchanged": UPRIGHT[[1, 0, 2]],
    "coronal": UPRIGHT[[0, 2, 1]],
    "tilted gantry": TILTED,
}


def assert_on_the_nodules(reviewed):
    """Lay each frame over the CT frame that it refers to, as a viewer does, and compare it with the bright pixels."""
    images = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, (reviewed.root / "ct").iterdir())}
    exported = reviewed.export()
    segmentation = exported.one("SEG")
    drawn = both = 0
    for frame, mask in enumerate(segmentation.pixel_array.astype(bool)):
        (source,) = functional_group(segmentation, frame, "DerivationImageSequence").SourceImageSequence
        image, index = images[source.ReferencedSOPInstanceUID], source.get("ReferencedFrameNumber", 1) - 1
        assert source.ReferencedSOPClassUID == image.SOPClassUID
        assert ("ReferencedFrameNumber" in source) == ("NumberOfFrames" in image)
        for group, keyword in GEOMETRY.items():
            own = functional_group(image, index, group)[keyword].value
            assert list(functional_group(segmentation, frame, group)[keyword].value) == pytest.approx(
                list(own), abs=1e-4
            )
        drawn += mask.sum()
        both += (image.pixel_array.reshape(-1, *mask.shape)[index][mask] > -400).sum()
    points = centers_lps(reviewed.scan.ijk_to_lps, reviewed.scan.hu_kji.shape)
    bright = (depth(points, BIG) < 1).sum() + (depth(points, SMALL) < 1).sum()
    assert 2 * both / (drawn + bright) > 0.98  # a shift by one pixel gives 0.92 or less

    known = {*images, *(dataset.SOPInstanceUID for dataset in exported.all())}
    for dataset in exported.all():
        assert {item.value for item in dataset.iterall() if item.keyword == "ReferencedSOPInstanceUID"} <= known

    for nodule, ellipsoid in zip(read_review(exported.folder, reviewed.scan).accepted, (BIG, SMALL)):
        voxels_lps = apply(nodule.outline.ijk_to_lps, np.argwhere(nodule.outline.mask_kji)[:, ::-1])
        assert depth(voxels_lps, ellipsoid).max() < 1.04
        assert len(voxels_lps) == pytest.approx((depth(points, ellipsoid) < 1).sum(), rel=0.06)


GEOMETRY = {
    "PlanePositionSequence": "ImagePositionPatient",
    "PlaneOrientationSequence": "ImageOrientationPatient",
    "PixelMeasuresSequence": "PixelSpacing",
}


@pytest.mark.parametrize("grid", GRIDS)
def test_flipped_and_tilted_series(tmp_path, grid):
    assert_on_the_nodules(Reviewed.make(tmp_path, draw_scan(GRIDS[grid])))


@pytest.mark.parametrize(("grid", "frames"), [("upright", 30), ("slices in reverse", 30), ("tilted gantry", 10)])
def test_multi_frame_images_in_one_file_or_several(tmp_path, grid, frames):
    assert_on_the_nodules(Reviewed.make(tmp_path, draw_scan(GRIDS[grid]), frames_per_file=frames))


@settings(max_examples=6)
@given(st.tuples(*[st.floats(-3.1, 3.1)] * 3), st.sampled_from([1, 40]))
def test_oblique_series(angles, frames):
    turn = rotation_about(0, angles[0]) @ rotation_about(1, angles[1]) @ rotation_about(2, angles[2])
    with tempfile.TemporaryDirectory() as folder:
        drawn = draw_scan(turn @ UPRIGHT, (40, 85, 75))  # and a frame's bits do not fill whole bytes
        assert_on_the_nodules(Reviewed.make(Path(folder), drawn, frames_per_file=frames))


def test_outlines_that_overlap_both_stay_whole(reviewed):
    alone = reviewed.export().one("SEG").pixel_array.sum()
    reviewed.record.put(nodule_at(reviewed.scan, ((-7.1, 6.1, 7.3), BIG[1]), "3"))  # three pixels further
    first, second = reviewed.export().all("SEG")
    assert first.SeriesInstanceUID == second.SeriesInstanceUID
    assert first.pixel_array.sum() == pytest.approx(alone, abs=5) and second.pixel_array.sum() > 800


def test_an_outline_between_two_thick_slices_still_gets_a_pixel(reviewed):
    reviewed.record.nodules.clear()
    reviewed.record.put(nodule_at(reviewed.scan, ((0.35, 0.45, 0.1), (2, 2, 0.5)), "1"))
    segmentation = reviewed.export().one("SEG")
    assert np.argwhere(segmentation.pixel_array).tolist() == [[35, 45]]
    assert functional_group(segmentation, 0, "PlanePositionSequence").ImagePositionPatient[2] == 0.75


def test_positions_that_the_scanner_rounded_are_not_taken_for_a_moved_scan(tmp_path):
    reviewed = Reviewed.make(tmp_path, draw_scan(np.diag([0.7, 0.9, 1.25])))
    for path in (tmp_path / "ct").iterdir():
        image = pydicom.dcmread(path)
        image.ImagePositionPatient = [round(float(mm), 1) for mm in image.ImagePositionPatient]
        image.save_as(path)
    reviewed.scan = read_scan(tmp_path / "ct")
    reviewed.record.put(nodule_at(reviewed.scan, ((*BIG[0][:2], 12), (2, 2, 1)), "on the edge"))
    assert len(reviewed.export().all("OT")) == 3
