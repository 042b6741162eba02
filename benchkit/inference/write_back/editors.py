"""Selecting the editor that returns a file in its own format."""

from collections.abc import Callable
from dataclasses import replace
from itertools import tee

from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import CorpusFormat
from benchkit.corpus.formats.vertical import has_probability_cells, has_space_columns, is_mecab_output
from benchkit.errors import BenchkitError
from benchkit.inference.write_back.csv_editor import CsvEditor
from benchkit.inference.write_back.json_lines_editor import JsonLinesEditor
from benchkit.inference.write_back.tag_editor import TagEditor
from benchkit.inference.write_back.vertical_editor import VerticalEditor
from benchkit.inference.write_back.xlsx_editor import XlsxEditor
from benchkit.inference.write_back.xml_words_editor import XmlWordsEditor

_EDITORS: dict[str, type[TagEditor]] = {
    "vertical": VerticalEditor,
    "xml": XmlWordsEditor,
    "jsonl": JsonLinesEditor,
    "csv": CsvEditor,
    "xlsx": XlsxEditor,
}
_VERTICAL_DIALECTS: dict[str, Callable[[CorpusFile], bool]] = {
    "vertical text with spaces between its columns": has_space_columns,
    "MeCab output": is_mecab_output,
    "TreeTagger output with probabilities": has_probability_cells,
}


def create_editor(file: CorpusFile, corpus_format: CorpusFormat) -> TagEditor:
    """Return the editor for ``file``, of which only the head has been read.

    Raises:
        BenchkitError: ``corpus_format`` has no editor, or ``file`` is invalid.
    """
    dialects = _VERTICAL_DIALECTS if corpus_format.name == "vertical" else {}
    dialect = next((title for title, is_dialect in dialects.items() if is_dialect(file)), None)
    if dialect or corpus_format.name not in _EDITORS:
        raise BenchkitError(
            f"{file.name} is {dialect or corpus_format.title}, which --keep-format cannot write. It writes CoNLL-U, "
            "tab-separated vertical text, TEI, JSON Lines, CSV and xlsx.\nOmit --keep-format to get CoNLL-U."
        )
    chunks, original_chunks = tee(file.iter_bytes())
    return _EDITORS[corpus_format.name](replace(file, chunks=chunks), corpus_format, original_chunks)
