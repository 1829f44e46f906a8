"""A follow-up read: choosing earlier CTs, seeing then and now, and correcting the matches."""

import functools
import math
import unittest

import numpy as np
import slicer

from dicom_samples import write_series
from noduletype.base.geometry import swap_ras_lps
from noduletype.case import Case, Match
from noduletype.nodule_type import NoduleType
from noduletype.phantom import earlier_point, make_earlier_phantom
from noduletype.phantom.nodules import RESOLVED
from NoduleTypeClassifierLib.classify.nodule_cells import DOUBLING, GROWTH, NAME
from NoduleTypeClassifierLib.installer import highdicomInstalled
from NoduleTypeClassifierLib.scene.sample import EARLIER_PHANTOM_NAME
from NoduleTypeClassifierLib.scene.volumes import EARLIER_VIEW, volumeFromScan
from scenarios.support import (
    CALCIFIED,
    NON_SOLID,
    SOLID,
    SPICULATED,
    compare_entries,
    compare_with,
    load_phantom,
    mark,
    open_panel,
    phantom_scan,
    selected,
    wait_for_comparison,
)

GONE = np.array(swap_ras_lps(RESOLVED.center_lps))


@functools.cache
def earlier_scan():
    return make_earlier_phantom().scan


def then(ras):
    return np.array(swap_ras_lps(earlier_point(swap_ras_lps(ras))))


def view(name):
    return slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode()


def volume_in(name):
    return slicer.app.layoutManager().sliceWidget(name).sliceLogic().GetBackgroundLayer().GetVolumeNode()


def middle_of(name):
    width, height, _ = view(name).GetDimensions()
    return np.array(view(name).GetXYToRAS().MultiplyPoint((width / 2, height / 2, 0, 1))[:3])


def column(panel, place):
    return [panel.table.item(row, place).text() for row in range(panel.table.rowCount)]


def mark_earlier(desktop, ras):
    desktop.press("N")
    desktop.click_at(ras, EARLIER_VIEW)


def test_then_and_now_stand_side_by_side_and_survive_saving(desktop, tmp_path):
    panel = open_panel(desktop)
    desktop.click(panel.phantomButton)
    for ras in (SOLID, NON_SOLID):
        mark(desktop, ras)
    compare_with(desktop, panel, EARLIER_PHANTOM_NAME)
    assert (volume_in("Red").GetName(), volume_in(EARLIER_VIEW).GetName()) == ("Chest phantom", EARLIER_PHANTOM_NAME)
    width_mm = np.ptp(phantom_scan().bounds_lps[:, 0])
    desktop.wait_until(lambda: view("Red").GetFieldOfView()[0] > width_mm - 2, 10)

    mark(desktop, CALCIFIED)
    mark_earlier(desktop, then(SPICULATED))
    assert math.dist(swap_ras_lps(selected(panel).center_lps), SPICULATED) < 3
    mark_earlier(desktop, then(GONE))
    assert panel.review.card.title.text == "Resolved?"
    desktop.press("C")
    growth = column(panel, GROWTH)
    assert growth[1:3] + growth[4:] == ["New", "Stable", "Gone"] and growth[0][0] == growth[3][0] == "+"
    assert [nodule.name for nodule in panel.table.nodules] == ["N1", "N2", "N3", "N4", "N5"]

    assert panel.table.columnWidth(NAME) > panel.table.fontMetrics().horizontalAdvance("N888")

    desktop.click_cell(panel.table, 0)
    assert math.dist(middle_of("Red"), SOLID) < 3 and math.dist(middle_of(EARLIER_VIEW), then(SOLID)) < 3
    assert 250 < int(column(panel, DOUBLING)[0].removesuffix(" d")) < 450  # 7 to 9 mm in a year doubles in 336 days
    assert "doubles in" in panel.review.card.sizeLabel.text and "Grown in 365 days" in panel.pane.change.details.text
    assert panel.pane.change.chart.visible and [point.days for point in panel.pane.change.chart.volumes] == [365, 0]
    current = panel.logic.current
    (marks,) = current.earlierViews.marks.values()
    assert math.dist(marks.outlineNode.GetPolyData().GetCenter(), then(SOLID)) < 2
    for node, name in ((marks.outlineNode, EARLIER_VIEW), (current.overlay.outlineNode, "Red")):
        shown_in = [
            each for each in ("Red", EARLIER_VIEW) if node.GetDisplayNode().IsDisplayableInView(view(each).GetID())
        ]
        assert shown_in == [name]

    desktop.press("Z")
    desktop.hover_at(SPICULATED)
    assert abs(middle_of(EARLIER_VIEW)[2] - then(SPICULATED)[2]) < 3
    desktop.hover_at(then(CALCIFIED), EARLIER_VIEW)
    assert abs(middle_of("Red")[2] - CALCIFIED[2]) < 3
    desktop.press("W")
    assert volume_in(EARLIER_VIEW).GetDisplayNode().GetLevel() == volume_in("Red").GetDisplayNode().GetLevel() > 0
    desktop.press("W")

    current.saveReport(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(">365 days earlier: ") == 5
    current.saveCase(tmp_path / "case.json")
    assert len(Case.load(tmp_path / "case.json").scans) == 2

    report = current.reportText()
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.close_scene()
    desktop.load_scene(tmp_path / "scene.mrb")
    assert panel.logic.job is None and column(panel, GROWTH) == growth and panel.logic.current.reportText() == report
    desktop.click_cell(panel.table, 3)
    assert math.dist(middle_of(EARLIER_VIEW), then(SPICULATED)) < 4
    assert volume_in(EARLIER_VIEW).GetName() == EARLIER_PHANTOM_NAME and desktop.panel_fits


def test_the_reader_breaks_makes_and_moves_a_match_and_undoes_each(desktop):
    panel = open_panel(desktop)
    desktop.load_sample("ChestPhantomFollowUp")
    change = panel.pane.change
    compare_with(desktop, panel, EARLIER_PHANTOM_NAME)
    mark(desktop, SOLID)

    def matched_point():
        earlier = panel.logic.current.comparing.case.sighted(selected(panel).review.comparison.last)
        return swap_ras_lps(earlier.center_lps)

    desktop.click(change.breakButton)
    assert column(panel, GROWTH) == ["New"]
    desktop.press("U")
    assert selected(panel).review.match is Match.MATCHED and math.dist(matched_point(), then(SOLID)) < 3

    desktop.click(change.breakButton)
    for ras in (SOLID, GONE):
        desktop.click(change.matchButton)
        desktop.click_at(then(ras), EARLIER_VIEW)
        assert math.dist(matched_point(), then(ras)) < 3 and panel.table.rowCount == 1
    desktop.press("U")
    assert math.dist(matched_point(), then(SOLID)) < 3

    desktop.click(change.matchButton)
    desktop.click_at(CALCIFIED)
    assert "today's CT" in panel.compareRow.notice.text and panel.table.rowCount == 1
    mark_earlier(desktop, then(GONE))
    assert column(panel, GROWTH)[1] == "Gone?"
    desktop.press("U")
    earlier = panel.logic.current.comparing.case.scans[0]
    assert panel.table.rowCount == len(earlier.nodules) == 1

    compare_with(desktop, panel, "Remove")
    assert column(panel, GROWTH) == ["–"] and not change.visible and not view(EARLIER_VIEW).IsMappedInLayout()
    panel.logic.current.setValue("earlier_volume_mm3", selected(panel).review.values["volume_mm3"] / 2)
    desktop.settle()
    assert column(panel, GROWTH) == ["+100%"]


def test_an_earlier_review_in_the_scene_is_used_and_the_days_are_asked_for(desktop):
    panel = open_panel(desktop)
    earlier = volumeFromScan(earlier_scan(), "Last year")
    panel.logic.setVolume(earlier)
    desktop.settle()
    for ras in (GONE, SOLID):
        mark(desktop, then(ras))
    panel.logic.current.setValue("volume_mm3", 150)
    today = load_phantom(desktop)
    row = panel.compareRow

    def start():
        desktop.choose(row.box, "Last year (reviewed)")
        assert panel.logic.job is None and "days" in row.notice.text
        desktop.type(row.daysField, "a year")
        desktop.press("Return")
        assert "not a number" in row.notice.text
        desktop.type(row.daysField, "200")
        desktop.press("Return")

    start()
    panel.logic.job.cancel()
    wait_for_comparison(desktop, panel)
    assert panel.table.rowCount == 0 and row.box.currentText == "None" and not panel.logic.isPaused
    start()
    wait_for_comparison(desktop, panel)
    gone, solid = panel.table.nodules
    assert gone.review.match is Match.RESOLVED
    assert (solid.review.change.days, solid.review.change.then.volume_mm3) == (200, 150)

    desktop.choose(panel.toolbar.volumes.box, "Last year")
    panel.logic.current.setValue("volume_mm3", 170)
    mark(desktop, then(CALCIFIED))
    desktop.choose(row.box, f"Go to the later CT, {today.GetName()}")
    wait_for_comparison(desktop, panel)
    assert panel.table.nodules[1].review.change.then.volume_mm3 == 170 and column(panel, GROWTH)[2] == "Stable"

    slicer.mrmlScene.RemoveNode(earlier)
    desktop.settle()
    assert "left the scene" in row.notice.text and column(panel, GROWTH)[2] == "Stable"


def test_last_years_saved_scene_gives_the_review_and_slow_growth_shows(desktop, tmp_path):
    panel = open_panel(desktop)
    for name, date, volume_mm3 in (("First", "2021-03-16", 200), ("Second", "2023-03-16", 370)):
        panel.logic.setVolume(volumeFromScan(earlier_scan(), name))
        desktop.settle()
        mark(desktop, then(SOLID))
        panel.logic.current.setValue("scan_date", date)
        for size, value in {"long_mm": 8.6, "short_mm": 8.4, "volume_mm3": volume_mm3}.items():
            panel.logic.current.setValue(size, value)
    compare_with(desktop, panel, "First (reviewed)")
    desktop.save_scene(tmp_path / "last year.mrb")
    desktop.close_scene()

    today = load_phantom(desktop)
    panel.logic.current.setValue("scan_date", "2024-03-15")
    desktop.load_scene(tmp_path / "last year.mrb")
    desktop.choose(panel.toolbar.volumes.box, "Second")
    compare_with(desktop, panel, "Go to the later CT, 2024-03-15")
    assert panel.logic.volumeNode is today and volume_in(EARLIER_VIEW).GetName() == "Second"
    desktop.click_cell(panel.table, 0)
    history = [(point.days, point.volume_mm3) for point in panel.pane.change.chart.volumes]
    assert history[:2] == [(1095, 200), (365, 370)] and column(panel, GROWTH) == ["Slow"]
    assert "grown since the first CT" in panel.review.card.sizeLabel.text


def test_the_database_offers_the_patients_earlier_cts_with_their_exported_reviews(desktop, tmp_path):
    if not highdicomInstalled():
        raise unittest.SkipTest("highdicom is not installed in this Slicer")
    folder = write_series(tmp_path / "series", earlier_scan(), StudyDate="20230316")
    for name, scan, attributes in (
        ("first", earlier_scan(), {"StudyDate": "20220316"}),
        ("today", phantom_scan(), {}),
        ("other", earlier_scan(), {"StudyDate": "20230101", "PatientID": "PHANTOM-2", "PatientName": "Other^One"}),
    ):
        write_series(folder / name, scan, **attributes)
    desktop.load_dicom(folder)
    panel = open_panel(desktop)
    assert [text[:10] for text in compare_entries(panel)] == ["2022-03-16"], "none later, nor of others"
    mark(desktop, then(SOLID))
    panel.logic.current.chooseType(NoduleType.SPICULATED)
    with desktop.expected_failures():  # the database finds no picture in a report
        desktop.click(panel.review.exports.dicom.button)
        desktop.wait_until(lambda: panel.review.exports.dicom.jobBar.job is None, 120)
    desktop.close_scene()

    from DICOMLib import DICOMUtils

    for name in ("other", "today"):
        DICOMUtils.loadSeriesByUID([slicer.dicomDatabase.fileValue(str(folder / name / "000.dcm"), "0020,000e")])
    desktop.settle()
    today = panel.logic.volumeNode
    assert [text[:10] for text in compare_entries(panel)] == ["2023-03-16", "2022-03-16", "2023-01-01"]
    compare_with(desktop, panel, "(another patient)")
    assert "another patient" in panel.compareRow.notice.text and not panel.logic.current.record.earlier
    desktop.click(panel.compareRow.insistButton)
    wait_for_comparison(desktop, panel)
    assert len(panel.logic.current.record.earlier) == 1
    compare_with(desktop, panel, "Remove")

    for date in ("2022-03-16", "2023-03-16"):
        compare_with(desktop, panel, date)
    assert panel.logic.volumeNode is today and not panel.compareRow.daysField.visible
    desktop.click_cell(panel.table, 0)
    review = selected(panel).review
    assert [point.days for point in review.volume_history] == [730, 365, 0]
    assert review.change.then.type is NoduleType.SPICULATED, "the reader's type came back from the SR"
    assert "2023-03-16" in panel.logic.current.reportText()
    shown = volume_in(EARLIER_VIEW)
    desktop.press("E")
    assert volume_in(EARLIER_VIEW) is not shown and "730 days" in panel.pane.change.details.text


def test_selecting_a_row_leaves_a_view_of_another_scan_on_that_scan(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    other = volumeFromScan(earlier_scan(), "Elsewhere")
    other.SetOrigin(np.add(other.GetOrigin(), (0, 900, 0)))
    green = slicer.app.layoutManager().sliceWidget("Green")
    green.mrmlSliceCompositeNode().SetBackgroundVolumeID(other.GetID())
    green.fitSliceToBackground()
    before = middle_of("Green")
    desktop.click_cell(panel.table, 0)
    assert math.dist(middle_of("Red"), SOLID) < 3 and math.dist(middle_of("Green"), before) < 1
