"""Fits the heads, which turn features into the type, "no nodule" and the score, after the networks are trained."""
