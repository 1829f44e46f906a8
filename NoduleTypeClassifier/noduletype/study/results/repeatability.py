"""Compares each reader with themselves, in a study that is read twice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..questions import StudyQuestion
from ..terms import Role
from .agreement import Agreement, Pair, Scores, average
from .measurements import MeasuredPair, MeasurementAgreement, PooledDifferences, pool
from .observations import Observations, Scale
from .readings import Phase, Readings, scale_of

_SESSIONS = dict.fromkeys(("second session", "first session"), Role.READER)  # a difference is the second less the first


class RepeatedLabels(NamedTuple):
    phase: Phase  # the first of the two
    by_reader: dict[str, Pair]
    mean: Scores


class RepeatedMeasurements(NamedTuple):
    phase: Phase
    by_reader: dict[str, MeasuredPair]
    pooled: PooledDifferences


def repeatability(readings: Readings, question: StudyQuestion) -> Iterator[RepeatedLabels | RepeatedMeasurements]:
    """Compare the two sessions under each condition that someone has begun to read again."""
    seconds = [phase for phase in readings.phases if phase.repeat == 2]
    for first, second in zip(readings.first_phases, seconds):
        later, earlier = second.values(question), first.values(question)
        own: dict[str, Observations] = {
            name: replace(first.observations[question], roles=_SESSIONS, values=np.array(both))
            for name, *both in zip(readings.reader_names, later, earlier)
            if not np.isnan(both).any(0).all()
        }
        if own and scale_of(question) is Scale.MEASURE:
            measured = {name: MeasurementAgreement(each, readings.bootstrap).pairs[0] for name, each in own.items()}
            yield RepeatedMeasurements(
                first, measured, pool("second–first session", later, earlier, readings.bootstrap)
            )
        elif own:
            pairs = {name: Agreement(each, readings.bootstrap).pairs[0] for name, each in own.items()}
            yield RepeatedLabels(first, pairs, average(list(pairs.values())))
