import json
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch

from noduletype import Analyzer, InputError
from noduletype.base.geometry import ViewSpec
from noduletype.model.heads import Heads, Linear
from noduletype.model.networks import device, runner
from noduletype.model.networks.parameters import new_network, parameters_of
from noduletype.model.networks.tensors import to_numpy, to_torch
from noduletype.model.specification import TripletSpec
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import BUNDLED, FORMAT_VERSION, Weights, load_weights, save_weights
from noduletype.nodule_type import TYPES
from shapes import balls_scan

SCAN = balls_scan(((0, 0, 0), 9, 20))
NEEDS_OUTLINE = {"weights": {"flatness": [1]}, "bias": [0]}


def altered(path, about=(), **arrays):
    with np.load(BUNDLED) as file:
        stored = dict(file)
    text = json.dumps({**json.loads(stored["about"].tobytes()), **dict(about)})
    np.savez(path, **{**stored, "about": np.frombuffer(text.encode(), np.uint8), **arrays})


def flipped_byte(path):
    data = bytearray(BUNDLED.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "Cannot read"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:100_000]), "damaged"),
        (flipped_byte, "damaged"),
        (lambda path: altered(path, **{"triplets/merge.1.bias": np.full(256, np.nan)}), "NaN"),
        (lambda path: altered(path, **{"triplets/merge.1.bias": np.zeros(3)}), "damaged"),
        (lambda path: np.savez(path, about=np.array([print], object)), "damaged"),
        (lambda path: np.savez(path, other=np.zeros(3)), "not a NoduleTypeClassifier"),
        (lambda path: torch.save({"weight": torch.zeros(3)}, path), "not a NoduleTypeClassifier"),
        (lambda path: altered(path, {"version": FORMAT_VERSION + 1}), "newer"),
        (lambda path: altered(path, {"heads": {"type_from_triplets": {"weights": {"x": [1]}, "bias": [0]}}}), "newer"),
        (lambda path: altered(path, {"heads": {"type_from_triplets": NEEDS_OUTLINE}}), "damaged"),
        (lambda path: altered(path, {"network": "transformer"}), "newer"),
    ],
)
def test_bad_weights_are_refused_by_cause(tmp_path, write, cause):
    write(tmp_path / "weights.npz")
    with pytest.raises(InputError, match=cause):
        Analyzer(tmp_path / "weights.npz")


def test_the_bundled_weights_are_small_and_say_where_they_come_from():
    assert BUNDLED.stat().st_size < 8_000_000
    record = load_weights(BUNDLED).record
    assert record == json.loads(BUNDLED.with_suffix(".json").read_bytes())
    assert {"list", "seed", "commit", "samples"} <= set(record)


def test_saving_loaded_weights_changes_no_answer(tmp_path, analyzer):
    save_weights(tmp_path / "weights.npz", load_weights(BUNDLED))
    before, after = (one.analyze(SCAN, (0, 0, 0)) for one in (analyzer, Analyzer(tmp_path / "weights.npz")))
    assert after.probabilities == pytest.approx(before.probabilities) and after.score() == before.score()


def published(name):
    views = ViewSpec((10.0, 20.0, 40.0)[-int(name[-1]) :], 64, 30, "published", cubic=True)
    specification = replace(load_weights(BUNDLED).specification, triplets=TripletSpec(views, ((-1200, 400),), 0, 0, 0))
    return specification, new_network("triplets", name, specification)


def test_the_published_network_has_its_size_and_loads_like_any_other(tmp_path):
    assert sum(parameter.numel() for parameter in published("published-3")[1].parameters()) == 3_637_702
    softmax = Linear({f"triplets.{kind}": row.tolist() for kind, row in zip(TYPES, np.eye(6))}, [0.0] * 6)
    specification, network = published("published-1")
    parameters = {"triplets": parameters_of(network)}
    weights = Weights("published-1", specification, parameters, Heads(softmax), TrainingRecord(), {})
    save_weights(tmp_path / "weights.npz", weights)
    finding = Analyzer(tmp_path / "weights.npz").analyze(SCAN, (0, 0, 0))
    assert len(finding.rotation_probabilities) == 30
    assert finding.size is None and "only type" in finding.cautions[0]


def test_arrays_cross_without_the_numpy_bridge():
    array = np.arange(24.0).reshape(2, 3, 4)[:, ::-1].T
    assert to_torch(array).tolist() == array.tolist()
    assert to_numpy(to_torch(array).permute(2, 1, 0)).tolist() == array.T.tolist()


def test_weights_and_features_are_read_without_torch():
    code = "import sys, noduletype.analysis.examination, noduletype.model.weights; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_networks_import_without_vtk_or_simpleitk():
    code = "import sys, noduletype.model.networks.runner; assert not {'vtkmodules', 'SimpleITK'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where CUDA does not work")
def test_cuda_that_is_announced_but_broken_gives_way_to_the_cpu():
    with mock.patch("torch.cuda.is_available", return_value=True):
        assert device.working_device() == "cpu"
    with pytest.raises(InputError, match="cuda does not work"):
        device.working_device("cuda")


def test_running_out_of_gpu_memory_gives_way_to_the_cpu(analyzer):
    strained, forward = Analyzer(device="cpu"), runner.Runner._forward
    strained.runner._device = "cuda"

    def no_room(self, *arguments):
        if self._device == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return forward(self, *arguments)

    with mock.patch.object(runner.Runner, "_forward", no_room):
        finding = strained.analyze(SCAN, (0, 0, 0))
    assert strained.device_name == "CPU"
    assert finding.probabilities == pytest.approx(analyzer.analyze(SCAN, (0, 0, 0)).probabilities, abs=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(phantom):
    cpu, cuda = Analyzer(device="cpu"), Analyzer(device="cuda")
    for nodule in phantom.nodules:
        expected = cpu.analyze(phantom.scan, nodule.center_lps).probabilities
        assert cuda.analyze(phantom.scan, nodule.center_lps).probabilities == pytest.approx(expected, abs=0.01)
