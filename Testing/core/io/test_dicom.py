"""DICOM as hospitals export it, made from a synthetic series and from small crops of the two real ones."""

import copy
import datetime
import os
import random
import sys
import tempfile
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from noduletype import InputError, read_scan
from noduletype.base.geometry import apply
from noduletype.cli import main
from noduletype.imaging.source import ScanSource, source_from_headers
from noduletype.io.dicom import check_image_kind, files, pixels
from noduletype.io.images import write_scan
from noduletype.io.patient import age_and_sex

SLICES = 10


def synthetic_slices():
    rng = np.random.default_rng(0)
    series_uid = uid.generate_uid()
    for index in range(SLICES):
        item = Dataset()
        item.file_meta = pydicom.dataset.FileMetaDataset()
        item.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        item.preamble = bytes(128)
        item.SOPClassUID, item.SOPInstanceUID = uid.CTImageStorage, uid.generate_uid()
        item.Modality, item.SeriesInstanceUID, item.SeriesNumber = "CT", series_uid, 2
        item.ImagePositionPatient, item.ImageOrientationPatient = [-20, 5, 2 * index - 90], [1, 0, 0, 0, 1, 0]
        item.PixelSpacing, item.SliceThickness, item.RescaleSlope, item.RescaleIntercept = [0.7, 0.9], 2.5, 1, -1024
        item.SamplesPerPixel, item.PhotometricInterpretation = 1, "MONOCHROME2"
        item.BitsAllocated, item.BitsStored, item.HighBit, item.PixelRepresentation = 16, 16, 15, 0
        set_pixels(item, rng.choice([150, 1060], (40, 48)) + rng.integers(0, 40, (40, 48)))
        yield item


def real_slices(folder):
    headers = {path: pydicom.dcmread(path, specific_tags=["ImagePositionPatient"]) for path in folder.iterdir()}
    for path in sorted(headers, key=lambda path: headers[path].ImagePositionPatient[2])[70 : 70 + SLICES]:
        item = pydicom.dcmread(path)
        item.remove_private_tags()
        set_pixels(item, item.pixel_array[250:290, 130:178])
        yield item


def set_pixels(item, stored):
    item.Rows, item.Columns = stored.shape[-2:]
    item.PixelData = stored.astype("<i2").tobytes()


def pixels_of(item):
    return np.frombuffer(item.PixelData, "<i2").reshape(item.Rows, item.Columns)


def save(slices, folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for index, item in enumerate(slices):
        syntax = item.file_meta.get("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
        item.is_implicit_VR, item.is_little_endian = syntax.is_implicit_VR, True  # pydicom 2 needs telling
        item.save_as(folder / f"{prefix}{index:02}.dcm")
    return folder


def changed(slices, **attributes):
    slices = copy.deepcopy(slices)
    for item in slices:
        item.update(attributes)
    return slices


def assert_reads_as(scan, slices):
    """Each slice's corners lie where its own header says, and each voxel has that header's rescale."""
    assert scan.hu_kji.shape[0] == len(slices)
    for item in slices:
        right, down = np.reshape(item.ImageOrientationPatient, (2, 3)).astype(float)
        first = np.array(item.ImagePositionPatient, float)
        last = first + right * item.PixelSpacing[1] * (item.Columns - 1) + down * item.PixelSpacing[0] * (item.Rows - 1)
        ijk = apply(np.linalg.inv(scan.ijk_to_lps), np.array([first, last]))
        k = round(ijk[0, 2])
        np.testing.assert_allclose(ijk, [[0, 0, k], [item.Columns - 1, item.Rows - 1, k]], atol=0.05)
        hu = pixels_of(item) * float(item.RescaleSlope) + float(item.RescaleIntercept)
        np.testing.assert_allclose(scan.hu_kji[k], hu, atol=1e-3)


@pytest.fixture(scope="module", params=["synthetic", "LIDC-IDRI-0003", "LIDC-IDRI-0132"])
def original(request):
    if request.param == "synthetic":
        return list(synthetic_slices())
    return list(real_slices(request.getfixturevalue("real_series")[request.param]))


@pytest.fixture
def slices(original):
    return copy.deepcopy(original)


pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def test_whole_series_equal_what_itk_reads(real_series):
    for folder in real_series.values():
        scan = read_scan(folder)
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
        np.testing.assert_array_equal(scan.hu_kji, sitk.GetArrayViewFromImage(image))
        np.testing.assert_allclose(apply(scan.ijk_to_lps, (5, 6, 7)), image.TransformIndexToPhysicalPoint((5, 6, 7)))


def test_names_order_sub_folders_copies_and_stray_files_do_not_matter(slices, tmp_path):
    mixed = random.Random(0).sample(changed(slices, InstanceNumber=1), SLICES)
    folder = save(mixed[:4], tmp_path / "Félix 肺")
    for path in save(mixed[3:], folder / "a" / "b").iterdir():
        path.rename(path.with_suffix(""))
    (folder / "notes.dcm").write_text("not DICOM")
    (folder / "DICOMDIR").write_bytes(bytes(128) + b"DICM" + bytes(20))
    (folder / "empty").touch()
    assert_reads_as(read_scan(folder), slices)


def test_scouts_reference_images_and_pet_are_passed_over(slices, tmp_path):
    save(slices, tmp_path)
    save(changed(slices[:3], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], SeriesNumber=1), tmp_path, "scout")
    save(changed(slices[:1], ImageOrientationPatient=[1, 0, 0, 0, 0, -1]), tmp_path, "reference")
    save(changed(slices, Modality="PT", SeriesInstanceUID="1.2.3"), tmp_path, "pet")
    assert_reads_as(read_scan(tmp_path), slices)


def test_several_series_are_listed_and_one_can_be_chosen(slices, tmp_path):
    other = changed(slices[:5], SeriesInstanceUID="1.2.3", SeriesNumber=7, SeriesDescription="Lung B70")
    save(slices + other, tmp_path)
    with pytest.raises(InputError, match=r"2 CT series.*7 \(Lung B70, 5 axial slices\)"):
        read_scan(tmp_path)
    for name in ("7", "1.2.3", "lung b70"):
        assert_reads_as(read_scan(tmp_path, name), other)
    with pytest.raises(InputError, match="no CT series '8'"):
        read_scan(tmp_path, "8")


def test_two_phases_in_one_series_are_two_choices(slices, tmp_path):
    second = changed(slices, AcquisitionNumber=2, SeriesNumber=4, RescaleIntercept=-1000)
    save(changed(slices, AcquisitionNumber=1, SeriesNumber=4) + second, tmp_path)
    with pytest.raises(InputError, match=r"4-1 .* 4-2 "):
        read_scan(tmp_path)
    assert_reads_as(read_scan(tmp_path, "4-2"), second)


def rescale_each(slices):
    for index, item in enumerate(slices):
        set_pixels(item, pixels_of(item) + 10 * index)
        item.RescaleSlope, item.RescaleIntercept = 1 - index % 2 / 32, -1024 - 10.5 * index


def tilt(slices):
    for item in slices:
        item.ImageOrientationPatient = [1, 0, 0, 0, 0.939693, -0.34202]


def turn_prone(slices):
    for item in slices:
        item.ImageOrientationPatient, item.PatientPosition = [-1, 0, 0, 0, -1, 0], "HFP"


def turn_feet_first(slices):
    for item in slices:
        item.ImageOrientationPatient, item.PatientPosition = [-1, 0, 0, 0, 1, 0], "FFS"


def overlap_slices(slices):
    for index, item in enumerate(slices):
        item.ImagePositionPatient[2], item.SpacingBetweenSlices = 1.25 * index, 5


def number_each_acquisition(slices):
    for index, item in enumerate(slices):
        item.AcquisitionNumber = index // 4


@pytest.mark.parametrize(
    "change", [rescale_each, tilt, turn_prone, turn_feet_first, overlap_slices, number_each_acquisition]
)
def test_each_slice_lies_where_its_header_says(slices, change, tmp_path):
    change(slices)
    assert_reads_as(read_scan(save(slices, tmp_path)), slices)


def compress(slices, codec, folder):
    for item in slices:
        if codec == "RLE":
            item.compress(uid.RLELossless)
            continue
        stored = pixels_of(item).astype(np.int16 if item.PixelRepresentation else np.uint16)
        sitk.WriteImage(sitk.GetImageFromArray(stored), str(folder / "packed.dcm"), True, compressor=codec)
        packed = pydicom.dcmread(folder / "packed.dcm")
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        item["PixelData"], item.BitsStored, item.HighBit = packed["PixelData"], 16, 15
        item.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
    return slices


@pytest.mark.parametrize("codec", ["RLE", "JPEG", "JPEG2000"])
def test_compressed(slices, codec, tmp_path):
    rescale_each(slices)
    folder = save(compress(copy.deepcopy(slices), codec, tmp_path), tmp_path / "series")
    assert_reads_as(read_scan(folder), slices)


def test_deflated_and_headerless(slices, tmp_path):
    packed = copy.deepcopy(slices)
    for item in packed[:5]:
        item.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    for item in packed[5:]:
        item.preamble, item.file_meta = None, pydicom.dataset.FileMetaDataset()
    assert_reads_as(read_scan(save(packed, tmp_path)), slices)


def test_unused_high_bits_are_dropped(tmp_path):
    slices = changed(list(synthetic_slices()), BitsStored=12, HighBit=11)
    marked = copy.deepcopy(slices)
    for item in marked:
        set_pixels(item, pixels_of(item) | 0x4000)
    assert_reads_as(read_scan(save(marked, tmp_path)), slices)


def groups_of(item, **keywords_by_group):
    groups = Dataset()
    for group, keywords in keywords_by_group.items():
        setattr(groups, group, [Dataset()])
        groups[group][0].update({keyword: item.get(keyword) for keyword in keywords})
    return groups


@pytest.mark.parametrize("compressed", [False, True])
def test_enhanced_multi_frame_with_shuffled_frames_and_their_own_rescale(slices, compressed, tmp_path):
    rescale_each(slices)
    frames = random.Random(1).sample(slices, SLICES)
    whole = copy.deepcopy(frames[0])
    shared = {
        "PlaneOrientationSequence": ["ImageOrientationPatient"],
        "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    }
    own = {
        "PlanePositionSequence": ["ImagePositionPatient"],
        "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
    }
    whole.SharedFunctionalGroupsSequence = [groups_of(whole, **shared)]
    whole.PerFrameFunctionalGroupsSequence = [groups_of(frame, **own) for frame in frames]
    for keywords in (*shared.values(), *own.values()):
        for keyword in keywords:
            delattr(whole, keyword)
    whole.SOPClassUID, whole.NumberOfFrames = uid.EnhancedCTImageStorage, SLICES
    set_pixels(whole, np.stack([pixels_of(frame) for frame in frames]))
    if compressed:
        whole.compress(uid.RLELossless)
    scan = read_scan(save([whole], tmp_path) / "00.dcm")
    assert_reads_as(scan, slices)
    assert scan.thickness_mm == slices[0].SliceThickness


def test_a_missing_slice_is_refused_with_its_place(slices, tmp_path):
    before = float(slices[3].ImagePositionPatient[2])
    with pytest.raises(InputError, match=rf"missing or damaged: 1 in all.*z = {before:.1f}"):
        read_scan(save(slices[:4] + slices[5:], tmp_path))


def test_uneven_spacing_is_refused_but_rounded_positions_are_not(slices, tmp_path):
    for index, item in enumerate(slices):
        item.ImagePositionPatient[2] = round(0.625 * index, 1)
    assert read_scan(save(slices, tmp_path)).ijk_to_lps[2, 2] == pytest.approx(0.625, abs=0.01)
    for index, item in enumerate(slices):
        item.ImagePositionPatient[2] = 2 * index + max(0, index - 5)
    with pytest.raises(InputError, match=r"uneven, from 2\.00 to 3\.00 mm"):
        read_scan(save(slices, tmp_path))


def test_two_images_of_one_position_are_refused(slices, tmp_path):
    with pytest.raises(InputError, match="Duplicate slices"):
        read_scan(save(slices + changed(slices[4:5], RescaleIntercept=-1000), tmp_path))


@pytest.mark.parametrize("codec", [None, "JPEG"])
@pytest.mark.parametrize("kept_bytes", [-200, 200])
def test_a_truncated_slice_is_refused(slices, codec, kept_bytes, tmp_path):
    path = save(compress(slices, codec, tmp_path) if codec else slices, tmp_path / "series") / "04.dcm"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match="damaged"):
        read_scan(path.parent)


def test_undecodable_pixels_are_refused(tmp_path):
    slices = compress(list(synthetic_slices()), "JPEG", tmp_path)
    slices[4].PixelData = encapsulate([bytes(100)])
    with pytest.raises(InputError, match=r"04\.dcm .* cannot be decoded"):
        read_scan(save(slices, tmp_path / "series"))


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"Modality": "MR"}, "only MR images"),
        ({"Modality": "PT"}, "only PET images"),
        ({"SamplesPerPixel": 3}, "colour"),
        ({"RescaleIntercept": None}, "offset by 1024"),
        ({"PixelSpacing": None}, "without a valid PixelSpacing"),
        ({"ImageOrientationPatient": [0] * 6}, "without a valid ImageOrientationPatient"),
        ({"ImagePositionPatient": [0, 0, 0]}, "single slice"),
        ({"Rows": 60000, "Columns": 60000}, "over the limit"),
    ],
)
def test_what_is_no_ct_volume_is_refused(slices, attributes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_scan(save(changed(slices, **attributes), tmp_path))


def test_one_slice_and_no_slice_are_refused(tmp_path):
    with pytest.raises(InputError, match="no DICOM files"):
        read_scan(tmp_path)
    with pytest.raises(InputError, match=r"single slice\. Give the folder"):
        read_scan(save(synthetic_slices(), tmp_path) / "00.dcm")


def test_age_sex_and_thickness_come_along(slices, tmp_path):
    scan = read_scan(save(changed(slices, PatientAge="064Y", PatientSex="F"), tmp_path))
    assert (scan.age_years, scan.sex, scan.thickness_mm) == (64, "female", slices[0].SliceThickness)


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        (("064Y", "M "), (64, "male")),
        (("030M", "O"), (2, None)),
        (("", "", "19600302", "20240301"), (63, None)),
        (("000Y", "f"), (None, "female")),
        (("999Y", ""), (None, None)),
        (("", "", "19000101", "20000101"), (None, None)),
    ],
)
def test_age_and_sex(strings, expected):
    assert age_and_sex(*strings) == expected


@pytest.fixture(scope="module")
def fuzzed_folder(tmp_path_factory):
    folder = save(list(synthetic_slices())[:3], tmp_path_factory.mktemp("fuzz"))
    return folder, (folder / "00.dcm").read_bytes()


@settings(max_examples=150)
@given(st.dictionaries(st.integers(128, 620), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_header_gives_a_scan_or_a_refusal(fuzzed_folder, damage):
    folder, data = fuzzed_folder
    (folder / "00.dcm").write_bytes(bytes(damage.get(index, byte) for index, byte in enumerate(data)))
    try:
        scan = read_scan(folder)
    except InputError:
        return
    assert scan.hu_kji.shape == (3, 40, 48)


@pytest.fixture
def plain():
    return list(synthetic_slices())


def another_series(slices, number, **attributes):
    return changed(slices, SeriesInstanceUID=f"1.2.3.{number}", SeriesNumber=number, **attributes)


UNUSABLE = [
    ({"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "CT_SOM5 MIP"]}, r"\(MIP\)"),
    ({"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIP"]}, r"\(MIP\)"),
    ({"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIN IP"]}, "MinIP"),
    ({"ImageType": ["DERIVED", "PRIMARY", "VOLUME", "MAXIMUM"]}, "projections"),
    ({"VolumeBasedCalculationTechnique": "MAX_IP"}, r"\(MIP\)"),
    ({"SeriesDescription": "Lung AxMIP10"}, r"\(MIP\)"),
    ({"SeriesDescription": "minip 8/4", "ImageType": ["ORIGINAL", "PRIMARY"], "SliceThickness": 8}, "MinIP"),
    ({"SeriesDescription": "4D Ave-IP"}, "average intensity"),
    ({"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "AVERAGE"], "SliceThickness": 10}, "10 mm slabs"),
    ({"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "MAT_SPECIFIC"], "RescaleType": "US"}, "material maps"),
    ({"RescaleType": "MGML"}, "RescaleType is MGML"),
    ({"RescaleType": "Z_EFF"}, "not in Hounsfield units"),
]


@pytest.mark.parametrize(("attributes", "cause"), UNUSABLE)
def test_projections_and_maps_are_refused_alone_and_passed_over_beside_a_ct(plain, attributes, cause, tmp_path):
    other = another_series(plain, 9, **attributes)
    for header in (other[0], attributes):
        with pytest.raises(InputError, match=cause):
            check_image_kind(header)
    with pytest.raises(InputError, match=cause):
        read_scan(save(other, tmp_path, "other"))
    assert read_scan(save(plain, tmp_path)).source.series_number == 2
    with pytest.raises(InputError, match=f"Series '9' holds only .*{cause}"):
        read_scan(tmp_path, "9")


@pytest.mark.parametrize(
    "attributes",
    [
        {"ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"], "SeriesDescription": "Thorax 1 mm + MIP", "SliceThickness": 1},
        {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "AVERAGE"]},
        {"SeriesDescription": "Maximum inspiration"},
        {"RescaleType": "HU"},
        {"RescaleType": "US"},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
    ],
)
def test_ordinary_slices_are_not_taken_for_projections_or_maps(plain, attributes, tmp_path):
    assert_reads_as(read_scan(save(changed(plain, **attributes), tmp_path)), plain)


@pytest.mark.parametrize(
    "attributes",
    [
        {"ImagePositionPatient": [0, 0, 0]},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
        {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]},
        {"PixelSpacing": None},
    ],
)
def test_summary_images_are_no_choice(plain, attributes, tmp_path):
    assert_reads_as(read_scan(save(plain + another_series(plain[:4], 401, **attributes), tmp_path)), plain)


@pytest.mark.parametrize(("values", "limit"), [([4095], None), ([1024], None), ([30000], None), ([4000, 4050], 4095)])
def test_declared_padding_becomes_air_and_tissue_of_that_value_stays(plain, values, limit, tmp_path):
    for item in plain:
        stored = pixels_of(item).copy()
        stored[:, :6], stored[:, -6:], stored[20, 20] = values[0], values[-1], 1024
        set_pixels(item, stored)
        item.add_new("PixelPaddingValue", "US", values[0])
        if limit:
            item.add_new("PixelPaddingRangeLimit", "US", limit)
    hu = read_scan(save(plain, tmp_path)).hu_kji
    assert (hu[:, :, :6] == -1024).all() and (hu[:, :, -6:] == -1024).all()
    np.testing.assert_array_equal(hu[:, :, 6:-6], [pixels_of(item)[:, 6:-6] - 1024 for item in plain])


@pytest.mark.parametrize("end", ["00.dcm", "09.dcm"])
def test_an_end_slice_cut_off_anywhere_is_refused(plain, end, tmp_path):
    path = save(changed(plain, ImageType=["ORIGINAL", "PRIMARY"]), tmp_path) / end
    content = path.read_bytes()
    for damaged in [content[:size] for size in range(0, 700, 7)] + [bytes(len(content))]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"{end} is truncated or damaged"):
            read_scan(tmp_path)


def test_a_damaged_file_of_another_series_does_no_harm(plain, tmp_path):
    save(plain + another_series(plain[:1], 5, ImagePositionPatient=None), tmp_path)
    (save(another_series(plain[:1], 6), tmp_path / "other") / "00.dcm").write_bytes(b"")
    assert_reads_as(read_scan(tmp_path), plain)


@pytest.mark.parametrize("rounded", [[0.703, 0.703], [0.7, 0.7]])
def test_end_slices_with_a_rounded_pixel_spacing_are_kept(plain, rounded, tmp_path):
    plain = changed(plain, PixelSpacing=[0.703125, 0.703125])
    plain[0].PixelSpacing = plain[-1].PixelSpacing = rounded
    scan = read_scan(save(plain, tmp_path))
    assert (len(scan.hu_kji), scan.ijk_to_lps[0, 0]) == (SLICES, 0.703125)


def test_an_end_slice_with_another_pixel_spacing_is_not_dropped_in_silence(plain, tmp_path):
    plain[-1].PixelSpacing = [0.8, 0.9]
    with pytest.raises(InputError, match=r"09\.dcm continues this series"):
        read_scan(save(plain, tmp_path))


@pytest.mark.parametrize("overlap", [1, 2, 5, 8])
def test_overlapping_acquisitions_are_one_volume(plain, overlap, tmp_path):
    start = (SLICES - overlap) // 2
    first = changed(plain[: start + overlap], AcquisitionNumber=1)
    second = changed(plain[start:], AcquisitionNumber=2, RescaleIntercept=-1000)
    save(second + first, tmp_path)
    assert_reads_as(read_scan(tmp_path), first + second[overlap:])
    assert_reads_as(read_scan(tmp_path, "2-2"), second)


def test_the_dates_of_a_choice_reach_the_terminal_but_not_the_results_of_a_batch(plain, tmp_path, capsys):
    save(another_series(plain, 1, StudyDate="20240301"), tmp_path / "scan", "a")
    save(another_series(plain, 2, StudyDate="20210630"), tmp_path / "scan", "b")
    (tmp_path / "list.csv").write_text("image,x,y,z\nscan,0,20,-80\n")
    assert main(["batch", str(tmp_path / "list.csv"), "--out", str(tmp_path / "results.csv")]) == 1
    assert "on 2021-06-30" in capsys.readouterr().err
    results = (tmp_path / "results.csv").read_text("utf-8")
    assert "series column: 2 (10 axial slices); 1 (10 axial slices)." in results and "-06-30" not in results


def test_choices_are_listed_earliest_first_and_patients_are_told_apart_unnamed(plain, tmp_path):
    save(another_series(plain, 1, StudyDate="20240301", PatientID="X17", PatientName="DOE^JO^^"), tmp_path, "a")
    save(another_series(plain, 2, StudyDate="20210630", PatientID="X17", PatientName="Doe^Jo"), tmp_path, "b")
    with pytest.raises(InputError, match=r"series\. Choose.*: 2 \(.*\) on 2021-06-30; 1 \(.*\) on 2024-03-01\.$"):
        read_scan(tmp_path)
    save(another_series(plain, 3, PatientID="Y42", PatientName="Roe"), tmp_path, "c")
    with pytest.raises(InputError, match=r"2 different patients.*01 of patient 1; 3 \(.*\) of patient 2") as refusal:
        read_scan(tmp_path)
    assert not any(word in str(refusal.value) for word in ("X17", "Y42", "Doe", "DOE", "Roe"))


def test_a_dicomdir_stands_for_its_cd(plain, tmp_path):
    save(plain, tmp_path / "DICOM" / "ST0")
    (tmp_path / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    assert_reads_as(read_scan(tmp_path / "DICOMDIR"), plain)


def zipped(folder, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w", method) as archive:
        archive.writestr("LICENSE", "CC BY")
        archive.writestr("CD/DICOMDIR", bytes(128) + b"DICM")
        for path in sorted(folder.iterdir()):
            archive.write(path, f"CD/肺/{path.name}")
            archive.writestr(f"__MACOSX/CD/肺/._{path.name}", b"\x00\x05\x16\x07")
    return folder.with_suffix(".zip")


@pytest.mark.parametrize("codec", [None, "JPEG"])
def test_a_zip_is_read_without_unpacking(slices, codec, tmp_path, monkeypatch):
    path = zipped(save(compress(copy.deepcopy(slices), codec, tmp_path) if codec else slices, tmp_path / "series"))
    scratch, read_image, named_files = tmp_path / "scratch", sitk.ReadImage, []
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(sitk, "ReadImage", lambda *a, **k: named_files.extend(scratch.iterdir()) or read_image(*a, **k))
    assert_reads_as(read_scan(path), slices)
    assert not list(scratch.iterdir())
    assert sys.platform != "linux" or not named_files  # what a kill would leave


def test_pixels_that_a_killed_run_left_are_removed(plain, tmp_path, monkeypatch):
    folder = save(compress(copy.deepcopy(plain), "JPEG", tmp_path), tmp_path / "series")
    left, in_use = tmp_path / "noduletype-pixels-left", tmp_path / "noduletype-pixels-busy"
    left.mkdir()
    in_use.mkdir()
    os.utime(left, (0, 0))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    pixels._remove_stale_scratch.cache_clear()
    assert_reads_as(read_scan(folder), plain)
    assert list(tmp_path.glob("noduletype-pixels-*")) == [in_use]


def test_a_zip_that_cannot_be_read_says_why(plain, tmp_path, monkeypatch):
    path = zipped(save(plain, tmp_path / "series"), zipfile.ZIP_STORED)
    content = path.read_bytes()
    entry, pixel = content.index(b"PK\x01\x02"), content.index(plain[-1].PixelData) + 3000
    causes = {
        "ZIP is truncated": content[:-500],
        "password": content[: entry + 8] + b"\x01" + content[entry + 9 :],
        "packed by a method": content[: entry + 10] + b"\x09" + content[entry + 11 :],
        "times its packed size": content[: entry + 27] + b"\x7f" + content[entry + 28 :],
        r"09\.dcm is truncated or damaged": content[:pixel] + b"\xff\xff" + content[pixel + 2 :],
    }
    for cause, damaged in causes.items():
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            read_scan(path)
    path.write_bytes(content)
    for limit in ("MAX_FILES", "MAX_UNPACKED_GB"):
        with monkeypatch.context() as patch:
            patch.setattr(files, limit, 0)
            with pytest.raises(InputError, match="ZIP is over the limit"):
                read_scan(path)


def test_a_scan_knows_its_source_and_keeps_it_to_itself(plain, tmp_path):
    patient = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "王^Félix", "PatientID": "X17"}
    study = {"StudyDate": "20240301", "StudyInstanceUID": "1.2.9", "FrameOfReferenceUID": "1.2.8"}
    plain = another_series(plain, 4, SeriesDescription="Lung", **patient, **study)
    for k, item in enumerate(plain):
        item.InstanceNumber = SLICES - k
    scan = read_scan(save(plain[::-1] + plain[:1], tmp_path / "series"))
    instances = tuple(item.SOPInstanceUID for item in plain), tuple(range(SLICES, 0, -1))
    expected = ScanSource(
        datetime.date(2024, 3, 1), "王^Félix", "X17", "1.2.9", "1.2.3.4", 4, "Lung", "1.2.8", *instances
    )
    assert scan.source == source_from_headers(plain) == expected
    assert "X17" not in repr(scan) and "Félix" not in repr(scan)
    write_scan(tmp_path / "scan.nrrd", scan)
    assert read_scan(tmp_path / "scan.nrrd").source is None
    assert not any(text in (tmp_path / "scan.nrrd").read_bytes() for text in (b"X17", b"1.2.9", b"20240301"))


def test_what_a_source_cannot_know_is_none():
    assert source_from_headers([]) == ScanSource()
    header = {"StudyDate": "19000101", "SeriesDate": "2001.02.03", "SeriesNumber": "?", "PatientID": " "}
    assert source_from_headers([header]) == ScanSource(
        date=datetime.date(2001, 2, 3), instance_uids=(None,), instance_numbers=(None,)
    )


def test_unsigned_values_beyond_the_signed_range_are_rescaled(plain, tmp_path):
    expected = [pixels_of(item) - 1024 for item in plain]
    for item, hu in zip(plain, expected):
        item.PixelData, item.RescaleIntercept = (hu.astype(int) + 32768).astype("<u2").tobytes(), -32768
    np.testing.assert_array_equal(read_scan(save(plain, tmp_path)).hu_kji, expected)
