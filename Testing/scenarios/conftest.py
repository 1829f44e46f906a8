import pytest

from harness import Desktop


@pytest.fixture
def desktop():
    with Desktop() as opened:
        yield opened
