"""Draws nodules as Ciompi et al. 2017 do: triplets, a gallery by probability and a t-SNE map."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from sklearn.manifold import TSNE

from noduletype.base.geometry import ViewSpec, plane_axes
from noduletype.imaging.pictures import TYPE_COLORS, mosaic, tile
from noduletype.imaging.scan import Cube
from noduletype.imaging.views import cut_planes, cut_triplets
from noduletype.nodule_type import TYPES, NoduleType

from ...data.example import Example
from ...data.splits import CROSS_VALIDATION
from ...run_folder import EMBEDDING
from .reference import Reference
from .runs import FinishedRun, Predictions

GALLERY_COLUMNS = 10
PATCH_MM = 30.0
_UPRIGHT = ViewSpec((10.0, 20.0, 40.0), 64, 1, "published", cubic=True)
_MAP_SIZE, _MAP_PATCH_PIXELS = (1400, 1000), 44
_MOST_ON_MAP = 1000


class Exhibit(NamedTuple):
    picture: Image.Image
    id: str
    probability: float  # of its reference type
    answer: NoduleType


class EmbeddingMap(NamedTuple):
    picture: Image.Image
    nodule_count: int


def triplets(reference: Reference, answers: Predictions) -> Iterator[tuple[NoduleType, str, Image.Image]]:
    """Draw, for each type, the nodule with the highest probability of it."""
    for kind, ranked in _ranked(reference, answers):
        example = reference.examples[ranked.nodules[0]]
        views = cut_triplets(Cube(example.hu_kji, example.origin_lps), example.center_lps, _UPRIGHT)[0]
        yield kind, example.id, mosaic(views, _UPRIGHT.scales_mm, 104)


def gallery(reference: Reference, answers: Predictions) -> Iterator[tuple[NoduleType, list[Exhibit]]]:
    """Draw, for each reference type, nodules at even steps from the most probable to the least."""
    for kind, ranked in _ranked(reference, answers):
        shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, GALLERY_COLUMNS).round().astype(int))]
        examples = [reference.examples[nodule] for nodule in shown.nodules]
        exhibits = [
            Exhibit(_patch(example, 96), example.id, probabilities[example.type_index], TYPES[probabilities.argmax()])
            for example, probabilities in zip(examples, shown.probabilities)
        ]
        yield kind, exhibits


def embedding_map(reference: Reference, run: FinishedRun) -> EmbeddingMap | None:
    """Draw a t-SNE map of the embeddings. It uses one training's folds, since each training has its own embedding."""
    if not (run.folder / EMBEDDING).is_file():
        return None
    with np.load(run.folder / EMBEDDING) as stored:
        ids, folds, values = stored["ids"], stored["folds"], stored["values"]
    rows = max((np.flatnonzero(np.isin(folds, split.held_out)) for split in CROSS_VALIDATION), key=len)[:_MOST_ON_MAP]
    if len(rows) < 4:
        return None
    places = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=0).fit_transform(values[rows])
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-6) * np.subtract(_MAP_SIZE, _MAP_PATCH_PIXELS)

    picture, by_id = Image.new("RGB", _MAP_SIZE, "#0e1216"), {example.id: example for example in reference.examples}
    corners = [(by_id[name], x, y) for name, (x, y) in zip(ids[rows], places.astype(int).tolist())]
    for example, x, y in corners:
        picture.paste(_patch(example, _MAP_PATCH_PIXELS), (x, y))
    for example, x, y in corners:  # last, so that no patch hides a dot
        ImageDraw.Draw(picture).ellipse((x, y, x + 13, y + 13), TYPE_COLORS[TYPES[example.type_index]], "black")
    return EmbeddingMap(picture, len(rows))


def _ranked(reference: Reference, answers: Predictions) -> Iterator[tuple[NoduleType, Predictions]]:
    for index, kind in enumerate(TYPES):
        own = answers[reference["type_index"][answers.nodules] == index]
        if len(own):
            yield kind, own[np.argsort(-own.probabilities[:, index], kind="stable")]


def _patch(example: Example, pixels: int) -> Image.Image:
    cube, axial = Cube(example.hu_kji, example.origin_lps), plane_axes(np.eye(3)[None])[0, 0]
    return tile(cut_planes(cube, example.center_lps, axial, PATCH_MM, pixels, cubic=True), pixels)
