"""Slicer's qMRML widgets."""

from typing import ClassVar

import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

from harness.standins import stand_in, stored


@stand_in
class qMRMLWidget(QtWidgets.QWidget):
    _sceneChanged = QtCore.Signal(object)
    _SIGNALS: ClassVar = {"mrmlSceneChanged(vtkMRMLScene*)": "_sceneChanged"}
    _scene = None

    def mrmlScene(self):
        return self._scene

    def setMRMLScene(self, scene):
        if scene is not self._scene:
            self._scene = scene
            self._sceneChanged.emit(scene)


@stand_in
class qMRMLUtils(QtCore.QObject):
    def vtkImageDataToQImage(self, data, image):
        formats = QtGui.QImage.Format
        channels = data.GetNumberOfScalarComponents()
        kind = {1: formats.Format_Grayscale8, 3: formats.Format_RGB888, 4: formats.Format_RGBA8888}.get(channels)
        if kind is None or data.GetScalarType() != vtk.VTK_UNSIGNED_CHAR:
            return False
        width, height, _ = data.GetDimensions()
        top_row_first = vtk_to_numpy(data.GetPointData().GetScalars()).reshape(height, -1)[::-1].tobytes()
        image.swap(QtGui.QImage(top_row_first, width, height, width * channels, kind).copy())
        return True


@stand_in
class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Lists the scene's nodes. Without `noneEnabled` it selects the first node by itself, as the real one does.

    The real one catches up with a batch, an import or a close only at its end, and so does this.
    """

    _nodeChanged, _idChanged, _validChanged = QtCore.Signal(object), QtCore.Signal(str), QtCore.Signal(bool)
    _activated, _addedByUser = QtCore.Signal(object), QtCore.Signal(object)
    _SIGNALS: ClassVar = {
        "currentNodeChanged(vtkMRMLNode*)": "_nodeChanged",
        "currentNodeIDChanged(QString)": "_idChanged",
        "currentNodeChanged(bool)": "_validChanged",
        "nodeActivated(vtkMRMLNode*)": "_activated",
        "nodeAddedByUser(vtkMRMLNode*)": "_addedByUser",
    }
    nodeTypes = stored("nodeTypes", [], "_refresh")
    hideChildNodeTypes = stored("hideChildNodeTypes", [], "_refresh")
    showChildNodeTypes = stored("showChildNodeTypes", True, "_refresh")
    showHidden = stored("showHidden", False, "_refresh")
    noneEnabled = stored("noneEnabled", False, "_refresh")
    noneDisplay = stored("noneDisplay", "None", "_refresh")
    addEnabled = stored("addEnabled", True)
    removeEnabled = stored("removeEnabled", True)
    renameEnabled = stored("renameEnabled", False)
    editEnabled = stored("editEnabled", False)
    selectNodeUponCreation = stored("selectNodeUponCreation", True)
    baseName = stored("baseName", "")
    sizeAdjustPolicy = stored("sizeAdjustPolicy", 0)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._current = None, None
        self._attributes, self._observations = [], []
        self._combo = QtWidgets.QComboBox()
        self._combo.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        QtWidgets.QHBoxLayout(self).setContentsMargins(0, 0, 0, 0)
        self.layout().addWidget(self._combo)
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Expanding, QtWidgets.QSizePolicy.Policy.Fixed)
        self.setFocusProxy(self._combo)
        self.setEnabled(False)
        self._combo.activated.connect(self._onActivated)
        observations = self._observations
        self.destroyed.connect(lambda: _forget(observations))

    def mrmlScene(self):
        return self._scene

    def setMRMLScene(self, scene):
        self._scene = scene
        self.setEnabled(scene is not None)
        self._refresh()

    def addAttribute(self, nodeType, name, value=None):
        self._attributes.append((nodeType, name, value))
        self._refresh()

    def nodeCount(self):
        return self._combo.count() - self.noneEnabled

    def nodeFromIndex(self, index):
        return self._node(self._combo.itemData(index + self.noneEnabled))

    def currentNode(self):
        return self._node(self.currentNodeID)

    @property
    def currentNodeID(self):
        return self._combo.currentData() or ""

    @currentNodeID.setter
    def currentNodeID(self, nodeID):
        self.setCurrentNodeID(nodeID)

    def setCurrentNode(self, node):
        self.setCurrentNodeID(node.GetID() if node else "")

    def setCurrentNodeID(self, nodeID):
        index = self._combo.findData(nodeID or "")
        isAnotherNode = bool(nodeID) and index not in (-1, self._combo.currentIndex())
        self._combo.setCurrentIndex(0 if index < 0 and self.noneEnabled else index)
        self._announce()
        if isAnotherNode:  # the real one chooses a node by sending itself an Enter key, as a user would
            self._activated.emit(self.currentNode())

    def setCurrentNodeIndex(self, index):
        self.setCurrentNode(self.nodeFromIndex(index))

    def addNode(self):
        name = self._scene.GenerateUniqueName(self.baseName) if self.baseName else ""
        node = self._scene.AddNewNodeByClass(self.nodeTypes[0], name)
        for _, attribute, value in self._attributes:
            node.SetAttribute(attribute, value or "")
        if self.selectNodeUponCreation:
            self.setCurrentNode(node)
        self._addedByUser.emit(node)
        return node

    def _node(self, nodeID):
        return self._scene.GetNodeByID(nodeID) if self._scene and nodeID else None

    def _onActivated(self, _):
        self._announce()
        self._activated.emit(self.currentNode())

    def _announce(self):
        node = self.currentNode()
        if node is not self._current:
            self._current = node
            self._nodeChanged.emit(node)
            self._validChanged.emit(node is not None)
            self._idChanged.emit(self.currentNodeID)

    def _lists(self, node):
        if (node.GetHideFromEditors() and not self.showHidden) or any(map(node.IsA, self.hideChildNodeTypes)):
            return False
        if not (self.showChildNodeTypes or node.GetClassName() in self.nodeTypes):
            return False
        wanted = [(node.GetAttribute(name), value) for kind, name, value in self._attributes if node.IsA(kind)]
        return all(found is not None and value in (None, found) for found, value in wanted)

    def _refresh(self, *_):
        scene = self._scene
        if scene and scene.IsBatchProcessing() and self._observations:
            return
        nodes = [node for node in (scene.GetNodes() if scene else ()) if any(map(node.IsA, self.nodeTypes))]
        _forget(self._observations)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent) if scene else ()
        # The real model listens to the scene ahead of modules.
        self._observations += [(scene, scene.AddObserver(event, self._refresh, 10.0)) for event in events]
        self._observations += [(n, n.AddObserver(vtk.vtkCommand.ModifiedEvent, self._refresh)) for n in nodes]
        items = [(self.noneDisplay, "")] * self.noneEnabled + [
            (n.GetName(), n.GetID()) for n in nodes if self._lists(n)
        ]
        self._show(items)

    def _show(self, items):
        combo = self._combo
        if items == [(combo.itemText(i), combo.itemData(i)) for i in range(combo.count())]:
            self._announce()
            return
        currentID, index = self.currentNodeID, combo.currentIndex()
        had_nodes = any(combo.itemData(i) for i in range(combo.count()))
        combo.clear()
        for name, nodeID in items:
            combo.addItem(name, nodeID)
        if currentID and combo.findData(currentID) >= 0:
            combo.setCurrentIndex(combo.findData(currentID))
        elif had_nodes:
            combo.setCurrentIndex(min(index, combo.count() - 1))  # a neighbour takes a removed node's place
        self._announce()


def _forget(observations):
    while observations:
        subject, tag = observations.pop()
        subject.RemoveObserver(tag)
