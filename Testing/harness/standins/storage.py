"""Loading and saving through Slicer's real logics and storage nodes, and the DICOM database."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pydicom
import slicer
import vtk
from PySide6 import QtCore
from vtk.util.numpy_support import numpy_to_vtk

from harness.standins import stand_in

FILE_TYPES = {
    ".mrb": "SceneFile",
    ".mrml": "SceneFile",
    ".json": "MarkupsFile",
    ".fcsv": "MarkupsFile",
    ".csv": "TableFile",
}
LABEL_MAP, SINGLE_FILE = 1, 4  # vtkSlicerVolumesLogic's loading options


def _logic(name):
    return slicer.app.applicationLogic().GetModuleLogic(name)


@stand_in
class qSlicerCoreIOManager(QtCore.QObject):
    """What `slicer.util.loadVolume`, `loadMarkups`, `loadTable`, `loadScene`, `saveNode` and `saveScene` call."""

    def fileType(self, path):
        return FILE_TYPES.get(Path(path).suffix.lower(), "VolumeFile")

    def fileWriterFileType(self, node):
        return node.GetClassName()

    def loadNodes(self, fileType, properties, loaded, messages):
        path = properties["fileName"]
        if not Path(path).exists():
            return False
        if fileType == "SceneFile" and Path(path).suffix == ".mrml":
            slicer.mrmlScene.SetURL(path)
            return bool(slicer.mrmlScene.Import(messages))
        if fileType == "SceneFile":
            return slicer.mrmlScene.ReadFromMRB(path, bool(properties.get("clear")), messages)
        name = slicer.mrmlScene.GetUniqueNameByString(properties.get("name") or Path(path).name.split(".")[0])
        read = {"VolumeFile": _read_volume, "MarkupsFile": _read_markups, "TableFile": _read_table}[fileType]
        node = read(path, name, properties)
        if node:
            loaded.AddItem(node)
        return node is not None

    def saveNodes(self, fileType, properties, messages):
        path = properties["fileName"]
        if not isinstance(path, str):
            return False  # a Path reaches Slicer as an opaque QVariant
        if fileType == "SceneFile":
            return slicer.mrmlScene.WriteToMRB(path, None, messages)
        node = slicer.mrmlScene.GetNodeByID(properties["nodeID"])
        node.AddDefaultStorageNode(path)
        node.GetStorageNode().SetFileName(path)
        return bool(node.GetStorageNode().WriteData(node))


def save_as_mrml(path, untick):
    """Save as the Save dialog does by default: a file for each node, named after it, beside the scene's own."""
    scene = slicer.mrmlScene
    scene.SetRootDirectory(str(path.parent))
    for node in slicer.util.getNodesByClass("vtkMRMLStorableNode"):
        is_listed = node.GetSaveWithScene() and not node.GetHideFromEditors() and node.AddDefaultStorageNode()
        if is_listed and (storage := node.GetStorageNode()):
            name = f"{node.GetName().replace(':', '')}.{storage.GetDefaultWriteFileExtension()}"
            storage.SetFileName(str(path.parent / name))
            if not any(words in name for words in untick):
                assert storage.WriteData(node)
    scene.SetURL(str(path))
    assert scene.Commit()


def _read_volume(path, name, properties):
    options = LABEL_MAP * bool(properties.get("labelmap")) + SINGLE_FILE * bool(properties.get("singleFile"))
    node = _logic("Volumes").AddArchetypeVolume(path, name, options)
    if node and properties.get("show", True):
        _show(node)
    return node


def read_series(paths, database):
    """Unlike Add Data, the DICOM module sorts the files, notes their UIDs on the volume and corrects its geometry."""
    headers = sorted((pydicom.dcmread(path, stop_before_pixels=True) for path in paths), key=_height)
    files = vtk.vtkStringArray()
    for header in headers:
        files.InsertNextValue(str(header.filename))
        database._files[header.SOPInstanceUID] = str(header.filename)
    node = _logic("Volumes").AddArchetypeScalarVolume(files.GetValue(0), "2: CT", 0, files)
    node.SetAttribute("DICOM.instanceUIDs", " ".join(header.SOPInstanceUID for header in headers))
    _regularize(node, headers)
    _show(node)
    return node


def _regularize(volume, headers):
    """Put an irregular series under a grid transform that moves the corners of each slice to their true place."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    stored_ras = np.array([matrix.MultiplyPoint((0, 0, k, 1))[:3] for k in range(len(headers))])
    shifts_ras = np.array([header.ImagePositionPatient for header in headers], float) * (-1, -1, 1) - stored_ras
    if np.abs(shifts_ras).max() <= 1e-3:
        return
    field, grid = vtk.vtkImageData(), slicer.vtkOrientedGridTransform()
    field.SetOrigin(volume.GetOrigin())
    field.SetDimensions(2, 2, len(headers))
    field.SetSpacing(np.multiply(volume.GetSpacing(), (*volume.GetImageData().GetDimensions()[:2], 1)))
    field.GetPointData().SetScalars(numpy_to_vtk(np.repeat(shifts_ras, 4, axis=0), deep=True))
    volume.GetIJKToRASDirectionMatrix(matrix)
    grid.SetGridDirectionMatrix(matrix)
    grid.SetDisplacementGridData(field)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode", "acquisition transform")
    transform.SetAndObserveTransformToParent(grid)
    volume.SetAndObserveTransformNodeID(transform.GetID())


def _height(header):
    return np.cross(*np.reshape(header.ImageOrientationPatient, (2, 3))) @ header.ImagePositionPatient


def _show(volume):
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveVolumeID(volume.GetID())
    application.PropagateVolumeSelection(1)


def _read_markups(path, name, _):
    nodeIDs = _logic("Markups").LoadMarkups(path, name)
    return slicer.mrmlScene.GetNodeByID(nodeIDs.split(",")[0]) if nodeIDs else None


def _read_table(path, name, _):
    return _logic("Tables").AddTable(path, name)


@stand_in
class ctkDICOMDatabase(QtCore.QObject):
    """Tags of the files that `read_series` loaded, as text. What is unknown reads as an empty string."""

    isOpen = property(lambda self: True)

    def __init__(self):
        super().__init__()
        self._files, self._headers = {}, {}
        self._folder = tempfile.TemporaryDirectory()

    def _index(self, paths):
        self._files.update({self.fileValue(str(path), "0008,0018"): str(path) for path in paths})

    def _forget(self):
        self._files, self._headers = {}, {}

    def patients(self):
        return tuple({self.fileValue(path, "0010,0020") for path in self._files.values()})

    def fieldForPatient(self, field, patient):
        assert field == "PatientID"
        return patient

    def studiesForPatient(self, patient):
        return tuple({self.fileValue(path, "0020,000d") for path in self._with("0010,0020", patient)})

    def fileForInstance(self, uid):
        return self._files.get(uid, "")

    def insert(self, path, store_file, generate_thumbnail):
        assert store_file
        uid = pydicom.dcmread(path, stop_before_pixels=True).SOPInstanceUID
        self._files[uid] = shutil.copy(path, self._folder.name)

    def updateDisplayedFields(self):
        pass

    def seriesForStudy(self, uid):
        return tuple({self.fileValue(path, "0020,000e") for path in self._with("0020,000d", uid)})

    def filesForSeries(self, uid):
        return self._with("0020,000e", uid)

    def _with(self, tag, value):
        return tuple(path for path in self._files.values() if self.fileValue(path, tag) == value)

    def instanceValue(self, uid, tag):
        return self.fileValue(self.fileForInstance(uid), tag)

    def fileValue(self, path, tag):
        if not Path(path).is_file():
            return ""
        if path not in self._headers:
            self._headers[path] = pydicom.dcmread(path, stop_before_pixels=True)
        element = self._headers[path].get(tuple(int(part, 16) for part in tag.split(",")))
        if element is None or element.is_empty:
            return ""
        return "\\".join(map(str, element.value)) if element.VM > 1 else str(element.value)
