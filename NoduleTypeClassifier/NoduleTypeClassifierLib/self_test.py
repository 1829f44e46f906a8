"""The self-test: the real panel on the phantom, with no download. Without PyTorch it tests the typed values alone."""

from __future__ import annotations

import tempfile
import unittest
from pathlib import Path
from typing import Any

import slicer

from noduletype.nodule_type import NoduleType
from noduletype.phantom.nodules import NODULES

from .scene.model import ModelState
from .scene.sample import loadPhantom
from .widgets.bars import percent

_SOLID = next(nodule for nodule in NODULES if nodule.type is NoduleType.SOLID)


class SelfTest:
    def __init__(self, test: unittest.TestCase, panel: Any) -> None:
        self._test, self._logic, self._panel = test, panel.logic, panel.classify

    def markTheSolidNodule(self) -> None:
        self._logic.setVolume(loadPhantom())
        nodule = self._logic.addNodule(_SOLID.center_lps)
        self._panel.step()
        self._test.assertEqual(self._panel.table.rowCount, 1)
        if self._logic.model.state is ModelState.NO_TORCH:
            return
        finding = nodule.review.finding
        self._test.assertIsNotNone(finding, self._logic.model.problem or nodule.problem)
        self._test.assertAlmostEqual(sum(finding.probabilities.values()), 1, places=3)
        for kind, label in self._panel.review.card.bars.values.items():
            self._test.assertEqual(label.text, percent(finding.probabilities[kind]))
        if self._logic.model.weightsPath is None:
            self._test.assertTrue(finding.is_nodule)
            self._test.assertAlmostEqual(finding.size.long_mm, _SOLID.diameter_mm, delta=3)

    def giveTypeAndSize(self) -> None:
        scan = self._logic.current
        scan.chooseType(NoduleType.SOLID)
        for name, text in {"long_mm": "16", "short_mm": "15", "setting": "screening"}.items():
            scan.setValue(name, text)
        self._panel.step()
        self._test.assertAlmostEqual(scan.overlay.node("long_mm").GetLineLengthWorld(), 16, places=3)
        self._test.assertIn("Category 4B", scan.reportText("lung_rads"))

    def saveAndReopen(self) -> None:
        before = self._logic.current.reportText()
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            path = str(Path(folder, "self-test.mrb"))
            self._test.assertTrue(slicer.util.saveScene(path))
            slicer.mrmlScene.Clear(0)
            slicer.util.loadScene(path)
        self._logic.setVolume(slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode"))
        self._panel.step()
        self._test.assertEqual(self._logic.current.reportText(), before)

    def delete(self) -> None:
        self._panel.toolbar.deleteButton.click()
        self._panel.step()
        self._test.assertEqual(self._panel.table.rowCount, 0)
        self._test.assertEqual(self._logic.current.case.tableNode.GetNumberOfRows(), 0)
