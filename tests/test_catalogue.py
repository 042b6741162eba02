"""The catalogue entries match their corpora, and the starter corpus matches its README."""

import re
import tomllib
from collections import Counter

import pytest

import benchkit
from benchkit.corpus import download
from benchkit.corpus.catalogue import ALL, get_catalogue, load_mixes, match_sentences, read_checksums
from benchkit.corpus.sources import resolve_corpus_name
from benchkit.settings import DATA_DIRECTORY

PARTS = [(name, part) for name, entry in get_catalogue().items() for part in entry.words if name != "klexikon"]


@pytest.mark.parametrize(("name", "part"), PARTS)
def test_word_count_and_registers_match_entry(request, name, part):
    entry = get_catalogue()[name]
    if entry.repository:
        request.getfixturevalue("mirror")
    corpus = benchkit.read_corpus(f"{name}:{part}")
    assert corpus.n_words == entry.words[part]
    assert set(corpus.sentences["register"].to_pylist()) == set(entry.registers)


def test_klexikon_article_is_tokenised_losslessly(mirror, monkeypatch):
    files = read_checksums("klexikon")
    assert len(files) == 274
    shortest = min(files, key=lambda path: (mirror / get_catalogue()["klexikon"].repository / path).stat().st_size)
    monkeypatch.setattr(download, "read_checksums", lambda *_: {shortest: files[shortest]})
    corpus = benchkit.read_corpus("klexikon")
    assert set(corpus.sentences["register"].to_pylist()) == {"wikipedia"}
    for text, forms in zip(corpus.metadata("text").to_pylist(), corpus.by_sentence(), strict=True):
        assert "".join(text.split()) == "".join("".join(forms).split())


@pytest.mark.parametrize("name", get_catalogue())
def test_entry_is_pinned_and_has_checksums(name):
    entry = get_catalogue()[name]
    assert entry.repository is None or re.fullmatch(r"[\w.-]+/[\w.-]+/[0-9a-f]{40}", entry.repository)
    assert set(entry.words) == set(entry.parts or [ALL])
    for part in entry.words:
        digests = read_checksums(name, part).values()
        assert digests
        assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in digests)
    assert entry.train is None or entry.train in load_mixes() or resolve_corpus_name(entry.train, ALL).part == "train"


def test_corpus_names_are_resolved_or_rejected(tmp_path, monkeypatch):
    assert [resolve_corpus_name(name, "test").name for name in ("ewt", "ewt:dev", "pcc")] == [
        "ewt:test",
        "ewt:dev",
        "pcc",
    ]
    with pytest.raises(benchkit.BenchkitError, match=r"has no part 'tets'. Did you mean 'test'"):
        resolve_corpus_name("ewt:tets", "test")
    with pytest.raises(benchkit.BenchkitError, match="has no corpus 'etw'"):
        benchkit.fetch_corpus("etw")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ewt").mkdir()
    with pytest.raises(
        benchkit.BenchkitError, match="both a corpus in the catalogue and an existing file or directory"
    ):
        resolve_corpus_name("ewt", "test")


@pytest.fixture(scope="module")
def starter():
    return benchkit.read_corpus("starter")


def test_starter_size_and_registers(starter):
    assert starter.n_words >= 8000
    assert set(starter.sentences["register"].to_pylist()) == {
        *("news", "encyclopaedia", "forum"),
        *("chat", "tweets", "historical"),
    }


def test_starter_has_stts_tags_and_lemmas_everywhere(starter):
    tagsets = tomllib.loads((DATA_DIRECTORY / "tagsets.toml").read_text(encoding="utf-8"))["tagset"]
    (stts,) = (tagset["tags"] for tagset in tagsets if tagset["name"] == "stts")
    assert set(starter.column("xpos").to_pylist()) <= set(stts)
    assert starter.column("lemma").null_count == 0


def test_starter_text_agrees_with_its_forms(starter):
    sentences = zip(
        starter.metadata("text").to_pylist(), starter.by_sentence(), starter.by_sentence("misc"), strict=True
    )
    for text, forms, miscs in sentences:
        spaces = ["" if "SpaceAfter=No" in (misc or "") else " " for misc in miscs]
        assert "".join(form + space for form, space in zip(forms, spaces, strict=True)).rstrip() == text


def test_no_starter_sentence_occurs_twice_or_in_both_parts(starter):
    assert [text for text, count in Counter(starter.sentence_texts().to_pylist()).items() if count > 1] == []
    train, test = (match_sentences(starter, selector) for selector in get_catalogue()["starter"].parts.values())
    assert (train != test).all()
