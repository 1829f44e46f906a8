"""`nodule-type demo`: type the six nodules of a synthetic chest CT, and compare them with its earlier scan."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer
    from ..finding import Finding
    from ..phantom import Phantom, PhantomNodule

_SCAN_NAME, _EARLIER_NAME, _LIST_NAME = "phantom.nrrd", "earlier.nrrd", "nodules.csv"
_CHANGE_LINE = "{:<4}{:<15}{:>15}  {}"
_LINE = "{:<4}{:<15}{:<15}{:>12}{:>11}{:>13}  {}"


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("demo", help="try it on a synthetic chest phantom", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo.png"), metavar="PNG", help="default: %(default)s")
    parser.add_argument(
        "--save-phantom",
        type=Path,
        metavar="DIR",
        help=f"also write {_SCAN_NAME}, {_EARLIER_NAME} and {_LIST_NAME} to a new folder",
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
    from ..phantom import DAYS_EARLIER, make_earlier_phantom, make_phantom
    from ..phantom.poster import DISCLAIMER, poster

    print(DISCLAIMER, flush=True)
    phantom, earlier = make_phantom(args.seed), make_earlier_phantom(args.seed)
    if args.save_phantom:
        _save(phantom, earlier, args.save_phantom)
    analyzer = Analyzer()
    findings = [analyzer.analyze(phantom.scan, nodule.center_lps) for nodule in phantom.nodules]
    write_bytes(args.out, png_bytes(poster(phantom, findings)))

    print(f"Bundled weights {analyzer.weights_id}, on {analyzer.device_name}.\n")
    print(_LINE.format("", "drawn as", "answer", "probability", "drawn, mm", "measured, mm", "").rstrip())
    for number, (nodule, finding) in enumerate(zip(phantom.nodules, findings), 1):
        print(_LINE.format(number, *_cells(nodule, finding)).rstrip())
    print(f"\nCompared with the phantom's earlier scan, {DAYS_EARLIER} days before:\n", flush=True)
    _print_comparison(analyzer, phantom, findings, earlier)
    print(f"\nPicture: {args.out}")
    if args.save_phantom:
        print(f"Phantom: {args.save_phantom / _SCAN_NAME}, with its points in {args.save_phantom / _LIST_NAME}")
        print(f"Its earlier scan: {args.save_phantom / _EARLIER_NAME}")
    return 0


def _print_comparison(analyzer: Analyzer, phantom: Phantom, findings: list[Finding], earlier: Phantom) -> None:
    from ..case import Nodule, Place, Review
    from ..compare import Comparer, Visit
    from ..phantom import DAYS_EARLIER
    from ..phantom.nodules import EARLIER_DIAMETERS_MM

    now, then = Visit.of(phantom.scan), Visit.of(earlier.scan, DAYS_EARLIER)
    gone = earlier.nodules[-1]
    for visit, marked in ((now, findings), (then, [analyzer.analyze(earlier.scan, gone.center_lps)])):
        for finding in marked:
            visit.record.put(Nodule(Place.in_scan(visit.scan, finding.click_lps), Review()).with_finding(finding))
    Comparer(analyzer, now, [then]).run()
    drawn = [
        (each.type, EARLIER_DIAMETERS_MM.get(each.type, each.diameter_mm), each.diameter_mm) for each in phantom.nodules
    ]
    print(_CHANGE_LINE.format("", "drawn as", "drawn, mm", "answer"))
    for (kind, then_mm, now_mm), nodule in zip([*drawn, (gone.type, gone.diameter_mm, 0)], now.record.nodules.values()):
        print(_CHANGE_LINE.format("", kind.value, f"{then_mm:g} to {now_mm:g}", nodule.review.comparison_text))


def _cells(nodule: PhantomNodule, finding: Finding) -> tuple[str, ...]:
    drawn_mm = f"{nodule.diameter_mm:.1f}"
    if finding.type is None:
        return nodule.type.value, "no nodule", "", drawn_mm, "", ""
    measured_mm = f"{finding.size.long_mm:.1f}" if finding.size else ""
    remark = f"close call with {finding.ranking[1]}" if finding.is_close_call else ""
    probability = f"{finding.probabilities[finding.type]:.0%}"
    return nodule.type.value, finding.type.value, probability, drawn_mm, measured_mm, remark


def _save(phantom: Phantom, earlier: Phantom, folder: Path) -> None:
    from ..base.output import whole_folder
    from ..io.images import write_scan
    from ..io.tables import write_csv

    rows = [
        (number, _SCAN_NAME, *nodule.center_lps, "phantom", nodule.type.value)
        for number, nodule in enumerate(phantom.nodules, 1)
    ]
    with whole_folder(folder) as draft:
        write_scan(draft / _SCAN_NAME, phantom.scan)
        write_scan(draft / _EARLIER_NAME, earlier.scan)
        write_csv(draft / _LIST_NAME, ("id", "image", "x", "y", "z", "patient", "type"), rows)
