"""Measures how well the lungs, side and lobe are found. docs/lungs.md has the figures."""
