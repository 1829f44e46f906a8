"""Segment Editor and the outline: the user's own segments are theirs, and Undo stays within one nodule."""

import slicer

from scenarios.support import SOLID, SPICULATED, load_phantom, mark, open_panel, selected, unfold


def users_segments():
    """The voxel count of each segment in the scene."""
    return [
        int((slicer.util.arrayFromSegmentInternalBinaryLabelmap(node, segment_id) > 0).sum())
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        for segment_id in node.GetSegmentation().GetSegmentIDs()
    ]


def two_nodules(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    mark(desktop, SPICULATED)
    unfold(desktop, panel.review.folds["size"])
    return panel


def volumes_mm3(panel):
    return [nodule.review.size.volume_mm3 for nodule in panel.logic.current.record.accepted]


def test_segment_editor_opens_on_a_segmentation_of_the_users_own(desktop):
    panel = two_nodules(desktop)
    before = volumes_mm3(panel)
    desktop.select_module("SegmentEditor")
    desktop.add_segment()
    desktop.paint(SOLID, 12)  # far from the selected nodule
    (voxel_count,) = users_segments()
    desktop.open_module()
    desktop.click_cell(panel.table, 0)
    assert voxel_count > 0 and users_segments() == [voxel_count]
    assert volumes_mm3(panel) == before


def test_a_segment_added_while_editing_an_outline_is_kept_and_changes_no_size(desktop, tmp_path):
    panel = two_nodules(desktop)
    before = volumes_mm3(panel)
    desktop.click(panel.review.sizes.outlineButton)
    desktop.add_segment()
    desktop.paint(SPICULATED, 12)
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.open_module()
    desktop.click_cell(panel.table, 0)
    (voxel_count,) = users_segments()
    assert voxel_count > 0
    assert volumes_mm3(panel) == before

    desktop.close_scene()
    desktop.load_scene(tmp_path / "scene.mrb")
    assert users_segments() == [voxel_count]
    assert volumes_mm3(panel) == before


def test_undo_takes_back_this_nodules_edit_and_never_brings_back_anothers_outline(desktop):
    panel = two_nodules(desktop)
    solid_mm3, spiculated_mm3 = volumes_mm3(panel)
    desktop.click(panel.review.sizes.outlineButton)
    desktop.paint(SPICULATED, 10, erase=True)
    assert selected(panel).review.size.volume_mm3 < 0.95 * spiculated_mm3
    desktop.undo_in_segment_editor()
    assert abs(selected(panel).review.size.volume_mm3 - spiculated_mm3) < 1
    desktop.paint(SPICULATED, 10, erase=True)
    edited_mm3 = selected(panel).review.size.volume_mm3

    desktop.open_module()
    desktop.click_cell(panel.table, 0)
    desktop.click(panel.review.sizes.outlineButton)
    desktop.undo_in_segment_editor()
    assert volumes_mm3(panel) == [solid_mm3, edited_mm3]
    segmentation = panel.logic.current.outlineEdit.node.GetSegmentation()
    assert [segmentation.GetSegment(each).GetName() for each in segmentation.GetSegmentIDs()] == ["N1"]
