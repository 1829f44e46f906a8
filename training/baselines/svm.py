"""The classical baselines of Ciompi et al. 2017: a linear SVM on a patch's pixels, or on its K-means features."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from noduletype.base.geometry import AIR_HU, Point, as_point, plane_axes, published_rotation
from noduletype.errors import InputError
from noduletype.imaging.pictures import Window, to_gray
from noduletype.imaging.scan import Cube, Scan
from noduletype.imaging.views import cut_planes
from noduletype.nodule_type import TYPES

from ..data.example import CUBE_HALF_MM, Example
from ..networks.specification import published_views
from .published import FLIPS, SHIFT_SIGMA_MM, SHIFTS, balanced_triplets

METHODS = ("svm-intensity", "svm-kmeans")
DEFAULT_SAMPLES = 12_000
CENTROIDS = 1600

_VIEWS = published_views(scale_count=1)
_WINDOW = Window(-400, 1600)
_FIELD_PIXELS = 12
_FIELD_STEP = 2  # a quarter of the cost of every field
_FIELDS_PER_CENTROID = 60
# Coates, Lee and Ng's constants, for grey levels from 0 to 255.
_CONTRAST_FLOOR, _WHITENING_FLOOR, _COST_OF_MEAN_LOSS = 10.0, 0.1, 100.0
_SVM_PASSES = 100


class SvmBaseline:
    """An SVM, trained when it is made on `samples` patches from the published balanced and augmented set."""

    def __init__(
        self, method: str, examples: Sequence[Example], samples: int | None, seed: int, centroids: int = CENTROIDS
    ) -> None:
        rng = np.random.default_rng(seed)
        self.samples = samples or DEFAULT_SAMPLES
        patches, types = _training_patches(examples, self.samples, rng)
        if len(set(types)) < 2:
            raise InputError("An SVM needs samples of at least two types.")
        self._features = KMeansFeatures(patches, centroids, rng) if method == "svm-kmeans" else _pixels
        svm = LinearSVC(C=_COST_OF_MEAN_LOSS / self.samples, dual=True, max_iter=_SVM_PASSES, random_state=seed)
        self._classifier = make_pipeline(StandardScaler(copy=False), OneVsOneClassifier(svm))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the passes are capped on purpose
            self._classifier.fit(self._features(patches), types)

    def votes(self, scan: Scan, point_lps: Point) -> np.ndarray:
        """Classify 30 patches, and return each type's share of their votes, in the order of TYPES."""
        patches = _patches(scan.cube(point_lps, CUBE_HALF_MM), point_lps, _VIEWS.rotations())
        return np.bincount(self._classifier.predict(self._features(patches)), minlength=len(TYPES)) / len(patches)


class KMeansFeatures:
    """The features of Coates, Lee and Ng 2011: how near each small field is to each centroid, summed by quadrant."""

    def __init__(self, patches: np.ndarray, centroids: int, rng: np.random.Generator) -> None:
        windows = _windows(patches)
        fields = _normalised(
            windows[tuple(rng.integers(windows.shape[:3], size=(centroids * _FIELDS_PER_CENTROID, 3)).T)]
        )
        self._mean = fields.mean(0)
        variances, directions = np.linalg.eigh(np.cov(fields.T))
        self._whitening = (directions / np.sqrt(variances + _WHITENING_FLOOR) @ directions.T).astype(np.float32)
        kmeans = MiniBatchKMeans(
            centroids, init="random", n_init=1, max_iter=10, batch_size=4096, random_state=int(rng.integers(2**31))
        )
        self._centroids = kmeans.fit(self._whitened(fields)).cluster_centers_

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """Compute four features per centroid for each patch."""
        windows = _windows(patches)
        later = np.indices(windows.shape[1:3]).reshape(2, -1) >= windows.shape[1] / 2
        quadrants = (2 * later[0] + later[1] == np.arange(4)[:, None]).astype(np.float32)
        features = np.empty((len(patches), 4, len(self._centroids)), np.float32)
        for pooled, fields in zip(features, windows):
            pooled[:] = quadrants @ self._triangle(self._whitened(_normalised(fields)))
        return features.reshape(len(patches), -1)

    def _whitened(self, fields: np.ndarray) -> np.ndarray:
        return (fields - self._mean) @ self._whitening

    def _triangle(self, fields: np.ndarray) -> np.ndarray:
        """Return how much nearer each centroid is than the average one, or 0. It works in place, for speed."""
        distances = (-2 * fields) @ self._centroids.T
        distances += np.einsum("ni,ni->n", fields, fields)[:, None]
        distances += np.einsum("ni,ni->n", self._centroids, self._centroids)
        np.sqrt(np.abs(distances, out=distances), out=distances)
        np.subtract(distances.mean(1, keepdims=True), distances, out=distances)
        return np.maximum(distances, 0, out=distances)


def _pixels(patches: np.ndarray) -> np.ndarray:
    return patches.reshape(len(patches), -1).astype(np.float32)


def _windows(patches: np.ndarray) -> np.ndarray:
    """Return a view of the fields, with shape (patch, row, column, row in the field, column in the field)."""
    return sliding_window_view(patches, (_FIELD_PIXELS, _FIELD_PIXELS), (1, 2))[:, ::_FIELD_STEP, ::_FIELD_STEP]


def _normalised(windows: np.ndarray) -> np.ndarray:
    fields = windows.reshape(-1, _FIELD_PIXELS**2).astype(np.float32)
    return (fields - fields.mean(1, keepdims=True)) / np.sqrt(fields.var(1, keepdims=True) + _CONTRAST_FLOOR)


def _patches(cube: Cube, center_lps: Point, rotations: np.ndarray) -> np.ndarray:
    """Cut the grey levels of each triplet's first plane."""
    axes_lps = plane_axes(rotations)[:, 0]
    hu = cut_planes(cube, center_lps, axes_lps, _VIEWS.scales_mm[0], _VIEWS.pixels, cubic=_VIEWS.cubic)
    return to_gray(np.where(_VIEWS.blank()[0], AIR_HU, hu), _WINDOW)


def _training_patches(
    examples: Sequence[Example], samples: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[int]]:
    triplets = balanced_triplets(examples)
    patches, types = [], []
    for index in np.resize(rng.permutation(len(triplets)), samples):
        example, n, count = triplets[index]
        shift_mm = rng.normal(0, SHIFT_SIGMA_MM, 3)
        if rng.integers(SHIFTS) == 0:
            shift_mm = np.zeros(3)
        cube, center_lps = Cube(example.hu_kji, example.origin_lps), as_point(shift_mm + example.center_lps)
        patch = _patches(cube, center_lps, published_rotation(n, count)[None])[0]
        patches.append(np.flip(patch, FLIPS[rng.integers(len(FLIPS))]))
        types.append(example.type_index)
    return np.stack(patches), types
