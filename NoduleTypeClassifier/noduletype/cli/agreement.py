"""`nodule-type agreement`: measures how well readers agree, from a list of their labels."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..study.agreement import Agreement


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("agreement", help="Cohen's and Fleiss' kappa for any readers' labels")
    parser.add_argument(
        "labels", type=Path, metavar="LABELS", help="CSV or xlsx with case,reader,label; perhaps patient"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with F1 per label and confusion matrices")
    parser.add_argument("--seed", type=int, default=0, help="for the intervals; default: 0")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..study.agreement import Agreement
    from ..study.label_list import read_ratings

    agreement = Agreement(read_ratings(args.labels), args.seed)
    print(json.dumps(_as_json(agreement), indent=2, allow_nan=False) if args.json else _as_text(agreement))
    return 0


def _as_json(agreement: Agreement) -> dict[str, Any]:
    from ..base.statistics import rounded

    ratings, interval = agreement.ratings, ("kappa", "low", "high")
    pairs = [
        {
            "a": pair.a,
            "b": pair.b,
            "n": pair.n,
            **dict(zip(interval, map(rounded, pair.scores.kappa))),
            "accuracy": rounded(pair.scores.accuracy.value),
            "f": dict(zip(ratings.labels, map(rounded, pair.scores.f1_scores))),
            "confusion": pair.confusion.tolist(),
        }
        for pair in agreement.pairs
    ]
    kappa, cases = agreement.fleiss_kappa(ratings.observers)
    fleiss = {"n": cases, **dict(zip(interval, map(rounded, kappa)))}
    return {"version": 1, "labels": ratings.labels, "unread": ratings.unread_count, "pairs": pairs, "fleiss": fleiss}


def _as_text(agreement: Agreement) -> str:
    from ..base.statistics import format_estimate
    from ..study.agreement import average

    rows = [(f"{pair.a} - {pair.b}", str(pair.n), pair.scores) for pair in agreement.pairs]
    if len(rows) > 1:
        rows.append(("mean", "", average(agreement.pairs)))
    width = max(len(name) for name, _, _ in rows)
    lines = [f"{'pair':{width}}   cases  accuracy  macro F1  Cohen's kappa (95% interval)"]
    for name, cases, scores in rows:
        figures = f"{scores.accuracy.value:8.1%}  {scores.macro_f1.value:8.2f}  {format_estimate(scores.kappa)}"
        lines.append(f"{name:{width}}  {cases:>6}  {figures}")
    kappa, count = agreement.fleiss_kappa(agreement.ratings.observers)
    lines.append(f"Fleiss' kappa on {count} cases: {format_estimate(kappa)}")
    lines.append(f"Labels: {', '.join(agreement.ratings.labels)}")
    lines.append(f"Rows not read (the label is empty or NA): {agreement.ratings.unread_count:,}")
    return "\n".join(lines)
