import base64
import io

import numpy as np
from PIL import Image

from noduletype import Scan
from noduletype.base.geometry import grid_to_lps
from noduletype.finding import Size
from noduletype.imaging import pictures


def scan_with_block():
    """Air, with a bright block 10 mm to the patient's left of the origin and 10 mm in front, from z = 4 to 6."""
    hu_kji = np.full((21, 61, 61), -1000, np.int16)
    hu_kji[14:17, 18:23, 38:43] = 500
    return Scan(hu_kji, grid_to_lps((-30, -30, -10), 1.0))


def test_a_window_runs_from_black_to_white_and_clips_without_overflow():
    hu = np.array([-32768, -160, 40, 240, 32767], np.int16)
    assert pictures.to_gray(hu, pictures.MEDIASTINAL_WINDOW).tolist() == [0, 0, 128, 255, 255]


def test_a_mosaic_has_a_row_for_each_scale_and_a_column_for_each_plane():
    triplet_hu = np.full((2, 3, 8, 8), -2000.0)
    triplet_hu[1, 2] = 1000
    picture = np.asarray(pictures.mosaic(triplet_hu, pixels=20).convert("L"))
    assert picture.shape == (42, 64)
    assert picture[22:, 44:].min() == 255
    assert (picture > 0).sum() == 20 * 20
    assert (np.asarray(pictures.mosaic(triplet_hu, (10, 20), pixels=60))[:20, :60] > 0).any()


def test_a_key_image_hangs_with_the_patients_left_on_the_right_and_the_front_on_top():
    picture = np.asarray(pictures.key_image(scan_with_block(), (0, 0, 5), field_mm=60, pixels=120).convert("L"))
    bright = np.argwhere(picture[:80] == 255)
    assert np.allclose(bright.mean(0), (39.5, 79.5), atol=0.1)


def test_a_key_image_shows_the_measured_slice_and_its_axes():
    size = Size(5, 5, 75, 500, 0, ((7.5, -10, 5), (12.5, -10, 5)), ((10, -12.5, 5), (10, -7.5, 5)))
    picture = np.asarray(pictures.key_image(scan_with_block(), (0, 0, -5), size.axial_axes, pixels=120)).astype(int)
    coloured = np.argwhere(picture[..., 0] != picture[..., 2])
    assert np.allclose(coloured.mean(0), (39.5, 79.5), atol=1)
    assert picture[37, 77].tolist() == [255, 255, 255]


def test_a_data_uri_holds_the_picture():
    picture = pictures.tile(np.arange(16.0).reshape(4, 4) * -80, 8)
    prefix, payload = pictures.data_uri(picture).split(",")
    assert prefix == "data:image/png;base64"
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(payload))), picture)
