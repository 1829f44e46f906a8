"""A scan and a point in, a finding out."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from .cautions import cautions
from .errors import InputError
from .examination import Examination, examine
from .finding import Finding, Suspicion
from .geometry import Point, as_point, grid_to_lps
from .model.heads import SIZE_EVIDENCE
from .model.runner import Runner
from .model.weights import BUNDLED, load_weights, patient_key
from .nodule_type import TYPES
from .scan import Scan

_SHOWN_FISSURE_HU = 15.0


class Analyzer:
    """Loads the weights once; `analyze` is then quick, whatever the size of the scan.

    `weights` defaults to the bundled ones. `device` is "cpu" or "cuda"; by default, CUDA where it works.
    """

    def __init__(self, weights: Path | str | None = None, device: str | None = None) -> None:
        self.runner = Runner(load_weights(Path(weights or BUNDLED)), device)
        try:
            self.analyze(_ball_scan(), (0, 0, 0))  # so that the first real click does not pay for setting up kernels
        except KeyError as error:
            raise InputError(f"The weights {weights} use {error}, from a newer NoduleTypeClassifier.") from None

    @property
    def device_name(self) -> str:
        return self.runner.device_name

    @property
    def weights_id(self) -> str:
        return self.runner.weights.id

    def trained_on(self, patient: str) -> bool:
        """Whether this ID was in the `patient` column of the weights' training list."""
        return patient_key(patient) in self.runner.weights.patients

    def analyze(self, scan: Scan, point_lps: Iterable[float]) -> Finding:
        """Raises InputError for a point outside the scan."""
        click_lps = as_point(point_lps)
        scan.require_inside(click_lps)
        return self.conclude(scan, click_lps, examine(scan, click_lps, self.runner))

    def conclude(self, scan: Scan, click_lps: Point, seen: Examination) -> Finding:
        """The second half of `analyze`, for training, which also wants the examination."""
        weights = self.runner.weights
        if seen.size:
            seen = replace(seen, evidence=weights.heads.extended(seen.evidence))
        type_head = weights.heads.type if seen.size and weights.heads.type else weights.heads.type_from_triplets
        rotations = softmax(type_head(seen.evidence), 1)
        is_nodule = self._is_nodule(seen)
        notes = cautions(scan, seen.center_lps, seen.size if is_nodule else None)
        if weights.densenet is None:
            notes.append("These weights only type: they neither outline a nodule nor check that there is one.")
        elif is_nodule and seen.size is None:
            notes.append("No outline was found, so there is no size. The type is for the clicked point.")
        fissure = seen.sheet if seen.sheet and seen.sheet.contrast_hu >= _SHOWN_FISSURE_HU else None
        return Finding(
            click_lps=click_lps,
            center_lps=seen.center_lps,
            is_nodule=is_nodule,
            probabilities=dict(zip(TYPES, rotations.mean(0).tolist())),
            rotation_probabilities=tuple(map(tuple, rotations.tolist())),
            view_spec=weights.triplets.view_spec,
            weights_id=weights.id,
            size=seen.size,
            suspicion=self._suspicion(seen),
            fissure_normal_lps=fissure.normal_lps if fissure else None,
            cautions=tuple(notes),
            outline=seen.outline,
        )

    def _is_nodule(self, seen: Examination) -> bool:
        head = self.runner.weights.heads.presence
        if head is None:
            return True
        if seen.size is None:
            return bool(seen.evidence["densenet.presence_at_center"] > 0)
        return bool(head(seen.evidence).mean() > 0)

    def _suspicion(self, seen: Examination) -> Suspicion | None:
        heads = self.runner.weights.heads
        if heads.suspicion is None or seen.size is None:
            return None
        (size_weight,) = heads.suspicion.weights[SIZE_EVIDENCE]
        image_logit = float(heads.suspicion(seen.evidence).mean()) - size_weight * math.log(seen.size.long_mm)
        return Suspicion(image_logit, size_weight, heads.suspicion_name)


def _ball_scan() -> Scan:
    """An 8 mm ball in lung, at the origin."""
    distance_mm = np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0)
    return Scan(np.interp(distance_mm, (3, 5), (0, -850)), grid_to_lps((-10, -10, -10), 1.0))
