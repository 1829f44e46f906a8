"""Results as DICOM objects in the patient's study, and back. Writing needs highdicom; reading does not."""

from .export import check_can_export, export_dicom
from .review import read_review, reviewed_series

__all__ = ["check_can_export", "export_dicom", "read_review", "reviewed_series"]
