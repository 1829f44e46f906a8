"""Takes a list of nodules to weights and held-out predictions, for every method."""

from __future__ import annotations

import io
import json
import multiprocessing
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import partial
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
from noduletype.model.networks.device import working_device
from noduletype.model.weights import Weights, load_weights, save_weights

from . import run_folder
from .baselines import svm
from .data.chests import read_chests
from .data.dataset import load_examples, with_marks
from .data.example import Example, has_outlines
from .data.marks import read_marks
from .data.outcomes import require_enough_outcomes
from .data.splits import ALL_DATA, FINE_TUNING, Split
from .evaluation.fine_tuning import check_labels, report_fine_tuning
from .evaluation.predictions import Prediction, network_predictions, svm_predictions
from .fit_weights import FittedWeights, fit_weights
from .heads.fit import OUTCOME_NAME, SUSPICION_NAME
from .networks.pretrained import pretrained_view_network
from .networks.sites import Sites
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
        if settings.precision and settings.method in svm.METHODS:
            raise InputError(f"--precision is for the networks, not for {settings.method}.")
        if settings.scans and not settings.marks:
            raise InputError("--scans needs --marks: what is not marked in a whole scan is taken for no nodule.")
        self.examples = load_examples(settings.list, settings.readers, settings.seed)
        if settings.pretrained:
            self._check_pretrained(settings.pretrained)
        if self.start:
            check_labels(settings)
        if self._trains_new_score():
            require_enough_outcomes(self.examples)
        self.device = working_device(device)
        self.chests = []
        if settings.marks:
            marks = read_marks(settings.marks)
            self.examples = [with_marks(example, marks[example.id]) for example in self.examples]
            if settings.scans:
                self.chests = read_chests(settings.scans, marks, {one.patient: one.fold for one in self.examples})
        self.record = self._opened()

    def train_on_all(self) -> Path:
        """Train on seven folds, validate on the eighth, and return the weights file.

        Fine-tuning holds one of the seven back, and ends by comparing the weights before and after on it.
        """
        if self.settings.method in svm.METHODS:
            raise InputError("The SVM baselines have no weights file. Use cross-validate for them.")
        (fold,) = ALL_DATA.held_out
        path = self._save(self._fit(FINE_TUNING if self.start else ALL_DATA, [fold])[fold].weights, "weights.npz")
        if self.start:
            report_fine_tuning(self.settings, {FINE_TUNING.test_fold(fold): path}, self.folder, self.device)
        return path

    def cross_validate(self, splits: Sequence[Split], *, stress: bool, jobs: int = 1) -> None:
        """Train once for each split, `jobs` at a time, and write the predictions for its held-out folds."""
        self._refuse_leak(splits)
        predictions: dict[int, list[Prediction]] = {}
        # The processes are started afresh, because CUDA does not survive a fork.
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
            for held_out, record in (pool.map if jobs > 1 else map)(partial(self._split, stress=stress), splits):
                predictions.update(held_out)
                self.record.update(record)
                self._write_predictions(predictions)
        if self.start:
            tuned = {fold: self.folder / f"fold-{fold}.npz" for fold in predictions}
            report_fine_tuning(self.settings, tuned, self.folder, self.device)

    def _split(self, split: Split, stress: bool) -> tuple[dict[int, list[Prediction]], dict[str, Any]]:
        """Return the predictions by fold, and the run's record as this split leaves it."""
        if self.settings.method in svm.METHODS:
            return self._svm_split(split), self.record
        predictions = {}
        for validation_fold, (weights, ablations) in self._fit(split, split.held_out).items():
            fold = split.test_fold(validation_fold)
            print(f"Predicting fold {fold}", flush=True)
            # A click is no faster on a graphics card, but for the published networks' many views.
            device = self.device if self.settings.is_published else "cpu"
            analyzer = Analyzer(self._save(weights, f"fold-{fold}.npz"), device)
            test, validation = self._fold(fold), self._fold(validation_fold)
            stressed = stress and weights.has_densenet
            predictions[fold] = list(network_predictions(analyzer, test, validation, ablations, stress=stressed))
        return predictions, self.record

    def _svm_split(self, split: Split) -> dict[int, list[Prediction]]:
        baseline = svm.SvmBaseline(
            self.settings.method, self._without(split), self.settings.samples, self.settings.seed
        )
        self.record["samples"] = {"svm": baseline.samples}
        return {fold: list(svm_predictions(baseline, self._fold(fold))) for fold in split.held_out}

    def _fit(self, split: Split, validation_folds: Sequence[int]) -> dict[int, FittedWeights]:
        print(f"Training {self.settings.method} {split.name} on {self.device}", flush=True)
        validation = {fold: self._fold(fold) for fold in validation_folds}
        folder = self.folder / split.name
        training = Sites(self._without(split), [chest for chest in self.chests if chest.fold not in split.held_out])
        return fit_weights(self.settings, self.start, training, validation, folder, self.device)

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
        specification = json.loads(json.dumps(asdict(new_specification(self.settings.method))))
        if "settings" in record and record.get("specification") != specification:
            raise InputError(f"{self.folder} holds a run with another specification. Choose a new folder.")
        record["specification"] = specification

    def _check_pretrained(self, path: Path) -> None:
        """Refuse a ResNet file that cannot be used, before the folder is claimed for these settings."""
        if self.start:
            raise InputError("Give --pretrained or --start-from, not both: fine-tuning keeps the networks it is given.")
        if self.settings.method != "compact":
            raise InputError("--pretrained starts the view network, which only the method compact has.")
        pretrained_view_network(path, new_specification(self.settings.method).triplets)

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
            if holds_any(read_scan(*source), seen.fingerprints):
                raise InputError(
                    f"{self.settings.start_from} was trained on patient {example.patient}, who would be reported on. "
                    "That is a leak: leave such patients out, or train from scratch."
                )

    def _fold(self, fold: int) -> list[Example]:
        return [example for example in self.examples if example.fold == fold]

    def _without(self, split: Split) -> list[Example]:
        return [example for example in self.examples if example.fold not in split.held_out]
