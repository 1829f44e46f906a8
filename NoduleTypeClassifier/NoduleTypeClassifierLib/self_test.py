"""The self-test: the real panel on the phantom, with no download. Without PyTorch it tests the typed values alone."""

from __future__ import annotations

import math
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer

from noduletype.base.geometry import Point, swap_ras_lps
from noduletype.case import Change
from noduletype.nodule_type import NoduleType
from noduletype.phantom import earlier_point
from noduletype.phantom.nodules import NODULES

from .module_panel import CLASSIFY_TAB
from .scene.model import ModelState
from .scene.sample import loadPhantom
from .scene.volumes import jumpTo
from .widgets.bars import percent

_SOLID = next(nodule for nodule in NODULES if nodule.type is NoduleType.SOLID)


class SelfTest:
    def __init__(self, test: unittest.TestCase, panel: Any) -> None:
        self._test, self._logic, self._panel = test, panel.logic, panel.classify
        self._hasViews = slicer.app.layoutManager() is not None
        if self._hasViews:
            slicer.util.selectModule("NoduleTypeClassifier")
            slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
            panel.tabs.currentIndex = CLASSIFY_TAB

    def markTheSolidNodule(self) -> None:
        """Press the button and click in the axial view, as a reader does. Without a main window, add the point."""
        self._logic.setVolume(loadPhantom())
        self._logic.model.load()
        self._panel.step()
        if self._hasViews:
            self._panel.toolbar.markButton.click()
            self._settle()
            _clickInAxialView(_SOLID.center_lps)
        else:
            self._logic.addNodule(_SOLID.center_lps)
        self._settle()
        self._test.assertEqual(self._panel.table.rowCount, 1, "The click marked no nodule.")
        if self._logic.model.state is ModelState.NO_TORCH:
            return
        nodule = self._logic.current.selected
        finding = nodule.review.finding
        self._test.assertIsNotNone(finding, self._logic.model.problem or nodule.problem)
        self._test.assertAlmostEqual(sum(finding.probabilities.values()), 1, places=3)
        for kind, label in self._panel.review.card.bars.values.items():
            self._test.assertEqual(label.text, percent(finding.probabilities[kind]))
        self._test.assertEqual(len(self._panel.pane.views.picture.pixmaps), len(finding.view_spec.scales_mm))
        self._test.assertEqual(self._panel.readingLayout.isShown, self._hasViews)
        if self._logic.model.weightsPath is None:
            self._test.assertTrue(finding.is_nodule)
            self._test.assertAlmostEqual(finding.size.long_mm, _SOLID.diameter_mm, delta=3)

    def giveTypeAndSize(self) -> None:
        current = self._logic.current
        current.chooseType(NoduleType.SOLID)
        for name, text in {"long_mm": "16", "short_mm": "15", "setting": "screening"}.items():
            current.setValue(name, text)
        self._settle()
        self._test.assertAlmostEqual(current.overlay.markups["long_mm"].GetLineLengthWorld(), 16, places=3)
        self._test.assertIn("Category 4B", current.reportText("lung_rads"))

    def saveAndReopen(self) -> None:
        before = self._logic.current.reportText()
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            path = str(Path(folder, "self-test.mrb"))
            self._test.assertTrue(slicer.util.saveScene(path))
            slicer.mrmlScene.Clear(0)
            slicer.util.loadScene(path)
        self._logic.setVolume(slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode"))
        self._settle()
        self._test.assertEqual(self._logic.current.reportText(), before)

    def delete(self) -> None:
        before = self._logic.current.reportText()
        for widget in (self._panel.toolbar.deleteButton, self._panel.toolbar.undoButton):
            widget.click()
            self._settle()
        self._test.assertEqual(self._logic.current.reportText(), before, "Undo did not bring the nodule back.")
        self._panel.toolbar.deleteButton.click()
        self._settle()
        self._test.assertEqual(self._panel.table.rowCount, 0)
        self._test.assertEqual(self._logic.current.stored.table.node.GetNumberOfRows(), 0)

    def findTheNodules(self) -> None:
        """Press Find nodules. Each of the phantom's six must be proposed once."""
        if self._logic.model.state is ModelState.NO_TORCH:
            return
        self._panel.toolbar.findButton.click()
        self._logic.update()
        self._settle()
        proposals = self._logic.current.proposals.waiting
        self._test.assertEqual(self._panel.table.rowCount, len(proposals))
        for nodule in NODULES:
            near = [
                each for each in proposals if math.dist(each.center_lps, nodule.center_lps) < nodule.diameter_mm / 2
            ]
            self._test.assertEqual(len(near), 1, f"The {nodule.type} nodule has {len(near)} proposals.")

    def compareWithTheEarlierScan(self) -> None:
        """The solid nodule must be found on the phantom's earlier scan, and have grown since."""
        if self._logic.model.state is ModelState.NO_TORCH:
            return
        (offer,) = self._logic.offeredCts()
        self._logic.compareWith(offer.load(), offer.days)
        self._logic.update()
        self._settle()
        current = self._logic.current
        self._test.assertTrue(current.comparing.shown, current.comparing.problem)
        nodule = min(current.record.nodules.values(), key=lambda each: math.dist(each.center_lps, _SOLID.center_lps))
        self._test.assertLess(math.dist(nodule.review.comparison.last.point_lps, earlier_point(_SOLID.center_lps)), 3)
        if self._logic.model.weightsPath is None:
            self._test.assertIs(nodule.review.change.change, Change.GROWN)

    def _settle(self) -> None:
        slicer.app.processEvents()
        self._panel.step()


def _clickInAxialView(pointLps: Point) -> None:
    jumpTo(pointLps)
    view = slicer.app.layoutManager().sliceWidget("Red").sliceView()
    sliceNode, target = view.mrmlSliceNode(), view.VTKWidget()
    xyToRas = slicer.util.arrayFromVTKMatrix(sliceNode.GetXYToRAS())
    right, up = np.linalg.solve(xyToRas, [*swap_ras_lps(pointLps), 1.0])[:2] / sliceNode.GetDimensions()[:2]
    position = qt.QPointF(float(right * target.width), float((1 - up) * target.height))
    onScreen = qt.QPointF(target.mapToGlobal(position.toPoint()))
    left, none = qt.Qt.LeftButton, qt.Qt.NoButton
    for kind, changed, held in (
        (qt.QEvent.MouseMove, none, none),
        (qt.QEvent.MouseButtonPress, left, left),
        (qt.QEvent.MouseButtonRelease, left, none),
    ):
        qt.QApplication.sendEvent(target, qt.QMouseEvent(kind, position, onScreen, changed, held, qt.Qt.NoModifier))
