"""Where the selected nodule is: its lobe, and its series and image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import qt
from slicer.i18n import tr as _

from noduletype.case import Review
from noduletype.location import Lobe, Side

from ..widgets.style import button, column, plainLabel, row, setTextSize, showText


def lobeName(lobe: Lobe) -> str:
    return {
        Lobe.RIGHT_UPPER: _("Right upper"),
        Lobe.RIGHT_MIDDLE: _("Right middle"),
        Lobe.RIGHT_LOWER: _("Right lower"),
        Lobe.LEFT_UPPER: _("Left upper"),
        Lobe.LINGULA: _("Lingula"),
        Lobe.LEFT_LOWER: _("Left lower"),
    }[lobe]


class LocationRow(qt.QWidget):
    """A button for the lobe that the model names, or one for each of its two candidates, confirms that lobe."""

    def __init__(self, onChooseLobe: Callable[[Lobe], None]) -> None:
        super().__init__()
        self._onChooseLobe = onChooseLobe
        self._offered: tuple[Lobe, ...] = ()
        self.label = plainLabel(scale=0.92)
        toolTip = _("Confirm this lobe. To give another, open Lobe and features.")
        self.buttons = [button("", toolTip, partial(self._choose, index)) for index in range(2)]
        for widget in self.buttons:
            setTextSize(widget, 0.92)
            widget.setFixedHeight(self.fontMetrics().height() + 5)
        column(self, row(self.label, *self.buttons, stretch=0))

    def display(self, review: Review) -> None:
        finding, typed = review.finding, review.typed.get("lobe")
        location = finding.location if finding else None
        parts, self._offered = [], ()
        if typed:
            parts.append(_lobeText(typed))
        elif location and location.lobe:
            parts.append(_("{lobe}, by the model").format(lobe=_lobeText(location.lobe)))
            self._offered = (location.lobe,)
        elif location:
            parts.append(_("Left lung") if location.side is Side.LEFT else _("Right lung"))
            self._offered = location.candidates
        if finding and finding.image_number is not None:
            parts.append(_("image {number}").format(number=finding.image_number))
        showText(self.label, " · ".join(parts))
        for index, widget in enumerate(self.buttons):
            widget.visible = review.is_nodule and index < len(self._offered)
            if index < len(self._offered):
                widget.text = f"{lobeName(self._offered[index])}?" if len(self._offered) > 1 else _("Confirm lobe")
        self.visible = bool(parts)

    def _choose(self, index: int) -> None:
        self._onChooseLobe(self._offered[index])


def _lobeText(lobe: Lobe) -> str:
    return lobeName(lobe) if lobe is Lobe.LINGULA else _("{name} lobe").format(name=lobeName(lobe))
