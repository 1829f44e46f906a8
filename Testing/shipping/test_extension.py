"""The extension's build files and catalogue entry agree with the tree and with each other."""

import json
import re
import shutil
import subprocess

import pytest
from PIL import Image

import noduletype
from shipping.cmake_lists import MODULE, ROOT, shipped_files, with_current_lists

# Stands in for the macros of a Slicer build tree, and notes what they are given.
SLICER_CONFIG = """
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/nothing.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${Slicer_USE_FILE})
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  file(WRITE ${CMAKE_BINARY_DIR}/packaged "${MY_SCRIPTS};${MY_RESOURCES}")
endfunction()
function(slicer_add_python_unittest)
  cmake_parse_arguments(MY "" "SCRIPT" "" ${ARGN})
  file(WRITE ${CMAKE_BINARY_DIR}/self-test "${MY_SCRIPT}")
endfunction()
function(slicer_add_python_test)
  cmake_parse_arguments(MY "" "SCRIPT;TESTNAME_PREFIX" "" ${ARGN})
  file(WRITE ${CMAKE_BINARY_DIR}/scenarios "${MY_SCRIPT}")
endfunction()
"""
METADATA = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")))
ENTRY = json.loads((ROOT / "Resources" / "NoduleTypeClassifier.json").read_text(encoding="utf-8"))


def test_cmake_lists_every_file():
    text = (MODULE / "CMakeLists.txt").read_text(encoding="utf-8")
    assert text == with_current_lists(text), "Run: make cmake-lists"


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_cmake_packages_the_module_and_registers_its_self_test(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (tmp_path / "nothing.cmake").touch()
    # Slicer's build needs a C++ compiler and this check does not, so any program will do.
    compilers = [f"-DCMAKE_{name}" for c in ("C", "CXX") for name in (f"{c}_COMPILER=true", f"{c}_COMPILER_FORCED=ON")]
    options = [f"-DSlicer_DIR={tmp_path}", "-DBUILD_TESTING=ON", *compilers]
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path / "build", *options], check=True)
    packaged = (tmp_path / "build" / "packaged").read_text().split(";")
    assert sorted(packaged) == shipped_files()
    assert any(name.startswith("noduletype/weights/") and name.endswith(".npz") for name in packaged)
    assert (tmp_path / "build" / "self-test").read_text() == "NoduleTypeClassifier.py"
    assert (tmp_path / "build" / "scenarios").read_text() == str(ROOT / "Testing" / "application" / "run.py")


def test_slicer_finds_one_module_in_the_folder():
    assert [path.name for path in MODULE.glob("*.py")] == ["NoduleTypeClassifier.py"]


def test_the_catalogue_entry_agrees_with_cmake():
    optional = {"scm_revision", "scm_type", "build_dependencies", "build_subdirectory", "enabled", "tier"}
    assert set(ENTRY) - optional == {"$schema", "category", "scm_url"}
    assert ENTRY["scm_url"] == METADATA["HOMEPAGE"] + ".git"
    assert ENTRY["build_dependencies"] == [name for name in METADATA["DEPENDS"].split() if name != "NA"]
    assert f'"{ENTRY["category"]}"' in (MODULE / "NoduleTypeClassifier.py").read_text(encoding="utf-8")


def test_the_entry_follows_the_rules_of_the_catalogue():
    assert ENTRY["scm_url"].rpartition("/")[2].startswith("Slicer")
    assert ENTRY["tier"] == 1  # the tier of a new extension
    for address in [METADATA["ICONURL"], *METADATA["SCREENSHOTURLS"].split()]:
        assert address.startswith(METADATA["HOMEPAGE"] + "/")
        assert "${" not in address  # the catalogue's check does not run CMake


def test_the_icon_and_screenshots_are_in_the_repository():
    icon, *screenshots = (
        Image.open(ROOT / url.partition("/raw/main/")[2])
        for url in [METADATA["ICONURL"], *METADATA["SCREENSHOTURLS"].split()]
    )
    assert icon.size == (128, 128)
    assert screenshots


def test_the_citation_has_the_current_version():
    assert f"\nversion: {noduletype.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
