import numpy as np
import pytest
from PIL import Image

from noduletype import read_scan
from noduletype.cli import main
from noduletype.io.nodule_list import read_nodule_list


def test_the_demo_prints_the_models_answers_and_saves_a_phantom_that_gives_them_again(
    tmp_path, monkeypatch, capsys, analyzer, phantom
):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--save-phantom", "Félix 肺"]) == 0
    printed = capsys.readouterr().out
    assert "This is a phantom" in printed
    assert all(word in printed for word in ("Grown in 365 days", "Stable", "New since", "Resolved since"))
    assert np.asarray(Image.open("demo.png")).std() > 20

    entries = read_nodule_list("Félix 肺/nodules.csv", required=("patient", "type")).entries
    scan = read_scan(entries[0].image)
    assert np.array_equal(scan.hu_kji, phantom.scan.hu_kji)
    assert [entry.point_lps for entry in entries] == [nodule.center_lps for nodule in phantom.nodules]
    rows = [line.split() for line in printed.splitlines() if line[:1].isdigit()]
    assert len(rows) == 6
    for entry, row in zip(entries, rows):
        assert row[:3] == [entry.id, entry.row.text("type"), str(analyzer.analyze(scan, entry.point_lps).type)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "scan.nrrd"], "must end in .png"),
        (["--seed", "-1"], "0 or more"),
        (["--save-phantom", "."], "exists"),
    ],
)
def test_bad_options_are_named_and_nothing_is_lost(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scan.nrrd").write_text("mine")
    assert main(["demo", *options]) == 2
    assert cause in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("scan.nrrd", "mine")]
