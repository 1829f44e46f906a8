"""The phantom and its earlier scan as volumes in the scene. They are generated, not downloaded."""

from __future__ import annotations

from typing import Any

import slicer

from noduletype.phantom import Phantom, make_earlier_phantom, make_phantom

from .volumes import showVolume, volumeFromScan

EARLIER_PHANTOM_NAME = "Chest phantom, a year earlier"
_ATTRIBUTE, _TODAY, _EARLIER = "NoduleTypeClassifier.Phantom", "today", "earlier"


def loadPhantom() -> Any:
    volumeNode = _add(make_phantom(), "Chest phantom", _TODAY)
    showVolume(volumeNode)
    return volumeNode


def addEarlierPhantom() -> Any:
    """Add the phantom's earlier scan, without showing it."""
    return _add(make_earlier_phantom(), EARLIER_PHANTOM_NAME, _EARLIER)


def isPhantom(volumeNode: Any) -> bool:
    return volumeNode.GetAttribute(_ATTRIBUTE) == _TODAY


def isEarlierPhantom(volumeNode: Any) -> bool:
    return volumeNode.GetAttribute(_ATTRIBUTE) == _EARLIER


def _add(phantom: Phantom, name: str, when: str) -> Any:
    volumeNode = volumeFromScan(phantom.scan, slicer.mrmlScene.GetUniqueNameByString(name))
    volumeNode.SetAttribute(_ATTRIBUTE, when)
    return volumeNode
