"""Checking the words and tags of a file whose format and columns were detected rather than specified."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, convert_to_mask
from benchkit.corpus.readers.column_titles import get_column_name
from benchkit.errors import create_line_error

_SAMPLE_WORDS = 5000
_MIN_WORDS_FOR_IDS, _MIN_WORDS_FOR_HEADER, _MIN_WORDS_FOR_VOCABULARY = 5, 20, 200
_MIN_TAG_COUNT = 20
"""With fewer distinct tags, a text that repeats a few words is more plausible than swapped columns."""
_MIN_MARKUP_WORDS = 5
_MIN_DISTINCT_WIDTHS, _MAX_WIDTH_CHANGE_RATIO = 6, 0.7
_ID = r"^([0-9]+([-_.:][0-9]+)*|[A-Za-z]+[-_]?[0-9]+([-_.:][A-Za-z]?[0-9]+)+)$"
_MARKUP_PATTERNS = {r"^</(s|sentence|p|text|doc)>$": 0.01, r"^</?[A-Za-z][^<>]*>|</[A-Za-z][\w:.-]*>$": 0.3}
"""For each pattern, the fraction of words that may match it. Real posts contain some markup."""


def validate_reading(corpus: Corpus, file: str, format_name: str) -> None:
    """Raise ``BenchkitError`` with the line if the forms of ``corpus`` are probably not the words of ``file``."""
    if not corpus.n_words:
        return
    forms, tags = (corpus.column(name)[:_SAMPLE_WORDS] for name in ("form", "xpos"))
    for index, cause in _iter_violations(forms, tags):
        hint = (
            "Specify the columns, as in --columns form=2,xpos=3, or another --format. "
            f"If this reading is correct, pass --format {format_name}."
        )
        word = " ".join(value for value in (forms[index].as_py(), tags[index].as_py()) if value)
        line = corpus.column("line")[index].as_py()
        raise create_line_error(file, line, f"read as {format_name}, {cause}: '{word[:80]}'.\n{hint}")


def validate_row_widths(rows: Mapping[int, str], file: str) -> None:
    """Raise ``BenchkitError`` if the tab-separated ``rows``, by line number, vary in length as sentences do."""
    widths = [row.rstrip().count("\t") + 1 for row in rows.values()]
    change_count = sum(previous != width for previous, width in pairwise(widths))
    if len(set(widths)) >= _MIN_DISTINCT_WIDTHS and change_count > _MAX_WIDTH_CHANGE_RATIO * len(widths):
        raise create_line_error(
            file,
            min(rows),
            f"the lines have from {min(widths)} to {max(widths)} tab-separated fields, so they may be sentences.\n"
            "If they are, pass --format tokenised. If each line is one word with its labels, pass --format vertical.",
        )


def _iter_violations(forms: pa.Array, tags: pa.Array) -> Iterator[tuple[int, str]]:
    """Yield the index of an example word and the cause for each check that fails."""
    word_count = len(forms)
    is_id = convert_to_mask(pc.match_substring_regex(forms, _ID))
    if word_count >= _MIN_WORDS_FOR_IDS and is_id.mean() > 0.9:
        yield int(is_id.argmax()), "the words are numbers or IDs"

    for pattern, max_ratio in _MARKUP_PATTERNS.items():
        is_markup = convert_to_mask(pc.match_substring_regex(forms, pattern))
        if is_markup.sum() >= _MIN_MARKUP_WORDS and is_markup.mean() > max_ratio:
            yield int(is_markup.argmax()), "markup is among the words"

    form_count, tag_count = (pc.count_distinct(values).as_py() for values in (forms, tags))
    if word_count >= _MIN_WORDS_FOR_VOCABULARY and tag_count > max(form_count, _MIN_TAG_COUNT):
        yield 0, f"the first {word_count:,} words have {tag_count:,} distinct tags but {form_count:,} distinct forms"

    if word_count >= _MIN_WORDS_FOR_HEADER:
        has_lower_case = convert_to_mask(pc.match_substring_regex(tags, r"\p{Ll}"))
        index = int(has_lower_case.argmax())
        if has_lower_case.sum() == 1 and (index == 0 or get_column_name(forms[index].as_py()) == "form"):
            yield index, "a header is among the words"
        if tags.null_count == 1 and not tags[0].is_valid and " " in forms[0].as_py():
            yield 0, "a title is among the words"
