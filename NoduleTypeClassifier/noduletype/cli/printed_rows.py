"""A row of results as `classify` and `find` print it: as an object for JSON, and as text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..nodule_type import TYPES

if TYPE_CHECKING:
    from ..finding import Finding

NOT_A_DEVICE = "Research software, not a medical device."
_BAR_CHARACTERS = 30


def details(finding: Finding, insist: bool) -> dict[str, Any]:
    """Return what is printed of a finding beyond its row of results."""
    return {
        "no_score_reason": finding.score(finding.ranking[0] if insist else None).reason or None,
        "point_lps": finding.click_lps,
        "center_lps": [round(mm, 2) for mm in finding.center_lps],
    }


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in name)


def row_text(noun: str, row: dict[str, Any]) -> str:
    """Write a row with its `details` as a paragraph. `noun` says what the row's id names, such as "Point"."""
    from ..finding import AXIAL, score_text  # brings numpy, which `--help` does without

    point = "({:.1f}, {:.1f}, {:.1f})".format(*row["point_lps"])
    lines = [f"{noun} {printable(row['id'])} at LPS {point}: {row['type'] or row['status']}"]
    if "detection" in row:
        lines.append(f"Detection: {row['detection']:.2f}")
    if place := _place(row):
        lines.append(f"Place: {place}")
    if row["message"]:
        lines.append(row["message"])
    if row["center_lps"]:
        for kind in sorted(TYPES, key=lambda kind: -row[kind.column]):
            probability = row[kind.column]
            lines.append(f"{kind.value:<13}{probability:>5.0%} {'#' * round(probability * _BAR_CHARACTERS)}".rstrip())
    if row["long_mm"] is not None:
        solid = "" if row["solid_mm"] is None else f", solid part {row['solid_mm']} mm"
        lines.append(f"Size: {row['long_mm']} x {row['short_mm']} mm, {row['volume_mm3']:.0f} mm3{solid}")
        if row["guideline_plane"] != AXIAL:
            axes = f"{row['guideline_long_mm']} x {row['guideline_short_mm']} mm"
            lines.append(f"Largest in the {row['guideline_plane']} plane, where the guidelines measure: {axes}")
    if row["malignancy_score"] is not None:
        lines.append(f"{row['malignancy_score_name']}: {score_text(row['malignancy_score'])}")
    elif row["type"]:
        lines.append(f"No score. {row['no_score_reason']}")
    return "\n  ".join(lines)


def _place(row: dict[str, Any]) -> str:
    parts = []
    if lobe := row["found_lobe"] or row["lobe_candidates"]:
        parts.append(f"{lobe.replace('-', ' ')} lobe")
    elif row["lung_side"]:
        parts.append(f"{row['lung_side']} lung")
    parts += [f"{name} {row[f'{name}_number']}" for name in ("series", "image") if row[f"{name}_number"] is not None]
    return ", ".join(parts)
