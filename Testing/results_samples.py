"""A finished study with every kind of question, made without scans or answer files."""

import numpy as np

from noduletype.nodule_type import TYPES
from noduletype.study.answers import Header, ReaderAnswer
from noduletype.study.collect import Reader, Readers
from noduletype.study.definition import Study, StudyCase, Verdict
from noduletype.study.protocol import ReadingProtocol
from noduletype.study.questions import BUILT_IN
from noduletype.study.terms import LABELS, Mode

QUESTIONS = tuple(BUILT_IN[name] for name in ("type", "malignancy", "probability", "diameter"))


def simulated_study(folder, mode=Mode.CROSSOVER, sessions=2, cases=60, readers=4, questions=QUESTIONS):
    """Return a study and its readers, whom the model makes more accurate and quicker. Two cases share a patient."""
    random = np.random.default_rng(0)
    kinds, sizes = (
        random.choice(6, cases, p=(0.4, 0.15, 0.15, 0.1, 0.1, 0.1)),
        random.lognormal(2.1, 0.4, cases).round(1),
    )
    suspicion = random.normal(size=cases)
    outcomes = suspicion + random.normal(0, 0.7, cases) > 0.3

    def judged(n, noise):
        seen = suspicion[n] + random.normal(0, noise)
        return {
            "type": LABELS[kinds[n] if random.random() > 0.35 * noise else random.integers(6)].value,
            "malignancy": str(1 + np.digitize(seen, (-1.2, -0.4, 0.4, 1.2))),
            "probability": float(np.round(100 / (1 + np.exp(-1.5 * seen)))),
            "diameter": float(np.round(sizes[n] * random.lognormal(0, 0.1 * noise), 1)),
        }

    def case(n):
        model = judged(n, 0.5)
        cautions = (f"The slices are {3 + n % 2} mm thick, over 2.5 mm.",) * (n % 5 == 0)
        verdict = Verdict(
            LABELS[LABELS.index(model["type"])],
            dict.fromkeys(TYPES, 0.1667),
            model["diameter"],
            score=model["probability"] if n % 7 else None,
            cautions=cautions,
        )
        listed = {"site": ("North", "South", "south")[n // 2 % 3], "Size": str(sizes[n]), "age": str(50 + n // 2 % 30)}
        listed |= {"sex": "FM"[n // 2 % 2], "id": f"nodule {n}"}
        known = ({"reference": LABELS[kinds[n]]}, {"model": verdict}, {"model": False}, {"diameter": float(sizes[n])})
        return StudyCase(f"C{n:04}", f"{n // 2}.nrrd", (0, 0, 0), f"P{n // 2}", listed, *known, bool(outcomes[n]))

    def reader(number):
        answers, skill = [], random.lognormal(0, 0.15)
        for repeat in range(1, protocol.repeats + 1):
            for n, each in enumerate(study.cases):
                for seen in mode.conditions:
                    session = 1 + (n + seen) % 2 if mode is Mode.CROSSOVER else repeat
                    given = judged(n, skill * (0.6 if seen else 1.1))
                    values = {question.name: given[question.name] for question in questions}
                    seconds = float(random.lognormal(3.1 - 0.2 * seen, 0.4))
                    saved_at = f"2026-0{session}-10T12:00:00.000+00:00"
                    answers.append(ReaderAnswer(each.id, values, None, "", saved_at, seconds, seen, session))
        name = f"Doctor {number}"
        return Reader(name, answers, Header(study.id, mode, name, str(number), f"2026-01-10T12:{number:02}", "whole"))

    protocol = ReadingProtocol(mode, questions, "", sessions, 28 * (sessions - 1))
    study = Study(
        folder,
        "simulated",
        protocol,
        0,
        False,
        ("reference",),
        {"model": "synthetic"},
        tuple(map(case, range(cases))),
        subgroups=("site",),
    )
    return study, Readers([reader(number) for number in range(1, readers + 1)], [])
