"""Checks that a DICOM image is an ordinary CT slice. Projections and material maps can have the values of one."""

from __future__ import annotations

import functools
import re
from typing import Any

from ...errors import InputError
from ...imaging.source import header_text

# Words of ImageType and its like, from the standard and from the makers. They are matched with only letters kept.
_NOT_SLICES = {
    "scouts": "LOCALIZER|SCOUT|TOPOGRAM",
    "summary images": "SCREEN SAVE|SURVIEW|DOSE INFO|DOSE REPORT",
    "3D renderings": "VRT|VOLREN|VOLUME RENDER|SURFACE RENDER",
    "material maps, which are not in Hounsfield units": (
        "MAT SPECIFIC|MAT FRACTIONAL|MAT VALUE BASED|EFF ATOMIC NUM|ELECTRON DENSITY"
    ),
}
_PROJECTIONS = {
    "maximum intensity projections (MIP)": r"[A-Z]*MIPS?|MAX ?IP|MAX(IMUM)? INTENSITY",
    "minimum intensity projections (MinIP)": r"[A-Z]*MIN ?IP|MIN(IMUM)? INTENSITY",
    "average intensity projections": r"AIP|(AVE|AVG|MEAN) ?IP|(AVERAGE|MEAN) INTENSITY",
}
_PROJECTION_TYPES = "MAXIMUM|MINIMUM|PJN|PROJECTION IMAGE|RAYSUM"  # too common as words to look for in a description
_AVERAGE = "AVERAGE|AVG|MEAN"
_THICKEST_AVERAGE_MM = 5  # up to here, an average is the ordinary reformat, and no thicker than a routine slice
_THINNEST_SLAB_MM = 3
# US means unspecified. Converters built on GDCM write it for ordinary CT, so the values have to decide.
_HOUNSFIELD_TYPES = r"|HU|US|UNSPECIFIED|HOUND?SFIELD.*"


def check_image_kind(header: Any) -> None:
    """Raise InputError unless a pydicom dataset, or a dict of values by DICOM keyword, is of an ordinary CT slice.

    This refuses other modalities, scouts, MIP, MinIP and average slabs, and values that are not Hounsfield units.
    """
    if kind := unusable_kind(header):
        raise InputError(f"There is no CT volume, only {kind}. Use the original slices.")


def unusable_kind(header: Any, frame: int = 0) -> str:
    """Name in the plural what the image is, if it is not an ordinary CT slice. Otherwise return an empty string."""
    modality = header_text(header, "Modality") or "CT"
    if modality != "CT":
        return f"{'PET' if modality == 'PT' else modality} images"
    if header_text(header, "SamplesPerPixel") not in ("", "1"):
        return "colour images"

    frame_type = functional_group(header, frame, "CTImageFrameTypeSequence")
    image_type = _words(
        header_text(frame_type, "FrameType") or header_text(header, "ImageType"),
        header_text(frame_type, "VolumeBasedCalculationTechnique"),
    )
    for kind, pattern in _NOT_SLICES.items():
        if _has(pattern, image_type):
            return kind
    if kind := _projection_kind(header, frame, image_type):
        return kind
    units = header_text(functional_group(header, frame, "PixelValueTransformationSequence"), "RescaleType")
    if not re.fullmatch(_HOUNSFIELD_TYPES, units.upper().replace(".", "")):
        return f"images that are not in Hounsfield units (RescaleType is {units})"
    return ""


def functional_group(header: Any, frame: int, group: str) -> Any:
    """Find what holds a group's attributes: the frame's own item, the shared one, or else the header itself."""
    for holder, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if holder in header and (groups := header.get(holder)) and (items := groups[index].get(group)):
            return items[0]
    return header


def stated_thickness_mm(header: Any, frame: int) -> float | None:
    """Return the slice thickness, or None if the header gives no usable one."""
    try:
        thickness_mm = float(header_text(functional_group(header, frame, "PixelMeasuresSequence"), "SliceThickness"))
    except ValueError:
        return None
    return thickness_mm if thickness_mm > 0 else None


def _projection_kind(header: Any, frame: int, image_type: str) -> str:
    description = _words(header_text(header, "SeriesDescription"), header_text(header, "DerivationDescription"))
    for kind, pattern in _PROJECTIONS.items():
        if _has(pattern, image_type):
            return kind
        # Some workstations say it only in the description. But a protocol's name, such as "Thorax 1 mm + MIP", also
        # ends up on the thin slices that the projections are made from.
        if _has(pattern, description):
            thickness_mm = stated_thickness_mm(header, frame) or _THINNEST_SLAB_MM
            if thickness_mm >= _THINNEST_SLAB_MM or not _has("ORIGINAL", image_type):
                return kind
    if _has(_PROJECTION_TYPES, image_type):
        return "projections, such as MIP"
    if _has(_AVERAGE, f"{image_type} {description}"):
        thickness_mm = stated_thickness_mm(header, frame) or 0
        if thickness_mm > _THICKEST_AVERAGE_MM:
            return f"average intensity projections of {thickness_mm:g} mm slabs"
    return ""


def _words(*texts: str) -> str:
    return " ".join(re.findall("[A-Z]+", " ".join(texts).upper()))


@functools.lru_cache(maxsize=256)  # every slice of a series asks the same
def _has(pattern: str, words: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", words) is not None
