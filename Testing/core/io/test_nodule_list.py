import os

import pydicom
import pytest

from noduletype import InputError
from noduletype.io.nodule_list import by_scan, read_nodule_list


def entries_of(folder, text, **options):
    (folder / "list.csv").write_text(text, "utf-8")
    return read_nodule_list(folder / "list.csv", **options).entries


def test_every_spelling_of_a_path_is_one_scan(tmp_path):
    scan = tmp_path.resolve() / "Félix 肺" / "ct.nrrd"
    spellings = ["Félix 肺/ct.nrrd", "other.nrrd", r".\Félix 肺\ct.nrrd", scan]
    entries = entries_of(tmp_path, "image,x,y,z\n" + "".join(f"{path},1,-2,3\n" for path in spellings))
    assert [entry.id for entry in by_scan(entries)[scan, None]] == ["1", "3", "4"]
    assert entries[0].point_lps == (1, -2, 3)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("a.nrrd,1,,3", "line 2, column y: the coordinate is missing"),
        ("a.nrrd,1,two,3", "'two' is not a number"),
        (",1,2,3", "the scan is missing"),
        ("a.nrrd,1,5,2,5,3,5", "more cells than columns"),
        pytest.param(r"D:\ct\a.nrrd,1,2,3", "Windows drive", marks=pytest.mark.skipif(os.name == "nt", reason="valid")),
    ],
)
def test_a_bad_row_keeps_its_id_and_the_others_go_on(cells, cause, tmp_path):
    bad, good = entries_of(tmp_path, f"id,image,x,y,z\nbad,{cells}\ngood,a.nrrd,1,2,3\n")
    assert bad.id == "bad"
    assert cause in bad.error
    assert list(by_scan([bad, good]).values()) == [[good]]


@pytest.mark.parametrize(
    ("header", "point_lps"), [("X (mm),Y (mm),Z (mm)", (1, 2, 3)), ("l,p,s", (1, 2, 3)), ("R,A,S", (-1, -2, 3))]
)
def test_the_columns_name_the_frame(header, point_lps, tmp_path):
    assert entries_of(tmp_path, f"image,{header}\na.nrrd,1,2,3")[0].point_lps == point_lps


def test_luna16(tmp_path):
    for name in ("subset0/1.2.3.mhd", "subset0/1.2.3.raw", "seg-lungs-LUNA16/1.2.3.mhd", "dicom/1.2.4/1.dcm"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    text = "seriesuid,coordX,coordY,coordZ,diameter_mm\n1.2.3,-1,2,3,5\n1.2.4,1,2,3,6\n1.2.5,1,2,3,7\n"
    first, second, third = entries_of(tmp_path, text)
    assert (first.image, first.point_lps) == (tmp_path / "subset0/1.2.3.mhd", (-1, 2, 3))
    assert second.image == tmp_path / "dicom/1.2.4"
    assert "is named 1.2.5" in third.error
    (tmp_path / "1.2.3.nii.gz").touch()
    assert "both" in entries_of(tmp_path, text)[0].error
    assert entries_of(tmp_path, text, scans=tmp_path / "subset0")[0].image == first.image


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).touch()


def write_header(path, series_uid):
    dataset = pydicom.Dataset()
    dataset.Modality, dataset.SeriesInstanceUID = "CT", series_uid
    file = pydicom.filebase.DicomBytesIO()
    file.is_little_endian = file.is_implicit_VR = True
    pydicom.filewriter.write_dataset(file, dataset)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(file.getvalue())


LUNA25 = "PatientID,SeriesInstanceUID,StudyDate,CoordX,CoordY,CoordZ,LesionID,AnnotationID,NoduleID,label"
LNDB = "LNDbID,RadID,RadFindingID,FindingID,x,y,z,AgrLevel,Nodule,Volume,Text"
FMCIB = ",malignancy,coordX,coordY,coordZ,image_path"
XYZ = "-1.125,2.125,3.125"


@pytest.mark.parametrize(
    ("list_folder", "text", "scan", "others"),
    [
        ("CSVFILES", f"seriesuid,coordX,coordY,coordZ\n1.2.3,{XYZ}", "subset0/1.2.3.mhd", ["masks/1.2.3.mhd"]),
        (".", f"{LUNA25}\n7,1.2.3,19990102,{XYZ},1,7_1_19990102,7_1,0", "luna25_images/1.2.3.mha", []),
        (".", f"image,x,y,z\n1.2.3,{XYZ}", "ct/1.2.3/1.2.3.nii.gz", ["1.2.3.zip"]),
        ("trainset_csv", f'{LNDB}\n7,"1,2","1,1",1,{XYZ},2,1,90,5', "data0/LNDb-0007.mhd", ["LNDb-0007_rad1.mhd"]),
        (".", f"LNDbID,x,y,z\n7.0,{XYZ}", "LNDb-0007.mhd", ["LNDb-0070.mhd"]),
        (".", f"{FMCIB}\n0,1,{XYZ},images/a.nii.gz", "images/a.nii.gz", []),
        (".", f"{FMCIB}\n0,1,{XYZ},/elsewhere/luna/1.2.3.mhd", "subset4/1.2.3.mhd", []),
        (".", f"{FMCIB}\n0,1,{XYZ},Q:\\lung1\\L-001\\CT.nii.gz", "data/L-001/CT.nii.gz", ["data/L-002/CT.nii.gz"]),
    ],
)
def test_public_lists_in_their_usual_layouts(tmp_path, list_folder, text, scan, others):
    touch(tmp_path, scan, *others, f"{list_folder}/list.csv")
    [entry] = entries_of(tmp_path / list_folder, text)
    assert (entry.error, entry.image, entry.point_lps) == ("", tmp_path / scan, (-1.125, 2.125, 3.125))


def test_a_path_of_another_machine_never_finds_another_patients_scan(tmp_path):
    touch(tmp_path, "b/CT.nii.gz", "CT.nii.gz", "b/thin/CT_120kV.nii.gz")
    paths = ["/gone/a/CT.nii.gz", "/gone/a/thin/CT_120kV.nii.gz", "/gone/b/thin/CT_120kV.nii.gz"]
    entries = entries_of(tmp_path, "image_path,x,y,z\n" + "".join(f"{path},1,2,3\n" for path in paths))
    assert [entry.image.exists() for entry in entries] == [False, False, True]


def test_a_series_is_found_by_the_uid_in_its_headers(tmp_path):
    study = tmp_path / "manifest-1" / "LIDC-IDRI" / "LIDC-IDRI-0001" / "01-01-2000-NA-NA-30178"
    touch(study, "3.000000-NA-03192/069.xml")
    for number in range(40):
        write_header(study / "3.000000-NA-03192" / f"1-{number:03}.dcm", "1.2.3")
        write_header(tmp_path / "mixed" / f"IM{number:03}", "1.2.6" if number == 4 else f"1.2.{4 + number // 20}")
    entries = entries_of(tmp_path, "seriesuid,x,y,z\n" + "".join(f"1.2.{last},1,2,3\n" for last in (3, 6, 7)))
    assert [(entry.image, entry.series) for entry in entries] == [
        (study / "3.000000-NA-03192", "1.2.3"),
        (tmp_path / "mixed", "1.2.6"),
        (None, None),
    ]


def test_cells_as_pandas_and_spreadsheets_write_them(tmp_path):
    touch(tmp_path, "17/IM1")
    text = 'id,image,x,y,z,series\n="007",17.0,np.float64(1.5),2,3,4.0\nnan,17,1.5,2,3,<NA>\n,17,1.5,2,3,None\n'
    entries = entries_of(tmp_path, text)
    assert [(entry.id, entry.series) for entry in entries] == [("007", "4"), ("2", None), ("3", None)]
    assert {(entry.image.name, entry.point_lps) for entry in entries} == {("17", (1.5, 2, 3))}


def test_a_frame_above_the_header_holds_for_a_list_too(tmp_path):
    assert entries_of(tmp_path, "# CoordinateSystem = RAS\nimage,x,y,z\na.nrrd,1,2,3")[0].point_lps == (-1, -2, 3)


def test_a_list_without_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="no rows"):
        entries_of(tmp_path, "image,x,y,z\n")
