"""Measure how often fingerprints recognise a scan, and how often another patient's.

python Testing/fingerprint_accuracy.py NODULES.csv [PATIENT=SCAN ...]

A fingerprint is taken at each point of the list. Every tenth image is then altered and tested, as is each whole scan.
"""

import sys
import time
from collections import Counter

import numpy as np

from noduletype import Scan, read_scan
from noduletype.base.geometry import grid_to_lps
from noduletype.imaging.fingerprints import fingerprints_at, recognised
from noduletype.io.nodule_list import read_nodule_list
from training.data.simulate import CONDITIONS


def altered(scan, rng):
    grid = grid_to_lps(scan.bounds_lps[0] + 0.4, 0.7)
    yield "unchanged", scan
    yield "resampled to 0.7 mm", Scan(scan.resample(grid, (72,) * 3), grid)
    for name, simulate in CONDITIONS.items():
        yield name, Scan(simulate(scan.hu_kji.astype(np.float32), rng), scan.ijk_to_lps)


def main(list_path, *whole_scans):
    entries, rng = read_nodule_list(list_path).entries, np.random.default_rng(0)
    prints = [fingerprints_at(read_scan(entry.image), [entry.point_lps]) for entry in entries]
    owners = np.repeat([entry.row.text("patient") for entry in entries], list(map(len, prints)))
    prints = np.vstack(prints)
    print(f"{len(prints)} fingerprints of {len(entries)} points")
    own, other = Counter(), Counter()
    for entry in entries[::10]:
        is_own = owners == entry.row.text("patient")
        for name, scan in altered(read_scan(entry.image), rng):
            found = recognised(scan, prints)
            own[name] += found[is_own].any()
            other[name] += found[~is_own].any()
    for name in own:
        print(f"{name}: {own[name]} of {len(entries[::10])} recognised, {other[name]} taken for another patient")
    for patient, path in (each.split("=") for each in whole_scans):
        scan, start = read_scan(path), time.process_time()
        found, is_own = recognised(scan, prints), owners == patient
        counts = f"{found[is_own].sum()} of its {is_own.sum()} fingerprints, {found[~is_own].sum()} of others"
        print(f"{patient}: {counts}, {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
