"""The reader for WebAnno TSV 3, which WebAnno and INCEpTION export."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Indices, convert_to_mask
from benchkit.corpus.readers.assembly import assemble_corpus
from benchkit.corpus.readers.column_titles import get_column_name, is_upos_column
from benchkit.corpus.readers.fields import Lines
from benchkit.errors import create_line_error

_LAYER = re.compile(r"^#T_(SP|CH|RL)=(.*)", re.MULTILINE)
_FIRST_LAYER_COLUMN = 3
"""The columns before it are the token ID, the character offsets and the form."""
_STANDARD_FEATURES = {
    ("POS", "PosValue"): "xpos",
    ("POS", "coarseValue"): "upos",
    ("Lemma", "value"): "lemma",
    ("MorphologicalFeatures", "value"): "feats",
}
_ESCAPE = re.compile(r"\\(.)")
_UNESCAPED_PREFIX = r"^((?:[^\\]|\\.)*?)"


def parse_webanno(text: str, file: str) -> Corpus:
    """Return the tokens of ``text`` with their tags, lemmas and morphology. Sub-token rows are not words.

    Raises:
        BenchkitError: A row is malformed, or the tags are ambiguous: in two layers, or stacked on one token.
    """
    if second_header := re.search(r"\n\ufeff?#FORMAT=", text.lstrip()):
        line_number = text.count("\n") - text.lstrip().count("\n", second_header.start() + 1) + 1
        cause = "a second WebAnno document starts here, which may have other columns.\nKeep each in its own file."
        raise create_line_error(file, line_number, cause)
    lines = Lines(text.encode())
    is_row = ~(lines.match_first_byte("#") | lines.match_blank_lines())
    row_indices = np.flatnonzero(is_row)
    token_ids = lines.get_field(row_indices, 0)
    is_valid = convert_to_mask(pc.match_substring_regex(token_ids, r"^[0-9]{1,9}-[0-9]+(\.[0-9]+)?$"))
    column_indices, column_count = _parse_header(text.partition("\n#Text=")[0], file)
    is_valid &= lines.field_counts[row_indices] >= column_count
    if not is_valid.all():
        cause = f"expected a WebAnno row: an ID such as 1-2 and {column_count - 1} further tab-separated columns."
        raise create_line_error(file, row_indices[is_valid.argmin()] + 1, cause)

    is_token = ~convert_to_mask(pc.match_substring(token_ids, "."))
    row_indices, token_ids = row_indices[is_token], token_ids.filter(is_token)
    words = {name: _read_annotations(lines, row_indices, index, name, file) for name, index in column_indices.items()}
    if "upos" in words and not is_upos_column(words["upos"]):
        del words["upos"]  # coarseValue may hold any coarse tagset
    words["form"] = _unescape_values(lines.get_field(row_indices, 2, literal=True))
    if (is_empty := convert_to_mask(words["form"].is_null())).any():
        raise create_line_error(file, row_indices[is_empty.argmax()] + 1, "the token in column 3 is empty.")
    sentence_numbers = pc.list_element(pc.split_pattern(token_ids, "-"), 0).cast(pa.int64()).to_numpy()
    return assemble_corpus(words | {"line": row_indices + 1}, sentence_numbers, file)


def _parse_header(header: str, file: str) -> tuple[dict[str, int], int]:
    """Return the index of each column that is read, and the number of columns.

    DKPro's standard layers take precedence. Otherwise a feature is read if it, or its layer, has a known column title.
    """
    standard_indices: dict[str, int] = {}
    custom_features: dict[str, dict[str, int]] = {}
    index = _FIRST_LAYER_COLUMN
    for layer_kind, declaration in _LAYER.findall(header):
        layer_type, *features = declaration.strip().rstrip("|").split("|")
        layer = layer_type.rpartition(".")[2]
        for feature in features or [""]:  # a layer without features still has a column
            if name := _STANDARD_FEATURES.get((layer, feature)):
                standard_indices.setdefault(name, index)
            elif layer_kind == "SP" and layer_type.startswith("webanno.custom."):
                name = get_column_name(layer if len(features) == 1 and get_column_name(layer) else feature)
                custom_features.setdefault(name, {})[f"{layer}|{feature}"] = index
            index += 1
    for name in {"xpos", "upos", "lemma", "norm"} & custom_features.keys() - standard_indices.keys():
        if len(custom_features[name]) > 1:
            cause = f"the features {' and '.join(custom_features[name])} could each be the {name} column"
            raise create_line_error(file, 1, f"{cause}.\nRename all but one of them in the header.")
        [standard_indices[name]] = custom_features[name].values()
    return standard_indices, index


def _read_annotations(lines: Lines, row_indices: Indices, column_index: int, name: str, file: str) -> pa.Array:
    """Return one column without annotation IDs such as ``[3]``. ``_`` and ``*`` are no value."""
    encoded = pc.dictionary_encode(lines.get_field(row_indices, column_index))
    values = encoded.dictionary
    is_stacked = pc.match_substring_regex(values, rf"{_UNESCAPED_PREFIX}\|")
    if pc.any(is_stacked).as_py():
        index = int(convert_to_mask(is_stacked.take(encoded.indices)).argmax())
        cause = f"the token has several {name} annotations: {encoded[index].as_py()}"
        raise create_line_error(file, row_indices[index] + 1, f"{cause}.\nDelete all but one of them.")
    values = pc.replace_substring_regex(values, rf"{_UNESCAPED_PREFIX}\[[0-9]+\]$", r"\1")
    return _unescape_values(pc.if_else(pc.equal(values, "*"), None, values)).take(encoded.indices)


def _unescape_values(values: pa.Array) -> pa.Array:
    """Resolve backslash escapes. An escaped tab or line break becomes a space."""
    has_escape = convert_to_mask(pc.match_substring(values, "\\"))
    unescaped = [
        _ESCAPE.sub(lambda escape: " " if escape[1] in "tnr" else escape[1], value)
        for value in values.filter(has_escape).to_pylist()
    ]
    return pc.replace_with_mask(values, pa.array(has_escape), pa.array(unescaped, pa.string()))
