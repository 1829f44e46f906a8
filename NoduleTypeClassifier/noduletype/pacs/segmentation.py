"""The outlines as a DICOM Segmentation on the scan's own slices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import highdicom as hd
import numpy as np
from highdicom.color import CIELabColor
from pydicom import Dataset
from pydicom.sr.codedict import codes

from .. import __version__
from ..base.geometry import apply, corners
from ..finding import Outline
from ..imaging.reslice import resample_mask
from . import concepts
from .results import NoduleResult
from .source_images import SourceImage, SourceSeries, new_series, new_uid

_SERIES_NUMBER = 9002
_MAX_SEGMENTS = 255  # of one object, so that its labels fit a byte
_ORANGE_LAB = (66, 47, 74)  # without a colour, viewers draw segments grey


@dataclass(frozen=True, eq=False)
class DrawnSegment:
    """A nodule's outline within one of the new objects."""

    segmentation: Dataset
    number: int
    images: list[SourceImage]


_Pixels = dict[SourceImage, np.ndarray]  # for each slice, the flat indices of an outline's pixels


def segment_nodules(results: list[NoduleResult], series: SourceSeries) -> dict[NoduleResult, DrawnSegment]:
    """Draw each outline. They share one object, but for one that overlaps another, which goes into the next."""
    layers: list[dict[NoduleResult, _Pixels]] = []
    for result in results:
        if result.nodule.review.size and result.nodule.outline.mask_kji.any():
            pixels = _on_slices(result.nodule.outline, series)
            layer = next((layer for layer in layers if _has_room(layer, pixels)), None)
            if layer is None:
                layers.append(layer := {})
            layer[result] = pixels

    drawn = {}
    shared = new_series(_SERIES_NUMBER, "Lung nodule outlines (research)")
    for instance_number, layer in enumerate(layers, 1):
        segmentation = _segmentation(layer, series, instance_number, shared)
        for number, (result, pixels) in enumerate(layer.items(), 1):
            drawn[result] = DrawnSegment(segmentation, number, list(pixels))
    return drawn


def _on_slices(outline: Outline, series: SourceSeries) -> _Pixels:
    """Find the pixels whose centres lie in an outline. One that falls between two slices gets the nearest pixel."""
    box_lps = corners(outline.ijk_to_lps, outline.mask_kji.shape)
    margin_mm = np.linalg.norm(outline.ijk_to_lps[:3, :3], axis=0).sum()
    depths_mm = box_lps @ series.normal_lps
    in_reach = (series.positions_mm > depths_mm.min() - margin_mm) & (series.positions_mm < depths_mm.max() + margin_mm)
    pixels = {}
    for image in (series.images[index] for index in np.flatnonzero(in_reach)):
        box_ij = apply(np.linalg.inv(image.grid_to_lps()), box_lps)[:, :2]
        margin_ij = margin_mm / np.linalg.norm(image.slice.steps_lps, axis=1)
        last_ij = np.array(image.slice.shape[::-1]) - 1
        low = np.clip(np.floor(box_ij.min(0) - margin_ij), 0, last_ij).astype(int)
        high = np.clip(np.ceil(box_ij.max(0) + margin_ij), 0, last_ij).astype(int)
        shape_kji = (1, *(high - low + 1)[::-1])
        rows, columns = np.nonzero(
            resample_mask(outline.mask_kji, outline.ijk_to_lps, image.grid_to_lps(low), shape_kji)[0] >= 0.5
        )
        if rows.size:
            pixels[image] = np.ravel_multi_index((rows + low[1], columns + low[0]), image.slice.shape)
    if not pixels:
        center_lps = apply(outline.ijk_to_lps, np.argwhere(outline.mask_kji).mean(0)[::-1])
        image = series.nearest(tuple(center_lps))
        i, j, _ = np.rint(apply(np.linalg.inv(image.grid_to_lps()), center_lps)).astype(int)
        pixels[image] = np.ravel_multi_index(([j], [i]), image.slice.shape, mode="clip")
    return pixels


def _has_room(layer: dict[NoduleResult, _Pixels], pixels: _Pixels) -> bool:
    shared = ((other[image], pixels[image]) for other in layer.values() for image in other.keys() & pixels.keys())
    return len(layer) < _MAX_SEGMENTS and not any(np.isin(*pair).any() for pair in shared)


def _segmentation(
    layer: dict[NoduleResult, _Pixels], series: SourceSeries, instance_number: int, shared: dict
) -> Dataset:
    used = {image for pixels in layer.values() for image in pixels}
    images = [image for image in series.images if image in used]
    labels = np.zeros((len(images), *images[0].slice.shape), np.uint8)
    planes = dict(zip(images, labels))
    for number, pixels in enumerate(layer.values(), 1):
        for image, indices in pixels.items():
            planes[image].flat[indices] = number

    # highdicom takes either single frames, or all frames of one file whose geometry is shared. Plain slices that
    # stand in for the images serve for every source alike.
    stand_ins = [series.plain_slice(image) for image in images]
    with _numpy_1_names():
        segmentation = hd.seg.Segmentation(
            stand_ins,
            labels,
            hd.seg.SegmentationTypeValues.BINARY,
            [_description(number, result) for number, result in enumerate(layer, 1)],
            sop_instance_uid=new_uid(),
            instance_number=instance_number,
            device_serial_number="none",
            content_label="LUNG_NODULES",
            content_description="Research software, not a medical device",
            **shared,
        )
    _refer_to(segmentation, {header.SOPInstanceUID: image for header, image in zip(stand_ins, images)})
    return segmentation


def _description(number: int, result: NoduleResult) -> hd.seg.SegmentDescription:
    nodule, algorithms = result.nodule, hd.seg.SegmentAlgorithmTypeValues
    algorithm_type, algorithm = algorithms.MANUAL, None
    if result.weights_id:
        algorithm_type = algorithms.SEMIAUTOMATIC if nodule.reader_outline else algorithms.AUTOMATIC
        algorithm = hd.AlgorithmIdentificationSequence(
            concepts.PRODUCT, codes.DCM.ArtificialIntelligence, __version__, parameters={"weights": result.weights_id}
        )
    description = hd.seg.SegmentDescription(
        number,
        result.label,
        concepts.FINDING_CATEGORY,
        result.finding,
        algorithm_type,
        algorithm,
        tracking_uid=nodule.tracking_uid,
        tracking_id=result.name,
        anatomic_regions=[result.site],
    )
    if result.laterality:
        modifier = hd.sr.CodedConcept.from_code(result.laterality)
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [modifier]
    description.RecommendedDisplayCIELabValue = list(CIELabColor(*_ORANGE_LAB).value)
    return description


def _refer_to(segmentation: Dataset, images: dict[str, SourceImage]) -> None:
    """Replace the references to stand-ins, by whose UIDs `images` is keyed, with references to the images."""

    def references(images: list[SourceImage]) -> list[Dataset]:
        items = {image.instance_uid: Dataset() for image in images}
        for image in images:
            items[image.instance_uid].ReferencedSOPClassUID = image.class_uid
            items[image.instance_uid].ReferencedSOPInstanceUID = image.instance_uid
        return list(items.values())

    segmentation.SourceImageSequence = references(list(images.values()))
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = references(list(images.values()))
    for frame in segmentation.PerFrameFunctionalGroupsSequence:
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        if image := images.get(source.ReferencedSOPInstanceUID):  # frames on one slice may share the item
            source.update(references([image])[0])
            if image.frame_number:
                source.ReferencedFrameNumber = image.frame_number


@contextmanager
def _numpy_1_names() -> Iterator[None]:
    """Let highdicom 0.22, the last for pydicom 2, run on numpy 2. Slicer 5.10 has that pair."""
    is_needed = hd.__version__.startswith("0.22.") and not hasattr(np, "float_")
    if is_needed:
        vars(np)["float_"] = np.float64
    try:
        yield
    finally:
        if is_needed:
            del vars(np)["float_"]
