"""Copy report and Save report."""

from scenarios.support import SOLID, mark, open_panel, write_phantom_series


def test_the_report_says_where_the_nodule_is_and_when_the_next_ct_is_due(desktop, tmp_path):
    desktop.load_dicom(write_phantom_series(tmp_path / "series", PatientAge="067Y"))
    panel = open_panel(desktop)
    exports = panel.review.exports
    desktop.choose(panel.review.advice.guidelineBox, "Lung-RADS v2022")
    desktop.click(exports.copyButton)
    assert "No lung nodule. Lung-RADS v2022: Category 1." in desktop.clipboard and "due 2025-03-15" in desktop.clipboard
    assert "has no nodule" in exports.notice.text

    mark(desktop, SOLID)
    desktop.press("C")
    desktop.click(exports.copyButton)
    image = panel.logic.current.selected.review.finding.image_number
    assert f"(series 2, image {image})" in desktop.clipboard and "Next CT due 2024-" in desktop.clipboard

    desktop.dialogs.answer(tmp_path / "report.html")
    desktop.click(exports.reportButton)
    desktop.wait_until(lambda: "report.html" in exports.notice.text)
    assert f"(series 2, image {image})" in (tmp_path / "report.html").read_text("utf-8")
