"""The training data: lists of nodules, their cubes and folds, and simulated clicks and scans."""
