"""Accept and Reject for the search's proposals."""

from __future__ import annotations

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.case import Decision

from ..scene.logic import NoduleLogic
from ..widgets.keys import Keyboard
from ..widgets.style import button, column, plainLabel, reveal, row


class ProposalsArea(qt.QWidget):
    """Counts the proposals and takes the reader's decisions. It is shown once the scan has been searched."""

    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self.heading = plainLabel(scale=0.92)
        self.acceptButton = button(
            _("Accept (A)"),
            _("Add the selected proposal to your nodules, and go to the next."),
            lambda: self._decide(Decision.ACCEPTED),
        )
        self.rejectButton = button(
            _("Reject (X)"),
            _("The selected proposal is no nodule. Go to the next."),
            lambda: self._decide(Decision.REJECTED),
        )
        for key, widget in {"A": self.acceptButton, "X": self.rejectButton}.items():
            keyboard.bind(widget, key, partial(_press, widget))
        column(self, row(self.heading, self.acceptButton, self.rejectButton, stretch=0))

    def display(self) -> None:
        current = self._logic.current
        self.visible = current is not None and current.record.search is not None
        if current is None:
            return
        waiting = current.proposals.waiting
        if waiting:
            self.heading.text = _("Proposals to review: {count}").format(count=len(waiting))
        else:
            self.heading.text = _("No proposals left. The search can miss nodules.")
        self.acceptButton.visible = self.rejectButton.visible = bool(waiting)
        self.acceptButton.enabled = self.rejectButton.enabled = current.selected in waiting

    def _decide(self, status: Decision) -> None:
        if self._logic.current:
            self._logic.current.decide(status)
            reveal(self.acceptButton)
        self._keyboard.focusViews()  # so that the arrow keys scroll through the next proposal


def _press(widget: Any) -> None:
    widget.click()
