"""Find nodules: the search, the proposals, and where each nodule is."""

import numpy as np
import slicer

from noduletype.case import Decision
from scenarios.support import (
    CALCIFIED,
    NON_SOLID,
    PART_SOLID,
    PERIFISSURAL,
    SOLID,
    SPICULATED,
    axial_offset,
    beside,
    load_phantom,
    mark,
    open_panel,
    rows,
    selected,
    unfold,
)


def ras_of(nodule):
    return np.multiply(nodule.center_lps, (-1, -1, 1))


def test_proposals_are_accepted_rejected_and_undone_by_key_and_survive_saving(desktop, tmp_path):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    desktop.click(panel.toolbar.findButton)
    desktop.wait_until(lambda: panel.proposals.visible)
    current = panel.logic.current
    waiting = current.proposals.waiting

    def proposals_at(ras):
        return [nodule.name for nodule in waiting if np.linalg.norm(ras_of(nodule) - ras) < 5]

    assert [len(proposals_at(ras)) for ras in (NON_SOLID, PART_SOLID, CALCIFIED, PERIFISSURAL, SPICULATED)] == [1] * 5
    assert proposals_at(SOLID) == [], "the reader's own nodule is not proposed again"
    assert {*proposals_at(SPICULATED), *proposals_at(PART_SOLID)} <= {"P1", "P2", "P3"}
    assert (selected(panel).name, len(rows(panel)), panel.outlook.deciding.name) == ("P1", 1, "N1")
    assert "4B" not in current.reportText("lung_rads"), "proposals do not enter the advice"

    desktop.press("A")
    assert ([row[0] for row in rows(panel)], selected(panel).name) == (["N1", "N2"], "P2")
    assert abs(axial_offset() - selected(panel).place.click_lps[2]) < 8
    desktop.press("X")
    assert (panel.table.rowCount, selected(panel).name) == (len(waiting), "P3")
    desktop.press("U")
    desktop.press("U")
    assert (len(rows(panel)), panel.table.rowCount, selected(panel).name) == (1, len(waiting) + 1, "P1")

    desktop.press("C")  # which accepts it too
    desktop.press("X")
    before = [(nodule.name, nodule.status) for nodule in current.record.nodules.values()], current.reportText()
    assert [status for _, status in before[0][:4]] == [*[Decision.ACCEPTED] * 2, Decision.REJECTED, Decision.PROPOSED]
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.close_scene()
    desktop.load_scene(tmp_path / "scene.mrb")
    current = panel.logic.current
    assert (
        [(nodule.name, nodule.status) for nodule in current.record.nodules.values()],
        current.reportText(),
    ) == before


def test_a_cancelled_search_leaves_the_scan_unsearched(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    panel.toolbar.findButton.click()
    panel.step()
    assert panel.status.jobBar.visible
    panel.status.jobBar.cancelButton.click()  # at once: a fast machine would finish before the mouse got there
    desktop.wait_until(lambda: panel.toolbar.findButton.enabled)
    assert (panel.logic.current.record.search, panel.proposals.visible) == (None, False)
    mark(desktop, SOLID)
    assert rows(panel)[0][1] == "Solid"


def test_a_second_click_on_a_nodule_selects_it(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    for ras in (SPICULATED, SOLID, beside(SPICULATED, 6)):
        mark(desktop, ras)
    assert ([row[0] for row in rows(panel)], selected(panel).name) == (["N1", "N2"], "N1")
    mark(desktop, CALCIFIED)
    assert selected(panel).name == "N3"


def test_the_lobe_is_the_models_until_confirmed_and_the_wrong_side_is_queried(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    card = panel.review.card
    mark(desktop, SOLID)
    assert card.location.label.text == "Right lower lobe, by the model"
    desktop.click(card.location.buttons[0])
    assert card.location.label.text == "Right lower lobe"
    unfold(desktop, panel.review.folds["nodule"])
    desktop.choose(panel.review.noduleForm.fields["lobe"], "Left lower")
    assert selected(panel).review.lobe_query and selected(panel).review.lobe_query in card.notice.text


def test_a_point_outside_the_body_is_no_nodule_and_says_why(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, (150, 115, 0))
    assert panel.review.card.title.text == "No nodule here"
    assert "outside the body" in panel.review.card.notice.text


def test_a_key_shows_a_thin_slab_mip(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    logic = slicer.app.layoutManager().sliceWidget("Red").sliceLogic()

    def solid_nodule_shows(distance_mm):
        logic.GetSliceNode().JumpSliceByOffsetting(*(SOLID + np.array([0, 0, distance_mm])))
        reslice = logic.GetBackgroundLayer().GetReslice()
        reslice.Update()
        x, y = np.linalg.solve(slicer.util.arrayFromVTKMatrix(logic.GetSliceNode().GetXYToRAS()), [*SOLID, 1])[:2]
        return reslice.GetOutput().GetScalarComponentAsDouble(round(x), round(y), 0, 0) > -200

    assert not solid_nodule_shows(6.5)
    desktop.press("M")
    assert solid_nodule_shows(6.5) and not solid_nodule_shows(11)
    mark(desktop, np.add(SOLID, (0, 0, 7)))
    assert abs(selected(panel).place.click_lps[2] - SOLID[2]) < 4, "the click goes to the depth of what it hits"
    desktop.press("M")
    assert not solid_nodule_shows(6.5)
