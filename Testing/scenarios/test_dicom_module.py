"""Scans that come through Slicer's DICOM module."""

from noduletype.case import ValueSource
from scenarios.support import (
    PART_SOLID,
    SOLID,
    mark,
    open_panel,
    real_series,
    selected,
    unfold,
    write_phantom_series,
)


def test_the_first_click_in_a_real_series_gives_the_bars_and_the_rotated_views(desktop, tmp_path):
    desktop.load_dicom(real_series("LIDC-IDRI-0132", tmp_path))
    panel = open_panel(desktop)
    desktop.click(panel.toolbar.markButton)
    desktop.click_at((84.0, 97.65, -139.64))
    review = panel.review
    assert review.card.title.text == "Solid"
    assert review.card.bars.visible and abs(sum(bar.value for bar in review.card.bars.bars.values()) - 1000) <= 3
    desktop.wait_until(lambda: panel.pane.views.picture.visible and panel.pane.views.picture.height >= 200)
    assert abs(selected(panel).review.size.long_mm - 11.7) < 1


def test_the_date_age_and_sex_come_from_dicom_and_the_identity_stays_out_of_the_exports(desktop, tmp_path):
    desktop.load_dicom(write_phantom_series(tmp_path / "series", PatientAge="067Y", PatientSex="F"))
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    unfold(desktop, panel.review.folds["patient"])
    fields, current = panel.review.patientForm.fields, panel.logic.current
    assert (fields["scan_date"].text, fields["age"].text, fields["sex"].currentText) == ("2024-03-15", "67", "Female")
    assert set(current.record.fact_sources.values()) == {ValueSource.DICOM}

    current.exportCsv(tmp_path / "nodules.csv")
    current.saveReport(tmp_path / "report.html")
    exported = current.reportText() + "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("*.*"))
    source = current.record.source
    private = ("Phantom^Chest", "PHANTOM-1", source.study_uid, source.series_uid, source.instance_uids[0])
    assert [text for text in private if text in exported] == []
    assert "CT of 2024-03-15" in current.reportText() and "2024" not in (tmp_path / "nodules.csv").read_text("utf-8")


def test_a_nodule_with_slices_missing_gets_no_size_and_no_advice_from_one(desktop, tmp_path):
    with desktop.expected_failures():  # the reader's complaint about the gap
        desktop.load_dicom(write_phantom_series(tmp_path / "series", lambda z_mm: abs(z_mm - SOLID[2]) < 1.3))
    panel = open_panel(desktop)
    mark(desktop, PART_SOLID)
    assert abs(selected(panel).review.size.long_mm - 16) < 3, "a nodule clear of the gap is measured"
    mark(desktop, SOLID)
    for _ in range(2):
        review = selected(panel).review
        assert (review.size, review.score.value, "long_mm" in review.values) == (None, None, False)
        assert "Slices are missing" in panel.review.card.notice.text
        assert "Slices are missing" in panel.logic.current.reportText()
        desktop.save_scene(tmp_path / "scene.mrb")
        desktop.close_scene()
        desktop.load_scene(tmp_path / "scene.mrb")
        panel.logic.setWeights(None)  # which analyses every point again
        desktop.wait_until(lambda: panel.logic.job is None and not selected(panel).is_pending)
