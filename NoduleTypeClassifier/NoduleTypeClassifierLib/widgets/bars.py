"""Six labelled bars, one a type, always in the same order."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import qt

from noduletype.imaging.pictures import TYPE_COLORS
from noduletype.nodule_type import TYPES, NoduleType

from .style import plainLabel, setTextSize, typeName

_STEPS = 1000
_COLUMN_GAP = 16  # so that a percentage is not read with the name to its right


def percent(probability: float) -> str:
    """Format a probability in whole per cent, but never as a certain 0% or 100%."""
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"


class ProbabilityBars(qt.QWidget):
    def __init__(self, scale: float = 1.0, columns: int = 1) -> None:
        super().__init__()
        self._scale, self._stressed = scale, set(TYPES)
        self.names, self.bars, self.values = {}, {}, {}
        grid = qt.QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(6)
        for index, kind in enumerate(TYPES):
            group, line = divmod(index, len(TYPES) // columns)
            grid.setColumnStretch(3 * group + 1, 1)
            name = self.names[kind] = plainLabel(typeName(kind), scale, bold=True, wrap=False)
            value = self.values[kind] = plainLabel(percent(1), scale, bold=True, wrap=False)
            value.alignment = qt.Qt.AlignRight | qt.Qt.AlignVCenter
            bar = self.bars[kind] = qt.QProgressBar()
            bar.setRange(0, _STEPS)
            bar.setFixedHeight(round(9 * scale))
            bar.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            bar.textVisible = False
            bar.accessibleName = typeName(kind)
            bar.styleSheet = (
                "QProgressBar { background: rgba(128, 128, 128, 45); border: none; border-radius: 2px; }"
                f"QProgressBar::chunk {{ background: {TYPE_COLORS[kind]}; border-radius: 2px; }}"
            )
            for place, widget in enumerate((name, bar, value)):
                grid.addWidget(widget, line, 3 * group + place)
            name.setContentsMargins(_COLUMN_GAP if group else 0, 0, 0, 0)
            # Room for the bold text, so that the bars keep their place from one answer to the next.
            name.setMinimumWidth(name.sizeHint.width())
            value.setMinimumWidth(value.sizeHint.width())

    def display(
        self, probabilities: Mapping[NoduleType, float], stressed: Collection[NoduleType] | None = None
    ) -> None:
        """Show the probabilities, with the `stressed` types in bold: by default the most probable."""
        if stressed is None:
            stressed = [max(TYPES, key=probabilities.__getitem__)]
        for kind in TYPES:
            self.bars[kind].value = round(probabilities[kind] * _STEPS)
            self.values[kind].text = percent(probabilities[kind])
        for kind in self._stressed ^ set(stressed):
            for label in (self.names[kind], self.values[kind]):
                setTextSize(label, self._scale, bold=kind in stressed)
        self._stressed = set(stressed)
