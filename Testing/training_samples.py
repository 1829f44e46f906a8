"""Helpers for the tests that train on a tiny synthetic list."""

from noduletype.io.tables import write_csv
from training.__main__ import main

DENSITIES = {"solid": 30, "non-solid": -620, "calcified": 900}


def write_list(folder, rows, without=()):
    columns = [name for name in rows[0] if name not in without]
    write_csv(folder / "list.csv", columns, ([row[name] for name in columns] for row in rows))
    return folder / "list.csv"


def run(command, list_path, *options):
    return main([command, str(list_path), "--out", str(list_path.parent / "run"), "--device", "cpu", *options])
