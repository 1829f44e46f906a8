"""The panel with the bundled weights."""

import csv
import json
import shutil

import pytest
import qt
import slicer

from module.panel_support import MEDIUM, add_balls, mark, open_panel
from noduletype.cli import main
from noduletype.model.weights import BUNDLED
from noduletype.nodule_type import TYPES
from NoduleTypeClassifierLib.scene.model import ModelState
from NoduleTypeClassifierLib.scene.volumes import showVolume
from NoduleTypeClassifierLib.widgets.bars import percent


@pytest.mark.parametrize("name", ["LIDC-IDRI-0003", "LIDC-IDRI-0132"])
def test_clicks_in_a_real_series_give_the_command_lines_answers(
    desktop, analyzer, shared, real_series, name, tmp_path, capsys
):
    rows = csv.DictReader((shared / "data" / "scans" / "nodules.csv").read_text().splitlines())
    centers = [[float(row[axis]) for axis in "xyz"] for row in rows if row["scan"] == name and row["readers"] == "4"]
    desktop.load_dicom(real_series[name])
    panel = open_panel(desktop, analyzer)
    bars = []
    for center in centers:
        mark(desktop, center)
        bars.append([panel.review.card.bars.values[kind].text for kind in TYPES])
    panel.logic.current.exportCsv(tmp_path / "panel.csv")
    slicer.util.saveNode(panel.logic.current.stored.pointsNode, str(tmp_path / "points.mrk.json"))

    assert main(["classify", str(real_series[name]), "--points", str(tmp_path / "points.mrk.json"), "--json"]) == 0
    answers = json.loads(capsys.readouterr().out)
    exported = list(csv.DictReader((tmp_path / "panel.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(answers) == len(exported) == len(centers) >= 2
    for answer, row, shown in zip(answers, exported, bars):
        assert [row[key] for key in ("status", "type", "message")] == ["ok", answer["type"], answer["message"]]
        for kind, text in zip(TYPES, shown):
            assert float(row[kind.column]) == pytest.approx(answer[kind.column], abs=0.002)
            assert text in {percent(float(row[kind.column]) + rounding) for rounding in (-1e-4, 1e-4)}
        assert float(row["long_mm"]) == pytest.approx(answer["long_mm"], abs=0.1)


def test_the_model_is_loaded_on_opening_and_the_sample_opens(desktop, monkeypatch, phantom):
    monkeypatch.setattr("NoduleTypeClassifierLib.scene.sample.make_phantom", lambda: phantom)
    panel = desktop.open_module().panel.classify
    desktop.wait_until(lambda: panel.logic.model.state is ModelState.READY)
    assert panel.logic.model.analyzer.device_name in panel.options.modelLabel.text
    assert desktop.load_sample("ChestPhantom") is panel.logic.volumeNode


def test_good_weights_are_used_and_remembered_and_bad_ones_are_named_and_never_replaced(desktop, analyzer, tmp_path):
    good, bad = shutil.copy(BUNDLED, tmp_path / "mine.npz"), tmp_path / "bad.npz"
    bad.write_bytes(good.read_bytes()[:1000])
    showVolume(add_balls())
    panel = open_panel(desktop, analyzer)
    mark(desktop, MEDIUM)
    desktop.press("4")
    first = panel.logic.current.selected.review
    panel.optionsFold.collapsed = False
    desktop.settle()
    desktop.dialogs.answer(good, bad)

    desktop.click(panel.options.weightsButton)
    second = panel.logic.current.selected.review
    assert second.finding and second.finding is not first.finding
    assert second.chosen_type is first.chosen_type

    desktop.click(panel.options.weightsButton)
    assert "bad.npz" in panel.status.notice.text
    assert panel.logic.model.analyzer is None
    assert panel.logic.current.selected.review is second
    assert qt.QSettings().value("NoduleTypeClassifier/weights") == str(good)
