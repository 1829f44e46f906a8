"""Marking nodules: the first click, Slicer's own toolbar, deleting, and lists of points."""

import slicer

from noduletype.nodule_type import NoduleType
from NoduleTypeClassifierLib.scene.volumes import volumeFromScan
from scenarios.support import (
    CALCIFIED,
    NON_SOLID,
    PART_SOLID,
    SOLID,
    SPICULATED,
    axial_offset,
    load_phantom,
    mark,
    open_panel,
    phantom_scan,
    rows,
    selected,
    unfold,
)


def test_the_first_press_and_click_work_on_every_new_ct(desktop):
    panel = open_panel(desktop)
    load_phantom(desktop, "First")
    desktop.click(panel.toolbar.markButton)
    desktop.click_at(SOLID)
    assert [row[:2] for row in rows(panel)] == [["N1", "Solid"]]

    load_phantom(desktop, "Second")
    mark(desktop, CALCIFIED)
    assert [row[:2] for row in rows(panel)] == [["N1", "Calcified"]]

    desktop.choose(panel.toolbar.volumes.box, "First")
    mark(desktop, NON_SOLID)
    assert [row[1] for row in rows(panel)] == ["Solid", "Non-solid"]


def test_the_self_test_passes(desktop):
    open_panel(desktop)
    slicer.selfTests["NoduleTypeClassifier"]()


def test_slicers_own_place_button_marks_a_nodule(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    desktop.press_place_button()
    desktop.click_at(CALCIFIED)
    assert [row[1] for row in rows(panel)] == ["Solid", "Calcified"]


def test_after_delete_the_views_show_the_nodule_that_is_selected(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    mark(desktop, SPICULATED)
    desktop.click(panel.toolbar.deleteButton)
    assert selected(panel).name == "N1"
    assert abs(axial_offset() - SOLID[2]) < 3


def test_the_views_do_not_shift_when_results_appear(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    view = slicer.app.layoutManager().sliceWidget("Red").sliceView()
    before = view.width
    for ras in (PART_SOLID, SPICULATED):
        mark(desktop, ras)
        assert view.width == before, f"from {before} to {view.width} pixels"
    for section in (*panel.review.folds.values(), panel.optionsFold):
        section.collapsed = False
    assert desktop.panel_fits
    assert view.width == before


def test_two_scans_that_use_one_point_list_keep_their_own_reviews(desktop):
    users_list = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "From a colleague")
    for ras in (SOLID, CALCIFIED):
        users_list.AddControlPoint(ras)
    panel = open_panel(desktop)
    unfold(desktop, panel.optionsFold)
    for name, key in (("First", "6"), ("Second", "3")):
        load_phantom(desktop, name)
        desktop.choose(panel.options.points.box, "From a colleague")
        desktop.wait_until(lambda: panel.logic.job is None)
        desktop.press(key)
    desktop.click(panel.toolbar.deleteButton)
    assert [row[1] for row in rows(panel)] == ["Calcified"]
    assert users_list.GetNumberOfControlPoints() == 2

    users_list.RemoveAllControlPoints()
    desktop.choose(panel.toolbar.volumes.box, "First")
    assert [row[1] for row in rows(panel)] == ["Spiculated", "Calcified"]


def test_a_long_list_can_be_cancelled_and_taken_up_again(desktop):
    users_list = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Long")
    for step in range(200):
        users_list.AddControlPoint(SOLID + step / 100)
    load_phantom(desktop)
    panel = open_panel(desktop)
    unfold(desktop, panel.optionsFold)
    desktop.choose(panel.options.points.box, "Long")
    desktop.click(panel.status.jobBar.cancelButton)
    desktop.wait_until(lambda: panel.status.resumeButton.visible)
    waiting = [nodule for nodule in panel.logic.current.record.accepted if nodule.is_pending]
    assert 0 < len(waiting) < 200
    for _ in waiting[3:]:  # or the test would take as long as the list
        panel.logic.current.stored.pointsNode.RemoveNthControlPoint(203 - len(waiting))
    desktop.click(panel.status.resumeButton)
    desktop.wait_until(lambda: not panel.status.visible)
    assert {row[1] for row in rows(panel)} == {"Solid"}


def test_a_confirmed_type_does_not_pass_to_other_voxels(desktop):
    volume = load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, CALCIFIED)
    desktop.press("C")
    original = slicer.util.arrayFromVolume(volume).copy()
    slicer.util.arrayFromVolume(volume)[original > 300] = 40  # calcium becomes soft tissue
    slicer.util.arrayFromVolumeModified(volume)
    desktop.settle()
    assert not selected(panel).review.confirmed
    assert selected(panel).review.type is not NoduleType.CALCIFIED
    assert "set aside" in panel.review.card.notice.text

    slicer.util.updateVolumeFromArray(volume, original)
    desktop.settle()
    assert selected(panel).review.chosen_type is NoduleType.CALCIFIED


def test_a_ct_that_the_views_hold_but_do_not_show_is_not_the_one_that_is_read(desktop):
    first = load_phantom(desktop, "First")
    panel = open_panel(desktop)
    second = volumeFromScan(phantom_scan(), "Second")
    slicer.util.setSliceViewerLayers(background=second, foreground=first, foregroundOpacity=0)
    desktop.settle()
    assert panel.logic.volumeNode is second

    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode().SetBackgroundVolumeID(first.GetID())
    desktop.settle()
    assert panel.logic.volumeNode is first


def test_a_long_text_squashes_nothing_after_a_visit_to_another_module(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    desktop.select_module("Data")
    desktop.open_module()
    panel.notice.display("word " * 600)
    desktop.wait_until(lambda: panel.notice.height >= panel.notice.heightForWidth(panel.notice.width), 20)
