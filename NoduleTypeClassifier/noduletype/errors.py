"""The one exception that interfaces show to users as it is."""


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause and, where there is one, the remedy."""


def require_known_version(version: int, newest: int, what_happened: str) -> None:
    """Raise InputError for a stored format that is newer than this release knows.

    `what_happened` begins the message, as in "These results were saved".
    """
    if version > newest:
        raise InputError(f"{what_happened} by a newer NoduleTypeClassifier. Update it, and try again.")
