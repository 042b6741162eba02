"""The examples in docs/experiments.md work as they are written."""

import shlex

import pytest
from samples import run_cli
from test_docs import read_code_blocks

import benchkit

PAGE = "docs/experiments.md"
FIRST_EXAMPLE, SWEEP, CURVE, SELF_TRAINING = read_code_blocks(PAGE, "toml")


def test_first_example_runs_from_cli(tmp_path):
    (tmp_path / "experiment.toml").write_text(FIRST_EXAMPLE, encoding="utf-8")
    experiment_process, errors_process = (
        run_cli(*shlex.split(line)[1:], cwd=tmp_path) for line in read_code_blocks(PAGE, "sh")[0].splitlines()
    )
    assert (experiment_process.returncode, errors_process.returncode) == (0, 0), (
        experiment_process.stderr + errors_process.stderr
    )
    assert "Held" in experiment_process.stdout
    assert "hmm@mixed" in errors_process.stdout


@pytest.mark.parametrize(("example", "table"), [(SWEEP, "sweeps"), (CURVE, "curves"), (SELF_TRAINING, "rounds")])
def test_method_example_fills_its_table(tmp_path, example, table):
    (tmp_path / "experiment.toml").write_text(example, encoding="utf-8")
    (tmp_path / "tweets.txt").write_text("Das ist nicht gut.\nIch bin in der Stadt.\n", encoding="utf-8")
    results = benchkit.experiment(tmp_path / "experiment.toml")
    assert not results.failed
    assert getattr(results, table)["mean"].nunique() > 1


def test_python_example_prints_register_slice(capsys):
    exec(read_code_blocks(PAGE, "python")[0], {})
    assert "register=chat" in capsys.readouterr().out
