"""The selected nodule then and now: its change in words, its volume over time, and the reader's say in the match."""

from __future__ import annotations

from collections.abc import Callable

import slicer
from slicer.i18n import tr as _

from noduletype.case import EarlierScan, Match, Nodule, Sighting

from ..scene.logic import NoduleLogic
from ..scene.open_scan import OpenScan
from ..widgets.keys import Keyboard
from ..widgets.style import Card, ComboBox, button, column, plainLabel, row, setTextSize
from ..widgets.volume_chart import VolumeChart

_TEXT_SCALE = 0.92
_TEXT_LINES = 5


class ChangeCard(Card):
    """Its height is fixed, so that the table's rows beneath it stay under the mouse."""

    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self._scans: list[EarlierScan] = []
        self.title = plainLabel(_("Then and now"), bold=True, wrap=False)
        self.scanBox = ComboBox(_("The earlier CT that stands beside today's (E)."), [], self._showScan)
        self.details = plainLabel(scale=_TEXT_SCALE)
        self.chart = VolumeChart()
        for widget in (self.details, self.chart):
            widget.setFixedHeight(_TEXT_LINES * self.details.fontMetrics().lineSpacing() + 2)
        self.confirmButton = button(
            "", _("Agree with the comparison as it is shown."), self._action(lambda each: each.matching.confirm())
        )
        self.matchButton = button(
            "", _("Then click this nodule on the earlier CT, to make or move its match."), self._action(_togglePicking)
        )
        self.matchButton.checkable = True
        self.breakButton = button(
            _("Not there"),
            _("Break the match: the earlier CT does not have this nodule."),
            self._action(lambda each: each.matching.breakMatch()),
        )
        buttons = (self.confirmButton, self.matchButton, self.breakButton)
        for widget in buttons:
            setTextSize(widget, _TEXT_SCALE)
        top, middle = row(self.title, self.scanBox, stretch=0), row(self.details, self.chart, stretch=0)
        column(self, top, middle, row(*buttons), margin=6, spacing=2)
        keyboard.bind(self.scanBox, "E", lambda: self._showScan((self.scanBox.currentIndex + 1) % len(self._scans)))

    def display(self) -> None:
        current = self._logic.current
        self.visible = bool(current and current.comparing.scans)
        if not (current and current.comparing.scans):
            return
        comparing, nodule, shown = current.comparing, current.selected, current.comparing.shown
        scans = [scan for scan in comparing.scans[::-1] if scan.scan_id in comparing.earlier]
        if scans != self._scans:
            self._scans = scans
            self.scanBox.clear()
            self.scanBox.addItems([str(scan.date or _("{days} days earlier").format(days=scan.days)) for scan in scans])
        self.scanBox.visible = len(scans) > 1
        self.scanBox.currentIndex = scans.index(shown) if shown else -1
        sighting = comparing.sighting(nodule, (shown or comparing.scans[-1]).scan_id)
        self.details.text = self.details.toolTip = _details(nodule, sighting)
        self.chart.display(nodule.review.volume_history if nodule else [], current.record.facts.get("scan_date"))
        canDecide = comparing.isComplete and self._logic.model.analyzer is not None
        isThere = nodule is not None and nodule.review.is_nodule
        self.confirmButton.text = _confirmText(nodule, sighting)
        self.confirmButton.enabled = bool(
            canDecide and nodule and nodule.review.is_reported and sighting and not sighting.by_reader
        )
        self.matchButton.enabled = canDecide and isThere and sighting is not None
        self.matchButton.checked = current.matching.isPicking
        self.matchButton.text = _("Click it then…") if current.matching.isPicking else _("Match…")
        self.breakButton.enabled = bool(canDecide and isThere and sighting and sighting.match is not Match.NEW)

    def _showScan(self, index: int) -> None:
        self._action(lambda current: current.comparing.show(self._scans[index].scan_id))()

    def _action(self, act: Callable[[OpenScan], None]) -> Callable[[], None]:
        def run() -> None:
            if self._logic.current:
                with slicer.util.WaitCursor():
                    act(self._logic.current)
                self._logic.onChange()
            self._keyboard.focusViews()

        return run


def _togglePicking(current: OpenScan) -> None:
    if current.matching.isPicking:
        current.stopPlacing()
    else:
        current.matching.startPicking()
        current.showMarks(True)


def _confirmText(nodule: Nodule | None, sighting: Sighting | None) -> str:
    if nodule and nodule.review.is_missing:
        return _("Confirm resolved")
    return _("Confirm new") if sighting and sighting.measurement is None else _("Confirm match")


def _details(nodule: Nodule | None, sighting: Sighting | None) -> str:
    """Describe the nodule on the shown earlier scan, and its change since then."""
    if nodule is None:
        return _("Mark a nodule on either CT, or press Find nodules.")
    if sighting is None:
        return _("Not compared yet.")
    review = nodule.review
    change = sighting.change_to(review.measurement) if review.is_nodule else None
    if review.comparison and sighting is review.comparison.last:
        sentences = [review.comparison_text]
    elif change:
        sentences = [change.text]
    else:
        absent = _("Not on {scan}.").format(scan=sighting.scan_name)
        sentences = [absent if sighting.match is Match.NEW else sighting.doubt]
    if (then := sighting.measurement) and then.long_mm:
        axes = " × ".join(f"{mm:.1f}" for mm in (then.long_mm, then.short_mm) if mm)
        wording = _("Then {axes} mm, as corrected.") if sighting.corrected and then != sighting.measured else ""
        sentences.append((wording or _("Then {axes} mm.")).format(axes=axes))
    if review.has_typed_comparison:
        sentences.insert(0, _("The advice uses your typed earlier values."))
    return " ".join(filter(None, sentences))
