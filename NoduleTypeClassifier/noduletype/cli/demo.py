"""`nodule-type demo`: type the six nodules of a synthetic chest CT, with no scan of your own."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from ..finding import Finding
    from ..phantom import Phantom, PhantomNodule

_SCAN_NAME, _LIST_NAME = "phantom.nrrd", "nodules.csv"
_LINE = "{:<4}{:<15}{:<15}{:>12}{:>11}{:>13}  {}"


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("demo", help="try it on a synthetic chest phantom", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo.png"), metavar="PNG", help="default: %(default)s")
    parser.add_argument(
        "--save-phantom", type=Path, metavar="DIR", help=f"also write {_SCAN_NAME} and {_LIST_NAME} to a new folder"
    )
    parser.add_argument("--seed", type=int, default=0, help="another phantom: other vessels, surfaces and noise")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..base.output import check_output, write_bytes

    if args.out.suffix.lower() != ".png":
        raise InputError(f"The picture is a PNG, so its name must end in .png, which {args.out} does not.")
    if args.seed < 0:
        raise InputError(f"The seed must be 0 or more, not {args.seed}.")
    check_output(args.out)

    from ..analysis.analyzer import Analyzer
    from ..imaging.pictures import png_bytes
    from ..phantom import make_phantom
    from ..phantom.poster import DISCLAIMER, poster

    print(DISCLAIMER, flush=True)
    phantom = make_phantom(args.seed)
    if args.save_phantom:
        _save(phantom, args.save_phantom)
    analyzer = Analyzer()
    findings = [analyzer.analyze(phantom.scan, nodule.center_lps) for nodule in phantom.nodules]
    write_bytes(args.out, png_bytes(poster(phantom, findings)))

    print(f"Bundled weights {analyzer.weights_id}, on {analyzer.device_name}.\n")
    print(_LINE.format("", "drawn as", "answer", "probability", "drawn, mm", "measured, mm", "").rstrip())
    for number, (nodule, finding) in enumerate(zip(phantom.nodules, findings), 1):
        print(_LINE.format(number, *_cells(nodule, finding)).rstrip())
    print(f"\nPicture: {args.out}")
    if args.save_phantom:
        print(f"Phantom: {args.save_phantom / _SCAN_NAME}, with its points in {args.save_phantom / _LIST_NAME}")
    return 0


def _cells(nodule: PhantomNodule, finding: Finding) -> tuple[str, ...]:
    drawn_mm = f"{nodule.diameter_mm:.1f}"
    if finding.type is None:
        return nodule.type.value, "no nodule", "", drawn_mm, "", ""
    measured_mm = f"{finding.size.long_mm:.1f}" if finding.size else ""
    remark = f"close call with {finding.ranking[1]}" if finding.is_close_call else ""
    probability = f"{finding.probabilities[finding.type]:.0%}"
    return nodule.type.value, finding.type.value, probability, drawn_mm, measured_mm, remark


def _save(phantom: Phantom, folder: Path) -> None:
    from ..base.output import whole_folder
    from ..io.images import write_scan
    from ..io.tables import write_csv

    rows = [
        (number, _SCAN_NAME, *nodule.center_lps, "phantom", nodule.type.value)
        for number, nodule in enumerate(phantom.nodules, 1)
    ]
    with whole_folder(folder) as draft:
        write_scan(draft / _SCAN_NAME, phantom.scan)
        write_csv(draft / _LIST_NAME, ("id", "image", "x", "y", "z", "patient", "type"), rows)
