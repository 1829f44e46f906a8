"""The one path from a list to weights and held-out answers, for every method."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.analyzer import Analyzer
from noduletype.errors import InputError
from noduletype.io.output import is_empty_folder, write_bytes, write_text
from noduletype.io.tables import write_csv
from noduletype.model.device import working_device
from noduletype.model.weights import Weights, load_weights, patient_key, save_weights

from . import run_folder, svm
from .dataset import load_examples
from .evaluate import Answer, network_answers, svm_answers
from .example import Example
from .networks import fit_weights, has_outlines
from .pretrained import pretrained_close_ups
from .settings import Settings, commit
from .splits import ALL_DATA, Split


class Run:
    """Opening a folder again, with the same settings, goes on from where the run stopped."""

    def __init__(self, settings: Settings, folder: Path, device: str | None = None) -> None:
        self.settings, self.folder = settings, folder
        self.start = load_weights(settings.start_from) if settings.start_from else None
        if self.start and self.start.network != settings.method:
            raise InputError(f"{settings.start_from} holds a {self.start.network} network, not {settings.method}.")
        if settings.precision and not settings.method.startswith("published"):
            raise InputError(f"--precision is for the published networks, not for {settings.method}.")
        self.examples = load_examples(settings.list, settings.readers, settings.seed)
        if settings.pretrained:
            self._check_pretrained(settings.pretrained)
        self.device = working_device(device)
        self.record = self._opened()

    def train_on_all(self) -> Path:
        """Seven folds train and one stops and calibrates. Nothing is left to report on."""
        if self.settings.method in svm.METHODS:
            raise InputError("The SVM baselines have no weights file. Use cross-validate for them.")
        (weights,) = self._fit(ALL_DATA).values()
        return self._save(weights, "weights.npz")

    def cross_validate(self, splits: Sequence[Split], *, stress: bool) -> None:
        self._refuse_leak(splits)
        answers: dict[int, list[Answer]] = {}
        for split in splits:
            answers.update(
                self._svm_split(split) if self.settings.method in svm.METHODS else self._split(split, stress)
            )
            self._write_answers(answers)

    def _split(self, split: Split, stress: bool) -> dict[int, list[Answer]]:
        answers = {}
        for stopping_fold, weights in self._fit(split).items():
            fold = split.reported_by(stopping_fold)
            print(f"Answering fold {fold}", flush=True)
            analyzer = Analyzer(self._save(weights, f"fold-{fold}.npz"), self.device)
            stressed = stress and weights.densenet is not None
            answers[fold] = list(
                network_answers(analyzer, self._fold(fold), self._fold(stopping_fold), stress=stressed)
            )
        return answers

    def _svm_split(self, split: Split) -> dict[int, list[Answer]]:
        baseline = svm.SvmBaseline(
            self.settings.method, self._without(split), self.settings.samples, self.settings.seed
        )
        self.record["samples"] = {"svm": baseline.samples}
        return {fold: list(svm_answers(baseline, self._fold(fold))) for fold in split.held_out}

    def _fit(self, split: Split) -> dict[int, Weights]:
        print(f"Training {self.settings.method} {split.name} on {self.device}", flush=True)
        stopping = {fold: self._fold(fold) for fold in split.held_out}
        folder = self.folder / split.name
        return fit_weights(self.settings, self.start, self._without(split), stopping, folder, self.device)

    def _save(self, weights: Weights, name: str) -> Path:
        record = {**self.record["settings"], "commit": self.record["commit"], **weights.record}
        save_weights(self.folder / name, replace(weights, record=record))
        write_text((self.folder / name).with_suffix(".json"), json.dumps(record, indent=1) + "\n")
        self.record.update(samples=record["samples"], score_name=weights.heads.suspicion_name)
        return self.folder / name

    def _write_answers(self, answers: dict[int, list[Answer]]) -> None:
        columns = run_folder.PREDICTION_COLUMNS
        rows = [{**answer.row, "fold": fold} for fold in sorted(answers) for answer in answers[fold]]
        write_csv(self.folder / run_folder.PREDICTIONS, columns, ([row.get(name) for name in columns] for row in rows))
        embedded = [
            (a.row["id"], fold, a.embedding) for fold in answers for a in answers[fold] if a.embedding is not None
        ]
        if embedded:
            ids, folds, values = map(np.array, zip(*embedded))
            file = io.BytesIO()
            np.savez(file, ids=ids, folds=folds, values=values)
            write_bytes(self.folder / run_folder.EMBEDDING, file.getvalue())
        run_folder.write_run(self.folder, {**self.record, "reported_folds": sorted(answers)})

    def _opened(self) -> dict[str, Any]:
        settings, identity, current = self.settings, self.settings.identity(), commit()
        record: dict[str, Any] = {"commit": current, "reported_folds": []}
        if self.folder.exists() and not is_empty_folder(self.folder):
            record = run_folder.read_run(self.folder)
            if changed := [name for name, value in identity.items() if record["settings"].get(name) != value]:
                raise InputError(f"{self.folder} holds a run with another {changed[0]}. Choose a new folder.")
            if current not in record["commit"].split():
                record["commit"] += f" {current}"
        readers = settings.readers and str(settings.readers.resolve())
        record.update(method=settings.method, seed=settings.seed, settings=identity)
        record.update(list=str(settings.list.resolve()), readers=readers)
        run_folder.write_run(self.folder, record)
        return record

    def _check_pretrained(self, path: Path) -> None:
        """Before the folder is claimed for these settings."""
        if self.start:
            raise InputError("Give --pretrained or --start-from, not both: fine-tuning keeps the networks it is given.")
        if self.settings.method != "compact" or not has_outlines(self.examples):
            raise InputError("--pretrained adds the close-up network, which needs the method compact and outlines.")
        pretrained_close_ups(path)

    def _refuse_leak(self, splits: Iterable[Split]) -> None:
        reported = {fold for split in splits for fold in split.held_out}
        for example in self.examples:
            if self.start and example.fold in reported and patient_key(example.patient) in self.start.patients:
                raise InputError(
                    f"{self.settings.start_from} was trained on patient {example.patient}, who would be reported on. "
                    "That is a leak: leave such patients out, or train from scratch."
                )

    def _fold(self, fold: int) -> list[Example]:
        return [example for example in self.examples if example.fold == fold]

    def _without(self, split: Split) -> list[Example]:
        return [example for example in self.examples if example.fold not in split.held_out]
