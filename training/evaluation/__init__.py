"""Predicts for held-out patients, and reports how good the predictions are."""
