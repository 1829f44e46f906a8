"""The layers import one way, and the shipped code uses nothing that Slicer 5.8 lacks. Read from the source."""

import ast
import importlib.util
import sys
from collections import Counter

import pytest

from harness.pythonqt import catalog
from shipping.cmake_lists import MODULE, shipped_files

LIB = "NoduleTypeClassifierLib"
# `vtk` loads all of VTK; the core takes `vtkmodules.x`.
APPLICATION = {"slicer", "qt", "ctk", "SampleData", "DICOMLib", "vtk"}
BUNDLED = {"numpy", "scipy", "SimpleITK", "pydicom", "PIL", "vtkmodules", "packaging"}
NOT_IN_SLICERS_PYTHON = {"tkinter", "turtle", "curses", "readline", "dbm", "tomllib", "distutils", "imp", "cgi"}
NOT_ON_WINDOWS = {"fcntl", "resource", "pwd", "grp", "termios"}
# Each package's parts, lowest first. A part imports only from those before it.
ORDER = {
    "noduletype": "errors nodule_type base location ratings finding model imaging io guidelines analysis case compare "
    "report pacs batch evaluation study phantom cli",
    LIB: "scene widgets installer classify study module_panel self_test",
    "training": "settings run_folder data networks heads baselines fit_weights evaluation run lungs detector __main__",
}
# A layer, named by the start of its modules' names, and what it may not import.
FORBIDDEN = {
    "noduletype": {*APPLICATION, LIB, "NoduleTypeClassifier"},
    "noduletype.model": {"vtkmodules", "SimpleITK"},
    "noduletype.guidelines": {"torch", "vtkmodules", "SimpleITK"},
    LIB: {"noduletype.cli"},
    f"{LIB}.scene": {"qt", "ctk"},
}

TREES = {
    name.removesuffix(".py").replace("/", "."): ast.parse((MODULE / name).read_bytes(), feature_version=(3, 9))
    for name in shipped_files()
    if name.endswith(".py")
}
TRAINING_TREES = {
    ".".join(path.relative_to(MODULE.parent).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in (MODULE.parent / "training").rglob("*.py")
}
ALL_TREES = {**TREES, **TRAINING_TREES}
needs_api = pytest.mark.skipif(not catalog.API, reason="slicer-api.json is not beside this checkout")


def imports(module):
    """Full names of all that a module imports, inside functions too."""
    for node in ast.walk(ALL_TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def attributes():
    """(module, what stands before the dot, name) of every attribute in the Slicer side's source."""
    for module, tree in TREES.items():
        if not within(module, "noduletype"):
            nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
            yield from ((module, ast.unparse(node.value), node.attr) for node in nodes)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_above_it(layer):
    found = [(module, name) for module in TREES if within(module, layer) for name in imports(module)]
    assert found
    assert [(module, name) for module, name in found if any(within(name, f) for f in FORBIDDEN[layer])] == []


@pytest.mark.parametrize("package", ORDER)
def test_a_part_of_a_package_imports_only_the_parts_below_it(package):
    order = ORDER[package].split()
    parts = {module: module.split(".")[1] for module in ALL_TREES if module.startswith(f"{package}.")}
    assert set(parts.values()) - {"__init__"} <= set(order), "give each new part its place in ORDER"
    upward = [
        (module, name)
        for module, part in parts.items()
        if part != "__init__"
        for name in imports(module)
        if any(within(name, f"{package}.{higher}") for higher in order[order.index(part) + 1 :])
    ]
    assert upward == []


def test_training_uses_neither_the_command_line_nor_the_studies():
    used = {name for module in TRAINING_TREES for name in imports(module)}
    assert [name for name in used if within(name, "noduletype.cli") or within(name, "noduletype.study")] == []


def test_no_two_classes_have_one_name():
    names = Counter(node.name for tree in ALL_TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_networks_import_torch():
    users = {module for module in TREES if any(within(name, "torch") for name in imports(module))}
    assert users
    homes = ("noduletype.model.networks", "noduletype.analysis.earlier_weights")
    assert [module for module in users if not any(within(module, home) for home in homes)] == []


def test_nothing_is_imported_that_slicer_lacks():
    available = set(sys.stdlib_module_names) - NOT_IN_SLICERS_PYTHON - NOT_ON_WINDOWS
    available |= {*APPLICATION, *BUNDLED, "torch", "noduletype", LIB}
    lacking = {(module, name.split(".")[0]) for module in TREES for name in imports(module)}
    lacking = {(module, package) for module, package in lacking if package not in available}
    lacking -= {(module, "fcntl") for module in TREES if module.endswith(".lock")}  # imported only off Windows
    lacking -= {(module, "highdicom") for module in TREES if within(module, "noduletype.pacs")}  # offered on first use
    assert {package for _, package in lacking} <= {"openpyxl"}, lacking  # for .xlsx lists, on the command line


@needs_api
def test_slicer_util_is_used_as_far_as_the_oldest_slicer_has_it():
    known = catalog.API["python"]["slicer.util"]
    used = {(module, name) for module, owner, name in attributes() if owner == "slicer.util"}
    assert used
    first_release = {name: min(map(catalog.release, known.get(name, ["99"]))) for _, name in used}
    assert [(module, name) for module, name in used if first_release[name] > catalog.OLDEST_SLICER] == []


@needs_api
def test_no_mrml_method_is_newer_than_the_oldest_slicer():
    newer = {
        name
        for members in catalog.API["mrmlSince"].values()
        for name, since in members.items()
        if catalog.release(since) > catalog.OLDEST_SLICER
    }
    assert sorted({(module, name) for module, _, name in attributes() if name in newer}) == []
