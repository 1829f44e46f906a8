"""What users do, written once: pytest runs it in the harness, and application/run.py in an installed Slicer.

So a scenario uses neither pytest nor PySide, takes only `desktop` and `tmp_path`, and skips by `unittest.SkipTest`.
"""
