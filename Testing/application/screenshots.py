"""Makes the pictures in Resources/Screenshots from the phantom, in the Slicer that executes this file."""

import math
import sys
import tempfile
import traceback
from pathlib import Path

import slicer
from PIL import Image

TESTING = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTING))

from application.desktop import Desktop  # noqa: E402
from application.devices import best_device  # noqa: E402
from application.run import prepare_window, say  # noqa: E402
from noduletype.phantom.nodules import NODULES  # noqa: E402
from NoduleTypeClassifierLib.scene.sample import EARLIER_PHANTOM_NAME  # noqa: E402
from scenarios.support import CALCIFIED, PART_SOLID, SOLID, SPICULATED, beside, compare_with, mark, open_panel  # noqa: E402

FOLDER = TESTING.parent / "Resources" / "Screenshots"
PATIENT = {"age": 64, "sex": "female", "emphysema": "no", "family_history": "no"}


def grab(desktop, widget=None):
    with tempfile.TemporaryDirectory() as folder:
        desktop.screenshot(Path(folder, "shot.png"), widget)
        return Image.open(Path(folder, "shot.png")).convert("RGB")


def side_by_side(pictures, gap=12):
    width, height = sum(picture.width + gap for picture in pictures), max(picture.height for picture in pictures)
    sheet, left = Image.new("RGB", (width + gap, height + 2 * gap), pictures[0].getpixel((0, 0))), gap
    for picture in pictures:
        sheet.paste(picture, (left, gap))
        left += picture.width + gap
    return sheet


def open_folds(desktop, review, *keys):
    for key, section in review.folds.items():
        section.collapsed = key not in keys
    desktop.settle()


def tutorial_pictures(desktop):
    """Yield each name with its picture."""
    slicer.util.setDataProbeVisible(False)
    slicer.util.setModuleHelpSectionVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    panel = open_panel(desktop)
    review = panel.review
    desktop.click(panel.phantomButton)
    panel.choice.chooseGuideline("lung_rads", panel.logic.current)
    for name, value in PATIENT.items():
        panel.logic.current.setValue(name, value)
    for ras in (CALCIFIED, SOLID):
        mark(desktop, ras)
        desktop.press("C")
    mark(desktop, SPICULATED)
    desktop.hover_at(beside(SPICULATED, 60))
    yield "overview", grab(desktop)

    desktop.click(panel.toolbar.deleteButton)
    desktop.click(panel.toolbar.findButton)
    desktop.wait_until(lambda: panel.proposals.visible, timeout_s=300)
    yield "proposals", grab(desktop)

    desktop.press("Z")
    mark(desktop, PART_SOLID)
    desktop.hover_at(beside(PART_SOLID, 40))
    yield "answer", side_by_side([grab(desktop, part) for part in (review.card, panel.pane.views)])

    open_folds(desktop, review, "risk")
    yield "advice", side_by_side([grab(desktop, part) for part in (review.advice, review.folds["risk"])])

    open_folds(desktop, review, "size")
    desktop.click(review.sizes.axesButton)
    close_up = grab(desktop, slicer.app.layoutManager().sliceWidget("Red").sliceView())
    x, y = close_up.width // 2, close_up.height // 2
    yield (
        "size",
        side_by_side([grab(desktop, review.folds["size"]), close_up.crop((x - 180, y - 150, x + 180, y + 150))]),
    )

    open_folds(desktop, review)
    for proposal in panel.logic.current.proposals.waiting:
        panel.logic.current.select(proposal.id)
        is_nodule = any(math.dist(proposal.place.click_lps, nodule.center_lps) < 8 for nodule in NODULES)
        desktop.press("A" if is_nodule else "X")
    compare_with(desktop, panel, EARLIER_PHANTOM_NAME)
    desktop.click_cell(panel.table, 1)
    yield "comparison", grab(desktop)


def main():
    prepare_window()
    with Desktop(best_device()) as desktop:
        for name, picture in tutorial_pictures(desktop):
            # A palette makes the files a third of the size.
            small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, 1, dither=Image.Dither.NONE)
            small.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    try:
        main()
        slicer.util.exit(0)
    except Exception:
        say(traceback.format_exc())
        slicer.util.exit(1)
