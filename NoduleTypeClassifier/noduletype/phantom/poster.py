"""Draws the demo's picture: where the phantom's nodules are, and what the model made of each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..finding import Finding
from ..imaging.pictures import TYPE_COLORS, Window, key_image, tile, to_gray
from ..imaging.scan import Scan
from ..imaging.views import views_of
from ..nodule_type import TYPES
from . import Phantom, PhantomNodule, anatomy
from .canvas import AXES_LPS

DISCLAIMER = "This is a phantom: a synthetic chest CT that shows no patient and says nothing about accuracy."

_PAPER, _CARD, _TRACK, _INK, _MUTED = "#0e1216", "#1a2027", "#2a323c", "#eef1f4", "#98a3af"
_MARGIN, _GAP, _PAD, _HEADER = 32, 16, 16, 112
_CARD_SIZE = (344, 440)
_CHEST_WIDTH = 600
_KEY_PIXELS, _VIEW_PIXELS = 233, 75
_HEIGHT = 2 * _CARD_SIZE[1] + _GAP
_CHEST_FIELD_MM = 300


def poster(phantom: Phantom, findings: Sequence[Finding]) -> Image.Image:
    cards_left = _MARGIN + _CHEST_WIDTH + _GAP
    size = (cards_left + 3 * (_CARD_SIZE[0] + _GAP) - _GAP + _MARGIN, _HEADER + _HEIGHT + _MARGIN)
    picture = Image.new("RGB", size, _PAPER)
    _text(picture, (_MARGIN, 56), "NoduleTypeClassifier: one point, one answer", 32)
    _text(picture, (_MARGIN, 88), f"{DISCLAIMER} Research software, not a medical device.", 17, _MUTED)
    picture.paste(_chest(phantom), (_MARGIN, _HEADER))
    for index, (nodule, finding) in enumerate(zip(phantom.nodules, findings)):
        row, column = divmod(index, 3)
        corner = (cards_left + column * (_CARD_SIZE[0] + _GAP), _HEADER + row * (_CARD_SIZE[1] + _GAP))
        picture.paste(_card(phantom.scan, index + 1, nodule, finding), corner)
    return picture


def _chest(phantom: Phantom) -> Image.Image:
    """Draw the lungs from the front with a ring round every nodule, and below them the slice through the last one."""
    x, y, z = AXES_LPS
    shown = np.abs(x) < _CHEST_FIELD_MM / 2
    hu_kji, zoom = phantom.scan.hu_kji[..., shown], _CHEST_WIDTH / _CHEST_FIELD_MM
    in_lung = anatomy.lung(x[shown], y[::2, None], z[::2, None, None]).repeat(2, 0).repeat(2, 1) < -3
    vessels = to_gray(np.where(in_lung, hu_kji, np.int16(-1000)).max(1), Window(-350, 900))
    radiograph = to_gray(hu_kji.mean(1), Window(-200, 700))
    front = Image.fromarray((0.68 * vessels + 0.32 * radiograph).astype(np.uint8)[::-1])
    front = front.resize((_CHEST_WIDTH, round(np.ptp(z) * zoom)), Image.Resampling.LANCZOS)

    picture = Image.new("RGB", (_CHEST_WIDTH, _HEIGHT), _PAPER)
    picture.paste(front)
    top = front.height + _GAP
    last = phantom.nodules[-1]
    axial = key_image(phantom.scan, (0, 0, last.center_lps[2]), field_mm=_CHEST_FIELD_MM, pixels=_CHEST_WIDTH)
    trim = (_CHEST_WIDTH - (_HEIGHT - top)) // 2
    picture.paste(axial.crop((0, trim, _CHEST_WIDTH, _CHEST_WIDTH - trim)), (0, top))
    for number, nodule in enumerate(phantom.nodules, 1):
        left, _, up = np.multiply(nodule.center_lps, zoom)
        _ring(picture, (_CHEST_WIDTH / 2 + left, front.height / 2 - up), number, nodule)
    left, back, _ = np.multiply(last.center_lps, zoom)
    _ring(picture, (_CHEST_WIDTH / 2 + left, (top + _HEIGHT) / 2 + back), len(phantom.nodules), last)
    return picture


def _ring(picture: Image.Image, center: tuple[float, float], number: int, nodule: PhantomNodule) -> None:
    (x, y), radius, color = center, nodule.diameter_mm + 10, TYPE_COLORS[nodule.type]
    draw = ImageDraw.Draw(picture)
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), outline=color, width=3)
    font = ImageFont.load_default(20)
    draw.text((x - radius - 4, y), str(number), color, font, "rm", stroke_width=2, stroke_fill="black")


def _card(scan: Scan, number: int, nodule: PhantomNodule, finding: Finding) -> Image.Image:
    card = Image.new("RGB", _CARD_SIZE, _PAPER)
    right = _CARD_SIZE[0] - _PAD
    ImageDraw.Draw(card).rounded_rectangle((0, 0, *np.subtract(_CARD_SIZE, 1).tolist()), 8, _CARD)
    _text(card, (_PAD, 34), f"{number}   {finding.type or 'no nodule'}", 22)
    if finding.type and finding.size:
        _text(card, (right, 34), f"{finding.size.long_mm:.1f} x {finding.size.short_mm:.1f} mm", 16, anchor="rs")
    remark = ", a close call" if finding.type and finding.is_close_call else ""
    _text(card, (_PAD, 56), f"drawn as {nodule.type}, {nodule.diameter_mm:g} mm{remark}", 14, _MUTED)

    top = 68
    axes = finding.size.axial_axes if finding.size else None
    card.paste(key_image(scan, finding.center_lps, axes, field_mm=44, pixels=_KEY_PIXELS), (_PAD, top))
    upright = views_of(scan, finding)[0]
    for plane, view in enumerate(upright[0]):
        card.paste(tile(view, _VIEW_PIXELS), (right - _VIEW_PIXELS, top + plane * (_VIEW_PIXELS + 4)))
    _bars(card, top + _KEY_PIXELS + 22, finding)
    return card


def _bars(card: Image.Image, top: int, finding: Finding) -> None:
    draw, left, right = ImageDraw.Draw(card), _PAD + 88, _CARD_SIZE[0] - _PAD - 44
    for row, kind in enumerate(TYPES):
        y, probability = top + 19 * row, finding.probabilities[kind]
        color = _INK if kind is finding.type else _MUTED
        _text(card, (_PAD, y), kind.value, 14, color, "lm")
        _text(card, (_CARD_SIZE[0] - _PAD, y), f"{probability:.0%}", 14, color, "rm")
        draw.rectangle((left, y - 4, right, y + 4), _TRACK)
        draw.rectangle((left, y - 4, left + probability * (right - left), y + 4), TYPE_COLORS[kind])


def _text(
    picture: Image.Image, position: tuple[float, float], text: str, size: int, color: str = _INK, anchor: str = "ls"
) -> None:
    ImageDraw.Draw(picture).text(position, text, color, ImageFont.load_default(size), anchor)
