"""From the six types to what the guidelines ask: attenuation, spiculation, signs of benignity, and masses."""

from __future__ import annotations

from ..nodule_type import NoduleType
from .advice import Advice
from .facts import Facts, NoduleFacts
from .follow_up import Action, FollowUp
from .growth import has_ever_grown
from .sizes import TENTH, CutOff, rounded

SUBSOLID = (NoduleType.NON_SOLID, NoduleType.PART_SOLID)
MASS_OVER = CutOff(mm=30, mm3=14137)
LYMPH_NODE_BELOW = CutOff(mm=10, mm3=524)
LYMPH_NODE_NOTE = "Holds for a smooth, homogeneous, oval, lentiform or triangular nodule at a fissure or the pleura."
CALCIUM_NOTE = "Holds for complete, central, popcorn or concentric calcium; eccentric or stippled is not benign."
MASS_ADVICE = Advice.of(FollowUp(Action.REFER_MASS), f"solid or part-solid, over {MASS_OVER.mm} mm")


def attenuation(nodule: NoduleFacts) -> NoduleType:
    """Return solid, part-solid or non-solid. Calcified, perifissural and spiculated nodules are solid."""
    return nodule.type if nodule.type in SUBSOLID else NoduleType.SOLID


def spiculation(nodule: NoduleFacts) -> bool | None:
    """Whether the nodule is spiculated. Only the spiculated type settles it, since the others name other properties."""
    return True if nodule.type is NoduleType.SPICULATED else nodule.spiculated


def is_worrying(nodule: NoduleFacts) -> bool:
    return bool(spiculation(nodule) or nodule.suspicious)


def is_mass(nodule: NoduleFacts) -> bool:
    """Whether a solid or part-solid lesion is too large to be called a nodule."""
    if nodule.type in (None, NoduleType.NON_SOLID):
        return False
    if nodule.long_mm:
        return rounded(nodule.long_mm, TENTH) > MASS_OVER.mm
    return (nodule.volume_mm3 or 0) > MASS_OVER.mm3


def benign_sign(facts: Facts) -> str:
    """Name the fat or benign calcium in a nodule. Returns an empty string if it has none, is worrying or has grown."""
    if not has_benign_look(facts.nodule) or has_ever_grown(facts):
        return ""
    if facts.nodule.fat:
        return "fat in the nodule"
    return "a benign pattern of calcification" if facts.nodule.type is NoduleType.CALCIFIED else ""


def benign_sign_notes(nodule: NoduleFacts) -> tuple[str, ...]:
    return () if nodule.fat else (CALCIUM_NOTE,)


def looks_like_lymph_node(facts: Facts) -> bool:
    """Whether it is a typical perifissural nodule, apart from its size, which each guideline measures its own way."""
    return facts.nodule.type is NoduleType.PERIFISSURAL and has_benign_look(facts.nodule) and not has_ever_grown(facts)


def has_benign_look(nodule: NoduleFacts) -> bool:
    """Whether it has fat or benign calcium or is perifissural, with no worrying feature to outweigh that."""
    has_fat = nodule.fat and nodule.type not in SUBSOLID
    has_sign = has_fat or nodule.type in (NoduleType.CALCIFIED, NoduleType.PERIFISSURAL)
    return bool(has_sign) and not is_worrying(nodule)
