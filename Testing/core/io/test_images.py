import gc
import gzip
import locale
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from noduletype import InputError, Scan, read_scan
from noduletype.base.geometry import apply, rotation_about
from noduletype.io.formats import itk_name
from noduletype.io.images import checked_reader, write_scan

RNG = np.random.default_rng(0)
HU = (RNG.choice([-850, 40], (12, 14, 16)) + RNG.normal(0, 20, (12, 14, 16))).astype(np.int16)


def write(path, hu=HU, **options):
    image = sitk.GetImageFromArray(hu, **options)
    if image.GetDimension() == 3:
        image.SetSpacing((0.7, 0.8, 2.5))
        image.SetOrigin((-10, 20, -300))
        image.SetDirection(rotation_about(2, 0.3).ravel())
    sitk.WriteImage(image, str(path))
    return image


def patch(path, offset, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "nii", "nii.gz", "hdr", "mha", "mhd"])
def test_formats_keep_voxels_and_geometry(suffix, dtype, tmp_path):
    path = tmp_path / "Félix 肺" / f"scan.{suffix}"
    path.parent.mkdir()
    image = write(path, HU.astype(dtype))
    scan = read_scan(path)
    gc.collect()  # the voxels are ITK's, and must outlive the reader
    np.testing.assert_array_equal(scan.hu_kji, HU)
    np.testing.assert_allclose(
        apply(scan.ijk_to_lps, (3, 4, 5)), image.TransformIndexToPhysicalPoint((3, 4, 5)), atol=1e-4
    )


@pytest.mark.parametrize("suffix", ["nrrd", "nii", "nii.gz", "hdr", "mha", "vtk", "gipl", "mrc"])
def test_a_truncated_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"scan.{suffix}"
    write(path)
    voxels = path.with_suffix(".img") if suffix == "hdr" else path
    voxels.write_bytes(voxels.read_bytes()[:-1200])
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)


@pytest.mark.parametrize("suffix", ["nrrd", "nii", "nii.gz"])
def test_nan_is_refused_though_itk_reads_it_from_nifti_as_zero(suffix, tmp_path):
    hu = HU.astype(np.float32)
    hu[5, 6, 7] = np.nan
    write(tmp_path / f"scan.{suffix}", hu)
    with pytest.raises(InputError, match="NaN"):
        read_scan(tmp_path / f"scan.{suffix}")


@pytest.mark.parametrize(
    ("hu", "is_vector", "cause"),
    [
        (HU[0], False, "2D"),
        (HU[:1], False, "single slice"),
        (np.stack([HU, HU]), False, "4D"),
        (np.stack([HU] * 3, -1), True, "colour"),
        (HU.astype(np.complex64), False, "not one CT volume|complex"),
    ],
)
def test_what_is_not_one_volume_is_refused(hu, is_vector, cause, tmp_path):
    write(tmp_path / "scan.nrrd", hu, isVector=is_vector)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "scan.nrrd")


def test_a_fourth_axis_of_one_is_a_volume(tmp_path):
    sitk.WriteImage(sitk.JoinSeries([write(tmp_path / "3d.mha")]), str(tmp_path / "4d.mha"))
    np.testing.assert_allclose(read_scan(tmp_path / "4d.mha").ijk_to_lps, read_scan(tmp_path / "3d.mha").ijk_to_lps)


def test_files_without_geometry_are_refused(tmp_path):
    write(tmp_path / "stack.tif")
    write(tmp_path / "unoriented.nii")
    patch(tmp_path / "unoriented.nii", 252, "<2h", 0, 0)  # qform_code, sform_code
    header = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 16 14 12\nendian: little\nencoding: raw\n\n"
    (tmp_path / "bare.nrrd").write_bytes(header + HU.tobytes())
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="how large its voxels are"):
            read_scan(path)


@pytest.mark.parametrize("qform_code", [0, 1])
def test_a_sheared_nifti_is_refused(qform_code, tmp_path):
    write(tmp_path / "scan.nii")
    patch(tmp_path / "scan.nii", 252, "<h", qform_code)
    patch(tmp_path / "scan.nii", 304, "<f", 0.8)  # srow_y[2]
    with pytest.raises(InputError, match="sheared"):
        read_scan(tmp_path / "scan.nii")


def test_missing_empty_and_foreign_files_are_refused_by_name(tmp_path):
    (tmp_path / "empty.nii.gz").touch()
    (tmp_path / "letter.txt").write_text("Dear colleague")
    write(tmp_path / "lonely.mhd")
    (tmp_path / "lonely.raw").unlink()
    causes = {"absent.nrrd": "no such file", "empty.nii.gz": "damaged", "letter.txt": "not an image"}
    for name, cause in {**causes, "lonely.mhd": "voxels is missing"}.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_scan(tmp_path / name)


def test_the_size_limit_is_applied_to_the_header(tmp_path):
    (tmp_path / "huge.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(InputError, match="over the limit"):
        read_scan(tmp_path / "huge.nrrd")


def test_a_written_scan_keeps_shear_and_thickness_but_not_the_patient(tmp_path):
    ijk_to_lps = np.array([[-0.7, 0, 0, 5], [0, 0.7, 0, 6], [0, -0.2, 1.5, -7], [0, 0, 0, 1]])
    write_scan(tmp_path / "scan.nrrd", Scan(HU[::-1], ijk_to_lps, thickness_mm=1.875, age_years=64, sex="female"))
    scan = read_scan(tmp_path / "scan.nrrd")
    np.testing.assert_array_equal(scan.hu_kji, HU[::-1])
    np.testing.assert_allclose(scan.ijk_to_lps, ijk_to_lps, atol=1e-9)
    assert (scan.thickness_mm, scan.age_years, scan.sex) == (1.875, None, None)
    assert b"female" not in (tmp_path / "scan.nrrd").read_bytes()


@pytest.mark.parametrize("suffix", ["mha", "mhd", "nrrd"])
def test_a_compressed_file_is_read_whole_or_refused(suffix, tmp_path):
    path = tmp_path / f"scan.{suffix}"
    sitk.WriteImage(sitk.GetImageFromArray(HU), str(path), useCompression=True)
    np.testing.assert_array_equal(read_scan(path).hu_kji, HU)
    voxels = path.with_suffix(".zraw") if suffix == "mhd" else path
    voxels.write_bytes(voxels.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)


CODES, QOFFSET_X, QUATERN_D, HANDEDNESS, PIXDIM_Z, SROW_Y_Z = 252, 268, 264, 76, 88, 304  # bytes into a NIfTI header


@pytest.mark.parametrize(
    ("codes", "offset", "value", "cause"),
    [
        ((1, 2), QOFFSET_X, 28, "qform and the sform place the scan 18.0 mm apart"),
        ((1, 2), QUATERN_D, 0.5, "rotate or mirror"),
        ((2, 4), HANDEDNESS, -1, "rotate or mirror"),
        ((0, 2), PIXDIM_Z, 1, "sform has voxels of 0.7×0.8×2.5 mm, and pixdim of 0.7×0.8×1 mm"),
        ((1, 1), PIXDIM_Z, 1, "pixdim"),
        ((0, 1), PIXDIM_Z, 0, "pixdim"),
        ((1, 0), PIXDIM_Z, 0, "how large its voxels are"),
    ],
)
@pytest.mark.parametrize("read", [read_scan, checked_reader])
@pytest.mark.parametrize("suffix", ["nii", "hdr"])
def test_a_nifti_that_programs_place_differently_is_refused(suffix, read, codes, offset, value, cause, tmp_path):
    path = tmp_path / f"scan.{suffix}"
    write(path)
    patch(path, CODES, "<2h", *codes)
    patch(path, offset, "<f", value)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_stale_qform_gives_way_to_the_scanners_sform(tmp_path):
    path = tmp_path / "scan.nii"
    write(path)
    expected = read_scan(path).ijk_to_lps
    patch(path, QOFFSET_X, "<f", 28)
    np.testing.assert_array_equal(read_scan(path).ijk_to_lps, expected)
    np.testing.assert_allclose(checked_reader(path).GetOrigin(), expected[:3, 3])


@given(
    angles=st.tuples(*[st.sampled_from([0, np.pi / 2, np.pi]) | st.floats(-3, 3)] * 3),
    mirror=st.sampled_from([1, -1]),
    codes=st.sampled_from([(1, 0), (0, 2), (1, 1), (1, 2)]),
)
def test_a_sound_nifti_lies_where_it_was_written(tmp_path_factory, angles, mirror, codes):
    path = tmp_path_factory.getbasetemp() / "turned.nii"
    image = write(path)
    direction = (
        rotation_about(0, angles[0]) @ rotation_about(1, angles[1]) @ rotation_about(2, angles[2]) * [1, 1, mirror]
    )
    image.SetDirection(direction.ravel())
    sitk.WriteImage(image, str(path))
    patch(path, CODES, "<2h", *codes)
    corner_lps = apply(read_scan(path).ijk_to_lps, (15, 13, 11))
    np.testing.assert_allclose(corner_lps, image.TransformIndexToPhysicalPoint((15, 13, 11)), atol=0.05)


@pytest.mark.parametrize("codes", [(0, 2), (1, 1), (1, 2)])
@pytest.mark.parametrize("skew", [1.2e-4, 2e-3, 6e-3])
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_nifti_a_hair_off_square_is_read_by_its_sform(is_packed, skew, codes, tmp_path):
    path = tmp_path / "scan.nii"
    write(path, (HU + 1024).astype(np.uint16))
    patch(path, 112, "<2f", 1, -1024)  # scl_slope, scl_inter
    expected = read_scan(path).ijk_to_lps
    expected[1, 2] = -2.5 * skew
    patch(path, CODES, "<2h", *codes)
    patch(path, SROW_Y_Z, "<f", 2.5 * skew)
    if is_packed:
        content, path = path.read_bytes(), tmp_path / "scan.nii.gz"
        path.write_bytes(gzip.compress(content))
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.hu_kji, HU)
    np.testing.assert_allclose(scan.ijk_to_lps, expected, atol=1e-6)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("suffix", ["mhd", "nhdr"])
def test_the_voxel_half_of_a_pair_names_its_header(suffix, compress, tmp_path):
    hu = HU.copy()
    hu[0, 0, 0] = 8  # as DICOM without a marker starts
    sitk.WriteImage(sitk.GetImageFromArray(hu), str(tmp_path / f"scan.{suffix}"), useCompression=compress)
    header = (tmp_path / f"scan.{suffix}").rename(tmp_path / f"renamed.{suffix}")
    (voxels,) = tmp_path.glob("scan.*")
    with pytest.raises(InputError, match=f"Give its header, renamed.{suffix}"):
        read_scan(voxels)
    header.unlink()
    with pytest.raises(InputError, match=r"its header .* is not beside it"):
        read_scan(voxels)


def test_either_half_of_a_nifti_pair_is_read(tmp_path):
    write(tmp_path / "scan.hdr")
    np.testing.assert_array_equal(read_scan(tmp_path / "scan.img").hu_kji, HU)
    (tmp_path / "scan.hdr").rename(tmp_path / "other.hdr")
    for name, cause in (("scan.img", "is not beside it"), ("other.hdr", "voxels is missing")):
        with pytest.raises(InputError, match=cause):
            read_scan(tmp_path / name)


def test_another_archive_is_not_called_damaged(tmp_path):
    (tmp_path / "scan.tar.gz").write_bytes(gzip.compress(bytes(1024)))
    with pytest.raises(InputError, match="Unpack it first"):
        read_scan(tmp_path / "scan.tar.gz")


def test_windows_is_told_that_a_path_is_utf8(monkeypatch):
    def refuse(*_):
        raise locale.Error

    plain, accented, calls = Path("plain.nii"), Path("Félix.nii"), []
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(locale, "setlocale", lambda *arguments: calls.append(arguments))
        assert [itk_name(plain), itk_name(accented)] == ["plain.nii", "Félix.nii"]
        assert calls == [(locale.LC_CTYPE, ".UTF-8")]
        windows.setattr(locale, "setlocale", refuse)
        with pytest.raises(InputError, match="letters beyond ASCII"):
            itk_name(accented)


@pytest.mark.parametrize("suffix", ["nii", "hdr"])
def test_a_packed_nifti_is_not_mistaken_for_its_unpacked_namesake(suffix, tmp_path):
    packed = tmp_path / f"scan.{suffix}.gz"
    write(packed)
    write(tmp_path / f"scan.{suffix}", HU[::-1])
    np.testing.assert_array_equal(read_scan(packed).hu_kji, HU)
    with pytest.raises(InputError, match="lies beside it"):
        checked_reader(packed)
    write(tmp_path / f"scan.{suffix}")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(checked_reader(packed).Execute()), HU)


@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "mha", "mhd", "nii", "nii.gz"])
def test_a_suffix_in_upper_case_makes_no_difference(suffix, tmp_path):
    write(tmp_path / f"scan.{suffix}")
    path = (tmp_path / f"scan.{suffix}").rename(tmp_path / f"CT.{suffix.upper()}")
    np.testing.assert_array_equal(read_scan(path).hu_kji, HU)
