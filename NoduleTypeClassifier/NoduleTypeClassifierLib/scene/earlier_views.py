"""What the views of an earlier scan show: its voxels and its own marks, and none of today's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import slicer

from noduletype.case import Decision, Match, Nodule, Sighting, outlines

from . import points
from .comparing import Comparing
from .labels import Labels
from .linked_views import Link, LinkedViews
from .nodes import addDrawingNode, isInScene, removeNode
from .outline_editing import OUTLINE_RGB
from .overlay import drawOutline
from .stored_scan import StoredScan
from .volumes import EARLIER_VIEW, setMip, showsMip, viewsShowing

_UNSURE_RGB = (1.0, 0.6, 0.0)
_KEPT_OUT = "NoduleTypeClassifier.keptOut"  # on a display node whose views this module has chosen


class EarlierViews:
    def __init__(self, stored: StoredScan, comparing: Comparing) -> None:
        self._stored, self._comparing = stored, comparing
        self._linked = LinkedViews(stored.volumeNode)
        self.marks: dict[str, _Marks] = {}  # by the ID of the earlier scan's record
        self._clickCatcher: Any = None

    @property
    def views(self) -> list[Any]:
        """The slice nodes that show an earlier scan and follow today's."""
        return list(self._linked.links)

    def draw(self, isVisible: bool, todaysNodes: Iterable[Any]) -> None:
        comparing, selected = self._comparing, self._stored.selected
        earlier, case = comparing.earlier, comparing.case
        self._fillOwnView()
        todays, links = viewsShowing(self._stored.volumeNode), {}
        for scanId in self.marks.keys() - earlier.keys():
            self.marks.pop(scanId).remove()
        for scan in (scan for scan in comparing.scans if scan.scan_id in earlier):
            volumeNode, sighting = earlier[scan.scan_id].stored.volumeNode, comparing.sighting(selected, scan.scan_id)
            views = [view for view in viewsShowing(volumeNode) if view not in todays]
            anchorsLps = (selected.center_lps, sighting.point_lps) if selected and sighting else None
            links.update(dict.fromkeys(views, Link(volumeNode, scan.registration, anchorsLps)))
            sightings = {each: comparing.sighting(each, scan.scan_id) for each in self._stored.record.nodules.values()}
            pairs = [(each, then) for each, seen in sightings.items() if seen and (then := case.sighted(seen))]
            if scan.scan_id not in self.marks:
                self.marks[scan.scan_id] = _Marks(volumeNode)
            sighted = case.sighted(sighting) if sighting else None
            self.marks[scan.scan_id].draw(views, sighting, sighted, pairs, isVisible)
        self._linked.setLinks(links)
        for node in filter(isInScene, todaysNodes):
            _keepOutOf(node.GetDisplayNode(), self.views)
        self._catchClicks(points.isPlacing(self._stored.pointsNode) and bool(links))

    def remove(self) -> None:
        for marks in self.marks.values():
            marks.remove()
        self._catchClicks(False)
        if self._stored.pointsNode:
            _keepOutOf(self._stored.pointsNode.GetDisplayNode(), [])
        self.release()

    def release(self) -> None:
        """Forget the nodes without touching the scene, as when that is closing."""
        for marks in self.marks.values():
            marks.labels.release()
        self._linked.release()
        self.marks, self._clickCatcher = {}, None

    def _fillOwnView(self) -> None:
        """Put the shown earlier scan in the view that the reading layout has for it."""
        shown = self._comparing.shown
        view = slicer.mrmlScene.GetSingletonNode(EARLIER_VIEW, "vtkMRMLSliceNode")
        logic = view and slicer.app.applicationLogic().GetSliceLogic(view)
        if not (shown and logic):
            return
        volumeNode, composite = self._comparing.earlier[shown.scan_id].stored.volumeNode, logic.GetSliceCompositeNode()
        if composite.GetBackgroundVolumeID() != volumeNode.GetID() or composite.GetForegroundVolumeID():
            self._linked.release()
            volumeNode.CreateDefaultDisplayNodes()
            composite.SetBackgroundVolumeID(volumeNode.GetID())
            composite.SetForegroundVolumeID(None)
            composite.SetLabelVolumeID(None)
            composite.SetDoPropagateVolumeSelection(False)
            setMip(showsMip())
        composite.SetLinkedControl(False)  # Slicer's own link would bypass the registration
        view.SetLayoutLabel(f"Earlier: {shown.date}" if shown.date else "Earlier")

    def _catchClicks(self, isOn: bool) -> None:
        """Slicer places a point only in a view that displays its list. So display it there, wholly transparent."""
        pointsNode = self._stored.pointsNode
        if isOn and not isInScene(self._clickCatcher):
            display = self._clickCatcher = slicer.vtkMRMLMarkupsFiducialDisplayNode()
            display.SetSaveWithScene(False)
            display.SetOpacity(0)
            display.SetPointLabelsVisibility(False)
            _showOnlyIn(display, self.views)
            slicer.mrmlScene.AddNode(display)
            pointsNode.AddAndObserveDisplayNodeID(display.GetID())
        elif not isOn and isInScene(self._clickCatcher):
            slicer.mrmlScene.RemoveNode(self._clickCatcher)
            self._clickCatcher = None


class _Marks:
    """On one earlier scan: the selected nodule's place and outline, and the names that its nodules have today."""

    def __init__(self, volumeNode: Any) -> None:
        self.labels = Labels(volumeNode)
        self.outlineNode: Any = None
        self.placeNode: Any = None
        self._drawn: tuple[Sighting | None, Nodule | None] | None = None
        self._named: dict[tuple[Nodule, Nodule], Nodule] = {}

    def draw(
        self,
        views: Sequence[Any],
        sighting: Sighting | None,
        earlier: Nodule | None,
        pairs: Sequence[tuple[Nodule, Nodule]],
        isVisible: bool,
    ) -> None:
        if self._drawn != (sighting, earlier) or not all(map(isInScene, (self.outlineNode, self.placeNode))):
            self._drawSelected(sighting, earlier)
        for node in (self.outlineNode, self.placeNode):
            _showOnlyIn(node.GetDisplayNode(), views)
            node.SetDisplayVisibility(isVisible and bool(views))
        self._named = {
            (now, then): self._named.get((now, then)) or then.reviewed(name=now.name)
            for now, then in pairs
            if now.status is not Decision.REJECTED
        }
        self.labels.draw(list(self._named.values()), isVisible)

    def remove(self) -> None:
        self.labels.remove()
        removeNode(self.outlineNode)
        removeNode(self.placeNode)

    def _drawSelected(self, sighting: Sighting | None, earlier: Nodule | None) -> None:
        colorRgb = _UNSURE_RGB if sighting and sighting.match is Match.UNSURE else OUTLINE_RGB
        outline = earlier.outline if earlier else outlines.EMPTY
        self.outlineNode = drawOutline(self.outlineNode, "earlier outline", colorRgb, outline)
        self.outlineNode.GetDisplayNode().SetColor(colorRgb)
        if not isInScene(self.placeNode):
            self.placeNode = addDrawingNode("vtkMRMLMarkupsFiducialNode", "Selected nodule earlier place")
            self.placeNode.SetLocked(True)
        points.stylePoints(self.placeNode, colorRgb)
        self.placeNode.RemoveAllControlPoints()
        if sighting:
            points.addPoint(self.placeNode, sighting.point_lps)
        self._drawn = (sighting, earlier)


def _showOnlyIn(display: Any, views: Sequence[Any]) -> None:
    viewIds = [view.GetID() for view in views]
    if viewIds != [display.GetNthViewNodeID(index) for index in range(display.GetNumberOfViewNodeIDs())]:
        display.SetViewNodeIDs(viewIds)


def _keepOutOf(display: Any, views: Sequence[Any]) -> None:
    if views:
        everyView = slicer.util.getNodesByClass("vtkMRMLAbstractViewNode")
        _showOnlyIn(display, [view for view in everyView if view not in views])
        display.SetAttribute(_KEPT_OUT, "1")
    elif display and display.GetAttribute(_KEPT_OUT):
        display.RemoveAllViewNodeIDs()
        display.RemoveAttribute(_KEPT_OUT)
