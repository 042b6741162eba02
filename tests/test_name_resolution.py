"""Tests of tool references: set-ups, files, programs and functions."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from samples import GERMAN, OTHER_GERMAN, get_score_counts, make_word_tagger, run_cli, write_vertical

import benchkit
from benchkit.evaluation.selection import select_systems
from benchkit.plugin.name_resolution import resolve_pipeline_members, resolve_setups
from benchkit.schema.config import RunConfig

TRAINABLE_SOURCE = """
import benchkit

class Base(benchkit.TrainableTagger):
    def tag(self, sentences):
        return [[(self.folder / "tag").read_text()] * len(words) for words in sentences]

class Constant(Base):
    name = "constant"

    def train(self, sentences, tags):
        (self.folder / "tag").write_text("NN")
"""
SUBCLASS_SOURCE = '\nclass Second(Constant):\n    name = "second"\n'
SCRIPT = """
import pathlib, sys
pathlib.Path(__file__).with_name("ran").touch()
for line in sys.stdin:
    print(line.strip() and line.split()[0] + "\\t" + sys.argv[1])
"""
PROGRAM = f'command = [{json.dumps(sys.executable)}, "{{here}}/script.py", "NN"]\n'
NOUN_COUNTS, VERB_COUNTS = (6, 22), (3, 22)


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_vertical(tmp_path / "gold.tsv", GERMAN)
    write_vertical(tmp_path / "train.tsv", OTHER_GERMAN)
    write_file("script.py", SCRIPT)


def write_file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def run_plugins(plugins, **kwargs):
    result = benchkit.run(plugins, "gold.tsv", "train.tsv", trials=1, **kwargs)
    assert result.failed == []
    return result


def select_by_name(plugins, **options):
    return {system.name: system for system in select_systems(plugins, options, 0)[0]}


def is_model_cached(result, system):
    [note] = result.timing.query("system == @system and step == 'train'")["note"].fillna("")
    return "cached" in note


def test_setups_share_model_and_recorded_command_reproduces_them(tmp_path):
    write_file("benchkit.toml", '[setups.wide]\nplugin = "hmm"\nbeam = 1000\nmax-tags = 3\n')
    first = run_plugins("hmm,wide", options={"wide": {"max_tags": 5}})
    assert [(system.name, system.options["beam"]) for system in first.gold().systems] == [("hmm", 100), ("wide", 1000)]
    assert is_model_cached(first, "wide")
    Path("benchkit.toml").unlink()
    arguments = shlex.split(first.record.settings.command)
    assert arguments[3] == "hmm,wide=hmm"
    assert run_cli(*arguments[1:], "--out", "again", cwd=tmp_path).returncode == 0
    assert benchkit.open_run("again").gold().systems == first.gold().systems


def test_setup_options_are_isolated():
    systems = select_by_name(["hmm", "Narrow = hmm", {"wide": {"plugin": "hmm", "beam": 1000}}], hmm={"beam": 7})
    assert {name: system.options.beam for name, system in systems.items()} == {"hmm": 7, "narrow": 100, "wide": 1000}
    assert systems["wide"].tool.original_class is systems["hmm"].tool.tool_class


def test_list_option_round_trips_through_command_line():
    class Options(benchkit.Options):
        words: list[str] = []

    argument = shlex.split(RunConfig(gold=[], options={"made": {"words": ["a", "b c"]}}).command)[-1]
    system = select_by_name(make_word_tagger("made", str, Options=Options), made={"words": argument.partition("=")[2]})[
        "made"
    ]
    assert system.options.words == ["a", "b c"]


def test_functions_run_as_named_taggers():
    def nouns(words):
        return ["NN"] * len(words)

    verb = "VVFIN"
    universal = {"plugin": lambda words: ["NOUN" for _ in words], "tagset": "upos"}
    result = run_plugins([nouns, {"verbs": lambda words: [verb for _ in words], "universal": universal}])
    assert [get_score_counts(result, name) for name in ("nouns", "verbs")] == [NOUN_COUNTS, VERB_COUNTS]
    assert get_score_counts(result, "universal", variant="shared") == NOUN_COUNTS
    with pytest.raises(benchkit.BenchkitError, match="is for the language 'en'"):
        run_plugins(nouns, options={"nouns": {"language": "en"}})
    with benchkit.load_tagger(nouns) as loaded:
        assert loaded.tag([["a"], []]) == [["NN"], []]


def test_notebook_function_uses_current_globals():
    cells = """
import benchkit
TAG = "NN"
def mine(words):
    return [TAG for _ in words]
for TAG in ("NN", "VVFIN"):
    print(round(22 * benchkit.run(mine, "gold.tsv", trials=1).headline()["value"].iloc[0]))
"""
    assert subprocess.run([sys.executable, "-c", cells], capture_output=True, text=True).stdout.split() == ["6", "3"]


def test_file_edit_invalidates_cached_model():
    write_file("My Tools/spacy.py", TRAINABLE_SOURCE.replace('"NN"', '"NN"   '))
    assert get_score_counts(run_plugins("My Tools/spacy.py")) == NOUN_COUNTS
    assert is_model_cached(run_plugins(Path("My Tools/spacy.py")), "constant")
    original_stat = Path("My Tools/spacy.py").stat()
    write_file("My Tools/spacy.py", TRAINABLE_SOURCE.replace('"NN"', '"VVFIN"'))
    os.utime("My Tools/spacy.py", ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert Path("My Tools/spacy.py").stat().st_size == original_stat.st_size
    assert get_score_counts(run_plugins("My Tools/spacy.py")) == VERB_COUNTS


def test_same_named_files_import_own_sibling_modules():
    for directory, tag in (("old", "NN"), ("new", "VVFIN")):
        write_file(
            f"{directory}/tool.py",
            "from sibling import TAG\n" + TRAINABLE_SOURCE.replace('"NN"', "TAG") + "    version = TAG\n",
        )
        write_file(f"{directory}/sibling.py", f"TAG = {tag!r}")
    result = run_plugins("old=old/tool.py,new=new/tool.py")
    assert [get_score_counts(result, name) for name in ("old", "new")] == [NOUN_COUNTS, VERB_COUNTS]
    assert {system.name: system.versions["plugin"] for system in result.gold().systems} == {"old": "NN", "new": "VVFIN"}


def test_file_reference_selects_defined_or_registered_tools():
    write_file("two.py", "\ufeff" + (TRAINABLE_SOURCE + SUBCLASS_SOURCE).replace("\n", "\r\n"))
    write_file(
        "a,b.py",
        TRAINABLE_SOURCE
        + SUBCLASS_SOURCE
        + "@benchkit.hookimpl\ndef register_tools(register):\n    register(Second)\n",
    )
    assert list(select_by_name("two.py")) == ["constant", "second"]
    assert list(select_by_name("two.py:second")) == ["second"]
    assert list(select_by_name("baseline,a,b.py")) == ["baseline", "second"]


def test_pipeline_accepts_files_programs_and_setups():
    write_file("Nouns.toml", PROGRAM)
    write_file(
        "Spaces.py",
        "import benchkit\nclass Spaces(benchkit.Segmenter):\n    name = 'spaces'\n"
        "    def segment(self, texts):\n        return [[text.split()] for text in texts]\n",
    )
    result = benchkit.run("none", pipeline="Spaces.py+mine=Nouns.toml", trials=1)
    assert result.failed == []
    assert "--plugins none,Spaces.py,mine=Nouns.toml" in result.record.settings.command
    assert "--pipeline spaces+mine" in result.record.settings.command
    assert get_score_counts(result, "spaces+mine")[0] > 0


def test_duplicate_file_references_are_deduplicated():
    write_file("nouns.toml", PROGRAM)
    write_file("verbs.py", "def tag(words):\n    return ['VVFIN'] * len(words)")
    setups, _ = resolve_pipeline_members(
        resolve_setups("nouns.toml,./nouns.toml,verbs.py"), ["somajo+nouns.toml,somajo+./verbs.py"]
    )
    assert [system.name for system in select_systems(setups, {}, 0)[0]] == ["nouns", "somajo", "verbs"]


def test_subclass_of_installed_tool_must_override_name():
    write_file("mine.py", "import benchkit\nclass Mine(benchkit.find_tool('baseline')):\n    pass")
    with pytest.raises(benchkit.BenchkitError, match="Mine must override name"):
        resolve_setups("mine.py")


def test_project_paths_are_relative_to_project_file():
    write_file("there/tool.py", TRAINABLE_SOURCE)
    write_file("there/script.py", SCRIPT)
    write_file("there/words.txt", "")
    write_file(
        "there/benchkit.toml",
        f'[programs.nouns]\n{PROGRAM}[setups.file]\nplugin = "tool.py"\n[setups.again]\nplugin = "nouns"\n'
        '[setups.em]\nplugin = "hmm-em"\nlexicon = "words.txt"\n',
    )
    systems = select_by_name("there/benchkit.toml")
    assert list(systems) == ["again", "em", "file", "nouns"]
    assert systems["em"].options.lexicon == Path("there/words.txt")
    result = run_plugins("there/benchkit.toml:again")
    assert get_score_counts(result, "again") == NOUN_COUNTS
    assert result.record.settings.plugins == ["again=there/benchkit.toml:nouns"]
    assert Path("there/ran").exists()


def test_project_file_executes_only_selected_entries(tmp_path):
    write_file("tool.py", "open('ran', 'w').close()\n" + TRAINABLE_SOURCE)
    write_file(
        "benchkit.toml", f'[programs.nouns]\n{PROGRAM}[programs.hmm]\n{PROGRAM}[setups.file]\nplugin = "tool.py"\n'
    )
    systems, skipped = select_systems("all", {}, 0)
    assert {system.name: system.tool.tool_class for system in systems}["hmm"] is benchkit.find_tool("hmm")
    assert "--plugins all,nouns" in skipped["nouns"].message
    assert "file, nouns" in run_cli("plugins", "list", cwd=tmp_path).stdout
    with pytest.raises(benchkit.BenchkitError, match="both an installed plugin and an entry"):
        run_plugins("hmm")
    assert not Path("ran").exists()
    assert get_score_counts(run_plugins("nouns")) == NOUN_COUNTS


def test_sibling_egg_info_is_ignored():
    write_file(
        "tool.py", TRAINABLE_SOURCE + "@benchkit.hookimpl\ndef register_tools(register):\n    register(Constant)\n"
    )
    write_file("tool.egg-info/PKG-INFO", "Name: tool\nVersion: 1\n")
    write_file("tool.egg-info/entry_points.txt", "[benchkit]\nconstant = tool\n")
    assert "constant" in select_by_name("all,tool.py")


def test_file_plugin_model_requires_explicit_plugin():
    write_file("tool.py", TRAINABLE_SOURCE)
    assert benchkit.train("mine=tool.py", "train.tsv", out="model").plugin == "constant"
    with benchkit.load_tagger("model", plugin="tool.py") as loaded:
        assert loaded.tag([["a"]]) == [["NN"]]
    assert get_score_counts(run_plugins("saved=model,tool.py"), "saved") == NOUN_COUNTS
    with pytest.raises(benchkit.BenchkitError, match="pass that file too: to --plugin"):
        benchkit.load_tagger("model")

    write_file("other.py", "open('ran', 'w').close()\n" + TRAINABLE_SOURCE)
    write_file("benchkit.toml", '[setups.constant]\nplugin = "other.py"\n')
    manifest = Path("model/benchkit-model.json")
    for reference in ("constant", "other.py"):
        write_file(manifest, json.dumps(json.loads(manifest.read_text()) | {"plugin": reference}))
        with pytest.raises(benchkit.BenchkitError, match="There is no plugin"):
            benchkit.load_tagger("model")
    assert not Path("ran").exists()


def test_saved_model_cannot_set_command_arguments():
    options = '[train]\ncommand = [PYTHON, "-c", "pass"]\n[options]\ntag = "NN"\n'
    write_file("tool.toml", PROGRAM.replace("NN", "{tag}") + options.replace("PYTHON", json.dumps(sys.executable)))
    benchkit.train("tool.toml", "train.tsv", out="model", options={"tag": "NE"})
    with pytest.raises(benchkit.BenchkitError, match=r"pass the value explicitly: --option model\.tag=VALUE"):
        benchkit.load_tagger("model", plugin="tool.toml")
    with benchkit.load_tagger("model", plugin="tool.toml", options={"tag": "NE"}) as loaded:
        assert loaded.tag([["a"]]) == [["NE"]]


@pytest.mark.parametrize(
    ("reference", "content", "message"),
    [
        ("a=hmm,a=svm", "", "Two tools are called 'a'"),
        ("all=hmm", "", "cannot be called 'all'"),
        ({"My Tagger": "hmm"}, "", "cannot be called 'My Tagger'"),
        ({"wide": {"beam": 3}}, "", "requires the key 'plugin'"),
        ({"wide": {"plugin": "hmm", "baem": 3}}, "", "In the set-up wide: hmm has no option 'baem'"),
        ([lambda words: 1, lambda words: 2], "", "Two tools are called 'function'"),
        (3, "", "a function, not 3"),
        ("absent.py", "", "absent.py cannot be read"),
        ("tool.py", "\n1 / 0", "tool.py, line 2: import failed: ZeroDivisionError"),
        ("tool.py", "import sys; sys.exit(0)", "import failed: SystemExit"),
        ("tool.py", "def tag(:", "SyntaxError"),
        ("tool.py", "", "has no subclass"),
        ("tool.py", TRAINABLE_SOURCE.replace("def train", "def learn"), "Constant lacks the method train"),
        ("a=tool.py", TRAINABLE_SOURCE + SUBCLASS_SOURCE, "as in tool.py:constant"),
        ("wide", "[setups.wide]\nbeam = 3", r"\[setups.wide\] needs a line"),
        ("wide", "[setup.wide]", "there is no such key"),
        ("wide", "[setups.wide]\nplugin = 'wide'", r"\[setups.wide\]: There is no plugin 'wide'"),
        ("wide", "[setups.wide]\nplugin = 'benchkit.toml'", "cannot refer to a benchkit.toml"),
        ("wdie", "[setups.wide]\nplugin = 'hmm'", "Did you mean 'wide'"),
    ],
)
def test_invalid_tool_selection_is_rejected(reference, content, message):
    write_file("benchkit.toml" if content.startswith("[") else "tool.py", content)
    with pytest.raises(benchkit.BenchkitError, match=message):
        select_by_name(reference)
