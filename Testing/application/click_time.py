"""Times a click in the Slicer that executes this file, from the mouse button's release until the panel is painted."""

import statistics
import sys
import time
import traceback
from pathlib import Path

import qt
import slicer

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from application.desktop import Desktop
from application.devices import best_device
from application.run import prepare_window, say
from scenarios import support

PLACES = (support.SOLID, support.NON_SOLID, support.PART_SOLID, support.CALCIFIED, support.SPICULATED)


def timed_click_ms(desktop, panel, ras):
    times = {}

    def check():
        selected = panel.logic.current.selected
        if "released" in times and "painted" not in times and selected and selected.review.finding:
            panel.repaint()
            times["painted"] = time.perf_counter()

    interactor = slicer.app.layoutManager().sliceWidget("Red").sliceView().interactor()
    observer = interactor.AddObserver(
        "LeftButtonReleaseEvent", lambda *_: times.setdefault("released", time.perf_counter()), 100.0
    )
    timer = qt.QTimer()
    timer.timeout.connect(check)
    timer.start(1)
    support.mark(desktop, ras)
    desktop.wait_until(lambda: "painted" in times)
    timer.stop()
    interactor.RemoveObserver(observer)
    desktop.click(panel.toolbar.deleteButton)
    return 1000 * (times["painted"] - times["released"])


def main():
    prepare_window()
    with Desktop(best_device()) as desktop:
        support.load_phantom(desktop)
        panel = support.open_panel(desktop)
        times_ms = [timed_click_ms(desktop, panel, ras) for ras in PLACES * 2]
    say(f"click_ms={statistics.median(times_ms[1:]):.0f}")


if __name__ == "__main__":
    try:
        main()
        slicer.util.exit(0)
    except Exception:
        say(traceback.format_exc())
        slicer.util.exit(1)
