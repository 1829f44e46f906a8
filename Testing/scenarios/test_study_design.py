"""Studies beyond the type: own questions with a caliper, a crossover, and a reader who is left out."""

import shutil
from pathlib import Path

import numpy as np
import slicer

from noduletype.base.geometry import swap_ras_lps
from noduletype.io.images import write_scan
from noduletype.phantom.nodules import NODULES
from noduletype.study.collect import collect_readers
from noduletype.study.definition import Study
from scenarios.support import axial_offset, open_panel, phantom_scan, unfold
from study_samples import write_rows

FROZEN = Path(__file__).resolve().parents[1] / "frozen"
LAYOUTS = slicer.vtkMRMLLayoutNode


def write_phantom_list(folder, header):
    write_scan(folder / "chest.nrrd", phantom_scan(), compress=False)
    rows = [("chest.nrrd", *swap_ras_lps(nodule.center_lps), nodule.type) for nodule in NODULES[::2]]
    return write_rows(folder / "list.csv", [("image", *header, "type"), *rows])


def open_study_tab(desktop):
    open_panel(desktop)
    module = slicer.util.getModuleWidget("NoduleTypeClassifier").panel
    desktop.click(module.tabs.tabBar(), module.tabs.tabBar().tabRect(1).center())
    return module.study


def start_reading(desktop, study, pack):
    desktop.type(study.packField.edit, str(pack))
    desktop.type(study.nameEdit, "Reader 1")
    desktop.press("Return")
    return study.readingView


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
    desktop.wait_until(lambda: not form.anywayButton.visibleRegion().isEmpty(), timeout_s=10)
    write_phantom_list(folder, "ras")
    run_job(desktop, study, form.createButton)
    assert "2 cases" in form.notice.text
    run_job(desktop, study, study.exportForm.exportButton)
    assert "cropped to the chest" in study.exportForm.notice.text


def test_own_questions_are_designed_and_answered_with_keys_and_caliper(desktop, tmp_path):
    study = open_study_tab(desktop)
    design_and_export(desktop, study, tmp_path)
    view = start_reading(desktop, study, tmp_path / "pack")
    assert view.heading.text == "Instructions"
    press(desktop, "Return")
    press(desktop, "1", "Return", "4", "0", "Return", "7", "Return")
    assert view.suggestionCard.visible and not view.feedback.visible
    assert view.readingLayout.isShown and "Ground glass only" in view.pane.definitions.text
    for layout, isBesideSlices in (
        (LAYOUTS.SlicerLayoutOneUpRedSliceView, False),
        (LAYOUTS.SlicerLayoutFourUpView, True),
    ):
        slicer.app.layoutManager().setLayout(layout)
        desktop.wait(100)
        assert view.suggestionCard.visible and view.isAncestorOf(view.pane) != isBesideSlices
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


def test_a_crossover_is_read_in_two_sessions_from_cubes(desktop, tmp_path):
    study = open_study_tab(desktop)
    form = study.setupForm
    unfold(desktop, study.sections[0])
    desktop.type(form.listField.edit, str(write_phantom_list(tmp_path, "ras")))
    desktop.choose(form.modeBox, "Crossover: in one of two sessions")
    desktop.type(form.washoutBox, "0")
    run_job(desktop, study, form.createButton)
    desktop.choose(study.exportForm.extentBox, "A cube for each case")
    run_job(desktop, study, study.exportForm.exportButton)
    shown = set()
    for ending in ("Session finished", "Finished"):
        view = start_reading(desktop, study, tmp_path / "pack")
        for _ in range(3):
            shown.add((view.session.reading.case.id, view.suggestionCard.visible))
            press(desktop, "1")
        assert view.heading.text == ending
        desktop.click(view.closeButton)
    assert len(shown) == 6


def test_a_reading_of_an_earlier_release_is_finished_and_then_left_out(desktop, tmp_path):
    shutil.unpack_archive(FROZEN / "study-0.2.0.zip", tmp_path)
    study = open_study_tab(desktop)
    view = start_reading(desktop, study, tmp_path / "pack")
    assert view.suggestionCard.visible
    for key in "N44":
        press(desktop, key)
    assert view.heading.text == "Finished"
    desktop.click(view.closeButton)

    shutil.copytree(tmp_path / "pack" / "answers", tmp_path / "study" / "answers", dirs_exist_ok=True)
    form = study.readersForm
    unfold(desktop, study.sections[2])
    desktop.type(study.reportForm.studyField.edit, str(tmp_path / "study"))
    desktop.click(form.listButton)
    desktop.click(form.readerList.viewport(), form.readerList.visualItemRect(form.readerList.item(0)).center())
    desktop.type(form.reasonEdit, "a trial run")
    desktop.click(form.changeButton)
    [(reader, reason)] = collect_readers(Study.load(tmp_path / "study")).left_out
    assert (len(reader.answers), reason) == (6, "a trial run")
