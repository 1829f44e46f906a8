"""Observer studies in Slicer. `viewer`, `caliper` and `session` are the logic and use no Qt; the rest is the panel."""

from .panel import StudyPanel

__all__ = ["StudyPanel"]
