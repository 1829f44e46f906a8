"""A scan in memory, and what is cut, measured and drawn from it."""
