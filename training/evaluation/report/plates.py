"""Draws nodules as Ciompi et al. 2017 do: triplets, a gallery by probability and a t-SNE map."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from sklearn.manifold import TSNE

from noduletype.base.geometry import Point, ViewSpec, plane_axes
from noduletype.evaluation.predictions import Predictions
from noduletype.evaluation.reference import Reference
from noduletype.imaging.pictures import TYPE_COLORS, mosaic, tile
from noduletype.imaging.scan import Cube
from noduletype.imaging.views import cut_planes, cut_triplets
from noduletype.nodule_type import TYPES, NoduleType

from ...data.splits import CROSS_VALIDATION
from ...run_folder import EMBEDDING

CUBE_HALF_MM = 25
GALLERY_COLUMNS = 10
PATCH_MM = 30.0
_UPRIGHT = ViewSpec((10.0, 20.0, 40.0), 64, 1, "published", cubic=True)
_MAP_SIZE, _MAP_PATCH_PIXELS = (1400, 1000), 44
_MOST_ON_MAP = 1000


class PlacedCube(NamedTuple):
    cube: Cube
    center_lps: Point  # of its nodule


class Exhibit(NamedTuple):
    picture: Image.Image
    id: str
    probability: float  # of its reference type
    answer: NoduleType


class EmbeddingMap(NamedTuple):
    picture: Image.Image
    nodule_count: int


def triplets(
    reference: Reference, cubes: Sequence[PlacedCube], answers: Predictions
) -> Iterator[tuple[NoduleType, str, Image.Image]]:
    """Draw, for each type, the nodule with the highest probability of it."""
    for kind, ranked in _ranked(reference, answers):
        cube, center_lps = cubes[ranked.nodules[0]]
        views = cut_triplets(cube, center_lps, _UPRIGHT)[0]
        yield kind, reference.labels[ranked.nodules[0]].id, mosaic(views, _UPRIGHT.scales_mm, 104)


def gallery(
    reference: Reference, cubes: Sequence[PlacedCube], answers: Predictions
) -> Iterator[tuple[NoduleType, list[Exhibit]]]:
    """Draw, for each reference type, nodules at even steps from the most probable to the least."""
    for kind, ranked in _ranked(reference, answers):
        shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, GALLERY_COLUMNS).round().astype(int))]
        exhibits = [
            Exhibit(
                _patch(cubes[nodule], 96), reference.labels[nodule].id, odds[TYPES.index(kind)], TYPES[odds.argmax()]
            )
            for nodule, odds in zip(shown.nodules, shown.probabilities)
        ]
        yield kind, exhibits


def embedding_map(reference: Reference, cubes: Sequence[PlacedCube], folder: Path) -> EmbeddingMap | None:
    """Draw a t-SNE map of the embeddings. It uses one training's folds, since each training has its own embedding."""
    if not (folder / EMBEDDING).is_file():
        return None
    with np.load(folder / EMBEDDING) as stored:
        ids, folds, values = stored["ids"], stored["folds"], stored["values"]
    rows = max((np.flatnonzero(np.isin(folds, split.held_out)) for split in CROSS_VALIDATION), key=len)[:_MOST_ON_MAP]
    if len(rows) < 4:
        return None
    places = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=0).fit_transform(values[rows])
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-6) * np.subtract(_MAP_SIZE, _MAP_PATCH_PIXELS)

    picture = Image.new("RGB", _MAP_SIZE, "#0e1216")
    by_id = {labels.id: nodule for nodule, labels in enumerate(reference.labels)}
    corners = [(by_id[name], x, y) for name, (x, y) in zip(ids[rows], places.astype(int).tolist())]
    for nodule, x, y in corners:
        picture.paste(_patch(cubes[nodule], _MAP_PATCH_PIXELS), (x, y))
    for nodule, x, y in corners:  # last, so that no patch hides a dot
        color = TYPE_COLORS[TYPES[reference["type_index"][nodule]]]
        ImageDraw.Draw(picture).ellipse((x, y, x + 13, y + 13), color, "black")
    return EmbeddingMap(picture, len(rows))


def _ranked(reference: Reference, answers: Predictions) -> Iterator[tuple[NoduleType, Predictions]]:
    for index, kind in enumerate(TYPES):
        own = answers[reference["type_index"][answers.nodules] == index]
        if len(own):
            yield kind, own[np.argsort(-own.probabilities[:, index], kind="stable")]


def _patch(placed: PlacedCube, pixels: int) -> Image.Image:
    return tile(cut_planes(*placed, plane_axes(np.eye(3)[None])[0, 0], PATCH_MM, pixels, cubic=True), pixels)
