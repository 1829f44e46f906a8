"""Lists of scans and points to tables of results, in runs that can be resumed."""

from .run import Batch

__all__ = ["Batch"]
