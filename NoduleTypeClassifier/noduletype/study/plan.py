"""Plans one reader's sessions: the order of the cases in each, and whether the model is shown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .pack import Pack, PackCase
from .sampling import shuffled
from .terms import Mode


class Step(NamedTuple):
    """One case in one session."""

    session: int  # from 1
    case: str
    mode: Mode  # never a crossover, whose steps are blinded or assisted


def plan_reading(pack: Pack, seed: str) -> list[Step]:
    """Return the steps of all sessions. The practice cases open the first."""
    mode = pack.protocol.mode
    counted = [case for case in pack.cases.values() if not case.is_practice]
    practice_mode = Mode.ASSISTED if mode is Mode.CROSSOVER else mode
    steps = [Step(1, case.id, practice_mode) for case in pack.cases.values() if case.is_practice]
    earlier_orders: list[list[str]] = []
    for session in range(1, pack.protocol.sessions + 1):
        blocks = _crossover_blocks(counted, seed, session) if mode is Mode.CROSSOVER else [(mode, counted)]
        for block_mode, cases in blocks:
            order = _by_scan(cases, seed if session == 1 else f"session {session} {seed}")
            case_ids = [case.id for group in order for case in group]
            if case_ids in earlier_orders:  # by chance, in a small study
                case_ids.reverse()
            earlier_orders.append(case_ids)
            steps += [Step(session, case_id, block_mode) for case_id in case_ids]
    return steps


def _crossover_blocks(cases: list[PackCase], seed: str, session: int) -> Iterator[tuple[Mode, list[PackCase]]]:
    """Yield a session's unaided and assisted block.

    Every reader has their own two halves, which trade conditions between the sessions, and each condition leads one
    session. So learning and tiring favour neither, however few readers there are and without assigning them to arms.
    """
    halves: tuple[list[PackCase], list[PackCase]] = ([], [])
    for group in _by_scan(cases, f"halves {seed}"):
        min(halves, key=len).extend(group)
    modes = shuffled((Mode.BLINDED, Mode.ASSISTED), f"conditions {seed}")
    yield from zip(modes if session == 1 else reversed(modes), halves)


def _by_scan(cases: Iterable[PackCase], seed: str) -> list[list[PackCase]]:
    """Shuffle cases. Those of one scan stay together, so that it is loaded once."""
    groups = defaultdict(list)
    for case in shuffled(cases, seed, key=lambda case: case.id):
        groups[case.scan].append(case)
    return shuffled(groups.values(), f"scans {seed}", key=lambda group: min(case.id for case in group))
