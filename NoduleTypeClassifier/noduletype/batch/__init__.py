"""Lists of scans and points to tables of results, in runs that can be resumed."""

from .part import Part
from .run import Batch
from .search import BatchSearch

__all__ = ["Batch", "BatchSearch", "Part"]
