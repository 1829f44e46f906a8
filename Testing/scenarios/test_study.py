"""An observer study from the case list to the report."""

import slicer

from scenarios.support import axial_offset, open_panel, unfold
from study_samples import write_list


def test_a_study_is_set_up_read_with_the_keys_and_analysed(desktop, tmp_path):
    open_panel(desktop)
    module = slicer.util.getModuleWidget("NoduleTypeClassifier").panel
    tab_bar = module.tabs.tabBar()
    desktop.click(tab_bar, tab_bar.tabRect(1).center())
    study = module.study
    unfold(desktop, study.sections[0])
    desktop.type(study.setupForm.listField.edit, str(write_list(tmp_path, (1, 1, 1))))
    desktop.click(study.setupForm.createButton)
    desktop.wait_until(lambda: study.jobs.bar.job is None)
    assert "3 cases" in study.setupForm.notice.text
    desktop.click(study.exportForm.exportButton)
    desktop.wait_until(lambda: study.jobs.bar.job is None)

    desktop.type(study.packField.edit, str(tmp_path / "pack"))
    desktop.type(study.nameEdit, "Reader A")
    desktop.press("Return")
    view = study.readingView
    for number, answer in enumerate(("1", view.questionView.editors[0].buttons["solid"], "3"), 1):
        assert view.heading.text == f"Case {number} of 3"
        before = axial_offset()
        desktop.press("Up")
        assert axial_offset() != before, "the arrow keys scroll, without a click in the view"
        desktop.wait(600)  # a quicker answer is taken for a double press
        desktop.press(answer) if isinstance(answer, str) else desktop.click(answer)
    assert view.heading.text == "Finished"

    desktop.click(view.closeButton)
    unfold(desktop, study.sections[2])
    desktop.dialogs.answer(tmp_path / "pack")
    desktop.click(study.reportForm.answersList.addButton)
    desktop.wait_until(lambda: study.reportForm.answersList.paths)
    desktop.click(study.reportForm.writeButton)
    desktop.wait_until(lambda: study.reportForm.openButton.enabled)
    assert "reader–reference" in study.reportForm.figuresLabel.text
    assert list((tmp_path / "study").rglob("*.html"))
