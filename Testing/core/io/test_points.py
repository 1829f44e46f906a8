import csv
import json
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype import InputError
from noduletype.io.points import read_points

COLUMNS = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
POINT = {"label": "é, 1", "position": [1.5, -2, 3]}
LINE = {"type": "Line", "controlPoints": [POINT, POINT]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")

    def read(suffix, text):
        (folder / f"points{suffix}").write_text(text, "utf-8")
        return read_points(folder / f"points{suffix}")

    return read


def markups(*controls, **markup):
    return json.dumps({"markups": [LINE, {"type": "Fiducial", "controlPoints": controls, **markup}]})


def fcsv(frame, position, status=""):
    return f'# CoordinateSystem = {frame}\n{COLUMNS}1,{position},0,0,0,1,1,1,0,"é, 1",,{status}\n'


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".mrk.json", markups(POINT, {**POINT, "positionStatus": "undefined"}, {**POINT, "positionStatus": "missing"})),
        (".mrk.json", markups({**POINT, "position": [-1.5, 2, 3]}, coordinateSystem="RAS")),
        (".json", markups({**POINT, "position": [1500, -2000, 3000]}, coordinateUnits=["um", "UCUM", "micrometer"])),
        (".fcsv", fcsv("0", "-1.5,2,3")),
        (".fcsv", fcsv("1", "1.5,-2,3")),
        (".FCSV", fcsv("RAS", "-1.5,2,3", ",2,0")),
        (".fcsv", fcsv("LPS", "1.5,-2,3", ",2,0") + "2,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0\n"),
        (".csv", 'label,r,a,s,defined\n"é, 1",-1.5,2,3,1\nunplaced,0,0,0,0\n'),
        (".csv", "ID;X;Y;Z\né, 1;1,5;-2;3\n"),
        (".txt", markups({**POINT, "position": [-1.5, 2, 3]}, coordinateSystem="RAS")),
        (".csv", fcsv("RAS", "-1.5,2,3", ",2,0")),
        (".csv", "My points,,,,\n" + fcsv("RAS", "-1.5,2,3")),
        ("", fcsv("0", "-1.5,2,3")),
        (".csv", "# CoordinateSystem = RAS;;;\n# columns = id;x;y;z;ow\n1;-1,5;2;3;0;0;0;1;1;1;0;é, 1;;\n;;;\n"),
        (".fcsv", 'label,l,p,s,volume_mm3\n"é, 1",1.5,-2,3,100\n'),
        (".csv", "# CoordinateSystem = RAS\nid;x;y;z\né, 1;-1,5;2;3\n"),
        (".csv", "Nodules (RAS coordinates)\nid;x;y;z\né, 1;-1,5;2;3\n"),
        (".csv", "Points of the K-RAS study\nid;x;y;z\né, 1;1,5;-2;3\n"),
        (".csv", "id;x;y;z;coordinateSystem\né, 1;-1,5;2;3;ras\n"),
        (".csv", "id;x;y;z;frame\né, 1;1,5;-2;3;0\n"),
        (".csv", "id;R (mm);A (mm);S (mm)\né, 1;-1,5;2;3\n"),
    ],
)
def test_every_form_gives_the_same_point(read, suffix, text):
    assert read(suffix, text) == [("é, 1", (1.5, -2, 3))]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".mrk.json", markups(), "no placed points"),
        (".mrk.json", markups(POINT, coordinateSystem="IJK"), "not RAS or LPS"),
        (".mrk.json", markups({"position": [1, 2]}), "three numbers"),
        (".mrk.json", markups({"position": [1, 2, float("nan")]}), "not a number"),
        (".mrk.json", '{"@schema": "markups-schema-v2.0.0.json", "markups": []}', "newer"),
        (".mrk.json", "{}", "not a Slicer markups file"),
        pytest.param(".mrk.json", "[" * 100_000, "cannot be read", id="deep"),
        (".fcsv", fcsv("2", "1,2,3"), "does not declare RAS or LPS"),
        (".fcsv", "id,x,y,z\n1,1,2,3\n", "does not declare RAS or LPS"),
        (".fcsv", fcsv("RAS", "1,,3"), "line 3: '' is not a number"),
        (".fcsv", fcsv("RAS", "nan,nan,nan"), "line 3: 'nan' is not a number"),
        (".acsv", "# Annotation file R.acsv\npoint|1|2|3|1|1\npoint|4|5|6|1|1\nline|0|1|1|1\n", "no placed points"),
        (".csv", "# CoordinateSystem = IJK\nx,y,z\n1,2,3\n", "declared as IJK"),
        (".csv", "# CoordinateSystem = LPS\nr,a,s\n1,2,3\n", "mix RAS and LPS"),
        (".csv", "image,x,y,z\na,1,2,3\nb,1,2,3\n", "several scans"),
    ],
)
def test_refusals(read, suffix, text, cause):
    with pytest.raises(InputError, match=cause):
        read(suffix, text)


def test_an_fcsv_file_that_was_saved_as_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for cells in csv.reader(fcsv("RAS", "-1.5,2,3", ",2,0").splitlines()):
        book.active.append(cells)
    book.save(tmp_path / "points.xlsx")
    assert read_points(tmp_path / "points.xlsx") == [("é, 1", (1.5, -2, 3))]


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        *[("SeriesInstanceUID", 1, 2), ("LNDbID", 1, 2), ("image_path", "a", "b"), ("PatientID", "a", "b")],
        *[("Patient name", "Ann", "Ben"), ("studydate", 20240101, 20250101), ("series", 2, 3), ("Fall", 17, 18)],
        *[("who", "LIDC-0001", "LIDC-0002"), ("volume", "a.nii.gz", "b.nii.gz"), ("id", "1.2.840.1", "1.2.840.2")],
    ],
)
def test_points_of_several_scans_are_refused_whatever_the_column_is_called(read, column, first, second):
    with pytest.raises(InputError, match=f"several scans.*'{column}'"):
        read(".csv", f"{column},x,y,z\n{first},1,2,3\n{second},4,5,6\n")
    assert len(read(".csv", f"{column},x,y,z\n{first},1,2,3\n{first},4,5,6\n,7,8,9\n")) == 3


def test_columns_about_the_nodules_may_differ(read):
    header = ",FindingID,RadID,x,y,z,diameter_mm,Volume,malignancy,pathology,weight,patient"
    assert len(read(".csv", f"{header}\n0,1,1,1,2,3,5,60,2,benign,0.5,7\n1,2,2,4,5,6,7,170,4,cancer,0.7,7.0\n")) == 2


def test_a_point_without_a_name_gets_a_number_that_no_other_has(read):
    points = read(".csv", "id,x,y,z\n2,1,2,3\n ,1,2,3\n<NA>,1,2,3\n")
    assert [point.name for point in points] == ["2", "row 2", "3"]
    assert read(".mrk.json", markups({**POINT, "label": " "}))[0].name == "1"


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["RAS", "um", "defined", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["position", "label"]), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(["coordinateSystem", "coordinateUnits", "controlPoints", "type"]), JSON))
def test_any_markups_give_points_or_a_refusal(read, markup):
    with suppress(InputError):
        assert all(len(point) == 3 for _, point in read(".mrk.json", markups(POINT, **markup)))


@given(st.lists(st.sampled_from([COLUMNS, "# columns = x,id\n", "# columns =\n", "1,2,3,4\n", *'#=,"\n1x'])))
def test_any_fcsv_gives_points_or_a_refusal(read, pieces):
    with suppress(InputError):
        assert all(len(point) == 3 for _, point in read(".fcsv", "# CoordinateSystem = RAS\n" + "".join(pieces)))


@pytest.mark.parametrize("summary", ["Total,4,6,8", "MEAN:,2,3,4\nSD,1,1,1\nmax,3,4,5", "\nAverage,,,"])
def test_summary_rows_under_a_table_are_not_points(read, summary):
    assert read(".csv", f"name,x,y,z\na,1,2,3\nb,3,4,5\n{summary}") == [("a", (1, 2, 3)), ("b", (3, 4, 5))]


@pytest.mark.parametrize("text", ["id,x,y,z\na,1,2,3\nMean,1,2,3\nb,3,4,5", ",x,y,z\n,1,2,3\nMean,1,2,3"])
def test_a_row_that_may_be_a_summary_is_refused(read, text):
    with pytest.raises(InputError, match="line 3: 'Mean' looks like a summary"):
        read(".csv", text)


def test_a_point_may_be_named_max(read):
    assert [point.name for point in read(".csv", "name,x,y,z\nmin,1,2,3\nmax,3,4,5")] == ["min", "max"]
