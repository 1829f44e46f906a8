"""docs/tutorial.md, step by step."""

import slicer

from NoduleTypeClassifierLib.classify.nodule_cells import CATEGORY
from scenarios.support import CALCIFIED, SOLID, axial_offset, beside, enter, mark, open_panel, rows, selected, unfold


def test_the_tutorial_can_be_followed(desktop, tmp_path):
    panel = open_panel(desktop)
    review = panel.review
    desktop.click(panel.phantomButton)
    desktop.click(panel.toolbar.markButton)
    desktop.click_at(beside(SOLID, 1.5))
    assert review.card.title.text == "Solid"
    assert "provisional" in review.advice.heading.text
    desktop.click(review.card.confirmButton)
    assert "provisional" not in review.advice.heading.text

    unfold(desktop, review.folds["size"])
    enter(desktop, review.sizes.form, "long_mm", "7,5")
    assert review.card.sizeLabel.text.startswith("7.5 ×")
    desktop.click(review.sizes.resetButton)
    assert abs(selected(panel).review.values["long_mm"] - 9) < 1.5

    desktop.choose(review.advice.guidelineBox, "Lung-RADS v2022")
    unfold(desktop, review.folds["patient"])
    assert review.patientForm.fields["setting"].currentText == "Screening"
    enter(desktop, review.patientForm, "age", "64")
    assert "Category 4A" in review.advice.summary.text

    mark(desktop, CALCIFIED)
    desktop.press("C")
    assert [panel.table.item(row, CATEGORY).text() for row in range(2)] == ["4A", "1"]
    assert review.advice.grounds.text.startswith("Follows N1")
    desktop.click_cell(panel.table, 0)
    assert abs(axial_offset() - SOLID[2]) < 3

    desktop.click(review.exports.copyButton)
    assert "Category 4A" in desktop.clipboard
    before = rows(panel)
    desktop.save_scene(tmp_path / "tutorial.mrb")
    desktop.close_scene()
    desktop.load_scene(tmp_path / "tutorial.mrb")
    assert rows(panel) == before
    assert slicer.util.getNodesByClass("vtkMRMLTableNode")[0].GetNumberOfRows() == 2
