import pytest

from core.guidelines.cases import case


def advice(*arguments, **values):
    return case(*arguments, setting="screening", **values).advice["lung_rads"]


def category(*arguments, **values):
    return advice(*arguments, **values).category


@pytest.mark.parametrize(
    ("kind", "mm", "solid_mm", "new", "expected"),
    [
        *(
            ("solid", mm, None, None, c)
            for mm, c in ((5.9, "2"), (6, "3"), (7.9, "3"), (8, "4A"), (14.9, "4A"), (15, "4B"))
        ),
        *(
            ("solid", mm, None, True, c)
            for mm, c in ((3.9, "2"), (4, "3"), (5.9, "3"), (6, "4A"), (7.9, "4A"), (8, "4B"))
        ),
        *(("part-solid", 12, s, None, c) for s, c in ((5.9, "3"), (6, "4A"), (7.9, "4A"), (8, "4B"))),
        ("part-solid", 5.9, None, None, "2"),
        ("part-solid", 6, 2, None, "3"),
        ("part-solid", 5.9, None, True, "3"),
        ("part-solid", 5.9, 4, True, "3"),
        ("part-solid", 6, 3.9, True, "4A"),
        ("part-solid", 6, 4, True, "4B"),
        *(("non-solid", mm, None, new, c) for mm, c in ((29.9, "2"), (30, "3")) for new in (None, True)),
        *(("perifissural", 9.9, None, new, "2") for new in (None, True)),
        ("perifissural", 10, None, None, "4A"),
        ("calcified", 20, None, None, "1"),
        ("spiculated", 5, None, None, "2"),
        ("spiculated", 7, None, None, "4X"),
    ],
)
def test_size_table(kind, mm, solid_mm, new, expected):
    assert category(kind, mm, solid_mm=solid_mm, new=new) == expected


@pytest.mark.parametrize(
    ("kind", "new", "cut_off", "below", "at"),
    [
        ("solid", True, 34, "2", "3"),
        ("solid", None, 113, "2", "3"),
        ("solid", None, 268, "3", "4A"),
        ("perifissural", None, 524, "2", "4A"),
        ("solid", None, 1767, "4A", "4B"),
        ("non-solid", None, 14137, "2", "3"),
    ],
)
def test_volume_cut_offs(kind, new, cut_off, below, at):
    assert [category(kind, volume_mm3=cut_off - less, new=new) for less in (0.6, 0.5)] == [below, at]


def test_each_axis_is_rounded_and_then_their_mean():
    assert "mean diameter 6.0 mm" in advice("solid", 6.4, short_mm=5.5).rule
    assert [category("solid", 6.35, short_mm=short) for short in (5.45, 5.44)] == ["3", "2"]


def test_the_diameter_decides_when_there_is_a_volume_too():
    found = advice("solid", 5, short_mm=5, volume_mm3=300)
    assert (found.category, "mm³" in found.rule) == ("2", False)


@pytest.mark.parametrize(
    ("kind", "before", "now", "expected"),
    [
        ("solid", 5, 6.5, "3"),
        ("solid", 5, 6.6, "4A"),
        ("solid", 2.9, 4.4, "2"),  # 4.4 - 2.9 is more than 1.5 in binary arithmetic
        ("solid", 6, 7.9, "4A"),
        ("solid", 6, 8, "4B"),
        ("perifissural", 5, 7, "4A"),
        ("perifissural", 7, 8, "2"),
        ("non-solid", 20, 29.9, "2"),
        ("non-solid", 30, 32, "3"),
        ("non-solid", 35, 36, "2"),
        ("non-solid", 29.5, 30, "3"),
    ],
)
def test_growth_in_a_year(kind, before, now, expected):
    assert category(kind, now, earlier_long_mm=before, days=365) == expected


def test_growth_compares_like_with_like():
    assert category("solid", 7, short_mm=3, earlier_long_mm=5, days=365) == "4A"
    assert category("solid", 7, short_mm=3, earlier_long_mm=5, earlier_short_mm=3, days=365) == "2"
    assert category("solid", 7, volume_mm3=180, earlier_volume_mm3=65, days=365) == "4A"


@pytest.mark.parametrize(
    ("before", "now", "expected"), [(0, 2, "4A"), (2, 3.9, "4A"), (2, 4, "4B"), (0, 4, "4B"), (3, 4.5, None)]
)
def test_a_new_or_growing_solid_part(before, now, expected):
    assert category("part-solid", 12, solid_mm=now, earlier_long_mm=12, earlier_solid_mm=before, days=365) == expected


@pytest.mark.parametrize(
    ("before", "mm", "days", "expected"),
    [
        ("3", 7, 182, "2"),
        ("3", 7, 90, "3"),
        ("3", 7, None, "3"),
        ("4A", 9, 90, "3"),
        ("4A", 9, 30, "4A"),
        ("4B", 16, 365, "4B"),
        ("4X", 9, 365, "4X"),
        ("2", 9, 365, "2"),
        (None, 9, 365, None),
    ],
)
def test_a_stable_nodule_steps_down_once(before, mm, days, expected):
    found = advice("solid", mm, earlier_long_mm=mm, earlier_category=before, days=days)
    assert found.category == expected
    assert ("earlier_category" in found.missing) == (before is None)


def test_crossing_a_cut_off_outweighs_stepping_down():
    assert category("solid", 8, earlier_long_mm=7.5, earlier_category="3", days=182) == "4A"


def test_growth_never_lowers_the_earlier_category():
    sizes = {"solid_mm": 5, "earlier_solid_mm": 5, "earlier_long_mm": 12}
    assert category("part-solid", 15, earlier_category="4B", days=90, **sizes) == "4B"


def test_no_stepping_down_while_the_earlier_solid_part_is_unknown():
    found = advice("part-solid", 12, solid_mm=5, earlier_long_mm=12, earlier_category="3", days=182)
    assert (found.category, "earlier_solid_mm" in found.missing) == ("3", True)


def test_what_the_reader_adds():
    assert category("solid", 16, earlier_long_mm=16, earlier_category="4B", proven_benign=True, days=90) == "2"
    assert category("solid", 19, earlier_long_mm=16, earlier_category="4B", proven_benign=True, days=90) == "4B"
    assert category("solid", 5, slow_growth=True) == "4B"
    assert category("part-solid", 7, solid_mm=2, slow_growth=True) == "4B"
    assert category("non-solid", 35, slow_growth=True) == "2"
    assert category("solid", 12, fat=True) == "1"
    assert category("solid", 7, suspicious=True) == "4X"
    assert category("non-solid", 30, spiculated=True) == "4X"
    assert category("perifissural", 7, spiculated=True) == "4X"
    assert category("solid", 7, other_finding=True) == "3S"


def test_category_0_does_not_hide_the_nodule():
    found = advice("solid", 16, incomplete="infection")
    assert (found.category, found.text) == ("0", "Low-dose CT in 1–3 months.")
    assert "Category 4B" in found.summary


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"kind": "part-solid", "long_mm": 5.5, "solid_mm": 4, "new": True}, "4B"),
        ({"kind": "non-solid", "long_mm": 33, "earlier_long_mm": 30}, "Review"),
        ({"kind": "part-solid", "long_mm": 12, "solid_mm": 3, "earlier_long_mm": 9, "earlier_solid_mm": 3}, "Review"),
        ({"kind": "non-solid", "long_mm": 40, "earlier_long_mm": 30, "days": 365}, "4X"),
    ],
)
def test_gaps_in_the_official_table_are_pointed_out(values, words):
    found = advice(**values, spiculated=False)
    assert (found.category, words in " ".join(found.notes)) == ("3", True)


def test_part_solid_without_its_solid_part_is_incomplete():
    found = advice("part-solid", 12, spiculated=False)
    assert (found.given, found.category, found.missing) == (False, None, ("solid_mm",))
    assert "3 to 4B" in found.text


@pytest.mark.parametrize(("mm", "words"), [(5, "12 months"), (7, "6 months"), (9, "3 months; PET/CT"), (15, "tissue")])
def test_follow_up(mm, words):
    assert words in advice("solid", mm).text


def test_pet_is_not_offered_for_a_small_4a():
    assert advice("solid", 7, new=True).summary == "Category 4A. Low-dose CT in 3 months."


def test_it_is_for_screening_only():
    incidental, unknown = (case("solid", 9, setting=setting).advice["lung_rads"] for setting in ("incidental", None))
    assert (incidental.applies, incidental.category) == (False, None)
    assert (unknown.category, unknown.assumes, "setting" in unknown.missing) == ("4A", "screening CT", True)
