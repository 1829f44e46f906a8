"""The results as a DICOM measurement report, after template TID 1500."""

from __future__ import annotations

import uuid
from typing import Any

import highdicom as hd
import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from .. import __version__
from ..case import Origin, ScanRecord, ValueSource
from ..finding import AXIAL
from ..guidelines import INPUTS
from ..guidelines.appearance import attenuation, spiculation
from . import concepts
from .results import NoduleResult, ScanResult
from .segmentation import DrawnSegment
from .source_images import SourceSeries, new_series, new_uid

_SERIES_NUMBER = 9001
_DEVICE_UID = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, concepts.PRODUCT).int}"  # the software, not one installation
_CONTAINS = sr.RelationshipTypeValues.CONTAINS


def measurement_report(
    record: ScanRecord,
    whole: ScanResult,
    results: list[NoduleResult],
    segments: dict[NoduleResult, DrawnSegment],
    series: SourceSeries,
) -> Dataset:
    """Make the report: a group for each nodule, and then what is said of the scan as a whole."""
    device = sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=concepts.PRODUCT)
    groups = [_nodule_group(record, result, segments.get(result), series) for result in results]
    (content,) = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        concepts.PROCEDURE,
        groups or [_group_without_nodules(series)],
    )
    evaluations = sr.ContainerContentItem(
        concepts.EVALUATIONS, is_content_continuous=False, relationship_type=_CONTAINS
    )
    evaluations.ContentSequence = sr.ContentSequence(
        [
            *(item for evaluation in _lung_rads(whole.category) for item in evaluation),
            *_inputs(record.typed_facts),
            _text(codes.DCM.Summary, whole.text.replace("\n", "\r\n")),
        ]
    )
    content.ContentSequence.append(evaluations)

    images = {image.instance_uid: image for image in series.images}.values()
    segmentations = {segment.segmentation.SOPInstanceUID: segment.segmentation for segment in segments.values()}
    return sr.Comprehensive3DSR(
        [*map(series.header_of, images), *segmentations.values()],
        content,
        sop_instance_uid=new_uid(),
        instance_number=1,
        is_complete=not whole.is_draft,
        is_final=whole.is_final,
        record_evidence=False,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(concepts.OWN_SCHEME, concepts.PRODUCT)],
        **new_series(_SERIES_NUMBER, "Lung nodule measurements (research)"),
    )


def _nodule_group(record: ScanRecord, result: NoduleResult, segment: DrawnSegment | None, series: SourceSeries) -> Any:
    nodule = result.nodule
    described: dict[str, Any] = {
        "tracking_identifier": sr.TrackingIdentifier(nodule.tracking_uid, result.name),
        "finding_category": concepts.FINDING_CATEGORY,
        "finding_type": result.finding,
        "finding_sites": [sr.FindingSite(result.site, result.laterality)],
        "algorithm_id": _algorithm(record, result),
        "measurements": _measurements(result),
        "qualitative_evaluations": _evaluations(result),
    }
    group: Any
    if segment:
        frames: dict[tuple[str, str], list[int]] = {}
        for image in segment.images:
            frames.setdefault((image.class_uid, image.instance_uid), []).extend(image.frame_numbers or ())
        outline = sr.ReferencedSegment(
            segment.segmentation.SOPClassUID,
            segment.segmentation.SOPInstanceUID,
            segment.number,
            source_images=[sr.SourceImageForSegmentation(*uids, numbers or None) for uids, numbers in frames.items()],
        )
        group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=outline, **described)
    else:
        image = series.nearest(nodule.center_lps)
        source = sr.SourceImageForMeasurementGroup(image.class_uid, image.instance_uid, image.frame_numbers)
        group = sr.MeasurementsAndQualitativeEvaluations(source_images=[source], **described)

    point = sr.Scoord3DContentItem(
        concepts.MARKED_POINT,
        sr.GraphicTypeValues3D.POINT,
        np.array([nodule.place.click_lps]),
        series.frame_of_reference_uid,
        relationship_type=_CONTAINS,
    )
    typed = {name: value for name, value in nodule.review.typed.items() if name not in concepts.SIZES}
    group[0].ContentSequence.extend([point, *_inputs({**vars(result.assessment.facts.earlier), **typed})])
    if comparison := nodule.review.comparison_text:
        group[0].ContentSequence.append(_text(codes.DCM.Comment, comparison))
    return group


def _group_without_nodules(series: SourceSeries) -> sr.MeasurementsAndQualitativeEvaluations:
    image = series.images[len(series.images) // 2]
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(new_uid(), "Lungs"),
        finding_type=concepts.NO_NODULE,
        finding_sites=[sr.FindingSite(concepts.LUNG)],
        source_images=[sr.SourceImageForMeasurementGroup(image.class_uid, image.instance_uid, image.frame_numbers)],
    )


def _algorithm(record: ScanRecord, result: NoduleResult) -> sr.AlgorithmIdentification | None:
    if result.weights_id is None:
        return None
    models = [f"weights={result.weights_id}"]
    if record.search and result.nodule.origin is Origin.FOUND:
        models.append(f"detector={record.search.detector_id}")
    return sr.AlgorithmIdentification(concepts.PRODUCT, __version__, models)


def _measurements(result: NoduleResult) -> list[sr.Measurement]:
    values, sources = result.nodule.review.values, result.nodule.value_sources
    measurements = []
    for name, (concept, unit) in concepts.SIZES.items():
        if name in values:
            method = concepts.BY_HAND if sources[name] is ValueSource.READER else None
            measurements.append(sr.Measurement(concept, round(float(values[name]), 2), unit, method=method))
    return measurements


def _evaluations(result: NoduleResult) -> list[sr.QualitativeEvaluation]:
    review, facts = result.nodule.review, result.assessment.facts.nodule
    pairs = [(concepts.STATUS, result.status)]
    if review.type:
        pairs.append((concepts.TYPE, concepts.TYPES[review.type]))
        pairs.append((concepts.ATTENUATION, concepts.ATTENUATIONS[attenuation(facts)]))
    if spiculation(facts):
        pairs.append((concepts.MARGIN, concepts.SPICULATED))
    if review.size:
        pairs.append((concepts.PLANE, concepts.PLANES[review.larger_plane or AXIAL]))
    return [*(sr.QualitativeEvaluation(*pair) for pair in pairs), *_lung_rads(result.category)]


def _lung_rads(category: str | None) -> list[sr.QualitativeEvaluation]:
    if category is None:
        return []
    values = [concepts.CATEGORIES[category.removesuffix("S")], *([concepts.S_MODIFIER] * category.endswith("S"))]
    return [sr.QualitativeEvaluation(concepts.LUNG_RADS, value) for value in values]


def _inputs(values: dict[str, Any]) -> list[sr.TextContentItem]:
    """Write the known ones among the guidelines' inputs, which have no standard codes."""
    known = {name: value for name, value in values.items() if value is not None}
    return [_text(concepts.INPUT_NAMES[name], INPUTS[name].show(value)) for name, value in known.items()]


def _text(name: Code, text: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, text, _CONTAINS)
