"""A small CT with three balls, and a stand-in for the network whose answers a test can dictate."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from noduletype.base.geometry import ViewSpec, apply, as_point, grid_to_lps, swap_ras_lps
from noduletype.finding import Finding, FoundNodule, Outline, Suspicion
from noduletype.imaging.measure import measure
from noduletype.imaging.scan import Scan
from noduletype.nodule_type import TYPES
from NoduleTypeClassifierLib.scene.model import ModelState
from NoduleTypeClassifierLib.scene.volumes import volumeFromScan

SMALL, MEDIUM, LARGE, LUNG = (-25.0, -20.0, -6.0), (22.0, -18.0, 0.0), (5.0, 22.0, 0.0), (-28.0, 20.0, 0.0)
DIAMETERS_MM = {SMALL: 5, MEDIUM: 9, LARGE: 18}
FROZEN = Path(__file__).resolve().parents[1] / "frozen"
SCORE_NAME = "Suspicion score"


@functools.cache
def balls():
    ijk_to_lps = np.diag([0.8, 0.8, 1.0, 1.0])
    ijk_to_lps[:3, 3] = -48, -48, -30
    lps = apply(ijk_to_lps, np.stack(np.mgrid[:60, :120, :120][::-1], -1))
    hu = np.random.default_rng(0).normal(-850, 25, lps.shape[:3])
    for center, diameter in DIAMETERS_MM.items():
        hu += 880 * np.clip(diameter / 2 - np.linalg.norm(lps - center, axis=-1) + 0.5, 0, 1)
    return Scan(hu.astype(np.int16), ijk_to_lps)


def add_balls(name="Balls"):
    return volumeFromScan(balls(), name)


def ras(point_lps, by=(0, 0, 0)):
    return swap_ras_lps(np.add(point_lps, by))


def odds(**given):
    """Probabilities by lower-case type name; the other types share what is left."""
    rest = (1 - sum(given.values())) / (len(TYPES) - len(given))
    return {kind: given.get(kind.name.lower(), rest) for kind in TYPES}


class ScriptedAnalyzer:
    """Outlines by threshold. `changes` replace a finding's fields, a search finds `marks`, `clicks` lists the calls."""

    device_name, weights_id, detector_id = "CPU", "scripted", "scripted"

    def __init__(self):
        self.clicks, self.changes = [], {}
        self.marks = {SMALL: 0.99, LUNG: 0.9, LARGE: 0.8, MEDIUM: 0.7}

    def lungs(self, scan):
        return None

    def find(self, scan, progress, lobe_map):
        progress(0, 1)
        return [FoundNodule(self.analyze(scan, point), detection) for point, detection in self.marks.items()]

    def analyze(self, scan, point_lps, lobe_map=None):
        self.clicks.append(point_lps)
        scan.require_inside(point_lps)
        grid = grid_to_lps(np.round(point_lps) - 18, 0.5)
        labels, _ = ndimage.label(scan.resample(grid, (73, 73, 73)) > -410)
        outline = Outline((labels == labels[36, 36, 36]) & (labels > 0), grid)
        size = measure(scan, outline)
        center = apply(grid, np.argwhere(outline.mask_kji).mean(0)[::-1]) if size else point_lps
        rotations = (tuple(odds(solid=0.7).values()), tuple(odds(spiculated=0.6).values()))
        spec = ViewSpec((10.0, 20.0, 40.0), 32, len(rotations), "published", False)
        finding = Finding(
            *(as_point(point_lps), as_point(center), size is not None, odds(solid=0.9), rotations, spec),
            *(self.weights_id, size, Suspicion(-5.0, 2.0, SCORE_NAME)),
            outline=outline if size else None,
        )
        return replace(finding, **self.changes)


def use(model, analyzer):
    """Give the logic's model an analyzer that is already loaded."""
    model.analyzer, model.state = analyzer, ModelState.READY
    return analyzer


def open_panel(desktop, analyzer):
    """The module's Classify tab, running on this analyzer."""
    import slicer

    desktop.load_module()
    use(slicer.util.getModuleWidget("NoduleTypeClassifier").logic.model, analyzer)
    return desktop.open_module().panel.classify


def mark(desktop, point_lps):
    desktop.press("N")
    desktop.click_at(ras(point_lps))
