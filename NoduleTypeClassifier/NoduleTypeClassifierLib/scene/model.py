"""The network: loaded once, when first wanted, so that Slicer starts and scenes open without torch."""

from __future__ import annotations

import importlib.util
import logging
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from noduletype.errors import InputError

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer


class ModelState(Enum):
    NO_TORCH = auto()
    NOT_LOADED = auto()
    READY = auto()
    BAD_WEIGHTS = auto()
    BROKEN_TORCH = auto()


def _findsTorch() -> bool:
    return importlib.util.find_spec("torch") is not None


class ModelLoader:
    def __init__(self, weightsPath: Path | None = None, hasTorch: Callable[[], bool] = _findsTorch) -> None:
        self._hasTorch = hasTorch
        self.reset(weightsPath)

    def reset(self, weightsPath: Path | None) -> None:
        """Start afresh with a weights file, or with the bundled weights for None."""
        self.weightsPath = weightsPath
        self.analyzer: Analyzer | None = None
        self.problem = ""
        self.state = ModelState.NOT_LOADED if self._hasTorch() else ModelState.NO_TORCH

    def load(self) -> None:
        """Load the model, once. Weights that cannot be used are never replaced by others: `problem` says why."""
        if self.state is not ModelState.NOT_LOADED:
            return
        try:
            from noduletype.analysis.analyzer import Analyzer

            self.analyzer, self.state = Analyzer(self.weightsPath), ModelState.READY
        except InputError as error:
            self.problem, self.state = str(error), ModelState.BAD_WEIGHTS
        except Exception as error:  # a broken torch fails in many ways, and typed values must still work
            logging.getLogger(__name__).warning("PyTorch could not be started.", exc_info=True)
            self.problem, self.state = f"{type(error).__name__}: {error}", ModelState.BROKEN_TORCH

    def require(self) -> Analyzer:
        self.load()
        if self.analyzer is None:
            raise InputError(self.problem or "PyTorch is not installed. Install it on the Classify tab.")
        return self.analyzer
