"""The objects in others' software: dciodvfy, dcmqi and Orthanc. `make test` installs all three."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from core.pacs.exports import BIG, SMALL, UPRIGHT, KnownModel, Reviewed, depth, draw_scan, told
from noduletype import read_scan
from noduletype.case import Decision, Nodule, Place, Review, ScanRecord
from noduletype.nodule_type import NoduleType
from noduletype.pacs import export_dicom, read_review

PROGRAMS = os.pathsep.join([f"{sys.prefix}/bin", f"{sys.prefix}/orthanc/usr/sbin", os.environ["PATH"]])
IN_OWN_NETWORK = ["unshare", "--net", "--map-root-user"]


def program(name):
    return shutil.which(name, path=PROGRAMS) or pytest.skip(f"{name} is not installed")


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def errors(path):
    said = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    return {line for line in said.splitlines() if "Error" in line}


def new_errors(paths, series):
    inherited = errors(next(series.glob("*.dcm")))
    return {path.name.split(".")[0]: errors(path) - inherited for path in paths if errors(path) - inherited}


def test_dciodvfy_does_find_errors(reviewed):
    exported = reviewed.export()
    report = exported.one("SR")
    del report.CompletionFlag
    report.save_as(exported.path("SR"))
    assert "CompletionFlag" in str(new_errors(exported.paths, reviewed.root / "ct")["SR"])


@pytest.mark.parametrize("frames", [1, 30])
def test_dciodvfy_finds_no_error(tmp_path, frames):
    reviewed = Reviewed.make(
        tmp_path, frames_per_file=frames, PatientName="Müller^Zoë", SpecificCharacterSet="ISO_IR 100"
    )
    paths = reviewed.export().paths
    reviewed.record.put(reviewed.nodule("2").with_value("earlier_volume_mm3", 500).with_value("long_mm", 15))
    reviewed.change("1", status=Decision.PROPOSED)
    typed = Review(chosen_type=NoduleType.PART_SOLID, typed={"long_mm": 9.0, "solid_mm": 4.0}, name="肺")
    reviewed.record.put(Nodule(Place.in_scan(reviewed.scan, (0, 0, 0)), typed))
    paths += reviewed.export().paths
    reviewed.record.nodules.clear()
    paths += reviewed.export().paths
    assert {path.name: errors(path) for path in paths} == {path.name: set() for path in paths}


@pytest.mark.parametrize(
    ("name", "point_lps"), [("LIDC-IDRI-0003", (23.72, -47.65, -172.51)), ("LIDC-IDRI-0132", (-84.0, -97.65, -139.64))]
)
def test_dciodvfy_finds_no_error_that_a_real_scan_does_not_have(real_series, analyzer, tmp_path, name, point_lps):
    scan = read_scan(real_series[name])
    record = ScanRecord.of(scan)
    record.put(Nodule(Place.in_scan(scan, point_lps), Review(name="1")).with_finding(analyzer.analyze(scan, point_lps)))
    paths = export_dicom(tmp_path, record, scan, real_series[name], "lung_rads")
    assert len(paths) == 4 and new_errors(paths, real_series[name]) == {}
    assert told(read_review(tmp_path, scan, analyzer)) == told(record)


def test_dcmqi_reads_the_same_measurements(reviewed, tmp_path):
    shutil.copy(reviewed.export().path("SR"), tmp_path / "sr.dcm")
    run(program("tid1500reader"), "--inputDICOM", tmp_path / "sr.dcm", "--outputMetadata", tmp_path / "sr.json")
    groups = json.loads((tmp_path / "sr.json").read_text())["Measurements"]
    assert len(groups) == 2
    for number, (group, nodule) in enumerate(zip(groups, map(reviewed.nodule, "21")), 1):
        values = nodule.review.values
        read = {
            (item["quantity"]["CodeValue"], item["units"]["CodeValue"]): float(item["value"])
            for item in group["measurementItems"]
        }
        assert read == {
            ("103339001", "mm"): values["long_mm"],
            ("103340004", "mm"): values["short_mm"],
            ("118565006", "mm3"): values["volume_mm3"],
        }
        assert (group["TrackingUniqueIdentifier"], group["ReferencedSegment"]) == (nodule.tracking_uid, number)
        assert group["Finding"]["CodeValue"] == "27925004"
    sites = [(group["FindingSite"]["CodeValue"], group["Laterality"]["CodeValue"]) for group in groups]
    assert sites == [("45653009", "24028007"), ("90572001", "7771000")]


@pytest.mark.parametrize(("signs", "frames"), [((1, 1, 1), 1), ((-1, 1, -1), 1), ((1, 1, -1), 30)])
def test_dcmqi_reads_the_same_outlines(tmp_path, signs, frames):
    exported = Reviewed.make(tmp_path, draw_scan(UPRIGHT * signs), frames_per_file=frames).export()
    run(program("segimage2itkimage"), "--inputDICOM", exported.path("SEG"), "--outputDirectory", tmp_path)
    pixel_count = 0
    for number, ellipsoid in enumerate((BIG, SMALL), 1):
        image = sitk.ReadImage(str(tmp_path / f"{number}.nrrd"))
        indices = np.argwhere(sitk.GetArrayFromImage(image))[:, ::-1].tolist()
        points_lps = np.array([image.TransformIndexToPhysicalPoint(index) for index in indices])
        assert depth(points_lps, ellipsoid).max() < 1.04
        assert points_lps.mean(0) == pytest.approx(ellipsoid[0], abs=0.15)
        pixel_count += len(indices)
    assert pixel_count == exported.one("SEG").pixel_array.sum()


def test_a_study_that_orthanc_has_stored_gives_the_review_back(reviewed, tmp_path):
    orthanc = program("Orthanc")
    if subprocess.run([*IN_OWN_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no network namespace, which keeps Orthanc to the loopback address")
    reviewed.export()
    run(
        *IN_OWN_NETWORK,
        sys.executable,
        Path(__file__).with_name("orthanc_round_trip.py"),
        orthanc,
        reviewed.root,
        tmp_path,
    )
    series = json.loads((tmp_path / "series.json").read_text())
    stored = Counter({each["MainDicomTags"]["Modality"]: len(each["Instances"]) for each in series})
    assert stored == {"CT": 30, "SR": 1, "SEG": 1, "OT": 2, "KO": 1}
    scan = read_scan(tmp_path / "study.zip")
    assert told(read_review(tmp_path / "study.zip", scan, KnownModel())) == told(reviewed.record)
