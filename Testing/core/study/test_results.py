"""The report's figures, each worked out again from the answers with another library."""

import dataclasses
import html
import itertools
import re
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from mrmc_simulation import FIXED_READERS, Scenario, rejection_rates
from noduletype.errors import InputError
from noduletype.study.collect import Readers
from noduletype.study.questions import QuestionKind, StudyQuestion
from noduletype.study.results import report
from noduletype.study.results.analysis import Analysis
from noduletype.study.results.groupings import groupings, levels_in
from noduletype.study.results.summary import cautions
from noduletype.study.terms import Mode
from results_samples import QUESTIONS, simulated_study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Written:
    def __init__(self, study, readers, **options):
        with mock.patch.object(report, "collect_readers", return_value=readers):
            self.analysis, page = report.write_report(study, **options)
        self.folder, self.text = page.parent, html.unescape(re.sub(r"<[^>]*>", " ", page.read_text(encoding="utf-8")))

    def rows(self, name, **cells):
        rows = pd.read_csv(self.folder / f"{name}.csv")
        for column, value in cells.items():
            rows = rows[rows[column] == value]
        return rows

    def row(self, name, **cells):
        [row] = self.rows(name, **cells).itertuples()
        return row


@pytest.fixture(scope="module")
def crossover(tmp_path_factory):
    return Written(*simulated_study(tmp_path_factory.mktemp("crossover")), by=["size:6/9,5"])


def accuracy(rows):
    return (rows.label == rows.reference).mean()


def area(rows):
    return metrics.roc_auc_score(rows.outcome == "yes", rows.answer_malignancy)


@pytest.mark.parametrize(
    ("question", "endpoint", "figure"),
    [
        ("type", "accuracy", accuracy),
        ("type", "kappa", lambda rows: metrics.cohen_kappa_score(rows.label, rows.reference)),
        ("malignancy", "auc", area),
        ("malignancy", "sensitivity", lambda rows: (rows.answer_malignancy[rows.outcome == "yes"] >= 4).mean()),
        ("probability", "specificity", lambda rows: (rows.answer_probability[rows.outcome == "no"] < 50).mean()),
        ("diameter", "mean_absolute_difference", lambda r: (r.answer_diameter - r.reference_diameter).abs().mean()),
        ("reading time", "seconds", lambda rows: stats.gmean(rows.seconds)),
    ],
)
def test_each_effect_is_the_mean_of_the_readers_paired_differences(crossover, question, endpoint, figure):
    own = crossover.rows("answers").groupby(["model_seen", "reader"]).apply(figure)
    what = {"question": question, "endpoint": endpoint, "condition_a": "without the model"}
    row = crossover.row("comparisons", **what, reader="mean of readers")
    expected = (own["no"].mean(), own["yes"].mean(), (own["yes"] - own["no"]).mean())
    assert (row.a, row.b, row.difference) == pytest.approx(expected, abs=1e-6)
    assert row.difference_low < row.difference < row.difference_high and row.p <= row.p_holm
    assert crossover.row("comparisons", **what, reader="R2").b == pytest.approx(own["yes"]["R2"], abs=1e-6)


def test_the_p_value_follows_from_leaving_out_each_patient(crossover):
    answers = crossover.rows("answers")
    gains = (answers.label == answers.reference) * np.where(answers.model_seen == "yes", 2, -2)
    own = gains.groupby(answers.reader).mean()
    left_out = [gains[answers.patient != each].groupby(answers.reader).mean() for each in answers.patient.unique()]
    covariances = 29 * np.cov(np.transpose(left_out), bias=True)
    variance = own.var() / 4 + max(covariances[np.triu_indices(4, 1)].mean(), 0)
    freedom = min(3 * (variance / (own.var() / 4)) ** 2, 29)
    row = crossover.row("comparisons", endpoint="accuracy", condition_a="without the model", reader="mean of readers")
    assert row.p == pytest.approx(2 * stats.t.sf(abs(own.mean()) / np.sqrt(variance), freedom), rel=1e-3)


def test_agreement_between_readers_is_the_mean_over_their_pairs(crossover):
    ratings = crossover.rows("answers", model_seen="yes").pivot(index="case", columns="reader")["answer_malignancy"]
    pairs = itertools.combinations(ratings.to_numpy().T, 2)
    expected = np.mean([metrics.cohen_kappa_score(*pair, labels=range(1, 6), weights="quadratic") for pair in pairs])
    effect = crossover.row("comparisons", endpoint="weighted_kappa_between_readers", reader="mean of readers")
    mean = crossover.row("averages", question="malignancy", model_seen="yes", group="reader–reader")
    assert (effect.b, mean.weighted_kappa) == pytest.approx((expected, expected), abs=1e-6)


def test_readers_meet_the_model_only_on_the_cases_that_it_scored(crossover):
    scored = crossover.rows("answers", model_seen="no").dropna(subset="model_score")
    what = {"question": "malignancy", "condition_a": "model", "condition_b": "without the model"}
    row = crossover.row("comparisons", **what, reader="mean of readers")
    alone = metrics.roc_auc_score(scored.outcome == "yes", scored.model_score)
    assert (row.cases, row.a, row.b) == pytest.approx(
        (51, alone, scored.groupby("reader").apply(area).mean()), abs=1e-6
    )
    assert crossover.row("diagnosis", question="probability", observer="model").auc == pytest.approx(alone, abs=1e-6)


def test_curves_sensitivity_and_the_icc(crossover, pingouin_icc):
    answers = crossover.rows("answers", model_seen="no")
    own = answers[answers.reader == "R1"]
    points = crossover.rows("roc", question="malignancy", observer="R1", model_seen="no")
    expected = metrics.roc_curve(own.outcome == "yes", own.answer_malignancy, drop_intermediate=False)
    np.testing.assert_allclose(points.iloc[1:, -3:].T, np.array(expected)[:, 1:], atol=1e-6)
    solid = crossover.row("diagnosis", observer="mean of readers", model_seen="no", positive_class="solid")
    expected = metrics.recall_score(answers.reference == "solid", answers.label == "solid", average=None)
    assert (solid.specificity, solid.sensitivity) == pytest.approx(expected, abs=1e-6)
    diameters = answers.pivot(index="case", columns="reader")["answer_diameter"]
    icc = crossover.row("measurements", question="diameter", model_seen="no", group="readers").icc
    assert icc == pytest.approx(pingouin_icc(diameters)[0], abs=1e-6)
    errors = answers.answer_diameter - answers.reference_diameter
    pooled = crossover.row("measurements", question="diameter", model_seen="no", group="reader–reference")
    assert (pooled.n, pooled.lower_limit) == pytest.approx((240, errors.mean() - 1.96 * errors.std()), abs=1e-6)
    shares = 2 * errors / (answers.answer_diameter + answers.reference_diameter)
    assert f"reader–reference {shares.mean() - 1.96 * shares.std():+.0%} to" in crossover.text


def test_the_imrmc_table_has_the_truth_and_gives_the_same_areas(crossover):
    rows = crossover.rows("imrmc-malignancy")
    assert list(rows) == ["readerID", "caseID", "modalityID", "score"]
    truth = rows[(rows.readerID == "truth") & (rows.modalityID == "truth")].set_index("caseID").score
    own = rows[(rows.readerID == "R3") & (rows.modalityID == "assisted")]
    expected = crossover.row("diagnosis", question="malignancy", observer="R3", model_seen="yes").auc
    assert metrics.roc_auc_score(truth[own.caseID], own.score) == pytest.approx(expected, abs=1e-6)
    right = crossover.rows("imrmc-type", modalityID="unaided").score.mean()
    assert right == pytest.approx(accuracy(crossover.rows("answers", model_seen="no")))


def test_subgroups_by_text_by_cuts_and_by_the_models_cautions(crossover):
    cases, answers = crossover.rows("cases").set_index("case"), crossover.rows("answers", model_seen="yes")
    members = {
        ("site", "planned", "South"): cases.list_site.str.lower() == "south",
        ("Size", "post hoc", "6 to under 9.5"): cases.list_Size.between(6, 9.5, "left"),
        ("The model gave a caution", "automatic", "yes"): cases.model_cautions.notna(),
    }
    for (column, origin, level), belongs in members.items():
        row = crossover.row("subgroups", question="type", column=column, origin=origin, level=level)
        expected = accuracy(answers[belongs[answers.case].to_numpy()])
        assert (row.cases, row.with_model) == pytest.approx((belongs.sum(), expected), abs=1e-6)
    assert "On 12 of 60 cases the model gave a caution: The slices are … mm thick, over 2.5 mm." in crossover.text


def test_a_subgroup_in_which_the_model_misleads_differs_from_the_rest(tmp_path):
    study, readers = simulated_study(tmp_path, questions=QUESTIONS[:1])
    north = {case.id for case in study.cases if case.listed["site"] == "North"}
    for reader in readers.included:
        for place, answer in enumerate(reader.answers):
            if answer.model_seen and answer.case in north:
                reader.answers[place] = answer._replace(values={"type": "not a nodule"})
    p = {each.level: each.p_against_rest for each in Analysis(study, readers).questions[0].subgroups}
    assert p["North"] == pytest.approx(p["South"]) and p["North"] < 0.01 < p["yes"]


def test_a_column_of_numbers_is_cut_in_thirds_and_an_unfit_one_is_named(crossover):
    study = crossover.analysis.study
    levels = groupings(study, ["AGE"])[1].levels
    assert {name: cases.sum() for name, cases in levels.items()} == dict.fromkeys(
        ("under 60", "60 to under 70", "70 or more"), 20
    )
    assert list(levels_in(["10", "2.0", "", "1,25", "2"])) == ["1.25", "2", "10", "unknown"]
    for by, message in (("weight", "no column weight"), ("id", "60 different values"), ("site:3", "cannot be cut")):
        with pytest.raises(InputError, match=message):
            groupings(study, [by])


def test_the_cohort_counts_each_patient_once(crossover):
    cells = {(row.characteristic, row.level): row.cells[0] for row in crossover.analysis.cohort.rows}
    assert (cells["Patients", ""], cells["Cases", ""], cells["Sex of patients", "F"]) == ("30", "60", "15 (50%)")
    assert cells["Age of patients", "median (quartiles)"] == "64 (57 to 72)"


def test_the_cohort_takes_what_the_list_lacks_from_the_scans(tmp_path):
    study, readers = simulated_study(tmp_path, cases=6, readers=1, questions=QUESTIONS[:1])
    facts = [(1.0, 50, "male")] * 2 + [(2.5, 60, "female")] * 2 + [(3.0, None, None)] * 2
    cases = [
        dataclasses.replace(case, listed={"site": ""}, slice_mm=mm, age_years=age, sex=sex)
        for case, (mm, age, sex) in zip(study.cases, facts)
    ]
    written = Written(dataclasses.replace(study, cases=tuple(cases)), readers)
    cells = {(row.characteristic, row.level): row.cells[0] for row in written.analysis.cohort.rows}
    assert cells["Age of patients", "median (quartiles)"].startswith("55 ")
    assert cells["Sex of patients", "female"] == cells["Sex of patients", "unknown"] == "1 (33%)"
    assert cells["Slice thickness of scans (mm)", "median (quartiles)"] == "2.50 (1.75 to 2.75)"
    assert "The slices were 1 to 3 mm thick." in written.text


def test_no_interval_goes_beyond_what_a_difference_can_be(tmp_path):
    rows = Written(*simulated_study(tmp_path, cases=4, questions=QUESTIONS[:1])).rows(
        "comparisons", endpoint="accuracy"
    )
    assert max(-rows.difference_low.min(), rows.difference_high.max()) == 1


def test_each_reader_is_compared_with_their_own_second_session(tmp_path):
    written = Written(*simulated_study(tmp_path, Mode.BLINDED, cases=30, readers=2))
    first, second = (written.rows("answers", reader="R2", session=n).set_index("case") for n in (1, 2))
    kappa = written.row("repeatability", question="type", reader="R2").kappa
    assert kappa == pytest.approx(metrics.cohen_kappa_score(first.label, second.label), abs=1e-6)
    bias = written.row("repeatability", question="diameter", reader="R2").bias
    assert bias == pytest.approx((second.answer_diameter - first.answer_diameter).mean(), abs=1e-6)
    assert "wash-out of at least 28 days (observed: median 31" in written.text


def test_in_a_sequential_study_the_time_with_the_model_includes_the_first_look(tmp_path):
    written = Written(*simulated_study(tmp_path, Mode.SEQUENTIAL, 1, cases=20, readers=1, questions=QUESTIONS[:1]))
    row = written.row("comparisons", endpoint="seconds", reader="mean of readers")
    assert row.b == pytest.approx(stats.gmean(written.rows("answers").groupby("case").seconds.sum()), abs=1e-6)
    assert np.isnan(row.p) and "One reader says nothing" in written.text


def test_a_reader_who_has_barely_begun_does_not_move_the_tests(tmp_path):
    study, readers = simulated_study(tmp_path, questions=QUESTIONS[:2])
    *others, last = readers.included
    begun = Analysis(study, Readers([*others, dataclasses.replace(last, answers=last.answers[:8])], []))
    without = Analysis(study, Readers(others, []))
    assert [each.figures.difference() for each in begun.effects] == [e.figures.difference() for e in without.effects]
    assert any(sentence.endswith("the tests: R4.") for sentence in cautions(begun))


def test_every_chart_is_a_file_and_the_methods_say_only_what_was_done(crossover, tmp_path):
    charts = re.findall(r"figure-\S+\.svg", crossover.text)
    assert sorted(charts) == sorted(path.name for path in crossover.folder.glob("*.svg"))
    assert all(ElementTree.parse(crossover.folder / name).getroot().tag.endswith("svg") for name in charts)
    plain = Written(*simulated_study(tmp_path, Mode.BLINDED, 1, cases=8, readers=1, questions=QUESTIONS[:1]))
    for words in ("Obuchowski", "crossover", "intraclass", "quadratic", "ROC", "wash-out"):
        told = [words in (each.folder / "methods.txt").read_text(encoding="utf-8") for each in (crossover, plain)]
        assert told == [True, False]


@pytest.mark.parametrize("mode", list(Mode))
@pytest.mark.parametrize("answer_count", [1, 5])
def test_a_study_that_has_hardly_begun_gives_a_report(tmp_path, mode, answer_count):
    study, readers = simulated_study(tmp_path, mode, cases=4, readers=2)
    unanswered = StudyQuestion("肺 <b>", QuestionKind.SCALE, "?", ("a", "b"), required=False)
    study = dataclasses.replace(study, protocol=dataclasses.replace(study.protocol, questions=(unanswered, *QUESTIONS)))
    begun = [dataclasses.replace(reader, answers=reader.answers[:answer_count]) for reader in readers.included]
    assert not re.search(r"\bnan\b", Written(study, Readers(begun, [])).text)


def test_without_an_effect_the_tests_err_about_once_in_twenty():
    rates = rejection_rates(Scenario(5, 80, 0.3), studies=300)
    assert rates.pop(FIXED_READERS) > 0.1
    assert (
        max(rates.values()) <= stats.binom.isf(1e-4, 300, 0.05) / 300 and 0.025 < np.mean(list(rates.values())) < 0.065
    )


def test_a_real_effect_is_found():
    assert rejection_rates(Scenario(10, 80, 0.1, effect=0.8), studies=20)["accuracy"] > 0.8
