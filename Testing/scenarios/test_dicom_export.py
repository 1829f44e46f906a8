"""Export to DICOM, and what Slicer's database then holds."""

import unittest
from collections import Counter
from unittest import mock

import numpy as np
import pydicom
import slicer

from dicom_samples import write_series
from noduletype import Scan
from noduletype.base.geometry import apply, rotation_about, swap_ras_lps
from noduletype.pacs import read_review
from NoduleTypeClassifierLib.installer import highdicomInstalled, plan
from NoduleTypeClassifierLib.scene.dicom_results import storedResults
from scenarios.support import (
    PART_SOLID,
    SOLID,
    load_phantom,
    mark,
    open_panel,
    phantom_scan,
    real_series,
    write_phantom_series,
)


def export(desktop, panel):
    """Press the button, and return what the panel then says."""
    if not highdicomInstalled():
        raise unittest.SkipTest("highdicom is not installed in this Slicer")
    exports = panel.review.exports
    desktop.click(exports.dicom.button)
    desktop.wait_until(lambda: exports.dicom.jobBar.job is None)
    return exports.notice.text


def modalities_in_study(current):
    database = slicer.dicomDatabase
    series = map(database.filesForSeries, database.seriesForStudy(current.record.source.study_uid))
    return Counter(pydicom.dcmread(name, stop_before_pixels=True).Modality for names in series for name in names)


def assert_outlines_are_stored(current, points_ras):
    """Read the SEG back without the model: each outline lies round its point."""
    stored = read_review(storedResults(current.record), current.scan).accepted
    assert {each.tracking_uid for each in stored} == {each.tracking_uid for each in current.record.accepted}
    centers = [apply(each.outline.ijk_to_lps, np.argwhere(each.outline.mask_kji).mean(0)[::-1]) for each in stored]
    for point in points_ras:
        assert np.linalg.norm(np.subtract(centers, swap_ras_lps(point)), axis=1).min() < 1.5


def test_the_results_on_a_real_series_join_its_study_in_the_database(desktop, tmp_path):
    desktop.load_dicom(real_series("LIDC-IDRI-0132", tmp_path))
    panel = open_panel(desktop)
    points = [(84.0, 97.65, -139.64), (-83.44, 101.23, -100.73)]
    for point in points:
        mark(desktop, point)
    current = panel.logic.current
    assert storedResults(current.record) == []
    with desktop.expected_failures() as logged:
        assert "in the DICOM module" in export(desktop, panel)
    assert all("PatientsName" in str(each) for each in logged), "the database remarks on the empty name, as on import"
    assert modalities_in_study(current) == {"CT": len(current.scan.hu_kji), "SR": 1, "SEG": 1, "OT": 2, "KO": 1}
    assert_outlines_are_stored(current, points)


def test_a_series_with_slices_missing_is_exported_through_slicers_correction(desktop, tmp_path):
    with desktop.expected_failures():  # the reader's complaint about the gap
        desktop.load_dicom(write_phantom_series(tmp_path / "series", lambda z_mm: abs(z_mm + 10) < 2))
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    mark(desktop, PART_SOLID)
    assert "in the DICOM module" in export(desktop, panel)
    assert_outlines_are_stored(panel.logic.current, [SOLID, PART_SOLID])


def test_a_tilted_series_is_exported_through_slicers_correction(desktop, tmp_path):
    tilted = np.eye(4)
    tilted[:3] = np.column_stack([(0.8, 0, 0), rotation_about(0, 0.3) @ (0, 0.8, 0), (0, 0, 1.25), (-150, -30, -100)])
    scan = Scan(phantom_scan().resample(tilted, (70, 180, 180)).round(), tilted)
    with desktop.expected_failures():  # the reader's complaint about the tilt
        desktop.load_dicom(write_series(tmp_path / "series", scan))
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    assert "in the DICOM module" in export(desktop, panel)
    assert_outlines_are_stored(panel.logic.current, [SOLID])


def test_a_scan_that_the_user_has_moved_is_not_exported(desktop, tmp_path):
    volume = desktop.load_dicom(write_phantom_series(tmp_path / "series"))
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + 2 * np.eye(4, k=3))
    volume.SetAndObserveTransformNodeID(transform.GetID())
    panel = open_panel(desktop)
    mark(desktop, np.add(SOLID, (2, 0, 0)))
    assert "has been moved" in export(desktop, panel)
    assert set(modalities_in_study(panel.logic.current)) == {"CT"}


def test_a_scan_from_another_format_gets_a_message(desktop):
    load_phantom(desktop)
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    assert "did not come from DICOM" in export(desktop, panel)


def test_without_highdicom_the_first_export_only_offers_it(desktop, tmp_path):
    desktop.load_dicom(write_phantom_series(tmp_path / "series"))
    panel = open_panel(desktop)
    mark(desktop, SOLID)
    dicom = panel.review.exports.dicom
    assert dicom.installer is None
    with mock.patch.object(plan, "highdicomVersion", return_value=None):
        desktop.click(dicom.button)
    assert dicom.installer.installButton.visible and dicom.installer.job is None
    assert storedResults(panel.logic.current.record) == []
