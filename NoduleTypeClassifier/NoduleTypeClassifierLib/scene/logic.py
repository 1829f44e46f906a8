"""The module's logic: which scan is open, the model, and the life cycle of the scene.

In Slicer's Python console:

    classifier = slicer.util.getModuleLogic("NoduleTypeClassifier")
    classifier.setVolume(slicer.util.getNode("CT"))
    nodule = classifier.addNodule((-62.0, 18.5, -140.0))  # LPS mm
    print(nodule.review.type, nodule.review.values)
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer

from noduletype.errors import InputError
from noduletype.geometry import Point

from . import points
from .case import Case, caseNodes
from .model import Model
from .nodule import Nodule
from .open_scan import OpenScan
from .overlay import Overlay, setMarksVisible
from .results import TABLE_ROLE
from .volumes import isShown, showVolume, visibleVolume


class NoduleLogic:
    """It works only when `step` or `update` is called; `onChange` says when that is due. A scene needs only one."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model or Model()
        self.onChange: Callable[[], None] = lambda: None
        self.volumeNode: Any = None
        self.current: OpenScan | None = None
        self.refusal = ""  # why the chosen volume cannot be opened
        self.isPaused = False  # then a point is analysed only when it is selected
        self.isReading = False  # in an observer study
        self.followsViews = True  # off while the user is busy in another module
        self._observers = slicer.util.VTKObservationMixin()
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self._observers.addObserver(scene, event, self._notify)

    def cleanup(self) -> None:
        self._observers.removeObservers()
        self._onSceneClosing()

    def setVolume(self, volumeNode: Any, pointsNode: Any = None) -> None:
        """Open a CT and show it, with its last point list or the one given. If it is unfit, `refusal` says why."""
        if self.current:
            with suppress(InputError):
                self.current.sync()
            self.current.close()
        self.volumeNode, self.current, self.refusal, self.isPaused = volumeNode, None, "", False
        if volumeNode and not self.isReading:
            if not isShown(volumeNode):
                showVolume(volumeNode)
            try:
                self.current = OpenScan(volumeNode, pointsNode, self._notify)
            except InputError as error:
                self.refusal = str(error)
        self._notify()

    def setWeights(self, weightsPath: Path | None) -> None:
        """Load other weights and, if they are good, analyse the open scan's points with them."""
        self.model.reset(weightsPath)
        self.model.load()
        self.isPaused = False
        if self.current and self.model.analyzer:
            self.current.sync()
            self.current.tracker.forgetFindings()
        self._notify()

    def addNodule(self, pointLps: Point) -> Nodule:
        """Mark a point in the open CT and return what is found there."""
        if self.current is None:
            raise InputError(self.refusal or "No CT is open. Choose one first.")
        scan = self.current
        noduleId = scan.addPoint(pointLps)
        self.update()
        return scan.case.nodules[noduleId]

    def update(self) -> None:
        """Do all that is due, loading the model if need be."""
        self.model.load()
        while self.step():
            pass

    def step(self) -> bool:
        """Catch up with the scene and analyse at most one point. Returns whether more are waiting."""
        if self.isReading or slicer.mrmlScene.IsBatchProcessing():
            return False
        self._watchViews()
        self._followViews()
        if self.current is None:
            return False
        scan = self.current
        try:
            scan.sync()
        except InputError as error:
            scan.close()
            self.current, self.refusal = None, str(error)
            return False
        analyzer = self.model.analyzer
        if analyzer and (nodule := scan.tracker.nextPending(onlySelected=self.isPaused)):
            scan.tracker.analyze(nodule, analyzer)
        scan.draw()
        return bool(analyzer and scan.tracker.nextPending(onlySelected=self.isPaused))

    def setReading(self, isReading: bool) -> None:
        """While someone reads a study, nothing is analysed and no view or table shows a result."""
        self.isReading = isReading
        # The volume stays chosen, but is opened only while nobody reads.
        self.setVolume(self.volumeNode if self.volumeNode and self.volumeNode.GetScene() else None)
        for node in caseNodes():
            if isReading:
                Overlay(node, self._notify).remove()
                setMarksVisible(node, False)
                if node.GetNodeReference(TABLE_ROLE):
                    slicer.mrmlScene.RemoveNode(node.GetNodeReference(TABLE_ROLE))
            else:
                with suppress(InputError):  # results of a newer version
                    Case(node).writeTable()

    def _followViews(self) -> None:
        """A click must never be read in another scan than the one on screen."""
        if self.volumeNode and self.volumeNode.GetScene() is None:
            self.setVolume(None)
        visible = self.followsViews and visibleVolume()
        if visible and not (self.volumeNode and isShown(self.volumeNode)):
            self.setVolume(visible)

    def _watchViews(self) -> None:
        for node in (*slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"), points.interactionNode()):
            if node and not self._observers.hasObserver(node, "ModifiedEvent", self._notify):
                self._observers.addObserver(node, "ModifiedEvent", self._notify)

    def _onSceneClosing(self, *_: Any) -> None:
        if self.current:
            self.current.release()
        self.volumeNode, self.current, self.refusal = None, None, ""

    def _notify(self, *_: Any) -> None:
        self.onChange()
