"""Analyses the nodule at a point in a scan, or every nodule that a search finds there."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import softmax

from ..base.geometry import Point, as_point, grid_to_lps
from ..finding import Finding, FoundNodule, Suspicion
from ..imaging.fingerprints import MAX_SLICE_MM, holds_any
from ..imaging.gaps import withhold_size_across_gaps
from ..imaging.scan import LobeMap, Scan
from ..model.feature_names import LOG_LONG, PRESENCE
from ..model.heads import Heads
from ..model.networks.runner import Runner
from ..model.weights import BUNDLED, EarlierFormatError, damaged, load_weights
from ..nodule_type import TYPES, NoduleType
from .cautions import cautions, left_out_vessels
from .detection import Detector
from .examination import Examination, examine, require_conventions
from .location import with_location
from .lungs import Lungs, find_lungs
from .merging import merge_marks
from .presence import NEAR_MISS, central_handicap, is_bulky_mass, is_near_miss

_SHOWN_FISSURE_HU = 15.0
_SEARCH_PERCENT = 70  # of the progress of `find`; the rest is the analysis of the marks


class Analyzer:
    """Analyses nodules with one set of weights. They are loaded once, and `analyze` is then quick on any scan.

    `weights` defaults to the bundled ones. `device` is "cpu" or "cuda"; by default, CUDA where it works.
    """

    def __init__(self, weights: Path | str | None = None, device: str | None = None) -> None:
        self.runner, self._examine = _opened(Path(weights or BUNDLED), device)
        require_conventions(self.runner.weights)
        self._device = device
        self._detector: Detector | None = None
        self._lungs: WeakKeyDictionary[Scan, Lungs | None] = WeakKeyDictionary()
        self._recognised: WeakKeyDictionary[Scan, bool] = WeakKeyDictionary()
        self._detector_lock, self._lungs_lock = threading.Lock(), threading.Lock()
        try:
            self.analyze(_ball_scan(), (0, 0, 0))  # so that the first real click does not pay for setting up kernels
        except (LookupError, ValueError, ArithmeticError) as error:  # such as a head whose network is missing
            raise damaged(self.runner.weights.path, f"a trial failed with {error!r}") from error

    @property
    def device_name(self) -> str:
        return self.runner.device_name

    @property
    def weights_id(self) -> str:
        return self.runner.weights.id

    @property
    def detector(self) -> Detector:
        """The bundled detector. It is loaded on first use, so that a click does not wait for it."""
        with self._detector_lock:
            if self._detector is None:
                self._detector = Detector(device=self._device)
            return self._detector

    @property
    def detector_id(self) -> str:
        return self.detector.weights_id

    def trained_on(self, scan: Scan, *patient_ids: str | None) -> bool | None:
        """Tell from its voxels whether the weights were trained on this scan, or on a part of it. None means unknown.

        If nothing is recognised, it is unknown for a crop, for thick slices and for weights with an incomplete record.
        Weights of formats 1 to 3 recognise only `patient_ids`. Another scan of a training patient is not recognised.
        """
        record = self.runner.weights.training
        if scan not in self._recognised:
            self._recognised[scan] = holds_any(scan, record.fingerprints)
        if self._recognised[scan] or any(map(record.names, filter(None, patient_ids))):
            return True
        return False if record.is_complete and scan.slice_mm <= MAX_SLICE_MM and self.lungs(scan) else None

    def lungs(self, scan: Scan) -> Lungs | None:
        """Return a scan's lungs, or None for a crop. They are found once for each Scan object, in any thread."""
        with self._lungs_lock:
            if scan not in self._lungs:
                self._lungs[scan] = find_lungs(scan)
            return self._lungs[scan]

    def analyze(self, scan: Scan, point_lps: Iterable[float], lobe_map: LobeMap | None = None) -> Finding:
        """Find the nodule at a point in LPS millimetres, and estimate its type, outline, size, score and lobe.

        Where there is no nodule, the finding says so. Where `lobe_map` has an answer, it outranks the estimated lobe.
        Raises InputError for a point outside the scan.
        """
        click_lps = as_point(point_lps)
        scan.require_inside(click_lps)
        finding = self.conclude(scan, click_lps, self.examine(scan, click_lps))
        finding = with_location(finding, scan, self.lungs(scan), lobe_map)
        series_number, image_number = scan.series_and_image_number(finding.center_lps)
        finding = replace(finding, series_number=series_number, image_number=image_number)
        return withhold_size_across_gaps(finding, scan.gaps)

    def find(
        self,
        scan: Scan,
        min_detection: float | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        lobe_map: LobeMap | None = None,
    ) -> list[FoundNodule]:
        """Search a scan for nodules and analyse each. Return one mark for each lesion, best detection first.

        `min_detection` is from 0 to 1, and defaults to the detector's own threshold. `progress` is called with the
        percentage done and 100, and may raise to cancel.
        """
        progress(0, 100)
        marks = self.detector.detect(
            scan, self.lungs(scan), min_detection, lambda done, total: progress(_SEARCH_PERCENT * done // total, 100)
        )
        found = []
        for done, mark in enumerate(marks):
            progress(_SEARCH_PERCENT + (100 - _SEARCH_PERCENT) * done // len(marks), 100)
            found.append(FoundNodule(self.analyze(scan, mark.point_lps, lobe_map), mark.detection))
        progress(100, 100)
        return merge_marks(found)

    def examine(self, scan: Scan, click_lps: Point) -> Examination:
        """Do the half of `analyze` that reads the voxels."""
        return self._examine(scan, click_lps, self.runner)

    def conclude(self, scan: Scan, click_lps: Point, examination: Examination, heads: Heads | None = None) -> Finding:
        """Apply the weights' heads, or others, to an examination. Training needs both halves of `analyze`."""
        weights = self.runner.weights
        heads = heads or weights.heads
        type_head = heads.type if examination.size and heads.type else heads.type_from_triplets
        rotations = softmax(type_head(examination.features), 1)
        is_nodule = self._is_nodule(scan, examination, heads)
        notes = cautions(scan, examination.center_lps, examination.size if is_nodule else None)
        if not weights.has_densenet:
            notes.append("These weights only type: they neither outline a nodule nor check that there is one.")
        elif is_nodule and examination.size is None:
            notes.append("No outline was found, so there is no size. The type is for the clicked point.")
        elif is_nodule and examination.doubt:
            notes.append(examination.doubt)
        elif not is_nodule and is_near_miss(examination.features):
            notes.append(NEAR_MISS)
        if is_nodule and TYPES[rotations.mean(0).argmax()] is NoduleType.PART_SOLID:
            notes += left_out_vessels(scan, examination.outline, examination.size)
        fissure = examination.fissure
        is_fissure_shown = fissure is not None and fissure.contrast_hu >= _SHOWN_FISSURE_HU
        return Finding(
            click_lps=click_lps,
            center_lps=examination.center_lps,
            is_nodule=is_nodule,
            probabilities=dict(zip(TYPES, rotations.mean(0).tolist())),
            rotation_probabilities=tuple(map(tuple, rotations.tolist())),
            view_spec=examination.view_spec,
            weights_id=weights.id,
            size=examination.size,
            suspicion=_suspicion(examination, heads),
            fissure_normal_lps=fissure.normal_lps if fissure and is_fissure_shown else None,
            cautions=tuple(notes),
            outline=examination.outline,
            ratings=examination.ratings,
        )

    def _is_nodule(self, scan: Scan, examination: Examination, heads: Heads) -> bool:
        features, size, outline = examination.features, examination.size, examination.outline
        if heads.presence is None:
            return True
        if size is None or outline is None:
            return examination.is_nodule_without_outline
        logit = float(heads.presence(features).mean())
        if PRESENCE not in heads.presence.weights:  # earlier weights, whose head is the whole answer
            return logit > 0
        lungs = self.lungs(scan)
        is_likely = logit > central_handicap(examination.center_lps, size, lungs)
        return is_likely or is_bulky_mass(features, size, outline, lungs)


def _suspicion(examination: Examination, heads: Heads) -> Suspicion | None:
    if heads.suspicion is None or examination.size is None:
        return None
    (size_weight,) = heads.suspicion.weights[LOG_LONG]
    logit = float(heads.suspicion(examination.features).mean())
    return Suspicion(logit - size_weight * math.log(examination.size.long_mm), size_weight, heads.suspicion_name)


def _opened(path: Path, device: str | None) -> tuple[Runner, Callable[[Scan, Point, Any], Examination]]:
    """Return the runner of a weights file, and the function that examines a click with it."""
    try:
        return Runner(load_weights(path), device), examine
    except EarlierFormatError:
        from .earlier_weights import EarlierRunner, examine_as_before, load_earlier_weights

        return EarlierRunner(load_earlier_weights(path), device), examine_as_before


def _ball_scan() -> Scan:
    """Make a small scan of an 8 mm ball in lung, at the origin."""
    distance_mm = np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0)
    return Scan(np.interp(distance_mm, (3, 5), (0, -850)), grid_to_lps((-10, -10, -10), 1.0))
