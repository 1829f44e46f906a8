"""Released weights answer as they did in release 0.2.0, which wrote pinned-answers.json and weights-0.2.0.npz.

A failure here means that users' answers have changed. Only new bundled weights are a reason to replace the bundled
weights' entries. The entries of the frozen weights files are never replaced.
One `solid_mm`, of the real nodule 0785-4, is newer: it is without the vessels that release 0.2.0 counted.
"""

import json
from pathlib import Path

import pytest

from noduletype import Analyzer
from pinned import answer_of, features_of, nearly, real_clicks, synthetic_clicks

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "pinned-answers.json").read_bytes())


@pytest.fixture(scope="module")
def clicks(phantom):
    return synthetic_clicks(phantom)


@pytest.mark.parametrize("name", PINNED["features"])
def test_the_features_and_answers_of_the_bundled_weights(analyzer, clicks, name):
    assert features_of(analyzer, *clicks[name]) == nearly(PINNED["features"][name])
    assert answer_of(analyzer.analyze(*clicks[name])) == nearly(PINNED["synthetic"][name])


def test_the_answers_of_the_bundled_weights_on_real_nodules(analyzer, shared):
    answers = {name: answer_of(analyzer.analyze(*click)) for name, click in real_clicks(shared, PINNED["real"])}
    changed = [name for name, answer in answers.items() if answer != nearly(PINNED["real"][name])]
    # Another CPU's rounding can tip a voxel on the outline, or the choice between two equally long chords.
    assert len(changed) <= 2, changed
    for name in changed:
        assert answers[name] == pytest.approx(PINNED["real"][name], rel=0.1, abs=0.03), name


@pytest.mark.parametrize("file", ["weights-0.1.0.npz", "weights-0.2.0.npz"])
def test_the_answers_of_weights_in_a_released_format(clicks, file):
    analyzer = Analyzer(HERE.parents[1] / "frozen" / file, "cpu")
    for name, pinned in PINNED[file].items():
        assert answer_of(analyzer.analyze(*clicks[name])) == nearly(pinned), name
