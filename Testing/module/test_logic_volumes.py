"""Volume nodes as scans: geometry under transforms, refusals, and no copy."""

from datetime import date

import numpy as np
import pydicom
import pytest
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from module.panel_support import LARGE, MEDIUM, SMALL, ScriptedAnalyzer, add_balls, balls, use
from noduletype.base.geometry import apply, grid_to_lps, rotation_about
from noduletype.errors import InputError
from noduletype.finding import Outline
from noduletype.imaging.gaps import SliceGap
from noduletype.imaging.scan import Scan
from noduletype.io.hounsfield import check_ct
from noduletype.io.images import read_scan
from noduletype.nodule_type import NoduleType
from NoduleTypeClassifierLib.scene.labelmaps import labelmapOf
from NoduleTypeClassifierLib.scene.logic import NoduleLogic
from NoduleTypeClassifierLib.scene.outline_editing import SEGMENT_ID
from NoduleTypeClassifierLib.scene.volumes import SWAP_RAS_LPS, scanFromVolume, volumeFromScan


@pytest.fixture
def logic(headless):
    classifier = NoduleLogic()
    use(classifier.model, ScriptedAnalyzer())
    yield classifier
    classifier.cleanup()


def rigid_lps():
    matrix = grid_to_lps((40, -15, 100), 1.0)
    matrix[:3, :3] = rotation_about(2, 0.6) @ rotation_about(0, 0.3)
    return matrix


def put_under(matrix_lps, *nodes):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(SWAP_RAS_LPS @ matrix_lps @ SWAP_RAS_LPS))
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def stretching_grid():
    """A displacement field that draws the volume 1.5 times as wide and 10 mm to the left."""
    field = vtk.vtkImageData()
    field.SetDimensions(5, 5, 5)
    field.SetOrigin(-200, -200, -200)
    field.SetSpacing(100, 100, 100)
    world_x = np.tile(np.linspace(-200, 200, 5), 25)
    field.GetPointData().SetScalars(numpy_to_vtk(np.outer((world_x + 10) / 1.5 - world_x, (1, 0, 0)), deep=True))
    grid = slicer.vtkOrientedGridTransform()
    grid.SetDisplacementGridData(field)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetAndObserveTransformFromParent(grid)
    return node


def test_a_scan_comes_back_from_its_node_and_shares_its_voxels(headless):
    volume = add_balls()
    scan = scanFromVolume(volume)
    assert np.array_equal(scan.hu_kji, balls().hu_kji)
    assert np.allclose(scan.ijk_to_lps, balls().ijk_to_lps)
    assert np.shares_memory(scan.hu_kji, slicer.util.arrayFromVolume(volume))


def test_a_rotated_volume_gives_the_same_answer_before_and_after_hardening(logic):
    volume = add_balls()
    transform = put_under(rigid_lps(), volume)
    logic.setVolume(volume)
    point = tuple(apply(rigid_lps(), LARGE))
    nodule = logic.addNodule(point)
    assert nodule.center_lps == pytest.approx(point, abs=0.3)
    assert nodule.review.size.long_mm == pytest.approx(18, abs=1)
    assert volume.GetParentTransformNode() is transform
    assert np.array_equal(slicer.util.arrayFromVolume(volume), balls().hu_kji)

    before = logic.current.scan.cube(point, 12).hu_kji
    logic.current.chooseType(NoduleType.CALCIFIED)
    volume.HardenTransform()
    logic.update()
    assert np.allclose(logic.current.scan.cube(point, 12).hu_kji, before, atol=0.5)
    assert logic.current.selected.review.finding is nodule.review.finding
    assert logic.current.selected.review.chosen_type is NoduleType.CALCIFIED


def test_sizes_are_measured_through_a_non_linear_transform(logic):
    volume = add_balls()
    volume.SetAndObserveTransformNodeID(stretching_grid().GetID())
    logic.setVolume(volume)
    point = (1.5 * LARGE[0] + 10, *LARGE[1:])
    nodule = logic.addNodule(point)
    assert nodule.center_lps == pytest.approx(point, abs=0.4)
    assert (nodule.review.size.long_mm, nodule.review.size.short_mm) == pytest.approx((27, 18), abs=1.2)

    logic.current.chooseType(NoduleType.CALCIFIED)
    volume.HardenTransform()
    logic.update()
    hardened = logic.current.selected.review
    assert hardened.size.long_mm == pytest.approx(nodule.review.size.long_mm, abs=0.5)
    assert hardened.chosen_type is NoduleType.CALCIFIED


def test_nodules_follow_the_volumes_transform_whether_or_not_their_list_is_put_under_it(logic):
    volume = add_balls()
    logic.setVolume(volume)
    logic.addNodule(MEDIUM)
    logic.current.chooseType(NoduleType.CALCIFIED)
    logic.current.setValue("long_mm", "10")
    transform = put_under(rigid_lps(), volume)
    for _ in range(2):
        logic.update()
        nodule = logic.current.selected
        assert nodule.center_lps == pytest.approx(apply(rigid_lps(), MEDIUM), abs=0.3)
        assert (nodule.review.chosen_type, nodule.review.values["long_mm"]) == (NoduleType.CALCIFIED, 10)
        logic.current.stored.pointsNode.SetAndObserveTransformNodeID(transform.GetID())


def test_a_report_gives_no_advice_where_a_reviewed_nodule_has_vanished_from_the_voxels(logic):
    volume = add_balls()
    logic.setVolume(volume)
    logic.addNodule(MEDIUM)
    logic.current.confirm()
    slicer.util.updateVolumeFromArray(volume, balls().hu_kji[:, ::-1].copy())
    logic.update()
    assert "N1 could not be analysed: The CT has changed" in logic.current.reportText()


@pytest.mark.parametrize(
    "spoil",
    [lambda hu: hu + 1024, lambda hu: (hu - hu.mean()) / hu.std(), lambda hu: hu[:1], lambda hu: hu * np.nan],
    ids=["offset", "z-scored", "one slice", "NaN"],
)
def test_what_the_command_line_refuses_is_refused_in_the_same_words(logic, spoil):
    scan = Scan(spoil(balls().hu_kji), balls().ijk_to_lps)
    with pytest.raises(InputError) as refusal:
        check_ct(scan)
    logic.setVolume(volumeFromScan(scan, "Spoilt"))
    assert (logic.current, logic.refusal) == (None, str(refusal.value))


@pytest.mark.parametrize(
    ("class_name", "voxels", "cause"),
    [
        ("vtkMRMLLabelMapVolumeNode", np.zeros((9, 9, 9), np.uint8), "label map"),
        ("vtkMRMLVectorVolumeNode", np.zeros((9, 9, 9, 3), np.uint8), "colour"),
        ("vtkMRMLScalarVolumeNode", None, "no voxels"),
    ],
)
def test_other_kinds_of_volume_are_refused(logic, class_name, voxels, cause):
    node = slicer.mrmlScene.AddNewNodeByClass(class_name)
    if voxels is not None:
        slicer.util.updateVolumeFromArray(node, voxels)
    logic.setVolume(node)
    assert cause in logic.refusal


def test_voxels_that_stop_being_a_ct_close_the_scan(logic):
    volume = add_balls()
    logic.setVolume(volume)
    logic.addNodule(MEDIUM)
    slicer.util.updateVolumeFromArray(volume, balls().hu_kji + 1024)
    logic.update()
    assert logic.current is None
    assert "not in Hounsfield units" in logic.refusal


def test_a_truncated_file_that_slicer_reads_without_complaint_is_refused(logic, tmp_path):
    path = tmp_path / "ct.nii"
    slicer.util.saveNode(add_balls(), str(path))
    path.write_bytes(path.read_bytes()[:-50_000])
    logic.setVolume(slicer.util.loadVolume(str(path)))
    assert "truncated" in logic.refusal


@pytest.fixture
def few_slices(real_series, tmp_path):
    """Writes eight neighbouring real slices, each changed by `edit` or left out if that returns False."""
    headers = [pydicom.dcmread(path, stop_before_pixels=True) for path in real_series["LIDC-IDRI-0003"].glob("*.dcm")]
    middle = sorted(headers, key=lambda header: float(header.ImagePositionPatient[2]))[60:68]

    def write(edit):
        for index, header in enumerate(middle):
            dataset = pydicom.dcmread(header.filename)
            if edit(index, dataset) is not False:
                dataset.save_as(tmp_path / f"{index}.dcm")
        return tmp_path

    return write


def test_age_sex_and_thickness_come_from_dicom(logic, headless, few_slices):
    folder = few_slices(lambda _, dataset: dataset.update({"PatientAge": "067Y", "PatientSex": "F"}))
    for volume in (headless.load_dicom(folder), slicer.util.loadVolume(str(folder / "0.dcm"))):
        logic.setVolume(volume)
        assert logic.current.record.facts == {
            "age": 67,
            "sex": "female",
            "slice_mm": 2.5,
            "scan_date": date(2000, 1, 1),
        }


def test_dicom_of_another_modality_is_refused(logic, headless, few_slices):
    logic.setVolume(headless.load_dicom(few_slices(lambda _, dataset: dataset.update({"Modality": "MR"}))))
    assert "only MR images" in logic.refusal


def test_a_real_series_from_add_data_is_refused_only_if_it_is_stacked_wrongly(logic, real_series):
    for folder in real_series.values():
        volume = slicer.util.loadVolume(str(min(folder.glob("*.dcm"))))
        logic.setVolume(volume)
        is_right = np.array_equal(slicer.util.arrayFromVolume(volume), read_scan(folder).hu_kji)
        assert logic.current if is_right else "DICOM module" in logic.refusal


def test_slices_that_changed_places_are_refused(logic, few_slices):
    volume = slicer.util.loadVolume(str(few_slices(lambda *_: None) / "0.dcm"))
    voxels = slicer.util.arrayFromVolume(volume)
    voxels[[3, 4]] = voxels[[4, 3]]  # unannounced, so that the volume still counts as it was read
    logic.setVolume(volume)
    assert "out of order" in logic.refusal


def test_a_series_that_add_data_stacked_wrongly_is_refused(logic, headless, few_slices):
    with headless.expected_failures():
        volume = slicer.util.loadVolume(str(few_slices(lambda index, _: index != 3) / "0.dcm"))
    logic.setVolume(volume)
    assert "some are missing" in logic.refusal


@pytest.mark.parametrize("correction", ["none", "transform", "transform, not indexed here", "hardened"])
def test_a_gap_from_the_dicom_module_is_refused_only_if_uncorrected(logic, headless, few_slices, correction):
    with headless.expected_failures():
        volume = headless.load_dicom(few_slices(lambda index, _: index != 3))
    if correction == "none":
        volume.SetAndObserveTransformNodeID(None)
    if correction.endswith("not indexed here"):
        volume.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    if correction == "hardened":
        volume.HardenTransform()
    logic.setVolume(volume)
    if correction == "none":
        assert "regularization" in logic.refusal
    else:
        (gap,) = logic.current.scan.gaps
        assert abs(gap.after_lps[2] - gap.before_lps[2]) == pytest.approx(5, abs=0.01)
        put_under(grid_to_lps((0, 0, 30), 1.0), volume.GetParentTransformNode() or volume)
        assert logic.current.scan.gaps[0].before_lps[2] == pytest.approx(gap.before_lps[2] + 30)


def test_a_hardened_rotation_of_a_regular_series_is_not_refused(logic, headless, few_slices):
    volume = headless.load_dicom(few_slices(lambda *_: None))
    volume.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(rigid_lps()))
    logic.setVolume(volume)
    assert logic.current


def test_an_outline_that_the_reader_draws_into_a_gap_is_not_measured(logic):
    logic.setVolume(add_balls())
    current = logic.current
    current.record.gaps = (SliceGap((0, 0, 12), (0, 0, 16), (0, 0, 1)),)
    current.tracker.forgetScan()
    assert logic.addNodule(LARGE).review.size
    current.startOutlineEdit()
    column = Outline(np.ones((30, 4, 4), bool), grid_to_lps(LARGE, 0.5))
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        labelmapOf(column), current.outlineEdit.node, SEGMENT_ID
    )
    logic.update()
    assert current.selected.review.size is None and "Slices are missing" in current.reportText()
    current.resetSize()
    assert current.selected.review.size


def test_a_size_that_an_earlier_release_stored_across_a_gap_is_withheld_on_opening(logic):
    volume = add_balls()
    logic.setVolume(volume)
    logic.addNodule(LARGE)
    logic.addNodule(SMALL)
    logic.current.record.gaps = (SliceGap((0, 0, 4), (0, 0, 8), (0, 0, 1)),)
    logic.current.tracker.forgetScan()
    logic.setVolume(volume)
    assert [bool(nodule.review.size_withheld) for nodule in logic.current.record.accepted] == [True, False]
