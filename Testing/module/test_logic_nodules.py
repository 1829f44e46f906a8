"""The logic without the panel: points, edits, and what is kept in the scene."""

import csv
import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slicer

from module.panel_support import DIAMETERS_MM, LARGE, LUNG, MEDIUM, SMALL, ScriptedAnalyzer, add_balls, ras, use
from noduletype.errors import InputError
from noduletype.nodule_type import NoduleType
from NoduleTypeClassifierLib.scene import points, results
from NoduleTypeClassifierLib.scene.case import FORMAT_VERSION
from NoduleTypeClassifierLib.scene.logic import NoduleLogic
from NoduleTypeClassifierLib.scene.model import Model
from NoduleTypeClassifierLib.scene.overlay import OUTLINE_ROLE


@pytest.fixture
def logic(headless):
    classifier = NoduleLogic()
    use(classifier.model, ScriptedAnalyzer())
    classifier.setVolume(add_balls())
    yield classifier
    classifier.cleanup()


def table_column(case, name):
    return [
        case.tableNode.GetCellText(row, results.COLUMNS.index(name)) for row in range(case.tableNode.GetNumberOfRows())
    ]


def point_list(*points_lps):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    slicer.util.updateMarkupsControlPointsFromArray(node, np.array([ras(point) for point in points_lps]))
    return node


def erase_upper_half(scan):
    erase(scan, axis=1, share=0.5)


def erase(scan, axis, share):
    """One end of the outline, with the call that Segment Editor's effects make."""
    node, segment_id = scan.overlay.node(OUTLINE_ROLE), scan.case.selected.id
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
    fresh = NoduleLogic(Model(hasTorch=lambda: False))
    fresh.update()
    return fresh


def test_adding_moving_and_deleting_in_any_order_keeps_nodules_and_table_in_step(logic):
    chance, case = random.Random(0), logic.current.case
    logic.addNodule(SMALL)
    node = case.pointsNode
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
        marks = points.readMarks(node, case.volumeNode).values()
        assert table_column(case, "id") == [mark.name for mark in marks]
        expected = [DIAMETERS_MM[mark.pointLps] for mark in marks]
        assert list(map(float, table_column(case, "long_mm"))) == pytest.approx(expected, abs=1)
        assert (case.selected is None) == (not marks)


def test_the_readers_work_stays_with_its_nodule_when_the_point_moves(logic):
    logic.addNodule(LARGE)
    scan = logic.current
    scan.chooseType(NoduleType.CALCIFIED)
    chosen = []
    for place in (ras(LARGE, by=(4, 0, 0)), ras(MEDIUM), ras(LUNG), ras(LARGE)):
        scan.case.pointsNode.SetNthControlPointPosition(0, place)
        logic.update()
        chosen.append(scan.case.selected.review.chosen_type)
    assert chosen == [NoduleType.CALCIFIED, None, None, NoduleType.CALCIFIED]


def test_an_existing_list_is_analysed_but_for_its_unplaced_points_and_left_as_it_is(logic):
    node = point_list(SMALL, LUNG, LARGE, (0, 0, 500))
    node.UnsetNthControlPointPosition(1)
    before = slicer.util.arrayFromMarkupsControlPoints(node)
    logic.setVolume(logic.volumeNode, node)
    logic.update()
    assert table_column(logic.current.case, "status") == ["ok", "ok", "error"]
    assert "outside the scan" in table_column(logic.current.case, "message")[2]
    assert np.array_equal(slicer.util.arrayFromMarkupsControlPoints(node), before)


def test_switching_lists_keeps_each_lists_work_and_the_patient(logic):
    logic.addNodule(MEDIUM)
    own = logic.current.case.pointsNode
    logic.current.confirm()
    logic.setVolume(logic.volumeNode, point_list(LARGE))
    logic.current.setValue("age", "61")
    logic.setVolume(logic.volumeNode, own)
    logic.update()
    assert table_column(logic.current.case, "reader_type") == ["solid"]
    assert logic.current.case.patient["age"] == 61


def test_a_list_over_the_limit_is_refused(logic, monkeypatch):
    monkeypatch.setattr(points, "MAX_POINTS", 2)
    logic.setVolume(logic.volumeNode, point_list(SMALL, MEDIUM, LARGE))
    assert "over the limit" in logic.refusal


def test_each_scan_keeps_its_own_nodules_and_patient(logic):
    first = logic.volumeNode
    logic.addNodule(MEDIUM)
    logic.current.setValue("known_cancer", "yes")
    first_points = logic.current.case.pointsNode
    logic.setVolume(add_balls("Other"))
    assert not logic.current.case.nodules
    assert "known_cancer" not in logic.current.case.patient
    assert not first_points.GetDisplayVisibility()
    logic.addNodule(LARGE)
    logic.setVolume(first)
    logic.update()
    assert [nodule.place.clickLps for nodule in logic.current.case.nodules.values()] == [MEDIUM]
    assert logic.current.case.patient["known_cancer"] is True
    assert len(logic.model.analyzer.clicks) == 2


def test_editing_the_segment_updates_size_axes_score_and_table(logic):
    before = logic.addNodule(LARGE).review
    scan = logic.current
    scan.setValue("short_mm", "17")
    erase_upper_half(scan)
    logic.update()
    after = scan.case.selected.review
    assert after.values["volume_mm3"] == pytest.approx(before.values["volume_mm3"] / 2, rel=0.15)
    assert after.values["short_mm"] < 12
    assert scan.overlay.node("short_mm").GetLineLengthWorld() == pytest.approx(after.values["short_mm"], abs=0.1)
    assert float(table_column(scan.case, "final_volume_mm3")[0]) == pytest.approx(after.values["volume_mm3"], abs=0.1)
    assert after.finding is before.finding

    scan.resetSize()
    logic.update()
    assert scan.case.selected.review.values == before.values


def test_the_models_wider_axes_stay_until_an_edit_shortens_the_outline(logic):
    plain = logic.addNodule(LARGE).review.size
    logic.model.analyzer.changes["size"] = replace(plain, long_mm=plain.long_mm + 1, short_mm=plain.short_mm + 1)
    scan = logic.current
    scan.tracker.forgetFindings()
    logic.update()
    erase(scan, axis=2, share=0.1)
    logic.update()
    trimmed = scan.case.selected.review.size
    assert trimmed.volume_mm3 < plain.volume_mm3
    assert trimmed.long_mm == plain.long_mm + 1

    erase_upper_half(scan)
    logic.update()
    assert scan.case.selected.review.size.short_mm < 12


def test_undo_in_segment_editor_brings_the_size_back(logic):
    volume_mm3 = logic.addNodule(LARGE).review.size.volume_mm3
    history = slicer.vtkSegmentationHistory()
    history.SetSegmentation(logic.current.overlay.node(OUTLINE_ROLE).GetSegmentation())
    history.SaveState()
    erase_upper_half(logic.current)
    logic.update()
    history.RestorePreviousState()
    logic.update()
    assert logic.current.case.selected.review.size.volume_mm3 == pytest.approx(volume_mm3)


def test_an_edited_outline_returns_when_its_nodule_is_selected_again(logic):
    first = logic.addNodule(LARGE)
    erase_upper_half(logic.current)
    logic.addNodule(SMALL)
    logic.current.select(first.id)
    drawn = logic.current.overlay.node(OUTLINE_ROLE).GetBinaryLabelmapInternalRepresentation(first.id)
    assert np.prod(drawn.GetDimensions()) < 0.6 * first.outline.mask_kji.size


def test_a_scene_reopens_without_torch_with_all_the_readers_work(logic, headless, tmp_path):
    logic.addNodule(LARGE)
    erase_upper_half(logic.current)
    logic.addNodule(MEDIUM)
    scan = logic.current
    scan.case.pointsNode.SetNthControlPointLabel(0, '<b>"肺" & Félix</b>')
    scan.overlay.node("long_mm").SetNthControlPointPosition(0, ras(MEDIUM, by=(7, 0, 0)))
    logic.update()
    scan.chooseType(NoduleType.SPICULATED)
    for name, text in {"lobe": "left-upper", "short_mm": "6,5", "age": "70", "scan_date": "2025-03-31"}.items():
        scan.setValue(name, text)
    stored = [json.dumps(nodule.toJson()) for nodule in scan.case.nodules.values()]
    report = scan.reportText()
    (tmp_path / "Félix 肺").mkdir()

    fresh = reopened(headless, logic, tmp_path / "Félix 肺" / "scene.mrb")
    assert [json.dumps(nodule.toJson()) for nodule in fresh.current.case.nodules.values()] == stored
    assert fresh.current.reportText() == report
    assert table_column(fresh.current.case, "reader_type") == ["", "spiculated"]
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1
    fresh.cleanup()


def test_a_scene_of_format_version_1_opens_whole_and_is_not_analysed_again(headless):
    headless.load_scene(Path(__file__).with_name("scene-version-1.mrb"))
    logic = NoduleLogic()
    analyzer = use(logic.model, ScriptedAnalyzer())
    logic.update()
    edited, overruled = (nodule.review for nodule in logic.current.case.nodules.values())
    assert (edited.finding.size.volume_mm3, edited.size.volume_mm3) == pytest.approx((3031.9, 1453.1), abs=0.1)
    assert (overruled.model_type, overruled.type) == (NoduleType.SOLID, NoduleType.SPICULATED)
    assert table_column(logic.current.case, "id") == ["Félix 肺", "N2"]
    report = logic.current.reportText()
    assert "left upper lobe, 6.5 × 2.2 mm" in report and "1.0% to 14%" in report
    assert not analyzer.clicks
    logic.cleanup()


def test_an_outline_edited_before_the_module_is_opened_counts(logic):
    whole = logic.addNodule(LARGE).review.size.volume_mm3
    scan = logic.current
    logic.cleanup()
    erase_upper_half(scan)
    fresh = NoduleLogic(Model(hasTorch=lambda: False))
    fresh.update()
    assert fresh.current.case.selected.review.size.volume_mm3 < 0.6 * whole
    fresh.cleanup()


def test_results_of_a_newer_version_are_refused_and_left_alone(logic):
    logic.addNodule(MEDIUM)
    node, volume = logic.current.case.node, logic.volumeNode
    logic.setVolume(None)
    node.SetParameter("version", str(FORMAT_VERSION + 1))
    stored = {name: node.GetParameter(name) for name in node.GetParameterNames()}
    logic.setVolume(volume)
    logic.update()
    assert "newer NoduleTypeClassifier" in logic.refusal
    assert {name: node.GetParameter(name) for name in node.GetParameterNames()} == stored


def test_the_csv_has_both_answers_and_keeps_a_formula_as_text(logic, tmp_path):
    logic.addNodule(MEDIUM)
    logic.current.case.pointsNode.SetNthControlPointLabel(0, "=1+1")
    logic.current.chooseType(NoduleType.CALCIFIED)
    logic.update()
    logic.current.case.exportCsv(tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["type"], row["reader_type"], row["final_type"], row["p_solid"]) == ("solid", *["calcified"] * 2, "0.9")
    assert row["id"].endswith("=1+1")
    assert not row["id"].startswith("=")
    assert tuple(float(row[f"{axis}_lps"]) for axis in "xyz") == MEDIUM


def test_an_export_never_replaces_the_scan(logic, tmp_path):
    logic.addNodule(MEDIUM)
    slicer.util.saveNode(logic.volumeNode, str(tmp_path / "ct.nrrd"))
    with pytest.raises(InputError, match="one of the inputs"):
        logic.current.case.exportCsv(tmp_path / "ct.nrrd")


def test_the_logic_runs_on_slicers_core_alone_and_imports_neither_qt_nor_torch(pytestconfig):
    script = """
import sys, slicer
slicer.mrmlScene = slicer.vtkMRMLScene()
from NoduleTypeClassifierLib.scene.logic import NoduleLogic
NoduleLogic().step()
assert not {"qt", "ctk", "PySide6", "torch"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath / "NoduleTypeClassifier", check=True)
