"""The reader for ``word/TAG`` text: one sentence on a line, or one word on a line and a blank one after a sentence."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, compute_true_ratio, convert_to_mask, replace_with_null
from benchkit.corpus.readers.assembly import assemble_corpus
from benchkit.corpus.readers.lines import Text, build_sentence_columns
from benchkit.corpus.readers.tokenised import parse_tokenised
from benchkit.errors import create_line_error

SEPARATORS = "/_"
PENN_MARKER = r"\[|\]|={10,}"
_SAMPLE_SIZE = 200
END_OF_SENTENCE = "<utt>"
"""The sentence delimiter in MBT's output."""


def parse_word_tag(text: Text, file: str, separator: str = "/") -> Corpus:
    """Parse word/TAG ``text``. The tag follows the last ``separator``, so a form may contain that character."""
    corpus = parse_tokenised(text, file)
    if separator == "/" and _is_penn_chunked(corpus.column("form")[:_SAMPLE_SIZE].to_pylist()):
        return _parse_penn_chunks(corpus, file)
    is_end = convert_to_mask(pc.equal(corpus.column("form"), END_OF_SENTENCE))
    line_numbers = corpus.column("line").to_numpy()
    has_word_per_line = corpus.n_sentences == corpus.n_words
    starts_sentence = (np.diff(line_numbers, prepend=-1) > int(has_word_per_line)) | np.concatenate(
        [[False], is_end[:-1]]
    )
    sentence_indices = np.cumsum(starts_sentence)[~is_end]
    tokens, line_numbers = corpus.column("form").filter(~is_end), line_numbers[~is_end]

    encoded = pc.dictionary_encode(tokens)  # each pattern is matched once for each distinct token
    distinct_tokens, codes = encoded.dictionary, encoded.indices
    forms, tags = pc.extract_regex(distinct_tokens, rf"^(?P<form>.+){separator}(?P<tag>[^{separator}]*)$").flatten()
    if compute_true_ratio(has_extra_parts := pc.match_substring_regex(forms, f".{separator}.").take(codes)) > 0.5:
        row = int(convert_to_mask(has_extra_parts).argmax())
        cause = f"'{tokens[row]}' has more parts than a word and its tag, as most words here do"
        raise create_line_error(
            file, line_numbers[row], f"{cause}.\nPut each word on a line of its own, with tabs between its parts."
        )
    is_lower = pc.match_substring_regex(tags, r"^(\p{Ll}|[0-9]+$)")
    if compute_true_ratio(is_lower.take(codes)) < 0.5:  # then km/h and 1/2 are untagged words
        forms, tags = (pc.if_else(is_lower, None, values) for values in (forms, tags))
    if separator == "/" and (is_end.any() or _has_unknown_word_markers(forms, codes)):
        forms = pc.replace_substring_regex(forms, "(.)/$", r"\1")

    offsets = np.append(np.flatnonzero(np.diff(sentence_indices, prepend=-1)), len(tokens))
    forms, tags = pc.coalesce(forms, distinct_tokens).take(codes), replace_with_null(tags, "", "_").take(codes)
    words = {"form": forms, "xpos": tags, "line": line_numbers}
    return Corpus.from_columns(words, build_sentence_columns(pa.nulls(len(offsets) - 1, pa.string()), file), offsets)


def _is_penn_chunked(tokens: Sequence[str]) -> bool:
    """Return whether ``tokens`` are those of a Penn ``.pos`` file: bare chunk brackets, and else only tagged words."""
    words = [token for token in tokens if not re.fullmatch(PENN_MARKER, token)]
    return "[" in tokens and "]" in tokens and bool(words) and all("/" in word[1:] for word in words)


def _parse_penn_chunks(tokenised: Corpus, file: str) -> Corpus:
    """Return the words of a Penn ``.pos`` file, in which only a blank line or a rule of ``=`` ends a sentence.

    One blank line also separates two adjacent chunks of one sentence.
    """
    tokens, line_numbers = tokenised.column("form"), tokenised.column("line").to_numpy()
    is_word = ~convert_to_mask(pc.match_substring_regex(tokens, f"^({PENN_MARKER})$"))
    is_rule = ~is_word & convert_to_mask(pc.starts_with(tokens, "="))
    is_open, is_close = (convert_to_mask(pc.equal(tokens, bracket)) for bracket in "[]")
    follows_chunk = np.roll(is_close, 1) & ~np.roll(convert_to_mask(pc.ends_with(tokens, "/.")), 2)
    blank_line_counts = np.diff(line_numbers, prepend=0) - 1
    sentence_keys = np.cumsum(is_rule | (blank_line_counts > (is_open & follows_chunk)))[is_word]
    tokens = tokens.filter(is_word)
    forms, tags = pc.extract_regex(tokens, r"^(?P<form>.+)/(?P<tag>[^/]+)$").flatten()
    forms = pc.replace_substring(pc.coalesce(forms, tokens), "\\/", "/")
    return assemble_corpus({"form": forms, "xpos": tags, "line": line_numbers[is_word]}, sentence_keys, file)


def _has_unknown_word_markers(forms: pa.Array, codes: pa.Array) -> bool:
    """Return whether many of ``forms[codes]`` end in MBT's extra slash for unknown words, as w/ and URLs do."""
    return compute_true_ratio(pc.match_substring_regex(forms, r"^\pL{2,}/$").take(codes)) > 0.005
