"""The codes in our DICOM objects. Users' archives hold them, so none may ever change its meaning."""

from __future__ import annotations

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..base.geometry import PLANE_NAMES
from ..guidelines import INPUTS, Input
from ..location import Lobe, Side
from ..nodule_type import NoduleType

PRODUCT = "NoduleTypeClassifier"
OWN_SCHEME = "99NODULETYPE"  # DICOM keeps designators that start with 99 for private schemes


def _own(value: str, meaning: str) -> Code:
    return Code(value, OWN_SCHEME, meaning)


def _radlex(number: int, meaning: str) -> Code:
    return Code(f"RID{number}", "RADLEX", meaning)


PROCEDURE = codes.LN.CTUnspecifiedBodyRegion
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
FINDING_CATEGORY = codes.SCT.MorphologicallyAbnormalStructure
NODULE = codes.SCT.Nodule
MASS = Code("4147007", "SCT", "Mass")  # the lesion; pydicom 2 has the quantity under the same name
NO_NODULE = _own("no-nodule", "No nodule is reported")

LUNG = codes.SCT.Lung
SIDES = {Side.LEFT: codes.SCT.Left, Side.RIGHT: codes.SCT.Right}
LOBES = {
    Lobe.RIGHT_UPPER: codes.SCT.UpperLobeOfLung,
    Lobe.RIGHT_MIDDLE: codes.SCT.MiddleLobeOfRightLung,
    Lobe.RIGHT_LOWER: codes.SCT.LowerLobeOfLung,
    Lobe.LEFT_UPPER: codes.SCT.UpperLobeOfLung,
    Lobe.LINGULA: codes.SCT.UpperLobeOfLung,  # DICOM has no code for it; the reader's input names it
    Lobe.LEFT_LOWER: codes.SCT.LowerLobeOfLung,
}

ATTENUATION = codes.DCM.OpacityDescriptor
ATTENUATIONS = {
    NoduleType.SOLID: _radlex(50151, "Solid pulmonary nodule"),
    NoduleType.PART_SOLID: _radlex(50152, "Part-solid pulmonary nodule"),
    NoduleType.NON_SOLID: _radlex(50153, "Non-solid pulmonary nodule"),
}
MARGIN, SPICULATED = codes.DCM.Margins, codes.DCM.Spiculated
TYPE = _own("nodule-type", "Nodule type")
TYPES = {kind: _own(f"is-{kind.value}", kind.value.capitalize()) for kind in NoduleType}

_MM, _MM3 = Code("mm", "UCUM", "millimeter"), Code("mm3", "UCUM", "cubic millimeter")
# The concept and the unit of each size, by the name of its input.
SIZES = {
    "long_mm": (codes.SCT.LongAxis, _MM),
    "short_mm": (codes.SCT.ShortAxis, _MM),
    "solid_mm": (_own("solid-part", "Long axis of the solid part"), _MM),
    "volume_mm3": (codes.SCT.Volume, _MM3),
}
BY_HAND = Code("87982008", "SCT", "Manual")  # pydicom 2 lacks this one and the next
_TRANSVERSE = Code("62824007", "SCT", "Transverse")
PLANE = _own("plane", "Plane of the axes")
PLANES = dict(zip(PLANE_NAMES, (_TRANSVERSE, codes.SCT.Coronal, codes.SCT.Sagittal)))
MARKED_POINT = _own("marked-point", "Marked point")

LUNG_RADS = _radlex(50134, "Lung-RADS assessment")
CATEGORIES = {
    category: _radlex(number, f"Lung-RADS {category}")
    for number, category in enumerate(("0", "1", "2", "3", "4A", "4B", "4X"), 50135)
}
S_MODIFIER = _radlex(50710, "Lung-RADS S")

STATUS = _own("status", "Review status")
CONFIRMED = _own("confirmed", "Type confirmed by the reader")
UNCONFIRMED = _own("unconfirmed", "Unconfirmed: type suggested by software")
UNREVIEWED = _own("unreviewed", "Unconfirmed: found by software, not reviewed")
RESOLVED = _own("gone", "Resolved, as confirmed by the reader")
NOT_SEEN = _own("not-seen", "Unconfirmed: no longer seen by software")


def _input_name(item: Input) -> Code:
    value = item.name.replace("earlier_", "e_").replace("baseline_", "b_")  # older software takes 16 characters
    return _own(value, f"{item.label} ({item.unit})" if item.unit else item.label)


INPUT_NAMES = {name: _input_name(item) for name, item in INPUTS.items()}
