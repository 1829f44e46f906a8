"""The sizes that the rules compare, in decimal arithmetic so that 8.5 rounds to 9 and 6.5 - 5.0 is exactly 1.5."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

TENTH, WHOLE = Decimal("0.1"), Decimal(1)

# A volume as a share of the solid that the axes span. Radiologists' outlines of 1,003 LIDC-IDRI nodules hold 0.25 to
# 2.5 of the ellipsoid long × short × short, and 0.09 to 1.4 of the sphere of the long axis. The bounds leave about
# tenfold room for flat nodules and thick slices. Millilitres given as mm³ are a thousandfold off.
LEAST_SHARE_OF_ELLIPSOID = 0.02
LEAST_SHARE_OF_SPHERE = 0.005
MOST_SHARE_OF_SPHERE = 12


class CutOff(NamedTuple):
    """A guideline's size limit, as a diameter and as a volume."""

    mm: float
    mm3: float


@dataclass(frozen=True)
class RuleSize:
    """One size as a rule sees it. A decision rests on a diameter or on a volume, never on both."""

    value: Decimal
    by_volume: bool
    name: str

    def __str__(self) -> str:
        return f"{self.name} {self.value:f} {self.unit}"

    @property
    def unit(self) -> str:
        return "mm³" if self.by_volume else "mm"

    def limit(self, cut_off: CutOff) -> float:
        """Return the cut-off in this size's unit."""
        return cut_off.mm3 if self.by_volume else cut_off.mm

    def is_below(self, cut_off: CutOff) -> bool:
        return self.value < self.limit(cut_off)


def exact(value: float) -> Decimal:
    return Decimal(f"{value:.12g}")


def rounded(value: float | Decimal, step: Decimal) -> Decimal:
    return (value if isinstance(value, Decimal) else exact(value)).quantize(step, ROUND_HALF_UP)


def mean_diameter(long_mm: float, short_mm: float | None, step: Decimal) -> RuleSize:
    """Average the axes. Without a short axis the long one stands in, which is cautious."""
    first, second = exact(long_mm), exact(short_mm or long_mm)
    if step == TENTH:  # Lung-RADS measures each axis to a tenth before it takes the mean
        first, second = rounded(first, TENTH), rounded(second, TENTH)
    return RuleSize(rounded((first + second) / 2, step), False, "mean diameter" if short_mm else "long axis")


def whole_volume(volume_mm3: float) -> RuleSize:
    return RuleSize(rounded(volume_mm3, WHOLE), True, "volume")


def sphere_diameter_mm(volume_mm3: float) -> float:
    return (6 * volume_mm3 / math.pi) ** (1 / 3)


def possible_volumes_mm3(long_mm: float, short_mm: float | None) -> tuple[float, float]:
    """Return the least and the greatest volume that a nodule with these axes can have."""
    sphere_mm3 = math.pi / 6 * long_mm**3
    if short_mm:
        least_mm3 = LEAST_SHARE_OF_ELLIPSOID * math.pi / 6 * long_mm * short_mm**2
    else:
        least_mm3 = LEAST_SHARE_OF_SPHERE * sphere_mm3
    return least_mm3, MOST_SHARE_OF_SPHERE * sphere_mm3
