"""The command line reads the same points from a markups file as Slicer's own readers do."""

import json

import numpy as np
import pytest
import slicer

from noduletype.io.points import read_points

SCHEMA = "https://example.org/markups-schema-v1.0.3.json#"
VERSION = "# Markups fiducial file version = 4.11\n"
COLUMNS = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
ROWS = "1,1.125,-2,3e1,0,0,0,1,1,1,0,first,,\n2,4,5,6,0,0,0,1,0,0,1,second,,\n"
POINT = {"label": "a", "position": [1.125, -2, 30]}


def markups(*controls, **markup):
    return json.dumps({"@schema": SCHEMA, "markups": [{"type": "Fiducial", "controlPoints": controls, **markup}]})


FILES = {
    "ras.fcsv": f"{VERSION}# CoordinateSystem = RAS\n{COLUMNS}{ROWS}",
    "numbered-lps.fcsv": f"{VERSION}#CoordinateSystem=1\n{COLUMNS}{ROWS}",
    "undeclared.fcsv": f"{VERSION}{COLUMNS}{ROWS}",
    "no-columns.fcsv": f"{VERSION}# CoordinateSystem = 0\n{ROWS}",
    "other-columns.fcsv": f"{VERSION}# CoordinateSystem = 0\n# columns = id,z,y,x\n{ROWS}",
    "joined.fcsv": f"{VERSION}# CoordinateSystem = RAS\n{ROWS}\n{VERSION}# CoordinateSystem = LPS\n{ROWS}",
    "quotes.fcsv": VERSION + ROWS.replace("first,", '"a ""b"" c" d,"open').replace("second", '5" nodule'),
    "unplaced.fcsv": f"{VERSION}{ROWS}3,0,0,0,0,0,0,1,1,1,0,third,,,0,0\na stray note\n",
    "slicer3.fcsv": "# Fiducial List file a.fcsv\n# columns = label,x,y,z,sel,vis\nfirst,1.5,-2,3,1,1\n",
    "bare.fcsv": "first,1.5,-2,3,1,1\nsecond,4,5,6,1,1\n",
    "F.acsv": "# Annotation file F.acsv\n# pointColumns = type|x|y|z|sel|vis\npoint|1.5|-2|3|1|1\n",
    "undeclared.mrk.json": markups(POINT),
    "empty-frame.mrk.json": markups(POINT, coordinateSystem="", coordinateUnits=""),
    "ras.mrk.json": markups(POINT, coordinateSystem="RAS", coordinateUnits=["mm", "UCUM", "millimeter"]),
    "numbered-ras.mrk.json": markups(POINT, coordinateSystem="0"),
    "numbered-lps.json": markups(POINT, coordinateSystem="1"),
    "unplaced.mrk.json": markups(POINT, {"positionStatus": "defined"}, {**POINT, "positionStatus": "preview"}),
}


def slicers_points(path):
    is_json = path.suffix == ".json"
    storage = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRMLMarkups{'Json' if is_json else 'Fiducial'}StorageNode")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    points = []
    for index in range(node.GetNumberOfControlPoints()):
        if node.GetNthControlPointPositionStatus(index) == node.PositionDefined:
            r, a, s = node.GetNthControlPointPosition(index)
            points.append((node.GetNthControlPointLabel(index), (-r, -a, s)))
    return points


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_slicers_points_whatever_its_name(headless, tmp_path, name):
    path = tmp_path / name
    path.write_text(FILES[name], "utf-8")
    with headless.expected_failures():  # Slicer warns of old and incomplete files
        expected = slicers_points(path)
    assert expected
    assert read_points(path) == expected
    if name != "bare.fcsv":  # only its suffix says what it is
        assert read_points(path.rename(path.with_suffix(".csv"))) == expected


@pytest.mark.parametrize("frame", ["RAS", "LPS"])
@pytest.mark.parametrize(("kind", "suffix"), [("Json", ".mrk.json"), ("Fiducial", ".fcsv")])
def test_what_slicer_writes(headless, tmp_path, kind, suffix, frame):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    labels = ["F-1", "a, b", 'the "big" one', "肺 é", "'=1", "#2", "NA", "a;1;2;3", "unplaced"]
    for label, point_ras in zip(labels, np.random.default_rng(0).uniform(-300, 300, (len(labels), 3)).round(3)):
        node.AddControlPoint(*point_ras, label)
    node.UnsetNthControlPointPosition(len(labels) - 1)
    storage = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRMLMarkups{kind}StorageNode")
    storage.SetCoordinateSystem(storage.GetCoordinateSystemFromString(frame))
    path = tmp_path / f"points{suffix}"
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    assert [point.name for point in read_points(path)] == labels[:-1]
    assert read_points(path) == slicers_points(path)


def test_a_label_in_another_encoding_does_not_cost_the_points(headless, tmp_path):
    path = tmp_path / "points.fcsv"
    path.write_bytes((VERSION + ROWS.replace("first", "côté")).encode("cp1252"))
    assert [point.point_lps for point in read_points(path)] == [point for _, point in slicers_points(path)]
