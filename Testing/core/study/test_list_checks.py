import re
import shutil

import pytest

from noduletype.base.geometry import swap_ras_lps
from noduletype.cli import main
from noduletype.io.images import write_scan
from noduletype.phantom.nodules import NODULES
from noduletype.study import contact_sheet
from noduletype.study.create import DoubtfulListError, create_study
from noduletype.study.design import Design
from study_samples import CAUTION, PATIENT_NAME, ScriptedModel, edit_list, write_list, write_rows

MODELS = [("model", ScriptedModel())]


def negate(rows):
    for row in rows:
        row["x"], row["y"] = -float(row["x"]), -float(row["y"])


def test_a_list_in_ras_stops_and_leaves_only_a_contact_sheet(tmp_path):
    cases = edit_list(write_list(tmp_path / "data"), negate)
    with pytest.raises(DoubtfulListError, match="at none of the 12 points, but at 9 with x and y negated") as refusal:
        create_study(cases, tmp_path / "study", Design(), MODELS)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "study-not-created.html"]
    assert refusal.value.contact_sheet.read_text("utf-8").count("<img") == 12
    assert len(create_study(cases, tmp_path / "study", Design(as_listed=True), MODELS).cases) == 12
    assert "RAS and LPS look swapped" in (tmp_path / "study" / "cases.html").read_text("utf-8")


def test_a_list_that_is_partly_in_ras_stops(tmp_path):
    cases = edit_list(write_list(tmp_path), lambda rows: negate(rows[-3:]))
    with pytest.raises(DoubtfulListError, match="at 6 of the 12 points, but at 3 more with"):
        create_study(cases, tmp_path / "study", Design(), MODELS)


def test_points_beside_every_nodule_stop_unless_they_are_listed_as_no_nodules(tmp_path):
    cases = edit_list(write_list(tmp_path), lambda rows: [row.update(z=float(row["z"]) + 5) for row in rows])
    with pytest.raises(DoubtfulListError, match=r"at none of the 12 points\. The points must be in LPS"):
        create_study(cases, tmp_path / "study", Design(), MODELS)
    edit_list(cases, lambda rows: [row.update(type="not a nodule") for row in rows])
    assert create_study(cases, tmp_path / "study", Design(), MODELS)


@pytest.fixture(scope="module")
def chest(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("chest") / "chest.nrrd"
    write_scan(path, phantom.scan, compress=False)
    return path


def test_the_wrong_frame_is_noticed_without_a_model_and_the_advice_mends_it(chest, tmp_path, capsys):
    rows = [(chest, *swap_ras_lps(nodule.center_lps)) for nodule in NODULES]
    command = ["study", "create", str(tmp_path / "list.csv"), "--out", str(tmp_path / "study"), "--no-model"]
    write_rows(tmp_path / "list.csv", [("image", *"xyz"), *rows])
    assert main(command) != 0
    assert re.search(r"(?s)name its columns r, a and s.*study-not-created.html.*--as-listed", capsys.readouterr().err)
    write_rows(tmp_path / "list.csv", [("image", *"ras"), *rows])
    assert main(command) == 0


def test_two_points_in_one_nodule_are_noticed_by_the_model(chest, analyzer, tmp_path):
    x, y, z = NODULES[-1].center_lps
    rows = [("image", *"xyz"), (chest, x - 2.5, y, z), (chest, *NODULES[0].center_lps), (chest, x + 2.5, y, z)]
    with pytest.raises(DoubtfulListError, match=r"lines 2 and 4: one nodule is listed twice \(the points are 5.0 mm"):
        create_study(write_rows(tmp_path / "list.csv", rows), tmp_path / "study", Design(), [("model", analyzer)])


@pytest.mark.parametrize("image", [f"{PATIENT_NAME}-solid.nrrd", "copy.nrrd"])
def test_a_nodule_listed_again_is_noticed_also_in_a_copy_of_its_scan(tmp_path, image):
    cases = edit_list(write_list(tmp_path), lambda rows: rows.append({**rows[0], "id": "b", "x": -5, "image": image}))
    shutil.copyfile(tmp_path / f"{PATIENT_NAME}-solid.nrrd", tmp_path / "copy.nrrd")
    with pytest.raises(DoubtfulListError, match="lines 2 and 14: one nodule is listed twice") as refusal:
        create_study(cases, tmp_path / "study", Design())
    sheet = refusal.value.contact_sheet.read_text("utf-8")
    assert re.findall(r"<strong>Line (\d+)", sheet)[:3] == ["2", "14", "3"]


def test_the_contact_sheet_has_every_case_with_its_cautions_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(contact_sheet, "CASES_A_PAGE", 5)
    cases = edit_list(write_list(tmp_path), lambda rows: rows[0].update(id="<script>"))
    study = create_study(cases, tmp_path / "study", Design(), MODELS)
    pages = [path.read_text("utf-8") for path in sorted(study.folder.glob("cases*.html"))]
    assert sorted(page.count("<img") for page in pages) == [2, 5, 5]
    whole = "".join(pages)
    assert (whole.count(CAUTION), whole.count("finds no nodule at the point")) == (3, 3)
    assert "<script>" not in whole and "&lt;script&gt;" in whole


def test_a_patient_is_trained_on_in_all_scans_if_one_is_recognised(tmp_path):
    class Recognising(ScriptedModel):
        def trained_on(self, scan, patient, *parts):
            return True if f"{PATIENT_NAME}-solid.nrrd" in parts else None

    cases = edit_list(write_list(tmp_path, (1, 1, 1)), lambda rows: rows[1].update(patient=rows[0]["patient"]))
    study = create_study(cases, tmp_path / "study", Design(), [("model", Recognising())])
    flags = {case.listed["type"]: case.trained_on["model"] for case in study.cases}
    assert flags == {"solid": True, "non-solid": True, "part-solid": None}
