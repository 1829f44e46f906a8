"""Volume nodes as the core's scans and back, and what the slice views show."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import slicer
import vtk

from noduletype.base.geometry import Point, apply, as_point, swap_ras_lps
from noduletype.errors import InputError
from noduletype.imaging.gaps import SliceGap
from noduletype.imaging.pictures import LUNG_WINDOW, MEDIASTINAL_WINDOW, Window
from noduletype.imaging.scan import Scan
from noduletype.io.grid import check_shape
from noduletype.io.hounsfield import check_ct

SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MIP_SLAB_MM = 10.0
EARLIER_VIEW = "NoduleEarlier"  # the slice view that the reading layout adds for an earlier scan
_LUNG_SHOWN_FROM_HU = -950
_READABLE_OPACITY = 0.3
_IN_PLANE_MM = 0.5
_ZOOMED_BELOW_SHARE = 0.75  # of the volume's width or height


def scanFromVolume(volumeNode: Any) -> Scan:
    """Return the volume as it lies in the world, sharing its voxels. Raises InputError unless it is a CT in HU."""
    if volumeNode.IsA("vtkMRMLLabelMapVolumeNode"):
        raise InputError("This volume is a label map, not a CT. Choose the CT that it belongs to.")
    image = volumeNode.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None:
        raise InputError("This volume has no voxels.")
    check_shape(image.GetDimensions(), image.GetNumberOfScalarComponents())
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(matrix)
    ijkToRas, warp = slicer.util.arrayFromVTKMatrix(matrix), None
    parent = volumeNode.GetParentTransformNode()
    if parent is None or parent.IsTransformToWorldLinear():
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(parent, None, matrix)
        ijkToRas = slicer.util.arrayFromVTKMatrix(matrix) @ ijkToRas
    else:
        warp = _warpFromWorld(parent)
    scan = Scan(slicer.util.arrayFromVolume(volumeNode), SWAP_RAS_LPS @ ijkToRas, warp)
    check_ct(scan)
    return scan


def _warpFromWorld(transformNode: Any) -> Any:
    fromWorldRas = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, transformNode, fromWorldRas)
    warp = vtk.vtkGeneralTransform()
    warp.Scale(-1, -1, 1)
    warp.Concatenate(fromWorldRas)
    warp.Scale(-1, -1, 1)
    return warp


def worldToVolume(volumeNode: Any, pointLps: Point) -> np.ndarray:
    """Return the 4×4 matrix from the world's LPS to the volume's own. Under a warp it holds near the point only."""
    return _affineAt(pointLps, None, volumeNode.GetParentTransformNode())


def acquisitionTransform(volumeNode: Any) -> Any:
    """Return the transform by which the DICOM module puts each slice of an irregular series in its place, or None."""
    parent = volumeNode.GetParentTransformNode()
    grid = parent and parent.GetTransformToParentAs("vtkOrientedGridTransform", False, True)
    field = grid and grid.GetDisplacementGrid()
    hasCornersOfEachSlice = field and field.GetDimensions() == (2, 2, volumeNode.GetImageData().GetDimensions()[2])
    return parent if hasCornersOfEachSlice else None


def gapsInWorld(volumeNode: Any, gaps: tuple[SliceGap, ...]) -> tuple[SliceGap, ...]:
    """Carry gaps from the series' own DICOM coordinates through the transforms that the user has put it under."""
    if not gaps:
        return ()
    usersTransform = (acquisitionTransform(volumeNode) or volumeNode).GetParentTransformNode()
    return tuple(gap.moved(_affineAt(gap.before_lps, usersTransform, None)) for gap in gaps)


def _affineAt(pointLps: Point, sourceNode: Any, targetNode: Any) -> np.ndarray:
    """Return the transform between two transform nodes, or None for the world, as a 4×4 LPS matrix at one point."""
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(sourceNode, targetNode, transform)
    source = np.vstack([np.zeros(3), np.eye(3)]) + pointLps
    target = np.array([swap_ras_lps(transform.TransformDoublePoint(swap_ras_lps(point))) for point in source])
    matrix = np.eye(4)
    matrix[:3, :3] = (target[1:] - target[0]).T
    matrix[:3, 3] = target[0] - matrix[:3, :3] @ pointLps
    return matrix


def volumeFromScan(scan: Scan, name: str, *, hidden: bool = False) -> Any:
    """Add a volume node with a copy of the scan's voxels, in a lung window. No selector offers a hidden one."""
    volumeNode = slicer.vtkMRMLScalarVolumeNode()
    volumeNode.SetName(name)
    volumeNode.SetHideFromEditors(hidden)
    volumeNode.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(SWAP_RAS_LPS @ scan.ijk_to_lps))
    slicer.util.updateVolumeFromArray(volumeNode, scan.hu_kji)
    slicer.mrmlScene.AddNode(volumeNode)
    volumeNode.CreateDefaultDisplayNodes()
    setWindow(volumeNode, LUNG_WINDOW)
    return volumeNode


def setWindow(volumeNode: Any, window: Window) -> None:
    displayNode = volumeNode.GetDisplayNode()
    displayNode.SetAutoWindowLevel(False)
    displayNode.SetWindowLevel(window.width_hu, window.level_hu)


def showLungWindow(volumeNode: Any) -> None:
    """Switch to the lung window, unless the user's own window shows the lung already."""
    volumeNode.CreateDefaultDisplayNodes()
    displayNode = volumeNode.GetDisplayNode()
    if displayNode.GetAutoWindowLevel() or displayNode.GetWindowLevelMin() > _LUNG_SHOWN_FROM_HU:
        setWindow(volumeNode, LUNG_WINDOW)


def switchWindow(volumeNode: Any) -> None:
    """Switch to the lung window or, from there, to the mediastinal one."""
    volumeNode.CreateDefaultDisplayNodes()
    isLung = volumeNode.GetDisplayNode().GetLevel() == LUNG_WINDOW.level_hu
    setWindow(volumeNode, MEDIASTINAL_WINDOW if isLung else LUNG_WINDOW)


def showsMip() -> bool:
    return any(node.GetSlabReconstructionEnabled() for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"))


def setMip(isOn: bool) -> None:
    """Switch the slice views to a thin-slab maximum intensity projection, in which nodules stand out from vessels."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        with slicer.util.NodeModify(node):
            node.SetSlabReconstructionEnabled(isOn)
            if isOn:
                node.SetSlabReconstructionType(vtk.VTK_IMAGE_SLAB_MAX)
                node.SetSlabReconstructionThickness(MIP_SLAB_MM)
                node.SetSlabReconstructionOversamplingFactor(1)  # Slicer divides the slab's thickness by it


def brightestInSlab(scan: Scan, pointLps: Point) -> Point:
    """Return the point that a click means. In a MIP that is the brightest depth, and not the middle of the slab."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    sliceNode = crosshair and crosshair.GetCursorPositionXYZ([0.0] * 3)
    if not (sliceNode and sliceNode.GetSlabReconstructionEnabled()):
        return pointLps
    viewToLps = SWAP_RAS_LPS @ slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS())
    halfMm = round(sliceNode.GetSlabReconstructionThickness() / 2)
    viewToLps[:3, 3] = pointLps - viewToLps[:3, :3] @ (1, 1, halfMm)
    profileHu = scan.resample(viewToLps, (2 * halfMm + 1, 3, 3)).mean((1, 2))  # in steps of 1 mm
    return as_point(apply(viewToLps, (1, 1, profileHu.argmax())))


def _layers() -> list[tuple[Any, Any]]:
    """Return the background of each slice view in the layout, and its foreground if that is opaque enough to read."""
    find = slicer.mrmlScene.GetNodeByID
    inLayout = {
        node.GetLayoutName() for node in slicer.util.getNodesByClass("vtkMRMLSliceNode") if node.IsMappedInLayout()
    }
    layers = []
    for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        isInLayout = view.GetLayoutName() in inLayout or not inLayout  # a layout without slice views changes nothing
        if isInLayout and view.GetLayoutName() != EARLIER_VIEW:
            isReadable = view.GetForegroundOpacity() >= _READABLE_OPACITY
            foreground = find(view.GetForegroundVolumeID() or "") if isReadable else None
            layers.append((find(view.GetBackgroundVolumeID() or ""), foreground))
    return layers


def visibleVolume() -> Any:
    """Return the background volume of the first slice view that has one, or None."""
    return next((background for background, _ in _layers() if background and not background.GetHideFromEditors()), None)


def isShown(volumeNode: Any) -> bool:
    return any(volumeNode in layers for layers in _layers())


def viewsShowing(volumeNode: Any) -> list[Any]:
    """Return the slice nodes of the views that hold a volume, in the layout or not."""
    names = {
        view.GetLayoutName()
        for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        if volumeNode.GetID() in (view.GetBackgroundVolumeID(), view.GetForegroundVolumeID())
    }
    return [node for node in slicer.util.getNodesByClass("vtkMRMLSliceNode") if node.GetLayoutName() in names]


def isShownOver(volumeNode: Any, backgroundNode: Any) -> bool:
    """Tell whether a view shows the volume in front of another, as a CT is shown over a PET."""
    return (backgroundNode, volumeNode) in _layers()


def showVolume(volumeNode: Any) -> None:
    """Make the volume the background of every slice view, fitted to the views."""
    slicer.util.setSliceViewerLayers(background=volumeNode, fit=True)


def viewsHolding(volumeNode: Any, pointLps: Point) -> list[Any]:
    """Return the slice nodes that can go to a volume's point: its own, and any other that would not turn black."""
    own, views = viewsShowing(volumeNode), []
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        logic, boundsRas = slicer.app.applicationLogic().GetSliceLogic(view), np.zeros(6)
        if background := logic and logic.GetBackgroundLayer().GetVolumeNode():
            background.GetRASBounds(boundsRas)
        pointRas = swap_ras_lps(pointLps)
        if view in own or not background or ((boundsRas[::2] <= pointRas) & (pointRas <= boundsRas[1::2])).all():
            views.append(view)
    return views


def jumpTo(pointLps: Point, fieldOfViewMm: float | None = None, views: Collection[Any] | None = None) -> None:
    """Bring a point into slice views, by default all. A field of view centres it and zooms the shorter side."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode") if views is None else views:
        if fieldOfViewMm:
            width, height, depth = sliceNode.GetFieldOfView()
            zoom = fieldOfViewMm / min(width, height)
            sliceNode.SetFieldOfView(width * zoom, height * zoom, depth)
            sliceNode.SetXYZOrigin(0, 0, 0)
        if not fieldOfViewMm and _isInView(sliceNode, pointLps):
            sliceNode.JumpSliceByOffsetting(*swap_ras_lps(pointLps))
        else:
            sliceNode.JumpSliceByCentering(*swap_ras_lps(pointLps))


def isZoomedIn(volumeNode: Any, belowShare: float = _ZOOMED_BELOW_SHARE) -> bool:
    """Tell whether a view on the screen shows only a part of a volume."""
    boundsRas = np.zeros(6)
    volumeNode.GetRASBounds(boundsRas)
    for node in viewsShowing(volumeNode):
        extentsMm = np.diff(boundsRas)[::2] @ abs(slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())[:3, :2])
        if node.IsMappedInLayout() and (node.GetFieldOfView()[:2] < belowShare * extentsMm).any():
            return True
    return False


def zoomOut(leftOut: Collection[Any] = ()) -> None:
    """Fit each slice view to its volume, on the slice that it shows."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        if sliceNode not in leftOut and (logic := slicer.app.applicationLogic().GetSliceLogic(sliceNode)):
            offsetMm = sliceNode.GetSliceOffset()
            logic.FitSliceToAll()
            sliceNode.SetSliceOffset(offsetMm)


def turnViewTo(pointsLps: list[Point]) -> None:
    """Turn one slice view to the orthogonal plane that holds some points, unless a view on the screen can show them."""
    pointsRas = np.array([swap_ras_lps(point) for point in pointsLps])

    def isInPlane(normalRas: np.ndarray) -> bool:
        return bool(np.ptp(pointsRas @ normalRas) < _IN_PLANE_MM)

    shown = [node for node in slicer.util.getNodesByClass("vtkMRMLSliceNode") if node.IsMappedInLayout()]
    if not shown or any(isInPlane(slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())[:3, 2]) for node in shown):
        return
    for orientation, normalRas in zip(("Axial", "Coronal", "Sagittal"), np.eye(3)[::-1]):
        if isInPlane(normalRas):
            shown[0].SetOrientation(orientation)
            return


def _isInView(sliceNode: Any, pointLps: Point) -> bool:
    xyToRas = slicer.util.arrayFromVTKMatrix(sliceNode.GetXYToRAS())
    xy = np.linalg.solve(xyToRas, [*swap_ras_lps(pointLps), 1.0])[:2] / sliceNode.GetDimensions()[:2]
    return bool((abs(xy - 0.5) < 0.45).all())
