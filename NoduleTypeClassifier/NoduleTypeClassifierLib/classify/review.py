"""Everything about the selected nodule and its scan: the answer and the advice at a glance, the rest in folds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.guidelines import INPUTS, Group
from noduletype.nodule_type import TYPES, NoduleType

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.nodule import SIZE_NAMES, Nodule
from ..scene.open_scan import OpenScan
from ..widgets.form import InputForm
from ..widgets.settings import fold
from ..widgets.style import column, reveal, shortcut
from .advice import AdviceCard, RiskDetails, ScanCard
from .exports import Exports
from .result_card import ResultCard
from .rotated_views import Evidence
from .size_editor import SizeEditor

_UNFOLD_MS = 30  # until the layout has made room for an opened fold


class ReviewArea(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self._logic = logic
        self._shown: dict[str, Any] = {}
        self.card = ResultCard(
            lambda: self._scan().confirm(), lambda kind: self._scan().chooseType(kind), lambda: self._scan().insist()
        )
        self.advice = AdviceCard(lambda: logic.onChange(), self._fillIn)
        self.scanAdvice = ScanCard()
        self.exports = Exports(self._scan, lambda: self.advice.guideline)
        self.evidence = Evidence(lambda: self._scan().scan)
        self.sizes = SizeEditor(
            self._enter, lambda: self._scan().showAxes(), self._editOutline, lambda: self._scan().resetSize()
        )
        self.patientForm, self.noduleForm, self.earlierForm = (
            InputForm(_inputsOf(group), self._enter) for group in (Group.PATIENT, Group.NODULE, Group.EARLIER)
        )
        self.risk = RiskDetails()
        self.folds = {
            key: fold(key, title, *parts, isOpen=key == "views")
            for key, title, *parts in (
                ("views", _("What the network saw"), self.evidence),
                ("size", _("Size"), self.sizes),
                ("patient", _("Patient and scan"), self.patientForm),
                ("nodule", _("Lobe and features"), self.noduleForm),
                ("earlier", _("This nodule on an earlier CT"), self.earlierForm),
                ("risk", _("Risk and all guidelines"), self.risk),
            )
        }
        for section in self.folds.values():
            section.connect("contentsCollapsed(bool)", lambda: logic.onChange())
        column(self, self.card, self.advice, self.scanAdvice, self.exports, *self.folds.values())
        self._keys = [shortcut(self, "C", lambda: self._scan().confirm())]
        self._keys += [shortcut(self, str(key), self._chooser(kind)) for key, kind in enumerate(TYPES, 1)]

    def display(self) -> None:
        """Redraws only what has changed and is not folded away."""
        scan = self._logic.current
        nodule = scan.case.selected if scan else None
        self.visible = nodule is not None
        if scan is None or nodule is None:
            self._shown.clear()
            return
        case, guideline = scan.case, self.advice.guideline
        assessment = case.assessment(nodule)
        isWaiting = self._logic.model.state in (ModelState.NOT_LOADED, ModelState.READY)
        if self._isStale("card", nodule, isWaiting, case.patient, guideline):
            self.card.display(nodule, isWaiting=isWaiting)
            self.advice.display(assessment, case.contradiction(nodule))
            self._offerFolds(nodule, assessment is not None, isWaiting)
        if self._isStale("scan", nodule, *case.nodules.values(), case.patient, guideline):
            self.scanAdvice.display(
                case, guideline, assessment.lead(guideline) if assessment and self.advice.visible else None
            )
            self.exports.notice.display("")
        if nodule.review.finding and self._isStale("views", nodule.review.finding, nodule.review.is_nodule):
            self.evidence.display(nodule.review.finding, nodule.review.is_nodule)
        if self._isStale("size", nodule):
            self.sizes.display(nodule)
        if self._isStale("patient", case, case.patient):
            self.patientForm.display(case.patient)
        for key, form in (("nodule", self.noduleForm), ("earlier", self.earlierForm)):
            if self._isStale(key, nodule):
                form.display(nodule.review.typed)
        if assessment and self._isStale("risk", assessment):
            self.risk.display(assessment)

    def _isStale(self, part: str, *sources: Any) -> bool:
        if (part in self.folds and self.folds[part].collapsed) or self._shown.get(part) == sources:
            return False
        self._shown[part] = sources
        return True

    def _offerFolds(self, nodule: Nodule, isAssessed: bool, isWaiting: bool) -> None:
        review = nodule.review
        self.advice.visible = review.is_nodule and bool(review.values)
        self.folds["views"].visible = review.finding is not None
        self.folds["risk"].visible = isAssessed
        for key in ("size", "nodule", "earlier"):
            self.folds[key].visible = review.is_nodule
        willBeMeasured = nodule.problem or (nodule.isPending and isWaiting)
        if review.is_nodule and "long_mm" not in review.values and not willBeMeasured:
            self.folds["size"].collapsed = False

    def _scan(self) -> OpenScan:
        assert self._logic.current, "This area is hidden while no scan is open"
        return self._logic.current

    def _chooser(self, kind: NoduleType) -> Callable[[], None]:
        return lambda: self._scan().chooseType(kind)

    def _enter(self, name: str, given: object) -> None:
        if self._logic.current:  # a field also reports its text when it is hidden
            self._logic.current.setValue(name, given)

    def _fillIn(self) -> None:
        case = self._scan().case
        assessment = case.selected and case.assessment(case.selected)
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
        qt.QTimer.singleShot(_UNFOLD_MS, lambda: reveal(first))

    def _editOutline(self) -> None:
        self._scan().prepareSegmentEditor()
        slicer.util.selectModule("SegmentEditor")


def _inputsOf(group: Group) -> list[Any]:
    """But for the type and the sizes, which have their own places."""
    return [item for item in INPUTS.values() if item.group is group and item.name not in ("type", *SIZE_NAMES)]
