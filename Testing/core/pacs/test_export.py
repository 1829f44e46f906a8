"""What the objects say, as highdicom's own readers find it."""

import sys
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.sr._concepts_dict import concepts as standard_codes
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from core.pacs.exports import BIG, Reviewed, draw_scan
from noduletype import InputError, __version__, read_scan
from noduletype.base.geometry import grid_to_lps
from noduletype.case import Decision, Nodule, Origin, Place, Review
from noduletype.case.scan_record import Search
from noduletype.nodule_type import NoduleType
from noduletype.pacs import concepts
from noduletype.report import scan_text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def groups(exported):
    return hd.sr.srread(exported.path("SR")).content.get_volumetric_roi_measurement_groups()


def evaluations(group):
    return {item.name.meaning: item.value.value for item in group.get_qualitative_evaluations()}


def of_scan(report):
    items = report.ContentSequence[-1].ContentSequence
    return [item.get("TextValue") or item.ConceptCodeSequence[0].CodeValue for item in items]


def test_each_nodule_has_standard_codes_and_the_most_demanding_comes_first(reviewed):
    exported = reviewed.export()
    big, small = groups(exported)
    assert (big.tracking_identifier, big.tracking_uid) == ("Nodule 2", reviewed.nodule("2").tracking_uid)
    assert big.finding_type.value == small.finding_type.value == "27925004"
    sites = [(group.finding_sites[0].value.value, group.finding_sites[0].laterality.value) for group in (big, small)]
    assert sites == [("45653009", "24028007"), ("90572001", "7771000")]
    sizes = {(item.name.value, item.unit.value): item.value for item in big.get_measurements()}
    assert sizes == {
        ("103339001", "mm"): pytest.approx(14, abs=0.6),
        ("103340004", "mm"): pytest.approx(10, abs=0.6),
        ("118565006", "mm3"): pytest.approx(806, rel=0.03),
    }
    assert list(sizes.values()) == [
        reviewed.nodule("2").review.values[n] for n in ("long_mm", "short_mm", "volume_mm3")
    ]
    said = [(each["Opacity Descriptor"], each["Lung-RADS assessment"]) for each in map(evaluations, (big, small))]
    assert said == [("RID50151", "RID50139"), ("RID50153", "RID50137")]  # solid and 4A; non-solid and 2
    category, setting, text = of_scan(exported.one("SR"))
    assert (category, setting) == ("RID50139", "screening")
    assert text.splitlines() == scan_text(reviewed.record).splitlines()


@pytest.mark.skipif(pydicom.__version_info__ < ("3",), reason="its dictionaries lack some of the codes")
def test_the_codes_are_the_standards(reviewed):
    reviewed.record.put(reviewed.nodule("2").reviewed(chosen_type=NoduleType.SPICULATED).with_value("long_mm", 35))
    standard = {
        (scheme, value, meaning.casefold())
        for scheme, by_keyword in standard_codes.items()
        for by_value in by_keyword.values()
        for value, (meaning, _) in by_value.items()
    }
    used = {
        (item.CodingSchemeDesignator, item.get("CodeValue"), item.CodeMeaning.casefold())
        for dataset in reviewed.export().all()
        for element in dataset.iterall()
        if element.keyword.endswith(("CodeSequence", "RegionSequence", "ModifierSequence"))
        for item in element.value
    }
    unknown = {code for code in used if code[0] in ("DCM", "SCT", "LN")} - standard
    assert unknown == {("SCT", "276214006", "finding category"), ("SCT", "260753009", "source")}  # highdicom's own
    assert {("SCT", "4147007", "mass"), ("DCM", "112136", "spiculated"), ("SCT", "87982008", "manual")} <= used
    own = [code for value in vars(concepts).values() for code in codes_in(value) if code.scheme_designator[:2] == "99"]
    assert len({code.value for code in own}) == len(own) > 40
    assert max(len(code.value) for code in own) <= 16


def codes_in(value):
    if isinstance(value, Code):
        return [value]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    return [code for part in parts for code in codes_in(part)]


def test_what_is_unconfirmed_is_marked_in_every_object(reviewed):
    exported = reviewed.export()
    assert (exported.one("SR").PreliminaryFlag, exported.one("SR").VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert [evaluations(group)["Review status"] for group in groups(exported)] == ["confirmed", "unconfirmed"]
    labels = ["Nodule 2, solid", "Nodule 1, non-solid (unconfirmed)"]
    assert [segment.SegmentLabel for segment in exported.one("SEG").SegmentSequence] == labels
    assert [picture.ImageComments for picture in exported.all("OT")] == labels
    assert exported.one("KO").ContentSequence[0].TextValue == "; ".join(labels)

    reviewed.record.put(reviewed.nodule("1").reviewed(chosen_type=NoduleType.NON_SOLID))
    assert reviewed.export().one("SR").PreliminaryFlag == "FINAL"
    assert reviewed.export(draft=True).one("SR").PreliminaryFlag == "PRELIMINARY"


def test_confirmed_types_do_not_make_a_report_final_that_lacks_a_size(reviewed):
    reviewed.record.remove(reviewed.nodule("1").id)
    reviewed.record.put(Nodule(Place.in_scan(reviewed.scan, (0, 0, 0)), Review(chosen_type=NoduleType.SOLID)))
    report = reviewed.export().one("SR")
    assert report.PreliminaryFlag == "PRELIMINARY"
    assert not [text for text in of_scan(report) if text.startswith("RID")]


def test_a_proposal_is_unreviewed_and_withholds_the_category_and_a_rejected_one_is_left_out(reviewed):
    reviewed.change("2", status=Decision.PROPOSED, origin=Origin.FOUND)
    reviewed.record.search = Search("d1", reviewed.nodule("2").place)
    exported = reviewed.export()
    proposal = evaluations(groups(exported)[1])
    assert proposal["Review status"] == "unreviewed" and "Lung-RADS assessment" not in proposal
    assert of_scan(exported.one("SR"))[0] == "screening"
    texts = [element.value for element in groups(exported)[1][0].iterall() if element.keyword == "TextValue"]
    assert texts[1:] == ["NoduleTypeClassifier", __version__, "weights=test", "detector=d1"]
    assert (
        exported.one("SEG").SegmentSequence[1].SegmentationAlgorithmIdentificationSequence[0].AlgorithmParameters
        == "weights=test"
    )

    reviewed.change("2", status=Decision.REJECTED)
    assert [group.tracking_identifier for group in groups(reviewed.export())] == ["Nodule 1"]


@pytest.mark.parametrize(
    ("facts", "guideline", "expected"),
    [
        ({"setting": "incidental"}, None, []),
        ({"setting": None}, None, []),
        ({"setting": None}, "lung_rads", ["RID50139"]),
        ({"other_finding": True}, None, ["RID50139", "RID50710"]),
        ({"incomplete": "lung-not-assessed"}, None, ["RID50135"]),
    ],
)
def test_lung_rads_is_coded_only_where_the_report_follows_it(reviewed, facts, guideline, expected):
    for name, value in facts.items():
        reviewed.record.set_fact(name, value)
    said = of_scan(reviewed.export(guideline=guideline).one("SR"))
    assert [text for text in said if text.startswith("RID")] == expected


def test_a_scan_without_nodules_has_a_report_which_only_a_reader_makes_negative(reviewed):
    reviewed.record.nodules.clear()
    (report,) = reviewed.export().all()
    assert (of_scan(report)[0], report.PreliminaryFlag) == ("RID50136", "FINAL")
    (report,) = reviewed.export(draft=True).all()
    assert (of_scan(report)[0], report.PreliminaryFlag) == ("screening", "PRELIMINARY")


def test_a_nodule_that_was_only_typed_has_its_sizes_and_slice_but_no_outline(reviewed):
    reviewed.record.nodules.clear()
    review = Review(chosen_type=NoduleType.SOLID, typed={"long_mm": 9.0, "short_mm": 7.0})
    reviewed.record.put(Nodule(Place.in_scan(reviewed.scan, BIG[0]), review))
    exported = reviewed.export()
    assert [dataset.Modality for dataset in exported.all()] == ["OT", "KO", "SR"]
    (group,) = hd.sr.srread(exported.path("SR")).content.get_image_measurement_groups()
    assert [(item.value, item.method.meaning) for item in group.get_measurements()] == [(9, "Manual"), (7, "Manual")]
    assert group.source_images[0].referenced_sop_instance_uid == reviewed.scan.source.instance_uids[19]


@pytest.mark.parametrize(
    ("character_set", "name", "written_as"),
    [("ISO_IR 100", "Müller^Zoë", "ISO_IR 100"), ("ISO_IR 144", "Иванов^Пётр", "ISO_IR 192")],
)
def test_every_object_joins_the_patients_study_even_with_odd_values(tmp_path, character_set, name, written_as):
    odd = {"PatientName": name, "PatientSex": "U", "PatientBirthDate": "00000000", "AccessionNumber": "A7"}
    reviewed = Reviewed.make(tmp_path, SpecificCharacterSet=character_set, IssuerOfPatientID="Site", **odd)
    objects = reviewed.export().all()
    assert [dataset.Modality for dataset in objects] == ["SEG", "OT", "OT", "KO", "SR"]
    for dataset in objects:
        assert {keyword: str(dataset[keyword].value) for keyword in odd} == odd
        assert (dataset.PatientID, dataset.IssuerOfPatientID, dataset.StudyDate) == ("PHANTOM-1", "Site", "20240315")
        assert (dataset.StudyInstanceUID, dataset.SpecificCharacterSet) == (reviewed.scan.source.study_uid, written_as)
    assert len({dataset.SeriesInstanceUID for dataset in objects} - {reviewed.scan.source.series_uid}) == 4


def test_a_users_name_for_a_nodule_stays_one_value_of_legal_length(reviewed):
    reviewed.record.put(reviewed.nodule("1").reviewed(name="a\\b\n" + "肺" * 80))
    label = reviewed.export().one("SEG").SegmentSequence[1].SegmentLabel
    assert label.startswith("a/b 肺") and label.endswith("(unconfirmed)") and len(label.encode()) <= 64


def test_a_key_image_shows_the_nodule_with_its_axes_and_the_note_flags_its_slice(reviewed):
    exported = reviewed.export()
    rgb = exported.all("OT")[0].pixel_array[:512].astype(int)
    rows, columns = np.nonzero(rgb[..., 0] - rgb[..., 2] > 200)
    assert (np.ptp(columns) * 60 / 512, np.ptp(rows) * 60 / 512) == pytest.approx((14, 10), abs=1)
    assert rgb[240, 240].min() > 200 > rgb[240, 150].max()
    note = exported.one("KO")
    assert note.ConceptNameCodeSequence[0].CodeValue == codes.DCM.OfInterest.value
    flagged = [item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for item in note.ContentSequence[1:]]
    assert flagged == [reviewed.scan.source.instance_uids[k] for k in (19, 9)]


def test_a_second_export_adds_to_the_folder_and_the_scan_still_opens_beside_its_results(reviewed):
    first, second = reviewed.export("ct"), reviewed.export("ct")
    assert len(list(first.folder.iterdir())) == len(reviewed.scan.hu_kji) + len(first.paths) + len(second.paths)
    assert np.array_equal(read_scan(first.folder).hu_kji, reviewed.scan.hu_kji)


def moved(reviewed):
    reviewed.scan = replace(reviewed.scan, ijk_to_lps=grid_to_lps((0.5, 0, 0), 1) @ reviewed.scan.ijk_to_lps)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda reviewed: setattr(reviewed, "scan", draw_scan()), "did not come from DICOM"),
        (lambda reviewed: (reviewed.root / "ct" / "007.dcm").unlink(), "moved or changed since it was loaded"),
        (moved, "moved, resampled or filtered"),
        (lambda reviewed: (reviewed.root / "out").touch(), "it is a file"),
        (lambda reviewed: reviewed.record.put(reviewed.nodule("2").with_value("solid_mm", 99)), "Nodule 2: Solid part"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_nothing_is_written(reviewed, spoil, cause):
    spoil(reviewed)
    with pytest.raises(InputError, match=cause):
        reviewed.export()
    assert not list(reviewed.root.glob("out/*"))


@pytest.mark.parametrize("keyword", ["FrameOfReferenceUID", "StudyInstanceUID", "SOPInstanceUID"])
def test_a_series_without_a_uid_to_refer_to_is_refused(tmp_path, keyword):
    with pytest.raises(InputError, match=keyword):
        Reviewed.make(tmp_path, **{keyword: None}).export()


def test_without_highdicom_the_message_names_the_extra(reviewed, monkeypatch):
    monkeypatch.setitem(sys.modules, "highdicom", None)
    with pytest.raises(InputError, match=r"noduletype\[dicom\]"):
        reviewed.export()
