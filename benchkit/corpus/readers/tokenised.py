"""The reader for unlabelled text with one sentence on a line."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, compute_offsets, convert_to_mask
from benchkit.corpus.readers.lines import Text, build_sentence_columns, join_pieces, split_lines
from benchkit.corpus.tokeniser import load_tokeniser


def parse_plain_text(text: str, file: str, language: str) -> Corpus:
    """Parse ``text`` with one untokenised sentence on each line, which SoMaJo splits into words."""
    somajo = load_tokeniser(language, split_sentences=False)
    forms: list[str] = []
    line_numbers, lengths, comments = [], [], []
    for line_number, line in enumerate(text.split("\n"), 1):
        if words := [token.text for tokens in somajo.tokenize_text([line]) for token in tokens]:
            forms += words
            line_numbers.append(line_number)
            lengths.append(len(words))
            comments.append(f"# text = {line.strip()}")
    sentences = build_sentence_columns(pa.array(comments, pa.string()), file)
    columns = {"form": forms, "line": np.repeat(line_numbers, lengths)}
    return Corpus.from_columns(columns, sentences, compute_offsets(np.array(lengths, np.int64)))


def parse_tokenised(text: Text, file: str) -> Corpus:
    """Parse ``text`` with spaces or tabs between the words, such as a segmenter's output."""
    lines = pc.ascii_trim_whitespace(split_lines(join_pieces(text)))
    is_non_empty = convert_to_mask(pc.not_equal(lines, ""))
    words = pc.ascii_split_whitespace(lines.filter(is_non_empty))
    offsets = words.offsets.to_numpy().astype(np.int64)
    columns = {"form": words.values, "line": np.repeat(np.flatnonzero(is_non_empty) + 1, np.diff(offsets))}
    return Corpus.from_columns(columns, build_sentence_columns(pa.nulls(len(words), pa.string()), file), offsets)
