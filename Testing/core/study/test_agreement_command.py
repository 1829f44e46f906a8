import csv
import json

import pytest
from sklearn import metrics

from noduletype.cli import main
from noduletype.study import label_list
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
        return printed.err if status else json.loads(printed.out) if options else printed.out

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
        ("case,Ann,Ben\n1,x,y\n", "no column named reader, label"),
        (CLEAN + "".join(f"c{n},a,{n}\n" for n in range(label_list.MAX_LABELS)), "different labels"),
    ],
)
def test_what_cannot_be_compared_is_named(agreement, text, message):
    assert message in agreement(text)
