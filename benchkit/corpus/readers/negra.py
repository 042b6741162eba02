"""The reader for the NEGRA export format, versions 3 and 4 (Brants 1997): the terminals of each sentence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, convert_to_mask, replace_with_null
from benchkit.corpus.readers.assembly import assemble_corpus
from benchkit.corpus.readers.fields import Lines
from benchkit.errors import create_line_error

_COLUMNS_BY_PARITY = {1: ("form", "xpos", "feats"), 0: ("form", "lemma", "xpos", "feats")}
"""Version 3 has five columns, and version 4 has six. Each secondary edge adds two."""
_MIN_COLUMN_COUNT = 5
_SENTENCE_HEADER = r"^#BOS\s+(?P<id>\S*)(?:\s+[^\s%]+\s+[^\s%]+\s+(?P<origin>[^\s%]+))?"


def parse_negra(text: str, file: str) -> Corpus:
    """Return the words between ``#BOS`` and ``#EOS``. Each origin is a document, and ``--`` is no value.

    Raises:
        BenchkitError: A sentence is not closed, or a word has too few columns or those of the other version.
    """
    lines = Lines(text.encode())
    starts_with_hash = lines.match_first_byte("#")
    is_start, is_end, is_phrase = (
        lines.match_pattern(rf"^#{keyword}(\s|$)", starts_with_hash) for keyword in ("BOS", "EOS", "[5-9][0-9]{2}")
    )
    depth = np.cumsum(is_start) - np.cumsum(is_end)
    if (is_unbalanced := (depth < 0) | (depth > 1)).any() or depth[-1]:
        line_number = int(is_unbalanced.argmax()) + 1 if is_unbalanced.any() else len(lines)
        raise create_line_error(file, line_number, "#BOS and #EOS do not alternate.\nIs the file complete?")
    is_comment = lines.match_pattern("^%%", lines.match_first_byte("%"))
    row_indices = np.flatnonzero((depth == 1) & ~(is_start | is_phrase | is_comment | lines.match_blank_lines()))

    rows = lines.get_lines(row_indices)
    if "%%" in text:
        rows = pc.replace_substring_regex(rows, r"\s%%.*", "")
    cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows))
    column_counts = pc.list_value_length(cells).to_numpy()
    parity = int(2 * (column_counts % 2).sum() > len(column_counts))
    if (is_invalid := (column_counts < _MIN_COLUMN_COUNT) | (column_counts % 2 != parity)).any():
        index = is_invalid.argmax()
        expected = f"{', '.join(_COLUMNS_BY_PARITY[parity])}, edge, parent and pairs of secondary edge and parent"
        raise create_line_error(file, row_indices[index] + 1, f"expected {expected}; got {column_counts[index]} cells.")
    words = {name: pc.list_element(cells, index) for index, name in enumerate(_COLUMNS_BY_PARITY[parity])}
    words |= {name: replace_with_null(values, "--") for name, values in words.items() if name != "form"}
    comments = _build_comments(lines.get_lines(np.flatnonzero(is_start)))
    return assemble_corpus(words | {"line": row_indices + 1}, np.cumsum(is_start)[row_indices] - 1, file, comments)


def _build_comments(sentence_headers: pa.Array) -> pa.Array:
    """Return each sentence's ``sent_id``, after ``newdoc`` where the origin changes."""
    sentence_ids, origins = (
        values.fill_null("") for values in pc.extract_regex(sentence_headers, _SENTENCE_HEADER).flatten()
    )
    starts_document = np.append(False, convert_to_mask(pc.not_equal(origins[1:], origins[:-1])))[: len(origins)]
    return pc.binary_join_element_wise(pc.if_else(starts_document, "# newdoc\n", ""), "# sent_id = ", sentence_ids, "")
