"""Seeded property tests of the CoNLL scanner, compiled and interpreted, and of reading UTF-8 without decoding."""

import math
import random
import subprocess
import sys
from collections.abc import Callable

import conllu
import pytest

import benchkit
from benchkit.corpus.readers.conllu import parse_conllu, parse_conllu_bytes
from benchkit.corpus.readers.lines import decode_pieces
from benchkit.corpus.readers.utf8 import iter_utf8_pieces
from benchkit.errors import BenchkitError
from benchkit.kernels import loader

FIELDS = ("form", "lemma", "xpos", "deprel")
VALUES = ["a", "à", "#", "1-2", "__", "word of eight", "12345678", "\U0001f600", "Donaudampfschifffahrt"]
INSERTIONS = [" ", "\xa0", "\t", "\n", "\n\n", "_", "#", "\ufeff", "-", ".", "0", "12_", "9" * 11, "\f", ""]


def generate_text(generator: random.Random, sentence_count: int) -> str:
    lines = []
    for sentence_index in range(sentence_count):
        lines.append(f"# sent_id = {sentence_index}")
        length = generator.randint(1, 12)
        for word_id in range(1, length + 1):
            if word_id % 2 and word_id < length and generator.random() < 0.2:
                lines.append(f"{word_id}-{word_id + 1}\tzum" + "\t_" * 8)
            form, lemma, xpos, deprel = generator.choices(VALUES, k=4)
            lemma = generator.choice([lemma, "_"])
            lines.append("\t".join([str(word_id), form, lemma, "NOUN", xpos, "_", "0", deprel, "_", "_"]))
            if generator.random() < 0.05:
                lines.append(f"{word_id}.1\tnode" + "\t_" * 8)
        lines.append("")
    return "\n".join(lines) + "\n"


def get_result_or_error(function: Callable[[], object]) -> object:
    try:
        return function()
    except BenchkitError as error:
        return str(error)


def select_mode(monkeypatch: pytest.MonkeyPatch, *, is_interpreted: bool) -> None:
    for name in ("_LOAD_SECONDS", "_COMPILE_SECONDS"):
        monkeypatch.setattr(loader, name, math.inf if is_interpreted else 0)


@pytest.mark.parametrize(("is_interpreted", "sentence_count"), [(True, 60), (False, 1500)])
def test_many_blocks_equal_the_conllu_package(monkeypatch, is_interpreted, sentence_count):
    select_mode(monkeypatch, is_interpreted=is_interpreted)
    text = generate_text(random.Random(0), sentence_count)
    pieces = [f"{sentence}\n\n".encode() for sentence in text.split("\n\n")[:-1]]
    corpus, sentences = parse_conllu_bytes(pieces, "file"), conllu.parse(text)
    words = [[word for word in sentence if isinstance(word["id"], int)] for sentence in sentences]
    for name in FIELDS:
        expected = [[None if word[name] == "_" else word[name] for word in sentence] for sentence in words]
        assert corpus.by_sentence(name) == expected
    assert corpus.metadata("sent_id").to_pylist() == [sentence.metadata["sent_id"] for sentence in sentences]
    numbered_lines = enumerate(text.split("\n"), 1)
    assert corpus.column("line").to_pylist() == [
        number for number, line in numbered_lines if line.split("\t")[0].isdecimal()
    ]
    assert list(map(list, benchkit.to_token_lists(corpus))) == list(map(list, sentences))


def test_compiled_and_interpreted_scanner_agree_on_corrupt_text(monkeypatch):
    """The interpreter checks every index, so this also shows that the machine code stays inside its arrays."""

    def parse_text(text: str, *, is_interpreted: bool) -> object:
        select_mode(monkeypatch, is_interpreted=is_interpreted)
        corpus = parse_conllu(text, "file")
        return corpus.words.to_pydict(), corpus.sentences.to_pydict(), corpus.offsets.tolist()

    def compare_modes(text: str) -> bool:
        expected = get_result_or_error(lambda: parse_text(text, is_interpreted=True))
        assert get_result_or_error(lambda: parse_text(text, is_interpreted=False)) == expected
        return isinstance(expected, str)

    error_count = 0
    for generator in map(random.Random, range(150)):
        text = generate_text(generator, 2)
        position = generator.choice([index for index, character in enumerate(text) if character in "\t\n"])
        text = text[: position + generator.randint(0, 1)] + generator.choice(INSERTIONS) + text[position + 1 :]
        error_count += compare_modes(text)
    assert 30 < error_count < 120
    for text in ("x\n\n" * 500, "\t" * 5000, "# global.columns = FORM\n" + "a\n" * 2000, "#\n" * 2000, ""):
        compare_modes(text)


def test_utf8_pieces_equal_decoded_pieces():
    irregular = [*map(str.encode, ["\u0301", "\u1100\u1161", "\u212b", "\ufeff", "\r", "\0"]), b"\xc3", b"\xff", b""]

    def compare_readers(generator: random.Random) -> None:
        parts = generator.choices([b"e", b"ascii text", b"\n", "ä\u0939".encode()], k=generator.randint(0, 150))
        parts.insert(generator.choice([0, generator.randint(0, len(parts)), len(parts)]), generator.choice(irregular))
        data, size = b"".join(parts), generator.choice([1, 5, 16, 1000])
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        expected = get_result_or_error(lambda: [piece.encode() for piece in decode_pieces(chunks, "file")])
        assert get_result_or_error(lambda: list(iter_utf8_pieces(chunks, "file"))) == expected

    for seed in range(1000):
        compare_readers(random.Random(seed))


def test_small_file_is_read_without_llvm():
    script = (
        "import sys; from benchkit.corpus.readers.conllu import parse_conllu; sys.modules['llvmlite'] = None; "
        "print(parse_conllu(sys.argv[1], 'file').n_sentences)"
    )
    command = [sys.executable, "-c", script, generate_text(random.Random(0), 20)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "20\n"


@pytest.mark.parametrize("is_interpreted", [True, False])
def test_word_with_a_number_sign_in_the_first_column_is_not_a_comment(monkeypatch, is_interpreted):
    select_mode(monkeypatch, is_interpreted=is_interpreted)
    text = "# global.columns = FORM XPOS\n# text = #tag\t#\n#note\n#tag\tHST\n#\tXY\nist\tVAFIN\n"
    corpus = parse_conllu(text, "file")
    assert corpus.by_sentence() == [["#tag", "#", "ist"]]
    assert corpus.sentences["comments"].to_pylist() == ["# text = #tag\t#\n#note"]


def test_column_declaration_does_not_apply_to_earlier_sentences():
    sentence = "1\tging\tgehen\tVERB\tVVFIN\t_\t0\troot\t_\t_\n\n"
    declaration = "# global.columns = ID {} UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n"
    assert parse_conllu(sentence + declaration.format("FORM LEMMA") + sentence, "file").by_sentence() == [["ging"]] * 2
    with pytest.raises(BenchkitError, match="line 3: the columns change here"):
        parse_conllu(sentence + declaration.format("LEMMA FORM") + sentence, "file")
