"""The one exception that interfaces show to users as it is."""

from __future__ import annotations


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause and, where there is one, the remedy.

    `for_files` is the message to write to a file of results. It leaves out what only the screen may show of a scan,
    such as its date.
    """

    def __init__(self, message: str, for_files: str | None = None) -> None:
        super().__init__(message)
        self.for_files = for_files or message


def require_known_version(version: int, newest: int, what_happened: str) -> None:
    """Raise InputError for a stored format that is newer than this release knows.

    `what_happened` begins the message, as in "These results were saved".
    """
    if version > newest:
        raise InputError(f"{what_happened} by a newer NoduleTypeClassifier. Update it, and try again.")
