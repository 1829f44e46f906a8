"""Measures matching and growth on second scans that are made from real ones, through the code that users run.

It prints the figures of docs/comparing.md. DATA holds whole/*.nrrd(.bz2), marks.csv, and nodules.csv with its cubes.
"""

import argparse
import bz2
import csv
import json
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from noduletype import Analyzer, read_scan
from noduletype.case import Nodule, Place, Review
from noduletype.compare import Comparer, Visit
from noduletype.compare.measuring import ERROR_DIAMETERS_MM, ERROR_SLICES_MM, volume_error
from rescanning import KERNELS, Breath, Lump, acquired, turned

# The scan, then the slices and the kernel of the earlier copy and of today's. None keeps the scan's own slices.
PAIRS = (
    ("LIDC-IDRI-0314", (1.25, "standard"), (1.5, "standard")),
    ("LIDC-IDRI-0293", (None, "sharp"), (None, "soft")),
    ("LIDC-IDRI-0295", (None, "soft"), (3.0, "standard")),
    ("LIDC-IDRI-0314", (5.0, "standard"), (None, "standard")),
    ("LIDC-IDRI-0012", (None, "standard"), (None, "sharp")),
    ("LIDC-IDRI-0063", (None, "standard"), (5.0, "standard")),
)
GROWTH = 1.4
# Today's volume over the earlier one for the nodules drawn into a pair. Infinity is a new one, and 0 one that is gone.
RATIOS = (1.0,) * 22 + (GROWTH,) * 10 + (3.0, 3.0, 0.4, 0.4) + (math.inf,) * 6 + (0.0,) * 6
MATCHED_MM = 3.0
SOLID_TYPES = ("solid", "spiculated", "calcified", "perifissural")


def marked(analyzer, visit, point_lps):
    """Mark a nodule as a reader does, who insists where the model sees none."""
    finding = analyzer.analyze(visit.scan, point_lps)
    nodule = Nodule(Place.in_scan(visit.scan, point_lps), Review(insisted=not finding.is_nodule)).with_finding(finding)
    visit.record.put(nodule)
    return nodule


def outcome(comparer, nodule, true_lps, **truth):
    review, change = nodule.review, nodule.review.change
    earlier = comparer.case.sighted(review.comparison.last)
    return {
        **truth,
        "match": review.match.value,
        "doubt": review.comparison.last.doubt,
        "off_mm": math.dist(review.comparison.last.click_lps, true_lps),
        "is_on_it": earlier is not None and earlier.covers(true_lps),
        "ratio": change and change.volume_ratio,
        "change": change and change.change and change.change.value,
        "mass_ratio": change and change.mass_ratio,
        "diameter_change_mm": change and change.diameter_change_mm,
        "solid_part_grew": change and change.solid_part_grew,
        "mean_mm": change
        and change.now.mean_mm
        and change.then.mean_mm
        and (change.now.mean_mm + change.then.mean_mm) / 2,
    }


def sites(scan, lungs, taken_lps, rng):
    """Yield places in aerated lung, vessels and pleura notwithstanding, at least 24 mm from each other."""
    for kji in rng.permutation(np.argwhere(lungs.mask_kji)):
        point_lps = lungs.origin_lps + (kji[::-1] + rng.uniform(-0.5, 0.5, 3)) * lungs.ijk_to_lps[0, 0]
        is_free = all(math.dist(point_lps, other) > 24 for other in taken_lps)
        is_inside = is_free and scan.contains(point_lps + np.outer((-12, 12), (0, 0, 1)))
        if is_inside and np.percentile(scan.cube(point_lps, 4).hu_kji, 70) < -650:
            taken_lps.append(point_lps)
            yield point_lps


def whole_pair(analyzer, data, name, then, now, rng):
    first = whole_scan(data, name)
    lungs = analyzer.lungs(first)
    breath = Breath(lungs, rng)
    first = replace(first, hu_kji=first.hu_kji.astype(np.float32))
    second = breath.second_scan(first)
    marks = [row for row in rows_of(data / "marks.csv") if row["image"] == name and row["kind"] == "nodule"]
    nodules = [(point_of(row), None, 1.0) for row in marks]
    for ratio, point_lps in zip(RATIOS, sites(first, lungs, [each[0] for each in nodules], rng)):
        lump = Lump(math.exp(rng.uniform(math.log(4.5), math.log(15))), 1.0, int(rng.integers(2**31)))
        if rng.random() < 0.15:
            lump = replace(lump, diameter_mm=lump.diameter_mm + 3, opacity=0.35)
        nodules.append((point_lps, lump, ratio))
        if ratio != math.inf:
            lump.draw(first, point_lps)
        if ratio:
            lump.draw(second, breath.to_second(point_lps), 1.0 if ratio == math.inf else ratio)
    earlier, today = Visit.of(acquired(first, rng, *then), 365), Visit.of(acquired(second, rng, *now))
    comparer = Comparer(analyzer, today, [earlier])
    comparer.register()
    slice_mm = max(today.scan.slice_mm, earlier.scan.slice_mm)
    for point_lps, lump, ratio in nodules:
        today_lps = breath.to_second(point_lps)
        if ratio:
            nodule = comparer.match(marked(analyzer, today, today_lps).id)
        else:
            nodule = comparer.follow(marked(analyzer, earlier, point_lps).id)
        yield outcome(
            comparer,
            nodule,
            point_lps,
            part="whole",
            scan=name,
            true_ratio=ratio,
            is_drawn=lump is not None,
            is_solid=lump is None or lump.opacity == 1,
            true_mm=lump and lump.diameter_mm,
            slice_mm=slice_mm,
            other_kernel=then[1] != now[1],
            registration_mm=math.dist(today.record.earlier[0].registration.to_earlier(today_lps), point_lps),
        )


def real_nodule(analyzer, data, row, rng):
    """Scan a real nodule twice in each thickness, at other slice positions. In thin slices it also grows."""
    cube, center_lps, radius_mm = read_scan(data / row["image"]), point_of(row), float(row["long_mm"]) / 2
    if not cube.contains(center_lps + np.outer((-20, 20), (1, 1, 1))):  # the scan ends beside the nodule
        return
    first, second = (turned(cube, center_lps, radius_mm, rng) for _ in range(2))
    true_mm, is_solid = (float(row["long_mm"]) + float(row["short_mm"])) / 2, row["type"] in SOLID_TYPES
    trials = [(second, 1.0, slice_mm) for slice_mm in ERROR_SLICES_MM]
    if is_solid and true_mm >= 6:
        trials.append((turned(cube, center_lps, radius_mm, rng, GROWTH), GROWTH, ERROR_SLICES_MM[0]))
    for copy, ratio, slice_mm in trials:
        kernel = rng.choice(list(KERNELS), p=(0.5, 0.25, 0.25))
        earlier = Visit.of(acquired(first, rng, slice_mm, noise_hu=rng.uniform(10, 40)), 365)
        today = Visit.of(acquired(copy, rng, slice_mm, kernel, rng.uniform(10, 40)))
        comparer = Comparer(analyzer, today, [earlier])
        nodule = comparer.match(marked(analyzer, today, center_lps).id)
        truth = {"true_ratio": ratio, "is_solid": is_solid, "true_mm": true_mm, "slice_mm": slice_mm}
        yield outcome(
            comparer, nodule, center_lps, part="real", scan=row["id"], other_kernel=bool(kernel != "standard"), **truth
        )


def whole_scan(data, name):
    path = data / "whole" / f"{name}.nrrd"
    if path.exists():
        return read_scan(path)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, path.name).write_bytes(bz2.decompress(path.with_suffix(".nrrd.bz2").read_bytes()))
        return read_scan(Path(folder, path.name))


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def point_of(row):
    return np.array([float(row[axis]) for axis in "xyz"])


def show(name, results, holds):
    count = sum(bool(holds(result)) for result in results)
    print(f"  {name:<66}{count:>4} of {len(results):<4}{count / max(len(results), 1):>7.1%}")


def show_matching(results):
    on_both = [each for each in results if 0 < each["true_ratio"] < math.inf]
    new, gone = ([each for each in results if each["true_ratio"] == ratio] for ratio in (math.inf, 0))

    def is_right(each):
        return each["match"] == "matched" and each["off_mm"] <= MATCHED_MM and each["is_on_it"]

    print("Matching in whole scans")
    show("on both scans: matched within 3 mm", on_both, is_right)
    show("  of these, the scans' own nodules", [each for each in on_both if not each["is_drawn"]], is_right)
    show("on both scans: unsure", on_both, lambda each: each["match"] == "unsure")
    show("on both scans: called new", on_both, lambda each: each["match"] == "new")
    wrong = [each for each in results if each["match"] == "matched" and not (each in on_both and each["is_on_it"])]
    show("all: matched to the wrong thing", results, lambda each: each in wrong)
    for name, group in (("new", new), ("resolved", gone)):
        for verdict in (name, "unsure"):
            show(f"{name}: called {verdict}", group, lambda each, verdict=verdict: each["match"] == verdict)
    median_mm, most_mm = np.percentile([each["registration_mm"] for each in results], (50, 95))
    print(f"  The registration alone is off by {median_mm:.1f} mm at the median, and {most_mm:.1f} mm at 95%.")


def show_growth(title, results):
    unchanged = [each for each in results if each["true_ratio"] == 1]
    thin = [each for each in results if each["is_solid"] and each["true_mm"] >= 6 and each["slice_mm"] <= 1.51]

    def is_grown(each):
        return each["change"] == "grown"

    print(title)
    same = [each for each in thin if each["true_ratio"] == 1]
    show(
        "solid, 6 mm or more, thin slices: unchanged, within 12%",
        same,
        lambda each: abs((each["ratio"] or 0) - 1) <= 0.12,
    )
    show("  grown by 40%, called grown", [each for each in thin if each["true_ratio"] == GROWTH], is_grown)
    show("any unchanged nodule called grown", unchanged, is_grown)
    for low_mm, high_mm in zip((0, *ERROR_SLICES_MM), ERROR_SLICES_MM):
        group = [each for each in unchanged if low_mm < round(each["slice_mm"], 2) <= high_mm]
        show(f"  in slices over {low_mm:g} up to {high_mm:g} mm", group, is_grown)
    show("  with another kernel", [each for each in unchanged if each["other_kernel"]], is_grown)
    show("  subsolid", [each for each in unchanged if not each["is_solid"]], is_grown)


def show_errors(results):
    """Print the 95% limits for each cell of the table of errors, beside the limit that is used."""
    unchanged = [each for each in results if each["true_ratio"] == 1 and each["ratio"]]
    print("Measuring error of real solid nodules by mean diameter: 95% limit (number), limit used")
    for slice_mm in ERROR_SLICES_MM:
        cells = []
        for column, diameter_mm in enumerate(ERROR_DIAMETERS_MM):
            ratios = [
                each["ratio"]
                for each in unchanged
                if each["is_solid"] and each["slice_mm"] == slice_mm
                if np.abs(np.subtract(ERROR_DIAMETERS_MM, each["mean_mm"])).argmin() == column
            ]
            limit = math.expm1(1.96 * np.sqrt(np.mean(np.log(ratios) ** 2))) if ratios else math.nan
            cells.append(
                f"{diameter_mm:g} mm: {limit:4.0%} ({len(ratios):>2}), {volume_error(diameter_mm, slice_mm):4.0%}"
            )
        print(f"  {slice_mm:g} mm slices".ljust(18) + "   ".join(cells))


def show_speed(analyzer, data):
    """Time the registration of a scan and its moved copy against the search of that scan."""
    name = PAIRS[0][0]
    first = whole_scan(data, name)
    second = Breath(analyzer.lungs(first), np.random.default_rng(0)).second_scan(first)
    start = time.process_time()
    Comparer(
        analyzer, Visit.of(replace(second)), [Visit.of(replace(first))]
    ).register()  # the copies' lungs are unknown
    middle = time.process_time()
    analyzer.find(replace(first))
    end = time.process_time()
    print(f"{name}, with the lungs: registering {middle - start:.1f} s, searching {end - middle:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--parts", nargs="+", default=("whole", "real", "speed"), choices=("whole", "real", "speed"))
    parser.add_argument("--folds", default="4567", help="of the real nodules; the limits were set on 0123")
    parser.add_argument("--count", type=int, default=120, help="of real nodules")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="the method was developed with 0")
    parser.add_argument("--out", type=Path, metavar="FILE.jsonl", help="a line for each nodule")
    args = parser.parse_args()
    analyzer, results = Analyzer(args.weights), []

    def run(trials):
        results.extend(trials)
        if args.out:
            args.out.write_text("".join(json.dumps(each) + "\n" for each in results))

    print(f"Weights {analyzer.weights_id}", flush=True)
    if "whole" in args.parts:
        for number, pair in enumerate(PAIRS):
            run(whole_pair(analyzer, args.data, *pair, np.random.default_rng([args.seed, number])))
        show_matching(results)
        show_growth("Growth of the nodules drawn into whole scans", [each for each in results if each["is_drawn"]])
    if "real" in args.parts:
        rows = [row for row in rows_of(args.data / "nodules.csv") if row["fold"] in args.folds]
        rows = [row for row in rows if float(row["slice_mm"]) <= 1.25 and float(row["long_mm"]) <= 25]
        for number in np.random.default_rng(args.seed).permutation(len(rows))[: args.count]:
            run(real_nodule(analyzer, args.data, rows[number], np.random.default_rng([args.seed, number])))
        real = [each for each in results if each["part"] == "real"]
        show_growth("Growth of real nodules", real)
        show("matched", real, lambda each: each["match"] == "matched")
        show_errors(real)
    if "speed" in args.parts:
        show_speed(analyzer, args.data)
    print(f"This took {time.process_time():.0f} s of processor time.")


if __name__ == "__main__":
    main()
