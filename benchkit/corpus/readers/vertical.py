"""The reader for vertical text: one word on a line, with or without XML tags for its structure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import contains_any_byte
from benchkit.corpus.columns import (
    Corpus,
    Indices,
    Mask,
    compute_true_ratio,
    convert_to_mask,
    encode_values,
    replace_with_null,
)
from benchkit.corpus.readers.column_selection import NO_SELECTION, ColumnSelection, resolve_selection
from benchkit.corpus.readers.column_titles import (
    ADD_HEADER_HINT,
    STRUCTURE_COLUMNS,
    find_ambiguous_tag_columns,
    get_column_name,
    infer_column_names,
    is_header,
    is_tag_first,
    is_upos_column,
    resolve_column_names,
)
from benchkit.corpus.readers.fields import SAVE_WITH_TABS_HINT, Lines
from benchkit.corpus.readers.lines import Text, build_sentence_columns, join_pieces
from benchkit.errors import BenchkitError, create_line_error

_ATTRIBUTES = r"""\s+[\w:.-]+\s*=(?:[^\t<]*|(?:[^\t<"]|"[^\t"]*")*)"""
MARKUP = rf"""^\s*<(/?[A-Za-z][\w:.-]*({_ATTRIBUTES})?\s*/?|\?xml.*\?|!--.*--|!DOCTYPE.*)>\s*$"""
COMMENT = r"^#( +[^\t ][^\t]*| [\w .:-]+=.*|[\w.:-]+ ?=[^\t]*)\s*$"
TNT_COMMENT = r"^%% +[^\t ][^\t]*$"
"""A comment of TnT and of the DTA's CAB."""
TAG = r"[A-Z]{2}[^a-z]*|\$[.,(]"
"""A pattern that matches most tags and few words."""

_ELEMENT = re.compile(r"<(/?)([A-Za-z][\w:.-]*)(.*?)(/?)>")
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
CWB_HEADER = re.compile(r"<!--\s*#vrt positional-attributes:(.*?)-->")

EMPTY_ELEMENT_TAG = "-NONE-"
"""The Penn Treebank's tag for traces, which are not words."""
SENTENCE_ELEMENTS = ("s", "sentence", "sent", "utt", "tweet")
DOCUMENT_ELEMENTS = ("text", "doc", "document", "article")
_INLINE_ELEMENTS = ("a", "b", "i", "em", "strong", "span", "hi", "name", "ne", "mwe", "foreign")
_CORENLP_COLUMNS = ("", "form", "lemma", "xpos", "", "head", "deprel")
_SAMPLE_WORDS, _SAMPLE_COLUMNS = 5000, 8


@dataclass(frozen=True)
class _Structure:
    """The sentence boundaries and comments from the markup, comment and blank lines of a file."""

    sentence_starts: Indices
    comments: pa.Array


def parse_vertical(
    text: Text,
    file: str,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    selection: ColumnSelection = NO_SELECTION,
) -> Corpus:
    """Parse vertical text.

    Args:
        text: The content of the file.
        file: The file name, for errors and for the default register and document names.
        columns: The column names. By default, they are read from a header, or else inferred from the values.
        ignore: The lines to skip.
        selection: The columns that the user specified, which replace those from the header or the values.

    Returns:
        The sentences of ``text``.

    Raises:
        BenchkitError: A line is invalid, or the columns are ambiguous.
    """
    text = _replace_boundary_markers(join_pieces(text))
    lines = Lines(text.encode())
    is_markup_line = _match_markup_lines(lines)
    is_blank = lines.match_blank_lines()
    is_structure = is_markup_line | is_blank | lines.match_pattern(COMMENT, lines.match_first_byte("#"))
    is_structure |= lines.match_pattern(TNT_COMMENT, lines.match_first_byte("%"))
    rows = np.flatnonzero(~is_structure)
    if ignore:
        rows = rows[~convert_to_mask(pc.is_in(lines.get_lines(rows), pa.array(ignore)))]

    if not columns and (declaration := CWB_HEADER.search(text, 0, 4096)):
        columns = _resolve_label_columns(
            declaration[1].split(), lines, rows, file, text.count("\n", 0, declaration.start()) + 1, selection
        )
    if not columns and len(rows) and is_header(titles := lines[rows[0]].split("\t"), selection):
        header_row = rows[0]
        rows = rows[~convert_to_mask(pc.equal(lines.get_lines(rows), lines[header_row]))]  # joined files repeat it
        columns = _resolve_label_columns(titles, lines, rows, file, header_row + 1, selection)
    words = lines.get_columns(rows, columns) if columns else _read_untitled_columns(lines, rows, file, selection)

    if (is_empty := convert_to_mask(words["form"].is_null())).any():
        message = "the word form is empty.\nRemove the line, or its leading tab."
        raise create_line_error(file, rows[is_empty.argmax()] + 1, message)
    if "lemma" in words:
        words["lemma"] = replace_with_null(words["lemma"], "<unknown>")  # TreeTagger's null marker
    if is_markup_line.any():
        words = {name: _unescape_column(values) for name, values in words.items()}

    structure_rows = np.flatnonzero(is_structure)
    words_before = np.searchsorted(rows, structure_rows)
    parsed_structure = (
        _split_at_blank_lines(words_before, len(rows))
        if is_blank[structure_rows].all()
        else _parse_structure(lines.get_lines(structure_rows).to_pylist(), words_before, len(rows))
    )
    sentences = build_sentence_columns(parsed_structure.comments, file)
    corpus = Corpus.from_columns(
        {**words, "line": rows + 1}, sentences, np.append(parsed_structure.sentence_starts, len(rows))
    )
    if "xpos" in words and (is_trace := convert_to_mask(pc.equal(words["xpos"], EMPTY_ELEMENT_TAG))).any():
        return corpus.filter_words(~is_trace)
    return corpus


def _replace_boundary_markers(text: str) -> str:
    """Return ``text`` with CoNLL-2003's ``-DOCSTART-`` and MeCab's ``EOS`` as a comment and a blank line."""
    if "-DOCSTART-" in text:
        text = re.sub(r"(?m)^-DOCSTART-(\t.*)?$", "# newdoc", text)
    if text[-100:].rstrip().endswith("\nEOS") and "\t" in text:
        text = re.sub(r"(?m)^EOS *$", "", text)
    return text


def _match_markup_lines(lines: Lines) -> Mask:
    """Return a mask of the XML lines. An unclosed tag without attributes, such as ``<enter>``, is an untagged word."""
    is_candidate = lines.match_first_byte("< \t")
    # Compiling the pattern takes longer than this test, which the word "<" fails.
    is_candidate[is_candidate] = convert_to_mask(pc.match_substring(lines.get_lines(np.flatnonzero(is_candidate)), ">"))
    is_markup_line = lines.match_pattern(MARKUP, is_candidate)
    codes, tags = encode_values(pc.utf8_trim_whitespace(lines.get_lines(np.flatnonzero(is_markup_line))))
    elements = [_ELEMENT.fullmatch(tag) for tag in tags]
    opened, closed = ({element[2] for element in elements if element and element[1] == end} for end in ("", "/"))
    markup_names = (opened & closed) | {*SENTENCE_ELEMENTS, *DOCUMENT_ELEMENTS, "p", "corpus"}
    is_markup = [not element or element[2] in markup_names or any(element.group(3, 4)) for element in elements]
    is_markup_line[is_markup_line] = np.array(is_markup, np.bool_)[codes]
    return is_markup_line


def _sample_columns(lines: Lines, rows: Indices, width: int) -> list[pa.Array]:
    sample_rows = rows[:: len(rows) // _SAMPLE_WORDS + 1]
    present_count = min(width, int(lines.field_counts[sample_rows].max(initial=0)))
    columns = [lines.get_field(sample_rows, index, literal=not index) for index in range(present_count)]
    return columns + [pa.nulls(len(sample_rows), pa.string())] * (width - len(columns))


def _resolve_label_columns(
    titles: Sequence[str], lines: Lines, rows: Indices, file: str, line: int, selection: ColumnSelection
) -> list[str]:
    names = resolve_column_names(titles, _sample_columns(lines, rows, len(titles)), file, line, selection)
    names = ["" if name in STRUCTURE_COLUMNS else name for name in names]
    return names if "form" in names else []


def _has_index_column(lines: Lines, rows: Indices) -> bool:
    """Return whether the first of three or more columns counts the words, perhaps from 0 or 1 in each sentence."""
    values = lines.get_field(rows, 0)
    if len(rows) < 2 or lines.field_counts[rows].max() < 3 or np.median(lines.field_counts[rows]) < 3:
        return False
    if not convert_to_mask(pc.match_substring_regex(values, "^[0-9]{1,9}$")).all():
        return False
    indices = values.cast(pa.int64()).to_numpy()
    return bool(((np.diff(indices) == 1) | (indices[1:] <= 1)).all())


def _is_corenlp_layout(sample: Sequence[pa.Array]) -> bool:
    """Return whether the columns after the index are CoreNLP's: word, lemma, tag, entity, head and relation."""
    tags, entities, heads, relations = (values.drop_null() for values in sample[3:7])
    has_entities = not len(entities) or "O" in entities.to_pylist()
    has_tree = all(map(str.isdecimal, heads.to_pylist())) and not any(map(str.isdecimal, relations.to_pylist()))
    return len(tags) > 0 and not is_upos_column(tags) and has_entities and has_tree


def _infer_untitled_names(lines: Lines, rows: Indices, file: str, selection: ColumnSelection) -> list[str]:
    """Return the name of each column of a file without a header, or "" if it is not read."""
    column_count = int(lines.field_counts[rows].max(initial=0))
    selected_names = resolve_selection(selection, (), column_count, file, rows[0] + 1) if len(rows) else {}
    sample = _sample_columns(lines, rows, max(_SAMPLE_COLUMNS, max(selected_names, default=0) + 1))
    has_index = _has_index_column(lines, rows[:_SAMPLE_WORDS])
    form_index = next((index for index, name in selected_names.items() if name == "form"), None)
    if form_index is None:
        form_index = has_index + is_tag_first(*sample[has_index : has_index + 2])
        if form_index in selected_names:
            cause = f"--columns specifies column {form_index + 1}, which holds the words by default"
            raise create_line_error(file, rows[0] + 1, f"{cause}.\nAdd form=NUMBER to --columns.")
    if has_index and form_index:
        is_invalid = ~convert_to_mask(pc.ascii_is_decimal(lines.get_field(rows, 0)))
        if is_invalid.any():
            cause = "the first column counts the words, but this line does not start with an integer"
            raise create_line_error(file, rows[is_invalid.argmax()] + 1, f"{cause}.\nCorrect or remove the line.")

    if has_index and form_index == 1 and column_count == len(_CORENLP_COLUMNS) and _is_corenlp_layout(sample):
        inferred_names = dict(enumerate(_CORENLP_COLUMNS))
    else:
        indices = [form_index, *sorted(set(range(has_index, len(sample))) - {form_index, *selected_names})]
        inferred_names = dict(zip(indices, infer_column_names([sample[index] for index in indices]), strict=True))
    replaced_names = {*selection, *(("xpos", "upos") if {"xpos", "upos"} & set(selection) else ())}
    names_by_index = {index: name for index, name in inferred_names.items() if name not in replaced_names}
    names = [(names_by_index | selected_names).get(index, "") for index in range(len(sample))]
    if pair := find_ambiguous_tag_columns(names, sample, selection):
        cause, name = f"both column {pair[0] + 1} and column {pair[1] + 1} hold tags", names[pair[0]]
        hint = f"Add a header row, with 'form' above the words and '{name}' above the intended tags"
        raise create_line_error(file, rows[0] + 1, f"{cause}.\n{hint}, or pass --columns {name}=NUMBER.")
    return names


def _read_untitled_columns(lines: Lines, rows: Indices, file: str, selection: ColumnSelection) -> dict[str, pa.Array]:
    words = lines.get_columns(rows, _infer_untitled_names(lines, rows, file, selection if len(rows) else NO_SELECTION))

    if "xpos" in words and len(rows) > 1 and any(map(get_column_name, titles := lines[rows[0]].split("\t"))):
        has_lower_case = pc.match_substring_regex(words["xpos"][:_SAMPLE_WORDS], r"\p{Ll}")
        if has_lower_case[0].as_py() and not compute_true_ratio(has_lower_case[1:]):
            cause = f"this looks like a header, but benchkit does not know all its titles: {', '.join(titles)}"
            raise create_line_error(file, rows[0] + 1, f"{cause}.\n{ADD_HEADER_HINT}")

    if "xpos" in words:  # a line without a tab may be an untagged 'New York', but not if a tag follows the space
        rows_without_tab = rows[lines.field_counts[rows] == 1]
        (second_tokens,) = pc.extract_regex(lines.get_lines(rows_without_tab), r"^ *[^ ]+ +(?P<second>[^ ]+)").flatten()
        is_tag = convert_to_mask(pc.match_substring_regex(second_tokens, f"^({TAG})$"))
        if (is_tag := is_tag | convert_to_mask(pc.is_in(second_tokens, words["xpos"].unique().drop_null()))).any():
            raise create_missing_tab_error(file, rows_without_tab[is_tag.argmax()] + 1)
    return words


def create_missing_tab_error(file: str, line: int) -> BenchkitError:
    return create_line_error(file, line, f"expected a word, a tab and its tag.\n{SAVE_WITH_TABS_HINT}")


def _unescape_entities(value: str) -> str:
    """Resolve XML entities only, since HTML's would change words such as ``&copy``. Line breaks become spaces."""
    import html  # deferred to reduce start-up time

    return _ENTITY.sub(lambda entity: re.sub(r"[\t\n\r]", " ", html.unescape(entity[0])), value)


def _unescape_column(values: pa.Array) -> pa.Array:
    if not contains_any_byte(values, b"&"):
        return values
    codes, escaped = encode_values(pc.if_else(pc.match_substring(values, "&"), values, None))
    unescaped = pa.array([_unescape_entities(value) for value in escaped], pa.string())
    return pc.coalesce(unescaped.take(pa.array(codes, mask=codes < 0)), values)


def _split_at_blank_lines(words_before: Indices, word_count: int) -> _Structure:
    """Return the structure of a text without markup or comments, with no Python loop over its sentences."""
    bounds = np.concatenate([[0], words_before, [word_count]])
    sentence_starts = bounds[:-1][np.diff(bounds) > 0]
    return _Structure(sentence_starts, pa.nulls(len(sentence_starts), pa.string()))


def _parse_structure(lines: list[str], words_before: Indices, word_count: int) -> _Structure:
    """Return the sentence starts and comments, with ``# element_attribute = value`` for each enclosing attribute."""
    elements = [_ELEMENT.fullmatch(line.strip()) for line in lines]
    element_names = {element[2] for element in elements if element}
    sentence_element = next((name for name in SENTENCE_ELEMENTS if name in element_names), None)
    document_element = next((name for name in DOCUMENT_ELEMENTS if name in element_names), None)

    sentence_starts: list[int] = []
    comments: list[str | None] = []
    pending_comments: list[str] = []
    open_elements: dict[str, dict[str, str]] = {}
    previous_position, is_sentence_ended = 0, True
    for line, element, position in zip(
        [*lines, ""], [*elements, None], [*words_before.tolist(), word_count], strict=True
    ):
        if position > previous_position and is_sentence_ended:
            inherited = [
                f"# {key} = {value}" if key == "labels" else f"# {name}_{key} = {value}"
                for name, attribute_values in open_elements.items()
                for key, value in attribute_values.items()
            ]
            sentence_starts.append(previous_position)
            comments.append("\n".join(pending_comments + inherited) or None)
            pending_comments, is_sentence_ended = [], False
        previous_position = position
        if element:
            closing, name, attributes, self_closing = element.groups()
            if self_closing:
                continue
            is_sentence_ended |= (
                name in (sentence_element, document_element) if sentence_element else name not in _INLINE_ELEMENTS
            )
            if closing:
                open_elements.pop(name, None)
                continue
            open_elements[name] = {
                key: _unescape_entities("".join(value)) for key, *value in _ATTRIBUTE.findall(attributes)
            }
            if name == document_element:
                pending_comments = [f"# newdoc id = {id_}" if (id_ := open_elements[name].get("id")) else "# newdoc"]
        elif line.startswith("#"):
            pending_comments.append(line.rstrip())
        elif not line.strip():
            is_sentence_ended |= sentence_element not in open_elements
    return _Structure(np.array(sentence_starts, np.int64), pa.array(comments, pa.string()))
