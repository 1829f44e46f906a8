"""The pictures of a page. Importing this needs Pillow, which the text does without."""

from __future__ import annotations

from collections.abc import Mapping

from ..analysis.lungs import find_lungs
from ..base.geometry import Point
from ..base.page import Html, figure
from ..case import Match, Sighting
from ..finding import AXIAL
from ..guidelines.sizes import TENTH, mean_diameter
from ..imaging import pictures
from ..imaging.scan import Scan
from ..imaging.views import views_of
from .lung_map import MapMark, lung_map
from .reported_nodule import ReportedNodule
from .summary import ScanSummary

_PIXELS = 240
_LEAST_FIELD_MM = 60.0
_MOST_EARLIER_PICTURES = 3
_MATCH_REMARKS = {Match.NEW: "not there", Match.UNSURE: "uncertain match"}


def map_figure(summary: ScanSummary, scan: Scan) -> Html | None:
    """Draw the map of the lungs. Returns None for a crop, or a scan in which no lungs are found."""
    lungs = find_lungs(scan)
    if lungs is None:
        return None
    marks = []
    for entry in summary.entries:
        if center_lps := entry.center_lps:
            is_deciding = summary.advice is not None and entry is summary.deciding[0]
            css_class = "gone" if not entry.is_present else "deciding" if is_deciding else None
            marks.append(MapMark(entry.name.removeprefix("Nodule "), center_lps, float(entry.mean_mm or 0), css_class))
    return lung_map(lungs, marks)


def key_figures(entry: ReportedNodule, scan: Scan) -> list[Html]:
    """Draw the nodule in two windows, and the views that the model saw."""
    review, finding = entry.review, entry.review.finding
    if finding is None or not entry.is_present:
        return []
    axes = review.size.guideline_axes if review.size and not review.has_own_axes else None
    field_mm = _field_mm(entry)
    lung = pictures.key_image(scan, finding.center_lps, axes, field_mm=field_mm, pixels=_PIXELS)
    soft = pictures.key_image(
        scan, finding.center_lps, field_mm=field_mm, pixels=_PIXELS, window=pictures.MEDIASTINAL_WINDOW
    )
    views = pictures.mosaic(views_of(scan, finding)[0], finding.view_spec.scales_mm, pixels=_PIXELS // 3)
    return [
        figure(pictures.data_uri(lung), f"{(axes.plane if axes else AXIAL).capitalize()}, lung window."),
        figure(pictures.data_uri(soft), "Axial, mediastinal."),
        figure(pictures.data_uri(views), "The model's views."),
    ]


def then_and_now(entry: ReportedNodule, scan: Scan, earlier_scans: Mapping[str, Scan], today: str) -> list[Html]:
    """Draw the nodule's place on the earlier scans and on this one, at one scale. `today` names this one."""
    sightings = [each for each in _sightings(entry) if each.scan_id in earlier_scans]
    if entry.center_lps is None or not sightings:
        return []
    if len(sightings) > _MOST_EARLIER_PICTURES:
        sightings = [sightings[0], *sightings[1 - _MOST_EARLIER_PICTURES :]]

    def pictured(source: Scan, point_lps: Point, caption: str) -> Html:
        picture = pictures.key_image(source, point_lps, field_mm=_field_mm(entry), pixels=_PIXELS, ticks=True)
        return figure(pictures.data_uri(picture), caption)

    remark = "not seen" if not entry.is_present else f"{entry.mean_mm} mm" if entry.mean_mm else "not measured"
    then = (pictured(earlier_scans[each.scan_id], each.point_lps, _earlier_caption(each)) for each in sightings)
    return [*then, pictured(scan, entry.center_lps, f"{today}: {remark}.")]


def _sightings(entry: ReportedNodule) -> tuple[Sighting, ...]:
    return entry.review.comparison.sightings if entry.review.comparison else ()


def _earlier_caption(sighting: Sighting) -> str:
    name = f"Then, {sighting.date}" if sighting.date else f"{sighting.days} days earlier" if sighting.days else "Then"
    size = sighting.measurement
    measured = f"{mean_diameter(size.long_mm, size.short_mm, TENTH).value} mm" if size and size.long_mm else ""
    remark = _MATCH_REMARKS.get(sighting.match, measured)
    return f"{name}: {remark}." if remark else f"{name}."


def _field_mm(entry: ReportedNodule) -> float:
    """Choose a width that holds the nodule on every scan."""
    lengths_mm = [entry.facts.long_mm, *(each.measurement.long_mm for each in _sightings(entry) if each.measurement)]
    return max(_LEAST_FIELD_MM, 1.5 * max(length_mm or 0 for length_mm in lengths_mm))
