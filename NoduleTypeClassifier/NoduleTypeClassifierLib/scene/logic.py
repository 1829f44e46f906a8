"""The module's logic: which scan is open, the model, and the life cycle of the scene.

In Slicer's Python console:

    logic = slicer.util.getModuleLogic("NoduleTypeClassifier")
    logic.setVolume(slicer.util.getNode("CT"))
    nodule = logic.addNodule((-62.0, 18.5, -140.0))  # LPS mm
    print(nodule.review.type, nodule.review.values)
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer

from noduletype.base.geometry import Point
from noduletype.case import Nodule
from noduletype.errors import InputError

from .analysis import analyzeInJob, analyzeNow, searchInJob
from .dicom_results import storedResults
from .earlier_cts import OfferedCt, offeredCts
from .job import Job
from .model import ModelLoader
from .nodes import interactionNode, isInScene
from .open_scan import OpenScan
from .scans_in_scene import ScansInScene
from .volumes import isShown, showLungWindow, showVolume, visibleVolume


class NoduleLogic:
    """Keeps the open scan analysed and drawn. A scene needs only one.

    It works only when `step` or `update` is called, and `onChange` says when that is due.
    """

    def __init__(self, model: ModelLoader | None = None) -> None:
        self.model = model or ModelLoader()
        self.onChange: Callable[[], None] = lambda: None
        self.scans = ScansInScene(self._notify)
        self.volumeNode: Any = None
        self.current: OpenScan | None = None
        self.refusal = ""  # why the chosen volume cannot be opened
        self.job: Job | None = None  # long work on the open scan; whoever drives the logic polls it
        self.isSearching = False  # whether that job is a search
        self.isPaused = False  # after Cancel, a point is analysed only when it is selected
        self.isReading = False  # in an observer study
        self.isShown = True  # off while the user is busy in another module
        self._withLungs: OpenScan | None = None
        self._observers = slicer.util.VTKObservationMixin()
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self._observers.addObserver(scene, event, self._notify)

    def cleanup(self) -> None:
        """Store the last edits, take the drawings out of the scene, and stop observing it."""
        self._observers.removeObservers()
        if self.current:
            with suppress(InputError):
                self.current.sync()
            self.current.removeDrawings()
        self._onSceneClosing()

    def setVolume(self, volumeNode: Any) -> None:
        """Open a CT and show it. If it is unfit, `refusal` says why."""
        if self.current:
            with suppress(InputError):
                self.current.sync()
            self._closeScan()
        self.volumeNode, self.refusal, self.isPaused = volumeNode, "", False
        if volumeNode and not self.isReading:
            if not isShown(volumeNode):
                showVolume(volumeNode)
            try:
                self.current = OpenScan(
                    self.scans.open(volumeNode), self._notify, self.scans.trackers, self.model.require
                )
            except InputError as error:
                self.refusal = str(error)
        self._notify()

    def setWeights(self, weightsPath: Path | None) -> None:
        """Load other weights and, if they are good, analyse the open scan's points with them."""
        self._abandonJob()
        self.model.reset(weightsPath)
        self.model.load()
        self.isPaused = False
        if self.current and self.model.analyzer:
            self.current.sync()
            self.current.tracker.forgetFindings()
        self._notify()

    def addNodule(self, pointLps: Point) -> Nodule:
        """Mark a point in the open CT and return what is found there."""
        current = self._requireOpenScan()
        pointId = current.addPoint(pointLps)
        self.update()
        return current.tracker.noduleOfPoint(pointId)

    def findNodules(self) -> None:
        """Start a search of the open CT, as a job. Its marks arrive as proposals."""
        current = self._requireOpenScan()
        analyzer = self.model.require()
        self._abandonJob()  # points that still wait are taken up again afterwards
        current.prepareSearch()
        self.job, self.isSearching = searchInJob(current, analyzer, lambda: self.isShown), True
        self._notify()

    def offeredCts(self) -> list[OfferedCt]:
        """List what the open CT can be compared with."""
        records = {tracker.stored.volumeNode: tracker.stored.record for tracker in self.scans.trackers()}
        return offeredCts(self.volumeNode, records) if self.current else []

    def compareWith(self, volumeNode: Any, days: int | None = None) -> None:
        """Add an earlier CT to the open one's comparison, as a job. Raises InputError if the volume is unfit.

        `days` is needed where the scans have no dates. `current.comparing` says if the comparison waits or has failed.
        """
        current = self._requireOpenScan()
        showedMarks = current.showsMarks
        tracker = self.scans.open(volumeNode)
        current.showMarks(showedMarks)
        showLungWindow(self.volumeNode)
        current.comparing.add(tracker, days, storedResults(tracker.stored.record))

    def openLater(self, volumeNode: Any, days: int | None = None) -> None:
        """Open a later CT, and compare it with the one that was open unless it already is."""
        earlier = self._requireOpenScan().tracker
        self.setVolume(volumeNode)
        if self.current and earlier not in self.current.comparing.earlier.values():
            self.compareWith(earlier.stored.volumeNode, days)

    def update(self) -> None:
        """Do all that is due, loading the model if need be, and wait for it."""
        self.model.load()
        self.step()
        while self.job:
            self.job.wait()
            self.step()

    def step(self) -> None:
        """Catch up with the scene, analyse the selected point, and start a job for any others."""
        if self.isReading or slicer.mrmlScene.IsBatchProcessing():
            return
        self.scans.sync(self.current)
        self._watchViews()
        self._followViews()
        if self.current is None:
            return
        try:
            self.current.sync()
        except InputError as error:
            self._closeScan()
            self.refusal = str(error)
            return
        if self.isShown:
            self.current.followLobeSegmentation()
        self._analyze(self.current)
        self.current.mergeRepeatedClick()
        self._compare(self.current)
        self.current.draw()

    def setReading(self, isReading: bool) -> None:
        """While someone reads a study, nothing is analysed and no view or table shows a result."""
        self.isReading = isReading
        # The volume stays chosen, but is opened only while nobody reads.
        self.setVolume(self.volumeNode if isInScene(self.volumeNode) else None)
        self.scans.setBlinded(isReading)

    def _requireOpenScan(self) -> OpenScan:
        if self.current is None:
            raise InputError(self.refusal or "No CT is open. Choose one first.")
        return self.current

    def _analyze(self, current: OpenScan) -> None:
        if self.job and not self.job.isRunning:
            wasRequested = current.comparing.endJob(self.job) or self.isSearching
            self.isPaused = self.isPaused or (self.job.isCancelled and not wasRequested)
            self.job, self.isSearching = None, False
        analyzer = self.model.analyzer
        if analyzer is None or current.tracker.isDragging:
            return
        if self._withLungs is not current and self.isShown:
            self._withLungs = current
            analyzer.lungs(current.scan)  # while the scan appears, so that the first click is as quick as the others
        if current.selected and current.selected.is_pending:
            analyzeNow(current.tracker, current.selected, analyzer, current.lobeMap)
        waiting = [nodule for nodule in current.record.nodules.values() if nodule.is_pending]
        if waiting and self.job is None and not self.isPaused:
            self.job = analyzeInJob(current.tracker, waiting, analyzer, current.lobeMap)

    def _compare(self, current: OpenScan) -> None:
        analyzer, comparing = self.model.analyzer, current.comparing
        if analyzer is None or current.tracker.isDragging or current.outlineEdit:
            return
        if current.selected and current.selected in comparing.unmatched:
            comparing.matchNow(current.selected, analyzer)
        self.job = self.job or comparing.nextJob(analyzer, isPaused=self.isPaused)

    def _closeScan(self) -> None:
        self._abandonJob()
        if self.current:
            self.current.close()
        self.current = None

    def _abandonJob(self) -> None:
        if self.job:
            self.job.abandon()
        self.job, self.isSearching = None, False

    def _followViews(self) -> None:
        """Open the volume that the views show: a click must never be read in another scan than the one on screen."""
        if self.volumeNode and not isInScene(self.volumeNode):
            self.setVolume(None)
        visible = self.isShown and visibleVolume()
        if visible and not (self.volumeNode and isShown(self.volumeNode)):
            self.setVolume(visible)

    def _watchViews(self) -> None:
        composites = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        layouts = slicer.util.getNodesByClass("vtkMRMLLayoutNode")
        for node in (*composites, *layouts, interactionNode()):
            if node and not self._observers.hasObserver(node, "ModifiedEvent", self._notify):
                self._observers.addObserver(node, "ModifiedEvent", self._notify)

    def _onSceneClosing(self, *_: Any) -> None:
        self._abandonJob()
        if self.current:
            self.current.release()
        self.scans.release()
        self.volumeNode, self.current, self._withLungs, self.refusal = None, None, None, ""

    def _notify(self, *_: Any) -> None:
        self.onChange()
