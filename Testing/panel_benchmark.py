"""Click to drawn panel, in the test harness: python Testing/panel_benchmark.py

The clock runs from the mouse entering the slice view, through the click and the analysis, until the panel is painted.
Slice views are not rendered meanwhile: the harness renders them in software, and Slicer on a graphics card.
"""

import statistics
import time

from harness import Desktop

# isort: split
import slicer

from module.panel_support import open_panel, ras
from noduletype.analysis.analyzer import Analyzer
from noduletype.phantom import make_phantom
from NoduleTypeClassifierLib.scene.volumes import showVolume, volumeFromScan


def click_to_panel_ms(analyzer, counts=(1, 100), rounds=3, clock=time.perf_counter):
    """For each count of nodules already in the table, the median over `rounds` clicks on five phantom nodules."""
    phantom = make_phantom()
    filler, *centers = [nodule.center_lps for nodule in phantom.nodules]
    times_ms = {count: [] for count in counts}
    with Desktop() as desktop:
        panel = open_panel(desktop, analyzer)
        volumes = {count: volumeFromScan(phantom.scan, f"With {count}") for count in counts}
        showVolume(volumes[counts[0]])
        with slicer.util.RenderBlocker():
            for count, volume in volumes.items():
                panel.logic.setVolume(volume)
                for _ in range(count):
                    panel.logic.addNodule(filler)
            for _ in range(rounds):  # in turns, so that a busy moment does not fall on one count
                for count, volume in volumes.items():
                    panel.logic.setVolume(volume)
                    times_ms[count] += [_timed_click(desktop, panel, center, clock) for center in centers]
    return {count: statistics.median(times) for count, times in times_ms.items()}


def _timed_click(desktop, panel, center_lps, clock):
    desktop.settle()
    count = panel.table.rowCount
    desktop.press("N")
    desktop.hover_at(ras(center_lps))
    start = clock()
    desktop.click_at(ras(center_lps))
    elapsed = clock() - start
    assert panel.table.rowCount == count + 1 and panel.logic.current.selected.review.finding
    desktop.click(panel.toolbar.deleteButton)
    return 1000 * elapsed


if __name__ == "__main__":
    for nodules, milliseconds in click_to_panel_ms(Analyzer()).items():
        print(f"Click to drawn panel with {nodules} in the table: {milliseconds:.0f} ms")
