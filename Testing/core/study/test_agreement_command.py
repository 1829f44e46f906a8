import csv
import json

import numpy as np
import pytest
from sklearn import metrics

from noduletype.cli import main
from noduletype.study.results import label_list
from study_samples import write_rows

CLEAN = (
    "case,reader,label\n1,Ann,solid\n1,Ben,solid\n2,Ann,part-solid\n2,Ben,part-solid\n3,Ann,solid\n3,Ben,calcified\n"
)


@pytest.fixture
def agreement(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        status = main(["agreement", str(tmp_path / "labels.csv"), *options])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in options else printed.out

    return run


def test_real_radiologists_match_scikit_learn(shared, tmp_path, capsys):
    with (shared / "data" / "readers.csv").open(encoding="utf-8") as file:
        labels = {(row["id"], row["reader"]): row["type"] for row in csv.DictReader(file)}
    path = write_rows(tmp_path / "labels.csv", [("case", "reader", "label"), *((*k, v) for k, v in labels.items())])
    assert main(["agreement", str(path), "--json"]) == 0
    pairs = json.loads(capsys.readouterr().out)["pairs"]
    assert [pair["a"] + pair["b"] for pair in pairs] == ["12", "13", "14", "23", "24", "34"]
    for pair in pairs:
        cases = [case for case, reader in labels if reader == pair["a"] and (case, pair["b"]) in labels]
        a, b = ([labels[case, reader] for case in cases] for reader in (pair["a"], pair["b"]))
        expected = (len(cases), metrics.cohen_kappa_score(a, b), metrics.accuracy_score(a, b))
        assert (pair["n"], pair["kappa"], pair["accuracy"]) == pytest.approx(expected, abs=1e-6)
        assert pair["kappa"] - 0.1 < pair["low"] < pair["kappa"] < pair["high"] < pair["kappa"] + 0.1


def test_a_list_as_people_type_it_gives_the_same(agreement):
    typed = (
        "\ufeffOur readings\n\nCase; Reader ;LABEL\n1;Ann;solid\n1;Ben;Solid\n2;ann ;part-solid\n;;\n2;BEN;Part solid\n"
        "3;Ann.;SOLID.\n3;Ben;calcified\n3;Ben;calcified\n4;Ben;\n"
    )
    assert agreement(typed, "--json") == {**agreement(CLEAN, "--json"), "unread": 1}
    assert "Ann - Ben       3     66.7%" in agreement(CLEAN)


def test_other_labels_keep_their_punctuation_and_numbers_their_value(agreement):
    result = agreement("case,reader,label\n1,a,A+\n1,b,A-\n2,a,2\n2,b,2.0\n", "--json")
    assert (result["labels"], result["pairs"][0]["accuracy"]) == (["A+", "A-", "2"], 0.5)


@pytest.mark.parametrize("label", ["-", "?", "unknown", "null", "None", "n/a", "solid?"])
def test_any_label_is_an_answer(agreement, label):
    [pair] = agreement(CLEAN.replace("calcified", label), "--json")["pairs"]
    assert (pair["n"], pair["kappa"]) == (3, 0.5)


def test_only_an_empty_cell_or_na_is_not_read_and_they_are_counted(agreement):
    text = CLEAN + "4,Ann,solid\n4,Ben,NA\n5,Ann,\n5,Ben,na\n"
    result = agreement(text, "--json")
    assert (result["unread"], result["pairs"][0]["n"]) == (3, 3)
    assert "Rows not read (the label is empty or NA): 3" in agreement(text)


def test_whole_numbers_that_pandas_wrote_as_floats_name_the_same_case_and_reader(agreement):
    [pair] = agreement("case,reader,label\n1,1,x\n1.0,2,x\n2.0,1.0,y\n2,2.0,y\n", "--json")["pairs"]
    assert (pair["n"], pair["kappa"]) == (2, 1)


def test_an_undefined_kappa_is_null(agreement):
    [pair] = agreement("case,reader,label\n1,a,x\n1,b,x\n2,a,x\n2,b,x\n3,c,y\n", "--json")["pairs"]
    assert (pair["kappa"], pair["low"], pair["high"], pair["accuracy"]) == (None, None, None, 1)


def test_the_patient_column_decides_what_is_resampled(agreement):
    one_patient = CLEAN.replace("\n", ",p\n").replace("label,p", "label,patient")
    assert agreement(one_patient, "--json")["pairs"][0]["low"] is None
    assert agreement(CLEAN, "--json")["pairs"][0]["low"] is not None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,ann,calcified\n", "line 8: ann gave case 1 another label on line 2"),
        (CLEAN + "4,,solid\n", "line 8, column reader"),
        (CLEAN + "nan,Ann,solid\n", "line 8, column case"),
        ("case,reader,label,patient\n1,a,x,p\n1,b,x,q\n", "another patient"),
        ("case,reader,label\n1,a,x\n2,b,x\n", "nothing to compare"),
        ("case,reader,label\n", "nothing to compare"),
        ("Ann\nx\n", "no column named case"),
        ("accession,Ann,Ben\n17,1,2\n5,2,2\n9,1,1\n", "accession may not be a reader"),
        ("x,y\nx,x\ny,y\n", "x may not be a reader"),
        ("reader,label\nAnn,x\nAnn,y\n", "needs the columns case, reader and label"),
        ("case,Ann\n1,x\n", "one for each reader"),
        ("case,doctor,label\n1,a,x\n2,b,x\n", "needs the columns case, reader and label"),
        ("case,Ann,ann\n1,x,y\n", "two columns for one reader"),
        ("case,reader,first,second\n1,a,x,y\n", "no column named label"),
        ("case,Ann,Ben\n1,x,y\n1,y,y\n", "line 3: Ann gave case 1 another label on line 2"),
        (CLEAN + "".join(f"c{n},a,{n}\n" for n in range(label_list.MAX_LABELS)), "different labels"),
    ],
)
def test_what_cannot_be_compared_is_named(agreement, text, message):
    assert message in agreement(text)


def wide(rows, names=("Ann", "Ben", "Cai")):
    return "".join(",".join(map(str, row)) + "\n" for row in [("case", *names), *((n, *r) for n, r in enumerate(rows))])


def test_a_column_for_each_reader_gives_the_same_as_a_row_for_each_label(agreement):
    typed = (
        "Our readings\n;Nodule ID;Ann;Ben;Notes\n0;1;solid;Solid;easy\n1;2;part-solid;Part solid\n2;3;solid;calcified\n"
    )
    assert agreement(typed, "--json") == agreement(CLEAN, "--json")
    with_others = "case,scanner,Ann,Ben\n1,GE,solid,solid\n2,GE,part-solid,part-solid\n3,GE,solid,calcified\n"
    assert "the column scanner has none of the others' labels" in agreement(with_others)
    assert agreement(with_others, "--json", "--readers", "ann, ben") == agreement(CLEAN, "--json")


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "measure"])
def test_without_a_column_for_the_case_each_row_is_one(agreement, scale):
    rows = [(1, 2, 1), (2, 2, 3), (3, 3, 3), (1, 1, 2), (3, 2, 3)]
    named, options = wide(rows), ("--json", "--scale", scale)
    expected = agreement(named, *options)
    bare = "".join(line.partition(",")[2] for line in named.splitlines(keepends=True))
    for text in (bare, bare.replace(",", ";"), named.replace("case", '""'), named.replace("case", "No.")):
        assert agreement(text, *options) == expected
    assert agreement(named.replace("case", "accession"), *options, "--readers", "Ann,Ben,Cai") == expected


def test_a_reference_is_compared_but_is_none_of_the_readers(agreement):
    rows = [("x", "x", "y"), ("y", "y", "x"), ("", "y", "y")]
    result = agreement(wide(rows, ("Ann", "Ben", "Reference")), "--json")
    assert (result["readers"], len(result["pairs"]), result["fleiss"]["kappa"]) == (["Ann", "Ben"], 3, 1)


@pytest.mark.parametrize(
    ("scale", "options"),
    [
        ((1, 2, 3, 4, 5), ()),
        ((8, 9, 10, 11, 12), ()),
        (("2", "3", "4A", "4b", "4X"), ()),
        (("-", "low", "medium", "high", "certain"), ("--order=-,Low,medium,high,certain",)),
    ],
)
@pytest.mark.parametrize("used", [(0, 1, 2, 3, 4), (0, 1, 3, 4)])
def test_weighted_kappa_matches_scikit_learn_in_the_scales_own_order(agreement, scale, options, used):
    steps = np.random.default_rng(1).choice(used, (40, 3))
    steps[::2, 1] = steps[::2, 0]
    result = agreement(wide(np.array(scale)[steps]), "--json", "--scale", "ordinal", *options)
    for pair, columns in zip(result["pairs"], ([0, 1], [0, 2], [1, 2])):
        expected = metrics.cohen_kappa_score(*steps[:, columns].T, labels=range(5), weights="quadratic")
        assert pair["weighted_low"] < pair["weighted_kappa"] == pytest.approx(expected, abs=1e-6)
        assert pair["kappa"] == pytest.approx(metrics.cohen_kappa_score(*steps[:, columns].T), abs=1e-6)


def test_the_icc_and_the_limits_match_pingouin_and_numpy(agreement, pingouin_icc):
    random = np.random.default_rng(0)
    values = np.round(random.normal(9, 3, (30, 1)) + random.normal((0, 0.5, -0.4), 0.8, (30, 3)), 1)
    values[0, 0] = np.nan
    result = agreement(wide(values), "--json", "--scale", "measure")
    assert [result["icc"][key] for key in ("value", "low", "high")] == pytest.approx(pingouin_icc(values), abs=1e-6)
    assert (result["icc"]["n"], result["unread"]) == (29, 1)
    differences = values[1:, 0] - values[1:, 1]
    expected = differences.mean() + 1.96 * differences.std(ddof=1)
    assert result["pairs"][0]["upper_limit"]["value"] == pytest.approx(expected, abs=1e-6)
    commas = (wide(values) + "Mean,9,9,9\n").replace(",", ";").replace(".", ",")
    assert agreement(commas, "--json", "--scale", "measure") == result
    rows = [f"{case},{'ABC'[reader]},{value} mm" for (case, reader), value in np.ndenumerate(values[1:])]
    long = agreement("\n".join(["case,reader,diameter", *rows]), "--scale", "measure")
    assert f"29 cases measured by all of A, B, C: {result['icc']['value']:.2f}" in long


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--scale", "measure"), "line 2, column label: 'solid' is not a number"),
        (("--scale", "ordinal"), "with --order"),
        (
            ("--scale", "ordinal", "--order", "part-solid,solid"),
            "line 7, column label: 'calcified' is not in the order",
        ),
        (("--scale", "ordinal", "--order", "solid,Solid"), "a label twice"),
        (("--order", "a,b"), "Add --scale ordinal"),
        (("--readers", "Ann,Ben"), "Its header needs Ann, Ben"),
    ],
)
def test_what_does_not_fit_the_scale_is_named(agreement, options, message):
    assert message in agreement(CLEAN, *options)
