"""The phantom against its earlier scan: what is matched, and what the reader can do about it."""

import bz2
import json
import math
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from noduletype import InputError, NoduleType, Scan, read_scan
from noduletype.base.geometry import grid_to_lps
from noduletype.case import Case, Change, Decision, Match, Nodule, Place, Review
from noduletype.compare import Comparer, OtherPatientError, Visit, forget, refresh
from noduletype.guidelines.facts import Category
from noduletype.imaging.source import ScanSource
from noduletype.phantom import DAYS_EARLIER, earlier_point
from noduletype.phantom.nodules import NODULES, RESOLVED
from rescanning import Lump, acquired

SOLID, NON_SOLID, PART_SOLID, CALCIFIED, PERIFISSURAL, SPICULATED = (nodule.center_lps for nodule in NODULES)


def mark(analyzer, visit, point_lps, **review):
    finding = analyzer.analyze(visit.scan, point_lps)
    nodule = Nodule(Place.in_scan(visit.scan, point_lps), Review(name=f"N{len(visit.record.nodules) + 1}", **review))
    visit.record.put(nodule.with_finding(finding))
    return nodule.id


@pytest.fixture(scope="module")
def registered(analyzer, phantom, earlier_phantom):
    visits = Visit.of(phantom.scan), Visit.of(earlier_phantom.scan, DAYS_EARLIER)
    Comparer(analyzer, visits[0], visits[1:]).register()
    return visits


@pytest.fixture
def comparer(analyzer, registered, monkeypatch):
    monkeypatch.setattr("noduletype.compare.comparer.register", None)  # the stored registration must serve
    now, earlier = (replace(visit, record=visit.record.copy()) for visit in registered)
    return Comparer(analyzer, now, [earlier])


def test_each_nodule_is_matched_new_or_resolved(analyzer, comparer):
    for nodule in NODULES:
        mark(analyzer, comparer.now, nodule.center_lps)
    mark(analyzer, comparer.earlier[0], earlier_point(RESOLVED.center_lps))
    comparer.run()
    nodules = comparer.now.record.accepted
    assert [nodule.review.match for nodule in nodules] == ["matched", "new", *["matched"] * 4, "resolved"]
    changes = [nodule.review.change and nodule.review.change.change for nodule in nodules]
    assert changes == ["grown", None, "stable", "stable", "stable", "grown", None]
    for nodule, drawn in zip(nodules, (*NODULES, RESOLVED)):
        assert math.dist(nodule.review.comparison.last.point_lps, earlier_point(drawn.center_lps)) < 2
    assert math.dist(nodules[-1].center_lps, RESOLVED.center_lps) < 2
    assert nodules[0].review.change.volume_ratio == pytest.approx((9 / 7) ** 3, rel=0.2)
    assert all(comparer.now.record.assessment(nodule) for nodule in nodules)

    stored = json.dumps(comparer.case.to_json())
    assert json.dumps(Case.from_json(json.loads(stored)).to_json()) == stored
    comparer.run()
    assert json.dumps(comparer.case.to_json()) == stored


def test_the_registration_serves_both_ways_all_through_the_lungs(registered):
    registration = registered[0].record.earlier[0].registration
    points_lps = np.random.default_rng(0).uniform((50, -10, -50), (90, 40, 60), (40, 3)) * (
        [[1, 1, 1], [-1, 1, 1]] * 20
    )
    true_lps = np.array([earlier_point(point) for point in points_lps])
    assert np.linalg.norm(registration.to_earlier(points_lps) - true_lps, axis=1).max() < 2
    assert np.linalg.norm(registration.to_now(true_lps) - points_lps, axis=1).max() < 2


def test_the_earlier_review_gives_its_corrections_category_and_identity(analyzer, comparer):
    earlier, now = comparer.earlier[0].record, comparer.now.record
    earlier.set_fact("setting", "screening")
    typed = {"long_mm": 7.0, "short_mm": 6.0, "volume_mm3": 150.0}
    then_id = mark(analyzer, comparer.earlier[0], earlier_point(SOLID), chosen_type=NoduleType.SOLID, typed=typed)
    comparer.run()  # nobody has marked it today
    (nodule,) = now.accepted
    facts = now.assessment(nodule).facts.earlier
    assert (facts.earlier_volume_mm3, facts.earlier_category) == (150, Category.THREE)
    assert nodule.tracking_uid == earlier.nodules[then_id].tracking_uid

    earlier.put(replace(earlier.nodules[then_id].with_value("volume_mm3", 160.0), reported_category=Category.FOUR_A))
    now.set_fact("scan_date", "2025-03-01")
    earlier.set_fact("scan_date", "2025-01-01")
    refresh(comparer.case, now)
    assessment = now.assessment(now.accepted[0])
    facts = assessment.facts.earlier
    assert (facts.earlier_volume_mm3, facts.earlier_category, assessment.growth.days) == (160, Category.FOUR_A, 59)


def test_the_reader_breaks_and_makes_a_match_and_that_stands(analyzer, comparer):
    earlier, now = comparer.earlier[0].record, comparer.now.record
    then_id, now_id = mark(analyzer, comparer.earlier[0], earlier_point(SOLID)), mark(analyzer, comparer.now, SOLID)
    comparer.run()
    broken = comparer.break_match(now_id)
    assert broken.tracking_uid != earlier.nodules[then_id].tracking_uid
    comparer.run()
    # The earlier nodule does not drop out of the follow-up.
    assert [(nodule.review.match, nodule.review.is_missing) for nodule in now.accepted] == [
        (Match.NEW, False),
        (Match.UNSURE, True),
    ]
    made = comparer.set_match(now_id, earlier_point(SOLID))
    assert (now.accepted, made.earlier_id, made.review.change.change) == ([made], then_id, Change.GROWN)


def test_a_moved_match_leaves_nothing_behind_and_outranks_the_models(analyzer, comparer):
    solid_id, calcified_id = (mark(analyzer, comparer.now, point) for point in (SOLID, CALCIFIED))
    comparer.run()
    moved = comparer.set_match(solid_id, earlier_point(CALCIFIED))
    assert (moved.review.match, comparer.now.record.nodules[calcified_id].review.match) == (Match.MATCHED, Match.UNSURE)
    assert len(comparer.earlier[0].record.nodules) == 1
    forget(comparer.case, comparer.now.record, comparer.earlier[0].record.id)
    assert [nodule.review.comparison for nodule in comparer.now.record.accepted] == [None, None]
    assert not comparer.earlier[0].record.nodules


def test_a_point_where_a_nodule_was_is_resolved_and_one_in_bare_lung_is_unsure(analyzer, comparer):
    gone, bare = (comparer.match(mark(analyzer, comparer.now, point)) for point in (RESOLVED.center_lps, (-80, 20, -5)))
    assert (gone.review.match, gone.review.is_reported, bare.review.is_reported) == (Match.RESOLVED, True, False)
    assert "confirm" in comparer.now.record.assessment(gone).lead().line
    assert "No further" in comparer.now.record.assessment(comparer.confirm(gone.id)).lead().line


def test_a_mark_that_the_earlier_reader_rejected_is_neither_followed_nor_taken_for_stable(analyzer, comparer):
    earlier = comparer.earlier[0].record
    for point in (CALCIFIED, SOLID):
        nodule_id = mark(analyzer, comparer.earlier[0], earlier_point(point))
        earlier.put(replace(earlier.nodules[nodule_id], status=Decision.REJECTED))
    mark(analyzer, comparer.now, CALCIFIED)
    comparer.run()
    assert [nodule.review.match for nodule in comparer.now.record.accepted] == [Match.UNSURE]


def test_cancelling_leaves_the_original_records_as_they_were(analyzer, registered, comparer):
    def progress(done, total):
        if done > 60:
            raise KeyboardInterrupt

    first_id, _ = (mark(analyzer, comparer.now, point) for point in (SOLID, CALCIFIED))
    before = comparer.now.record.copy()
    with pytest.raises(KeyboardInterrupt):
        comparer.run(progress)
    changed, removed = comparer.now.record.changes_from(before)
    assert ([nodule.id for nodule in changed], removed) == ([first_id], [])
    assert before.nodules[first_id].review.comparison is None


def crop(phantom, *lumps, center_lps=(-80.0, 20.0, -5.0)):
    """A piece of the phantom's lung with (offset, lump, volume ratio) drawn into it, and its middle at the origin."""
    scan = Scan(phantom.scan.cube(center_lps, 32).hu_kji, grid_to_lps((-32, -32, -32), 1.0))
    for offset_mm, lump, ratio in lumps:
        lump.draw(scan, np.array(offset_mm, float), ratio)
    return scan


def compared(analyzer, now, *earlier):
    visit = Visit.of(now)
    visits = [Visit.of(scan, 365 * years) for years, scan in enumerate(earlier, 1)]
    return Comparer(analyzer, visit, visits).match(mark(analyzer, visit, (0, 0, 0))).review


@pytest.mark.parametrize("then", [(None, "sharp"), (None, "soft"), (3.0, "standard"), (5.0, "sharp")], ids=str)
def test_other_slices_or_another_kernel_are_no_change(analyzer, phantom, then):
    scan, rng = crop(phantom, ((0, 0, 0), Lump(8), 1)), np.random.default_rng(0)
    scans = acquired(scan, rng), acquired(scan, rng, *then)
    for review in (compared(analyzer, *scans), compared(analyzer, *scans[::-1])):
        assert review.comparison.last.is_adjusted
        assert review.change.volume_ratio == pytest.approx(1, abs=0.15)


def test_a_small_new_core_in_a_large_ground_glass_nodule_is_seen(analyzer, phantom):
    glass, core = ((0, 0, 0), Lump(18, 0.3), 1), ((2, 1, 0), Lump(5, seed=1), 1)
    with_core = crop(phantom, glass, core)
    grown, same = (compared(analyzer, with_core, then) for then in (crop(phantom, glass), with_core))
    grown = replace(grown, chosen_type=NoduleType.PART_SOLID)
    assert (grown.change.solid_part_grew, grown.change.mass_grew, same.change.change) == (True, False, Change.STABLE)


def test_a_scan_with_only_the_lower_lungs_is_registered(analyzer, phantom, earlier_phantom):
    now, lower = Visit.of(phantom.scan), replace(earlier_phantom.scan, hu_kji=earlier_phantom.scan.hu_kji[:100])
    for point in (CALCIFIED, SPICULATED):
        mark(analyzer, now, point)
    Comparer(analyzer, now, [Visit.of(lower)]).run()
    assert [nodule.review.match for nodule in now.record.accepted] == [Match.MATCHED, Match.UNSURE]


def test_a_new_nodule_beside_an_old_one_is_not_matched_to_it(analyzer, phantom):
    old = ((9, 0, 0), Lump(6), 1)
    assert (
        compared(analyzer, crop(phantom, old, ((0, 0, 0), Lump(6), 1)), crop(phantom, old)).match is not Match.MATCHED
    )


def test_a_place_that_the_earlier_scan_lacks_or_shows_otherwise_is_unsure(analyzer, phantom):
    now = crop(phantom, ((0, 0, 0), Lump(8), 1))
    cut_short = replace(now, hu_kji=now.hu_kji[:26])
    blank = replace(now, hu_kji=np.random.default_rng(0).normal(-850, 20, now.hu_kji.shape))
    assert [compared(analyzer, now, scan).match for scan in (cut_short, blank)] == [Match.UNSURE] * 2


def test_several_earlier_scans_give_a_baseline_and_a_history(analyzer, phantom):
    scans = [crop(phantom, ((0, 0, 0), Lump(mm), 1)) for mm in (8.4, 7.3, 6.2)]
    review = compared(analyzer, *scans, crop(phantom))
    assert [point.days for point in review.volume_history] == [1095, 730, 365, 0]
    assert review.volume_history[0].volume_mm3 == 0
    assert review.change_since_baseline.days == 730
    assert "slowly" in review.assess({"setting": "screening"}).lead().rule


def test_the_history_of_the_earlier_review_is_taken_over(analyzer, phantom):
    first, second, third = (Visit.of(crop(phantom, ((0, 0, 0), Lump(mm), 1))) for mm in (6, 7, 8))
    first_id = mark(analyzer, first, (0, 0, 0))
    Comparer(analyzer, second, [replace(first, days=100)]).run()
    Comparer(analyzer, third, [replace(second, days=200)]).run()
    (nodule,) = third.record.accepted
    assert [point.days for point in nodule.review.volume_history] == [300, 200, 0]
    assert nodule.tracking_uid == first.record.nodules[first_id].tracking_uid


def visit(**source):
    return Visit.of(Scan(np.zeros((2, 2, 2)), np.eye(4), source=ScanSource(**source)))


@pytest.mark.parametrize(
    ("now", "earlier", "is_refused"),
    [
        ({"patient_id": "A17"}, {"patient_id": "B17"}, True),
        ({"patient_id": "A17", "patient_name": "Old^Ann"}, {"patient_id": "a17", "patient_name": "New^Ann"}, False),
        ({"patient_id": "A17", "patient_name": "Old^Ann"}, {"patient_name": "Old^Bo"}, True),
        ({"patient_name": "OLD^ANN^M"}, {"patient_name": "Old Ann"}, False),
        ({"patient_id": "A17"}, {}, False),
    ],
)
def test_another_patient_is_refused_unless_the_reader_insists(now, earlier, is_refused):
    Comparer(None, visit(**now), [visit(**earlier)], same_patient=is_refused)
    if is_refused:
        with pytest.raises(OtherPatientError) as error:
            Comparer(None, visit(**now), [visit(**earlier)])
        assert "17" not in str(error.value) and "Old" not in str(error.value)


def test_the_dates_give_the_order():
    now, *earlier = (visit(date=date(year, 1, 1)) for year in (2023, 2022, 2021))
    assert [each.days for each in Comparer(None, now, earlier).earlier] == [730, 365]
    with pytest.raises(InputError, match="later one") as error:
        Comparer(None, earlier[0], [now])
    assert "2023" not in error.value.for_files
    with pytest.raises(InputError, match="order"):
        Comparer(None, now, [earlier[0], visit()])


def test_the_real_pair_and_another_patients_lungs(analyzer, shared, real_series, tmp_path):
    packed = shared / "data" / "whole" / "LIDC-IDRI-0132_other.nrrd.bz2"
    (tmp_path / "other.nrrd").write_bytes(bz2.decompress(packed.read_bytes()))
    now = Visit.of(read_scan(real_series["LIDC-IDRI-0132"]))
    earlier = Visit.of(read_scan(tmp_path / "other.nrrd"))
    for point_lps in ((-74.3, -86.5, -173.8), (83.4, -101.2, -100.7), (-84.0, -97.6, -139.6)):
        mark(analyzer, now, point_lps, insisted=True)
    Comparer(analyzer, now, [earlier]).run()
    small, large, single = (nodule.review.comparison.last for nodule in now.record.accepted)
    assert (small.match, large.match, single.match) == (Match.MATCHED, Match.MATCHED, Match.NEW)
    assert math.dist(small.point_lps, (-62.4, -99.6, 307.8)) < 3  # the radiologists' marks
    assert math.dist(large.point_lps, (92.4, -118.3, 380.6)) < 4

    # A mirror image stands for another patient whose lungs have the same size.
    stranger = Visit.of(replace(earlier.scan, hu_kji=earlier.scan.hu_kji[..., ::-1]))
    with pytest.raises(OtherPatientError, match="vessels"):
        Comparer(analyzer, earlier, [stranger]).register()
