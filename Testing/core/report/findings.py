"""Findings made by hand, so that the reports are tested apart from any weights."""

import numpy as np

from noduletype.base.geometry import ViewSpec
from noduletype.case import Nodule, Place, ScanRecord
from noduletype.case.scan_record import Search
from noduletype.finding import Finding, Size, Suspicion
from noduletype.guidelines import parse_values
from noduletype.nodule_type import TYPES, NoduleType

SCORE_NAME = "Radiologist suspicion score"


def size(long_mm=9.04, short_mm=7.0, solid_mm=4.0, center=(0.0, 0.0, 0.0)):
    x, y, z = center
    long_axis = ((x - long_mm / 2, y, z), (x + long_mm / 2, y, z))
    short_axis = ((x, y - short_mm / 2, z), (x, y + short_mm / 2, z))
    return Size(long_mm, short_mm, 0.5 * long_mm * short_mm**2, -50.0, solid_mm, long_axis, short_axis)


def finding(kind="solid", second="spiculated", lead=0.99, center=(0.0, 0.0, 0.0), **changes):
    probabilities = {**dict.fromkeys(TYPES, 0.0), NoduleType(kind): lead, NoduleType(second): 1 - lead}
    defaults = {"is_nodule": True, "size": size(center=center), "suspicion": Suspicion(-4.0, 2.0, SCORE_NAME)}
    return Finding(
        click_lps=center,
        center_lps=center,
        probabilities=probabilities,
        rotation_probabilities=(tuple(probabilities.values()),),
        view_spec=ViewSpec((10.0, 20.0, 40.0), 32, 1, "spread", False),
        weights_id="test",
        **{**defaults, **changes},
    )


def record_of(reviews, patient, searched=False):
    place = Place((0.0, 0.0, 0.0), np.eye(4), ())
    record = ScanRecord(header_facts=parse_values(patient), search=Search("test", place) if searched else None)
    for review in reviews:
        record.put(Nodule(place, review))
    return record
