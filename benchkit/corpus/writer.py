"""Writing a corpus as CoNLL-U."""

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

import os
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import get_string_buffers
from benchkit.corpus.columns import CONLLU_FIELDS, Corpus, convert_to_mask, extract_comment_values
from benchkit.corpus.readers.lines import NEW_DOCUMENT, join_by_offsets
from benchkit.filesystem import write_atomically

if TYPE_CHECKING:
    import conllu

_BLOCK_WORDS = 30_000


def write_conllu(corpus: Corpus, path: str | os.PathLike[str]) -> None:
    """Write the ten CoNLL-U columns atomically, with modern spelling as ``Norm`` in MISC and the register as a comment.

    Args:
        corpus: The sentences to write.
        path: The output file. Missing directories are created.

    Raises:
        BenchkitError: The file cannot be written.
    """
    write_atomically(Path(path), iter_conllu_blocks(corpus))


def to_token_lists(corpus: Corpus) -> list[conllu.TokenList]:
    """Convert a corpus to objects of the conllu library.

    Args:
        corpus: The sentences to convert.

    Returns:
        One ``conllu.TokenList`` for each sentence.
    """
    import conllu

    return list(conllu.parse(format_conllu(corpus)))


def format_conllu(corpus: Corpus) -> str:
    return b"".join(iter_conllu_blocks(corpus)).decode()


def iter_conllu_blocks(corpus: Corpus, *, original_comments_only: bool = False) -> Iterator[pa.Buffer]:
    """Yield UTF-8 CoNLL-U in blocks of sentences. ``original_comments_only`` adds no document or register comments."""
    comments = [corpus.sentences["comments"].combine_chunks()] if original_comments_only else _build_comments(corpus)
    block_starts = np.searchsorted(corpus.offsets, np.arange(0, corpus.n_words, _BLOCK_WORDS))
    for start, end in pairwise(sorted({*block_starts.tolist(), corpus.n_sentences})):
        offsets = corpus.offsets[start : end + 1]
        block = Corpus(corpus.words[offsets[0] : offsets[-1]], corpus.sentences[start:end], offsets - offsets[0])
        sentences = _join_non_null("\n", *(part[start:end] for part in comments), _format_word_lines(block), "\n")
        yield pa.py_buffer(get_string_buffers(sentences)[1])


def _format_word_lines(corpus: Corpus) -> pa.Array:
    """Return for each sentence the lines of its words, multiword tokens and empty nodes."""
    ids = np.arange(1, corpus.n_words + 1) - np.repeat(corpus.offsets[:-1], corpus.lengths)
    fields = {name: corpus.column(name) for name in CONLLU_FIELDS} | {"misc": _add_norm_to_misc(corpus)}
    parts: list[pa.Array | str] = [_format_numbers(np.arange(corpus.lengths.max(initial=0) + 1)).take(ids)]
    for is_empty, group in groupby(fields.values(), lambda column: column.null_count == len(column)):
        columns = list(group)
        parts += ["\t".join("_" for _ in columns)] if is_empty else columns  # the join's time is per part
    words = pc.binary_join_element_wise(*parts, "\t", null_handling="replace", null_replacement="_")
    if not (corpus.has("token_form") or corpus.has("empty_nodes")):
        return join_by_offsets(words, corpus.offsets)

    last_ids = pc.add(corpus.column("token_length"), pa.array(ids - 1))
    id_ranges = pc.binary_join_element_wise(_format_numbers(ids), _format_numbers(last_ids), "-")
    empty_fields = ["_"] * (len(CONLLU_FIELDS) - 2)
    token = (id_ranges, corpus.column("token_form"), *empty_fields, corpus.column("token_misc").fill_null("_"))
    lines = _join_non_null("\n", pc.binary_join_element_wise(*token, "\t"), words, corpus.column("empty_nodes"))
    if (starts_with_empty_node := convert_to_mask(pc.starts_with(corpus.column("empty_nodes"), "0."))).any():
        reordered = [
            "\n".join(sorted(block.split("\n"), key=lambda line: not line.startswith("0.")))
            for block in lines.filter(starts_with_empty_node).to_pylist()
        ]
        lines = pc.replace_with_mask(lines, pa.array(starts_with_empty_node), pa.array(reordered))

    return join_by_offsets(lines, corpus.offsets)


def _build_comments(corpus: Corpus) -> list[pa.Array]:
    """Return three comment columns: the missing ``newdoc`` lines, the missing ``register`` lines and the original."""
    documents, registers, comments = (
        corpus.sentences[name].combine_chunks() for name in ("document", "register", "comments")
    )
    starts_document = np.diff(corpus.document_of_sentence, prepend=-1) != 0
    has_newdoc = convert_to_mask(pc.match_substring_regex(comments, NEW_DOCUMENT))
    has_register = convert_to_mask(pc.equal(extract_comment_values(comments, "register"), registers))
    return [
        pc.if_else(starts_document & ~has_newdoc, _join_non_null("", "# newdoc id = ", documents), None),
        pc.if_else(has_register, None, _join_non_null("", "# register = ", registers)),
        comments,
    ]


def _add_norm_to_misc(corpus: Corpus) -> pa.Array:
    misc = corpus.column("misc")
    if corpus.words["norm"].null_count == corpus.n_words:
        return misc
    norm = pc.binary_join_element_wise("Norm=", pc.replace_substring(corpus.column("norm"), "|", r"\p"), "")
    norm = pc.if_else(convert_to_mask(pc.match_substring_regex(misc, r"(^|\|)Norm=")), None, norm)
    return pc.coalesce(pc.binary_join_element_wise(misc, norm, "|"), misc, norm)


def _format_numbers(numbers: object) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _join_non_null(separator: str, *parts: pa.Array | str) -> pa.Array:
    """Join the non-null ``parts`` of each row with ``separator``. Each row must have at least one."""
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")
