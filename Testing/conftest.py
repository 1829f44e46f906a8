"""Fixtures for the real CT data, which lies beside the checkout and is not part of it."""

import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(os.environ.get("NODULETYPE_SHARED", Path(__file__).resolve().parents[2] / "shared"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data" / "nodules.csv").is_file():
        pytest.skip("the real CT data is not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def real_series(shared, pytestconfig):
    """Name → folder of the two whole DICOM series, unpacked once into pytest's cache. Do not write to them."""
    root = pytestconfig.cache.mkdir("series")
    folders = {}
    for archive in sorted((shared / "data" / "scans").glob("*.tar.bz2")):
        name = archive.name.split(".")[0]
        folders[name] = root / name
        if not folders[name].is_dir():
            partial = root / f"unpacking-{os.getpid()}"
            with tarfile.open(archive) as tar:
                tar.extractall(partial)
            if not folders[name].is_dir():  # another test process may have been quicker
                (partial / name).rename(folders[name])
    return folders


@pytest.fixture(scope="session")
def analyzer():
    from noduletype import Analyzer

    return Analyzer()


@pytest.fixture(scope="session")
def phantom():
    from noduletype.phantom import make_phantom

    return make_phantom()


@pytest.fixture(scope="session")
def earlier_phantom():
    from noduletype.phantom import make_earlier_phantom

    return make_earlier_phantom()


@pytest.fixture
def clock(monkeypatch):
    from study_samples import Clock

    return Clock(monkeypatch)


@pytest.fixture
def pack(tmp_path):
    """Blinded, with twelve cases in six scans."""
    from study_samples import make_study

    return make_study(tmp_path)[1]


@pytest.fixture(scope="session")
def pingouin_icc():
    """The ICC(2,1) of values (case, rater) with its interval, from an independent library."""
    import numpy as np
    import pandas as pd

    pingouin = pytest.importorskip("pingouin", reason="pingouin is only in the Python 3.15 environment")

    def icc(values):
        rows = [(*place, value) for place, value in np.ndenumerate(np.asarray(values, float))]
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(pingouin.options, "round.column.CI95", None)
            table = pingouin.intraclass_corr(pd.DataFrame(rows, columns=list("crv")), "c", "r", "v", "omit")
        return (table.ICC[1], *table.CI95[1])

    return icc
