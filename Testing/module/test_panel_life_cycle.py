"""The module from Slicer's start to its end: scenes, volumes, other modules, studies and settings."""

import subprocess
import sys

import pytest
import qt
import slicer

from module.panel_support import LARGE, MEDIUM, add_balls, mark, open_panel, ras
from NoduleTypeClassifierLib import module_panel
from NoduleTypeClassifierLib.scene.volumes import showVolume, visibleVolume
from scenarios.support import rows


@pytest.fixture
def panel(desktop, model):
    """With one confirmed nodule."""
    showVolume(add_balls())
    opened = open_panel(desktop, model)
    mark(desktop, MEDIUM)
    desktop.press("C")
    return opened


def shown_results():
    """The nodes in which a user could see a result."""
    classes = ("vtkMRMLSegmentationNode", "vtkMRMLMarkupsNode", "vtkMRMLTableNode")
    nodes = [node for name in classes for node in slicer.util.getNodesByClass(name)]
    return [node for node in nodes if node.IsA("vtkMRMLTableNode") or node.GetDisplayVisibility()]


def test_slicers_start_imports_nothing_of_the_product_and_opening_the_panel_no_torch(pytestconfig):
    script = """
import sys
sys.path[:0] = ["Testing", "NoduleTypeClassifier"]
from harness import Desktop
import slicer
with Desktop(main_window=False) as desktop:
    desktop.load_module()
    assert not {"torch", "noduletype", "NoduleTypeClassifierLib"} & sys.modules.keys()
    slicer.util.getModuleWidget("NoduleTypeClassifier")
    desktop.wait(100)
    assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)


def test_open_analyse_close_and_reopen(desktop, panel, model, tmp_path):
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.press("N")
    desktop.close_scene()
    assert (panel.table.rowCount, panel.review.visible, panel.toolbar.markButton.enabled) == (0, False, False)
    desktop.press("C")
    desktop.load_scene(tmp_path / "scene.mrb")
    assert (rows(panel)[0][3], len(model.clicks)) == ("Confirmed", 1)
    mark(desktop, LARGE)
    assert [panel.table.item(row, 0).text() for row in range(panel.table.rowCount)] == ["N1", "N2"]


def test_a_point_placed_just_before_the_scene_closes_is_never_analysed(desktop, panel, model):
    panel.logic.current.addPoint(LARGE)
    desktop.close_scene()
    assert (len(model.clicks), shown_results()) == (1, [])


def test_deleting_the_volume_keeps_the_table_and_clears_the_views(desktop, panel):
    table = panel.logic.current.stored.table.node
    slicer.mrmlScene.RemoveNode(panel.logic.volumeNode)
    desktop.settle()
    assert (panel.logic.current, panel.review.visible, shown_results()) == (None, False, [table])


@pytest.mark.parametrize("role", ["points", "table"])
def test_after_deleting_the_point_list_or_the_table_the_next_click_works(desktop, panel, role):
    stored = panel.logic.current.stored
    slicer.mrmlScene.RemoveNode(stored.node.GetNodeReference(role))
    mark(desktop, LARGE)
    assert stored.table.node.GetNumberOfRows() == panel.table.rowCount == (1 if role == "points" else 2)
    assert not stored.selected.review.confirmed


def test_the_chosen_ct_and_the_shown_one_follow_each_other(desktop, panel):
    first, other = panel.logic.volumeNode, add_balls("Other")
    showVolume(other)
    desktop.settle()
    assert (panel.toolbar.volumes.box.currentNode(), panel.table.rowCount) == (other, 0)
    desktop.choose(panel.toolbar.volumes.box, "Balls")
    assert (visibleVolume(), panel.table.rowCount) == (first, 1)


def test_a_click_in_a_view_of_another_volume_is_not_read_in_the_chosen_one(desktop, panel, model):
    red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
    red.SetBackgroundVolumeID(add_balls("Earlier CT").GetID())
    mark(desktop, LARGE)
    assert "placed on 'Earlier CT'" in panel.review.card.notice.text
    assert len(model.clicks) == 1


def test_a_refused_volume_says_why_and_cannot_be_marked(desktop, panel):
    volume = add_balls("Offset")
    slicer.util.arrayFromVolume(volume)[:] += 1024
    desktop.choose(panel.toolbar.volumes.box, "Offset")
    desktop.press("N")
    assert "not in Hounsfield units" in panel.notice.text
    assert not panel.toolbar.markButton.checked


def test_in_another_module_the_keys_are_off_and_edits_still_count(desktop, panel):
    desktop.press("N")
    desktop.leave_module()
    desktop.press("2")
    desktop.click_at(ras(LARGE))
    panel.logic.current.overlay.markups["long_mm"].SetNthControlPointPosition(0, ras(MEDIUM, by=(20, 0, 0)))
    desktop.open_module()
    assert (panel.table.rowCount, rows(panel)[0][3]) == (1, "Confirmed")
    assert float(rows(panel)[0][2].split("×")[0]) > 15


def test_while_someone_reads_a_study_no_result_shows_and_nothing_is_analysed(desktop, panel, model):
    host = slicer.modules.NoduleTypeClassifierWidget.panel
    points_node, before = panel.logic.current.stored.pointsNode, len(shown_results())
    host.tabs.currentIndex = module_panel.STUDY_TAB
    host.setReading(True)
    points_node.AddControlPoint(ras(LARGE))
    desktop.press("N")
    assert (shown_results(), len(model.clicks), panel.visible) == ([], 1, False)
    assert not host.tabs.isTabEnabled(module_panel.CLASSIFY_TAB)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")

    host.setReading(False)
    host.tabs.currentIndex = module_panel.CLASSIFY_TAB
    desktop.settle()
    assert (rows(panel)[0][3], len(shown_results())) == ("Confirmed", before)


def test_the_guideline_and_the_folds_are_remembered_but_nothing_of_the_patient(desktop, panel, model):
    desktop.choose(panel.review.advice.guidelineBox, "BTS 2015")
    desktop.click(panel.review.folds["patient"])
    desktop.choose(panel.review.patientForm.fields["known_cancer"], "Yes")
    desktop.quit()
    assert set(qt.QSettings().allKeys()) == {"NoduleTypeClassifier/guideline", "NoduleTypeClassifier/fold/patient"}
    panel = open_panel(desktop, model)
    assert (panel.choice.key, panel.review.folds["patient"].collapsed) == ("bts", False)


def test_after_reload_the_new_panel_takes_over(desktop, panel, monkeypatch):
    monkeypatch.setattr(module_panel, "torchInstalled", lambda: False)
    desktop.reload_module()
    reloaded = slicer.modules.NoduleTypeClassifierWidget.panel.classify
    mark(desktop, LARGE)
    assert reloaded is not panel
    assert [row[3] for row in rows(reloaded)] == ["Confirmed", "No type yet"]


def test_the_self_test_passes_without_torch_and_without_a_main_window(headless, monkeypatch, phantom):
    monkeypatch.setattr(module_panel, "torchInstalled", lambda: False)
    monkeypatch.setattr("NoduleTypeClassifierLib.scene.sample.make_phantom", lambda: phantom)
    headless.load_module()
    slicer.selfTests["NoduleTypeClassifier"]()
    assert slicer.util.getModuleLogic("NoduleTypeClassifier").current.record.facts["setting"] == "screening"
