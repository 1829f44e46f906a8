"""A picture of each nodule with its axes, and a key object note that flags the CT slices that show them."""

from __future__ import annotations

import highdicom as hd
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian

from ..finding import AXIAL, PlaneAxes
from ..imaging.pictures import key_image
from ..imaging.scan import Scan
from .results import NoduleResult
from .source_images import SourceSeries, new_series, new_uid

_PICTURES_SERIES_NUMBER, _NOTE_SERIES_NUMBER = 9003, 9004
_PIXELS, _LINE_PIXELS = 512, 22
_LEAST_FIELD_MM = 60.0
# The directions of a picture's rows and columns.
_ORIENTATIONS = {"axial": ("L", "P"), "coronal": ("L", "F"), "sagittal": ("P", "F")}


def key_images(results: list[NoduleResult], series: SourceSeries) -> list[Dataset]:
    """Make a Secondary Capture image of each nodule, which any viewer can show."""
    shared = new_series(_PICTURES_SERIES_NUMBER, "Lung nodule key images (research)")
    pictures: list[Dataset] = []
    for number, result in enumerate(results, 1):
        axes = _axes(result)
        picture = hd.sc.SCImage(
            np.asarray(_picture(result, axes, series.scan)),
            hd.PhotometricInterpretationValues.RGB,
            bits_allocated=8,
            coordinate_system=hd.CoordinateSystemNames.PATIENT,
            study_instance_uid=series.study_uid,
            sop_instance_uid=new_uid(),
            instance_number=number,
            patient_orientation=_ORIENTATIONS[axes.plane if axes else AXIAL],
            transfer_syntax_uid=ExplicitVRLittleEndian,
            **shared,
        )
        picture.BodyPartExamined, picture.ImageComments = "CHEST", result.label
        pictures.append(picture)
    return pictures


def key_object_note(results: list[NoduleResult], series: SourceSeries) -> Dataset:
    """Make the Key Object Selection by which a PACS marks the nodules' slices as key images."""
    shown = [series.nearest(result.nodule.center_lps) for result in results]
    headers = list({image.instance_uid: series.header_of(image) for image in shown}.values())
    content = hd.ko.KeyObjectSelection(
        codes.DCM.OfInterest, headers, description="; ".join(result.label for result in results)
    )
    for item in content[0].ContentSequence:
        for reference in item.get("ReferencedSOPSequence", ()):
            uid = reference.ReferencedSOPInstanceUID
            if frames := {image.frame_number for image in shown if image.frame_number and image.instance_uid == uid}:
                reference.ReferencedFrameNumber = sorted(frames)
    return hd.ko.KeyObjectSelectionDocument(
        headers,
        content,
        sop_instance_uid=new_uid(),
        instance_number=1,
        **new_series(_NOTE_SERIES_NUMBER, "Lung nodule key slices (research)"),
    )


def _axes(result: NoduleResult) -> PlaneAxes | None:
    """Return the axes as the reader leaves them."""
    review, lines = result.nodule.review, result.nodule.axes
    long_axis, short_axis = lines["long_mm"], lines["short_mm"]
    if long_axis is None or short_axis is None:
        return None
    depths_mm = np.ptp([*long_axis, *short_axis], axis=0)[::-1]  # across the axial, coronal and sagittal planes
    plane = list(_ORIENTATIONS)[depths_mm.argmin()]
    return PlaneAxes(plane, review.values["long_mm"], review.values["short_mm"], long_axis, short_axis)


def _picture(result: NoduleResult, axes: PlaneAxes | None, scan: Scan) -> Image.Image:
    field_mm = max(_LEAST_FIELD_MM, 1.5 * axes.long_mm if axes else 0)
    numbers = scan.image_numbers(result.nodule.center_lps)._asdict()
    size = f"{axes.long_mm:.1f} x {axes.short_mm:.1f} mm, {axes.plane}" if axes else ""
    place = ", ".join(f"{name} {number}" for name, number in numbers.items() if number is not None)
    lines = [result.label, "; ".join(filter(None, [size, place])), "Research software, not a medical device"]

    sheet = Image.new("RGB", (_PIXELS, _PIXELS + (len(lines) + 1) * _LINE_PIXELS))
    sheet.paste(key_image(scan, result.nodule.center_lps, axes, field_mm=field_mm, pixels=_PIXELS))
    for index, line in enumerate(lines):
        position = (8, _PIXELS + (index + 0.5) * _LINE_PIXELS)
        ImageDraw.Draw(sheet).text(position, line, "white", ImageFont.load_default(16))
    return sheet
