"""Runs the scenarios inside an installed Slicer, with its real widgets, views, modules and dialogs."""
