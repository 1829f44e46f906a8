"""The Classify tab through the mouse and the keyboard, on a stand-in for the network."""

import re

import numpy as np
import pytest
import qt
import slicer
from PySide6 import QtWidgets

from harness import unwrap
from module.panel_support import (
    LARGE,
    LUNG,
    MEDIUM,
    SCORE_NAME,
    SMALL,
    add_balls,
    mark,
    odds,
    open_panel,
    ras,
)
from noduletype.nodule_type import NoduleType
from NoduleTypeClassifierLib import module_panel
from NoduleTypeClassifierLib.scene.volumes import showVolume
from NoduleTypeClassifierLib.widgets.style import pixmapFromArray
from scenarios.support import rows


@pytest.fixture
def panel(desktop, model):
    showVolume(add_balls())
    return open_panel(desktop, model)


def cells(panel, row):
    return rows(panel)[row]


def unfolded(desktop, panel, key):
    panel.review.folds[key].collapsed = False
    desktop.settle()


def enter(desktop, form, name, text):
    desktop.type(form.fields[name], text)
    desktop.press("Return")


def slice_offset(view):
    return slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode().GetSliceOffset()


def test_a_click_in_a_slice_view_leads_to_type_size_score_bars_and_advice(desktop, panel, model):
    desktop.click(panel.toolbar.markButton)
    desktop.hover_at(ras(LARGE))
    assert panel.toolbar.markButton.checked
    assert not model.clicks
    desktop.click_at(ras(MEDIUM, by=(2, 0, 0)))

    card = panel.review.card
    assert (len(model.clicks), card.title.text, panel.toolbar.markButton.checked) == (1, "Solid", False)
    assert [bar.value for bar in card.bars.bars.values()] == [900, 20, 20, 20, 20, 20]
    assert float(card.sizeLabel.text.split()[0]) == pytest.approx(9, abs=0.7)
    assert card.scoreLabel.text.startswith(SCORE_NAME)
    assert "provisional" in panel.review.advice.heading.text
    assert panel.logic.current.overlay.markups["center"].GetNthControlPointPosition(0) == pytest.approx(
        ras(MEDIUM), abs=0.3
    )


def test_escape_ends_placing(desktop, panel):
    desktop.press("N")
    desktop.hover_at(ras(MEDIUM))
    desktop.press("Esc")
    desktop.click_at(ras(MEDIUM))
    assert panel.table.rowCount == 0


def test_the_slider_shows_each_rotations_own_views_and_probabilities(desktop, panel, model):
    model.changes = {"fissure_normal_lps": (0.0, 0.0, 1.0)}
    mark(desktop, MEDIUM)
    evidence = panel.pane.views
    upright = unwrap(evidence.picture).grab().toImage()
    evidence.slider.value = 1
    assert evidence.bars.values[NoduleType.SPICULATED].text == "60%"
    assert unwrap(evidence.picture).grab().toImage() != upright
    assert evidence.picture.rowCaptions == ["10 mm", "20 mm", "40 mm"]
    desktop.click(evidence.fissureButton)
    assert evidence.picture.columnCaptions == ["Fissure, edge-on"]
    model.changes = {}
    mark(desktop, LARGE)
    assert (evidence.slider.value, evidence.fissureButton.visible, len(evidence.picture.pixmaps)) == (0, False, 3)


def test_a_picture_keeps_its_first_row_on_top(desktop):
    image = unwrap(pixmapFromArray(np.array([[255, 0, 0], [0, 0, 0]], np.uint8))).toImage()
    assert (image.width(), image.pixelColor(0, 0).red(), image.pixelColor(0, 1).red()) == (3, 255, 0)


def test_a_close_call_and_cautions_show(desktop, panel, model):
    model.changes = {"probabilities": odds(part_solid=0.48, non_solid=0.41), "cautions": ("Thick slices.",)}
    mark(desktop, MEDIUM)
    card = panel.review.card
    assert (card.title.text, cells(panel, 0)[3]) == ("Part-solid or non-solid?", "Close call")
    assert card.notice.text == "Thick slices."
    assert "check its line" in card.sizeLabel.text


def test_no_nodule_shows_no_type_until_the_reader_insists(desktop, panel):
    mark(desktop, LUNG)
    review = panel.review
    desktop.press("C")
    assert review.card.title.text == "No nodule here"
    assert not any(part.visible for part in (review.card.bars, panel.pane.views.bars, review.advice.summary))
    desktop.click(review.card.insistButton)
    assert (review.card.title.text, review.card.bars.visible) == ("Solid", True)
    assert "insisted" in review.card.notice.text


def test_a_benign_type_lightens_the_advice_only_after_the_key_that_confirms_it(desktop, panel, model):
    model.changes = {"probabilities": odds(calcified=0.99)}
    mark(desktop, LARGE)
    advice = panel.review.advice
    desktop.choose(advice.guidelineBox, "Lung-RADS v2022")
    assert "Category 4B" in advice.summary.text
    assert "Category 1" in advice.doubts.text
    desktop.press("C")
    assert advice.summary.text.startswith("Category 1")
    assert "provisional" not in advice.heading.text


def test_overruling_keeps_both_answers_and_can_be_taken_back(desktop, panel):
    mark(desktop, MEDIUM)
    card = panel.review.card
    desktop.press("6")
    assert (card.title.text, cells(panel, 0)[3]) == ("Spiculated", "Overruled")
    assert "the model said solid, 90%" in card.subtitle.text
    desktop.choose(card.typeBox, card.typeBox.itemText(0))
    assert (card.title.text, cells(panel, 0)[3]) == ("Solid", "Provisional")


def test_selecting_jumps_deleting_removes_and_the_scan_follows_the_worst(desktop, panel):
    for point in (SMALL, LARGE, MEDIUM):
        mark(desktop, point)
    assert panel.review.advice.grounds.text.startswith("Follows N2")
    desktop.click_cell(panel.table, 0)
    assert (slice_offset("Red"), panel.review.card.subtitle.text[:2]) == (pytest.approx(SMALL[2], abs=0.6), "N1")
    desktop.click_cell(panel.table, 1)
    desktop.press("Del")
    assert [cells(panel, row)[0] for row in range(panel.table.rowCount)] == ["N1", "N3"]
    assert panel.review.advice.grounds.text.startswith("Follows N3")


def test_clicking_a_point_selects_its_nodule_and_analyses_nothing(desktop, panel, model):
    for point in (MEDIUM, LARGE):
        mark(desktop, point)
    desktop.click_at(ras(MEDIUM))
    assert (panel.table.currentRow(), len(model.clicks)) == (0, 2)
    panel.logic.current.stored.pointsNode.SetNthControlPointPosition(0, ras(SMALL))
    desktop.settle()
    assert len(model.clicks) == 3, "the click must not count as a drag that never ended"


def test_a_drag_is_analysed_once_where_it_ends(desktop, panel, model):
    mark(desktop, MEDIUM)
    desktop.drag(ras(MEDIUM), ras(LARGE), steps=6)
    assert np.allclose(model.clicks, [MEDIUM, LARGE], atol=1)
    assert float(cells(panel, 0)[2].split("×")[0]) == pytest.approx(18, abs=0.7)


def test_dragging_an_axis_or_typing_a_size_updates_all_that_depends_on_it(desktop, panel, model):
    mark(desktop, MEDIUM)
    review, line = panel.review, panel.logic.current.overlay.markups["long_mm"]
    unfolded(desktop, panel, "size")
    desktop.click(review.sizes.axesButton)
    score = review.card.scoreLabel.text
    start, end = slicer.util.arrayFromMarkupsControlPoints(line)
    desktop.drag(end, start + 2 * (end - start))
    assert float(review.sizes.form.fields["long_mm"].text) == pytest.approx(2 * np.linalg.norm(end - start), abs=0.6)
    assert review.card.scoreLabel.text != score

    enter(desktop, review.sizes.form, "long_mm", "4,5")
    assert (line.GetLineLengthWorld(), cells(panel, 0)[2]) == (pytest.approx(4.5), "4.5×4.5")
    assert review.card.scoreLabel.text.startswith("No score")
    assert "< 6 mm" in review.advice.grounds.text
    assert (len(model.clicks), cells(panel, 0)[3]) == (1, "Provisional"), "digits in a field are no type keys"


def test_a_bad_value_is_refused_by_its_field_and_changes_nothing(desktop, panel):
    mark(desktop, MEDIUM)
    unfolded(desktop, panel, "patient")
    form = panel.review.patientForm
    enter(desktop, form, "age", "64")
    enter(desktop, form, "age", "640")
    assert "120" in form.notice.text
    assert (form.fields["age"].text, panel.logic.current.record.facts["age"]) == ("64", 64)


def test_facts_that_contradict_each_other_are_named_in_place_of_advice(desktop, panel):
    mark(desktop, MEDIUM)
    unfolded(desktop, panel, "earlier")
    desktop.choose(panel.review.earlierForm.fields["new"], "Yes")
    enter(desktop, panel.review.earlierForm, "earlier_long_mm", "5")
    assert not panel.review.advice.summary.visible
    assert "cannot have an earlier size" in panel.review.advice.doubts.text
    desktop.click(panel.review.exports.copyButton)
    assert "cannot have an earlier size" in panel.review.exports.notice.text
    table = panel.logic.current.stored.table.node
    status, message = (table.GetCellText(0, table.GetColumnIndex(name)) for name in ("status", "message"))
    assert (status, "cannot have an earlier size" in message) == ("no advice", True)


def test_text_still_being_typed_never_goes_to_another_nodule(desktop, panel):
    mark(desktop, SMALL)
    mark(desktop, LARGE)
    unfolded(desktop, panel, "size")
    desktop.type(panel.review.sizes.form.fields["long_mm"], "21")
    panel.logic.current.select(next(iter(panel.logic.current.record.nodules)))  # by a route that leaves the focus
    desktop.settle()
    desktop.press("Return")
    assert not cells(panel, 0)[2].startswith("21.0")


def test_when_outlining_fails_the_type_stands_and_a_typed_size_gives_advice(desktop, panel, model):
    model.changes = {"size": None, "outline": None}
    mark(desktop, MEDIUM)
    assert panel.review.card.title.text == "Solid"
    enter(desktop, panel.review.sizes.form, "long_mm", "7")
    assert "6–8 mm" in panel.review.advice.grounds.text


def test_a_crash_in_the_model_is_shown_once_and_the_next_click_works(desktop, panel, model, caplog):
    model.changes = {"no_such_field": 1}
    mark(desktop, MEDIUM)
    assert len(caplog.records) == 1
    assert "The analysis failed" in panel.review.card.notice.text
    model.changes = {}
    mark(desktop, LARGE)
    assert panel.review.card.title.text == "Solid"


def test_without_torch_it_offers_to_install_it_and_works_from_typed_values(desktop, monkeypatch):
    monkeypatch.setattr(module_panel, "torchInstalled", lambda: False)
    showVolume(add_balls())
    panel = desktop.open_module().panel.classify
    assert panel.status.installer.visible
    mark(desktop, MEDIUM)
    desktop.press("1")
    enter(desktop, panel.review.sizes.form, "long_mm", "7")
    desktop.choose(panel.review.advice.guidelineBox, "Lung-RADS v2022")
    desktop.click(panel.review.exports.copyButton)
    assert "Category 3" in desktop.clipboard
    assert desktop.panel_fits


def test_a_click_rewrites_only_its_own_row_and_its_own_stored_record(desktop, panel):
    for name, value in {"count": 5, "setting": "screening"}.items():  # or a second nodule would change the first's row
        panel.logic.current.setValue(name, value)
    mark(desktop, LARGE)
    case = panel.logic.current.stored
    panel.table.item(0, 0).setText("untouched")
    case.table.node.SetCellText(0, 0, "untouched")
    case.node.SetParameter(f"nodule:{case.selected.id}", "untouched")
    first = case.selected.id
    mark(desktop, SMALL)
    assert {cells(panel, 0)[0], case.table.node.GetCellText(0, 0), case.node.GetParameter(f"nodule:{first}")} == {
        "untouched"
    }


def test_names_stay_text_in_labels_and_exports(desktop, panel, tmp_path):
    name = "<img src=x>" + "W" * 80
    mark(desktop, MEDIUM)
    panel.logic.current.stored.pointsNode.SetNthControlPointLabel(0, name)
    mark(desktop, SMALL)
    desktop.click_cell(panel.table, 0)
    labels = [label for label in unwrap(panel).findChildren(QtWidgets.QLabel) if name in label.text()]
    assert [label.textFormat().name for label in labels] == ["PlainText"] * 2
    assert desktop.panel_fits
    desktop.dialogs.answer(tmp_path / "report.html", tmp_path / "nodules.csv")
    desktop.click(panel.review.exports.reportButton)
    desktop.click(panel.review.exports.csvButton)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "data:image/" in page
    assert name in (tmp_path / "nodules.csv").read_text(encoding="utf-8")
    assert "Balls" not in page, "a volume's name can hold the patient's"


def test_edit_outline_opens_segment_editor_on_this_nodule(desktop, panel):
    mark(desktop, MEDIUM)
    unfolded(desktop, panel, "size")
    scan = panel.logic.current
    desktop.click(panel.review.sizes.outlineButton)
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert slicer.util.selectedModule() == "SegmentEditor"
    assert editor.GetSegmentationNode().GetSegmentation().GetSegment(editor.GetSelectedSegmentID()).GetName() == "N1"
    assert editor.GetSourceVolumeNode() is scan.stored.volumeNode


def test_keys_hide_the_marks_and_switch_the_window(desktop, panel):
    mark(desktop, MEDIUM)
    scan = panel.logic.current
    desktop.press("H")
    desktop.press("W")
    assert not scan.stored.pointsNode.GetDisplayVisibility()
    assert not scan.overlay.markups["long_mm"].GetDisplayVisibility()
    assert scan.stored.volumeNode.GetDisplayNode().GetLevel() == 40
    mark(desktop, LARGE)
    assert scan.overlay.markups["long_mm"].GetDisplayVisibility()


def test_every_control_has_a_tooltip_and_all_folds_fit_the_width(desktop, panel):
    mark(desktop, MEDIUM)
    for section in (*panel.review.folds.values(), panel.optionsFold):
        section.collapsed = False
    assert desktop.panel_fits
    kinds = (QtWidgets.QPushButton, QtWidgets.QCheckBox, QtWidgets.QLineEdit, QtWidgets.QSlider, QtWidgets.QComboBox)
    controls = [control for kind in kinds for control in unwrap(panel).findChildren(kind)]
    assert len(controls) > 40
    assert [control for control in controls if not (control.toolTip() or control.parent().toolTip())] == []


def test_text_follows_a_switch_of_theme(desktop, panel):
    mark(desktop, MEDIUM)
    desktop.set_theme("dark")
    for label in (panel.review.card.title, panel.review.advice.doubts):
        assert label.palette.color(qt.QPalette.WindowText).lightness() > 200


def test_the_arrow_keys_move_through_the_table(desktop, panel):
    for point in (SMALL, LARGE):
        mark(desktop, point)
    desktop.click_cell(panel.table, 1)
    desktop.press("Up")
    assert panel.logic.current.selected.review.name == "N1"


def test_the_tutorial_calls_controls_by_their_real_names_and_its_pictures_exist(pytestconfig):
    docs, module = pytestconfig.rootpath / "docs", pytestconfig.rootpath / "NoduleTypeClassifier"
    tutorial = (docs / "tutorial.md").read_text(encoding="utf-8")
    source = "".join(path.read_text(encoding="utf-8") for path in module.glob("NoduleTypeClassifierLib/*/*.py"))
    slicers_own = {"DICOM", "Sample Data", "File > Save Data", "Quantification > Nodule Type Classifier", "provisional"}
    assert [
        name for name in set(re.findall(r"\*\*(.+?)\*\*", tutorial)) - slicers_own if f'_("{name}' not in source
    ] == []
    assert [(docs / path).is_file() for path in re.findall(r"!\[.*\]\((.+)\)", tutorial)] == [True] * 6
