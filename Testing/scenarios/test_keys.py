"""The single-key shortcuts: off while a form is filled in, and on wherever else the reader is."""

from scenarios.support import (
    CALCIFIED,
    SOLID,
    axial_offset,
    beside,
    load_phantom,
    mark,
    open_panel,
    question,
    rows,
    selected,
    unfold,
)


def test_typing_in_the_form_neither_sets_the_type_nor_marks_nor_hides(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    desktop.click(question(panel, "count").buttons[1])
    desktop.wait(100)
    for key in "63NHC":
        desktop.press(key)
    assert not selected(panel).review.confirmed
    assert not panel.toolbar.markButton.checked
    assert not panel.toolbar.hideButton.checked

    desktop.click_at(beside(SOLID, 30))
    desktop.press("C")
    assert selected(panel).review.confirmed


def test_a_key_after_a_choice_with_the_mouse_does_not_change_that_choice(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    unfold(desktop, panel.review.folds["patient"])
    desktop.choose(panel.review.patientForm.fields["emphysema"], "Yes")
    desktop.press("N")
    assert panel.logic.current.record.facts["emphysema"] is True


def test_the_keys_work_with_the_panel_undocked(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    desktop.undock_panel()
    desktop.click_at(SOLID, "Yellow")
    desktop.press("N")
    desktop.click_at(CALCIFIED, "Yellow")
    desktop.press("C")
    assert [row[-1] for row in rows(panel)] == ["Confirmed"]


def test_no_timer_outlives_the_panel(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    question(panel, "count").buttons[1].click()  # without waiting, so that its timer is still running
    reloaded = desktop.reload_module().panel.classify
    desktop.wait(100)
    assert [row[0] for row in rows(reloaded)] == ["N1"]


def test_after_a_button_the_arrow_keys_scroll_and_change_no_answer(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    for button in (panel.review.card.confirmButton, panel.toolbar.windowButton, panel.review.folds["size"]):
        desktop.click(button)
        before = axial_offset()
        desktop.press("Down")
        assert axial_offset() != before
    assert rows(panel)[0][1::2] == ["Solid", "Confirmed"]

    desktop.type(panel.review.sizes.form.fields["long_mm"], "12")
    desktop.click(panel.review.exports.copyButton)
    assert "12.0 ×" in desktop.clipboard, "a button enters what was typed"
