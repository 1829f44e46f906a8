"""A tiny synthetic training list, and a stand-in for the ResNet file."""

import numpy as np
import pytest
from safetensors.torch import save_file

from noduletype import Scan
from noduletype.io.images import write_scan
from noduletype.model.networks.resnet import resnet_trunk
from shapes import balls_scan
from training.networks.pretrained import resnet_name
from training_samples import DENSITIES


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("Félix 肺"), np.random.default_rng(0), []
    for number in range(24):
        kind, diameter_mm = list(DENSITIES)[number % 3], rng.uniform(6, 13)
        scan = balls_scan(((0, 0, 0), diameter_mm, DENSITIES[kind]), half_mm=25, seed=number)
        mask = balls_scan(((0, 0, 0), diameter_mm, 860), half_mm=25, noise_hu=0).hu_kji > 0
        image, outline = folder / f"{number}.nrrd", folder / f"{number}-outline.nrrd"
        write_scan(image, scan)
        write_scan(outline, Scan(mask.astype(np.uint8), scan.ijk_to_lps))
        point = {"image": image, "x": 0, "y": 0, "z": 0}
        labels = {
            "type": kind,
            "outline": outline,
            "long_mm": diameter_mm,
            "outcome": "yes" if diameter_mm > 9 else "no",
        }
        rows.append({**point, "patient": f"P{number}", "fold": number // 3, **labels})
    return rows


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """A file like the published ResNet-18, with random values."""
    path = tmp_path_factory.mktemp("resnet18") / "model.safetensors"
    trunk = resnet_trunk().state_dict()
    save_file({resnet_name(name): tensor for name, tensor in trunk.items()}, path)
    return path
