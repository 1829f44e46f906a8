import pytest

from training.data.dataset import load_examples
from training.data.outcomes import require_enough_outcomes
from training_samples import run, write_list


def labelled(rows, malignant_folds, benign_folds, column="outcome", labels=("malignant", "benign"), kind="solid"):
    """A list with a patient in each of the given folds, and eight more without a label."""
    groups = zip((malignant_folds, benign_folds, range(8)), (*labels, ""))
    places = [(fold, label) for folds, label in groups for fold in folds]
    return [
        {"image": rows[fold]["image"], "x": 0, "y": 0, "z": 0, "patient": n, "fold": fold, "type": kind, column: label}
        for n, (fold, label) in enumerate(places)
    ]


@pytest.mark.parametrize(
    ("malignant", "benign"), [([0], [1]), ([*range(8)] * 2, []), ([*range(8)] * 2, [7] * 16)], ids=str
)
def test_fine_tuning_on_too_few_outcomes_is_refused_before_it_starts(rows, tmp_path, capsys, malignant, benign):
    assert run("train", write_list(tmp_path, labelled(rows, malignant, benign)), "--start-from", "bundled") == 2
    message = capsys.readouterr().err
    assert "'outcome' has too few" in message and f"{len(malignant)} malignant and {len(benign)} benign" in message
    assert not (tmp_path / "run").exists()


def test_a_new_score_is_not_made_from_two_ratings_either(rows, tmp_path, capsys):
    rated = [{**row, "outline": rows[0]["outline"]} for row in labelled(rows, [0], [1], "malignancy", (5, 1))]
    assert run("train", write_list(tmp_path, rated)) == 2
    assert "1 above 3 and 1 below 3" in capsys.readouterr().err


@pytest.mark.parametrize("folds", [[], [*range(8)] * 2])
def test_enough_outcomes_or_none_pass(rows, tmp_path, folds):
    examples = load_examples(write_list(tmp_path, labelled(rows, folds, folds)), None, 0)
    assert require_enough_outcomes(examples) is None
