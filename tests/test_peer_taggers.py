"""Tests of the CRFsuite and SoMeWeTa adapters: parity with the libraries, edge-case input and model files."""

import json
import random
from itertools import chain

import numpy as np
import pytest
from adapter_fixtures import EDGE_CASE_WORDS, assert_handles_edge_cases

import benchkit
from benchkit_plugins.adapters.crfsuite import CrfSuite, CrfSuiteOptions
from benchkit_plugins.adapters.nltk_taggers import Perceptron, TnT
from benchkit_plugins.adapters.someweta import SoMeWeTa

pytest.importorskip("pycrfsuite")
pytest.importorskip("someweta")
WORDS, TAGS = (benchkit.read_corpus("starter:train").by_sentence(name)[::10] for name in ("form", "xpos"))
TEST_SENTENCES = benchkit.read_corpus("starter:test").by_sentence()[::5]
parametrize_taggers = pytest.mark.parametrize("tool", [CrfSuite, SoMeWeTa])


def train_and_load(tool, model_directory, words=WORDS, tags=TAGS, **arguments):
    tool(model_directory, **arguments).train(words, tags)
    tagger = tool(model_directory, **arguments)
    tagger.load()
    return tagger


def extract_reference_features(words):
    """Return the features of ``words`` in the style of python-crfsuite's tutorial."""
    items = []
    for index, word in enumerate(words):
        lower = word.lower()
        item = [f"word={word}", f"lower={lower}"]
        item += [f"suffix{n}={lower[-n:]}" for n in (1, 2, 3, 4)] + [f"prefix{n}={lower[:n]}" for n in (1, 2, 3)]
        flags = {"bias": True, "capital": word[0].isupper(), "capitals": word.isupper()}
        flags |= {"digit": any(character.isdigit() for character in word), "hyphen": "-" in word}
        item += [flag for flag, is_set in flags.items() if is_set]
        for offset in (-2, -1, 1, 2):
            if 0 <= index + offset < len(words):
                item.append(f"word{offset}={words[index + offset].lower()}")
                if abs(offset) == 1:
                    item.append(f"end{offset}={words[index + offset].lower()[-3:]}")
            else:
                item.append(f"outside{offset}")
        items.append(item)
    return items


def test_crfsuite_tags_and_marginals_match_library(tmp_path):
    import pycrfsuite

    defaults = CrfSuiteOptions()
    trainer = pycrfsuite.Trainer("lbfgs", {"c1": defaults.c1, "c2": defaults.c2, "max_iterations": 100}, verbose=False)
    for words, tags in zip(WORDS, TAGS, strict=True):
        trainer.append(extract_reference_features(words), tags)
    trainer.train(str(tmp_path / "direct"))
    reference = pycrfsuite.Tagger()
    reference.open(str(tmp_path / "direct"))

    tagger = train_and_load(CrfSuite, tmp_path / "model")
    assert tagger.tag(TEST_SENTENCES) == [reference.tag(extract_reference_features(words)) for words in TEST_SENTENCES]
    for words, ranked in zip(TEST_SENTENCES, tagger.tag_nbest(TEST_SENTENCES, 3), strict=True):
        reference.set(extract_reference_features(words))
        for index, pairs in enumerate(ranked):
            marginals = {tag: reference.marginal(tag, index) for tag in reference.labels()}
            assert [value for _, value in pairs] == pytest.approx(sorted(marginals.values(), reverse=True)[:3])
            assert dict(pairs) == pytest.approx({tag: marginals[tag] for tag, _ in pairs})


def test_someweta_matches_library_with_same_seed(tmp_path):
    from someweta import ASPTagger

    reference = ASPTagger()
    random.seed(7)
    reference.train(list(chain(*WORDS)), list(chain(*TAGS)), list(map(len, WORDS)))
    expected = [[tag for _, tag in reference.tag_sentence(words)] for words in TEST_SENTENCES]
    assert train_and_load(SoMeWeTa, tmp_path, seed=7).tag(TEST_SENTENCES) == expected


@parametrize_taggers
def test_training_writes_one_deterministic_file(tool, tmp_path):
    for name in "ab":
        tool(tmp_path / name).train(WORDS[:10], TAGS[:10])
    [first], [second] = ((tmp_path / name).iterdir() for name in "ab")
    assert first.read_bytes() == second.read_bytes()


@parametrize_taggers
def test_special_characters_and_empty_sentences_round_trip(tool, tmp_path):
    words, tags = [["New York", "😀", "a:1"], [], ["groß"]] * 5, [["N E", "表", "$\0"], [], ["$"]] * 5
    assert train_and_load(tool, tmp_path, words, tags).tag(words) == tags


@pytest.mark.parametrize("tool", [CrfSuite, SoMeWeTa, TnT, Perceptron])
def test_training_and_tagging_handle_edge_case_input(tool, tmp_path):
    tagger = train_and_load(
        tool, tmp_path, [*WORDS[:10], [], EDGE_CASE_WORDS], [*TAGS[:10], [], ["XY"] * len(EDGE_CASE_WORDS)]
    )
    assert_handles_edge_cases(tagger, max_length=2000 if tool is SoMeWeTa else 10_000)  # SoMeWeTa is quadratic


@parametrize_taggers
def test_training_accepts_single_tag(tool, tmp_path):
    assert train_and_load(tool, tmp_path, [["a"]], [["X"]]).tag([["b", "a"]]) == [["X", "X"]]


def test_crfsuite_nbest_handles_empty_sentences(tmp_path):
    tagger = train_and_load(CrfSuite, tmp_path, [["a"]], [["X"]])
    assert tagger.tag_nbest([[], ["a"], []], 2) == [[], [[("X", 1.0)]], []]


@parametrize_taggers
def test_training_rejects_empty_data(tool, tmp_path):
    with pytest.raises(benchkit.BenchkitError, match="at least one tagged word"):
        tool(tmp_path).train([[]], [[]])


@parametrize_taggers
def test_corrupt_model_is_rejected(tool, tmp_path):
    tool(tmp_path).train(WORDS[:10], TAGS[:10])
    [path] = tmp_path.iterdir()
    model_bytes, middle = path.read_bytes(), path.stat().st_size // 2
    for content in (b"", model_bytes[:middle], model_bytes[:middle] + b"\xff" * 64 + model_bytes[middle + 64 :]):
        path.write_bytes(content)
        with pytest.raises(benchkit.BenchkitError, match=r"is damaged.*Train it again"):
            tool(tmp_path).load()
    np.savez(path, header=np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8))
    with pytest.raises(benchkit.BenchkitError, match="has format 99"):
        tool(tmp_path).load()


def test_crfsuite_rejects_truncated_model(tmp_path):
    CrfSuite(tmp_path).train(WORDS[:10], TAGS[:10])
    with np.load(tmp_path / "crfsuite.npz") as archive:
        arrays = dict(archive)
    np.savez(tmp_path / "crfsuite.npz", header=arrays["header"], model=arrays["model"][:200])
    with pytest.raises(benchkit.BenchkitError, match="is incomplete"):
        CrfSuite(tmp_path).load()
