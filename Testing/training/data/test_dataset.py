"""Reading a training list."""

import numpy as np
import pytest

from noduletype import InputError, Scan
from noduletype.io.images import write_scan
from shapes import balls_scan
from training.data.dataset import load_examples
from training_samples import write_list


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"patient": "p0"}, "patient is in fold 7 here and in fold 0"),
        ({"fold": 8}, "0 to 7"),
        ({"type": "soft"}, "not a nodule type"),
        ({"patient": ""}, "needs a patient"),
        ({"patient": "NA"}, "needs a patient"),
        ({"x": 400}, "line 25.*outside the scan"),
        ({"outline": "absent.nrrd"}, "column outline"),
    ],
)
def test_a_bad_row_is_refused_by_cause(rows, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        load_examples(write_list(tmp_path, [*rows[:-1], {**rows[-1], **change}]), None, 0)


def test_a_patient_number_with_zero_decimals_is_the_same_patient(rows, tmp_path):
    listed = write_list(tmp_path, [{**rows[0], "patient": "7"}, *rows[1:-1], {**rows[-1], "patient": "7.0"}])
    with pytest.raises(InputError, match="patient is in fold 7 here and in fold 0"):
        load_examples(listed, None, 0)


def test_readings_are_counted_and_held_to_their_scale(rows, tmp_path, capsys):
    listed = write_list(tmp_path, [{**row, "id": row["patient"]} for row in rows])
    (tmp_path / "readers.csv").write_text("id,texture\nP0,5\nP0,4\nQ1,3\n")
    assert load_examples(listed, tmp_path / "readers.csv", 0)[0].ratings[0] == 1
    assert "for 1 of the 24 nodules" in capsys.readouterr().out
    (tmp_path / "readers.csv").write_text("id,texture\nP0,5\nP0,0\n")
    with pytest.raises(InputError, match="line 3, column texture: 0 is not on"):
        load_examples(listed, tmp_path / "readers.csv", 0)


def test_a_code_for_unknown_is_not_taken_as_a_malignancy_rating(rows, tmp_path):
    with pytest.raises(InputError, match="line 2, column malignancy: 99 is not on"):
        load_examples(write_list(tmp_path, [{**row, "malignancy": 99} for row in rows]), None, 0)


def test_without_a_listed_size_the_outline_sizes_the_crops(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows, without=("long_mm",)), None, 0)
    assert [2 * one.radius_mm for one in examples] == pytest.approx([row["long_mm"] for row in rows], abs=1.5)


def test_the_models_own_results_are_not_labels(rows, tmp_path):
    with pytest.raises(InputError, match="holds results"):
        load_examples(write_list(tmp_path, [{**row, "p_solid": 0.9} for row in rows]), None, 0)


def test_one_scan_under_two_patients_is_a_leak(rows, tmp_path):
    with pytest.raises(InputError, match="scan is in fold"):
        load_examples(write_list(tmp_path, [*rows[:-1], {**rows[-1], "image": rows[0]["image"]}]), None, 0)


def test_an_outline_is_read_onto_the_cube_and_one_with_nan_is_refused(rows, tmp_path):
    mask = np.zeros((60, 60, 60), np.float32)
    mask[28:33, 28:33, 28:33] = 5000  # any one value marks the nodule
    grid = balls_scan().ijk_to_lps
    write_scan(tmp_path / "mask.nrrd", Scan(mask, grid))
    listed = write_list(tmp_path, [{**rows[0], "outline": "mask.nrrd"}, *rows[1:]])
    expected = np.pad(np.full((5, 5, 5), 100), 23)
    np.testing.assert_array_equal(load_examples(listed, None, 0)[0].outline_kji, expected)
    mask[30, 30, 30:32] = np.nan, 50
    write_scan(tmp_path / "mask.nrrd", Scan(mask, grid))
    with pytest.raises(InputError, match=r"column outline.*NaN"):
        load_examples(listed, None, 0)
