"""Checks and compares the names of readers and other observers, as they are typed."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterable

from ..errors import InputError
from .sampling import digest

MAX_NAME_LENGTH = 100
_UNPRINTABLE = ("Cc", "Cs")  # Unicode's categories of control characters and surrogates


def reader_name(typed: str) -> str:
    """Return a typed name with tidy spacing. Raises InputError if it is empty, too long or has control characters."""
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not any(map(str.isalnum, name)):
        raise InputError("Give your name. Your answers are kept under it, and it lets you go on later.")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(letter) in _UNPRINTABLE for letter in name):
        raise InputError(f"A name has at most {MAX_NAME_LENGTH} characters, and no control characters.")
    return name


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case, spacing or the encoding of accents."""
    # Case folding can undo the normalisation, so that is done before and after it.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", " ".join(name.split())).casefold())


def file_stem(name: str, salt: str) -> str:
    """Make a file name for a reader that is valid and distinct on every file system.

    It is the name's Latin letters and digits, then a hash of `salt` and the whole name, as in "anna-muller-3f9c0a71be".
    """
    key = name_key(name)
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode())
    return f"{'-'.join(words)[:40] or 'reader'}-{digest(salt + key)[:10]}"


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """Return the name, with a number added if it is taken."""
    keys = set(map(name_key, taken))
    candidates = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if name_key(candidate) not in keys)
