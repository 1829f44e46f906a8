"""Scans to load, and the steps that many scenarios share."""

import functools
import os
import tarfile
import unittest
from pathlib import Path

import numpy as np
import pydicom
import slicer
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from noduletype.base.geometry import apply, swap_ras_lps
from noduletype.case import Decision
from noduletype.phantom import make_phantom
from noduletype.phantom.nodules import NODULES
from NoduleTypeClassifierLib.classify.nodule_cells import NAME, SIZE, STATUS, TYPE
from NoduleTypeClassifierLib.scene.model import ModelState
from NoduleTypeClassifierLib.scene.volumes import showVolume, volumeFromScan

SHARED = Path(os.environ.get("NODULETYPE_SHARED", Path(__file__).resolve().parents[3] / "shared"))
# The phantom's nodules, in RAS as the views have them.
SOLID, NON_SOLID, PART_SOLID, CALCIFIED, PERIFISSURAL, SPICULATED = (
    np.array(swap_ras_lps(nodule.center_lps)) for nodule in NODULES
)


@functools.cache
def phantom_scan():
    return make_phantom().scan


def load_phantom(desktop, name="Chest"):
    volume = volumeFromScan(phantom_scan(), name)
    showVolume(volume)
    desktop.settle()
    return volume


def open_panel(desktop):
    """Open the module, wait for the model, and return the Classify tab."""
    panel = desktop.open_module().panel.classify
    desktop.wait_until(lambda: panel.logic.model.state is not ModelState.NOT_LOADED)
    if panel.logic.model.state is ModelState.NO_TORCH:
        raise unittest.SkipTest("PyTorch is not installed in this Slicer")
    return panel


def mark(desktop, ras):
    desktop.press("N")
    desktop.click_at(ras)


def beside(ras, distance_mm):
    return np.add(ras, (distance_mm, 0, 0))


def unfold(desktop, section):
    if section.collapsed:
        desktop.click(section)


def enter(desktop, form, name, text):
    desktop.type(form.fields[name], text)
    desktop.press("Return")


def rows(panel):
    """The name, type, size and status that the table shows for each accepted nodule."""
    table = panel.table
    return [
        [*(table.item(row, column).text() for column in (NAME, TYPE, SIZE)), status_in(table, row)]
        for row, nodule in enumerate(table.nodules)
        if nodule.status is Decision.ACCEPTED
    ]


def status_in(table, row):
    return table.item(row, STATUS).toolTip().split(".")[0]


def question(panel, name):
    """The row of the advice card that asks for an input."""
    (row,) = [row for row in panel.review.advice.questions.rows if row.visible and row.inputName == name]
    return row


def selected(panel):
    return panel.logic.current.selected


def axial_offset():
    return slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode().GetSliceOffset()


def real_series(name, folder):
    """Unpack one of the whole DICOM series that lie beside the checkout."""
    archive = SHARED / "data" / "scans" / f"{name}.tar.bz2"
    if not archive.is_file():
        raise unittest.SkipTest("the real CT data is not beside this checkout")
    with tarfile.open(archive) as tar:
        tar.extractall(folder)
    return folder / name


def write_phantom_series(folder, leave_out=lambda z_mm: False, **attributes):
    """Write the phantom from 55 mm below its centre to 35 mm above as DICOM, without the slices at some heights."""
    scan = phantom_scan()
    folder.mkdir(parents=True)
    shared = {keyword: generate_uid() for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    spacing = np.linalg.norm(scan.ijk_to_lps[:3, :3], axis=0)
    for k, hu in enumerate(scan.hu_kji):
        origin_lps = apply(scan.ijk_to_lps, (0, 0, k))
        if not -55 < origin_lps[2] < 35 or leave_out(origin_lps[2]):
            continue
        image = pydicom.Dataset()
        image.update(
            {
                **{"SOPClassUID": CTImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "CT"},
                **{"PatientName": "Phantom^Chest", "PatientID": "PHANTOM-1", "StudyDate": "20240315"},
                **{"SeriesNumber": 2, "InstanceNumber": k + 1, "SliceThickness": round(spacing[2], 3)},
                **{"ImagePositionPatient": origin_lps.round(3).tolist(), "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
                **{"PixelSpacing": spacing[:2].round(4).tolist(), "Rows": hu.shape[0], "Columns": hu.shape[1]},
                **{"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 1},
                **{"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15, "RescaleSlope": 1, "RescaleIntercept": 0},
                **{"WindowCenter": -600, "WindowWidth": 1500},
                **shared,
                **attributes,
            }
        )
        image.PixelData = hu.astype("<i2").tobytes()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.file_meta.MediaStorageSOPClassUID = CTImageStorage
        image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
        image.file_meta.FileMetaInformationGroupLength = 0  # pydicom fills it in
        image.preamble = bytes(128)
        if pydicom.__version_info__ < ("3",):
            image.is_little_endian, image.is_implicit_VR = True, False
        image.save_as(folder / f"{k:03}.dcm")
    return folder
