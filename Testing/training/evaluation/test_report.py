"""The report on made-up runs, with every figure worked out a second way."""

import base64
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from noduletype import Scan
from noduletype.base.geometry import grid_to_lps
from noduletype.evaluation.cohort import cohort
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.nodule_type import TYPES
from training.__main__ import main
from training.evaluation.report.runs import load_reference
from training.run_folder import PREDICTION_COLUMNS, write_run

COUNT = 96
SOLID, NON_SOLID, PART_SOLID, CALCIFIED, PERIFISSURAL, SPICULATED = range(6)
NAMES = np.array([kind.value for kind in TYPES])
MARKUP = "<script>St Mary's</script>"


def write_columns(path, **columns):
    write_csv(path, list(columns), zip(*(np.asarray(values).tolist() for values in columns.values())))


def clicks(condition, nodules, folds, probabilities, **columns):
    columns = {"id": nodules, "fold": folds, "is_nodule": 1, **columns}
    columns.update(zip((kind.column for kind in TYPES), probabilities.T), condition=condition)
    return zip(*(np.broadcast_to(columns.get(name), len(nodules)).tolist() for name in PREDICTION_COLUMNS))


def save_run(folder, method, rows, list_path, readers=None):
    write_csv(folder / "predictions.csv", PREDICTION_COLUMNS, rows)
    paths = {"list": str(list_path), "readers": readers and str(readers)}
    write_run(folder, {"method": method, "seed": 0, "commit": "abc", "samples": {"triplets": 1234}, **paths})


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A full list and a bare one of the same 48 patients, a run on all folds, and a baseline on two."""
    root, rng, ids = tmp_path_factory.mktemp("Félix 肺"), np.random.default_rng(0), np.arange(COUNT)
    for fold in range(8):
        hu = rng.normal(-800, 100, (12, 12, 12)).astype(np.int16)
        hu[4:8, 4:8, 4:8] += 830
        write_scan(root / f"{fold}.nrrd", Scan(hu, grid_to_lps((-6, -6, -6), 1.0)))
    m = SimpleNamespace(root=root, folds=ids // 2 % 8, truth=rng.choice(6, COUNT, p=[0.3, 0.1, 0.2, 0.1, 0.1, 0.2]))
    m.long_mm, m.suspicion = rng.uniform(4, 25, COUNT).round(1), rng.choice([2, 3, 3.25, 4], COUNT)
    m.diagnosis = rng.choice(["", "benign", "malignant"], COUNT)
    m.own, m.others = np.where(rng.random((2, COUNT, 3)) < 0.7, m.truth[:, None], SPICULATED)
    bare = {"id": ids, "image": [f"{fold}.nrrd" for fold in m.folds], **dict.fromkeys("xyz", 0 * ids)}
    bare.update(patient=ids // 2, fold=m.folds, type=NAMES[m.truth])
    write_columns(root / "bare.csv", **bare)
    traits = {"site": np.where(ids < 30, MARKUP, "Leeds"), "sex": np.where(ids < 10, "F", ""), "age": 49.5 + ids // 48}
    labels = {"long_mm": m.long_mm, "malignancy": m.suspicion, "diagnosis": m.diagnosis, "on_fissure": ["no"] * COUNT}
    write_columns(root / "full.csv", **bare, **traits, **labels)
    votes = {"type": NAMES[m.own.ravel()], "type_of_others": NAMES[m.others.ravel()]}
    write_columns(root / "readers.csv", id=ids.repeat(3), long_mm=np.tile([9, 10, 11], COUNT), **votes)

    odds = rng.random((COUNT, 6)) ** 3 + 0.7 * np.eye(6)[m.truth]
    m.probabilities, m.answer = odds / odds.sum(1, keepdims=True), odds.argmax(1)
    m.score, m.measured_mm = 15 * m.suspicion + rng.uniform(0, 30, COUNT), m.long_mm + rng.normal(0, 1, COUNT)
    m.is_nodule, m.dice, failed = (ids % 24 != 5) * 1, np.where(ids == 0, 0, 0.8), ids == 0
    outlined = {"score": m.score, "long_mm": m.measured_mm, "volume_mm3": m.measured_mm**3}
    outlined = {name: np.where(failed, None, values) for name, values in outlined.items()}
    m.shift = rng.normal(5, 10, COUNT)
    m.rows = [
        *clicks("centre", ids, m.folds, m.probabilities, is_nodule=m.is_nodule, dice=m.dice, **outlined),
        *clicks("stopping", ids, m.folds ^ 1, m.probabilities, **outlined),
        *clicks("off-centre", ids[::-1], m.folds[::-1], m.probabilities[::-1]),
        *clicks("low dose", ids, m.folds, m.probabilities, score=m.score + m.shift),
        *clicks("without:fissure", ids, m.folds, np.eye(6)[five(m.answer)]),
        *clicks("only:size", ids, m.folds, m.probabilities * np.nan, score=m.long_mm),
        *clicks("vessel", ids[:10], m.folds[:10], m.probabilities[:10], is_nodule=(ids[:10] < 3) * 1),
        *clicks("bone", ids[:10], m.folds[:10], m.probabilities[:10], is_nodule=0),
    ]
    save_run(root / "main", "compact", m.rows, root / "full.csv", root / "readers.csv")
    np.savez(root / "main" / "embedding.npz", ids=ids.astype(str), folds=m.folds, values=rng.random((COUNT, 256)))
    m.few = m.folds < 2
    always_solid = np.eye(6)[0 * ids[m.few]]
    save_run(root / "svm", "svm-kmeans", clicks("centre", ids[m.few], m.folds[m.few], always_solid), root / "bare.csv")
    published = clicks("centre", ids[m.few], m.folds[m.few], m.probabilities[m.few])
    save_run(root / "net", "published-1", published, root / "bare.csv")

    assert main(["report", *(str(root / name) for name in ("main", "svm", "net")), "--out", str(root / "out")]) == 0
    m.figures = json.loads((root / "out" / "figures.json").read_bytes())
    m.page = (root / "out" / "report.html").read_text(encoding="utf-8")
    return m


def agrees(estimate, expected):
    assert estimate["value"] == pytest.approx(expected, abs=1e-6)


def counts(share):
    return share["hits"], share["total"]


def five(types):
    return np.where(types == PERIFISSURAL, SOLID, types)


def test_the_type_figures_are_scikit_learns(made):
    types, pair = made.figures["types"], (made.truth, made.answer)
    agrees(types["accuracy"], metrics.accuracy_score(*pair))
    agrees(types["mean_f"], metrics.f1_score(*pair, average="macro"))
    agrees(types["five_types"]["mean_f"], metrics.f1_score(*map(five, pair), average="macro"))
    agrees(types["precision"]["calcified"], metrics.precision_score(*pair, average=None)[CALCIFIED])
    agrees(types["recall"]["part-solid"], metrics.recall_score(*pair, average=None)[PART_SOLID])
    agrees(types["right_with_no_nodule_as_wrong"], np.mean((made.truth == made.answer) & made.is_nodule))
    assert types["confusion"] == metrics.confusion_matrix(*pair).tolist()
    assert types["accuracy"]["low"] < types["accuracy"]["value"] < types["accuracy"]["high"]


def test_a_method_with_fewer_folds_meets_the_others_on_the_same_nodules(made):
    whole, part = made.figures["comparisons"]
    assert (list(whole["methods"]), list(part["methods"]), part["folds"]) == (
        ["compact"],
        ["compact", "svm-kmeans", "published-1", "published-1, prior corrected"],
        [0, 1],
    )
    agrees(part["methods"]["compact"]["accuracy"], np.mean((made.truth == made.answer)[made.few]))
    agrees(part["methods"]["svm-kmeans"]["accuracy"], np.mean(made.truth[made.few] == SOLID))
    assert "triplets 1,234" in made.page


def test_the_published_networks_are_also_scored_balanced_and_with_their_training_prior(made):
    part, truth = made.figures["comparisons"][1], made.truth[made.few]
    corrected = (made.probabilities[made.few] * np.bincount(made.truth[~made.few])).argmax(1)
    assert (corrected != made.answer[made.few]).any()
    agrees(part["methods"]["published-1, prior corrected"]["accuracy"], np.mean(corrected == truth))
    pair, equal = (truth, made.answer[made.few]), 1 / np.bincount(truth)[truth]
    agrees(part["balanced"]["published-1"]["accuracy"], metrics.accuracy_score(*pair, sample_weight=equal))
    agrees(part["balanced"]["published-1"]["kappa"], metrics.cohen_kappa_score(*pair, sample_weight=equal))


def test_the_score_is_reported_under_each_condition(made):
    noisy, labelled = made.figures["conditions"]["low dose"], in_scope(made) & (made.suspicion != 3)
    agrees(noisy["score_shift"], made.shift[in_scope(made)].mean())
    for key, scores in (("auc", made.score + made.shift), ("centred_auc", made.score)):
        agrees(noisy[key], metrics.roc_auc_score(made.suspicion[labelled] > 3, scores[labelled]))


def test_each_ablation_is_paired_with_the_whole_model(made):
    without, only = made.figures["ablations"]["without:fissure"], made.figures["ablations"]["only:size"]
    change = np.mean(five(made.answer) == made.truth) - np.mean(made.answer == made.truth)
    agrees(without["accuracy"]["difference"], change)
    agrees(without["kappa_against_other_readers"]["difference"], 0)
    assert "auc" not in without and "accuracy" not in only and "auc" in only
    assert "without fissure" in made.page


def test_model_and_reader_are_held_to_the_same_other_readers(made):
    agreement, others = made.figures["comparisons"][0]["against_other_readers"], five(made.others.ravel())
    reader, model = (
        metrics.cohen_kappa_score(others, five(each)) for each in (made.own.ravel(), made.answer.repeat(3))
    )
    agrees(agreement["reader"]["kappa"], reader)
    agrees(agreement["methods"]["compact"]["kappa"], model)
    agrees(agreement["methods"]["compact"]["kappa_above_reader"], model - reader)


def test_the_errors_that_lower_the_follow_up_are_counted(made):
    types, suspicious, part_solid = made.figures["types"], made.suspicion == 4, made.truth == PART_SOLID
    costly = suspicious & np.isin(made.answer, (CALCIFIED, PERIFISSURAL))
    assert counts(types["costly_error"]["called_benign_type"]) == (costly.sum(), suspicious.sum())
    assert types["costly_error"]["ids"] == list(map(str, np.flatnonzero(costly)))
    assert counts(types["part_solid_called_non_solid"]) == (
        (made.answer[part_solid] == NON_SOLID).sum(),
        part_solid.sum(),
    )


def test_subgroups_clicks_and_sizes(made):
    figures, small = made.figures, made.long_mm <= 6
    group = figures["subgroups"]["long axis"]["up to 6 mm"]
    agrees(group["five_types"]["accuracy"], np.mean((five(made.truth) == five(made.answer))[small]))
    assert counts(figures["conditions"]["off-centre"]["same_answer"]) == (made.is_nodule.sum(), COUNT)
    assert list(figures["conditions"]) == ["off-centre", "low dose"]
    assert counts(figures["background_called_no_nodule"]["all"]) == (17, 20)
    exact = binomtest(5, 5).proportion_ci()  # ten clicks in five patients
    assert figures["background_called_no_nodule"]["bone"]["low"] == pytest.approx(exact.low, abs=1e-6)
    assert figures["size"]["failed_outlines"] == 1
    agrees(figures["size"]["dice"], made.dice.mean())
    agrees(figures["size"]["long_error_mm"], np.abs(made.measured_mm - made.long_mm)[1:].mean())
    agrees(figures["size"]["reader"]["long_error_mm"], 1.0)


def in_scope(made):
    return np.isin(made.truth, (SOLID, PART_SOLID, SPICULATED)) & (made.long_mm >= 6) & (np.arange(COUNT) > 0)


def test_the_score_stands_beside_both_sizes_on_the_nodules_in_scope(made):
    for part, known, positive in (
        ("labelled", made.suspicion != 3, made.suspicion > 3),
        ("diagnosed", made.diagnosis != "", made.diagnosis == "malignant"),
    ):
        rows, ranking = in_scope(made) & known, made.figures["score"][part]
        assert ranking["count"] == rows.sum()
        for name, values in (
            ("score", made.score),
            ("measured long axis", made.measured_mm),
            ("readers' long axis", made.long_mm),
        ):
            agrees(ranking["rankings"][name]["auc"], metrics.roc_auc_score(positive[rows], values[rows]))


def test_the_rule_out_threshold_comes_from_the_auxiliary_fold(made):
    rule_out, positive = made.figures["score"]["rule_out"], in_scope(made) & (made.suspicion > 3)
    limits = np.array([min(made.score[positive & (made.folds == fold ^ 1)], default=-1) for fold in range(8)])
    assert rule_out["thresholds"] == pytest.approx({str(k): limit for k, limit in enumerate(limits) if limit > 0})
    out = in_scope(made) & (made.score < limits[made.folds])
    assert [each["id"] for each in rule_out["missed"]] == list(map(str, np.flatnonzero(out & positive))) != []
    assert rule_out["negatives_ruled_out"]["hits"] == (out & (made.suspicion < 3)).sum()


def test_the_cohort_is_counted_by_site_from_the_columns_that_the_list_has(made):
    site = made.figures["cohort"]["sites"][MARKUP]
    suspicion = made.suspicion[:30]
    assert site["nodules"] == {"positive": (suspicion > 3).sum(), "negative": (suspicion < 3).sum(), "total": 30}
    assert site["patients"]["total"] == 15
    assert list(site["traits"]) == ["sex", "long axis", "age", "spiculation"]
    assert [each["total"] for each in site["traits"]["sex"].values() if each["total"]] == [10, 20]
    assert site["traits"]["age"]["0 to 49"]["total"] == 30


def test_the_page_is_self_contained_and_keeps_text_as_text(made):
    sources = re.findall(r'src="([^"]*)"', made.page)
    assert len(sources) > 60
    assert all(base64.b64decode(each.removeprefix("data:image/png;base64,"))[1:4] == b"PNG" for each in sources)
    assert "<script" not in made.page and "&lt;script&gt;" in made.page
    assert "t-SNE" in made.page and "Not measured" not in made.page
    assert "F1 perifissural (model-labelled)" in made.page and "no radiologist marked it" in made.page


def test_a_list_without_ratings_or_outlines_still_gets_its_report(made, tmp_path, capsys):
    save_run(tmp_path / "run", "compact", [(*row[:-3], None, None, None) for row in made.rows], made.root / "bare.csv")
    assert main(["report", str(tmp_path / "run"), "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert f"{np.mean(made.truth == made.answer):.3f}" in printed and "AUC" not in printed
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("Not measured") == 3 and "model-labelled" not in page


def test_contrast_comes_from_the_blood_pool_of_a_whole_scan(made, phantom, tmp_path):
    root = shutil.copytree(made.root, tmp_path / "copy")
    write_scan(root / "0.nrrd", phantom.scan, compress=False)
    contrast = cohort(load_reference(root / "bare.csv", None, 0)[0])["all sites"]["traits"]["contrast"]
    assert contrast == {"up to 80 HU": {"total": COUNT // 8}, "not given": {"total": COUNT * 7 // 8}}


@pytest.mark.parametrize(
    ("change", "list_name", "cause"),
    [
        (lambda rows: None, "bare.csv", "unfinished"),
        (lambda rows: rows, "moved.csv", "with --list"),
        (lambda rows: [("other", *rows[0][1:])], "bare.csv", "no nodule other"),
        (lambda rows: [(0, 5, *rows[0][2:])], "bare.csv", "other folds"),
    ],
)
def test_a_run_that_does_not_fit_its_list_is_refused(made, tmp_path, capsys, change, list_name, cause):
    save_run(tmp_path, "compact", change(made.rows) or [], made.root / list_name)
    if change(made.rows) is None:
        (tmp_path / "predictions.csv").unlink()
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
