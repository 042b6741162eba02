"""Tests that compare the UDPipe adapter with UDPipe's own pipeline, using tiny models."""

import conllu
import pytest
from adapter_fixtures import EDGE_CASE_WORDS, assert_handles_edge_cases, load_adapter
from samples import get_score_counts, train_and_load_tagger
from tiny_models import train_udpipe_model, write_treebank

import benchkit
from benchkit_plugins.adapters.udpipe import UDPipe, _get_model_file, _infer_upos

udpipe = pytest.importorskip("ufal.udpipe")
WORDS, TAGS = (benchkit.read_corpus("starter:train").by_sentence(name)[::15] for name in ("form", "xpos"))
TEST_SENTENCES = benchkit.read_corpus("starter:test").by_sentence()[::5]


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("udpipe") / "gold.conllu")


@pytest.fixture(scope="module")
def model(gold):
    return train_udpipe_model(gold, gold.with_suffix(".udpipe"))


def test_parser_accepts_upos_only_gold(gold, model, tmp_path):
    rows = [line.split("\t") for line in gold.read_text("utf-8").split("\n")]
    lines = ["\t".join([*row[:4], "_", *row[5:]] if len(row) > 1 else row) for row in rows]
    (tmp_path / "upos.conllu").write_text("\n".join(lines), "utf-8")
    run = benchkit.run(
        "udpipe", tmp_path / "upos.conllu", options={"udpipe": {"model": model}}, steps="parse", trials=1
    )
    assert get_score_counts(run, level="las") == (648, 648)


def run_udpipe(path, text, input_format="vertical", parser="none"):
    model = udpipe.Model.load(str(path))
    return conllu.parse(udpipe.Pipeline(model, input_format, "", parser, "conllu").process(text))


def format_vertical(sentences):
    return "".join("\n".join(words) + "\n\n" for words in sentences)


def test_trained_tagger_matches_library(tmp_path):
    sentences = udpipe.Sentences()
    for words, tags in zip(WORDS, TAGS, strict=True):
        sentence = udpipe.Sentence()
        for form, tag in zip(words, tags, strict=True):
            word = sentence.addWord(form)
            word.upostag, word.xpostag = _infer_upos(form) or tag, tag
        sentences.append(sentence)
    settings = ("none", "iterations=2;use_lemma=0;provide_lemma=0", "none")
    (tmp_path / "direct").write_bytes(
        udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *settings)
    )
    expected = [
        [word["xpos"] or "" for word in sentence]
        for sentence in run_udpipe(tmp_path / "direct", format_vertical(TEST_SENTENCES))
    ]
    assert train_and_load_tagger(UDPipe, tmp_path, WORDS, TAGS, iterations=2).tag(TEST_SENTENCES) == expected


def test_unknown_numbers_punctuation_and_symbols_are_tagged(tmp_path):
    tagger = train_and_load_tagger(UDPipe, tmp_path, [["a", "12", "😀", "!"]] * 3, [["NN", "CARD", "EMO", "$."]] * 3)
    assert tagger.tag([["a", "7,5", "🐈", "?!"]]) == [["NN", "CARD", "EMO", "$."]]


def test_training_handles_edge_case_words_and_tags(tmp_path):
    words, tags = [["a", "😀", "b"], [], ["groß"]] * 5, [["N E", "表", "$\0~"], [], ["%41"]] * 5
    tagger = train_and_load_tagger(
        UDPipe, tmp_path, [*words, EDGE_CASE_WORDS], [*tags, ["X"] * len(EDGE_CASE_WORDS)], iterations=2
    )
    assert tagger.tag(words) == tags
    assert_handles_edge_cases(tagger)


def test_model_file_matches_udpipe_pipeline(model):
    tool = load_adapter("udpipe", None, model=model)
    assert (tool.tagset, tool.levels) == ("stts-gsd", ("xpos", "upos", "lemma", "morph"))
    expected = run_udpipe(model, format_vertical(TEST_SENTENCES), parser="")
    actual = [[(word.xpos, word.upos, word.lemma) for word in words] for words in tool.tag(TEST_SENTENCES)]
    assert actual == [[(word["xpos"] or "", word["upos"], word["lemma"]) for word in words] for words in expected]
    predicted_tags = [[word["xpos"] or "_" for word in words] for words in expected]
    assert tool.parse(TEST_SENTENCES, predicted_tags) == [
        [(word["head"], word["deprel"]) for word in words] for words in expected
    ]


def test_segmenter_returns_surface_tokens(model):
    text = "Anna geht zum Haus. Heute kommt Otto!"
    assert [word["form"] for word in run_udpipe(model, text, "tokenize")[0]][2:5] == ["zum", "zu", "dem"]
    assert load_adapter("udpipe", None, model=model).segment([text]) == [
        [["Anna", "geht", "zum", "Haus", "."], ["Heute", "kommt", "Otto", "!"]]
    ]


def test_parser_reads_gold_tags_in_run(gold, model):
    run = benchkit.run("udpipe", gold, options={"udpipe": {"model": str(model)}}, trials=1)
    assert get_score_counts(run)[0] < get_score_counts(run)[1]
    assert get_score_counts(run, level="las") == (648, 648)
    assert "sha256:" in run.gold().systems[0].versions["plugin"]


def test_adapter_handles_edge_case_input(model):
    assert_handles_edge_cases(load_adapter("udpipe", None, model=model), max_length=2100)


def test_steps_depend_on_model_components(gold, tmp_path):
    tool = load_adapter("udpipe", None, model=train_udpipe_model(gold, tmp_path / "tagger", "none", "none"))
    assert [hasattr(tool, step) for step in ("segment", "tag", "parse")] == [False, True, False]


def test_invalid_model_is_rejected(model, tmp_path):
    (tmp_path / "cut").write_bytes(model.read_bytes()[:200])
    for name, message in (("cut", "is damaged"), ("absent", "There is no file")):
        with pytest.raises(benchkit.BenchkitError, match=message):
            load_adapter("udpipe", None, model=tmp_path / name)


def test_default_iterations_match_library(tmp_path):
    sentences = udpipe.Sentences()
    for words, tags in zip(WORDS[::4], TAGS[::4], strict=True):
        sentence = udpipe.Sentence()
        for form, tag in zip(words, tags, strict=True):
            word = sentence.addWord(form)
            word.upostag, word.xpostag = _infer_upos(form) or tag, tag
        sentences.append(sentence)
    settings = ("none", "use_lemma=0;provide_lemma=0", "none")
    expected = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *settings)
    tagger = train_and_load_tagger(UDPipe, tmp_path, WORDS[::4], TAGS[::4])
    with _get_model_file().open_archive(tagger.folder) as (_, arrays):
        assert arrays["model"].tobytes() == expected
    assert tagger.options.iterations == 20
    assert UDPipe.Options(model="any.udpipe").iterations is None
