"""A study with the organiser's own questions, practice and a caliper, on the chest phantom."""

import numpy as np
import slicer

from noduletype.base.geometry import swap_ras_lps
from noduletype.io.images import write_scan
from noduletype.phantom.nodules import NODULES
from noduletype.study.definition import Study
from scenarios.support import axial_offset, open_panel, phantom_scan, unfold
from study_samples import write_rows


def write_phantom_list(folder, header):
    write_scan(folder / "chest.nrrd", phantom_scan(), compress=False)
    rows = [("chest.nrrd", *swap_ras_lps(nodule.center_lps), nodule.type) for nodule in NODULES[::2]]
    return write_rows(folder / "list.csv", [("image", *header, "type"), *rows])


def run_job(desktop, study, button):
    desktop.click(button)
    desktop.wait_until(lambda: study.jobs.bar.job is None, timeout_s=300)


def press(desktop, *keys):
    desktop.wait(600)  # a quicker answer is taken for a double press
    for key in keys:
        desktop.press(key)


def design_and_export(desktop, study, folder):
    form, questions = study.setupForm, study.setupForm.questionForm
    unfold(desktop, study.sections[0])
    desktop.type(form.listField.edit, str(write_phantom_list(folder, "xyz")))
    desktop.type(form.practiceBox, "1")
    desktop.choose(form.modeBox, "Sequential: after answering")
    for entry in ("Your own choice", "Probability", "Diameter"):
        desktop.choose(questions.addBox, entry)
    desktop.type(questions.cards[1].nameEdit, "pleura")
    desktop.type(questions.cards[1].optionsEdit, "no | yes")
    desktop.click(questions.cards[1].requiredCheck)
    desktop.type(form.instructionsEdit, "Scroll through each nodule.")
    run_job(desktop, study, form.createButton)
    assert "RAS and LPS look swapped" in form.notice.text and desktop.panel_fits
    write_phantom_list(folder, "ras")
    run_job(desktop, study, form.createButton)
    assert "2 cases" in form.notice.text
    run_job(desktop, study, study.exportForm.exportButton)
    assert "cropped to the chest" in study.exportForm.notice.text


def test_own_questions_are_designed_and_answered_with_keys_and_caliper(desktop, tmp_path):
    open_panel(desktop)
    module = slicer.util.getModuleWidget("NoduleTypeClassifier").panel
    desktop.click(module.tabs.tabBar(), module.tabs.tabBar().tabRect(1).center())
    study = module.study
    design_and_export(desktop, study, tmp_path)
    desktop.type(study.packField.edit, str(tmp_path / "pack"))
    desktop.type(study.nameEdit, "Reader A")
    desktop.press("Return")
    view = study.readingView
    assert view.heading.text == "Instructions"
    press(desktop, "Return")
    press(desktop, "1", "Return", "4", "0", "Return", "7", "Return")
    assert view.suggestionCard.visible and not view.feedback.visible
    press(desktop, "N")
    assert view.heading.text == "Practice 1 of 1" and view.feedback.visible
    press(desktop, "N")

    press(desktop, "3", "2")
    desktop.click(view.questionView.editors[2].slider)
    desktop.press("Return")
    before = axial_offset()
    desktop.press("Up")
    assert axial_offset() != before, "the arrow keys scroll while the caliper waits"
    center = np.array(swap_ras_lps(view.session.reading.case.point_lps))
    left, right, further = (np.add(center, (x, 0, 0)) for x in (-5, 5, 9))
    desktop.click_at(left)
    desktop.click_at(right)
    assert abs(view.session.sheet.value - 10) < 0.5
    desktop.drag(right, further)
    press(desktop, "Return")
    press(desktop, "6", "N")
    first, revised = view.session.reading.file.answers()[2:]
    assert (first.values["type"], first.values["pleura"], first.model_seen) == ("part-solid", "yes", False)
    assert abs(first.values["diameter"] - 14) < 0.5 and abs(first.values["probability"] - 50) <= 1
    assert (revised.values, revised.calipers) == ({**first.values, "type": "spiculated"}, first.calipers)
    assert view.heading.text == "Case 2 of 2" and desktop.panel_fits
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")) == 1

    desktop.click(view.closeButton)
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    assert len(Study.load(tmp_path / "study").questions) == 4
