from training_samples import run, write_list


def test_a_label_that_the_comparison_cannot_read_is_refused_before_the_training(rows, tmp_path, capsys):
    listed = write_list(tmp_path, [{**row, "diagnosis": "perhaps"} for row in rows], without=("outcome",))
    assert run("train", listed, "--start-from", "bundled") == 2
    assert "column diagnosis" in capsys.readouterr().err and not (tmp_path / "run").exists()
