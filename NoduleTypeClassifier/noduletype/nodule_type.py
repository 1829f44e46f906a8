"""The six nodule types, in the order of every probability vector."""

from __future__ import annotations

import re
from enum import Enum

from .errors import InputError


class NoduleType(str, Enum):
    SOLID = "solid"
    NON_SOLID = "non-solid"
    PART_SOLID = "part-solid"
    CALCIFIED = "calcified"
    PERIFISSURAL = "perifissural"
    SPICULATED = "spiculated"

    def __str__(self) -> str:
        return self.value

    @property
    def column(self) -> str:
        """Return the name of this type's probability in tables, such as `p_non_solid`."""
        return f"p_{self.name.lower()}"

    @classmethod
    def parse(cls, text: str) -> NoduleType:
        """Read a type in any letter case, with a hyphen, space, underscore or nothing between its words."""
        for member in cls:
            if _squeezed(member.value) == _squeezed(text):
                return member
        raise InputError(f"'{text}' is not a nodule type. Use one of: {', '.join(cls)}.")


def says_no_nodule(text: str) -> bool:
    """Tell whether a label is "not a nodule", "no nodule" or "non-nodule", however its words are joined."""
    return _squeezed(text) in ("notanodule", "nonodule", "nonnodule")


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


TYPES = tuple(NoduleType)
