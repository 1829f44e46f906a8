import pytest

from core.pacs.exports import Reviewed


@pytest.fixture
def reviewed(tmp_path):
    return Reviewed.make(tmp_path / "Félix 肺")
