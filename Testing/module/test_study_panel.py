import os
import sqlite3
import subprocess
import sys
import threading
import weakref
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness import Desktop  # isort: split

import slicer
from PySide6 import QtWidgets

from harness.pythonqt.proxy import unwrap
from noduletype import InputError, Scan, read_scan
from noduletype.base.geometry import swap_ras_lps
from noduletype.io.images import write_scan
from noduletype.study import create, reading
from noduletype.study.collect import collect_readers
from noduletype.study.create import Design, create_study
from noduletype.study.definition import Study
from noduletype.study.export import export_pack
from noduletype.study.own_questions import TypedQuestion, read_questions
from noduletype.study.pack import Pack
from noduletype.study.questions import BUILT_IN, TYPE
from noduletype.study.results.report import write_report
from noduletype.study.terms import LABELS, Label, Mode
from NoduleTypeClassifierLib.study import viewer
from study_samples import CAUTION, PATIENT_NAME, POINTS, edit_list, make_study, read_rows, write_list, write_rows


@pytest.fixture
def loads(monkeypatch):
    """The scans that the viewer reads."""
    paths, read_stored_scan = [], viewer.read_stored_scan
    monkeypatch.setattr(viewer, "read_stored_scan", lambda path: paths.append(path) or read_stored_scan(path))
    return paths


def open_tab(desktop):
    module = desktop.open_module().panel
    module.tabs.currentIndex = 1
    desktop.settle()
    return module.study


def run_job(desktop, panel, button):
    desktop.click(button)
    desktop.wait_until(lambda: panel.jobs.bar.job is None)


def unfold(desktop, panel, section):
    panel.sections[section].collapsed = False
    desktop.settle()


def start(desktop, pack, name="Ann"):
    panel = open_tab(desktop)
    panel.packField.edit.text = str(pack.folder)
    desktop.type(panel.nameEdit, name)
    desktop.press("Return")
    return panel.readingView


def press(desktop, clock, *keys):
    for key in keys:
        clock.wait()
        desktop.press(key)


def saved(view):
    return view.session.reading.file.answers()


def window_level(view):
    display = view.session.viewer.volumeNode.GetDisplayNode()
    return display.GetWindow(), display.GetLevel()


def assert_centred_and_zoomed(view):
    point_ras, normals = swap_ras_lps(view.session.reading.case.point_lps), set()
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        xy_to_ras = slicer.util.arrayFromVTKMatrix(node.GetXYToRAS())
        width, height, _ = node.GetDimensions()
        np.testing.assert_allclose((xy_to_ras @ [width / 2, height / 2, 0, 1])[:3], point_ras, atol=0.01)
        assert min(node.GetFieldOfView()[:2]) == pytest.approx(viewer.FIELD_OF_VIEW_MM)
        normals.add(int(abs(xy_to_ras[:3, 2]).argmax()))
    assert normals == {0, 1, 2}


def test_keys_1_to_7_answer_the_case_in_the_views(desktop, pack, clock, loads):
    view = start(desktop, pack)
    on_screen = []
    for key in "123456712345":
        assert_centred_and_zoomed(view)
        assert window_level(view) == (1500, -600)
        on_screen.append(view.session.reading.case.id)
        assert loads[-1] == pack.scan_path(pack.cases[on_screen[-1]])
        press(desktop, clock, key)
    assert [(answer.case, answer.label) for answer in saved(view)] == list(zip(on_screen, LABELS * 2))
    assert len(loads) == 6
    assert (view.heading.text, view.progressBar.value) == ("Finished", 12)
    press(desktop, clock, "1", "N")
    assert len(saved(view)) == 12
    desktop.click(view.closeButton)
    assert start(desktop, pack, "ANN").heading.text == "Finished"


def test_the_mark_leaves_the_nodule_clear_and_the_view_keys_work(desktop, pack, clock, tmp_path):
    def yellow_offsets():
        desktop.screenshot(tmp_path / "screen.png")
        red = unwrap(slicer.app.layoutManager().sliceWidget("Red").sliceView())
        corner = red.mapTo(red.window(), red.rect().topLeft())
        rgb = np.asarray(Image.open(tmp_path / "screen.png").convert("RGB"), int)
        rgb = rgb[corner.y() : corner.y() + red.height(), corner.x() : corner.x() + red.width()]
        offsets = np.argwhere(rgb[..., 0] - rgb[..., 2] > 30) - np.array(rgb.shape[:2]) / 2
        return abs(offsets).max(1) * viewer.FIELD_OF_VIEW_MM / min(rgb.shape[:2])

    view = start(desktop, pack)
    offsets_mm = yellow_offsets()
    assert len(offsets_mm) > 100 and abs(offsets_mm - viewer.MARK_SIDE_MM / 2).max() < 1
    press(desktop, clock, "H", "M")
    assert not len(yellow_offsets()) and window_level(view) == (400, 40)
    slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode().SetOrientation("Sagittal")
    press(desktop, clock, "Z")
    assert_centred_and_zoomed(view)
    press(desktop, clock, "1")
    assert view.session.viewer.isMarkVisible and window_level(view) == (1500, -600)


def test_keys_do_not_fire_while_a_comment_is_typed(desktop, pack, clock):
    view = start(desktop, pack)
    desktop.choose(view.confidenceBox, "4: sure")
    press(desktop, clock, "C", *"7MHN3", "Backspace")
    assert (saved(view), view.session.reading.position, window_level(view)) == ([], 0, (1500, -600))
    press(desktop, clock, "Return", "2")
    assert [(each.label, each.confidence, each.comment) for each in saved(view)] == [("non-solid", 4, "7mhn")]
    assert (view.commentEdit.text, view.confidenceBox.currentIndex) == ("", 0)
    desktop.type(view.commentEdit, "by mouse")
    clock.wait()
    desktop.click(view.questionView.editors[0].buttons[Label.SOLID])
    press(desktop, clock, "3")  # the focus has left the comment
    assert [answer.comment for answer in saved(view)] == ["7mhn", "by mouse", ""]


def test_a_double_press_or_click_is_one_answer(desktop, pack, clock):
    view = start(desktop, pack)
    press(desktop, clock, "1")
    desktop.press("1")
    clock.wait()
    for _ in range(2):
        desktop.click(view.questionView.editors[0].buttons[Label.CALCIFIED])
    assert [answer.label for answer in saved(view)] == ["solid", "calcified"]
    assert not any(button.checked for button in view.questionView.editors[0].buttons.values())


def test_skip_and_back_keep_notes_and_add_revisions(desktop, pack, clock):
    view = start(desktop, pack)
    desktop.type(view.commentEdit, "later")
    press(desktop, clock, "Return", "N", "1", "Backspace")
    assert view.questionView.editors[0].buttons[Label.SOLID].checked and view.heading.text == "Case 2 of 12"
    desktop.type(view.commentEdit, "afterthought")
    desktop.click(view.backButton)
    assert (view.heading.text, view.commentEdit.text) == ("Case 1 of 12", "later")
    assert [(answer.label, answer.comment) for answer in saved(view)] == [("solid", ""), ("solid", "afterthought")]


def test_a_failed_save_says_so_and_keeps_the_case_and_the_comment(desktop, pack, clock, monkeypatch):
    view = start(desktop, pack)
    desktop.type(view.commentEdit, "keep me")
    with monkeypatch.context() as patch:
        connect = sqlite3.connect
        patch.setattr(sqlite3, "connect", lambda path, *a, **k: connect(f"{path.as_uri()}?mode=ro", *a, uri=True, **k))
        press(desktop, clock, "Return", "1")
    assert "NOT saved" in view.notice.text and desktop.panel_fits
    assert (view.heading.text, view.commentEdit.text, saved(view)) == ("Case 1 of 12", "keep me", [])
    press(desktop, clock, "1")
    assert (view.notice.visible, saved(view)[0].comment) == (False, "keep me")


def test_a_missing_scan_cannot_be_answered_and_leaves_no_other_on_screen(desktop, pack, clock):
    view = start(desktop, pack)
    order = [pack.cases[case] for case in view.session.reading.order]
    missing = next(case for case in order if case.scan != order[0].scan)
    hidden = pack.scan_path(missing).rename(pack.folder / "elsewhere")
    press(desktop, clock, *"1" * 5)
    assert (view.session.reading.case, len(saved(view))) == (missing, order.index(missing))
    assert missing.scan in view.notice.text and desktop.panel_fits
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    press(desktop, clock, "N")
    hidden.rename(pack.scan_path(missing))
    press(desktop, clock, "Backspace", "2")
    assert saved(view)[-1][:2] == (missing.id, {"type": "non-solid"})


def test_a_clipped_scan_that_an_earlier_release_took_into_a_study_is_read_and_reported(desktop, tmp_path, clock):
    study, _ = make_study(tmp_path)
    for path in (study.folder / "scans").iterdir():
        scan = read_scan(path)
        write_scan(path, Scan(scan.hu_kji.clip(-850, 150), scan.ijk_to_lps))
        with pytest.raises(InputError, match="display window"):
            read_scan(path)
    pack = export_pack(study, tmp_path / "clipped pack")
    view = start(desktop, pack)
    press(desktop, clock, "1")
    assert not view.session.problem and len(saved(view)) == 1
    assert write_report(study, [pack.folder])[0].done_count("R1") == 1


def test_blinded_reading_shows_no_patient_model_or_other_reader(desktop, pack, clock, tmp_path):
    clock.answer(reading.Reading(pack, "Ben"), Label.SPICULATED, 5, "Ben's remark")
    panel = open_tab(desktop)
    panel.reportForm.studyField.edit.text = str(tmp_path / "study")
    panel.reportForm.answersList.paths.append(pack.folder)
    unfold(desktop, panel, 2)
    desktop.click(panel.reportForm.writeButton)
    desktop.wait_until(lambda: "R1 is Ben" in panel.reportForm.keyLabel.text)
    slicer.util.loadVolume(str(tmp_path / "data" / f"{PATIENT_NAME}-solid.nrrd"))
    desktop.dialogs.answer(False)
    assert start(desktop, pack) is None and slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    desktop.dialogs.answer(True)
    view = start(desktop, pack)
    press(desktop, clock, "1", "2")

    labels = [label.text() for label in unwrap(desktop.panel).findChildren(QtWidgets.QLabel) if label.isVisible()]
    assert "Case 3 of 12" in labels
    slicer.mrmlScene.SetSaveToXMLString(True)
    slicer.mrmlScene.Commit()
    slicer.mrmlScene.SetSaveToXMLString(False)
    nodes = [slicer.mrmlScene.GetNthNode(n) for n in range(slicer.mrmlScene.GetNumberOfNodes())]
    everything = " ".join([*labels, slicer.mrmlScene.GetSceneXMLString(), *(node.GetName() or "" for node in nodes)])
    for secret in (PATIENT_NAME, "Ben", "The model", "part-solid", "Part-solid", "61%"):
        assert secret not in everything
    assert not view.session.viewer.volumeNode.GetAttributeNames()  # annotations and the data probe would read them
    assert not panel.reportForm.figuresLabel.text
    module = desktop.open_module().panel
    module.logic.setVolume(view.session.viewer.volumeNode)
    assert module.logic.current is None and not module.tabs.isTabEnabled(0)
    desktop.click(view.closeButton)
    assert module.tabs.isTabEnabled(0) and not slicer.util.getNodesByClass("vtkMRMLVolumeNode")


def test_sequential_shows_the_model_between_two_answers(desktop, tmp_path, clock):
    view = start(desktop, make_study(tmp_path, mode=Mode.SEQUENTIAL)[1])
    assert not view.suggestionCard.visible
    press(desktop, clock, "M", "1")
    desktop.press("1")
    assert (
        view.suggestionCard.visible and view.session.reading.suggestion.label in view.suggestionCard.title.text.lower()
    )
    assert window_level(view) == (400, 40) and desktop.panel_fits
    press(desktop, clock, "N")
    assert (view.suggestionCard.visible, view.suggestionCard.title.text) == (False, "")
    press(desktop, clock, "2", "3")
    expected = [("solid", False), ("solid", True), ("non-solid", False), ("part-solid", True)]
    assert [(answer.label, answer.model_seen) for answer in saved(view)] == expected


QUESTIONS = (
    TYPE,
    TypedQuestion("R&D <b>", "choice", "Long? " * 50, "no | yes: <img src=x>", required=False).question(),
    BUILT_IN["probability"],
    BUILT_IN["diameter"],
)


def beside_case(view, *offset_mm):
    return np.add(swap_ras_lps(view.session.reading.case.point_lps), offset_mm)


def test_every_kind_of_question_is_answered_from_the_keyboard(desktop, tmp_path, clock):
    view = start(desktop, make_study(tmp_path, questions=QUESTIONS)[1])
    press(desktop, clock, "3")
    assert desktop.panel_fits
    press(desktop, clock, "Return", *"150", "Return")
    assert "from 0 to 100" in view.notice.text
    press(desktop, clock, *"79", "Backspace", "5", "Return", "K", "K", *"12,5")
    assert saved(view) == [] and not view.session.caliper.isWaitingForClicks
    press(desktop, clock, "Return")
    [answer] = saved(view)
    assert (answer.values, answer.confidence) == ({"type": "part-solid", "probability": 75, "diameter": 12.5}, 2)
    press(desktop, clock, "1", "2", "N", "Backspace")
    assert view.session.sheet.values == {"type": "solid", "R&D <b>": "yes"}, "a skipped case keeps what was entered"
    press(desktop, clock, *["Backspace"] * 3, "4", "N")
    assert [each.values["type"] for each in saved(view)] == ["part-solid", "calcified"]


def test_a_required_question_that_was_passed_over_comes_back(desktop, tmp_path, clock):
    view = start(desktop, make_study(tmp_path, questions=QUESTIONS)[1])
    questions = view.questionView
    clock.wait()
    desktop.click(questions.titles[2])
    desktop.click(questions.editors[2].slider)
    desktop.click(view.enterButton)
    desktop.type(questions.editors[3].edit, "9")
    desktop.press("Return")
    assert (saved(view), questions.text.text) == ([], TYPE.text)
    assert view.session.sheet.values == {"probability": pytest.approx(50, abs=1), "diameter": 9}


def test_the_caliper_is_placed_dragged_stored_and_shown_again(desktop, tmp_path, clock):
    view = start(desktop, make_study(tmp_path, questions=[BUILT_IN["diameter"]])[1])
    clock.wait()
    desktop.click_at(beside_case(view, -4, 0, 0))
    desktop.click_at(beside_case(view, 4, 0, 3))
    assert "on one slice" in view.notice.text and view.session.sheet.value is None
    for x in (-4, 4):
        desktop.click_at(beside_case(view, x, 0, 0))
    assert view.session.sheet.value == pytest.approx(8, abs=0.5) and not view.notice.visible
    desktop.drag(beside_case(view, 4, 0, 0), beside_case(view, 8, 0, 0))
    ends_ras = [beside_case(view, x, 0, 0) for x in (-4, 8)]
    press(desktop, clock, "Return")
    [answer] = saved(view)
    assert answer.values["diameter"] == pytest.approx(12, abs=0.5)
    np.testing.assert_allclose([swap_ras_lps(end) for end in answer.calipers["diameter"]], ends_ras, atol=0.4)
    assert view.session.caliper.isWaitingForClicks and view.session.caliper.axisLps is None
    press(desktop, clock, "Backspace")
    desktop.leave_module()
    open_tab(desktop)
    assert view.session.caliper.axisLps == answer.calipers["diameter"]
    press(desktop, clock, "N")
    assert len(saved(view)) == 1, "looking at an answer again is no revision"
    desktop.click(view.closeButton)
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() != interaction.Place


def test_instructions_come_before_the_first_case_and_practice_gives_feedback(desktop, tmp_path, clock):
    study, pack = make_study(tmp_path, instructions="<b>Scroll</b> first.", practice=1, sessions=2)
    view = start(desktop, pack)
    press(desktop, clock, "1", "N")
    assert (
        view.instructions.plainText.startswith("<b>Scroll</b>") and TYPE.definitions[4] in view.instructions.plainText
    )
    assert saved(view) == [] and not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    press(desktop, clock, "Return")
    assert (view.heading.text, view.feedback.visible) == ("Practice 1 of 1", False)
    press(desktop, clock, "7")
    assert saved(view)[0].seconds == 2 and study.practice_cases[0].listed["type"] in view.feedback.text.lower()
    press(desktop, clock, "N")
    assert (view.heading.text, view.feedback.visible) == ("Case 1 of 11", False)
    press(desktop, clock, *"1" * 11)
    assert view.heading.text == "Session finished" and str(view.session.reading.next_session_on) in view.prompt.text
    desktop.click(view.closeButton)
    assert start(desktop, pack) is None and "The second opens on" in open_tab(desktop).notice.text


def test_the_models_cautions_and_numbers_are_shown_only_with_the_model(desktop, tmp_path, clock):
    view = start(desktop, make_study(tmp_path, mode=Mode.CROSSOVER, questions=[BUILT_IN["malignancy"]])[1])
    card, cautioned = view.suggestionCard, 0
    while step := view.session.reading.step:
        is_assisted, point_lps = step.mode is Mode.ASSISTED, view.session.reading.case.point_lps
        assert card.visible == is_assisted
        assert (card.cautions.text == CAUTION) == (is_assisted and point_lps == POINTS[1])
        assert ("8.3 × 6.0 mm" in card.numbers.text) == (is_assisted and point_lps != POINTS[2])
        cautioned += card.cautions.visible
        assert desktop.panel_fits
        press(desktop, clock, "4")
    assert cautioned


def test_a_scan_that_was_damaged_on_its_way_is_not_shown(desktop, pack):
    for path in (pack.folder / "scans").iterdir():
        path.write_bytes(path.read_bytes() + b" ")
    assert "checksum is wrong" in start(desktop, pack).notice.text


def test_the_organiser_designs_a_study_and_can_overrule_a_doubt(desktop, tmp_path):
    cases = edit_list(write_list(tmp_path), lambda rows: rows.append({**rows[0], "id": "again"}))
    (tmp_path / "q.csv").write_text("name,kind,options,required\ntype,,solid: Dense.,\nedge,scale,a: x | b,no\n")
    panel = open_tab(desktop)
    form, questions = panel.setupForm, panel.setupForm.questionForm
    unfold(desktop, panel, 0)
    form.listField.edit.text, form.instructionsEdit.plainText = str(cases), "Scroll."
    desktop.click(form.modelCheck)
    desktop.click(form.secondCheck)
    for entry in ("Lung-RADS", "Diameter", "Your own rating, 0 to 100"):
        desktop.choose(questions.addBox, entry)
    desktop.click(questions.cards[1].removeButton)
    desktop.dialogs.answer(str(tmp_path / "q.csv"))
    desktop.choose(questions.addBox, "Those of a file…")
    run_job(desktop, panel, form.createButton)
    assert "needs a name" in form.notice.text
    desktop.type(questions.cards[1].nameEdit, "ease")
    run_job(desktop, panel, form.createButton)
    desktop.click(form.sheetButton)
    assert "listed twice" in form.notice.text and desktop.dialogs.opened_urls[-1].endswith("study-not-created.html")
    run_job(desktop, panel, form.anywayButton)
    protocol = Study.load(tmp_path / "study").protocol
    assert [each.name for each in protocol.questions] == ["diameter", "ease", "type", "edge"]
    assert protocol.questions[2:] == tuple(each.question() for each in read_questions(tmp_path / "q.csv"))
    assert (protocol.sessions, protocol.washout_days, protocol.instructions) == (2, 28, "Scroll.")
    desktop.choose(panel.exportForm.extentBox, "A cube for each case")
    run_job(desktop, panel, panel.exportForm.exportButton)
    assert Pack.load(tmp_path / "pack").extent == "80 mm" and desktop.panel_fits


def test_the_organiser_leaves_a_reader_out_and_takes_them_back(desktop, pack, clock, tmp_path):
    clock.answer(reading.Reading(pack, "Pilot"), Label.SOLID)
    panel = open_tab(desktop)
    form = panel.readersForm
    panel.reportForm.studyField.edit.text = str(tmp_path / "study")
    panel.reportForm.answersList.paths.append(pack.folder)
    unfold(desktop, panel, 2)
    desktop.click(form.listButton)
    form.readerList.currentRow = 0
    desktop.type(form.reasonEdit, "a trial run")
    desktop.click(form.changeButton)
    assert not collect_readers(Study.load(tmp_path / "study"), [pack.folder]).included and desktop.panel_fits
    form.readerList.currentRow = 0
    desktop.click(form.changeButton)
    assert collect_readers(Study.load(tmp_path / "study"), [pack.folder]).included


def test_keys_and_clock_stop_in_another_module_and_closing_the_scene_ends_reading(desktop, pack, clock):
    view = start(desktop, pack)
    file = view.session.reading.file
    desktop.leave_module()
    press(desktop, clock, "1", "1", "1")
    panel = open_tab(desktop)
    press(desktop, clock, "2")
    desktop.close_scene()
    press(desktop, clock, "3")
    assert panel.readingView is None and panel.home.visible
    assert [(answer.label, answer.seconds) for answer in file.answers()] == [("non-solid", 2.0)]


def test_memory_stays_flat_over_200_cases(desktop, tmp_path, clock, monkeypatch):
    write_list(tmp_path)
    rows = [("image", "x", "y", "z"), *((f"{number // 10}.nrrd", number % 10, 0, -100) for number in range(200))]
    for number in range(20):
        os.link(tmp_path / f"{PATIENT_NAME}-solid.nrrd", tmp_path / f"{number}.nrrd")
    study = create_study(write_rows(tmp_path / "long.csv", rows), tmp_path / "study", Design(as_listed=True))
    scans, read_stored_scan = weakref.WeakSet(), viewer.read_stored_scan
    monkeypatch.setattr(viewer, "read_stored_scan", lambda path: scans.add(scan := read_stored_scan(path)) or scan)
    view = start(desktop, export_pack(study, tmp_path / "pack"))
    node_counts, images, freed = set(), set(), []
    for _ in range(200):
        node_counts.add(slicer.mrmlScene.GetNumberOfNodes())
        if (scan := view.session.reading.case.scan) not in images:
            images.add(scan)
            voxels = view.session.viewer.volumeNode.GetImageData().GetPointData().GetScalars()
            voxels.AddObserver("DeleteEvent", lambda *_: freed.append(1))
            del voxels
        clock.wait()
        view.questionView.editors[0].buttons[Label.SOLID].click()
    assert view.heading.text == "Finished" and len(node_counts) == 1
    assert len(images) == 20 and len(freed) >= 18 and len(scans) <= 1


def test_set_up_names_what_is_wrong_and_can_be_cancelled(desktop, tmp_path, monkeypatch):
    panel = open_tab(desktop)
    form = panel.setupForm
    unfold(desktop, panel, 0)
    desktop.click(form.modelCheck)
    run_job(desktop, panel, form.createButton)
    assert form.notice.text == "Choose the list of cases."
    desktop.dialogs.answer(str(write_list(tmp_path / "Félix 肺")))
    desktop.click(form.listField.browseButton)
    desktop.choose(form.modeBox, "Assisted: from the start")
    run_job(desktop, panel, form.createButton)
    assert "readers see a model" in form.notice.text
    desktop.choose(form.modeBox, "Blinded: never")
    with monkeypatch.context() as patch:
        cancelled, read_scan = threading.Event(), create.read_scan
        patch.setattr(create, "read_scan", lambda *arguments: cancelled.wait() and read_scan(*arguments))
        desktop.click(form.createButton)
        assert not form.enabled
        panel.jobs.bar.cancelButton.click()
        cancelled.set()
        desktop.wait_until(lambda: form.enabled)
    assert "Cancelled" in form.notice.text and not list(tmp_path.rglob("*study*"))
    desktop.type(form.referenceEdit, "second opinion, type")
    run_job(desktop, panel, form.createButton)
    assert Study.load(tmp_path / "Félix 肺" / "study").references == ("second opinion", "reference")
    assert desktop.panel_fits


def scripted_key(name, case_id, truth):
    """Each reader has the reference label, but for their own quarter of the cases."""
    return str((LABELS.index(truth) + (int(case_id[1:]) % 4 == len(name) % 4)) % len(LABELS) + 1)


def read_cases(desktop, folder, name):
    """Yield each case once the panel has moved on from it."""
    truth = {case.id: case.references["reference"] for case in Study.load(folder / "study").cases}
    view = start(desktop, Pack.load(folder / "pack"), name)
    while case := view.session.reading.case:
        desktop.press(scripted_key(name, case.id, truth[case.id]))
        assert view.session.reading.case is not case
        yield case.id
    desktop.click(view.closeButton)


def test_a_whole_study_on_real_nodules_with_a_kill_half_way(desktop, shared, analyzer, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "DOUBLE_PRESS_S", 0)
    panel = open_tab(desktop)
    monkeypatch.setattr(
        desktop.open_module().panel.logic.model, "require", lambda: analyzer
    )  # loaded once for all tests
    form = panel.setupForm
    unfold(desktop, panel, 0)
    form.listField.edit.text, form.folderField.edit.text = str(shared / "data" / "nodules.csv"), str(tmp_path / "study")
    desktop.click(form.balancedCheck)
    form.perTypeBox.value = 2
    run_job(desktop, panel, form.createButton)
    run_job(desktop, panel, panel.exportForm.exportButton)
    study = Study.load(tmp_path / "study")
    assert Counter(case.references["reference"] for case in study.cases) == dict.fromkeys(LABELS[:6], 2)
    assert study.models == {"model": analyzer.weights_id}

    paths = os.pathsep.join(str(Path(__file__).parents[2] / part) for part in ("Testing", "NoduleTypeClassifier"))
    command, environment = [sys.executable, __file__, str(tmp_path)], {**os.environ, "PYTHONPATH": paths}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        before = [other.stdout.readline().strip() for _ in range(6)]
        other.kill()
    after = list(read_cases(desktop, tmp_path, "ZOË"))
    assert sorted(before + after) == [case.id for case in study.cases]
    for name in ("Li", "Omar"):
        assert len(list(read_cases(desktop, tmp_path, name))) == 12

    report = panel.reportForm
    unfold(desktop, panel, 2)
    desktop.dialogs.answer(str(tmp_path / "pack"))
    desktop.click(report.answersList.addButton)
    desktop.click(report.namesBox)
    desktop.click(report.writeButton)
    desktop.wait_until(lambda: report.openButton.enabled)
    desktop.click(report.openButton)
    assert desktop.dialogs.opened_urls[-1].endswith("study/report/report.html") and desktop.panel_fits
    answers = read_rows(study.folder / "report" / "answers.csv")
    assert Counter(row["reader"] for row in answers) == {"Zoë": 12, "Li": 12, "Omar": 12}
    for row in answers:
        assert row["label"] == LABELS[int(scripted_key(row["reader"], row["case"], Label(row["reference"]))) - 1]
    cells = {frozenset((r["a"], r["b"])): r["accuracy"] for r in read_rows(study.folder / "report" / "pairs.csv")}
    assert (cells[frozenset(("Zoë", "reference"))], cells[frozenset(("Li", "Omar"))]) == ("0.75", "0.5")
    assert "Mean κ, reader–reader" in report.figuresLabel.text
    assert (study.folder / "report" / "report.html").read_text(encoding="utf-8").count("<img") >= 9


if __name__ == "__main__":  # the Slicer that is killed, on a reader's machine without torch
    assert sys.modules.setdefault("torch", None) is None
    reading.DOUBLE_PRESS_S = 0
    with Desktop() as other_desktop:
        for count, answered in enumerate(read_cases(other_desktop, Path(sys.argv[1]), "Zoë"), 1):
            print(answered, flush=True)
            if count == 6:
                sys.stdin.read()
