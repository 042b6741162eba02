"""Tests of TOML-described programs: formats, output validation, processes, invalid descriptions and docs examples."""

import json
import os
import pickle
import re
import sys
from pathlib import Path

import cloudpickle
import psutil
import pytest
from samples import GERMAN, get_score_counts, train_and_load_tagger, write_vertical

import benchkit
from benchkit import BenchkitError, Word
from benchkit.execution.cache_keys import collect_versions
from benchkit.execution.system_spec import SystemSpec
from benchkit.plugin.external.loader import build_program_tool
from benchkit.plugin.tool_options import configure_tool
from benchkit.plugin.tool_spec import ToolSpec

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stubs are scripts")

EDGE_CASE_WORDS = [
    "a b",
    "a\xa0b",
    "a\tb",
    "a\nb",
    "a\r",
    " ",
    "",
    "<utt>",
    "<s>",
    "_",
    "a_b",
    "/",
    "#",
    "\0",
    "\ud800",
    "😀",
    "\x85",
]
VERTICAL_TAGGER = "for line in sys.stdin:\n    w = line.strip('\\n'); print(w and w + '\\tT' + str(len(w)), flush=True)"
HORIZONTAL_TAGGER = "for line in sys.stdin:\n    print(*(f'{w}_T{len(w)}' for w in line.split()), flush=True)"
EXAMPLES = re.findall(
    r"```toml\n(.*?)```", (Path(__file__).parents[1] / "docs/programs.md").read_text("utf-8"), re.DOTALL
)


def write_script(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable} -SXutf8\nimport sys\n{source}\n", encoding="utf-8")
    path.chmod(0o755)
    return path


@pytest.fixture
def program(tmp_path):
    """A function that builds and loads a tool from a Python script and the keys of its description."""
    tools = []

    def load_program(source, step=None, arguments=(), **keys):
        write_script(tmp_path / "program", source)
        call = {"command": ["./program", *arguments], **keys}
        tools.append(build_program_tool("mine", {step: call} if step else call, tmp_path, "mine.toml")(tmp_path))
        tools[-1].load()
        return tools[-1]

    yield load_program
    for tool in tools:
        tool.close()


def build_print_source(text):
    return f"sys.stdin.read(); sys.stdout.write({text!r})"


@pytest.mark.parametrize("keep_running", [False, True])
@pytest.mark.parametrize(("source", "layout"), [(VERTICAL_TAGGER, "vertical"), (HORIZONTAL_TAGGER, "horizontal")])
def test_program_returns_one_prediction_per_word(program, source, layout, keep_running):
    tool = program(source, input=layout, output=layout, keep_running=keep_running)
    for word in EDGE_CASE_WORDS:
        [[first, middle, last]] = tool.tag([["ab", word, "abcd"]])
        assert (first, middle[0], last) == ("T2", "T", "T4")
    assert tool.tag([]) == []
    assert tool.tag([[], ["ä"], []]) == [[], ["T1"], []]
    assert tool.tag([["x" * 40] * 10_000] * 2) == [["T40"] * 10_000] * 2  # exceeds both pipe buffers


def test_input_is_escaped_truncated_and_chunked(program, tmp_path):
    layout = {"sentence_end": "<utt>", "forbidden": "|", "reserved": "%.*", "longest_word": 9, "longest_sentence": 3}
    source = "data = sys.stdin.buffer.read(); open('sent', 'wb').write(data); print('X\\n' * 3 + '\\nX\\nX\\nX')"
    tool = program(source, input=layout, output={"columns": ["xpos"]}, encoding="latin-1")
    assert tool.tag([["ä„", "<utt>", "a|b", "%", "a b", "x" * 10]]) == [["X"] * 6]
    assert (
        tmp_path / "sent"
    ).read_bytes() == b"\xe4&#8222;\n&#60;utt>\na&#124;b\n<utt>\n&#37;\na_b\nxxxxxxxxx\n<utt>\n"


@pytest.mark.parametrize(
    ("stdout", "message"),
    [
        ("a\tX\nc\tX\n", "expected the word 'b'"),
        ("ab\tX\nc\tX\n", "expected the word 'a'"),
        ("b\tX\nc\tX\na\tX\n", "expected the word 'a'"),
        ("a\tX\nb\tX\n", "2 predictions for 3 words"),
        ("a\tX\nb\tX\nc\tX\nd\tX\n", "4 predictions for 3 words"),
        ("Loading\na\tX\nb\tX\nc\tX\n", "printed 'Loading'; expected the columns form, xpos"),
        ("", "0 predictions for 3 words"),
    ],
)
def test_misaligned_output_is_rejected(program, stdout, message):
    with pytest.raises(BenchkitError, match=message):
        program(build_print_source(stdout)).tag([["a", "b"], ["c"]])


def test_sentence_lengths_are_validated_without_form_column(program):
    with pytest.raises(BenchkitError, match="1 predictions for the 2 words of sentence 1"):
        program(build_print_source("X\n\nX\nX\n"), output={"columns": ["xpos"]}).tag([["a", "b"], ["c"]])


def test_parser_tolerates_bom_and_crlf_and_rejects_wrong_encoding(program):
    assert program(build_print_source("\ufeffa \tX \t0.5\r\nb\t\r\n\r\n\r\nc\tZ")).tag([["a", "b"], ["c"]]) == [
        ["X", None],
        ["Z"],
    ]
    with pytest.raises(BenchkitError, match="is not utf-8"):
        program("sys.stdout.buffer.write(b'\\xe4\\tX')").tag([["ä"]])


def test_session_skips_empty_and_ignored_lines(program):
    source = "for line in sys.stdin:\n    print('% hi\\n', flush=True)\n"
    source += "    import time; time.sleep(.02); print(line.strip() + '_X', flush=True)"
    tool = program(source, input="horizontal", output={"format": "horizontal", "ignore": "%.*"}, keep_running=True)
    assert [tool.tag([["a"], ["b"]]), tool.tag([["c"]])] == [[["X"], ["X"]], [["X"]]]


def test_conllu_output_restores_lemma_of_substituted_word(program):
    stdout = "# text\n1-2\tim\t_\t_\t_\t_\t_\t_\t_\t_\n1\tin\n2\tdem\n"
    stdout += "3\ta_b\ta_b\tNOUN\tNN\tCase=Dat\t0\troot\t_\t_\n3.1\tx\n"
    tool = program(build_print_source(stdout), input="conllu", output="conllu")
    assert tool.levels == ("xpos", "upos", "lemma", "morph")
    assert tool.tag([["im", "a b"]]) == [[Word("_", "_", "_", "_"), Word("NN", "NOUN", "a b", "Case=Dat")]]


def test_chunk_heads_are_converted_to_sentence_positions(program):
    tool = program(
        build_print_source("a\t2\tx\nb\t0\troot\n\nc\t0\troot\nd\t1\ty\n"), "parse", input={"longest_sentence": 2}
    )
    assert tool.parse([list("abcd")], [list("TTTT")]) == [[(2, "x"), (0, "root"), (0, "root"), (3, "y")]]
    with pytest.raises(BenchkitError, match="sentence 1"):
        program(build_print_source("a\t0\troot\n\nb\t0\troot\n"), "parse").parse([["a", "b"]], [["T", "T"]])


@pytest.mark.parametrize("keep_running", [False, True])
def test_segmenter_returns_sentences_per_text(program, keep_running):
    source = "for line in sys.stdin:\n    print(line.replace('.', ' .\\n'), flush=True)"
    tool = program(source, "segment", output="horizontal", keep_running=keep_running)
    texts = ["Ja. Nein_ danke", "", "Benchkitboundary"]
    assert tool.segment(texts) == [[["Ja", "."], ["Nein_", "danke"]], [], [["Benchkitboundary"]]]
    assert (tool.segment([]), tool.segment(["So"])) == ([], [[["So"]]])


def test_segmenter_output_without_boundary_is_rejected(program):
    with pytest.raises(BenchkitError, match="has that word 0 times"):
        program(build_print_source("a\nb\n"), "segment").segment(["a", "b"])


@pytest.mark.parametrize("keep_running", [False, True])
@pytest.mark.parametrize(
    ("source", "message"), [("sys.exit(3)", "exit status 3"), ("import os; os.kill(os.getpid(), 9)", "signal 9")]
)
def test_program_failure_reports_exit_status(program, capfd, source, message, keep_running):
    with pytest.raises(BenchkitError, match=message):
        program(f"print('no model', file=sys.stderr); {source}", keep_running=keep_running).tag([["a"] * 100_000])
    assert "no model" in capfd.readouterr().err


def test_buffering_program_is_terminated_after_timeout(program):
    initial_children = psutil.Process().children(recursive=True)
    with pytest.raises(BenchkitError, match="remove keep_running"):
        program(build_print_source(""), keep_running=True, patience=0.2).tag([["a"]])
    assert psutil.Process().children(recursive=True) == initial_children


def test_stages_exchange_files_without_shell_expansion(tmp_path):
    write_script(
        tmp_path / "first",
        "open(sys.argv[2], 'w').write(open(sys.argv[1]).read().strip() + '\\t' + sys.argv[3]); print('noise')",
    )
    stages = [["./first", "{input}", "{output}", "{tag}{{x}}"], ["cat"], ["cat", "{stage1}"]]
    tool = build_program_tool("mine", {"command": stages, "options": {"tag": "X"}}, tmp_path, "mine.toml")
    assert tool(tmp_path, tool.Options(tag="$(id);*{seed}")).tag([["a"]]) == [["$(id);*{seed}{x}"]]


def test_only_a_program_without_keep_running_starts_on_each_call(program):
    tools = [program(VERTICAL_TAGGER, keep_running=keep_running) for keep_running in (False, True)]
    assert [tool.starts_process_per_call("tag") for tool in tools] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the key command is missing"),
        ("comand = 'x'", "comand: there is no such key"),
        ("command = 'a | b'", "runs without a shell"),
        ("command = 'a 2>/dev/null'", "runs without a shell"),
        ("command = 'LANG=C a'", "set variables as in environment"),
        ("command = ['a', 1]", "expected a list of strings"),
        ("command = []", "expected a list of strings"),
        ("command = 'a {modle}'\noptions.model = 1", "Did you mean 'model'"),
        ("command = 'a {stage1}'", "unknown placeholder {stage1}"),
        ("command = 'a'\noptions.seed = 1", "'seed' is reserved"),
        ("command = 'a'\nencoding = 'utf-16'", "not an ASCII-compatible encoding"),
        ("command = 'a'\noutput.ignore = '('", "not a valid regular expression"),
        ("command = 'a'\noutput.columns = ['form']", "xpos or upos"),
        ("command = 'a'\nlevels = ['xpos', 'lemma']", "not among the columns"),
        ("command = 'a {input}'\nkeep_running = true", "standard input and output"),
        ("command = 'a'\nlanguage = 'German'", "a code such as 'de'"),
        ("command = 'a'\ntagset = 'stts'\ntrain.command = 'b'", "remove the key tagset"),
        ("parse = {command = 'a', output.columns = ['form']}", "requires the column head"),
        ("extends = 'mine.toml'", "extends itself"),
        ("extends = 'treetager'", "Did you mean 'treetagger'"),
        ("extends = 'baseline'", "not a command-line program"),
    ],
)
def test_invalid_description_is_rejected(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(BenchkitError, match=f"mine.toml.*{re.escape(message)}"):
        benchkit.read_program(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("./tag.sh", b"#!/bin/sh\r\ncat\r\n", "Windows line endings"),
        ("./tag.sh", b"cat\n", "without a shebang"),
        ("./tag.sh", b"#!/moved/venv/bin/python\n", "shebang #!/moved/venv/bin/python does not exist"),
        ("tag.sh", b"", "write ./tag.sh"),
        ("sh ./tag.sh", b"", "quote each argument separately"),
    ],
)
def test_start_failure_reports_cause(tmp_path, command, content, message):
    write_script(tmp_path / "tag.sh", "").write_bytes(content)
    with pytest.raises(BenchkitError, match=message):
        configure_tool(build_program_tool("mine", {"command": [command]}, tmp_path, ""), {})[0](tmp_path).tag([["a"]])


def test_unused_option_is_rejected(tmp_path):
    tool = build_program_tool("mine", {"command": "cat", "options": {"beam": 3}}, tmp_path, "")
    assert configure_tool(tool, {})[1].beam == 3
    with pytest.raises(BenchkitError, match="has no effect"):
        configure_tool(tool, {"beam": 5})


@pytest.mark.parametrize(
    ("stdout", "output", "levels"),
    [
        ("a\tNOUN", "vertical", ("upos",)),
        ("a\tNOUN\t_", {"columns": ["form", "xpos", "lemma"]}, ("upos", "lemma")),
        ("1\ta\t_\tNOUN\tNN\t_\t_\t_\t_\t_", "conllu", ("upos", "lemma", "morph")),
    ],
)
def test_the_tagset_upos_is_scored_as_upos(program, stdout, output, levels):
    tool = program(f"print({stdout!r})", tagset="upos", output=output)
    assert (tool.levels, tool.tag([["a"]])[0][0].upos) == (levels, "NOUN")


def test_training_reads_the_options_in_its_command_and_environment(tmp_path):
    keys = {"command": "cat {beam}", "train": {"command": "cat {passes}"}, "environment": {"SIZE": "{size}"}}
    tool = build_program_tool("mine", keys | {"options": {"beam": 1, "passes": 1, "size": 1}}, tmp_path, "")
    assert tool.unread_in_training == tool.tagging_options == ("beam",)


def test_edit_of_imported_module_invalidates_cached_model(tmp_path):
    write_script(
        tmp_path / "tag", "t = open(sys.argv[1]).read()\nfor w in sys.stdin: print(w.strip() and f'{w[:-1]}\\t{t}')"
    )
    write_script(tmp_path / "learn", "from code_of_mine.inner import TAG\nopen(sys.argv[1], 'w').write(TAG)")
    keys = {"command": "./tag {model_folder}/model", "train": {"command": "./learn {model_folder}/model"}}
    tool, gold = (
        build_program_tool("mine", keys, tmp_path, ""),
        write_vertical(tmp_path / "gold.tsv", ["Anna/NE Maus/NE"]),
    )
    train, counts = write_vertical(tmp_path / "train.tsv", GERMAN), []
    for tag in ("VVFIN", "NE"):
        write_script(tmp_path / "code_of_mine/inner.py", f"TAG = {tag!r}")
        counts.append(get_score_counts(benchkit.run(tool, gold, train, trials=1)))
    assert counts == [(0, 2), (2, 2)]


def test_description_with_bom_and_crlf_loads_and_pickles(tmp_path):
    (tmp_path / "My Tagger.toml").write_bytes(b"\xef\xbb\xbfcommand = 'a \"b c\"' \r\noptions.n = 1\r\n")
    tool = pickle.loads(cloudpickle.dumps(benchkit.read_program(tmp_path / "My Tagger.toml")))
    assert (tool.name, tool.program_description.command, tool.Options(n="2").n) == ("my-tagger", (("a", "b c"),), 2)


def load_docs_example(tmp_path, index):
    (tmp_path / "my-tagger.toml").write_text(EXAMPLES[index])
    return benchkit.read_program(tmp_path / "my-tagger.toml")


def test_minimal_docs_example_runs(tmp_path):
    assert "tag.sh" in load_docs_example(tmp_path, 0).requires[0].describe_missing()
    write_script(tmp_path / "tag.sh", "for line in sys.stdin: print(line.strip() and line.strip() + '\\tNN')")
    run = benchkit.run(load_docs_example(tmp_path, 0), write_vertical(tmp_path / "gold.tsv", GERMAN), trials=1)
    assert get_score_counts(run, "my-tagger") == (6, 22)
    assert "start-up" in run.timing.set_index("step")["note"]["tag"]


def test_docs_example_extends_preset(tmp_path):
    tool = load_docs_example(tmp_path, 1)
    assert (tool.language, tool.only_when_named, tool.tag_nbest) == ("fr", None, benchkit.Tagger.tag_nbest)
    assert tool.Options().home == tmp_path / "tree-tagger"
    assert "cis.uni-muenchen.de" in tool.requires[0].describe_missing()


TRAINABLE_SCRIPT = """
import json
if sys.argv[1] == "train":
    json.dump(dict(line.split() for line in open(sys.argv[2]) if line.strip()) | {"passes": sys.argv[4]}, open(sys.argv[3], "w"))
else:
    model = json.load(open(sys.argv[2]))
    for word in map(str.strip, sys.stdin):
        print(word and f"{word}\\t{model.get(word, 'XY')}", flush=True)
"""  # noqa: E501


def test_trainable_docs_example_trains_and_tags(tmp_path):
    (tmp_path / "venv/bin").mkdir(parents=True)
    (tmp_path / "venv/bin/python").symlink_to(sys.executable)
    write_script(tmp_path / "tagger.py", TRAINABLE_SCRIPT)
    tool = load_docs_example(tmp_path, 2)
    words, tags = [["a", "b", "c"]], [["N E", "TAG0", "\ud800"]]
    tagger = train_and_load_tagger(tool, tmp_path / "model", words, tags, passes=20)
    assert tagger.tag([*words, ["passes"]]) == [*tags, ["20"]]
    tagger.close()
    assert not (tmp_path / "model/train.txt").exists()

    gold = write_vertical(tmp_path / "gold.tsv", ["Anna/NE läuft/VVFIN weg/PTKVZ"])
    assert get_score_counts(benchkit.run(tool, gold, write_vertical(tmp_path / "train.tsv", GERMAN), trials=1)) == (
        2,
        3,
    )

    def compute_cache_key():
        tool_class = benchkit.read_program(tmp_path / "my-tagger.toml")
        return json.dumps(collect_versions(SystemSpec(ToolSpec.from_class(tool_class), tool_class.Options(), 0)))

    keys = [compute_cache_key(), compute_cache_key()]
    write_script(tmp_path / "tagger.py", TRAINABLE_SCRIPT + "\n")
    keys.append(compute_cache_key())
    (tmp_path / "my-tagger.toml").write_text(EXAMPLES[2].replace('"tag"', '"go"'))
    assert len({*keys, compute_cache_key()}) == 3


def test_container_docs_example_runs_elsewhere(tmp_path, monkeypatch):
    source = "assert sys.argv[1:] == 'run -i --rm my-tagger-image tagger --tokenised'.split()\n"
    source += HORIZONTAL_TAGGER.replace("_", "/")
    monkeypatch.setenv("PATH", str(write_script(tmp_path / "bin/docker", source).parent), prepend=os.pathsep)
    tool = load_docs_example(tmp_path, 3)(tmp_path)
    assert [requirement.name for requirement in tool.requires] == ["docker"]
    assert tool.tag([["1/2"]]) == [["T3"]]
    assert tool.runs_elsewhere
    assert "only the wall time" in tool.timing_note
