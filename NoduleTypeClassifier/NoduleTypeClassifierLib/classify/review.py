"""Everything about the selected nodule and its scan: the answer and the advice at a glance, the rest in folds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
from .advice import AdviceCard, RiskDetails
from .exports import Exports
from .guideline_choice import GuidelineChoice
from .outlook import Outlook
from .questions import Questions
from .result_card import ResultCard
from .size_editor import SizeEditor

_UNFOLD_MS = 30  # until the layout has made room for an opened fold


class ReviewArea(qt.QWidget):
    def __init__(self, logic: NoduleLogic, keyboard: Keyboard, choice: GuidelineChoice, pane: Any) -> None:
        """`pane` is the place for the rotated views and the table, in a layout that has no room for them."""
        super().__init__()
        self._logic, self._keyboard, self._choice = logic, keyboard, choice
        self._shown: dict[str, Any] = {}
        self.card = ResultCard(
            lambda: self._current().confirm(),
            self._chooseType,
            lambda: self._current().insist(),
            lambda lobe: self._enter("lobe", lobe),
            lambda: self._current().showAxes("solid_mm"),
        )
        self.advice = AdviceCard(
            self._chooseGuideline, lambda: self._current().confirmAll(), Questions(self._enter, self._fillIn)
        )
        self.exports = Exports(self._current, lambda: choice.key)
        self.sizes = SizeEditor(
            self._enter,
            lambda: self._current().showAxes(),
            self._editOutline,
            lambda: self._current().resetSize(),
        )
        self.patientForm, self.noduleForm, self.earlierForm = (
            InputForm(_inputsOf(group), self._enter) for group in (Group.PATIENT, Group.NODULE, Group.EARLIER)
        )
        self.risk = RiskDetails()
        self.folds = {
            key: fold(key, title, *parts)
            for key, title, *parts in (
                ("size", _("Size"), self.sizes),
                ("patient", _("Patient and scan"), self.patientForm),
                ("nodule", _("Lobe and features"), self.noduleForm),
                ("earlier", _("This nodule on an earlier CT"), self.earlierForm),
                ("risk", _("Risk and all guidelines"), self.risk),
            )
        }
        for section in self.folds.values():
            section.connect("contentsCollapsed(bool)", lambda: logic.onChange())
        column(self, self.card, self.advice, self.exports, pane, *self.folds.values(), spacing=4)
        self._revealTimer = delayedCall(self, _UNFOLD_MS, self._goToField)
        self._wantedField: Any = None
        keyboard.bind(self.card, "C", self._typeKey(OpenScan.confirm))
        keyboard.bind(self.advice.confirmAllButton, "Shift+C", lambda: self._current().confirmAll())
        keyboard.bind(self.exports.copyButton, "Shift+R", self._copyReport)
        for key, kind in enumerate(TYPES, 1):
            keyboard.bind(self.card, str(key), self._typeKey(partial(OpenScan.chooseType, kind=kind)))

    def cleanup(self) -> None:
        self._revealTimer.stop()
        self.exports.dicom.cleanup()

    def display(self, outlook: Outlook) -> None:
        """Redraw what has changed and is not folded away."""
        current = self._logic.current
        self.visible = current is not None
        if current is None:
            self._shown.clear()
            return
        record, nodule = current.record, current.selected
        if self._isStale("advice", record, nodule, outlook, record.facts, *record.nodules.values()):
            self.advice.display(record, nodule, outlook)
            self.advice.confirmAllButton.visible = bool(current.unconfirmed)
            self.exports.notice.display("")
        if self._isStale("patient", record, record.facts):
            self.patientForm.display(record.facts, record.typed_facts)
        self.card.visible = nodule is not None
        if nodule:
            self._displayNodule(current, nodule, outlook)
        else:
            self._shown.pop("card", None)
            for key in self.folds.keys() - {"patient"}:
                self.folds[key].visible = False

    def _displayNodule(self, current: OpenScan, nodule: Nodule, outlook: Outlook) -> None:
        assessment = current.record.assessment(nodule) if nodule.status is Decision.ACCEPTED else None
        isWaiting = self._logic.model.state in (ModelState.NOT_LOADED, ModelState.READY)
        bearsOnAdvice = nodule is outlook.deciding or outlook.couldChangeAdvice(nodule)
        if self._isStale("card", nodule, isWaiting, bearsOnAdvice, assessment is None):
            self.card.display(nodule, isWaiting=isWaiting, bearsOnAdvice=bearsOnAdvice)
            self._offerFolds(nodule, assessment is not None, isWaiting)
        if self._isStale("size", nodule):
            self.sizes.display(nodule)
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
        self.folds["risk"].visible = isAssessed
        for key in ("size", "nodule", "earlier"):
            self.folds[key].visible = review.is_nodule
        willBeMeasured = nodule.problem or (nodule.is_pending and isWaiting)
        if review.is_nodule and "long_mm" not in review.values and not willBeMeasured:
            self.folds["size"].collapsed = False

    def _current(self) -> OpenScan:
        assert self._logic.current, "This area is hidden while no scan is open"
        return self._logic.current

    def _chooseGuideline(self, key: str) -> None:
        self._choice.chooseGuideline(key, self._current())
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

    def _enter(self, name: str, given: object, nodules: Sequence[Nodule] = ()) -> None:
        current = self._logic.current
        if current is None:  # a field also reports its text when it is hidden
            return
        if name == "setting":
            self._choice.chooseSetting(given, current)
        else:
            current.setValue(name, given, [nodule.id for nodule in nodules])

    def _fillIn(self, name: str, nodules: Sequence[Nodule]) -> None:
        """Go to an input's field, for the first of the nodules unless one of them is selected."""
        current = self._current()
        if nodules and current.selected not in nodules:
            current.select(nodules[0].id)
        forms = {
            "size": self.sizes.form,
            "patient": self.patientForm,
            "nodule": self.noduleForm,
            "earlier": self.earlierForm,
        }
        self._wantedField = self.card.typeBox
        for key, form in forms.items():
            if name in form.fields:
                self.folds[key].collapsed = False
                form.offer(name)
                self._wantedField = form.fields[name]
        self._revealTimer.start()

    def _goToField(self) -> None:
        self._wantedField.setFocus()
        reveal(self._wantedField, centered=True)

    def _copyReport(self) -> None:
        self.exports.copyButton.click()
        reveal(self.exports.copyButton, centered=True)  # with the word on how it went

    def _editOutline(self) -> None:
        self._current().startOutlineEdit()
        slicer.util.selectModule("SegmentEditor")


def _inputsOf(group: Group) -> list[Any]:
    """Return a group's inputs, but for the type and the sizes, which have their own places."""
    return [item for item in INPUTS.values() if item.group is group and item.name not in ("type", *SIZE_NAMES)]
