import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from noduletype.cli import main
from noduletype.io.images import read_scan
from noduletype.study.definition import Study
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading
from noduletype.study.terms import LABELS
from study_samples import write_list

PAGES = [Path(__file__).parents[3] / "docs" / name for name in ("observer-studies.md", "study-analysis.md")]


def read_and_return(clock):
    for shift, name in enumerate(("Ann", "Ben", "Cai")):
        session = Reading(Pack.load("pack"), name)
        while session.case:
            clock.answer(session, LABELS[(session.position + shift) % 3])
    shutil.copytree("pack/answers", "study/answers/returned")


def test_the_commands_run_as_written(analyzer, tmp_path, clock, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_list(tmp_path).rename("cases.csv")
    Path("questions.csv").write_text(re.search(r"```csv\n(name,.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1])
    Path("instructions.txt").write_text("Scroll through each nodule.")
    blocks = re.findall(r"```sh\n(.*?)```", "".join(page.read_text(encoding="utf-8") for page in PAGES), re.DOTALL)
    for line in "".join(blocks).splitlines():
        if line.startswith("# Each reader"):
            read_and_return(clock)
        else:
            assert main(shlex.split(line)[1:]) == 0, line
    assert "3 readers, 6 cases, blinded." in capsys.readouterr().out
    assert Path("results/pairs.csv").read_bytes() == Path("study/report/pairs.csv").read_bytes()
    study = Study.load("second-study")
    for case in study.cases[:2]:
        finding = analyzer.analyze(read_scan(case.listed["image"]), case.point_lps)
        assert case.verdicts["model"].label == (finding.type or "not a nodule")
    assert study.models == {"model": analyzer.weights_id}


def test_a_study_without_a_model_needs_no_torch(tmp_path):
    script = """if True:
        import sys
        from noduletype.cli import main
        import noduletype.study.results.report
        assert main(["study", "create", "list.csv", "--out", "study", "--no-model"]) == 0
        assert main(["study", "export", "study", "--out", "pack"]) == 0
        assert "torch" not in sys.modules
    """
    write_list(tmp_path)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(Pack.load(tmp_path / "pack").cases) == 12
