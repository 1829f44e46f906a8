"""Hides what a reader must not see yet from a look into the pack. The key is in the pack, so this is no encryption."""

from __future__ import annotations

import base64
import hashlib
import json
from typing import Any


def seal(content: Any, key: str) -> str:
    return base64.b64encode(_masked(json.dumps(content).encode(), key)).decode()


def unseal(sealed: str, key: str) -> Any:
    return json.loads(_masked(base64.b64decode(sealed), key))


def _masked(data: bytes, key: str) -> bytes:
    mask = hashlib.shake_256(key.encode()).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(mask, "big")).to_bytes(len(data), "big")
