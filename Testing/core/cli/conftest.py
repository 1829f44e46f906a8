import pytest

from noduletype.cli import main
from noduletype.io.images import write_scan


@pytest.fixture(scope="session")
def phantom_file(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("Félix 肺") / "phantom.nrrd"
    write_scan(path, phantom.scan, compress=False)
    return path


@pytest.fixture
def command(analyzer, monkeypatch, capsys):
    """Run `nodule-type` with the network that is already loaded. Gives the exit status, output and errors."""
    monkeypatch.setattr("noduletype.analysis.analyzer.Analyzer", lambda weights=None, device=None: analyzer)

    def command(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return command
