import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

from noduletype.base import statistics
from noduletype.base.statistics import Jackknife

# Van Dyke et al.'s five readers of 114 MRI studies of aortic dissection, as analysed in the documentation of Smith and
# Hillis' MRMCaov and of Chakraborty's RJafroc: empirical areas, and their jackknife covariances.
AREAS = np.array(
    [[0.9196457, 0.8587762, 0.9038647, 0.9731079, 0.8297907], [0.9478261, 0.9053140, 0.9217391, 0.9993559, 0.9299517]]
)
ERROR, COV1, COV2, COV3 = 0.0008022883, 0.0003466137, 0.0003440748, 0.0002390284
PATIENTS = 114


def test_the_published_example_of_van_dyke():
    """The published covariances are turned back into jackknifed figures, which is what a study's analysis passes on."""
    covariances = np.kron([[COV2, COV3], [COV3, COV2]], 1 - np.eye(5)) + np.kron(
        [[ERROR, COV1], [COV1, ERROR]], np.eye(5)
    )
    noise = np.random.default_rng(0).normal(size=(PATIENTS, 10))
    orthonormal = np.linalg.qr(noise - noise.mean(0))[0].T
    deviations = np.linalg.cholesky(covariances * PATIENTS / (PATIENTS - 1)) @ orthonormal
    figures = AREAS.reshape(10, 1) + np.pad(deviations, ((0, 0), (1, 0)))
    result = statistics.over_readers(figures[:5] - figures[5:], PATIENTS)
    assert result.estimate == pytest.approx((-0.04380032, -0.0879594986, 0.0003588544), abs=1e-6)
    assert result[1:] == pytest.approx((0.05166569, 0.02074862, 15.25967), rel=1e-5)


def test_the_published_standard_error_of_one_condition():
    result = statistics.obuchowski_rockette(AREAS[0], 0.0004839618, PATIENTS)
    assert (result.estimate.value, result.standard_error) == pytest.approx((0.8970370, 0.03317360), abs=1e-6)


def test_the_test_equals_the_analysis_of_variance_of_pseudo_values():
    """Dorfman, Berbaum and Metz come to the same F by another road, here from raw ratings through scikit-learn."""
    random, (readers, cases) = np.random.default_rng(1), (4, 30)
    positive, rows = np.arange(cases) % 2, np.arange(cases)
    scores = np.round(positive + random.normal(size=(2, 1, cases)) + random.normal(0, 0.6, (2, readers, cases)))
    pseudo = np.empty(scores.shape)
    for place in np.ndindex(2, readers):
        left_out = [metrics.roc_auc_score(np.delete(positive, k), np.delete(scores[place], k)) for k in rows]
        pseudo[place] = cases * metrics.roc_auc_score(positive, scores[place]) - (cases - 1) * np.array(left_out)
    half = (pseudo[1] - pseudo[0]) / 2
    by_reader, by_case = half.mean(1, keepdims=True) - half.mean(), half.mean(0) - half.mean()
    ms_t = 2 * readers * cases * half.mean() ** 2
    ms_tr = 2 * cases * (by_reader**2).sum() / (readers - 1)
    ms_tc = 2 * readers * (by_case**2).sum() / (cases - 1)
    ms_trc = 2 * ((half - half.mean() - by_reader - by_case) ** 2).sum() / ((readers - 1) * (cases - 1))
    assert ms_tc > ms_trc
    jackknife = Jackknife(rows)
    figures = np.array([[jackknife.auc(positive, each, rows) for each in condition] for condition in scores])
    result = statistics.over_readers(figures[1] - figures[0], cases)
    assert (result.estimate.value / result.standard_error) ** 2 == pytest.approx(ms_t / (ms_tr + ms_tc - ms_trc))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 1), st.integers(0, 3), st.booleans()), min_size=1))
def test_the_quick_jackknife_equals_leaving_each_patient_out(cases):
    patients, positive, scores, is_read = map(np.array, zip(*cases))
    jackknife, rows = Jackknife(patients), np.flatnonzero(is_read)
    kept = [rows, *(rows[patients[rows] != patient] for patient in np.unique(patients))]
    slow = [statistics.auc(positive[each], scores[each]) for each in kept]
    np.testing.assert_allclose(jackknife.auc(positive[rows], scores[rows], rows), slow, atol=1e-12)
    slow = [statistics.defined_mean(scores[each]) for each in kept]
    np.testing.assert_allclose(jackknife.mean(scores[rows], rows), slow)
    slow = [statistics.confusion_matrix(positive[each], scores[each], 4) for each in kept]
    np.testing.assert_array_equal(jackknife.confusions(positive[rows], scores[rows], 4, rows), slow)


def test_one_observers_mean_gets_students_test():
    values, rows = np.random.default_rng(0).normal(0.5, 1, 12), np.arange(12)
    result, expected = statistics.over_patients(Jackknife(rows).mean(values, rows), 12), stats.ttest_1samp(values, 0)
    assert (result.p, *result.estimate[1:]) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_a_mean_over_pairs_varies_as_it_does_when_each_reader_is_left_out():
    pairs = dict(zip(itertools.combinations(range(5), 2), np.random.default_rng(0).random(10)))
    own = [[np.mean([value for pair, value in pairs.items() if reader in pair])] * 51 for reader in range(5)]
    left_out = [np.mean([value for pair, value in pairs.items() if reader not in pair]) for reader in range(5)]
    result = statistics.over_reader_pairs(np.array(own), 50)
    assert result.estimate.value == pytest.approx(np.mean(list(pairs.values())))
    assert result.standard_error == pytest.approx(np.sqrt(4 * np.var(left_out)))


def test_no_interval_is_claimed_for_one_reader_or_where_nothing_varies():
    varying = np.array([[0.2, 0.1, 0.3, 0.2]])
    for result in (
        statistics.over_readers(varying, 3),
        statistics.over_readers(np.full((3, 4), 0.2), 3),
        statistics.over_reader_pairs(np.tile(varying, (2, 1)), 3),
    ):
        assert result.estimate.value == pytest.approx(0.2) and np.isnan([result.p, *result.estimate[1:]]).all()


def test_readers_who_all_agree_leave_the_patients_degrees_of_freedom():
    assert statistics.over_readers(np.tile([0.2, 0.1, 0.3, 0.2], (4, 1)), 3).degrees_of_freedom == 2


def test_holm_matches_statsmodels():
    p = [0.04, 0.001, 0.3, 0.012, 0.011, 0.9]
    adjusted = statistics.holm([np.nan, *p])
    assert np.isnan(adjusted[0]) and adjusted[1:] == pytest.approx(multipletests(p, method="holm")[1])


def test_the_mean_curve_has_the_mean_area():
    random = np.random.default_rng(0)
    positive = random.random(40) < 0.5
    readers = np.round(random.normal(positive, 1, (3, 40)))
    curve = statistics.mean_roc_curve([statistics.roc_curve(positive, scores) for scores in readers])
    area = integrate.trapezoid(curve.true_positive_rate, curve.false_positive_rate)
    assert area == pytest.approx(np.mean([statistics.auc(positive, scores) for scores in readers]))
