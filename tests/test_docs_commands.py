"""The commands in the README and the docs run page by page, with small substitutes for the corpora and tools."""

import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import benchkit
from benchkit.cli import app

ROOT = Path(__file__).parents[1]
SUBSTITUTIONS = {
    **dict.fromkeys(("all", "all,transformer"), "baseline"),
    **dict.fromkeys(("empirist", "ewt", "german-mix", "dta-gold"), "starter"),
    "konvens2019": "my-dev.conllu",
    "pcc": "my-corpus.conllu",
    "potts": "posts.txt",
    "century": "register",
    "author": "register",
    "RUN": "runs/stored",
}
PARSE_ONLY_PATTERN = re.compile(
    r"--recorded|builtin|neural|--plugins transformer|tag transformer|spacy|stanza|udpipe|treetagger|my-tagger"
    r"|^review |reviewed\.conllu"
)
"""Commands that need a download, an installation, long training or the files of a review. Other tests run them."""
PAGES_TESTED_SEPARATELY = {"experiments.md", "programs.md", "tutorial-plugin.md"}
"""Pages whose commands need the files of their examples. The tests of each page's subject run them."""


def extract_commands(page):
    text = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|\| )benchkit ([^>\n]*)", text)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if extract_commands(page)]


def invoke_cli(*arguments, stdin=None):
    result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, (arguments, result.output)


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """A directory with the input files, models and run that the docs assume to exist."""
    directory, test = tmp_path_factory.mktemp("files"), benchkit.read_corpus("starter:test")
    halves = [test.select(range(start, test.n_sentences, 2)) for start in (0, 1)]
    for name, corpus in zip(("my-dev", "my-test", "my-corpus", "gold", "first"), [*halves, *[test] * 3], strict=True):
        benchkit.write_conllu(corpus, directory / f"{name}.conllu")
    nouns = "".join("".join(f"{word}\tNN\n" for word in words) + "\n" for words in test.by_sentence())
    texts = dict.fromkeys(("output.tsv", "second.tsv"), nouns) | {"my-pairs.tsv": "vnd\tund\nseyn\tsein\n"}
    texts |= dict.fromkeys(("posts.txt", "my-tweets.txt"), "Die Katze schläft schon wieder. Wo bist du?\n")
    for name, text in texts.items():
        (directory / name).write_text(text, encoding="utf-8")
    for model, plugin in (("my-model", "hmm"), ("my-hmm", "hmm"), ("my-svm", "svm")):
        benchkit.train(plugin, "starter", out=directory / model)
    benchkit.run("baseline,hmm", trials=1, out=directory / "runs" / "stored")
    return directory


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_options_exist(page):
    for arguments in extract_commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        declared_flags = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in arguments if word.startswith("--")} <= declared_flags


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in PAGES_TESTED_SEPARATELY], ids=lambda page: page.name
)
def test_documented_commands_succeed(page, example_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_directory, tmp_path / "work"))
    rules = ROOT / "gold" / ("patterns.toml" if page.name == "improving.md" else "rules/nn-ne.toml")
    shutil.copy(rules, "mine.toml")
    for arguments in extract_commands(page):
        if PARSE_ONLY_PATTERN.search(" ".join(arguments)):
            continue
        arguments = [SUBSTITUTIONS.get(word, word) for word in arguments]
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else None
        if arguments[0] == "train":
            shutil.rmtree(out, ignore_errors=True)
        for run in (word for word in arguments if word.startswith("runs/") and word != out and not Path(word).exists()):
            shutil.copytree("runs/stored", run)
        invoke_cli(*arguments, *["--trials", "1"] * (arguments[0] == "run"), stdin=Path("my-dev.conllu").read_bytes())


def test_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "commands.py"))
    assert script["PAGE_PATH"].read_text(encoding="utf-8") == script["render_reference"](), (
        "run python docs/commands.py"
    )


def test_shell_completes_commands_and_options():
    def get_completions(command_line):
        environment = {
            "_BENCHKIT_COMPLETE": "complete_bash",
            "COMP_WORDS": command_line,
            "COMP_CWORD": str(command_line.count(" ")),
        }
        return CliRunner().invoke(app, env=environment, prog_name="benchkit").output.split()

    assert (get_completions("benchkit exp"), get_completions("benchkit run --ens")) == (["experiment"], ["--ensemble"])


def test_guides_name_every_public_function():
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("scripting.md", "plugins.md"))
    function_names = [name for name in benchkit.__all__ if inspect.isfunction(getattr(benchkit, name))]
    assert [name for name in function_names if not re.search(rf"\b{name}\b", text)] == []
