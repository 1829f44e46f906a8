"""Chooses one series, or tells the user what there is to choose from."""

from __future__ import annotations

import datetime
from collections import Counter

import numpy as np
import pydicom

from ...errors import InputError
from ...imaging.source import header_text, source_from_headers
from ..grid import MIN_SLICES
from .slices import DicomContents, Slice
from .stacks import SliceStack, find_stacks, require_whole

_MOST_LISTED = 20


def choose_series(contents: DicomContents, wanted: str | None) -> list[Slice]:
    """Return the slices of the only CT volume, or of the one whose label, description or UID is `wanted`."""
    stacks = _labelled(find_stacks(contents.slices))
    if not stacks:
        raise InputError(_why_no_volume(contents))
    volumes = {label: stack.slices for label, stack in stacks.items()}
    wanted = (wanted or "").strip().casefold()
    if wanted:
        matches = _named(stacks, wanted)
    else:
        matches = [slices for slices in volumes.values() if not _is_screen_capture(slices[0])] or list(volumes.values())
    if len(matches) == 1:
        require_whole(matches[0], contents)
        return matches[0]

    problem = f"There are {len(volumes)} CT series"
    if not matches:
        kind = next((item.kind for item in contents.skipped if wanted in _names(item.identity)), "")
        problem = f"Series '{wanted}' holds only {kind}" if kind else f"There is no CT series '{wanted}'"
    raise InputError(f"{problem}. {_choices(volumes, dated=True)}", f"{problem}. {_choices(volumes, dated=False)}")


def _labelled(stacks: list[SliceStack]) -> dict[str, SliceStack]:
    """Label stacks by series number, with -1, -2, ... where a number is shared."""

    def order(stack: SliceStack) -> tuple[str, str, str]:
        first = stack.slices[0]
        return _number(first.identity).zfill(12), header_text(first.identity, "SeriesInstanceUID"), first.acquisition

    totals = Counter(_number(stack.slices[0].identity) for stack in stacks)
    seen: Counter[str] = Counter()
    labelled = {}
    for stack in sorted(stacks, key=order):
        number = _number(stack.slices[0].identity)
        seen[number] += 1
        labelled[number if totals[number] == 1 else f"{number}-{seen[number]}"] = stack
    return labelled


def _named(stacks: dict[str, SliceStack], wanted: str) -> list[list[Slice]]:
    if wanted in stacks:
        return [stacks[wanted].slices]
    for label, stack in stacks.items():
        for index, slices in enumerate(sorted(stack.acquisitions, key=lambda part: part[0].acquisition), 1):
            if wanted == f"{label}-{index}" and len(slices) >= MIN_SLICES:
                return [slices]
    return [stack.slices for stack in stacks.values() if wanted in _names(stack.slices[0].identity)]


def _number(identity: pydicom.Dataset) -> str:
    return header_text(identity, "SeriesNumber") or "0"


def _names(identity: pydicom.Dataset) -> list[str]:
    keywords = ("SeriesNumber", "SeriesInstanceUID", "SeriesDescription")
    return [header_text(identity, keyword).casefold() for keyword in keywords]


def _is_screen_capture(item: Slice) -> bool:
    """Tell whether a slice is of the class Secondary Capture.

    Converters also write whole scans in this class, so it only gives way to a series of another class.
    """
    return header_text(item.identity, "SOPClassUID").startswith(pydicom.uid.SecondaryCaptureImageStorage)


def _choices(volumes: dict[str, list[Slice]], *, dated: bool) -> str:
    """List the volumes, earliest first. Patients are numbered and never named, because messages end up in files."""
    sources = {label: source_from_headers([slices[0].identity]) for label, slices in volumes.items()}

    def time_of(label: str) -> tuple[datetime.date, str]:
        return sources[label].date or datetime.date.max, header_text(volumes[label][0].identity, "StudyTime")

    labels = sorted(volumes, key=time_of)
    patient_of_label = {
        label: (sources[label].patient_id, _name_letters(sources[label].patient_name)) for label in labels
    }
    patients = list(dict.fromkeys(patient_of_label.values()))
    listed = []
    for label in labels[:_MOST_LISTED]:
        slices, source = volumes[label], sources[label]
        plane = ("sagittal", "coronal", "axial")[np.abs(slices[0].normal_lps).argmax()]
        facts = filter(None, [source.series_description, f"{len(slices)} {plane} slices"])
        text = f"{label} ({', '.join(facts)})"
        if dated and source.date:
            text += f" on {source.date}"
        if len(patients) > 1:
            text += f" of patient {patients.index(patient_of_label[label]) + 1}"
        listed.append(text)
    if len(labels) > _MOST_LISTED:
        listed.append("and more")
    choices = f"Choose one by its number, with --series or a list's series column: {'; '.join(listed)}."
    if len(patients) > 1:
        return f"The series are of {len(patients)} different patients, by name or ID. {choices}"
    return choices


def _name_letters(name: str | None) -> str:
    """Make DOE^JOHN^^ and Doe^John one name."""
    return "".join(filter(str.isalnum, name or "")).casefold()


def _why_no_volume(contents: DicomContents) -> str:
    found = sorted(contents.passed_over)[:_MOST_LISTED]
    if len(contents.slices) == 1 and not found:
        return "This is a single slice. Give the folder that holds the whole series."
    if contents.slices:
        found.insert(0, f"single slices, of which no {MIN_SLICES} form a stack")
    if not found:
        return (
            "There are no DICOM files in it. For another format, or a ZIP in a folder, give that file itself. "
            "Unpack other archives, and a ZIP that holds anything but DICOM."
        )
    return f"There is no CT volume, only {', '.join(found)}."
