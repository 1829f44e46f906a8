"""The selected nodule's sizes: typed here, or edited in the slice views."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from noduletype.case.nodule import SIZE_NAMES, Nodule
from noduletype.finding import Size
from noduletype.guidelines import INPUTS
from noduletype.imaging.solid_part import SOLID_PART_HU
from noduletype.nodule_type import NoduleType

from ..widgets.form import InputForm
from ..widgets.style import button, column, plainLabel, row


class SizeEditor(qt.QWidget):
    def __init__(
        self,
        onEnter: Callable[[str, object], None],
        onShowAxes: Callable[[], None],
        onEditOutline: Callable[[], None],
        onReset: Callable[[], None],
    ) -> None:
        super().__init__()
        self.form = InputForm((INPUTS[name] for name in SIZE_NAMES), onEnter)
        self.note = plainLabel(scale=0.92)
        self.axesButton = button(_("Show axes"), _("Zoom to the measured slice, to drag the lines' ends."), onShowAxes)
        self.outlineButton = button(
            _("Edit outline"), _("Open the outline in Segment Editor. The sizes follow what you paint."), onEditOutline
        )
        self.resetButton = button(_("Reset"), _("Go back to the model's outline and sizes."), onReset)
        column(self, self.form, self.note, row(self.axesButton, self.outlineButton, self.resetButton))

    def display(self, nodule: Nodule) -> None:
        review = nodule.review
        isPartSolid = review.type is NoduleType.PART_SOLID
        self.form.display(review.values, review.typed)
        self.form.setFieldVisible("solid_mm", isPartSolid or "solid_mm" in review.typed)
        notes = [_densityText(review.size)] if review.size else []
        if review.size and isPartSolid and "solid_mm" not in review.typed:
            notes.append(
                _("The solid part is what lies above {hu} HU, less thin vessels.").format(hu=f"{SOLID_PART_HU:g}")
            )
        if review.axes_contradict_outline:
            notes.append(_("Your axes contradict the outline, so its volume is not used."))
        self.note.text = " ".join([*notes, _("Sizes that you set are bold.")])
        self.axesButton.enabled = any(nodule.axes.values())
        self.outlineButton.enabled = not (review.finding and review.finding.size_withheld)
        self.resetButton.enabled = nodule.is_size_edited


def _densityText(size: Size) -> str:
    if size.core_hu is None:  # an earlier release measured it
        return _("Mean density {hu} HU, with the rim.").format(hu=round(size.mean_hu))
    return _("Density {hu} HU, without the rim.").format(hu=round(size.core_hu))
