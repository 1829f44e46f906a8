import numpy as np
import pytest

from noduletype.nodule_type import TYPES, NoduleType
from training.networks.labels import labels_of
from training.networks.lesions import random_lesion
from training.networks.sites import Site


@pytest.mark.parametrize(
    ("long_mm", "spicules", "taught"),
    [(60, 0.0, {"solid"}), (60, 0.8, {"solid", "spiculated"}), (12, 0.0, set())],
)
def test_a_painted_mass_is_never_subsolid_and_a_painted_solid_nodule_has_no_type(long_mm, spicules, taught):
    lesion = random_lesion(np.random.default_rng(0), NoduleType.SOLID, long_mm)._replace(spicules=spicules)
    site = Site(0, np.zeros(3), long_mm, lesion=lesion, lesion_type=NoduleType.SOLID)
    (shares,) = labels_of([site], "cpu").types.tolist()
    assert {kind.value for kind, share in zip(TYPES, shares) if share} == taught
