"""The reader for bracketed trees in the Penn format, modern and historical: the leaves of each tree.

``-NONE-`` and a ``*x*`` header are skipped. In historical corpora, so are ``CODE``, ``ID``, ``LINEBREAK`` and empty
elements, and the lemma follows the word after a hyphen.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Indices, Mask, compute_true_ratio, convert_to_mask
from benchkit.corpus.readers.assembly import assemble_corpus
from benchkit.corpus.readers.vertical import EMPTY_ELEMENT_TAG
from benchkit.corpus.readers.xml_parser import MAX_NESTING_DEPTH, create_nesting_error
from benchkit.errors import create_line_error

FILE_HEADER = re.compile(r"(?:\s*+\*x\*.*+)*+")
"""The copyright lines before the trees in the Brown and Switchboard parts of the Penn Treebank."""
_OPEN, _CLOSE, _NEWLINE = b"()\n"
_METADATA_LABELS = ("CODE", "ID", "LINEBREAK")
"""The leaves of the historical corpora that hold no word."""
_EMPTY_ELEMENT = r"^(0|\*(\w+\*)?(-[0-9]+)?)$"
"""The historical corpora write these under a phrase label, where the Penn Treebank has ``-NONE-``."""


def parse_trees(text: str, file: str) -> Corpus:
    """Return one sentence for each top-level bracket, without empty elements and metadata.

    Raises:
        BenchkitError: The brackets are unbalanced or too deep, or there is text other than labels and leaves.
    """
    data = FILE_HEADER.sub(lambda header: "\n" * header[0].count("\n"), text, count=1).encode()
    codes = np.frombuffer(data, np.uint8)
    positions = np.flatnonzero((codes == _OPEN) | (codes == _CLOSE))
    is_open = codes[positions] == _OPEN
    line_numbers = np.searchsorted(np.flatnonzero(codes == _NEWLINE), positions) + 1
    if not len(positions) or data[: positions[0]].strip():
        raise create_line_error(file, 1, "expected a tree that starts with '('.")
    starts_tree = _find_tree_starts(is_open, line_numbers, file)

    # Each segment is a bracket and the text up to the next one.
    offsets = pa.py_buffer(np.append(positions, len(data)).astype(np.int32))
    segments = pa.StringArray.from_buffers(len(positions), offsets, pa.py_buffer(data))
    cells = pc.ascii_split_whitespace(pc.ascii_trim(segments, "() \t\n\r\f\v"))
    labels = pc.list_element(cells, 0)
    cell_counts = pc.list_value_length(cells).to_numpy() - convert_to_mask(pc.equal(labels, ""))
    is_leaf = is_open & np.append(~is_open[1:], False) & (cell_counts == 2)
    has_children = is_open & np.append(is_open[1:], False)
    if (is_invalid := ~is_leaf & (cell_counts > has_children)).any():
        index = int(is_invalid.argmax())
        cause = f"expected '(TAG word)' or a label before a bracket; got '{segments[index].as_py().strip()[:60]}'."
        raise create_line_error(file, line_numbers[index], cause)

    words = pa.table(
        {
            "form": pc.list_element(cells.filter(is_leaf), 1),
            "xpos": labels.filter(is_leaf),
            "line": line_numbers[is_leaf],
            "tree": np.cumsum(starts_tree)[is_leaf],
        }
    )
    columns = _extract_words(words.combine_chunks())
    tree_numbers = columns.pop("tree").to_numpy()
    return assemble_corpus(columns, tree_numbers, file)


def _find_tree_starts(is_open: Mask, line_numbers: Indices, file: str) -> Mask:
    """Return which brackets open a top-level tree. Raises ``BenchkitError`` if the brackets are unbalanced."""
    depth = np.cumsum(np.where(is_open, 1, -1))
    starts_tree: Mask = is_open & (depth == 1)
    if (depth < 0).any():
        raise create_line_error(file, line_numbers[(depth < 0).argmax()], "this ')' closes no bracket.")
    if depth[-1]:
        raise create_line_error(file, line_numbers[starts_tree][-1], "the tree that starts here is not closed.")
    if (is_too_deep := depth > MAX_NESTING_DEPTH).any():
        raise create_nesting_error(file, line_numbers[is_too_deep.argmax()])
    return starts_tree


def _extract_words(leaves: pa.Table) -> dict[str, pa.Array]:
    """Return the columns of the leaves that are words. An ``ID`` leaf marks the conventions of a historical corpus."""
    is_historical = bool(pc.any(pc.equal(leaves["xpos"], "ID")).as_py())
    is_skipped = pc.equal(leaves["xpos"], EMPTY_ELEMENT_TAG)
    if is_historical:
        is_number = pc.starts_with(leaves["xpos"], "NUM")
        is_empty_element = pc.and_not(pc.match_substring_regex(leaves["form"], _EMPTY_ELEMENT), is_number)
        is_skipped = pc.or_(is_skipped, pc.or_(pc.is_in(leaves["xpos"], pa.array(_METADATA_LABELS)), is_empty_element))
    words = leaves.filter(pc.invert(is_skipped))
    columns = {name: words[name].combine_chunks() for name in words.column_names}
    if is_historical:
        forms, lemmas = pc.extract_regex(columns["form"], "^(?P<form>.+?)-(?P<lemma>.+)$").flatten()
        if compute_true_ratio(lemmas.is_valid()) > 0.5:
            columns |= {"form": pc.coalesce(forms, columns["form"]), "lemma": lemmas}
    return columns
