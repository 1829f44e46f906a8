"""Scans to load, and the steps that many scenarios share."""

import functools
import os
import tarfile
import unittest
from pathlib import Path

import numpy as np
import slicer

from dicom_samples import write_series
from noduletype.base.geometry import swap_ras_lps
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


def compare_entries(panel):
    box = panel.compareRow.box
    return [box.itemText(index) for index in range(1, box.count)]


def wait_for_comparison(desktop, panel):
    desktop.wait_until(lambda: panel.logic.job is None and not panel.logic.current.comparing.unmatched, 300)


def compare_with(desktop, panel, words):
    desktop.choose(panel.compareRow.box, next(text for text in compare_entries(panel) if words in text))
    wait_for_comparison(desktop, panel)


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
    return write_series(folder, phantom_scan(), lambda z_mm: not -55 < z_mm < 35 or leave_out(z_mm), **attributes)
