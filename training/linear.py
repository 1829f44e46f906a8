"""Ridge-penalised logistic regression over named evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from noduletype.model.heads import Evidence, Linear

_LEAST_SPREAD = 0.05  # evidence that hardly varies in a list must not get a huge weight


def matrix(evidence: Sequence[Evidence], names: Sequence[str]) -> np.ndarray:
    """(click, name), with the mean over rotations where a name has several values."""
    return np.array([[np.mean(one[name]) for name in names] for one in evidence]).reshape(-1, len(names))


def logits(model: Linear, evidence: Sequence[Evidence]) -> np.ndarray:
    """(click, output)."""
    return model.weigh(matrix(evidence, list(model.weights)))


def combine(terms: Sequence[tuple[float | np.ndarray, Linear]], bias: float | np.ndarray = 0.0) -> Linear:
    """The sum of models, each times a factor, which may differ by output. A single output is spread by its factor."""
    weights: dict[str, np.ndarray] = {}
    for factor, model in terms:
        bias = bias + factor * np.array(model.bias)
        for name, row in model.weights.items():
            weights[name] = weights.get(name, 0.0) + factor * np.array(row)
    return Linear({name: row.tolist() for name, row in weights.items()}, np.asarray(bias).tolist())


def fit_logistic(
    evidence: Sequence[Evidence],
    targets: np.ndarray,
    names: Sequence[str],
    penalty: float,
    start: Linear | None = None,
    trust: np.ndarray | None = None,
) -> Linear:
    """`targets` are shares (click, class), or one share a click for a single logit. The penalty is on z-scores.

    With `start`, the result is that model plus a penalised correction, so a short list changes it little.
    `trust` is each click's weight.
    """
    values = matrix(evidence, names)
    mean, spread = values.mean(0), values.std(0) + _LEAST_SPREAD
    design = np.column_stack([(values - mean) / spread, np.ones(len(values))])
    shares = np.column_stack([1 - targets, targets]) if targets.ndim == 1 else targets
    shares = shares if trust is None else shares * trust[:, None]
    outputs = np.eye(2)[1:] if targets.ndim == 1 else np.eye(shares.shape[1])
    basis = np.einsum("nf,ok->nkfo", design, outputs).reshape(*shares.shape, -1)
    penalties = np.repeat([*[penalty] * len(names), penalty if start else 0.05], len(outputs))
    offset = logits(start, evidence) @ outputs if start else 0.0
    fitted = fit_blend(basis, shares, np.zeros(len(penalties)), penalties, offset).reshape(-1, len(outputs))
    weights = fitted[:-1] / spread[:, None]
    model = Linear(dict(zip(names, weights.tolist())), (fitted[-1] - mean @ weights).tolist())
    return combine([(1.0, start), (1.0, model)]) if start else model


def fit_blend(
    basis: np.ndarray, shares: np.ndarray, prior: np.ndarray, penalties: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """The factors that make softmax(`basis` (click, class, factor) @ factors) fit `shares`, held near `prior`."""

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        log_p, pull = log_softmax(basis @ factors + offset, 1), penalties * (factors - prior)
        gradient = np.tensordot(np.exp(log_p) * shares.sum(1, keepdims=True) - shares, basis, 2) + pull
        return float(pull @ (factors - prior) / 2 - (shares * log_p).sum()), gradient

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x
