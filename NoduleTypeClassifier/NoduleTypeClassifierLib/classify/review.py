"""Everything about the selected nodule and its scan: the answer and the advice at a glance, the rest in folds."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.case.nodule import SIZE_NAMES, Decision, Nodule
from noduletype.guidelines import INPUTS, Group
from noduletype.nodule_type import TYPES, NoduleType

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.open_scan import OpenScan
from ..widgets.form import InputForm
from ..widgets.keys import Keyboard
from ..widgets.settings import fold
from ..widgets.style import column, delayedCall, reveal
from .advice import AdviceCard, RiskDetails, ScanCard
from .exports import Exports
from .result_card import ResultCard
from .rotated_views import RotatedViews
from .size_editor import SizeEditor

_UNFOLD_MS = 30  # until the layout has made room for an opened fold


class ReviewArea(qt.QWidget):
    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self._shown: dict[str, Any] = {}
        self.card = ResultCard(
            lambda: self._current().confirm(),
            self._chooseType,
            lambda: self._current().insist(),
            lambda lobe: self._enter("lobe", lobe),
        )
        self.advice = AdviceCard(self._onGuideline, self._fillIn)
        self.scanAdvice = ScanCard()
        self.exports = Exports(self._current, lambda: self.advice.guideline)
        self.views = RotatedViews(lambda: self._current().scan)
        self.sizes = SizeEditor(
            self._enter,
            lambda name: self._current().showAxes(name),
            self._editOutline,
            lambda: self._current().resetSize(),
        )
        self.patientForm, self.noduleForm, self.earlierForm = (
            InputForm(_inputsOf(group), self._enter) for group in (Group.PATIENT, Group.NODULE, Group.EARLIER)
        )
        self.risk = RiskDetails()
        self.folds = {
            key: fold(key, title, *parts, isOpen=key == "views")
            for key, title, *parts in (
                ("views", _("What the network saw"), self.views),
                ("size", _("Size"), self.sizes),
                ("patient", _("Patient and scan"), self.patientForm),
                ("nodule", _("Lobe and features"), self.noduleForm),
                ("earlier", _("This nodule on an earlier CT"), self.earlierForm),
                ("risk", _("Risk and all guidelines"), self.risk),
            )
        }
        for section in self.folds.values():
            section.connect("contentsCollapsed(bool)", lambda: logic.onChange())
        self._answer, self._details = qt.QWidget(), qt.QWidget()
        column(self._answer, self.card, self.advice)
        column(self._details, *self.folds.values())
        column(self, self._answer, self.scanAdvice, self.exports, self._details)
        self._revealTimer = delayedCall(self, _UNFOLD_MS, self._revealFocus)
        keyboard.bind(self.card, "C", self._typeKey(OpenScan.confirm))
        for key, kind in enumerate(TYPES, 1):
            keyboard.bind(self.card, str(key), self._typeKey(partial(OpenScan.chooseType, kind=kind)))

    def cleanup(self) -> None:
        self._revealTimer.stop()

    def display(self) -> None:
        """Redraw what has changed and is not folded away."""
        current = self._logic.current
        nodule = current.selected if current else None
        # A scan that was searched has a report even without a nodule.
        self.visible = current is not None and bool(nodule or current.record.accepted or current.record.search)
        self._answer.visible = self._details.visible = nodule is not None
        if current is None or nodule is None:
            self.scanAdvice.visible = False
            self._shown.clear()
            return
        record, guideline, facts = current.record, self.advice.guideline, current.record.facts
        isAccepted = nodule.status is Decision.ACCEPTED
        assessment = record.assessment(nodule) if isAccepted else None
        isWaiting = self._logic.model.state in (ModelState.NOT_LOADED, ModelState.READY)
        if self._isStale("card", nodule, isWaiting, facts, guideline):
            self.card.display(nodule, isWaiting=isWaiting)
            self.advice.display(assessment, record.conflict(nodule))
            self._offerFolds(nodule, assessment is not None, isWaiting)
        if self._isStale("scan", nodule, *record.nodules.values(), facts, guideline):
            above = assessment.lead(guideline) if assessment and self.advice.visible else None
            self.scanAdvice.display(record, nodule, guideline, above)
            self.exports.notice.display("")
        if nodule.review.finding and self._isStale("views", nodule.review.finding, nodule.review.is_nodule):
            self.views.display(nodule.review.finding, nodule.review.is_nodule)
        if self._isStale("size", nodule):
            self.sizes.display(nodule)
        if self._isStale("patient", record, facts):
            self.patientForm.display(facts, record.typed_facts)
        for key, form in (("nodule", self.noduleForm), ("earlier", self.earlierForm)):
            if self._isStale(key, nodule):
                form.display(nodule.review.typed, nodule.review.typed)
        if assessment and self._isStale("risk", assessment):
            self.risk.display(assessment)

    def _isStale(self, part: str, *sources: Any) -> bool:
        if (part in self.folds and self.folds[part].collapsed) or self._shown.get(part) == sources:
            return False
        self._shown[part] = sources
        return True

    def _offerFolds(self, nodule: Nodule, isAssessed: bool, isWaiting: bool) -> None:
        review = nodule.review
        self.advice.visible = nodule.status is Decision.ACCEPTED and review.is_nodule and bool(review.values)
        self.folds["views"].visible = review.finding is not None
        self.folds["risk"].visible = isAssessed
        for key in ("size", "nodule", "earlier"):
            self.folds[key].visible = review.is_nodule
        willBeMeasured = nodule.problem or (nodule.is_pending and isWaiting)
        if review.is_nodule and "long_mm" not in review.values and not willBeMeasured:
            self.folds["size"].collapsed = False

    def _current(self) -> OpenScan:
        assert self._logic.current, "This area is hidden while no scan is open"
        return self._logic.current

    def _onGuideline(self) -> None:
        self._keyboard.focusViews()
        self._logic.onChange()

    def _chooseType(self, kind: NoduleType | None) -> None:
        self._current().chooseType(kind)
        self._keyboard.focusViews()

    def _typeKey(self, setType: Callable[[OpenScan], None]) -> Callable[[], None]:
        """Return a key's action. It scrolls to the card, so that no type is set out of sight."""

        def onPress() -> None:
            setType(self._current())
            reveal(self.card.title)

        return onPress

    def _enter(self, name: str, given: object) -> None:
        if self._logic.current:  # a field also reports its text when it is hidden
            self._logic.current.setValue(name, given)

    def _fillIn(self) -> None:
        current = self._current()
        assessment = current.selected and current.record.assessment(current.selected)
        missing = assessment.lead(self.advice.guideline).missing if assessment else ()
        forms = {
            "size": self.sizes.form,
            "patient": self.patientForm,
            "nodule": self.noduleForm,
            "earlier": self.earlierForm,
        }
        gaps = [(key, field) for key, form in forms.items() for name, field in form.fields.items() if name in missing]
        for key, _field in gaps:
            self.folds[key].collapsed = False
        first = gaps[0][1] if gaps else self.card.typeBox
        first.setFocus()
        self._revealTimer.start()

    def _revealFocus(self) -> None:
        if field := self.focusWidget():
            reveal(field, centered=True)

    def _editOutline(self) -> None:
        self._current().startOutlineEdit()
        slicer.util.selectModule("SegmentEditor")


def _inputsOf(group: Group) -> list[Any]:
    """Return a group's inputs, but for the type and the sizes, which have their own places."""
    return [item for item in INPUTS.values() if item.group is group and item.name not in ("type", *SIZE_NAMES)]
