"""Installs packages into Slicer on request: `plan` decides what to run, `job` runs it, and the cards ask and show."""

from .highdicom_card import HighdicomInstaller, highdicomInstalled
from .plan import torchInstalled
from .torch_card import TorchInstaller

__all__ = ["HighdicomInstaller", "TorchInstaller", "highdicomInstalled", "torchInstalled"]
