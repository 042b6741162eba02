"""Reading files while ``benchkit score`` imports its modules changes neither results nor errors."""

import subprocess
import sys

import pytest
from perturb import perturb_conllu

import benchkit
from benchkit.corpus.files import prefetch_files, read_path
from benchkit.schema.read_options import ReadOptions


def test_command_writes_the_tables_of_the_api(tmp_path):
    gold, system = benchkit.fetch_corpus("starter:test")[0], tmp_path / "system.conllu"
    system.write_text(perturb_conllu(gold.read_text(encoding="utf-8"), 0, resplit=0.05), encoding="utf-8")
    script = (
        "import atexit, sys; atexit.register(lambda: print('Imported pandas:', 'pandas' in sys.modules)); "
        "from benchkit.cli import main, prefetch; prefetch._MIN_FILE_BYTES = 0; main()"
    )
    command = [sys.executable, "-c", script, "score", gold, system, "--out", tmp_path / "command"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Most frequent confusions" in output
    assert output.endswith("Imported pandas: False\n")
    benchkit.score(gold, system, out=tmp_path / "api")
    expected = {path.name: path.read_bytes() for path in (tmp_path / "api").glob("*.csv")}
    assert "scores.csv" in expected
    assert {path.name: path.read_bytes() for path in (tmp_path / "command").glob("*.csv")} == expected


def test_pyarrow_recognises_pandas_after_a_deferred_import():
    script = (
        "from benchkit.cli.pandas_import import prevent_implicit_pandas_import; prevent_implicit_pandas_import(); "
        "import pandas, pyarrow; print(pyarrow.array(pandas.Series([2.0, None, 1.0]).sort_values()).to_pylist())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1.0, 2.0, None]\n"


def test_prefetched_error_is_raised_once_and_only_for_the_default_options(tmp_path):
    path = tmp_path / "gold.tsv"
    path.write_text("Tür\tNN\nzu\tPTKVZ\n", encoding="cp1252")
    with prefetch_files([path]):
        assert read_path(path, ReadOptions("cp1252")).by_sentence() == [["Tür", "zu"]]
        with pytest.raises(benchkit.BenchkitError, match="line 1: byte FC"):
            read_path(path)
        path.write_text("Tor\tNN\nzu\tPTKVZ\n", encoding="utf-8")
        assert read_path(path).by_sentence() == [["Tor", "zu"]]
