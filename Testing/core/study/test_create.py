import json
import shutil
from collections import Counter

import numpy as np
import pytest
import SimpleITK as sitk

from noduletype.errors import InputError
from noduletype.nodule_type import TYPES
from noduletype.study import case_list, create
from noduletype.study.create import Design, create_study
from noduletype.study.definition import Study
from noduletype.study.export import export_pack
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading
from noduletype.study.seal import unseal
from noduletype.study.terms import LABELS, Label, Mode
from study_samples import PATIENT_NAME, POINTS, ScriptedModel, edit_list, make_study, write_list


def listed_ids(study):
    return [case.listed["id"] for case in study.cases]


def test_the_models_answers_and_weights_are_frozen(tmp_path):
    models = [("model", ScriptedModel()), ("Model", ScriptedModel(TYPES[0], "other"))]
    design = Design(references=["Type", "second opinion"])
    study = create_study(write_list(tmp_path / "data"), tmp_path / "study", design, models)
    assert Study.load(tmp_path / "study" / "study.json") == study
    assert study.mode is Mode.BLINDED
    assert study.models == {"model": "feedface1234", "Model (2)": "other"}
    for case in study.cases:
        assert case.references == {"reference": case.listed["type"], "second opinion": "solid"}
        expected = ["not a nodule"] * 2 if case.point_lps == POINTS[2] else ["part-solid", "solid"]
        assert [verdict.label for verdict in case.verdicts.values()] == expected
        assert case.trained_on["model"] == (case.listed["patient"] == f"{PATIENT_NAME}0")


@pytest.mark.parametrize(("own", "labels"), [({}, {}), ({"input_type": "calcified"}, {"reference": "calcified"})])
def test_the_models_type_in_batch_results_is_no_reference_label(tmp_path, own, labels):
    results = edit_list(write_list(tmp_path / "data"), lambda rows: [row.update(own, p_solid=0.5) for row in rows])
    study = create_study(results, tmp_path / "study", Design())
    assert all(case.references == labels for case in study.cases)


def test_a_balanced_sample_has_all_of_the_rarest_type_and_follows_the_seed(tmp_path):
    cases = write_list(tmp_path / "data", (3, 3, 2, 3))
    first, other = (create_study(cases, tmp_path / str(seed), Design(seed=seed, balanced=True)) for seed in (0, 1))
    assert Counter(case.listed["type"] for case in first.cases) == dict.fromkeys(LABELS[:4], 2)
    assert set(listed_ids(first)) != set(listed_ids(other))
    again = create_study(edit_list(cases, list.reverse), tmp_path / "again", Design(balanced=True))
    assert listed_ids(again) == listed_ids(first)
    assert len(create_study(cases, tmp_path / "small", Design(per_type=1)).cases) == 4


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (Design(per_type=2), "the list has 1 "),
        (Design(balanced=True, references=["second opinion"]), "at least two kinds"),
        (Design(references=["truth"]), "no column named truth"),
        (Design(mode=Mode.SEQUENTIAL), "readers see a model"),
    ],
)
def test_a_design_that_cannot_be_met_is_refused(tmp_path, design, message):
    with pytest.raises(InputError, match=message):
        create_study(write_list(tmp_path), tmp_path / "study", design)


def test_every_bad_scan_and_point_is_named_and_nothing_is_left(tmp_path):
    def spoil(rows):
        rows[0]["z"], rows[3]["patient"], rows[9]["image"] = 500, "someone else", "gone.nrrd"

    cases = edit_list(write_list(tmp_path / "data"), spoil)
    sitk.WriteImage(sitk.Image(32, 32, 24, sitk.sitkUInt8), str(tmp_path / "data" / f"{PATIENT_NAME}-spiculated.nrrd"))
    with pytest.raises(InputError) as refusal:
        create_study(cases, tmp_path / "study", Design())
    refusal.match("line 2: .*outside the scan")
    refusal.match("line [567]: another row gives this scan")
    refusal.match("line 11: .*gone.nrrd")
    refusal.match("line 13: ")
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_every_bad_row_is_named(tmp_path):
    def spoil(rows):
        rows[0]["x"], rows[1]["type"], rows[3]["id"] = "left", "round", rows[2]["id"]

    with pytest.raises(InputError, match=r"(?s)line 2.*not a number.*line 3.*not a label.*line 5.*also on line 4"):
        create_study(edit_list(write_list(tmp_path), spoil), tmp_path / "study", Design())


def test_too_many_cases_are_refused_before_a_scan_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(case_list, "MAX_CASES", 11)
    monkeypatch.delattr(create, "read_scan")
    with pytest.raises(InputError, match="at most 11 cases"):
        create_study(write_list(tmp_path), tmp_path / "study", Design())


def test_without_patients_a_scan_is_one_and_training_is_unknown(tmp_path):
    cases = edit_list(write_list(tmp_path), lambda rows: [row.pop("patient") for row in rows])
    study = create_study(cases, tmp_path / "study", Design(), [("model", ScriptedModel())])
    assert len({(case.scan, case.patient) for case in study.cases}) == len({case.patient for case in study.cases}) == 6
    assert {case.trained_on["model"] for case in study.cases} == {None}


def test_an_existing_study_or_pack_is_never_replaced(tmp_path):
    study, pack = make_study(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        create_study(tmp_path / "data" / "list.csv", study.folder, Design())
    with pytest.raises(InputError, match="already exists"):
        export_pack(study, pack.folder)
    with pytest.raises(InputError, match="readers' pack"):
        create_study(tmp_path / "data" / "list.csv", pack.folder / "study", Design())


def test_a_blinded_pack_gives_nothing_away(tmp_path):
    study, pack = make_study(tmp_path)
    Reading(pack, "Ann")  # her file must not reach the next pack
    shutil.copytree(pack.folder / "answers", study.folder / "answers", dirs_exist_ok=True)
    second = export_pack(study, tmp_path / "second")
    files = [path for path in second.folder.rglob("*") if path.is_file()]
    assert Counter(path.suffix for path in files) == {".nrrd": 6, ".json": 1, "": 1}
    for path in files:
        text = path.name.encode() + path.read_bytes().partition(b"\n\n")[0]  # a NRRD's voxels follow an empty line
        for secret in (PATIENT_NAME, "feedface", "0.6125", "seed", "reference", str(tmp_path)):
            assert secret.encode() not in text
    manifest = json.loads((second.folder / "pack.json").read_text())
    assert unseal(manifest["sealed"], study.id) == {}
    assert {key for case in manifest["cases"] for key in case} == {"id", "scan", "point_lps"}


def test_the_numbering_of_cases_and_scans_is_unrelated_to_their_types(tmp_path):
    cases = write_list(tmp_path / "data", (3, 1))
    places, scans = Counter(), Counter()
    for seed in range(24):
        study = create_study(cases, tmp_path / str(seed), Design(seed=seed, balanced=True))
        rare = next(case for case in study.cases if case.references["reference"] is Label.NON_SOLID)
        places[rare.id] += 1
        scans[rare.scan[-9:]] += 1
    assert min(places.values()) >= 8 and min(scans.values()) >= 8 and len(places) == len(scans) == 2


@pytest.mark.parametrize("mode", [Mode.SEQUENTIAL, Mode.ASSISTED])
def test_other_packs_have_the_shown_model_and_still_no_reference(tmp_path, mode):
    study, pack = make_study(tmp_path, mode=mode)
    assert [case.suggestion for case in pack.cases.values()] == [case.verdicts["model"] for case in study.cases]
    stored = json.loads((pack.folder / "pack.json").read_text())["cases"]
    assert {key for case in stored for key in case} == {"id", "scan", "point_lps"}
    assert "0.6125" not in (pack.folder / "pack.json").read_text()


def test_a_moved_study_needs_neither_its_list_nor_the_original_scans(tmp_path):
    study, _ = make_study(tmp_path)
    case = study.cases[0]
    original = sitk.ReadImage(str(tmp_path / "data" / case.listed["image"]))
    shutil.rmtree(tmp_path / "data")
    pack = export_pack(Study.load(study.folder.rename(tmp_path / "Félix 肺")), tmp_path / "肺 pack")
    shutil.copyfile(pack.scan_path(pack.cases[case.id]), tmp_path / "copy.nrrd")
    copy = sitk.ReadImage(str(tmp_path / "copy.nrrd"))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(copy), sitk.GetArrayFromImage(original))
    assert copy.GetOrigin() == original.GetOrigin()


def test_a_study_with_a_scan_missing_is_not_exported(tmp_path):
    study, _ = make_study(tmp_path)
    (study.folder / "scans" / study.cases[3].scan).unlink()
    with pytest.raises(InputError, match="lacks 1 of its scans"):
        export_pack(study, tmp_path / "second")


def test_the_two_kinds_of_folder_are_not_taken_for_each_other(tmp_path):
    study, pack = make_study(tmp_path)
    with pytest.raises(InputError, match="organiser's folder"):
        Pack.load(study.folder)
    with pytest.raises(InputError, match="is a readers' pack"):
        Study.load(pack.folder)


@pytest.mark.parametrize(("kind", "name"), [(Study, "study.json"), (Pack, "pack.json")])
@pytest.mark.parametrize(
    ("text", "message"),
    [('{"version": 3}', "newer"), ('{"version": 1}', "damaged"), ("[]", "damaged"), ('{"vers', "damaged")],
)
def test_a_newer_or_damaged_manifest_is_refused(tmp_path, kind, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        kind.load(tmp_path)
