"""The vector file readers against files that gensim 4.4.0 wrote, and skip-gram against a NumPy reference."""

import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pytest

import benchkit
from benchkit_plugins.taggers.neural import fasttext_file
from benchkit_plugins.taggers.neural.skip_gram import train_skip_gram
from benchkit_plugins.taggers.neural.skip_gram_kernel import DIMENSION_COUNT, NEGATIVE_COUNT, SENTENCE_END, train_pairs
from benchkit_plugins.taggers.neural.vector_files import read_vector_file

FIXTURES = Path(__file__).parent / "word-vectors"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))
NAMES = ["word2vec.vec", "word2vec.txt.gz", "word2vec.vec.bz2", "word2vec.bin", "word2vec.bin.gz", "fasttext.bin"]


def assert_expected_vectors(path, max_word_count=100):
    words, vectors = read_vector_file(path, max_word_count)
    assert words == list(EXPECTED)[:max_word_count]
    np.testing.assert_allclose(vectors, [EXPECTED[word] for word in words], atol=1e-7)


@pytest.mark.parametrize("max_word_count", [3, 100])
@pytest.mark.parametrize("name", NAMES)
def test_files_from_gensim_read_to_the_same_vectors(name, max_word_count):
    assert_expected_vectors(FIXTURES / name, max_word_count)


@pytest.mark.parametrize(("suffix", "compress"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_compressed_fasttext_model_is_read_in_blocks(tmp_path, monkeypatch, suffix, compress):
    monkeypatch.setattr(fasttext_file, "_BLOCK_BYTES", 100)
    path = tmp_path / f"model.bin{suffix}"
    path.write_bytes(compress((FIXTURES / "fasttext.bin").read_bytes()))
    assert_expected_vectors(path)


def test_binary_entries_may_end_with_a_newline(tmp_path):
    entries = [word.encode() + b" " + np.array(vector, "<f4").tobytes() + b"\n" for word, vector in EXPECTED.items()]
    (tmp_path / "v.bin").write_bytes(b"%d 6\n" % len(entries) + b"".join(entries))
    assert_expected_vectors(tmp_path / "v.bin")


@pytest.mark.parametrize("name", NAMES)
def test_truncated_files_are_rejected(tmp_path, name):
    content = (FIXTURES / name).read_bytes()
    for byte_count in range(0, len(content) // 2, 7):
        (tmp_path / name).write_bytes(content[:byte_count])
        with pytest.raises(benchkit.BenchkitError, match="cannot be read"):
            read_vector_file(tmp_path / name, 100)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.vec", b"2 2\na 1 2\nb 1\n", "line 3: expected a word and 2 space-separated values, found 1"),
        ("v.vec", b"1 2\na 1,5 2\n", "line 2: could not convert"),
        ("v.vec", b"1 2\na 1 2\nb 1 2\n", "more data follows"),
        ("v.vec", b"0 2\n", "two positive integers"),
        ("v.vec.gz", b"1 2\na 1 2\n", "Not a gzipped file"),
        ("v.bin", b"1 2\na 0.12345 0.12345\n", "more data follows"),
        ("v.bin", fasttext_file.MAGIC + bytes(32) + b"\3" + bytes(55), "supervised"),
    ],
)
def test_invalid_files_are_rejected(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(benchkit.BenchkitError, match=message):
        read_vector_file(tmp_path / name, 100)


def test_kernel_follows_the_gradient_of_the_negative_sampling_loss():
    rng = np.random.default_rng(0)
    inputs, outputs = rng.normal(0, 0.4, (2, 9, DIMENSION_COUNT)).astype(np.float32)
    tokens = np.array([0, 1, 2, SENTENCE_END, 3, SENTENCE_END], np.int32)
    noise_words = [4, 5, 6, 7, 8]
    expected_inputs, expected_outputs = inputs.copy(), outputs.copy()
    for word, context in [(1, 0), (0, 1), (2, 1), (1, 2)]:
        targets, source = [context, *noise_words], expected_inputs[word].copy()
        errors = 0.1 * (np.eye(NEGATIVE_COUNT + 1)[0] - 1 / (1 + np.exp(-expected_outputs[targets] @ source)))
        expected_inputs[word] += errors @ expected_outputs[targets]
        expected_outputs[targets] += np.outer(errors, source)
    train_pairs(tokens, np.tile(np.array(noise_words, np.int32), (len(tokens), 2, 1)), (0.1, 0.1), inputs, outputs)
    np.testing.assert_allclose([inputs, outputs], [expected_inputs, expected_outputs], atol=5e-4)


def test_skip_gram_keeps_the_most_frequent_words_and_depends_on_the_seed():
    sentences = [["The", "cat"], ["the", "dog"], ["THE", "cat", "dog"], ["cat", "the", "once"], []]
    words, vectors = train_skip_gram(lambda: iter(sentences), 100, 0)
    assert words == ["the", "cat", "dog"]
    assert train_skip_gram(lambda: sentences, 2, 0)[0] == ["the", "cat"]
    assert np.array_equal(vectors, train_skip_gram(lambda: sentences, 100, 0)[1])
    assert not np.array_equal(vectors, train_skip_gram(lambda: sentences, 100, 1)[1])


def test_skip_gram_rejects_text_without_repeated_words():
    with pytest.raises(benchkit.BenchkitError, match="no word occurs twice"):
        train_skip_gram(lambda: [["a", "b"]], 100, 0)
