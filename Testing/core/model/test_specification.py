"""A click follows the specification in the weights, and the registry names exactly the features that it computes."""

import copy
import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from noduletype import Analyzer, InputError
from noduletype.model.feature_names import FEATURE_NAMES, REGRESSOR, UnknownFeatureError
from noduletype.model.heads import Linear
from noduletype.model.networks.runner import Runner
from noduletype.model.specification import Specification
from noduletype.model.weights import BUNDLED, load_weights, save_weights
from pinned import features_of, nearly, synthetic_clicks

WEIGHTS = load_weights(BUNDLED)
STORED = json.loads(json.dumps(asdict(WEIGHTS.specification)))
PINNED = json.loads(Path(__file__).with_name("pinned-answers.json").read_bytes())["features"]
# Other settings are raised by a fifth. These have another form, or are limits that only a larger change brings in.
OTHER_VALUES = {
    "triplets.views.rotation_scheme": "published",
    "triplets.views.cubic": True,
    "crop.voxels": 32,
    "search.mirrors": [[], [1, 2]],
    "search.max_passes": 1,
    "search.max_voxel_mm": 2,
    "search.dense_hu": 100,
    "search.reach_mm": 8,
    "search.reach_share": 2,
    "search.outside_logit": -1,
    "edge.share_range": [0, 0.9],
    "fissure.max_offset_radii": 0.5,
    "search.cut_off_voxels": -1,
    "search.cut_off_zoom": 3,
    "search.mass_voxel_mm": 1,
    "edge.min_contrast_hu": 500,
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
    return synthetic_clicks(phantom)


@pytest.mark.parametrize("setting", [name for name in settings(STORED) if not name.startswith("conventions.")])
def test_every_setting_in_the_weights_is_followed_and_is_pinned(analyzer, clicks, setting):
    stored = with_setting(setting, lambda value: OTHER_VALUES.get(setting) or raised(value))
    changed = copy.copy(analyzer)
    changed.runner = Runner(replace(WEIGHTS, specification=Specification.from_json(stored)), "cpu")
    assert any(features_of(changed, *click) != nearly(PINNED[name]) for name, click in clicks.items())


def test_a_specification_survives_the_file(tmp_path):
    specification = Specification.from_json(with_setting("edge.wide_share", raised))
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
        ("blur", {"margin_voxels": 9, "range_hu": [-1000, 100]}, "partial_volume_mm is missing"),
        ("edge.range_hu", [0], "range_hu cannot be"),
        ("edge.wide_share", float("nan"), "wide_share cannot be"),
        ("crop.voxels", "24", "voxels cannot be"),
        ("cube_half_mm", 10_000, "size of an input"),
    ],
)
def test_a_damaged_specification_is_refused_by_cause(setting, value, cause):
    with pytest.raises(ValueError, match=cause):
        Specification.from_json(with_setting(setting, lambda _: value))


def test_the_registry_names_what_a_click_computes(analyzer, clicks):
    computed = set(features_of(analyzer, *clicks["solid"]))
    assert computed <= FEATURE_NAMES
    # The regressor estimates only the ratings that it was fitted to.
    assert all(name.startswith(f"{REGRESSOR}.rated_") for name in FEATURE_NAMES - computed)


def test_a_head_cannot_be_made_with_an_unknown_feature():
    with pytest.raises(UnknownFeatureError, match="log_lung"):
        Linear({"log_lung": [1.0]}, [0.0])
