"""The output formats of Stanford CoreNLP other than its CoNLL columns."""

import re

from benchkit.corpus.columns import Corpus
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import CorpusFormat
from benchkit.corpus.formats.xml_layers import find_root_name

_JSON_START = re.compile(r'(?:.*\n){0,2}\s*\{\s*"')
"""This looks past a comment or a code fence, so that the reader rejects it and no other format reads the JSON."""
_JSON_KEYS = ('"sentences"', '"tokens"', '"word"', '"characterOffsetBegin"')


class CoreNlpFormat(CorpusFormat):
    """CoreNLP's ``-outputFormat`` ``text``, ``json`` and ``xml``."""

    name, title = "corenlp", "CoreNLP's text, JSON and XML"
    suffixes = (".xml",)

    def detect(self, file: CorpusFile) -> bool:
        if find_root_name(file) == b"root":
            return all(tag in file.head_bytes.replace(b"\0", b"") for tag in (b"<sentences", b"<tokens>", b"<word>"))
        return _is_json_output(file) or _is_text_output(file)

    def read(self, file: CorpusFile) -> Corpus:
        from benchkit.corpus.readers.corenlp import parse_corenlp_json, parse_corenlp_text, parse_corenlp_xml

        if find_root_name(file):
            return parse_corenlp_xml(file.read_bytes(), file.name)
        is_json = _JSON_START.match(file.head) and not _is_text_output(file)
        parse_output = parse_corenlp_json if is_json else parse_corenlp_text
        return parse_output(file.read_text(), file.name)


def _is_text_output(file: CorpusFile) -> bool:
    if "\n[Text=" not in file.head:
        return False
    from benchkit.corpus.readers.corenlp import SENTENCE_HEADER

    return bool(SENTENCE_HEADER.search(file.head))


def _is_json_output(file: CorpusFile) -> bool:
    return bool(_JSON_START.match(file.head)) and all(key in file.head for key in _JSON_KEYS)
