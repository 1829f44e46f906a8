"""Slice views of an earlier scan that scroll, pan and zoom with today's, through the registration.

Neither scan is resampled: a view is only shifted, so each shows its own scan's slices.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import slicer

from noduletype.base.geometry import Point, swap_ras_lps
from noduletype.case import Registration

from .volumes import viewsShowing


class Link(NamedTuple):
    """How one view of an earlier scan follows today's."""

    volumeNode: Any
    registration: Registration
    anchorsLps: tuple[Point, Point] | None  # the selected nodule, today and then


class _Pose(NamedTuple):
    axes: tuple[float, ...]
    dimensions: tuple[int, ...]
    place: tuple[float, ...]


class LinkedViews:
    def __init__(self, volumeNode: Any) -> None:
        self._volumeNode = volumeNode
        self.links: dict[Any, Link] = {}  # by the slice node
        self._poses: dict[Any, _Pose] = {}
        self._isMoving = False
        self._observers = slicer.util.VTKObservationMixin()

    def setLinks(self, links: Mapping[Any, Link]) -> None:
        leaders = self._leaders(links) if links else []
        if links == self.links and {*leaders, *links} == self._poses.keys():
            return
        self.release()
        self.links = dict(links)
        for view in (*leaders, *links):
            self._poses[view] = _poseOf(view)
            self._observers.addObserver(view, "ModifiedEvent", self._onViewModified)
        if links:
            for display in self._displays():
                self._observers.addObserver(display, "ModifiedEvent", self._shareWindow)
            self._shareWindow(self._volumeNode.GetDisplayNode())
            self._moving(self._followAll)

    def release(self) -> None:
        self._observers.removeObservers()
        self.links, self._poses = {}, {}

    def _leaders(self, links: Mapping[Any, Link]) -> list[Any]:
        return [view for view in viewsShowing(self._volumeNode) if view.IsMappedInLayout() and view not in links]

    def _parallelLeader(self, follower: Any) -> Any:
        axes = _poseOf(follower).axes
        return next((view for view in self._leaders(self.links) if np.allclose(_poseOf(view).axes, axes)), None)

    def _onViewModified(self, view: Any, _event: Any) -> None:
        before, pose = self._poses.get(view), _poseOf(view)
        if self._isMoving or before is None or pose == before:
            return
        isReadersMove = view in self.links and (pose.axes, pose.dimensions) == (before.axes, before.dimensions)
        if isReadersMove and (leader := self._parallelLeader(view)):
            link = self.links[view]
            anchorsLps = link.anchorsLps and link.anchorsLps[::-1]
            self._moving(lambda: _align(leader, view, link.registration.to_now, anchorsLps))
            self._moving(lambda: self._followAll(but=view))
        else:
            self._moving(self._followAll)

    def _followAll(self, but: Any = None) -> None:
        for view, link in self.links.items():
            leader = self._parallelLeader(view) or next(iter(self._leaders(self.links)), None)
            if leader and view is not but:
                _align(view, leader, link.registration.to_earlier, link.anchorsLps)

    def _moving(self, move: Callable[[], None]) -> None:
        self._isMoving = True
        try:
            move()
        finally:
            self._isMoving = False
            self._poses = {view: _poseOf(view) for view in self._poses}

    def _displays(self) -> set[Any]:
        volumes = (self._volumeNode, *(link.volumeNode for link in self.links.values()))
        return {volume.GetDisplayNode() for volume in volumes} - {None}

    def _shareWindow(self, source: Any, _event: Any = None) -> None:
        """Give all scans one window, since a nodule's apparent size depends on it."""
        for display in self._displays() if source else ():
            if (display.GetWindow(), display.GetLevel()) != (source.GetWindow(), source.GetLevel()):
                with slicer.util.NodeModify(display):
                    display.SetAutoWindowLevel(False)
                    display.SetWindowLevel(source.GetWindow(), source.GetLevel())


def _poseOf(view: Any) -> _Pose:
    sliceToRas = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    place = (*sliceToRas[:3, 3], *view.GetXYZOrigin(), *view.GetFieldOfView()[:2])
    return _Pose(tuple(sliceToRas[:3, :3].ravel()), view.GetDimensions()[:2], place)


def _align(view: Any, source: Any, mapping: Callable[[Any], np.ndarray], anchorsLps: tuple[Point, ...] | None) -> None:
    """Show in a view what another shows, at the same scale. They agree best at the anchor, if that is in sight."""
    xyToRas, size = slicer.util.arrayFromVTKMatrix(source.GetXYToRAS()), np.array(source.GetDimensions()[:2])
    xy, errorLps = size / 2, np.zeros(3)
    if anchorsLps:
        errorLps = anchorsLps[1] - mapping(anchorsLps[0])  # the match knows better than the registration
        anchorXy = np.linalg.solve(xyToRas, [*swap_ras_lps(anchorsLps[0]), 1.0])[:2]
        xy = anchorXy if (abs(anchorXy - xy) < size / 2).all() else xy
    pointLps = np.array(swap_ras_lps((xyToRas @ [*xy, 0.0, 1.0])[:3]))
    sliceToRas = slicer.util.arrayFromVTKMatrix(source.GetSliceToRAS())
    sliceToRas[:3, 3] += swap_ras_lps(mapping(pointLps) + errorLps - pointLps)
    widthMm, heightMm = source.GetFieldOfView()[:2] / size * view.GetDimensions()[:2]
    with slicer.util.NodeModify(view):
        view.GetSliceToRAS().DeepCopy(slicer.util.vtkMatrixFromArray(sliceToRas))
        view.SetXYZOrigin(*source.GetXYZOrigin())
        view.SetFieldOfView(widthMm, heightMm, view.GetFieldOfView()[2])
        view.UpdateMatrices()
