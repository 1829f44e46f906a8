import csv
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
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


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_weighted_kappa_matches_scikit_learn(pairs):
    a, b = zip(*pairs)
    expected = metrics.cohen_kappa_score(a, b, labels=range(5), weights="quadratic")
    np.testing.assert_allclose(statistics.weighted_kappa(statistics.confusion_matrix(a, b, 5)), expected, atol=1e-12)


def test_a_step_that_nobody_used_still_counts_as_a_distance():
    a, b = noisy_pair(80)
    scale = np.array([1, 2, 4, 5])
    expected = metrics.cohen_kappa_score(scale[a], scale[b], labels=range(1, 6), weights="quadratic")
    assert statistics.weighted_kappa(statistics.confusion_matrix(a, b, 4), scale) == pytest.approx(expected)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=30))
def test_the_roc_curve_and_its_area_match_scikit_learn(cases):
    positive, scores = zip(*cases, (True, 3), (False, 2))
    expected = metrics.roc_curve(positive, scores, drop_intermediate=False)
    np.testing.assert_allclose(statistics.roc_curve(positive, scores), expected)
    assert statistics.auc(positive, scores) == pytest.approx(metrics.roc_auc_score(positive, scores))


def test_an_area_needs_both_classes():
    assert np.isnan([statistics.auc([True, True], [1, 2]), statistics.auc([], [])]).all()


def test_the_quick_area_mean_and_limits_equal_resampling_rows():
    random = np.random.default_rng(0)
    positive, bootstrap = random.random(90) < 0.4, Bootstrap(np.arange(90) % 31, resamples=150)
    scores = np.round(random.normal(positive), 1)
    slow_auc = bootstrap.of_rows(lambda rows: statistics.auc(positive[rows], scores[rows]))
    assert bootstrap.auc(positive, scores) == pytest.approx(slow_auc)
    scores[::7] = np.nan
    assert bootstrap.mean(scores) == pytest.approx(bootstrap.of_rows(lambda rows: np.nanmean(scores[rows])))
    limits = statistics.limits_of_agreement(scores, bootstrap)
    assert limits.n == 77
    for ours, sds in zip(limits[1:], (0, -1.96, 1.96)):
        slow = bootstrap.of_rows(lambda rows, sds=sds: np.nanmean(scores[rows]) + sds * np.nanstd(scores[rows], ddof=1))
        assert ours == pytest.approx(slow)


def test_a_share_of_all_or_none_gets_the_exact_interval_of_its_patients():
    bootstrap = Bootstrap(np.arange(40) // 2)
    for hits in (0, 1):
        exact = stats.binomtest(20 * hits, 20).proportion_ci()
        assert bootstrap.share([hits] * 40).estimate == pytest.approx((hits, *exact))


def test_the_icc_is_that_of_shrout_and_fleiss_table():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert statistics.icc(table) == pytest.approx((0.29, 0.02, 0.76), abs=0.005)


@pytest.mark.parametrize(("cases", "raters", "noise"), [(5, 2, 1), (30, 3, 0.2), (60, 6, 2), (12, 2, 9)])
def test_the_icc_and_its_interval_match_pingouin(cases, raters, noise, pingouin_icc):
    random = np.random.default_rng(cases)
    values = random.normal(8, 2, (cases, 1)) + random.normal(0, 0.7, raters) + random.normal(0, noise, (cases, raters))
    values[0, 1] = np.nan
    assert statistics.icc(values) == pytest.approx(pingouin_icc(values), abs=1e-6)


def test_copies_within_a_patient_do_not_narrow_the_iccs_interval():
    random = np.random.default_rng(0)
    values = random.normal(8, 2, (60, 1)) + random.normal(0, 1, (60, 3))
    once = statistics.icc(values)
    tenfold = statistics.icc(np.tile(values, (10, 1)), Bootstrap(np.tile(range(60), 10)))
    assert tenfold == pytest.approx(once, abs=0.03)
    assert statistics.icc(values, Bootstrap(range(60))) == once


def test_the_icc_of_degenerate_tables():
    assert statistics.icc([[1, 1], [2, 2], [4, 4]]) == (1, 1, 1)
    for table in ([[3, 3], [3, 3]], [[1, 2]], [[1, np.nan], [np.nan, 2]]):
        assert np.isnan(statistics.icc(table)).all()
    assert statistics.icc([[1, 2], [1, 2], [1, 2]]).value == pytest.approx(0)


def test_numbers_are_written_as_journals_print_them():
    assert [statistics.format_p(p) for p in (0.0004, 0.0496, 0.312, np.nan)] == ["<0.001", "0.050", "0.31", "–"]
    assert statistics.format_estimate(statistics.Estimate(-0.001, -0.1, 0.1), "+.2f") == "+0.00 (-0.10 to +0.10)"
    assert statistics.format_estimate(statistics.Estimate(1, 1, 1)) == "1.00"
