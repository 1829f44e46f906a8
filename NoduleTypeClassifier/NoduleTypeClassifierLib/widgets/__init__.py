"""Widgets that the tabs share: the look, bars, forms, fields, keys and settings."""
