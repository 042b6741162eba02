"""Validation, conflicts and error isolation in the hook registry, and the interface for plugin formats."""

import itertools
import sys
from importlib.metadata import EntryPoint

import pytest

import benchkit
from benchkit.corpus.catalogue import CATALOGUE_HOOK
from benchkit.corpus.formats.registry import CORPUS_FORMAT_HOOK
from benchkit.corpus.formats.vertical import VerticalFormat
from benchkit.hooks import registry as hook_registry
from benchkit.hooks.discovery import EXTENSION_GROUP, TOOL_GROUP
from benchkit.labels.rules import RULE_SET_HOOK, TAGSET_HOOK
from benchkit.plugin.registry import TOOL_HOOK

FORMAT_SOURCE = """
import benchkit

class Binary(benchkit.CorpusFormat):
    name, title, suffixes = "binary", "binary words", (".bin",)

    def detect(self, file):
        return file.head_bytes.startswith(b"\\xff\\0")

    def read(self, file):
        return file.build_corpus([[{"form": form} for form in file.read_bytes()[2:].decode().split()]])

@benchkit.hookimpl
def register_corpus_formats(register):
    register(Binary())
"""
RESOURCE_SOURCE = """
import benchkit

@benchkit.hookimpl
def register_resources(register):
    register({directory!r})
"""
_module_numbers = itertools.count()


@pytest.fixture
def load_plugins(monkeypatch):
    """Return a function that builds a hook's registry from module sources, and makes it the active one."""

    def load_sources(hook, group=EXTENSION_GROUP, **sources):
        entry_points = [EntryPoint(name, f"hook_plugin_{next(_module_numbers)}", group) for name in sources]
        for entry_point in entry_points:
            module = type(sys)(entry_point.module)
            exec(sources[entry_point.name], vars(module))
            monkeypatch.setitem(sys.modules, entry_point.module, module)
        registry = hook_registry.build_registry(hook, entry_points)
        monkeypatch.setitem(hook_registry._registry_cache, hook, registry)
        return registry

    return load_sources


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("register_corpus_formats", "register_corpus_format", "unknown hook 'register_corpus_format'"),
        ("@benchkit.hookimpl", "", "registers no format"),
        ("Binary())", "Binary)", "expected an instance of benchkit.CorpusFormat"),
        ("def detect", "def detects", "abstract method 'detect'"),
        ('(".bin",)', '".bin"', "suffixes must be a lower-case tuple"),
        ('"binary"', '"My Format"', "needs a name"),
        ('"binary"', '"vertical"', "the format 'vertical' is built in"),
    ],
)
def test_invalid_format_plugin_does_not_affect_other_formats(load_plugins, old, new, expected):
    registry = load_plugins(CORPUS_FORMAT_HOOK, invalid=FORMAT_SOURCE.replace(old, new), valid=FORMAT_SOURCE)
    assert list(registry.errors) == ["invalid"]
    assert expected in registry.errors["invalid"]
    assert registry.get_item("binary").title == "binary words"
    assert isinstance(registry.get_item("vertical"), VerticalFormat)


def test_conflicting_name_is_unavailable(load_plugins):
    registry = load_plugins(CORPUS_FORMAT_HOOK, first=FORMAT_SOURCE, second=FORMAT_SOURCE)
    with pytest.raises(benchkit.BenchkitError, match=r"both hook_plugin_\d+ and hook_plugin_\d+ use this name"):
        registry.get_item("binary")


def test_extension_hook_in_the_tool_group_is_an_error(load_plugins):
    registry = load_plugins(TOOL_HOOK, TOOL_GROUP, misplaced=FORMAT_SOURCE)
    assert "requires an entry point in the group 'benchkit.extensions'" in registry.errors["misplaced"]


def test_binary_format_is_detected_and_its_exception_is_a_message(load_plugins, tmp_path):
    load_plugins(CORPUS_FORMAT_HOOK, binary=FORMAT_SOURCE)
    (path := tmp_path / "words.bin").write_bytes(b"\xff\0Hunde bellen")
    assert benchkit.read_corpus(path).by_sentence() == [["Hunde", "bellen"]]
    path.write_bytes(b"\xff\0\xff")
    with pytest.raises(benchkit.BenchkitError, match=r"words\.bin: the format 'binary' raised UnicodeDecodeError"):
        benchkit.read_corpus(path)


def test_raising_detector_does_not_block_builtin_formats(load_plugins, tmp_path):
    load_plugins(CORPUS_FORMAT_HOOK, raising=FORMAT_SOURCE.replace("file.head_bytes", "file.absent"))
    (path := tmp_path / "words.tsv").write_text("Hunde\tNN\nbellen\tVVFIN\n")
    assert benchkit.read_corpus(path).by_sentence("xpos") == [["NN", "VVFIN"]]


def test_format_name_overrides_detection(tmp_path):
    (path := tmp_path / "text.txt").write_text("Hunde/NN bellen/VVFIN ./$.\n")
    assert benchkit.read_corpus(path).by_sentence() == [["Hunde", "bellen", "."]]
    assert benchkit.read_corpus(path, format="tokenised").by_sentence() == [["Hunde/NN", "bellen/VVFIN", "./$."]]
    with pytest.raises(benchkit.BenchkitError, match=r"no format 'tokenized'\. Did you mean 'tokenised'"):
        benchkit.read_corpus(path, format="tokenized")


def test_write_corpus_selects_a_writable_format(tmp_path):
    corpus = benchkit.read_corpus("starter:test")
    benchkit.write_corpus(corpus, tmp_path / "copy.conllu")
    assert benchkit.read_corpus(tmp_path / "copy.conllu").by_sentence("xpos") == corpus.by_sentence("xpos")
    with pytest.raises(benchkit.BenchkitError, match="'xlsx' is read-only"):
        benchkit.write_corpus(corpus, tmp_path / "copy.conllu", format="xlsx")
    with pytest.raises(benchkit.BenchkitError, match="No writable format has the suffix"):
        benchkit.write_corpus(corpus, tmp_path / "copy.csv")


def test_build_corpus_keeps_metadata_and_drops_empty_sentences():
    sentences = [[{"form": "Ba\u0308r", "head": 0, "xpos": "_"}], [], [{"form": "_", "line": 9}]]
    corpus = benchkit.CorpusFile("a.x", iter(())).build_corpus(sentences, [{}, {}, {"register": "chat"}])
    assert corpus.by_sentence() == [["B\u00e4r"], ["_"]]
    assert (corpus.by_sentence("head"), corpus.by_sentence("line")) == ([["0"], [None]], [[1], [9]])
    assert not corpus.has("xpos")
    assert corpus.sentences["register"].to_pylist() == ["a", "chat"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [({"xpos": "NN"}, "line 1: 'form' must be"), ({"form": "a\tb"}, "without tabs"), ({"pos": "NN"}, "key 'pos'")],
)
def test_build_corpus_rejects_an_invalid_word(word, expected):
    with pytest.raises(benchkit.BenchkitError, match=expected):
        benchkit.CorpusFile("a.x", iter(())).build_corpus([[word]])


@pytest.mark.parametrize(
    ("hook", "file", "content", "expected"),
    [
        (TAGSET_HOOK, "tagsets.toml", '[[tagset]]\nname = "stts"', "the tagset 'stts' is built in"),
        (TAGSET_HOOK, "tagsets.toml", '[[tagset]]\nname = "own"\nlike = "sts"', "there is no tagset 'sts'"),
        (TAGSET_HOOK, "tagsets.toml", "[[tagset", "not valid TOML"),
        (TAGSET_HOOK, "other.toml", "", "has none of tagsets.toml, rules, catalogue"),
        (RULE_SET_HOOK, "rules/default.toml", "", "the rule set 'default' is built in"),
        (CATALOGUE_HOOK, "catalogue/own.toml", "", "requires the checksum file own.sha256"),
    ],
)
def test_invalid_resource_leaves_the_builtin_ones(load_plugins, tmp_path, hook, file, content, expected):
    (path := tmp_path / "data" / file).parent.mkdir(parents=True)
    path.write_text(content)
    registry = load_plugins(hook, invalid=RESOURCE_SOURCE.format(directory=str(tmp_path / "data")))
    assert expected in registry.errors["invalid"]
    assert registry.items == hook_registry.build_registry(hook, []).items
