"""A click follows the specification in the weights, and the registry names exactly the features that it computes."""

import copy
import json
from dataclasses import asdict, replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype import Analyzer, InputError
from noduletype.model.feature_names import FEATURE_NAMES, UnknownFeatureError
from noduletype.model.heads import Heads
from noduletype.model.networks.runner import Runner
from noduletype.model.specification import Specification
from noduletype.model.weights import BUNDLED, load_weights, save_weights
from pinned import features_of, synthetic_clicks
from shapes import balls_scan

WEIGHTS = load_weights(BUNDLED)
STORED = json.loads(json.dumps(asdict(WEIGHTS.specification)))
# Other settings are raised by a fifth. These have another form, or are limits that only a larger change brings in.
OTHER_VALUES = {
    "triplets.views.rotation_scheme": "published",
    "triplets.views.rotation_count": 4,
    "triplets.views.cubic": True,
    "crop.voxels": 32,
    "search.mirrors": [[1, 2]],
    "search.max_passes": 1,
    "search.max_voxel_mm": 2,
    "search.shift_step_voxels": 4,
    "search.reach_mm": 8,
    "search.cut_off_voxels": -1,
    "search.cut_off_zoom": 3,
    "search.mass_voxels_mm": [1],
    "search.sure_logit": 100,
    "search.check_from_mm": 1,
    "search.check_zoom": 6,
    "search.agreeing_ratio": 1.0001,
    "search.vessel_level": 0.001,
    "fissure.max_offset_radii": 0.01,
    "fissure.dense_hu": -850,
    "fissure.candidates": 1,
}


def settings(stored, prefix=""):
    for name, value in stored.items():
        yield from settings(value, f"{prefix}{name}.") if isinstance(value, dict) else [prefix + name]


def raised(value):
    if isinstance(value, list):
        return [raised(item) for item in value]
    return type(value)(value * 1.2)


def with_setting(setting, change):
    stored = copy.deepcopy(STORED)
    *groups, name = setting.split(".")
    group = stored
    for key in groups:
        group = group[key]
    group[name] = change(group[name])
    return stored


@pytest.fixture(scope="module")
def clicks(phantom):
    return {**synthetic_clicks(phantom), "organ": (balls_scan(((0, 0, 0), 500, 50), half_mm=30), (0, 0, 0))}


def outcome(analyzer, scan, point):
    """The features, the doubt, and the crops that the search asked for."""
    with mock.patch.object(analyzer.runner, "densenet", wraps=analyzer.runner.densenet) as densenet:
        examination = analyzer.examine(scan, point)
    features = {name: float(np.mean(value)) for name, value in examination.features.items()}
    return features, examination.doubt, [call.args[1] for call in densenet.call_args_list]


@pytest.fixture(scope="module")
def usual(analyzer, clicks):
    return {name: outcome(analyzer, *click) for name, click in clicks.items()}


@pytest.mark.parametrize("setting", [name for name in settings(STORED) if not name.startswith("conventions.")])
def test_every_setting_in_the_weights_is_followed(analyzer, clicks, usual, setting):
    stored = with_setting(setting, lambda value: OTHER_VALUES.get(setting) or raised(value))
    changed = copy.copy(analyzer)
    changed.runner = Runner(replace(WEIGHTS, specification=Specification.from_json(stored)), "cpu")
    assert any(outcome(changed, *click) != usual[name] for name, click in clicks.items())


def test_a_specification_survives_the_file(tmp_path):
    specification = Specification.from_json(with_setting("search.reach_mm", raised))
    save_weights(tmp_path / "weights.npz", replace(WEIGHTS, specification=specification))
    loaded = load_weights(tmp_path / "weights.npz")
    assert loaded.specification == specification != WEIGHTS.specification
    assert loaded.heads == WEIGHTS.heads


def test_weights_with_other_conventions_are_refused(tmp_path):
    specification = Specification.from_json(with_setting("conventions.ratings", lambda names: names[::-1]))
    save_weights(tmp_path / "weights.npz", replace(WEIGHTS, specification=specification))
    with pytest.raises(InputError, match="trained with ratings"):
        Analyzer(tmp_path / "weights.npz")


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("crop", {"voxels": 24, "windows_hu": [[-1000, 100]]}, "nodule_voxels is missing"),
        ("fissure.ring_mm", [0], "ring_mm cannot be"),
        ("search.reach_mm", float("nan"), "reach_mm cannot be"),
        ("crop.voxels", "24", "voxels cannot be"),
        ("triplets.views.radius_mm", 10_000, "size of an input"),
    ],
)
def test_a_damaged_specification_is_refused_by_cause(setting, value, cause):
    with pytest.raises(ValueError, match=cause):
        Specification.from_json(with_setting(setting, lambda _: value))


def test_the_registry_names_what_a_click_computes(analyzer, clicks):
    computed = set(features_of(analyzer, *clicks["solid"]))
    assert computed == FEATURE_NAMES


def test_a_head_with_an_unknown_feature_is_not_read():
    with pytest.raises(UnknownFeatureError, match="log_lung"):
        Heads.from_json({"type_from_triplets": {"weights": {"log_lung": [1.0]}, "bias": [0.0]}})


@given(st.floats(1, 300), st.floats(1, 300))
def test_the_views_hold_the_lesion_and_never_shrink_as_it_grows(first_mm, second_mm):
    smaller, larger = (WEIGHTS.specification.triplets.views_for(mm) for mm in sorted((first_mm, second_mm)))
    assert all(a <= b for a, b in zip(smaller.scales_mm, larger.scales_mm))
    assert min(first_mm, second_mm, 130) < smaller.scales_mm[0] < smaller.scales_mm[1] <= 2 * smaller.radius_mm + 1
