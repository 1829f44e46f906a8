"""Proposals and lobe segmentations in the logic, on a stand-in for the networks."""

import numpy as np
import pytest
import slicer

from module.panel_support import LARGE, LUNG, MEDIUM, SMALL, add_balls, mark, open_panel
from noduletype.base.geometry import grid_to_lps
from noduletype.case import Decision
from noduletype.location import Lobe
from NoduleTypeClassifierLib.scene.lobes import lobeNamed
from NoduleTypeClassifierLib.scene.volumes import showVolume
from scenarios.support import status_in

TOTAL_SEGMENTATOR = {
    "superior lobe of right lung": Lobe.RIGHT_UPPER,
    "middle lobe of right lung": Lobe.RIGHT_MIDDLE,
    "inferior lobe of right lung": Lobe.RIGHT_LOWER,
    "superior lobe of left lung": Lobe.LEFT_UPPER,
    "inferior lobe of left lung": Lobe.LEFT_LOWER,
}


@pytest.fixture
def panel(desktop, model):
    showVolume(add_balls())
    return open_panel(desktop, model)


def search(desktop, panel):
    desktop.press("D")
    desktop.wait_until(lambda: panel.logic.job is None)
    return panel.logic.current


def test_the_most_urgent_proposal_comes_first_and_a_doubtful_one_last(desktop, panel):
    waiting = search(desktop, panel).proposals.waiting
    assert [nodule.place.click_lps for nodule in waiting] == [LARGE, MEDIUM, SMALL, LUNG]
    assert status_in(panel.table, 3) == "Doubtful"


def test_a_second_search_proposes_nothing_that_was_decided(desktop, panel):
    current = search(desktop, panel)
    for key in "AXXX":
        desktop.press(key)
    assert search(desktop, panel).proposals.waiting == []
    assert len(current.record.nodules) == 4


def test_a_click_on_a_proposal_accepts_it(desktop, panel):
    current = search(desktop, panel)
    desktop.press("Z")
    mark(desktop, MEDIUM)
    assert (current.selected.status, current.selected.detection, len(current.record.nodules)) == (
        Decision.ACCEPTED,
        0.7,
        4,
    )


def test_after_every_proposal_is_rejected_there_is_still_a_report(desktop, panel):
    current = search(desktop, panel)
    unreviewed = current.reportText()
    for _ in range(4):
        desktop.press("X")
    desktop.click(panel.review.exports.copyButton)
    assert desktop.clipboard == current.reportText() != unreviewed
    assert "No lung nodule." in desktop.clipboard and "No lung nodule." not in unreviewed
    desktop.press("U")
    assert current.selected.name == "P4"


def test_undo_takes_back_the_type_that_accepted_a_proposal_and_a_deletion(desktop, panel):
    current = search(desktop, panel)
    for key in "4UA":
        desktop.press(key)
    (accepted,) = current.record.accepted
    assert not accepted.review.confirmed
    desktop.click_cell(panel.table, 0)
    desktop.press("6")
    desktop.click(panel.toolbar.deleteButton)
    desktop.press("U")
    assert [(each.id, each.name, each.review.type.value) for each in current.record.accepted] == [
        (accepted.id, accepted.name, "spiculated")
    ]


def test_the_end_of_a_search_leaves_the_reader_at_their_nodule_also_after_a_rename(desktop, panel):
    mark(desktop, SMALL)
    current, nodule = panel.logic.current, panel.logic.current.selected
    panel.logic.findNodules()
    assert current.selected is None
    current.select(nodule.id)
    panel.logic.volumeNode.SetName("Renamed")
    desktop.wait_until(lambda: panel.logic.job is None)
    assert (current.selected.id, len(current.proposals.waiting)) == (nodule.id, 3)


def test_proposals_follow_the_volumes_transform(desktop, panel):
    current = search(desktop, panel)
    desktop.press("X")
    shift = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    shift.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(grid_to_lps((0, 0, 30), 1.0)))
    panel.logic.volumeNode.SetAndObserveTransformNodeID(shift.GetID())
    panel.logic.update()
    assert [nodule.status for nodule in current.record.nodules.values()] == [
        Decision.REJECTED,
        *[Decision.PROPOSED] * 3,
    ]
    assert current.proposals.waiting[0].center_lps == pytest.approx(np.add(MEDIUM, (0, 0, 30)), abs=0.3)


def test_a_search_does_not_count_for_other_voxels(desktop, panel):
    current = search(desktop, panel)
    slicer.util.updateVolumeFromArray(
        panel.logic.volumeNode, slicer.util.arrayFromVolume(panel.logic.volumeNode)[::-1].copy()
    )
    desktop.settle()
    assert (current.record.search, current.record.nodules, panel.proposals.visible) == (None, {}, False)


@pytest.mark.parametrize(
    ("name", "lobe"),
    [
        *TOTAL_SEGMENTATOR.items(),
        ("lung_upper_lobe_left", Lobe.LEFT_UPPER),
        ("Right Lower Lobe", Lobe.RIGHT_LOWER),
        ("Middle lobe", Lobe.RIGHT_MIDDLE),
        ("LLL", Lobe.LEFT_LOWER),
        ("right upper lobe nodule", None),
        ("left middle lobe", None),
        ("left lung", None),
        ("right lobe of liver", None),
        ("", None),
    ],
)
def test_the_names_of_lobes(name, lobe):
    assert lobeNamed(name) is lobe


def add_lobes(volume):
    """Five slabs across the volume's rows. LARGE lies in the fourth."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for index, name in enumerate(TOTAL_SEGMENTATOR):
        mask = np.zeros(slicer.util.arrayFromVolume(volume).shape, np.uint8)
        mask[:, 24 * index : 24 * (index + 1)] = 1
        slicer.util.updateSegmentBinaryLabelmapFromArray(
            mask, node, node.GetSegmentation().AddEmptySegment("", name), volume
        )


def test_this_scans_lobe_segmentation_is_used_and_another_scans_is_not(desktop, panel):
    mark(desktop, LARGE)
    add_lobes(add_balls("Other"))
    desktop.settle()
    assert panel.logic.current.selected.review.finding.location is None
    add_lobes(panel.logic.volumeNode)
    desktop.settle()
    assert panel.logic.current.selected.review.values["lobe"] is Lobe.LEFT_UPPER
