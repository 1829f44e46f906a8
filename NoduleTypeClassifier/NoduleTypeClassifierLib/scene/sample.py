"""The phantom as a volume in the scene, for Sample Data and the self-test. It is generated, not downloaded."""

from __future__ import annotations

from typing import Any

import slicer

from noduletype.phantom import make_phantom

from .volumes import showVolume, volumeFromScan


def loadPhantom() -> Any:
    volumeNode = volumeFromScan(make_phantom().scan, slicer.mrmlScene.GetUniqueNameByString("Chest phantom"))
    showVolume(volumeNode)
    return volumeNode
