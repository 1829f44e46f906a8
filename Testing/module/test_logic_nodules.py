"""The logic without the panel: points, edits, and what is kept in the scene."""

import csv
import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import slicer

from module.panel_support import DIAMETERS_MM, FROZEN, LARGE, LUNG, MEDIUM, SMALL, ScriptedAnalyzer, add_balls, ras, use
from noduletype.case.patient_case import FORMAT_VERSION
from noduletype.errors import InputError
from noduletype.nodule_type import NoduleType
from noduletype.report.case_rows import COLUMNS
from NoduleTypeClassifierLib.scene import points
from NoduleTypeClassifierLib.scene.logic import NoduleLogic
from NoduleTypeClassifierLib.scene.model import ModelLoader
from NoduleTypeClassifierLib.scene.outline_editing import SEGMENT_ID


@pytest.fixture
def logic(headless):
    classifier = NoduleLogic()
    use(classifier.model, ScriptedAnalyzer())
    classifier.setVolume(add_balls())
    yield classifier
    classifier.cleanup()


def table_column(scan, name):
    table = scan.stored.table.node
    return [table.GetCellText(row, COLUMNS.index(name)) for row in range(table.GetNumberOfRows())]


def point_list(*points_lps):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    slicer.util.updateMarkupsControlPointsFromArray(node, np.array([ras(point) for point in points_lps]))
    return node


def erase_upper_half(scan):
    erase(scan, axis=1, share=0.5)


def erase(scan, axis, share):
    """One end of the outline, with the call that Segment Editor's effects make."""
    if scan.outlineEdit is None:
        scan.startOutlineEdit()
    node, segment_id = scan.outlineEdit.node, SEGMENT_ID
    labelmap = slicer.vtkOrientedImageData()
    node.GetBinaryLabelmapRepresentation(segment_id, labelmap)
    extent = list(labelmap.GetExtent())
    low, high = extent[2 * axis : 2 * axis + 2]
    extent[2 * axis + 1] = low + int(share * (high - low))
    slicer.vtkOrientedImageDataResample.FillImage(labelmap, 0, extent)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, node, segment_id)


def reopened(desktop, logic, path):
    """A new logic without torch, on the saved scene."""
    desktop.save_scene(path)
    logic.cleanup()
    desktop.close_scene()
    desktop.load_scene(path)
    fresh = NoduleLogic(ModelLoader(hasTorch=lambda: False))
    fresh.update()
    return fresh


def test_adding_moving_and_deleting_in_any_order_keeps_nodules_and_table_in_step(logic):
    chance, scan = random.Random(0), logic.current
    logic.addNodule(SMALL)
    node = scan.stored.pointsNode
    for _ in range(25):
        for _ in range(chance.choice((1, 1, 2))):  # sometimes two changes meet one update
            count, place = node.GetNumberOfControlPoints(), ras(chance.choice(list(DIAMETERS_MM)))
            action = chance.choice(("add", "move", "delete")) if count else "add"
            if action == "add":
                node.AddControlPoint(place)
            elif action == "move":
                node.SetNthControlPointPosition(chance.randrange(count), place)
            else:
                node.RemoveNthControlPoint(chance.randrange(count))
        logic.update()
        marks = points.readPoints(node).values()
        assert table_column(scan, "id") == [mark.name for mark in marks]
        expected = [DIAMETERS_MM[mark.pointLps] for mark in marks]
        assert list(map(float, table_column(scan, "long_mm"))) == pytest.approx(expected, abs=1)
        assert (scan.selected is None) == (not marks)


def test_the_readers_work_stays_with_its_nodule_when_the_point_moves(logic):
    logic.addNodule(LARGE)
    scan = logic.current
    scan.chooseType(NoduleType.CALCIFIED)
    chosen = []
    for place in (ras(LARGE, by=(4, 0, 0)), ras(MEDIUM), ras(LUNG), ras(LARGE)):
        scan.stored.pointsNode.SetNthControlPointPosition(0, place)
        logic.update()
        chosen.append(scan.selected.review.chosen_type)
    assert chosen == [NoduleType.CALCIFIED, None, None, NoduleType.CALCIFIED]


def test_an_existing_list_is_analysed_but_for_its_unplaced_points_and_left_as_it_is(logic):
    node = point_list(SMALL, LUNG, LARGE, (0, 0, 500))
    node.UnsetNthControlPointPosition(1)
    before = slicer.util.arrayFromMarkupsControlPoints(node)
    logic.current.addPointsFrom(node)
    logic.update()
    assert table_column(logic.current, "status") == ["ok", "ok", "error"]
    assert "outside the scan" in table_column(logic.current, "message")[2]
    assert np.array_equal(slicer.util.arrayFromMarkupsControlPoints(node), before)


def test_a_list_adds_to_the_scans_nodules_only_the_points_that_are_new(logic):
    logic.addNodule(MEDIUM)
    logic.current.confirm()
    logic.current.addPointsFrom(point_list(MEDIUM, LARGE))
    logic.update()
    assert table_column(logic.current, "reader_type") == ["solid", ""]


def test_a_list_over_the_limit_is_refused_and_adds_nothing(logic, monkeypatch):
    monkeypatch.setattr(points, "MAX_POINTS", 2)
    logic.addNodule(LUNG)
    with pytest.raises(InputError, match="over the limit"):
        logic.current.addPointsFrom(point_list(SMALL, MEDIUM))
    logic.update()
    assert len(logic.current.record.nodules) == 1


def test_an_edit_to_a_closed_scans_points_is_stored(logic):
    logic.addNodule(MEDIUM)
    first = logic.current.stored
    logic.setVolume(add_balls("Other"))
    first.pointsNode.AddControlPoint(ras(LARGE))
    logic.update()
    assert [nodule.place.click_lps for nodule in first.record.accepted] == [MEDIUM, LARGE]


def test_each_scan_keeps_its_own_nodules_and_patient(logic):
    first = logic.volumeNode
    logic.addNodule(MEDIUM)
    logic.current.setValue("known_cancer", "yes")
    first_points = logic.current.stored.pointsNode
    logic.setVolume(add_balls("Other"))
    assert not logic.current.record.nodules
    assert "known_cancer" not in logic.current.record.facts
    assert not first_points.GetDisplayVisibility()
    logic.addNodule(LARGE)
    logic.setVolume(first)
    logic.update()
    assert [nodule.place.click_lps for nodule in logic.current.record.nodules.values()] == [MEDIUM]
    assert logic.current.record.facts["known_cancer"] is True
    assert len(logic.model.analyzer.clicks) == 2


def test_editing_the_segment_updates_size_axes_score_and_table(logic):
    before = logic.addNodule(LARGE).review
    scan = logic.current
    scan.setValue("short_mm", "17")
    erase_upper_half(scan)
    logic.update()
    after = scan.selected.review
    assert after.values["volume_mm3"] == pytest.approx(before.values["volume_mm3"] / 2, rel=0.15)
    assert after.size.short_mm < 12
    assert after.larger_plane == "coronal"  # the cut face of the half ball
    assert scan.overlay.markups["short_mm"].GetLineLengthWorld() == pytest.approx(after.values["short_mm"], abs=0.1)
    assert float(table_column(scan, "final_volume_mm3")[0]) == pytest.approx(after.values["volume_mm3"], abs=0.1)
    assert after.finding is before.finding

    scan.resetSize()
    logic.update()
    assert scan.selected.review.values == before.values


def test_the_models_wider_axes_stay_until_an_edit_shortens_the_outline(logic):
    plain = logic.addNodule(LARGE).review.size
    logic.model.analyzer.changes["size"] = replace(plain, long_mm=plain.long_mm + 1, short_mm=plain.short_mm + 1)
    scan = logic.current
    scan.tracker.forgetFindings()
    logic.update()
    erase(scan, axis=2, share=0.1)
    logic.update()
    trimmed = scan.selected.review.size
    assert trimmed.volume_mm3 < plain.volume_mm3
    assert trimmed.long_mm == plain.long_mm + 1

    erase_upper_half(scan)
    logic.update()
    assert scan.selected.review.size.short_mm < 12


def test_an_edited_outline_returns_when_its_nodule_is_selected_again(logic):
    first = logic.addNodule(LARGE)
    erase_upper_half(logic.current)
    logic.addNodule(SMALL)
    logic.current.select(first.id)
    low_y, high_y = logic.current.overlay.outlineNode.GetPolyData().GetBounds()[2:4]
    assert high_y - low_y == pytest.approx(DIAMETERS_MM[LARGE] / 2, abs=1)


def test_a_scene_reopens_without_torch_with_all_the_readers_work(logic, headless, tmp_path):
    logic.addNodule(LARGE)
    erase_upper_half(logic.current)
    logic.addNodule(MEDIUM)
    scan = logic.current
    scan.stored.pointsNode.SetNthControlPointLabel(0, '<b>"肺" & Félix</b>')
    scan.overlay.markups["long_mm"].SetNthControlPointPosition(0, ras(MEDIUM, by=(7, 0, 0)))
    logic.update()
    scan.chooseType(NoduleType.SPICULATED)
    for name, text in {"lobe": "left-upper", "short_mm": "6,5", "age": "70", "scan_date": "2025-03-31"}.items():
        scan.setValue(name, text)
    stored = [json.dumps(nodule.to_json()) for nodule in scan.record.nodules.values()]
    report = scan.reportText()
    (tmp_path / "Félix 肺").mkdir()

    fresh = reopened(headless, logic, tmp_path / "Félix 肺" / "scene.mrb")
    assert [json.dumps(nodule.to_json()) for nodule in fresh.current.record.nodules.values()] == stored
    assert fresh.current.reportText() == report
    assert table_column(fresh.current, "reader_type") == ["", "spiculated"]
    fresh.cleanup()


def test_a_scene_of_release_0_1_0_opens_whole_and_is_not_analysed_again(headless):
    headless.load_scene(FROZEN / "scene-0.1.0.mrb")
    logic = NoduleLogic()
    analyzer = use(logic.model, ScriptedAnalyzer())
    logic.update()
    edited, overruled = (nodule.review for nodule in logic.current.record.nodules.values())
    assert (edited.finding.size.volume_mm3, edited.size.volume_mm3) == pytest.approx((3031.9, 1453.1), abs=0.1)
    assert (overruled.model_type, overruled.type) == (NoduleType.SOLID, NoduleType.SPICULATED)
    assert table_column(logic.current, "id") == ["Félix 肺", "N2"]
    report = logic.current.reportText()
    assert "left upper lobe" in report and "mean 4.4 mm" in report  # of the typed 6.5 × 2.2 mm
    assert not analyzer.clicks
    logic.cleanup()


def test_a_scene_of_release_0_2_0_opens_whole_with_the_nodules_of_both_its_lists(headless):
    headless.load_scene(FROZEN / "scene-0.2.0.mrb")
    logic = NoduleLogic()
    analyzer = use(logic.model, ScriptedAnalyzer())
    logic.update()
    listed, erased, dragged = logic.current.record.accepted
    assert (listed.name, listed.review.chosen_type) == ("Colleague-1", NoduleType.PERIFISSURAL)
    assert (erased.review.finding.size.volume_mm3, erased.review.size.volume_mm3) == pytest.approx((3179.25, 1524.5))
    assert erased.reader_outline.mask_kji.sum() < 0.6 * erased.model_outline.mask_kji.sum()
    assert dragged is logic.current.selected
    assert dragged.review.finding.probabilities[NoduleType.SOLID] == pytest.approx(0.967905)
    assert (dragged.review.chosen_type, dragged.review.typed["lobe"]) == (NoduleType.SPICULATED, "left-upper")
    assert logic.current.overlay.markups["long_mm"].GetLineLengthWorld() == pytest.approx(7.21647)
    assert logic.current.record.facts == {"age": 70, "sex": "female", "setting": "screening", "slice_mm": 1.0}
    (users,) = (node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node.GetSaveWithScene())
    assert [users.GetSegmentation().GetSegment(each).GetName() for each in users.GetSegmentation().GetSegmentIDs()] == [
        "My own"
    ]
    assert not analyzer.clicks
    logic.cleanup()


def test_what_the_saved_drawings_of_an_older_scene_hold_is_not_taken_for_an_edit(headless):
    headless.load_scene(FROZEN / "scene-0.2.0.mrb")
    slicer.util.getNode("Selected nodule long axis").SetNthControlPointPosition(0, ras(LARGE))
    slicer.util.getNode("Balls nodules").RemoveAllControlPoints()
    logic = NoduleLogic(ModelLoader(hasTorch=lambda: False))
    logic.update()
    assert logic.current.selected.review.typed["long_mm"] == pytest.approx(7.21647)
    assert logic.current.stored.pointsNode.GetNumberOfControlPoints() == 3
    logic.cleanup()


def test_cleanup_leaves_no_observer_and_no_drawing(headless):
    volume = add_balls()
    watched = (volume, *slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"))
    calls, logic = [], NoduleLogic()
    use(logic.model, ScriptedAnalyzer())
    logic.setVolume(volume)
    logic.addNodule(LARGE)
    points_node = logic.current.stored.pointsNode
    logic.cleanup()
    logic.onChange = lambda: calls.append(1)
    points_node.AddControlPoint(ras(SMALL))
    for each in watched:
        each.Modified()
    add_balls("Other")
    assert calls == []
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == [points_node]


def test_results_of_a_newer_version_are_refused_and_left_alone(logic):
    logic.addNodule(MEDIUM)
    node, volume = logic.current.stored.node, logic.volumeNode
    logic.cleanup()
    logic = NoduleLogic(logic.model)
    node.SetParameter("version", str(FORMAT_VERSION + 1))
    stored = {name: node.GetParameter(name) for name in node.GetParameterNames()}
    logic.setVolume(volume)
    logic.update()
    assert "newer NoduleTypeClassifier" in logic.refusal
    assert {name: node.GetParameter(name) for name in node.GetParameterNames()} == stored
    logic.cleanup()


def test_the_csv_has_both_answers_and_keeps_a_formula_as_text(logic, tmp_path):
    logic.addNodule(MEDIUM)
    logic.current.stored.pointsNode.SetNthControlPointLabel(0, "=1+1")
    logic.current.chooseType(NoduleType.CALCIFIED)
    logic.update()
    logic.current.exportCsv(tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["type"], row["reader_type"], row["final_type"], row["p_solid"]) == ("solid", *["calcified"] * 2, "0.9")
    assert row["id"].endswith("=1+1")
    assert not row["id"].startswith("=")
    assert tuple(float(row[f"{axis}_lps"]) for axis in "xyz") == MEDIUM


def test_an_export_never_replaces_the_scan(logic, tmp_path):
    logic.addNodule(MEDIUM)
    slicer.util.saveNode(logic.volumeNode, str(tmp_path / "ct.nrrd"))
    with pytest.raises(InputError, match="one of the inputs"):
        logic.current.exportCsv(tmp_path / "ct.nrrd")


def test_the_logic_runs_on_slicers_core_alone_and_imports_neither_qt_nor_torch(pytestconfig):
    script = """
import sys, slicer
slicer.mrmlScene = slicer.vtkMRMLScene()
from NoduleTypeClassifierLib.scene.logic import NoduleLogic
NoduleLogic().step()
assert not {"qt", "ctk", "PySide6", "torch"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath / "NoduleTypeClassifier", check=True)
