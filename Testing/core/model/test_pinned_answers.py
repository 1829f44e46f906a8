"""Released weights answer as they did in release 0.2.0, which wrote pinned-answers.json and weights-0.2.0.npz.

A failure here means that users' answers have changed. The entries are never replaced. Those of no file are of
weights-0.3.0.npz: the bundled weights of releases 0.2.0 and 0.3.0, in format 3.
One `solid_mm`, of the real nodule 0785-4, is newer: it is without the vessels that release 0.2.0 counted.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from noduletype import Analyzer
from pinned import answer_of, features_of, nearly, real_clicks, synthetic_clicks

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "pinned-answers.json").read_bytes())


@pytest.fixture(scope="module")
def clicks(phantom):
    return synthetic_clicks(phantom)


@pytest.fixture(scope="module")
def released():
    return Analyzer(HERE.parents[1] / "frozen" / "weights-0.3.0.npz", "cpu")


@pytest.mark.parametrize("name", PINNED["features"])
def test_the_features_and_answers_of_the_released_weights(released, clicks, name):
    features, pinned = features_of(released, *clicks[name]), PINNED["features"][name]
    assert {feature: features[feature] for feature in pinned} == nearly(pinned)
    assert answer_of(released.analyze(*clicks[name])) == nearly(PINNED["synthetic"][name])


def test_the_answers_of_the_released_weights_on_real_nodules(released, shared):
    answers = {name: answer_of(released.analyze(*click)) for name, click in real_clicks(shared, PINNED["real"])}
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


def test_a_click_with_the_bundled_weights_imports_nothing_of_the_earlier_formats():
    code = "import sys, noduletype; noduletype.Analyzer(); assert not any('earlier_weights' in m for m in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
