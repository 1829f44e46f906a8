"""Scores a model's answers against a list's references, for `nodule-type evaluate` and for the training report."""
