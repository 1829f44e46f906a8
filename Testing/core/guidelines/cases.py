"""Short ways to put a case to the guidelines."""

from dataclasses import replace
from datetime import date, timedelta

from noduletype import NoduleType
from noduletype.guidelines import Facts, assess

TODAY = date(2025, 6, 1)
LOW_BROCK = {
    "age": 55,
    "sex": "male",
    "family_history": False,
    "emphysema": False,
    "lobe": "right-lower",
    "count": 1,
    "spiculated": False,
}


def case(kind="solid", long_mm=None, *, confirmed=True, plausible=None, days=None, **values):
    """`days` is the time since the earlier CT, and `plausible` lists the model's other plausible types."""
    dates = {"scan_date": TODAY, "earlier_date": TODAY - timedelta(days)} if days else {}
    given = {"type": kind, "long_mm": long_mm, **dates, **values}
    facts = Facts.of(given, confirmed=confirmed)
    return assess(facts if plausible is None else replace(facts, plausible_types=tuple(map(NoduleType, plausible))))
