"""What the sections of the page share."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ....base.page import Cell, Html, table, tag
from ...questions import TYPE
from ..readings import Phase

AFTER_THE_NAME = slice(1, None)  # the columns that hold numbers
_SHADE_COUNT = 5  # page.css has a class for each
_SHORT_TYPES = dict(zip(TYPE.options, ("sol", "non", "part", "calc", "peri", "spic", "none")))


class Charts:
    """Collects the page's charts, each of which is also saved as a file."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def add(self, stem: str, svg: Html, caption: str) -> Html:
        """Return the chart as a captioned figure. `stem` ends the name of its file."""
        number = len(self.files) + 1
        name = f"figure-{number:02}-{stem}.svg"
        self.files[name] = svg
        return tag("figure", svg, tag("figcaption", tag("strong", f"Figure {number}."), f" {caption} ({name})"))


def phase_stem(phase: Phase) -> str:
    return ("assisted" if phase.model_seen else "unaided") + ("-again" if phase.repeat > 1 else "")


def side_by_side(*figures: object) -> Html:
    return tag("div", *figures, class_="charts")


def note(text: str) -> Html:
    return tag("p", text, class_="muted small")


def folded(summary: str, *children: object) -> Html:
    return tag("details", tag("summary", summary), *children)


def shaded(content: object, share: float) -> Cell:
    """Make a cell that is shaded more deeply for a higher share, from 0 to 1."""
    return Cell(content, f"shade{math.ceil(_SHADE_COUNT * min(share, 1))}" if share > 0 else None)


def count_matrix(counts: np.ndarray, labels: Sequence[str], caption: str) -> Html:
    header = ("", *(tag("abbr", _SHORT_TYPES.get(label, label), title=label) for label in labels))
    rows = (
        [label, *(shaded(count or None, count / max(sum(row), 1)) for count in row)]
        for label, row in zip(labels, counts.tolist())
    )
    return tag("div", table(header, rows, caption), class_="matrix counts")
