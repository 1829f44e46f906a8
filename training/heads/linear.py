"""Fits and combines ridge-penalised logistic regressions over named features."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from noduletype.model.feature_names import Features
from noduletype.model.heads import Linear

_MIN_SPREAD = 0.05  # a feature that hardly varies in a list must not get a huge weight


def matrix(features: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    """Arrange the named features as (click, name). A feature with a value for each rotation is averaged."""
    return np.array([[np.mean(one[name]) for name in names] for one in features]).reshape(len(features), len(names))


def logits(model: Linear, features: Sequence[Features]) -> np.ndarray:
    """Apply a model to each click's features, giving (click, output)."""
    if not model.weights:
        return np.tile(model.bias, (len(features), 1))
    return model.logits(matrix(features, list(model.weights)))


def combine(terms: Sequence[tuple[float | np.ndarray, Linear]], bias: float | np.ndarray = 0.0) -> Linear:
    """Add up models, each times a factor.

    A factor may be a vector with a value for each output. That also places a single-output model among several outputs.
    """
    weights: dict[str, np.ndarray] = {}
    for factor, model in terms:
        bias = bias + factor * np.array(model.bias)
        for name, row in model.weights.items():
            weights[name] = weights.get(name, 0.0) + factor * np.array(row)
    return Linear({name: row.tolist() for name, row in weights.items()}, np.asarray(bias).tolist())


def fit_logistic(
    features: Sequence[Features],
    targets: np.ndarray,
    names: Sequence[str],
    penalty: float,
    start: Linear | None = None,
    sample_weights: np.ndarray | None = None,
) -> Linear:
    """Fit a logistic regression on the named features. `fit_logistic_weights` explains the arguments.

    With `start`, the result is that model plus a penalised correction, so a short list changes it little.
    """
    offsets = logits(start, features) if start else None
    weights, bias = fit_logistic_weights(matrix(features, names), targets, penalty, offsets, sample_weights)
    model = Linear(dict(zip(names, weights.tolist())), bias.tolist())
    return combine([(1.0, start), (1.0, model)]) if start else model


def fit_logistic_weights(
    values: np.ndarray,
    targets: np.ndarray,
    penalty: float,
    offsets: np.ndarray | None = None,
    sample_weights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a logistic regression on `values` (click, input), and return its weights (input, output) and bias.

    `targets` are probabilities (click, class), or one probability for each click to fit a single logit. The ridge
    `penalty` applies to the weights of the standardised inputs. `offsets` (click, output) are added to the logits.
    """
    mean, spread = values.mean(0), values.std(0) + _MIN_SPREAD
    design = np.column_stack([(values - mean) / spread, np.ones(len(values))])
    shares = np.column_stack([1 - targets, targets]) if targets.ndim == 1 else targets
    if sample_weights is not None:
        shares = shares * sample_weights[:, None]
    outputs = np.eye(2)[1:] if targets.ndim == 1 else np.eye(shares.shape[1])
    basis = np.einsum("nf,ok->nkfo", design, outputs).reshape(*shares.shape, -1)
    bias_penalty = 0.05 if offsets is None else penalty  # a correction must not move the bias freely either
    penalties = np.repeat([*[penalty] * values.shape[1], bias_penalty], len(outputs))
    offset = 0.0 if offsets is None else offsets @ outputs
    fitted = fit_blend(basis, shares, np.zeros(len(penalties)), penalties, offset).reshape(-1, len(outputs))
    weights = fitted[:-1] / spread[:, None]
    return weights, fitted[-1] - mean @ weights


def fit_blend(
    basis: np.ndarray, shares: np.ndarray, prior: np.ndarray, penalties: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """Find the factors, near `prior`, for which softmax(`basis` (click, class, factor) @ factors) fits `shares`."""

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        log_p, pull = log_softmax(basis @ factors + offset, 1), penalties * (factors - prior)
        gradient = np.tensordot(np.exp(log_p) * shares.sum(1, keepdims=True) - shares, basis, 2) + pull
        return float(pull @ (factors - prior) / 2 - (shares * log_p).sum()), gradient

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x
