cmake_minimum_required(VERSION 3.16.3...3.28 FATAL_ERROR)

project(NoduleTypeClassifier)

# The project has no public address yet. Before listing it, replace this placeholder here and in
# Resources/NoduleTypeClassifier.json. The catalogue's check reads this file as text, so addresses hold no variables.
set(EXTENSION_HOMEPAGE "https://example.invalid/SlicerNoduleTypeClassifier")
set(EXTENSION_ICONURL "https://example.invalid/SlicerNoduleTypeClassifier/raw/main/Resources/NoduleTypeClassifier.png")
set(EXTENSION_SCREENSHOTURLS "https://example.invalid/SlicerNoduleTypeClassifier/raw/main/Resources/Screenshots/overview.png")
set(EXTENSION_CONTRIBUTORS "The NoduleTypeClassifier authors")
set(EXTENSION_DESCRIPTION "Search a CT for lung nodules, or click one, and see its type, its size, how suspicious it looks and the follow-up that guidelines advise. Also runs observer studies. For research only, not a medical device. No patent search has been made.")
set(EXTENSION_DEPENDS "NA") # The module offers to install PyTorch by itself.
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(NoduleTypeClassifier)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
