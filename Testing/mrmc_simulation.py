"""How often a study's tests claim an effect of the model when it has none. They should do so 5% of the time.

Each simulated study draws new readers and new patients, and goes through the report's own endpoints.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from noduletype.base.statistics import Jackknife, over_patients
from noduletype.study.questions import BUILT_IN, TYPE
from noduletype.study.results.endpoints import agreement_endpoints, outcome_endpoints, reader_figures, time_endpoint
from noduletype.study.results.subgroups import p_of_contrast


class Scenario(NamedTuple):
    readers: int
    patients: int  # with one to three nodules each
    reader_spread: float  # how much the model's effect differs from reader to reader
    revised: float = 1.0  # the share of cases that are thought over again; few in a sequential study
    effect: float = 0.0


SCENARIOS = (
    Scenario(3, 40, 0.3),
    Scenario(5, 80, 0.3),
    Scenario(10, 80, 0.3),
    Scenario(5, 80, 0),
    Scenario(5, 80, 0.3, revised=0.2),
)
FIXED_READERS = "auc, readers taken as fixed"


def rejection_rates(scenario, studies, seed=0):
    """Return, for each endpoint, the share of the studies with p < 0.05."""
    random, rejections = np.random.default_rng(seed), defaultdict(int)
    for _ in range(studies):
        for key, p in _p_values(scenario, random):
            rejections[key] += p < 0.05
    return {key: count / studies for key, count in rejections.items()}


def _p_values(scenario, random):
    patients = np.repeat(np.arange(scenario.patients), random.integers(1, 4, scenario.patients))
    cases, readers = len(patients), scenario.readers

    def of_readers():
        gain = np.array([0, scenario.effect])[:, None, None]
        return gain + random.normal(0, 0.25, (readers, 1)) + random.normal(0, scenario.reader_spread, (2, readers, 1))

    def of_cases():
        """Roe and Metz's terms for case, condition by case, reader by case and error. Half of each is the patient's."""
        shares = {(1, 1): 0.3, (2, 1): 0.3, (1, readers): 0.2, (2, readers): 0.2}
        return sum(
            np.sqrt(share / 2)
            * (random.normal(size=(*shape, cases)) + random.normal(size=(*shape, cases))[..., patients])
            for shape, share in shares.items()
        )

    outcome = (random.random(scenario.patients) < 0.4)[patients] * 1.0
    rating = np.digitize((outcome - 0.5) * (1.5 + of_readers()) + of_cases(), (-1.2, -0.4, 0.4, 1.2)) * 1.0
    reference = random.choice(4, cases, p=(0.5, 0.2, 0.2, 0.1))
    mistaken = (reference + random.integers(1, 4, (readers, cases))) % 4
    label = np.where(0.7 + of_readers() + of_cases() > 0, reference, mistaken) * 1.0
    seconds = 20 * np.exp(0.5 * (of_cases() - of_readers()))
    # Were each reader to revise other cases, they would truly agree less, and there would be an effect.
    is_kept = random.random(cases) > scenario.revised
    for answers in (rating, label):
        answers[1][:, is_kept] = answers[0][:, is_kept]
    endpoints = [
        *((each, label) for each in agreement_endpoints(TYPE, reference * 1.0)),
        *((each, rating) for each in outcome_endpoints(BUILT_IN["malignancy"], outcome)),
        (time_endpoint(cases), seconds),
    ]
    jackknife = Jackknife(patients)
    for endpoint, values in endpoints:
        figures = reader_figures(endpoint, values, range(readers), jackknife)
        yield endpoint.key, figures.difference().p
        if endpoint.key == "accuracy":
            sides = (reader_figures(endpoint, values, range(readers), jackknife, patients % 2 == n) for n in (0, 1))
            yield "accuracy, between two subgroups", p_of_contrast(*sides)
        if endpoint.key == "auc":
            yield FIXED_READERS, over_patients(figures.differences.mean(0), scenario.patients).p


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    count = parser.parse_args().studies
    for each in SCENARIOS:
        rates = rejection_rates(each, count)
        print(each, *(f"  {key}: {rate:.1%}" for key, rate in rates.items()), sep="\n", flush=True)
