"""Times a whole search beside the network of MONAI's lung_nodule_ct_detection bundle, and measures its memory.

The comparison needs `pip install monai`, and is left out without it. The network has the bundle's layers and random
weights, which does not change its time.
"""

import argparse
import importlib.util
import multiprocessing
import platform
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from noduletype import Analyzer, Scan, read_scan
from noduletype.base.geometry import AIR_HU
from noduletype.phantom import make_phantom

REFERENCE_VOXEL_MM = (0.703125, 0.703125, 1.25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="*", help="whole chest CTs (default: the phantom)")
    parser.add_argument(
        "--reference-block",
        type=int,
        nargs=3,
        default=(192, 192, 80),
        metavar="VOXELS",
        help="MONAI's network is timed once, on a block of this size, and scaled to each scan's lungs by volume",
    )
    args = parser.parse_args()
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    scans = {path.name: read_scan(path) for path in args.scans} or {"phantom": make_phantom().scan}
    reference = reference_seconds_per_voxel(args.reference_block) if importlib.util.find_spec("monai") else None
    analyzer = Analyzer(device="cpu")
    search(analyzer, next(iter(scans.values())))  # the first run prepares torch's kernels
    times, ratios = [], []
    for name, scan in scans.items():
        (lungs, count), seconds = timed(search, analyzer, scan)
        line = f"{name}: {count} marks in {seconds[0]:.2f} s, {seconds[1]:.2f} core-seconds"
        times.append(seconds)
        if reference is not None:
            theirs = reference * np.prod(np.ptp(lungs.bounds_lps, axis=0) / REFERENCE_VOXEL_MM)
            ratios.append(theirs / seconds)
            line += f"; MONAI {theirs[0]:.0f} s, {theirs[1]:.0f} core-seconds"
        print(line)
    print("Median: {:.2f} s, {:.2f} core-seconds".format(*np.median(times, axis=0)))
    for clock, values in zip(("wall clock", "CPU time"), np.transpose(ratios)):
        print(f"Faster than MONAI by {clock}: median {statistics.median(values):.0f} ×, least {min(values):.0f} ×")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        with_lungs, whole = fresh.submit(peak_gb_on_a_long_scan, args.scans[:1]).result()
    print(f"Peak memory for 512×512×1500, with the scan: {with_lungs:.2f} GB, and {whole:.2f} GB if searched whole")


def search(analyzer, scan):
    """Find the lungs and the marks, and give the whole answer for each mark."""
    scan = Scan(scan.hu_kji, scan.ijk_to_lps)  # so that nothing is cached
    count = len(analyzer.find(scan))
    return analyzer.lungs(scan), count


def timed(function, *arguments):
    """Return the function's result, and its seconds by the wall clock and in CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = function(*arguments)
    return result, np.array([time.perf_counter(), time.process_time()]) - start


class ReferenceFeatures(torch.nn.Module):
    """Two stages of ResNet-50 and their feature pyramid. MONAI's own wrapper for them would need torchvision."""

    out_channels = 256

    def __init__(self):
        from monai.networks.blocks.feature_pyramid_network import FeaturePyramidNetwork, LastLevelMaxPool
        from monai.networks.nets.resnet import resnet50

        super().__init__()
        resnet = resnet50(spatial_dims=3, n_input_channels=1, conv1_t_stride=[2, 2, 1], conv1_t_size=[7, 7, 7])
        self.first = torch.nn.Sequential(resnet.conv1, resnet.bn1, resnet.act, resnet.maxpool, resnet.layer1)
        self.second = resnet.layer2
        self.pyramid = FeaturePyramidNetwork(3, [256, 512], self.out_channels, LastLevelMaxPool(3))

    def forward(self, images):
        first = self.first(images)
        return self.pyramid({"0": first, "1": self.second(first)})


def reference_seconds_per_voxel(block):
    # MONAI 1.6 cannot be imported without this decorator, which torch 2.16 lacks. The timed network does not use it.
    vars(torch.jit).setdefault("interface", lambda cls: cls)
    from monai.apps.detection.networks.retinanet_network import RetinaNet

    features = ReferenceFeatures()
    network = RetinaNet(3, num_classes=1, num_anchors=3, feature_extractor=features, size_divisible=(16, 16, 8))
    network.eval().to(memory_format=torch.channels_last_3d)  # as ours, and faster than the bundle's own layout
    with torch.inference_mode():
        network(torch.rand(1, 1, 32, 32, 16))
        return timed(network, torch.rand(1, 1, *block))[1] / np.prod(block)


def peak_gb_on_a_long_scan(paths):
    """Stretch a chest over 512×512×1500 voxels of 0.7×0.7×0.5 mm, and return the peak of the whole process."""
    chest = read_scan(paths[0]) if paths else make_phantom().scan
    ijk_to_lps = np.diag([0.7, 0.7, 0.5, 1.0])
    middle_lps = chest.ijk_to_lps[:3] @ [*np.array(chest.hu_kji.shape[::-1]) / 2, 1]
    ijk_to_lps[:3, 3] = middle_lps - np.diag(ijk_to_lps)[:3] * (256, 256, 750)
    hu_kji = np.full((1500, 512, 512), AIR_HU, np.int16)
    for k in range(0, 1500, 20):
        slab_to_lps = ijk_to_lps.copy()
        slab_to_lps[2, 3] += k * 0.5
        if chest.contains((*middle_lps[:2], slab_to_lps[2, 3])):
            hu_kji[k : k + 20] = chest.resample(slab_to_lps, (20, 512, 512))
    del chest
    scan, analyzer = Scan(hu_kji, ijk_to_lps), Analyzer(device="cpu")
    lungs, _ = search(analyzer, scan)
    assert lungs is not None
    with_lungs = peak_gb()
    analyzer.detector.detect(scan, None)
    return with_lungs, peak_gb()


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if platform.system() == "Darwin" else 1024) / 1e9


if __name__ == "__main__":
    main()
