"""The statistics of observer studies and of validation. What is undefined is NaN.

scipy's submodules are loaded at their first use, so importing this costs no more than numpy.
"""

from .bootstrap import RESAMPLES, Bootstrap, Share
from .estimates import (
    UNDEFINED,
    Estimate,
    defined_mean,
    estimate,
    format_estimate,
    format_interval,
    format_number,
    format_p,
    ratio,
    rounded,
)
from .jackknife import Jackknife
from .labels import (
    accuracy,
    cohen_kappa,
    confusion_matrix,
    f1_scores,
    fleiss_kappa,
    macro_f1,
    precision,
    recall,
    weighted_kappa,
)
from .measurements import LimitsOfAgreement, icc, limits_of_agreement
from .mrmc import Inference, holm, obuchowski_rockette, over_patients, over_reader_pairs, over_readers
from .roc import RocCurve, auc, mean_roc_curve, roc_curve

__all__ = [
    "RESAMPLES",
    "UNDEFINED",
    "Bootstrap",
    "Estimate",
    "Inference",
    "Jackknife",
    "LimitsOfAgreement",
    "RocCurve",
    "Share",
    "accuracy",
    "auc",
    "cohen_kappa",
    "confusion_matrix",
    "defined_mean",
    "estimate",
    "f1_scores",
    "fleiss_kappa",
    "format_estimate",
    "format_interval",
    "format_number",
    "format_p",
    "holm",
    "icc",
    "limits_of_agreement",
    "macro_f1",
    "mean_roc_curve",
    "obuchowski_rockette",
    "over_patients",
    "over_reader_pairs",
    "over_readers",
    "precision",
    "ratio",
    "recall",
    "roc_curve",
    "rounded",
    "weighted_kappa",
]
