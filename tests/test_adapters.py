"""Tests that compare the segmenter, lemmatiser and HanTa adapters with direct library calls."""

import re
import subprocess
import sys
from itertools import chain

import pytest
from adapter_fixtures import assert_handles_edge_cases, load_adapter

import benchkit
from benchkit_plugins.adapters.input_limits import parse_in_chunks, predict_in_chunks, segment_in_chunks

STARTER = benchkit.read_corpus("starter:test")
WORDS, TAGS = STARTER.by_sentence()[::5], STARTER.by_sentence("xpos")[::5]
TEXT = " ".join(STARTER.metadata("text").to_pylist()[::3])


@pytest.mark.parametrize(
    "name",
    ["somajo", "syntok", "nltk-punkt", "hanta", "hanta-en", "germalemma", "simplemma", "germalemma-hanta"],
)
def test_adapter_handles_edge_case_input(name, tmp_path):
    assert_handles_edge_cases(load_adapter(name, tmp_path))


def test_somajo_matches_library(tmp_path):
    from somajo import SoMaJo

    expected = [[token.text for token in sentence] for sentence in SoMaJo("de_CMC").tokenize_text([TEXT])]
    assert load_adapter("somajo", tmp_path).segment([TEXT]) == [expected]


def test_syntok_preserves_hyphens(tmp_path):
    tool = load_adapter("syntok", tmp_path)
    from syntok import segmenter

    expected = [[token.value for token in sentence] for part in segmenter.analyze(TEXT) for sentence in part]

    def remove_hyphens(sentences):
        return [[token for token in sentence if token not in "-_"] for sentence in sentences]

    assert remove_hyphens(tool.segment([TEXT])[0]) == remove_hyphens(expected)
    assert tool.segment(["I don't e-mail.\n\nx_y"]) == [[["I", "do", "n't", "e", "-", "mail", "."], ["x", "_", "y"]]]


@pytest.fixture
def nltk_data(tmp_path, monkeypatch):
    """An empty directory that is NLTK's only data path."""
    import nltk.data

    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    return tmp_path


def test_punkt_trains_on_starter_corpus_without_nltk_data(nltk_data):
    from nltk.tokenize import PunktSentenceTokenizer, word_tokenize

    tool = load_adapter("nltk-punkt", nltk_data)
    reference = PunktSentenceTokenizer(" ".join(benchkit.read_corpus("starter:train").metadata("text").to_pylist()))
    expected = [word_tokenize(sentence, preserve_line=True) for sentence in reference.tokenize(TEXT)]
    assert tool.segment([TEXT]) == [[[re.sub("``|''", '"', token) for token in tokens] for tokens in expected]]
    assert "trained without labels on starter:train" in type(tool).__doc__
    assert tool.segment(['Er sagt "ja".']) == [[["Er", "sagt", '"', "ja", '"', "."]]]


def test_punkt_uses_installed_nltk_data(nltk_data):
    directory = nltk_data / "tokenizers" / "punkt_tab" / "english"
    directory.mkdir(parents=True)
    for name in ("collocations.tab", "sent_starters.txt", "ortho_context.tab"):
        (directory / name).touch()
    (directory / "abbrev_types.txt").write_text("zorp")
    tool = load_adapter("nltk-punkt", nltk_data, "en")
    assert (tool.language, "punkt_tab" in tool.trained_on) == (("en",), True)
    assert tool.segment(["A zorp. B blip. C"]) == [[["A", "zorp.", "B", "blip", "."], ["C"]]]


def test_punkt_trains_on_input_text_only_with_option(nltk_data):
    text = "Es sind zb. hier viele Wörter gewesen. " * 30
    (nltk_data / "own.txt").write_text(text, encoding="utf-8-sig")
    settings = ({}, {"own_text": True}, {"text": nltk_data / "own.txt"})
    assert [len(load_adapter("nltk-punkt", nltk_data, **options).segment([text])[0]) for options in settings] == [
        60,
        30,
        30,
    ]


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot be read"), (b" \n", "no raw text"), (b"gro\xdf", "not in UTF-8")]
)
def test_punkt_rejects_invalid_training_text(tmp_path, content, message):
    if content:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(benchkit.BenchkitError, match=message):
        load_adapter("nltk-punkt", tmp_path, text=tmp_path / "a.txt")


def test_english_hanta_tags_and_lemmatises_converted_penn_tags(tmp_path):
    tool = load_adapter("hanta-en", tmp_path, "en")
    from HanTa.HanoverTagger import HanoverTagger

    words = [["She", "saw", "the", "saw", "and", "was", "leaving", "."]]
    assert tool.tag(words) == [HanoverTagger("morphmodel_en.pgz").tag_sent(words[0], taglevel=0)]
    tags = benchkit.convert_tags(words, [["PRP", "VBD", "DT", "NN", "CC", "VBD", "VBG", "."]], "penn", tool.tagset)
    assert tags == [["PNP", "VVD", "AT0", "NN1", "CJC", "VBD", "VVG", "PUN"]]
    assert tool.lemmatize(words, tags) == [["she", "see", "the", "saw", "and", "be", "leave", "."]]


def run_germalemma():
    lemmatizer = pytest.importorskip("germalemma").GermaLemma()

    def find_lemma(word, tag):
        try:
            return lemmatizer.find_lemma(word, tag)
        except ValueError:
            return None

    return [list(map(find_lemma, *sentence, strict=True)) for sentence in zip(WORDS, TAGS, strict=True)]


def test_germalemma_matches_library(tmp_path):
    assert load_adapter("germalemma", tmp_path).lemmatize(WORDS, TAGS) == run_germalemma()


def test_simplemma_matches_library(tmp_path):
    tool = load_adapter("simplemma", tmp_path)
    import simplemma

    assert tool.lemmatize(WORDS, TAGS) == [[simplemma.lemmatize(word, "de") for word in words] for words in WORDS]
    assert {"de", "en"} < set(tool.language)


def test_chain_falls_back_on_missing_lemma(tmp_path):
    preset = load_adapter("germalemma-hanta", tmp_path)
    from HanTa.HanoverTagger import HanoverTagger

    hanta = HanoverTagger("morphmodel_ger.pgz")
    hanta_tags = {"PAV": "PROAV", "PIDAT": "PIAT"}
    triples = zip(chain(*WORDS), chain(*TAGS), chain(*run_germalemma()), strict=True)
    expected = [lemma or hanta.analyze(word, hanta_tags.get(tag, tag))[0] for word, tag, lemma in triples]
    for tool in (preset, load_adapter("lemma-chain", tmp_path, members="GermaLemma + hanta")):
        assert list(chain(*tool.lemmatize(WORDS, TAGS))) == expected


def test_chain_converts_tags_for_each_member(tmp_path, monkeypatch):
    def make_echo_lemmatizer(name, tagset, word):
        def lemmatize(self, sentences, tags):
            pairs = zip(sentences, tags, strict=True)
            return [[tag if form == word else form for form, tag in zip(*pair, strict=True)] for pair in pairs]

        return type("Echo", (benchkit.Lemmatizer,), {"name": name, "tagset": tagset, "lemmatize": lemmatize})

    tools = {
        "u": make_echo_lemmatizer("u", "upos", "a"),
        "s": make_echo_lemmatizer("s", "stts", "b"),
        "h": make_echo_lemmatizer("h", "stts-hanta", "c"),
    }
    tools["lemma-chain"] = benchkit.find_tool("lemma-chain")
    monkeypatch.setattr(benchkit, "find_tool", tools.get, raising=False)
    inputs = [list("abcd")], [["VVFIN"] * 4]
    tool = load_adapter("lemma-chain", tmp_path, members="u,s,h", retry_unchanged=True)
    assert (tool.tagset, tool.lemmatize(*inputs)) == ("stts", [["VERB", "VVFIN", "VV(FIN)", "d"]])
    assert load_adapter("lemma-chain", tmp_path, members="u,s,h").lemmatize(*inputs) == [["VERB", "b", "c", "d"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": "hanta+hmm"}, "not a pretrained lemmatiser"),
        ({"members": "hanta+hantta"}, "no plugin 'hantta'"),
        ({"members": "hanta+hanta-en"}, "no language in common"),
        ({"members": "hanta+hanta", "settings": {"hanta": {"x": 1}}}, r"at hanta\.x"),
        ({"members": "hanta+hanta", "settings": {"other": {}}}, "'other', which is not in members"),
    ],
)
def test_chain_rejects_invalid_options(tmp_path, options, message):
    pytest.importorskip("HanTa")
    with pytest.raises(benchkit.BenchkitError, match=message):
        load_adapter("lemma-chain", tmp_path, **options)


def test_convert_tags_maps_tags_and_validates_arguments():
    converted = benchkit.convert_tags([["is", "\ud800"], [], ["runs"]], [["VBZ", "_"], [], ["VBZ"]], "penn", "upos")
    assert converted == [["AUX", "_"], [], ["VERB"]]
    for arguments, message in [(([], [], "upos", "stts"), "No rules"), (([["a"]], [[]], "stts", "upos"), "one tag")]:
        with pytest.raises(benchkit.BenchkitError, match=message):
            benchkit.convert_tags(*arguments)


def test_parse_in_chunks_offsets_heads():
    def attach_to_previous_word(sentences):
        return [[(index, word) for index, word in enumerate(sentence)] for sentence in sentences]

    heads = [
        [head for head, _ in arcs]
        for arcs in parse_in_chunks(attach_to_previous_word, 3, [list("abcdefg"), [], ["h", "i"]])
    ]
    assert heads == [[0, 1, 2, 0, 4, 5, 0], [], [0, 1]]
    with pytest.raises(benchkit.BenchkitError, match="added or dropped"):
        predict_in_chunks(lambda sentences: [sentence[1:] for sentence in sentences], 3, [["a", "b"]])


def test_segment_in_chunks_splits_after_full_stop():
    long_result, blank_result, short_result = segment_in_chunks(
        lambda texts: [[[text]] for text in texts], ["Ein Satz. " * 25_000, " ", "a"]
    )
    assert (len(long_result), blank_result, short_result) == (3, [], [["a"]])
    assert "".join(chain(*long_result)) == "Ein Satz. " * 25_000
    assert all(text.strip().endswith(".") for [text] in long_result)


def test_germalemma_does_not_import_wordnet():
    pytest.importorskip("germalemma")
    code = (
        "import sys; sys.modules['nltk'] = None; import benchkit_plugins.adapters.lemmatizers as l; "
        "t = l.GermaLemma(None); "
        "t.load(); print(t.lemmatize([['quoxelte']], [['VVFIN']]), [m for m in sys.modules if 'wordnet' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[['quoxeln']] []"
