"""Every way of saving keeps the reader's work, and takes nothing from another scene's files."""

import contextlib
from pathlib import Path

import numpy as np
import slicer

from noduletype.case import Case
from noduletype.report import report_text
from scenarios.support import (
    CALCIFIED,
    SOLID,
    SPICULATED,
    beside,
    load_phantom,
    mark,
    open_panel,
    rows,
    selected,
    unfold,
)

FROZEN = Path(__file__).resolve().parents[1] / "frozen"


def read_and_edit(desktop, panel, ras):
    """Mark a nodule, overrule its type, drag its long axis and erase part of another's outline."""
    mark(desktop, CALCIFIED)
    unfold(desktop, panel.review.folds["size"])
    desktop.click(panel.review.sizes.outlineButton)
    desktop.paint(beside(CALCIFIED, 3), 6, erase=True)
    desktop.open_module()
    assert selected(panel).reader_outline is not None
    slicer.util.resetSliceViews()
    mark(desktop, ras)
    desktop.press("6")
    desktop.click(panel.review.sizes.axesButton)
    start, end = slicer.util.arrayFromMarkupsControlPoints(panel.logic.current.overlay.markups["long_mm"])
    desktop.drag(end, start + 1.3 * (end - start))
    assert abs(selected(panel).review.typed["long_mm"] - 1.3 * np.linalg.norm(end - start)) < 0.6


def state(panel):
    current = panel.logic.current
    points = slicer.util.arrayFromMarkupsControlPoints(current.stored.pointsNode).round(2).tolist()
    drawn_mm = round(current.overlay.markups["long_mm"].GetLineLengthWorld(), 2)
    volumes = [nodule.review.size.volume_mm3 for nodule in current.record.accepted]
    return rows(panel), panel.review.card.sizeLabel.text, current.reportText(), points, drawn_mm, volumes


def reopen(desktop, path):
    desktop.close_scene()
    desktop.load_scene(path)


def test_a_bundle_keeps_the_readers_edits(desktop, tmp_path):
    load_phantom(desktop)
    panel = open_panel(desktop)
    read_and_edit(desktop, panel, SOLID)
    before = state(panel)
    desktop.save_scene(tmp_path / "scene.mrb")
    reopen(desktop, tmp_path / "scene.mrb")
    assert state(panel) == before


def test_two_patients_saved_in_one_folder_keep_their_own_results(desktop, tmp_path):
    panel, saved = open_panel(desktop), {}
    for name, ras in (("first", SOLID), ("second", SPICULATED)):
        desktop.close_scene()
        volume = load_phantom(desktop, "2 CT")  # so the point lists and tables get the same file names
        read_and_edit(desktop, panel, ras)
        volume.SetName(f"CT of the {name}")
        saved[name] = state(panel)
        desktop.save_scene(tmp_path / f"{name}.mrml")
    assert not list(tmp_path.rglob("Selected nodule*")), "what is only drawn is not saved"
    for name, before in saved.items():
        reopen(desktop, tmp_path / f"{name}.mrml")
        assert state(panel) == before


def test_files_that_were_unticked_in_save_cost_nothing(desktop, tmp_path):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SPICULATED)
    desktop.save_scene(tmp_path / "scene.mrml")
    desktop.click(panel.toolbar.deleteButton)
    read_and_edit(desktop, panel, SOLID)
    before = state(panel)
    desktop.save_scene(tmp_path / "scene.mrml", untick=("nodule",))
    reopen(desktop, tmp_path / "scene.mrml")
    assert state(panel) == before

    (tmp_path / "Chest nodules.mrk.json").unlink()
    with desktop.expected_failures(), contextlib.suppress(RuntimeError):  # Slicer reports the missing file
        reopen(desktop, tmp_path / "scene.mrml")
    assert state(panel) == before


def test_a_scene_of_release_0_2_0_opens_whole_and_the_place_button_works(desktop):
    desktop.load_scene(FROZEN / "scene-0.2.0.mrb")
    panel = open_panel(desktop)
    assert [row[0] for row in rows(panel)] == ["Colleague-1", "N1", "Félix 肺"]
    names = [node.GetName() for node in slicer.util.getNodesByClass("vtkMRMLMarkupsNode") if node.GetSaveWithScene()]
    assert sorted(names) == ["Balls nodules", "Colleague"]
    desktop.press_place_button()
    desktop.click_at((28, -20, 0))
    assert len(rows(panel)) == 4


def test_a_report_saved_without_a_suffix_gets_one(desktop, tmp_path):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    exports = panel.review.exports
    for button, name in (
        (exports.reportButton, "rep"),
        (exports.csvButton, "nodules 1.2"),
        (exports.csvButton, "A.CSV"),
        (exports.caseButton, "case"),
    ):
        desktop.dialogs.answer(tmp_path / name)
        desktop.click(button)
        desktop.wait_until(lambda name=name: name in exports.notice.text)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["A.CSV", "case.json", "nodules 1.2.csv", "rep.html"]
    (record,) = Case.load(tmp_path / "case.json").scans
    assert report_text(record.reviews, record.facts) == panel.logic.current.reportText()


def test_a_scene_added_to_another_keeps_its_clicked_nodules(desktop, tmp_path):
    load_phantom(desktop, "Saved")
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.close_scene()
    load_phantom(desktop, "Already there")
    desktop.load_scene(tmp_path / "scene.mrb")
    desktop.choose(panel.toolbar.volumes.box, "Saved")
    unfold(desktop, panel.optionsFold)
    desktop.click(panel.options.againButton)
    desktop.wait_until(lambda: not selected(panel).is_pending)
    assert [row[:2] for row in rows(panel)] == [["N1", "Solid"]]
