"""A whole read: how many actions it takes, and what is in sight meanwhile."""

import bz2
import csv
import math
import unittest
from collections import Counter

import numpy as np
import qt
import slicer

from noduletype.case import Decision
from NoduleTypeClassifierLib.widgets.style import Tone
from scenarios.support import (
    CALCIFIED,
    PART_SOLID,
    SHARED,
    SOLID,
    SPICULATED,
    axial_offset,
    load_phantom,
    mark,
    open_panel,
    question,
    rows,
    selected,
)

PANEL_HEIGHT = 650  # what Slicer leaves a module on a screen of 1,000 pixels
LAYOUTS = slicer.vtkMRMLLayoutNode


class CountingUser:
    """Passes clicks and keys on to the desktop, and counts them."""

    def __init__(self, desktop):
        self._desktop, self.actions = desktop, Counter()

    def press(self, key):
        self.actions["keys"] += 1
        self._desktop.press(key)

    def click(self, widget):
        self.actions["clicks"] += 1
        self.actions["scrolling"] += not is_in_sight(widget)
        self._desktop.click(widget)

    def load(self, path):
        self.actions["loading"] += 1
        slicer.util.loadVolume(str(path))

    def open_panel(self):
        self.actions["opening the module"] += 1
        return open_panel(self._desktop)

    def paste(self):
        self.actions["pasting"] += 1
        return self._desktop.clipboard


def unpack_whole_scan(name, folder):
    """Return the scan's file, and the centre of each nodule that any of its radiologists measured."""
    archive = SHARED / "data" / "whole" / f"{name}.nrrd.bz2"
    if not archive.is_file():
        raise unittest.SkipTest("the real CT data is not beside this checkout")
    path = folder / f"{name}.nrrd"
    path.write_bytes(bz2.decompress(archive.read_bytes()))
    marks = csv.DictReader((SHARED / "data" / "marks.csv").read_text().splitlines())
    return path, [[float(row[axis]) for axis in "xyz"] for row in marks if row["image"] == name and row["diameter_mm"]]


def views_show_the_axes_of(nodule):
    """Whether one of the views is zoomed in, on the slice that holds the nodule's long axis or else its point."""
    ends_ras = np.multiply(nodule.axes["long_mm"] or [nodule.place.click_lps], (-1, -1, 1))
    for name in ("Red", "Green", "Yellow"):
        view = slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode()
        slice_to_ras = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        ends = (ends_ras - slice_to_ras[:3, 3]) @ slice_to_ras[:3, :3]
        side_mm = min(view.GetFieldOfView()[:2])
        if side_mm < 100 and abs(ends[:, 2]).max() < 0.1 and abs(ends[:, :2]).max() < side_mm / 2:
            return True
    return False


def is_in_sight(widget):
    """Whether a widget shows whole, in the window and with the module's panel scrolled to its top."""
    module = slicer.util.getModuleWidget("NoduleTypeClassifier").panel
    frame, height = (module, PANEL_HEIGHT) if module.isAncestorOf(widget) else (widget.window(), widget.window().height)
    return widget.visible and widget.mapTo(frame, qt.QPoint(0, widget.height)).y() <= height


def is_near(point_lps, others_lps):
    return any(math.dist(point_lps, other) < 5 for other in others_lps)


def has_amber(panel):
    notices = (panel.review.card.notice, panel.review.advice.doubts)
    return any(notice.visible and notice.tone is Tone.CAUTION for notice in notices)


def test_a_scan_with_a_dozen_nodules_is_read_in_25_actions(desktop, tmp_path):
    path, nodules_lps = unpack_whole_scan("LIDC-IDRI-0012", tmp_path)
    user = CountingUser(desktop)
    user.load(path)
    panel = user.open_panel()
    user.press("D")
    desktop.wait_until(lambda: panel.proposals.visible, timeout_s=300)
    current, review, table = panel.logic.current, panel.review, panel.table
    while current.proposals.waiting:
        proposal = selected(panel)
        assert proposal.status is Decision.PROPOSED and views_show_the_axes_of(proposal)
        user.press("A" if is_near(proposal.place.click_lps, nodules_lps) else "X")
    user.click(question(panel, "setting").buttons[0])
    user.click(review.advice.confirmAllButton)
    user.press("Shift+R")
    report = user.paste()

    assert sum(user.actions.values()) <= 25, user.actions
    accepted_lps = [nodule.place.click_lps for nodule in current.record.accepted]
    assert all(is_near(center, accepted_lps) for center in nodules_lps), "a missed nodule would take more actions"
    assert [row[3] for row in rows(panel)] == ["Confirmed"] * 12
    assert len(report.split()) <= 150 and "Not final" not in report, report
    assert "Lung-RADS" in report and "If single" not in report and report == current.reportText("lung_rads")
    assert is_in_sight(table) and table.viewport().height >= table.rowCount * table.rowHeight(0)

    amber = 0
    for _ in rows(panel):
        desktop.press("J")
        assert views_show_the_axes_of(selected(panel))
        for part in (review.card, panel.pane.views.picture, review.advice.summary):
            assert is_in_sight(part), f"{part} with {selected(panel).name}"
        amber += has_amber(panel)
    assert amber <= 3


def test_the_answer_the_views_and_the_advice_are_in_sight_together(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    for ras in (CALCIFIED, PART_SOLID, SPICULATED):
        mark(desktop, ras)
        card = panel.review.card
        for part in (card.title, card.bars, card.reasons, panel.pane.views.picture, panel.review.advice.summary):
            assert is_in_sight(part), part


def test_the_users_layout_comes_back_and_one_chosen_meanwhile_is_kept(desktop, tmp_path):
    layouts = slicer.app.layoutManager()
    node = layouts.layoutLogic().GetLayoutNode()
    four_up = node.GetLayoutDescription(LAYOUTS.SlicerLayoutFourUpView)
    layouts.setLayout(LAYOUTS.SlicerLayoutConventionalView)
    panel = open_panel(desktop)
    assert layouts.layout == LAYOUTS.SlicerLayoutConventionalView, "not before there is a CT"
    load_phantom(desktop)
    mark(desktop, SOLID)
    assert panel.table.visible and not panel.isAncestorOf(panel.table)
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.leave_module()
    assert (layouts.layout, panel.table.visible) == (LAYOUTS.SlicerLayoutConventionalView, False)
    assert node.GetLayoutDescription(LAYOUTS.SlicerLayoutFourUpView) == four_up

    desktop.open_module()
    layouts.setLayout(LAYOUTS.SlicerLayoutOneUpRedSliceView)
    desktop.settle()
    assert panel.table.visible and panel.pane.views.visible and panel.isAncestorOf(panel.table)
    desktop.leave_module()
    desktop.open_module()
    assert layouts.layout == LAYOUTS.SlicerLayoutOneUpRedSliceView
    layouts.setLayout(LAYOUTS.SlicerLayoutFourUpView)
    desktop.settle()
    assert panel.table.visible and not panel.isAncestorOf(panel.table)

    desktop.leave_module()
    desktop.close_scene()
    desktop.load_scene(tmp_path / "scene.mrb")
    assert node.GetCurrentLayoutDescription() == four_up, "a saved scene needs nothing of this module"


def test_marking_stays_on_for_several_and_undo_goes_back_through_every_edit(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    states = [rows(panel)]

    def done():
        assert rows(panel) != states[-1]
        states.append(rows(panel))

    desktop.press("Shift+N")
    for ras in (SOLID, CALCIFIED, SPICULATED):
        desktop.click_at(ras)
        done()
    desktop.press("Esc")
    desktop.click_at(PART_SOLID)
    desktop.click_cell(panel.table, 0)
    assert views_show_the_axes_of(selected(panel))
    start, end = slicer.util.arrayFromMarkupsControlPoints(panel.logic.current.overlay.markups["long_mm"])
    desktop.drag(end, start + 1.4 * (end - start))
    done()
    for key in ("6", "Shift+C"):
        desktop.press(key)
        done()
    desktop.click(panel.toolbar.deleteButton)
    done()
    for key, before in zip(["Ctrl+Z", *"U" * 9], reversed(states[:-1])):
        desktop.press(key)
        assert rows(panel) == before
    assert not panel.toolbar.undoButton.enabled


def test_names_stand_clear_of_their_nodules_and_zooming_out_keeps_the_slice(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SPICULATED)
    desktop.press("Z")
    nodule, current = selected(panel), panel.logic.current
    assert views_show_the_axes_of(nodule)
    assert not current.stored.pointsNode.GetDisplayNode().GetPointLabelsVisibility()
    for color in ("Red", "Green", "Yellow"):
        view = slicer.app.layoutManager().sliceWidget(color).mrmlSliceNode()
        names = current.labels.nodes[view]
        ras = np.array(names.GetNthControlPointPosition(0))
        slice_to_ras = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        right, up, depth = (ras - slice_to_ras[:3, 3]) @ slice_to_ras[:3, :3]
        assert names.GetNthControlPointLabel(0) == "N1" and right > 0 and up > 0 and abs(depth) < 0.1
        assert not nodule.covers(tuple(ras * (-1, -1, 1)))
    red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    for offset_mm, count in ((30, 0), (5, 1)):
        red.SetSliceOffset(SPICULATED[2] + offset_mm)
        assert current.labels.nodes[red].GetNumberOfControlPoints() == count, "a name is on its nodule's slices only"
    before = axial_offset()
    desktop.press("Z")
    assert min(red.GetFieldOfView()[:2]) > 200 and abs(axial_offset() - before) < 0.01
