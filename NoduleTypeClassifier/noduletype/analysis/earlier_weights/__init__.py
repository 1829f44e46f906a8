"""Everything that only weights of formats 1 to 3 need, so that they answer as they did.

It is imported when such a file is opened, and never otherwise. Its formulas must not change.
"""

from .examination import examine_as_before
from .runner import EarlierRunner
from .weights import load_earlier_weights

__all__ = ["EarlierRunner", "examine_as_before", "load_earlier_weights"]
