"""Every speed figure, beside the published pipeline in the same run: make benchmark

The published pipeline is 270 cubic VTK reslices and the 3-scale network in float32, channels-last. Its weights are
random, which does not change its time. Contenders take turns, so a busy moment falls on all alike.
"""

import argparse
import multiprocessing
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import SimpleITK as sitk
import torch

from noduletype import Analyzer, Scan, read_scan
from noduletype.base.geometry import grid_to_lps
from noduletype.batch import Batch
from noduletype.imaging.views import CUBE_HALF_MM, cut_triplets
from noduletype.io.images import write_scan
from noduletype.io.nodule_list import read_nodule_list
from noduletype.io.tables import write_csv
from noduletype.model.heads import Heads
from noduletype.model.networks.parameters import new_network, parameters_of
from noduletype.model.networks.runner import Runner
from noduletype.model.specification import USUAL_LONG_MM
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import Weights
from noduletype.phantom import make_phantom
from training.networks.specification import new_specification

RUNS = 5
ROOT = Path(__file__).resolve().parents[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", type=Path, help="time the first 30 nodules of this list in place of the phantom's")
    parser.add_argument("--dicom", type=Path, metavar="LIST", help="a list whose images are DICOM folders")
    parser.add_argument("--scan", type=Path, help="time `find` on this whole scan in place of the phantom")
    parser.add_argument("--slicer", type=Path, help="also time a click in this installed Slicer")
    parser.add_argument("--only", choices=["click", "cuda"], help="leave out everything else")
    args = parser.parse_args()
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    analyzer, phantom = Analyzer(device="cpu"), make_phantom()
    clicks = [(phantom.scan, nodule.center_lps) for nodule in phantom.nodules] * 3
    if args.list:
        clicks = [(read_scan(e.image, e.series), e.point_lps) for e in read_nodule_list(args.list).entries[:30]]
    if args.only:
        return cuda() if args.only == "cuda" else per_nodule(analyzer, clicks)
    with tempfile.TemporaryDirectory() as folder:
        published_ms = per_nodule(analyzer, clicks)
        through_batch(analyzer, clicks, published_ms, Path(folder))
        scan_size(analyzer, phantom)
        if args.dicom:
            dicom_batch(analyzer, args.dicom, Path(folder))
        long_lists(Path(folder))
        commands(analyzer, phantom, args.scan, Path(folder))
    panel(analyzer, published_ms)
    if args.slicer:
        real_click(args.slicer)
    study()
    start_up()
    return cuda()


def show(what, value, note=""):
    print(f"{what:<58}{value:>12}   {note}", flush=True)


def median_ms(contenders, inputs):
    times = [[] for _ in contenders]
    for arguments in [inputs[0], *inputs]:
        for contender, own in zip(contenders, times):
            start = time.perf_counter()
            contender(*arguments)
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in times]


def published_runner(device):
    specification = new_specification("published-3")
    parameters = {"triplets": parameters_of(new_network("triplets", "published-3", specification))}
    return Runner(Weights("published-3", specification, parameters, Heads(None), TrainingRecord(), {}), device)


def type_alone(runner):
    spec = runner.weights.specification.triplets.views_for(USUAL_LONG_MM)
    return lambda scan, point: runner.triplets(
        cut_triplets(scan.cube(point, CUBE_HALF_MM), point, spec), spec.scales_mm[0]
    )


def per_nodule(analyzer, clicks):
    contenders = [type_alone(published_runner("cpu")), type_alone(analyzer.runner), analyzer.analyze]
    runs = np.array([median_ms(contenders, clicks) for _ in range(RUNS)])
    (published, triplets, whole), ratios = np.median(runs, 0), runs[:, :1] / runs
    _, triplets_ratio, whole_ratio = np.median(ratios, 0)
    spread = f"{ratios[:, 2].min():.1f} to {ratios[:, 2].max():.1f} in {RUNS} runs"
    show("published pipeline, type alone", f"{published:.0f} ms")
    show("our views and their network alone", f"{triplets:.1f} ms", f"{triplets_ratio:.1f} times faster")
    show("whole answer, Python", f"{whole:.1f} ms", f"{whole_ratio:.1f} times faster ({spread})")
    return published


def write_list(folder, clicks, rows):
    files = {id(scan): (scan, folder / f"{index}.nrrd") for index, (scan, _) in enumerate(clicks)}
    for scan, path in files.values():
        write_scan(path, scan)
    cycled = (clicks[row % len(clicks)] for row in range(rows))
    write_csv(folder / "list.csv", ("image", "x", "y", "z"), ((files[id(s)][1], *point) for s, point in cycled))
    return folder / "list.csv"


def batch_s(analyzer, list_path, folder):
    start = time.perf_counter()
    Batch(read_nodule_list(list_path), folder / "results.csv").run(analyzer)
    return time.perf_counter() - start


def through_batch(analyzer, clicks, published_ms, folder):
    row_ms = 1000 * batch_s(analyzer, write_list(folder, clicks, 90), folder) / 90
    show(
        "whole answer, batch (mean, with reading and writing)",
        f"{row_ms:.1f} ms",
        f"{published_ms / row_ms:.1f} times faster",
    )


def scan_size(analyzer, phantom):
    point = phantom.nodules[0].center_lps
    ijk_to_lps = grid_to_lps(np.subtract(point, 45), 0.7)
    scans = [Scan(np.full((slices, 512, 512), -850, np.int16), ijk_to_lps) for slices in (130, 1500)]
    for scan in scans:
        scan.hu_kji[:130, :130, :130] = phantom.scan.resample(ijk_to_lps, (130, 130, 130))
    small, large = median_ms([lambda scan=scan: analyzer.analyze(scan, point) for scan in scans], [()] * 30)
    tracemalloc.start()
    analyzer.analyze(scans[1], point)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    show("a click on 1,500 slices against 130", f"{large / small:.2f} ×", f"{peak_mb:.0f} MB of arrays at the peak")


def dicom_batch(analyzer, list_path, folder):
    entries = read_nodule_list(list_path).entries
    series = {entry.image for entry in entries}
    ours, itk, batch = median_ms(
        [
            lambda: [read_scan(path) for path in series],
            lambda: [sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path))) for path in series],
            lambda: batch_s(analyzer, list_path, folder),
        ],
        [()] * 5,
    )
    note = f"{len(series)} series, {len(entries)} rows"
    show("batch on DICOM folders against SimpleITK reading them", f"{batch / itk:.2f} ×", note)
    show("batch on DICOM folders against our reading them", f"{batch / ours:.2f} ×", note)


def long_list(folder, rows):
    """Seconds a row and peak memory. One finding is replayed, so that the list's own cost is not hidden."""
    analyzer = Analyzer(device="cpu")
    list_path = folder / "list.csv"
    entry = read_nodule_list(list_path).entries[0]
    finding = analyzer.analyze(read_scan(entry.image), entry.point_lps)
    write_csv(folder / "long.csv", ("image", "x", "y", "z"), [(entry.image, *entry.point_lps)] * rows)
    with mock.patch.object(analyzer, "analyze", lambda *_: finding):
        seconds = batch_s(analyzer, folder / "long.csv", folder)
    status = Path("/proc/self/status")  # on Linux, getrusage would count the parent's peak
    if status.exists():
        return seconds / rows, int(status.read_text().split("VmHWM:")[1].split()[0])
    return seconds / rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def long_lists(folder):
    results = []
    for rows in (1000, 10_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(long_list, folder, rows).result())
    time_ratio, memory_ratio = np.divide(results[1], results[0])
    show("batch of 10,000 rows against 1,000: time a row", f"{time_ratio:.2f} ×", "without the networks")
    show("batch of 10,000 rows against 1,000: peak memory", f"{memory_ratio:.2f} ×")


def panel(analyzer, published_ms):
    from panel_benchmark import click_to_panel_ms

    times = click_to_panel_ms(analyzer)
    show("click to drawn panel (phantom)", f"{times[1]:.0f} ms", f"{published_ms / times[1]:.1f} times faster")
    show("a click with 100 nodules in the table against 1", f"{times[100] / times[1]:.2f} ×")


def commands(analyzer, phantom, scan_path, folder):
    """Whole commands, from the start of their process. Most of `classify` is importing torch."""
    write_scan(folder / "phantom.nrrd", phantom.scan)
    scan_path = scan_path or folder / "phantom.nrrd"
    point = [f"{value:g}" for value in phantom.nodules[0].center_lps]
    arguments = {"classify": [folder / "phantom.nrrd", "--lps", *point], "find": [scan_path]}
    for name, rest in arguments.items():
        command = [sys.executable, "-m", "noduletype.cli", name, *rest]
        (elapsed_ms,) = median_ms([lambda c=command: subprocess.run(c, capture_output=True, check=True)], [()] * 3)
        show(f"nodule-type {name}, with start-up", f"{elapsed_ms / 1000:.1f} s")
    scan = read_scan(scan_path)
    (elapsed_ms,) = median_ms([lambda: analyzer.find(Scan(scan.hu_kji, scan.ijk_to_lps))], [()] * 3)
    show("find, Python: lungs, search and every mark's answer", f"{elapsed_ms / 1000:.1f} s")


def real_click(slicer_path):
    command = ["make", "--silent", "click-time", f"SLICER={slicer_path}"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    show("click to drawn panel in Slicer (phantom)", f"{output.split('click_ms=')[1].split()[0]} ms")


def study():
    from study_benchmark import study_times

    times = study_times()
    show("study of 2,000 cases and 20 readers: saving an answer", f"{times.answer_ms:.1f} ms")
    show("study of 2,000 cases and 20 readers: the report", f"{times.report_s:.1f} s")


def start_up():
    for arguments in (["--help"], ["risk", "--type", "solid", "--long-mm", "7"]):
        command = [sys.executable, "-X", "importtime", "-m", "noduletype.cli", *arguments]
        start = time.perf_counter()
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        note = "imports torch" if "torch" in imports.split() else "no torch import"
        show(f"nodule-type {arguments[0]}", f"{time.perf_counter() - start:.2f} s", note)


def cuda():
    """The networks alone, on ready-cut input."""
    if not torch.cuda.is_available():
        return show("CUDA", "not measured", "no working GPU")
    ours, published = Analyzer(device="cuda").runner, published_runner("cuda")
    for nodules in (1, 32):
        views, published_views = (noise_views(runner, nodules) for runner in (ours, published))
        crops = np.zeros((2 * nodules, *[ours.weights.specification.crop.voxels] * 3), np.float32)
        contenders = [
            lambda v=views, c=crops: (ours.triplets(v, 20.0), ours.densenet(c, 1.0)),
            lambda v=published_views: published.triplets(v, 10.0),
        ]
        mine, theirs = median_ms(contenders, [()] * 20)
        show(
            f"CUDA, {nodules} at a time: ms a nodule",
            f"{mine / nodules:.2f} ms",
            f"published {theirs / nodules:.2f} ms",
        )
    return None


def noise_views(runner, nodules):
    spec = runner.weights.specification.triplets.views
    shape = (nodules * spec.rotation_count, len(spec.scales_mm), 3, spec.pixels, spec.pixels)
    return np.random.default_rng(0).normal(-500, 300, shape).astype(np.float32)


if __name__ == "__main__":
    main()
