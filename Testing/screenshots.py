"""Makes the pictures in Resources/Screenshots from the phantom and the bundled weights: python Testing/screenshots.py

With --states FOLDER it makes instead one sheet a theme with every state of the panel, to check the design by eye.
"""

import argparse
import tempfile
from pathlib import Path
from unittest import mock

from harness import Desktop

# isort: split
import slicer
from PIL import Image

from module.panel_support import LARGE, LUNG, MEDIUM, ScriptedAnalyzer, add_balls, mark, odds, open_panel, ras
from noduletype.analysis.analyzer import Analyzer
from noduletype.nodule_type import NoduleType
from noduletype.phantom.nodules import NODULES
from NoduleTypeClassifierLib import module_panel
from NoduleTypeClassifierLib.installer import plan
from NoduleTypeClassifierLib.scene.volumes import jumpTo, showVolume

FOLDER = Path(__file__).resolve().parents[1] / "Resources" / "Screenshots"
CENTERS = {nodule.type: nodule.center_lps for nodule in NODULES}
PATIENT = {
    "setting": "screening",
    "age": 64,
    "sex": "female",
    "count": 2,
    "emphysema": "no",
    "family_history": "no",
}


def grab(desktop, widget=None, height=None):
    with tempfile.TemporaryDirectory() as folder:
        desktop.screenshot(Path(folder, "shot.png"), widget, height)
        return Image.open(Path(folder, "shot.png")).convert("RGB")


def side_by_side(pictures, gap=12):
    size = (
        sum(picture.width + gap for picture in pictures) + gap,
        max(picture.height for picture in pictures) + 2 * gap,
    )
    sheet, left = Image.new("RGB", size, pictures[0].getpixel((0, 0))), gap
    for picture in pictures:
        sheet.paste(picture, (left, gap))
        left += picture.width + gap
    return sheet


def tutorial_pictures(desktop):
    """Yields each name with its picture."""
    panel = open_panel(desktop, Analyzer())
    review = panel.review
    desktop.set_theme("dark")
    grab(desktop, height=1090)  # the window's final size, for the scan to be fitted to
    desktop.click(panel.phantomButton)
    scan = panel.logic.current
    for name, value in PATIENT.items():
        scan.setValue(name, value)
    for kind in (NoduleType.CALCIFIED, NoduleType.SOLID, NoduleType.SPICULATED):
        mark(desktop, CENTERS[kind])
        desktop.hover_at(ras(CENTERS[kind], by=(40, 0, 0)))
        if kind is not NoduleType.SPICULATED:
            desktop.press("C")
    desktop.choose(review.advice.guidelineBox, "Lung-RADS v2022")
    whole_chest = slicer.vtkMRMLSliceNode()
    red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    whole_chest.Copy(red)
    jumpTo(CENTERS[NoduleType.SPICULATED], 90)
    red.Copy(whole_chest)
    yield "overview", grab(desktop)

    desktop.set_theme("light")
    desktop.click(panel.toolbar.deleteButton)
    mark(desktop, CENTERS[NoduleType.PART_SOLID])
    desktop.hover_at(ras(CENTERS[NoduleType.PART_SOLID], by=(40, 0, 0)))
    cards = grab(desktop, review).crop((0, 0, review.width, review.advice.y + review.advice.height))
    yield "answer", side_by_side([cards, grab(desktop, review.views)])

    for key, section in review.folds.items():
        section.collapsed = key not in ("patient", "risk")
    yield "advice", side_by_side([grab(desktop, review.folds[key]) for key in ("patient", "risk")])

    for key, section in review.folds.items():
        section.collapsed = key != "size"
    desktop.settle()
    desktop.click(review.sizes.axesButton)
    axial = slicer.app.layoutManager().sliceWidget("Red").sliceView()
    slicer.util.forceRenderAllViews()
    close_up = grab(desktop, axial)
    x, y = close_up.width // 2, close_up.height // 2
    yield (
        "size",
        side_by_side([grab(desktop, review.folds["size"]), close_up.crop((x - 180, y - 150, x + 180, y + 150))]),
    )


def states(desktop):
    """Goes through the states of the panel, and yields in each."""
    model = ScriptedAnalyzer()
    panel = open_panel(desktop, model)
    yield "empty"
    showVolume(add_balls())
    desktop.settle()
    panel.review.folds["views"].collapsed = True
    mark(desktop, MEDIUM)
    yield "result"
    model.changes = {"probabilities": odds(part_solid=0.48, non_solid=0.41), "cautions": ("A caution from the model.",)}
    mark(desktop, LARGE)
    yield "close call"
    model.changes = {}
    mark(desktop, LUNG)
    yield "no nodule"
    for _ in range(60):
        panel.logic.current.addPoint(MEDIUM)
    yield "working"
    offset = add_balls("Offset")
    slicer.util.arrayFromVolume(offset)[:] += 1024
    showVolume(offset)
    yield "error"
    desktop.close_scene()
    desktop.quit()
    with mock.patch.object(plan, "torchVersion", lambda: None):
        module = desktop.open_module()
    showVolume(add_balls())
    desktop.settle()
    mark(desktop, MEDIUM)
    yield "no torch"
    module.panel.tabs.currentIndex = module_panel.STUDY_TAB
    yield "study"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=Path, metavar="FOLDER")
    folder = parser.parse_args().states
    (folder or FOLDER).mkdir(parents=True, exist_ok=True)
    if folder is None:
        with Desktop() as desktop:
            for name, picture in tutorial_pictures(desktop):
                # A palette makes the files a third of the size.
                picture.quantize(256, Image.Quantize.MAXCOVERAGE, 1, dither=Image.Dither.NONE).save(
                    FOLDER / f"{name}.png", optimize=True
                )
        return
    for theme in ("light", "dark"):
        with Desktop() as desktop:
            desktop.set_theme(theme)
            side_by_side([grab(desktop, desktop.panel) for _ in states(desktop)]).save(folder / f"{theme}.png")


if __name__ == "__main__":
    main()
