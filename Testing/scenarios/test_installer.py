"""What a failed installation of PyTorch leaves behind."""

import sys

from scenarios.support import SOLID, load_phantom, mark, open_panel, rows


def test_an_empty_record_of_torch_does_not_stop_the_module(desktop, tmp_path):
    open_panel(desktop)
    (tmp_path / "torch-2.9.1.dist-info").mkdir()
    sys.path.insert(0, str(tmp_path))
    try:
        panel = desktop.reload_module().panel.classify
        load_phantom(desktop)
        mark(desktop, SOLID)
    finally:
        sys.path.remove(str(tmp_path))
    assert [row[0] for row in rows(panel)] == ["N1"]
