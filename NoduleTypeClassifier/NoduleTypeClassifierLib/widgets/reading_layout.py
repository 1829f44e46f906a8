"""The reading layout: a pane of this module's in place of the 3D view, beside the three slice views.

It stands in for Slicer's four-up layout, under that layout's number. A number of its own would be saved with scenes and
settings, and mean nothing to a Slicer without this module.
"""

from __future__ import annotations

import functools
from typing import Any

import qt
import slicer

from ..scene.volumes import EARLIER_VIEW
from .style import column

_PANE_TAG = "NoduleTypeClassifierPane"
_FOUR_UP = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
_PANE_WIDTH_IN_LETTERS, _COMPARING_WIDTH_IN_LETTERS = 57, 67  # the table of a comparison has one more column
# A slice view asks for over 300 pixels, for its slider. Two of them and the pane would outgrow a laptop's screen.
_LEAST_VIEW_WIDTH = 120


def sliceView(name: str, orientation: str, label: str, color: str) -> str:
    """Describe one slice view, as an item of a layout."""
    properties = {"orientation": orientation, "viewlabel": label, "viewcolor": color}
    defaults = "".join(f'<property name="{key}" action="default">{text}</property>' for key, text in properties.items())
    return f'<view class="vtkMRMLSliceNode" singletontag="{name}">{defaults}</view>'


def _overCoronalAndSagittal(*views: str) -> str:
    def row(*views: str) -> str:
        return f'<layout type="horizontal">{"".join(f"<item>{view}</item>" for view in views)}</layout>'

    lower = row(sliceView("Green", "Coronal", "G", "#6EB04B"), sliceView("Yellow", "Sagittal", "Y", "#EDD54C"))
    items = f'<item splitSize="600">{row(*views)}</item><item splitSize="400">{lower}</item>'
    return f'<layout type="vertical" split="true">{items}</layout>'


_AXIAL = sliceView("Red", "Axial", "R", "#F34A33")
THREE_PLANES = _overCoronalAndSagittal(_AXIAL)
THEN_AND_NOW = _overCoronalAndSagittal(sliceView(EARLIER_VIEW, "Axial", "Earlier", "#56B4E9"), _AXIAL)


class ReadingLayout:
    """Shows `pane` beside the slice views or, in a layout that the user has chosen, in the widget `fallback`."""

    def __init__(self, pane: Any) -> None:
        self.fallback = qt.QWidget()
        column(self.fallback, pane)
        self._pane = pane
        self._usersLayout: int | None = None  # while the reading layout is on offer
        self._fourUp = ""  # Slicer's own description
        self._prefersOwn = False  # the user has left the reading layout for another
        self._observers = slicer.util.VTKObservationMixin()
        for event in (slicer.mrmlScene.StartCloseEvent, slicer.mrmlScene.StartImportEvent):
            self._observers.addObserver(slicer.mrmlScene, event, lambda *_: self.giveBack())  # a scene has a layout too

    @property
    def isShown(self) -> bool:
        """Whether the pane is beside the slice views."""
        return self._usersLayout is not None and _holder().visible

    def show(self, slices: str = THREE_PLANES) -> None:
        """Switch to the reading layout with these slice views, unless the user has turned it down."""
        layouts = slicer.app.layoutManager()
        if layouts is None:
            return
        node, holder = layouts.layoutLogic().GetLayoutNode(), _holder()
        isNew = self._usersLayout is None
        if isNew:
            self._usersLayout, self._fourUp = layouts.layout, node.GetLayoutDescription(_FOUR_UP)
        description = f'<layout type="horizontal"><item><{_PANE_TAG}/></item><item>{slices}</item></layout>'
        letters = _COMPARING_WIDTH_IN_LETTERS if slices == THEN_AND_NOW else _PANE_WIDTH_IN_LETTERS
        holder.setFixedWidth(letters * holder.fontMetrics().averageCharWidth())
        _setLeastViewWidth(_LEAST_VIEW_WIDTH)
        if node.GetLayoutDescription(_FOUR_UP) != description:
            node.SetLayoutDescription(_FOUR_UP, description)
            _setLeastViewWidth(_LEAST_VIEW_WIDTH)  # of a view that has just been made
        if isNew and not self._prefersOwn:
            layouts.setLayout(_FOUR_UP)
        self._movePane(holder if self.isShown else self.fallback)

    def giveBack(self) -> None:
        """Bring back the layout that the user had, or leave the one that they have chosen since."""
        usersLayout, self._usersLayout = self._usersLayout, None
        if usersLayout is None:
            return
        layouts = slicer.app.layoutManager()
        self._movePane(self.fallback)
        self._prefersOwn = layouts.layout != _FOUR_UP
        if not self._prefersOwn:
            layouts.setLayout(usersLayout)
        layouts.layoutLogic().GetLayoutNode().SetLayoutDescription(_FOUR_UP, self._fourUp)
        _setLeastViewWidth(0)

    def cleanup(self) -> None:
        self.giveBack()
        self._observers.removeObservers()

    def _movePane(self, home: Any) -> None:
        if not home.isAncestorOf(self._pane):
            home.layout().addWidget(self._pane)
        self.fallback.visible = home is self.fallback


def _setLeastViewWidth(pixels: int) -> None:
    """Set how narrow the slice views can get. With 0 they decide that themselves."""
    layouts = slicer.app.layoutManager()
    for name in layouts.sliceViewNames():
        layouts.sliceWidget(name).minimumWidth = pixels


def _holder() -> Any:
    return _factory().widget()


@functools.cache
def _factory() -> Any:
    """Register the pane's place with Slicer, which cannot take that back. So each panel, after Reload, shares it."""
    layouts, holder = slicer.app.layoutManager(), qt.QWidget()
    column(holder, margin=4)
    factory = slicer.qSlicerSingletonViewFactory(layouts)
    factory.setTagName(_PANE_TAG)
    factory.setWidget(holder)
    layouts.registerViewFactory(factory)
    return factory
