"""Defines the labels, modes and roles of a study."""

from __future__ import annotations

from enum import Enum

from ..errors import InputError
from ..nodule_type import NoduleType, says_no_nodule


class Word(str, Enum):
    def __str__(self) -> str:
        return self.value


class Label(Word):
    """What an observer may answer, in the order of the keys 1 to 7."""

    SOLID = NoduleType.SOLID.value
    NON_SOLID = NoduleType.NON_SOLID.value
    PART_SOLID = NoduleType.PART_SOLID.value
    CALCIFIED = NoduleType.CALCIFIED.value
    PERIFISSURAL = NoduleType.PERIFISSURAL.value
    SPICULATED = NoduleType.SPICULATED.value
    NOT_A_NODULE = "not a nodule"

    @classmethod
    def parse(cls, text: str) -> Label:
        """Read a label however its words are joined. The model's "no nodule" is "not a nodule"."""
        if says_no_nodule(text):
            return cls.NOT_A_NODULE
        try:
            return cls(NoduleType.parse(text).value)
        except InputError:
            raise InputError(f"'{text}' is not a label. Use one of: {', '.join(cls)}.") from None


LABELS = tuple(Label)
USUAL_WASHOUT_DAYS = 28


class Mode(Word):
    BLINDED = "blinded"  # readers never see the model
    SEQUENTIAL = "sequential"  # they answer, see it, and may revise
    ASSISTED = "assisted"  # they see it from the start
    CROSSOVER = "crossover"  # two sessions: each case is read unaided in one, and assisted in the other

    @property
    def conditions(self) -> tuple[bool, ...]:
        """Return the values that `model_seen` takes in this mode's answers, unaided first."""
        return {Mode.BLINDED: (False,), Mode.ASSISTED: (True,)}.get(self, (False, True))


class Role(Word):
    READER = "reader"
    REFERENCE = "reference"
    MODEL = "model"
