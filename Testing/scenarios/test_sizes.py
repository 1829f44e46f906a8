"""The lines that the advice rests on: the solid part's, and axes that are not axial."""

import unittest

import numpy as np
import slicer

from NoduleTypeClassifierLib.scene.volumes import showVolume, volumeFromScan
from scenarios.support import PART_SOLID, load_phantom, mark, open_panel, selected, unfold
from shapes import balls_scan


def ends_ras(panel, name):
    return slicer.util.arrayFromMarkupsControlPoints(panel.logic.current.overlay.markups[name])


def test_dragging_the_solid_parts_line_changes_the_category(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, PART_SOLID)
    desktop.press("3")
    desktop.click(panel.review.card.solidButton)
    before = selected(panel).review
    start, end = ends_ras(panel, "solid_mm")
    assert abs(np.linalg.norm(end - start) - before.values["solid_mm"]) < 0.01
    overlay = panel.logic.current.overlay
    solid, whole = (
        np.reshape(node.GetPolyData().GetBounds(), (3, 2)) for node in (overlay.solidPartNode, overlay.outlineNode)
    )
    assert (whole[:, 0] < solid[:, 0]).all() and (solid[:, 1] < whole[:, 1]).all(), "it is outlined within the nodule"
    assert all((solid[:, 0] - 0.5 < tip).all() and (tip < solid[:, 1] + 0.5).all() for tip in (start, end))
    assert before.assess({}).advice["lung_rads"].category in ("4A", "4B")

    desktop.drag(end, start + (end - start) * 5 / np.linalg.norm(end - start))
    after = selected(panel).review
    assert abs(after.typed["solid_mm"] - 5) < 0.6
    assert after.values["long_mm"] == before.values["long_mm"]
    assert after.assess({}).advice["lung_rads"].category == "3"


def test_show_axes_turns_a_lone_axial_view_to_the_plane_of_a_tall_nodule(desktop):
    showVolume(volumeFromScan(balls_scan(((0, 0, -3), 10, 30), ((0, 0, 3), 10, 30), half_mm=40), "Tall"))
    panel = open_panel(desktop)
    mark(desktop, (0, 0, 0))
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    unfold(desktop, panel.review.folds["size"])
    desktop.click(panel.review.sizes.axesButton)
    review = selected(panel).review
    view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    if not view.IsMappedInLayout():
        raise unittest.SkipTest("only the real application tells which views are on the screen")
    try:
        assert review.larger_plane in panel.review.card.sizeLabel.text
        assert view.GetOrientation().lower() == review.larger_plane
        assert abs(np.linalg.norm(np.subtract(*ends_ras(panel, "long_mm"))) - review.values["long_mm"]) < 0.1
    finally:
        view.SetOrientation("Axial")
