"""Takes a list of nodules to weights and held-out predictions, for every method."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.analysis.analyzer import Analyzer
from noduletype.analysis.examination import require_conventions
from noduletype.base.output import is_empty_folder, write_bytes, write_text
from noduletype.errors import InputError
from noduletype.imaging.fingerprints import holds_any
from noduletype.io.images import read_scan
from noduletype.io.tables import write_csv
from noduletype.model.migration import specification_of_format_2
from noduletype.model.networks.device import working_device
from noduletype.model.specification import Specification
from noduletype.model.weights import Weights, load_weights, save_weights

from . import run_folder
from .baselines import svm
from .data.dataset import load_examples
from .data.example import Example, has_outlines
from .data.outcomes import require_enough_outcomes
from .data.splits import ALL_DATA, FINE_TUNING, Split
from .evaluation.fine_tuning import check_labels, report_fine_tuning
from .evaluation.predictions import Prediction, network_predictions, svm_predictions
from .fit_weights import fit_weights
from .heads.fit import OUTCOME_NAME, SUSPICION_NAME
from .networks.pretrained import pretrained_close_ups
from .networks.specification import new_specification
from .settings import RunSettings, commit


class TrainingRun:
    """One training run and its folder. Opening the folder again, with the same settings, resumes the run."""

    def __init__(self, settings: RunSettings, folder: Path, device: str | None = None) -> None:
        self.settings, self.folder = settings, folder
        self.start = load_weights(settings.start_from) if settings.start_from else None
        if self.start:
            require_conventions(self.start)
        if self.start and self.start.network != settings.method:
            raise InputError(f"{settings.start_from} holds a {self.start.network} network, not {settings.method}.")
        if settings.precision and not settings.is_published:
            raise InputError(f"--precision is for the published networks, not for {settings.method}.")
        self.examples = load_examples(settings.list, settings.readers, settings.seed)
        if settings.pretrained:
            self._check_pretrained(settings.pretrained)
        if self.start:
            check_labels(settings)
        if self._trains_new_score():
            require_enough_outcomes(self.examples)
        self.device = working_device(device)
        self.record = self._opened()

    def train_on_all(self) -> Path:
        """Train on seven folds, validate on the eighth, and return the weights file.

        Fine-tuning holds one of the seven back, and ends by comparing the weights before and after on it.
        """
        if self.settings.method in svm.METHODS:
            raise InputError("The SVM baselines have no weights file. Use cross-validate for them.")
        (fold,) = ALL_DATA.held_out
        path = self._save(self._fit(FINE_TUNING if self.start else ALL_DATA, [fold])[fold], "weights.npz")
        if self.start:
            report_fine_tuning(self.settings, {FINE_TUNING.test_fold(fold): path}, self.folder, self.device)
        return path

    def cross_validate(self, splits: Sequence[Split], *, stress: bool) -> None:
        """Train once for each split, and write the predictions for its held-out folds."""
        self._refuse_leak(splits)
        predictions: dict[int, list[Prediction]] = {}
        for split in splits:
            predictions.update(
                self._svm_split(split) if self.settings.method in svm.METHODS else self._split(split, stress)
            )
            self._write_predictions(predictions)
        if self.start:
            tuned = {fold: self.folder / f"fold-{fold}.npz" for fold in predictions}
            report_fine_tuning(self.settings, tuned, self.folder, self.device)

    def _split(self, split: Split, stress: bool) -> dict[int, list[Prediction]]:
        predictions = {}
        for validation_fold, weights in self._fit(split, split.held_out).items():
            fold = split.test_fold(validation_fold)
            print(f"Predicting fold {fold}", flush=True)
            analyzer = Analyzer(self._save(weights, f"fold-{fold}.npz"), self.device)
            stressed = stress and weights.has_densenet
            predictions[fold] = list(
                network_predictions(analyzer, self._fold(fold), self._fold(validation_fold), stress=stressed)
            )
        return predictions

    def _svm_split(self, split: Split) -> dict[int, list[Prediction]]:
        baseline = svm.SvmBaseline(
            self.settings.method, self._without(split), self.settings.samples, self.settings.seed
        )
        self.record["samples"] = {"svm": baseline.samples}
        return {fold: list(svm_predictions(baseline, self._fold(fold))) for fold in split.held_out}

    def _fit(self, split: Split, validation_folds: Sequence[int]) -> dict[int, Weights]:
        print(f"Training {self.settings.method} {split.name} on {self.device}", flush=True)
        validation = {fold: self._fold(fold) for fold in validation_folds}
        folder = self.folder / split.name
        return fit_weights(self.settings, self.start, self._without(split), validation, folder, self.device)

    def _save(self, weights: Weights, name: str) -> Path:
        record = {**self.record["settings"], "commit": self.record["commit"], **weights.record}
        save_weights(self.folder / name, replace(weights, record=record))
        write_text((self.folder / name).with_suffix(".json"), json.dumps(record, indent=1) + "\n")
        self.record.update(samples=record["samples"], score_name=weights.heads.suspicion_name)
        return self.folder / name

    def _write_predictions(self, predictions: dict[int, list[Prediction]]) -> None:
        columns = run_folder.PREDICTION_COLUMNS
        rows = [{**prediction.row, "fold": fold} for fold in sorted(predictions) for prediction in predictions[fold]]
        write_csv(self.folder / run_folder.PREDICTIONS, columns, ([row.get(name) for name in columns] for row in rows))
        embedded = [
            (prediction.row["id"], fold, prediction.embedding)
            for fold in predictions
            for prediction in predictions[fold]
            if prediction.embedding is not None
        ]
        if embedded:
            ids, folds, values = map(np.array, zip(*embedded))
            file = io.BytesIO()
            np.savez(file, ids=ids, folds=folds, values=values)
            write_bytes(self.folder / run_folder.EMBEDDING, file.getvalue())
        run_folder.write_run(self.folder, {**self.record, "reported_folds": sorted(predictions)})

    def _opened(self) -> dict[str, Any]:
        settings, identity, current = self.settings, self.settings.identity(), commit()
        record: dict[str, Any] = {"commit": current, "reported_folds": []}
        if self.folder.exists() and not is_empty_folder(self.folder):
            record = run_folder.read_run(self.folder)
            if changed := [name for name, value in identity.items() if record["settings"].get(name) != value]:
                raise InputError(f"{self.folder} holds a run with another {changed[0]}. Choose a new folder.")
            if current not in record["commit"].split():
                record["commit"] += f" {current}"
        if not self.start and settings.method not in svm.METHODS:
            self._record_specification(record)
        readers = str(settings.readers.resolve()) if settings.readers else None
        record.update(method=settings.method, seed=settings.seed, settings=identity)
        record.update(list=str(settings.list.resolve()), readers=readers)
        run_folder.write_run(self.folder, record)
        return record

    def _record_specification(self, record: dict[str, Any]) -> None:
        """Note the inputs that the networks are trained on, and refuse to resume a run that began with others."""
        specification = new_specification(self.settings.method)
        is_resumed = "settings" in record
        if is_resumed:
            # Release 0.2.0 and earlier did not record it.
            began_with = record.get("specification") or specification_of_format_2(self.settings.method)
            if Specification.from_json(began_with) != specification:
                raise InputError(f"{self.folder} holds a run with another specification. Choose a new folder.")
        record["specification"] = asdict(specification)

    def _check_pretrained(self, path: Path) -> None:
        """Refuse a ResNet file that cannot be used, before the folder is claimed for these settings."""
        if self.start:
            raise InputError("Give --pretrained or --start-from, not both: fine-tuning keeps the networks it is given.")
        if self.settings.method != "compact" or not has_outlines(self.examples):
            raise InputError("--pretrained adds the close-up network, which needs the method compact and outlines.")
        pretrained_close_ups(path, new_specification(self.settings.method).close_up)

    def _trains_new_score(self) -> bool:
        """Tell whether the list's labels would make a score from nothing, and not just correct one of the same kind."""
        if self.start is None:
            return has_outlines(self.examples) and not (
                self.settings.is_published or self.settings.method in svm.METHODS
            )
        name = OUTCOME_NAME if self.examples[0].has_outcome else SUSPICION_NAME
        return self.start.has_densenet and self.start.heads.suspicion_name != name

    def _refuse_leak(self, splits: Iterable[Split]) -> None:
        if self.start is None:
            return
        reported, seen = {fold for split in splits for fold in split.held_out}, self.start.training
        for source, example in {(one.image, one.series): one for one in self.examples if one.fold in reported}.items():
            if seen.names(example.patient) or holds_any(read_scan(*source), seen.fingerprints):
                raise InputError(
                    f"{self.settings.start_from} was trained on patient {example.patient}, who would be reported on. "
                    "That is a leak: leave such patients out, or train from scratch."
                )

    def _fold(self, fold: int) -> list[Example]:
        return [example for example in self.examples if example.fold == fold]

    def _without(self, split: Split) -> list[Example]:
        return [example for example in self.examples if example.fold not in split.held_out]
