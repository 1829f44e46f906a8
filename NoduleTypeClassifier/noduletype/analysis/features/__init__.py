"""Computes the named numbers that describe a clicked place. `model.feature_names` lists and explains them."""
