"""benchmarks/entry_points.py covers every command, and its synthetic corpora and process meter are correct."""

import ast
import inspect
import sys
from annotationlib import Format
from importlib import import_module
from pathlib import Path

import pytest
import typer.main

import benchkit
from benchkit.cli import app

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
entry_points, process_meter, synthetic_corpora = map(
    import_module, ("entry_points", "process_meter", "synthetic_corpora")
)


def walk_commands(group, path=()):
    for name, command in group.commands.items():
        yield from walk_commands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


COMMANDS = dict(walk_commands(typer.main.get_command(app)))


def test_every_command_has_an_entry_point():
    assert set(entry_points.ENTRY_POINTS) == {"-".join(path) for path in COMMANDS}


@pytest.mark.parametrize("path", COMMANDS, ids="-".join)
def test_entry_point_matches_command_and_function_signatures(path):
    entry_point, values = entry_points.ENTRY_POINTS["-".join(path)], {"tagger": "hmm", "out": "out"}
    words = entry_point.command.format(**values).split()
    assert tuple(words[: len(path)]) == path
    COMMANDS[path].make_context(path[-1], words[len(path) :])

    call = ast.parse(entry_point.function.format(**values), mode="eval").body
    signature = inspect.signature(getattr(benchkit, call.func.id), annotation_format=Format.STRING)
    signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


def test_only_selected_entry_points_and_shapes_are_timed():
    assert list(
        entry_points.generate_cases(entry_points.parse_arguments(["tag", "help", "--shapes", "long", "files"]))
    ) == [
        ("tag", "long", "command"),
        ("tag", "long", "function"),
        ("tag", "files", "command"),
    ]
    assert "repeated-run" not in entry_points.parse_arguments([]).names


def test_corpora_match_their_shapes(tmp_path):
    gold = {}
    for name, shape in synthetic_corpora.SHAPES.items():
        synthetic_corpora.write_corpora(tmp_path / name, shape, 5000, 0)
        gold[name] = benchkit.read_corpus(tmp_path / name / "gold")
    assert {corpus.n_words for corpus in gold.values()} == {5000}
    assert len(gold["500-tags"].column("xpos").unique()) > 450
    assert len(gold["files"].sentences["register"].unique()) == 10
    assert set(gold["long"].lengths) == {500}
    assert all("ა" <= letter <= "ჰ" for letter in "".join(gold["georgian"].column("form").to_pylist()))


def test_corpora_are_determined_by_the_seed(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        synthetic_corpora.write_corpora(tmp_path / name, synthetic_corpora.SHAPES["plain"], 200, seed)
    first, repeated, other = ((tmp_path / name / "b/text0.conllu").read_bytes() for name in ("first", "again", "other"))
    assert first == repeated != other


def test_measurement_includes_grandchild_processes(tmp_path):
    code = (
        "import time; held = b'x' * 100_000_000\nwhile time.process_time() < 0.5: pass\nprint('done'); time.sleep(0.5)"
    )
    command = [sys.executable, "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {code!r}])"]
    measurement = process_meter.measure_command(command, tmp_path, cache_directory=None, timeout_s=60)
    assert not measurement.error
    assert measurement.cpu_s >= 0.45
    assert measurement.peak_mb > 100


@pytest.mark.parametrize(
    ("code", "timeout_s", "expected_error"),
    [("import time; time.sleep(60)", 0.1, "killed: timeout"), ("raise SystemExit('no')", 60, "exit 1: no")],
)
def test_timeout_and_exit_status_are_reported_as_errors(tmp_path, code, timeout_s, expected_error):
    assert (
        process_meter.measure_command(
            [sys.executable, "-c", code], tmp_path, cache_directory=None, timeout_s=timeout_s
        ).error
        == expected_error
    )


def test_entry_point_is_timed_at_both_sizes(tmp_path, capsys):
    options = entry_points.parse_arguments(
        ["data-stats", "--shapes", "georgian", "--ways", "command", "--words", "100"]
    )
    assert entry_points.time_entry_points(tmp_path, options)
    title, _, _header, _rule, row, *_ = capsys.readouterr().out.splitlines()
    cells = [cell.strip() for cell in row.strip("|").split("|")]
    small, large = map(float, cells[3].split("/"))
    assert title == "On 100 / 1,000 words"
    assert cells[:3] == ["data-stats", "georgian", "command"]
    assert float(cells[-1]) == pytest.approx(large / small, abs=0.1)
