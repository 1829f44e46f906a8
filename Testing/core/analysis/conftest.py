import pytest

from noduletype.analysis.lungs import find_lungs


@pytest.fixture(scope="session")
def phantom_lungs(phantom):
    return find_lungs(phantom.scan)
