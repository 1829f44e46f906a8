"""What a model's unconfirmed type and the error of a measurement do to a guideline's advice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..nodule_type import NoduleType
from .advice import Advice
from .brock import Risk, brock
from .facts import Facts

SOLID_UNTIL_CONFIRMED = (NoduleType.CALCIFIED, NoduleType.PERIFISSURAL)
# About what separates two radiologists.
ERROR_MM = 1.0
ERROR_SHARE_OF_VOLUME = 0.2


def advice_with_doubts(advise: Callable[[Facts], Advice], facts: Facts) -> Advice:
    """Advise for the most demanding type that is plausible, and attach each doubt that would change the care."""
    by_type = {kind: advise(_as_type(facts, kind)) for kind in _types_to_allow_for(facts)}
    leading_type = max(by_type, key=lambda kind: by_type[kind].demand)
    advice = by_type[leading_type]
    if (facts.nodule.type, leading_type) == (NoduleType.NON_SOLID, NoduleType.PART_SOLID):
        advice = advice.with_notes("Its solid part counts as too small to measure until you choose part-solid.")

    if_confirmed, others = None, {}
    if not facts.confirmed:
        confirmed = replace(facts, confirmed=True)
        if_confirmed = advise(confirmed)
        for kind in _other_plausible_types(facts):
            other = advise(_as_type(confirmed, kind))
            if not other.is_same_care(if_confirmed):
                others[f"another plausible type, {kind},"] = other
        if if_confirmed.is_same_care(advice):
            if_confirmed = None
    leading_facts = _as_type(facts, leading_type)
    others["within measuring error, a smaller size"] = advise(_resized(leading_facts, -1))
    others["within measuring error, a larger size"] = advise(_resized(leading_facts, +1))
    return replace(
        advice,
        assumed_type=None if leading_type is facts.nodule.type else leading_type,
        if_confirmed=if_confirmed,
        alternatives=tuple((case, other) for case, other in others.items() if not advice.includes(other)),
    )


def cautious_brock(facts: Facts) -> Risk:
    """Return the Brock risk of the plausible type for which it is highest."""
    if facts.nodule.type is None:
        return brock(facts)
    by_type = {kind: brock(_as_type(facts, kind)) for kind in _types_to_allow_for(facts)}
    leading_type = max(by_type, key=lambda kind: by_type[kind].high or 0)
    if leading_type is facts.nodule.type:
        return by_type[leading_type]
    return replace(by_type[leading_type], assumed_type=leading_type, if_confirmed=brock(facts))


def _other_plausible_types(facts: Facts) -> list[NoduleType]:
    """List the model's other plausible types, without those that the reader's own values rule out."""
    ruled_out = {facts.nodule.type}
    if facts.nodule.spiculated is False:
        ruled_out.add(NoduleType.SPICULATED)
    if facts.nodule.solid_mm:
        ruled_out.add(NoduleType.NON_SOLID)
    return [kind for kind in facts.plausible_types if kind not in ruled_out]


def _types_to_allow_for(facts: Facts) -> list[NoduleType]:
    """List the types that the advice must be enough for, the nodule's own first."""
    own = facts.nodule.type
    assert own is not None
    if facts.confirmed:
        return [own]
    plausible = [own, *_other_plausible_types(facts)]
    cautious = [NoduleType.SOLID if kind in SOLID_UNTIL_CONFIRMED else kind for kind in plausible]
    return list(dict.fromkeys([own, *cautious]))


def _as_type(facts: Facts, kind: NoduleType) -> Facts:
    nodule = replace(facts.nodule, type=kind)
    if kind is NoduleType.PART_SOLID and facts.nodule.type is not kind and nodule.solid_mm is None:
        # What a threshold finds in ground glass may well be a vessel. It counts once a reader says part-solid.
        is_ground_glass = facts.nodule.type is NoduleType.NON_SOLID and not facts.confirmed
        nodule = replace(nodule, solid_mm=0 if is_ground_glass else facts.measured_solid_mm)
    return replace(facts, nodule=nodule)


def _resized(facts: Facts, sign: int) -> Facts:
    """Make the nodule smaller (-1) or larger (+1) by the error of a measurement."""
    resized = replace(facts, nodule=replace(facts.nodule, **_resized_values(facts.nodule, "", sign)))
    if facts.since_earlier.volume_error is None:
        return resized
    # Both scans were measured alike, and the error of their change has been allowed for already.
    changes = {**_resized_values(facts.earlier, "earlier_", sign), **_resized_values(facts.earlier, "baseline_", sign)}
    return replace(resized, earlier=replace(facts.earlier, **changes))


def _resized_values(sizes: object, prefix: str, sign: int) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name in ("long_mm", "short_mm", "solid_mm"):
        if length_mm := getattr(sizes, prefix + name):
            changes[prefix + name] = max(length_mm + sign * ERROR_MM, 0.1)
    if volume_mm3 := getattr(sizes, f"{prefix}volume_mm3"):
        changes[f"{prefix}volume_mm3"] = volume_mm3 * (1 + sign * ERROR_SHARE_OF_VOLUME)
    return changes
