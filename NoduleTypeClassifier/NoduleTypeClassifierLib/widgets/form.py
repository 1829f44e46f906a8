"""Fields for the guidelines' inputs, built from their descriptions. A new input needs no change here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.errors import InputError
from noduletype.guidelines import Input, Kind

from .style import ComboBox, Notice, Tone, column, plainLabel, setTextSize


class InputForm(qt.QWidget):
    """A field for each input. If `onEnter(name, text or value)` raises InputError, the field goes back to its value."""

    def __init__(self, inputs: Iterable[Input], onEnter: Callable[[str, object], None]) -> None:
        super().__init__()
        self._inputs, self._onEnter = {item.name: item for item in inputs}, onEnter
        self._values: Mapping[str, Any] = {}
        self.fields, self._labels = {}, {}
        self.notice = Notice()
        self.moreBox = qt.QCheckBox(_("Less common"))
        self.moreBox.toolTip = _("Show the fields that are seldom needed. One that has a value is always shown.")
        self.moreBox.connect("toggled(bool)", self._showRare)
        grid = qt.QGridLayout()
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(0, 1)
        for line, item in enumerate(self._inputs.values()):
            label = self._labels[item.name] = plainLabel(f"{item.label} ({item.unit})" if item.unit else item.label)
            field = self.fields[item.name] = self._combo(item) if _options(item) else self._lineEdit(item)
            field.setFixedWidth(150)
            field.accessibleName = item.label
            label.toolTip = item.help
            grid.addWidget(label, line, 0)
            grid.addWidget(field, line, 1)
        column(self, self.notice, grid, self.moreBox, spacing=3)
        self.moreBox.visible = any(item.rare for item in self._inputs.values())
        self._showRare()

    def display(self, values: Mapping[str, Any], stressed: Collection[str] = ()) -> None:
        """Show the values in force, the `stressed` ones in bold."""
        self._values = values
        self.notice.display("")
        for name in self._inputs:
            self._showValue(name)
            setTextSize(self.fields[name], bold=name in stressed)
        self._showRare()

    def setFieldVisible(self, name: str, visible: bool) -> None:
        self._labels[name].visible = self.fields[name].visible = visible

    def offer(self, name: str) -> None:
        """Make sure that an input's field is shown, even if it is seldom needed."""
        if self._inputs[name].rare:
            self.moreBox.checked = True

    def _showValue(self, name: str) -> None:
        item, value = self._inputs[name], self._values.get(name)
        if options := _options(item):
            self.fields[name].currentIndex = options.index(value)
        else:
            self.fields[name].text = "" if value is None else item.show(value)

    def _showRare(self) -> None:
        for name, item in self._inputs.items():
            if item.rare:
                self.setFieldVisible(name, self.moreBox.checked or name in self._values)

    def _combo(self, item: Input) -> Any:
        options = _options(item)
        entries = [optionText(item, option) for option in options]
        return ComboBox(item.help, entries, lambda index: self._enter(item.name, options[index]))

    def _lineEdit(self, item: Input) -> Any:
        def onFinished() -> None:
            if field.modified:
                field.modified = False
                self._enter(item.name, field.text)

        field = qt.QLineEdit()
        field.toolTip = item.help
        field.placeholderText = _("year-month-day") if item.kind is Kind.DATE else _("Unknown")
        field.connect("editingFinished()", onFinished)
        field.connect("returnPressed()", lambda: field.clearFocus())  # hands the letter keys back to the panel
        return field

    def _enter(self, name: str, given: object) -> None:
        try:
            self._onEnter(name, given)
        except InputError as error:
            self._showValue(name)
            self.notice.display(str(error), Tone.ERROR)


def _options(item: Input) -> list[Any]:
    """Return the values that a combo box offers for an input, or none for one that is typed."""
    if item.kind is Kind.YES_NO:
        return [None, True, False]
    return [None, *item.choices] if item.choices else []


def optionText(item: Input, option: Any) -> str:
    word = {None: _("Unknown"), True: _("Yes"), False: _("No")}.get(option) or item.show(option)
    return (word[0].upper() + word[1:]).replace("-", " ")
