"""The table, the questions, the setting, amber and Undo, on a stand-in for the network."""

import random

import pytest
import qt
import slicer

from module.panel_support import LARGE, LUNG, MEDIUM, SMALL, add_balls, odds, open_panel, ras
from noduletype.base.geometry import ViewSpec, grid_to_lps
from noduletype.finding import Finding
from noduletype.location import Lobe, Location, Side
from noduletype.nodule_type import TYPES
from NoduleTypeClassifierLib.classify.nodule_cells import CATEGORY, GROWTH, LOBE, NAME, SIZE, STATUS
from NoduleTypeClassifierLib.scene import points
from NoduleTypeClassifierLib.scene.volumes import showVolume
from NoduleTypeClassifierLib.widgets.style import Tone
from scenarios.support import question


@pytest.fixture
def panel(desktop, model):
    showVolume(add_balls())
    return open_panel(desktop, model)


def add(desktop, panel, *points_lps):
    nodules = [panel.logic.addNodule(point) for point in points_lps]
    desktop.settle()
    return nodules


def column(panel, place):
    return [panel.table.item(row, place).text() for row in range(panel.table.rowCount)]


def sort_by(desktop, panel, place):
    header = panel.table.horizontalHeader()
    desktop.click(header.viewport(), qt.QPoint(header.sectionViewportPosition(place) + 8, 8))


def test_the_table_has_lobe_category_and_growth_and_sorts_by_value(desktop, panel, model):
    model.changes = {"location": Location(Side.RIGHT, None, (Lobe.RIGHT_MIDDLE, Lobe.RIGHT_LOWER))}
    medium, large, _ = add(desktop, panel, MEDIUM, LARGE, SMALL)
    current = panel.logic.current
    current.setValue("lobe", "LUL", [large.id])
    current.setValue("earlier_volume_mm3", medium.review.values["volume_mm3"] / 2, [medium.id])
    current.setValue("new", "yes")
    desktop.choose(panel.review.advice.guidelineBox, "Lung-RADS v2022")
    assert column(panel, LOBE) == ["RML?", "LUL", "RML?"]
    assert column(panel, CATEGORY) == ["4B", "4B", "3"]
    assert column(panel, GROWTH) == ["+100%", "–", "New"]

    sort_by(desktop, panel, SIZE)
    assert (column(panel, NAME), panel.table.currentRow()) == (["N2", "N1", "N3"], 2)
    desktop.press("K")
    assert current.selected.name == "N1"
    sort_by(desktop, panel, GROWTH)
    assert column(panel, NAME) == ["N3", "N1", "N2"]
    sort_by(desktop, panel, GROWTH)
    assert column(panel, NAME) == ["N1", "N3", "N2"]


def test_the_setting_follows_the_guideline_and_passes_to_new_scans_only(desktop, panel, model):
    add(desktop, panel, MEDIUM)
    first = panel.logic.volumeNode
    panel.logic.setVolume(add_balls("Second"))
    desktop.settle()
    desktop.choose(panel.review.advice.guidelineBox, "Lung-RADS v2022")
    assert panel.review.advice.heading.text == "screening CT"
    panel.logic.setVolume(first)
    desktop.settle()
    assert "setting" not in panel.logic.current.record.facts

    desktop.quit()
    showVolume(add_balls("Next day"))
    panel = open_panel(desktop, model)
    assert (panel.logic.current.record.facts["setting"], panel.toolbar.undoButton.enabled) == ("screening", False)
    desktop.click(panel.review.folds["patient"])
    desktop.choose(panel.review.patientForm.fields["setting"], "Incidental")
    assert panel.review.advice.guidelineBox.currentText == "Fleischner 2017"


def test_the_count_is_taken_with_one_press_and_a_second_nodule_settles_single_or_multiple(desktop, panel):
    add(desktop, panel, MEDIUM)
    advice = panel.review.advice
    assert "If single" in advice.summary.text
    desktop.click(question(panel, "count").buttons[0])
    assert (panel.logic.current.record.facts["count"], "single solid" in advice.grounds.text) == (1, True)
    add(desktop, panel, SMALL)
    assert "multiple solid" in advice.grounds.text


def test_a_lone_nodule_is_confirmed_with_the_same_key_and_reported_as_solitary(desktop, panel, model):
    model.changes = {"location": Location(Side.LEFT, Lobe.LEFT_UPPER)}
    add(desktop, panel, MEDIUM)
    for key in ("Shift+C", "Shift+R"):
        desktop.press(key)
    assert "Applies if solitary, incidental" in desktop.clipboard
    assert "If single" not in desktop.clipboard and "Unconfirmed" not in desktop.clipboard
    assert "solitary" in panel.review.exports.notice.text


def test_five_reasons_and_each_nodules_own_views_are_shown(desktop, panel, model, monkeypatch):
    ratings = ["Ground-glass texture (1.8 of 5)", "Slight spiculation (2.3 of 5)", "Benign calcium possible"]
    monkeypatch.setattr(Finding, "reasons", [*ratings, "Core -620 HU", "On a fissure"])
    for point, fitted_mm in ((SMALL, 14.0), (LARGE, 32.0)):
        spec = ViewSpec((fitted_mm, 46.0), 48, 2, "spread", cubic=False, radius_mm=23.0)
        model.changes = {"view_spec": spec}
        add(desktop, panel, point)
        picture = panel.pane.views.picture
        assert [len(line) for line in picture.pixmaps] == [3, 3]
        assert picture.rowCaptions == [f"{fitted_mm:.0f} mm", "46 mm"]
    unbreakable = panel.review.card.reasons.text.split(" ")
    assert len(unbreakable) == 5 and unbreakable[-1].split() == ["On", "a", "fissure"]
    assert desktop.panel_fits


def test_one_press_answers_for_all_the_nodules_that_a_question_names(desktop, panel):
    add(desktop, panel, MEDIUM, LARGE, SMALL)
    desktop.click(question(panel, "setting").buttons[0])
    row = question(panel, "spiculated")
    assert row.label.text == "Spiculation: N2, N1?"
    desktop.click(row.buttons[1])
    assert [each.review.typed.get("spiculated") for each in panel.logic.current.record.accepted] == [False, False, None]
    assert not panel.review.advice.questions.visible


def test_amber_is_only_for_the_nodule_that_bears_on_the_scans_advice(desktop, panel, model):
    model.changes = {"probabilities": odds(calcified=0.99), "cautions": ("Thick slices.",)}
    add(desktop, panel, LARGE, SMALL)
    card, advice = panel.review.card, panel.review.advice
    assert (card.notice.text, card.notice.tone, advice.doubts.visible) == ("Thick slices.", Tone.QUIET, False)
    assert (column(panel, STATUS), "Could change with N1" in advice.grounds.text) == (["!", ""], True)
    desktop.press("J")
    assert card.notice.tone is advice.doubts.tone is Tone.CAUTION
    assert advice.doubts.text.startswith("Once the type is confirmed")


def test_confirm_all_keeps_the_readers_types_and_leaves_proposals_and_empty_points(desktop, panel, model):
    model.changes = {"location": Location(Side.LEFT, Lobe.LEFT_UPPER)}
    add(desktop, panel, LUNG, MEDIUM, LARGE)
    desktop.press("6")
    model.marks = {SMALL: 0.9}
    desktop.press("D")
    desktop.wait_until(lambda: panel.logic.job is None)
    desktop.click(panel.review.advice.confirmAllButton)
    reviews = [nodule.review for nodule in panel.logic.current.record.nodules.values()]
    assert [review.chosen_type for review in reviews] == [None, "solid", "spiculated", None]
    assert ["lobe" in review.typed for review in reviews] == [False, True, True, False]
    assert not panel.review.advice.confirmAllButton.visible


def state(current):
    nodules = [
        (each.id, each.name, each.status, each.review.values, each.review.confirmed, each.place.click_lps)
        for each in current.record.nodules.values()
    ]
    drawn = sorted((point.name, point.pointLps) for point in points.readPoints(current.stored.pointsNode).values())
    return nodules, dict(current.record.typed_facts), drawn


def test_any_run_of_edits_is_undone_step_by_step(desktop, panel):
    logic, current, rng = panel.logic, panel.logic.current, random.Random(3)
    add(desktop, panel, SMALL, MEDIUM)
    edits = [
        lambda: current.addPoint(LARGE),
        lambda: current.chooseType(rng.choice(TYPES)),
        lambda: current.setValue("long_mm", rng.randint(5, 25)),
        lambda: current.setValue("age", rng.randint(40, 80)),
        current.resetSize,
        current.confirmAll,
        current.deleteSelected,
        lambda: current.stored.pointsNode.RemoveNthControlPoint(0),
        lambda: current.stored.pointsNode.SetNthControlPointLabel(0, f"Renamed {rng.random()}"),
        lambda: current.stored.pointsNode.SetNthControlPointPosition(0, ras(rng.choice([SMALL, MEDIUM, LARGE]))),
    ]
    states = [state(current)]
    for edit in rng.sample(edits * 2, 2 * len(edits)):
        if nodules := current.record.accepted:
            current.select(rng.choice(nodules).id, jump=False)
        (edit if nodules else edits[0])()
        logic.update()
        if state(current) != states[-1]:
            states.append(state(current))
    assert len(states) > 12
    for before in reversed(states[:-1]):
        current.undo()
        logic.update()
        assert state(current) == before


def test_undo_after_a_transform_puts_the_nodule_back_on_its_anatomy(desktop, panel):
    add(desktop, panel, MEDIUM)
    desktop.press("6")
    desktop.click(panel.toolbar.deleteButton)
    shift = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    shift.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(grid_to_lps((0, 0, 30), 1.0)))
    panel.logic.volumeNode.SetAndObserveTransformNodeID(shift.GetID())
    desktop.settle()
    desktop.press("U")
    (nodule,) = panel.logic.current.record.accepted
    assert (nodule.review.type, nodule.center_lps[2]) == ("spiculated", pytest.approx(30, abs=0.3))
