import csv
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats import inter_rater

from noduletype.base import statistics
from noduletype.base.statistics import Bootstrap

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore:::statsmodels", "error:::noduletype")


def assert_like_scikit_learn(a, b, count):
    labels = list(range(count))
    confusion = statistics.confusion_matrix(a, b, count)
    expected = metrics.precision_recall_fscore_support(a, b, labels=labels, zero_division=np.nan)
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(a, b, labels=labels))
    for ours, theirs in zip((statistics.precision, statistics.recall, statistics.f1_scores), expected):
        np.testing.assert_allclose(ours(confusion), theirs)
    np.testing.assert_allclose(statistics.accuracy(confusion), metrics.accuracy_score(a, b))
    np.testing.assert_allclose(statistics.macro_f1(confusion), metrics.f1_score(a, b, average="macro"))
    np.testing.assert_allclose(statistics.cohen_kappa(confusion), metrics.cohen_kappa_score(a, b), atol=1e-12)


def noisy_pair(size, seed=0):
    random = np.random.default_rng(seed)
    a = random.integers(4, size=size)
    return a, np.where(random.random(size) < 0.6, a, random.integers(4, size=size))


def interval(bootstrap, statistic, a, b, labels):
    whole = statistics.confusion_matrix(a, b, labels)
    return statistics.estimate(statistic(whole), statistic(bootstrap.confusions(a, b, labels)))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_two_labellers_match_scikit_learn(pairs):
    assert_like_scikit_learn(*zip(*pairs), 5)


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=20))
def test_fleiss_kappa_matches_statsmodels(labels):
    votes, _ = inter_rater.aggregate_raters(labels, n_cat=4)
    np.testing.assert_allclose(statistics.fleiss_kappa(votes), inter_rater.fleiss_kappa(votes), atol=1e-12)


def test_real_radiologists_match_both_libraries(shared):
    with (shared / "data" / "readers.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    types, cases = sorted({row["type"] for row in rows}), {}
    for row in rows:
        cases.setdefault(row["id"], [-1] * 4)[int(row["reader"]) - 1] = types.index(row["type"])
    labels = np.array(list(cases.values()))
    for pair in itertools.combinations(range(4), 2):
        both = labels[:, pair][(labels[:, pair] >= 0).all(1)]
        assert_like_scikit_learn(*both.T, len(types))
    votes, _ = inter_rater.aggregate_raters(labels[(labels >= 0).all(1)])
    assert len(votes) > 500
    assert statistics.fleiss_kappa(votes) == pytest.approx(inter_rater.fleiss_kappa(votes))


def test_fleiss_kappa_counts_each_case_with_two_votes_once():
    # Agreeing pairs 1, 1/3, 1; the first label's shares 1, 2/3, 0.
    observed, chance = 7 / 9, (5 / 9) ** 2 + (4 / 9) ** 2
    votes = np.array([[2, 0], [2, 1], [0, 4], [1, 0], [0, 0]])
    assert statistics.fleiss_kappa(votes) == pytest.approx((observed - chance) / (1 - chance))


def test_nothing_to_compare_is_undefined():
    assert np.isnan(interval(Bootstrap([]), statistics.cohen_kappa, [], [], 3)).all()
    assert np.isnan(Bootstrap(["a", "b"]).fleiss_kappa(np.array([[1, 0], [0, 1]]))).all()


def test_a_label_out_of_range_is_refused():
    with pytest.raises(ValueError, match="invalid entry"):
        statistics.confusion_matrix([0, 1], [3, 0], 3)


def test_the_interval_of_independent_cases_is_near_the_analytic_one():
    a, b = noisy_pair(5000)
    ours = interval(Bootstrap(range(5000)), statistics.cohen_kappa, a, b, 4)
    theirs = inter_rater.cohens_kappa(metrics.confusion_matrix(a, b))
    assert ours == pytest.approx((theirs.kappa, theirs.kappa_low, theirs.kappa_upp), abs=0.002)


def test_copies_within_a_patient_do_not_narrow_the_interval():
    a, b = noisy_pair(60)
    once = interval(Bootstrap(range(60)), statistics.cohen_kappa, a, b, 4)
    tenfold = interval(Bootstrap(np.tile(range(60), 10)), statistics.cohen_kappa, np.tile(a, 10), np.tile(b, 10), 4)
    assert tenfold == pytest.approx(once)


def test_one_patient_gives_no_interval():
    a, b = noisy_pair(20)
    bootstrap = Bootstrap(["only"] * 20, resamples=10)
    for value, low, high in (interval(bootstrap, statistics.accuracy, a, b, 4), bootstrap.of_rows(np.mean)):
        assert value > 0 and np.isnan([low, high]).all()


def test_the_quick_paths_equal_resampling_rows():
    a, b = noisy_pair(90)
    bootstrap = Bootstrap(np.arange(90) % 31, resamples=50)
    votes = np.eye(4)[a] + np.eye(4)[b] + np.eye(4)[np.roll(a, 1)]
    slow_cohen = bootstrap.of_rows(lambda rows: metrics.cohen_kappa_score(a[rows], b[rows]))
    assert interval(bootstrap, statistics.cohen_kappa, a, b, 4) == pytest.approx(slow_cohen)
    slow_fleiss = bootstrap.of_rows(lambda rows: inter_rater.fleiss_kappa(votes[rows]))
    assert bootstrap.fleiss_kappa(votes) == pytest.approx(slow_fleiss)


def test_the_seed_and_not_the_row_order_decides_the_draws():
    a, b = noisy_pair(50)
    patients = np.arange(50) // 2
    first = interval(Bootstrap(patients), statistics.macro_f1, a, b, 4)
    assert interval(Bootstrap(patients[::-1]), statistics.macro_f1, a[::-1], b[::-1], 4) == first
    assert interval(Bootstrap(patients, seed=1), statistics.macro_f1, a, b, 4) != first
