"""How radiologists would rate a nodule, as the model estimates it."""

from __future__ import annotations

from dataclasses import dataclass

# On LIDC-IDRI's scales. The rule that defines the types cuts them here.
NON_SOLID_TEXTURE, PART_SOLID_TEXTURE = 7 / 3, 11 / 3
SPICULATED_RATING = 3.0
CALCIFIED_SHARE = 0.5
SHOWN_RATINGS = ("texture", "spiculation", "calcified")
_WHOLLY_SOLID_TEXTURE = 4.3
_SLIGHT_SPICULATION = 2.0
_POSSIBLE_CALCIUM_SHARE = 0.2


@dataclass(frozen=True)
class EstimatedRatings:
    texture: float  # from 1 (ground glass) to 5 (solid)
    spiculation: float  # from 1 (none) to 5 (marked)
    calcified: float  # the share of readers who would see a benign pattern of calcium

    def phrases(self) -> list[str]:
        """Put each rating in a radiologist's words."""
        if self.texture < NON_SOLID_TEXTURE:
            texture = "Ground-glass"
        elif self.texture <= PART_SOLID_TEXTURE:
            texture = "Mixed"
        else:
            texture = "Mostly solid" if self.texture < _WHOLLY_SOLID_TEXTURE else "Solid"
        if self.spiculation < _SLIGHT_SPICULATION:
            spiculation = "No"
        else:
            spiculation = "Slight" if self.spiculation < SPICULATED_RATING else "Clear"
        if self.calcified < _POSSIBLE_CALCIUM_SHARE:
            calcium = "unlikely"
        else:
            calcium = "possible" if self.calcified < CALCIFIED_SHARE else "likely"
        return [
            f"{texture} texture ({self.texture:.1f} of 5)",
            f"{spiculation} spiculation ({self.spiculation:.1f} of 5)",
            f"Benign calcium {calcium}",
        ]
