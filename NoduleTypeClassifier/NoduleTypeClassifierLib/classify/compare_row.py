"""The row that chooses the earlier CTs, and asks what their files leave open."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.base.values import parse_number
from noduletype.case import EarlierScan
from noduletype.compare.visits import require_days
from noduletype.errors import InputError

from ..scene.comparing import Comparing
from ..scene.earlier_cts import OfferedCt
from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..widgets.keys import Keyboard
from ..widgets.style import ComboBox, Notice, Tone, button, column, fitToText, plainLabel, row


class CompareRow(qt.QWidget):
    """It is shown where the scene or the DICOM database has something to compare with."""

    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self._offers: list[OfferedCt] = []
        self._offeredFor: object = None
        self._entries: list[tuple[str, Callable[[], None]]] = []
        self._daysShownFor: object = None
        self.box = ComboBox(_("The patient's earlier CTs. Choose again to add or remove one."), [], self._choose)
        self.daysField = qt.QLineEdit()
        self.daysField.toolTip = _("The days between the two scans, whose files do not tell. Press Enter.")
        self.daysField.accessibleName = _("Days earlier")
        self.daysField.setFixedWidth(7 * self.fontMetrics().averageCharWidth())
        self.daysField.connect("returnPressed()", self._enterDays)
        self.daysField.connect("editingFinished()", self._leaveDays)
        self._daysLabel = plainLabel(_("days earlier"), wrap=False)
        self.notice = Notice(0.92)
        self.insistButton = button(
            _("Same patient"), _("You know that both scans are of one person. Compare them."), self._insist
        )
        fitToText(self.insistButton)
        column(
            self,
            row(plainLabel(_("Compare with"), wrap=False), self.box, self.daysField, self._daysLabel, stretch=1),
            row(self.notice, self.insistButton, stretch=0),
            spacing=2,
        )

    def forgetOffers(self) -> None:
        """Look at the database again, which may have changed while another module was shown."""
        self._offeredFor = None

    def display(self) -> None:
        current = self._logic.current
        if current is None:
            self.visible = False
            return
        comparing = current.comparing
        volumes = [(node, node.GetName()) for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")]
        basis = (current, volumes, current.record.facts.get("scan_date"))
        if basis != self._offeredFor and self._logic.isShown:
            self._offers, self._offeredFor = self._logic.offeredCts(), basis
        self._displayEntries(comparing)
        self._displayDays(comparing)
        request = comparing.request
        self.insistButton.visible = bool(request and request.isDoubted)
        if comparing.problem:
            self.notice.display(comparing.problem, Tone.ERROR)
        elif request and request.needsDays:
            self.notice.display(_("The files do not tell the days between the scans. Type them and press Enter."))
        elif request and self._logic.model.state not in (ModelState.READY, ModelState.NOT_LOADED):
            self.notice.display(_("Comparing needs the model. Until then, type the earlier sizes."), Tone.CAUTION)
        elif comparing.scans and not comparing.isComplete and request is None:
            text = _("An earlier CT has been moved or has left the scene. New marks are not compared.")
            self.notice.display(text, Tone.CAUTION)
        else:
            self.notice.display("")
        self.visible = len(self._entries) > 1

    def _displayEntries(self, comparing: Comparing) -> None:
        """List the state first, and then all that can be done about it."""
        request, earlier = comparing.request, comparing.earlier
        names = {scan.scan_id: _nameOf(scan, comparing) for scan in comparing.scans[::-1]}
        chosen = [tracker.stored.volumeNode for tracker in earlier.values()]
        state = list(names.values())
        entries: list[tuple[str, Callable[[], None]]] = [
            (_("Remove {name}").format(name=name), partial(comparing.remove, scanId)) for scanId, name in names.items()
        ]
        if request and (volumeNode := request.tracker.stored.volumeNode) and volumeNode not in chosen:
            state.append(volumeNode.GetName())
            chosen.append(volumeNode)
            entries.append((_("Remove {name}").format(name=state[-1]), comparing.dropRequest))
        offered = [
            (_offerText(ct, isAnother=bool(names)), partial(self._add, ct))
            for ct in self._offers
            if ct.volumeNode not in chosen and (request is None or request.needsDays or request.isDoubted)
        ]
        before = [text for text, _action in self._entries]
        self._entries = [(", ".join(state) or _("None"), lambda: None), *offered, *entries]
        if [text for text, _action in self._entries] != before:
            self.box.clear()
            self.box.addItems([text for text, _action in self._entries])

    def _displayDays(self, comparing: Comparing) -> None:
        request, shown = comparing.request, comparing.shown
        if request:
            isAsked, days = (request.needsDays or request.days is not None) and not request.isDoubted, request.days
        else:
            isAsked, days = shown is not None and shown.date is None, shown.days if shown else None
        self.daysField.visible = self._daysLabel.visible = isAsked
        if self._daysShownFor != (request, shown):
            self._daysShownFor = (request, shown)
            self.daysField.text = str(days or "")
            if isAsked and request and request.needsDays:
                self.daysField.setFocus()

    def _choose(self, index: int) -> None:
        self.box.currentIndex = 0
        self._keyboard.focusViews()
        self._entries[index][1]()
        self._logic.onChange()

    def _add(self, offer: OfferedCt) -> None:
        compare = self._logic.openLater if offer.isLater else self._logic.compareWith
        with slicer.util.WaitCursor():
            self._attempt(lambda _comparing: compare(offer.load(), offer.days))

    def _insist(self) -> None:
        self._attempt(Comparing.insist)

    def _enterDays(self) -> None:
        text = self.daysField.text.strip()
        self.daysField.modified = False
        if self._attempt(lambda comparing: comparing.setDays(require_days(parse_number(text)) if text else None)):
            self._keyboard.focusViews()

    def _leaveDays(self) -> None:
        if self.daysField.modified:
            self._enterDays()

    def _attempt(self, act: Callable[[Comparing], Any]) -> bool:
        current = self._logic.current
        if current is None:
            return False
        self._logic.onChange()
        try:
            act(current.comparing)
        except InputError as error:
            current.comparing.problem = str(error)
            return False
        return True


def _nameOf(scan: EarlierScan, comparing: Comparing) -> str:
    if scan.date:
        return str(scan.date)
    tracker = comparing.earlier.get(scan.scan_id)
    return tracker.stored.volumeNode.GetName() if tracker else _("the CT that has left the scene")


def _offerText(offer: OfferedCt, *, isAnother: bool) -> str:
    text = f"{offer.date} · {offer.name}" if offer.date else offer.name
    if offer.isLater:
        return _("Go to the later CT, {name}").format(name=text)
    if offer.isOtherPatient:
        text = _("{name} (another patient)").format(name=text)
    elif offer.isReviewed:
        text = _("{name} (reviewed)").format(name=text)
    return _("Add {name}").format(name=text) if isAnother else text
