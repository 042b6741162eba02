"""The reader for XML with an element for each word: TEI's ``<w>``, ``<pc>`` and ``<c>``, as in the BNC and NOAH.

Each outermost such element outside ``<teiHeader>`` is a word, and other text is not read. Of a ``<choice>`` or
``<app>``, the first reading is used. A sentence is an ``<s>``; outside one, it ends with a block such as ``<p>``,
``<u>`` or ``<l>``.

Each column comes from the first of its attributes that any ``<w>`` has: the tag from ``xpos``, ``c5``, ``pos``,
``tag``, ``ana`` or ``type``; the lemma from ``lemma`` or ``hw``; UPOS from ``upos``; morphology from ``msd``; and
modern spelling from ``norm`` or ``reg``. ``UPosTag=`` and ``XPosTag=`` in ``msd`` fill the tag columns that no
attribute fills. The prefixes ``#`` and ``mte:`` are removed from ``ana``.

A ``<w>`` without a tag that contains tagged ``<w>`` elements is replaced by those words. If they are empty, as in
ParlaMint's contractions, their forms come from ``norm`` and the outer text is a multiword token.

Consecutive fragments of a word or a sentence, linked by ``prev`` or ``part``, are joined. The word has the labels of
its first fragment, and loses a hyphen before a lower-case fragment: ``Zei-`` and ``tung`` give ``Zeitung``.
"""

from collections.abc import Mapping
from functools import lru_cache
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, replace_entry, replace_with_null
from benchkit.corpus.readers.assembly import assemble_corpus
from benchkit.corpus.readers.column_titles import is_upos_column
from benchkit.corpus.readers.lines import REGISTER_KEYS
from benchkit.corpus.readers.vertical import DOCUMENT_ELEMENTS, SENTENCE_ELEMENTS
from benchkit.corpus.readers.xml_parser import (
    MAX_NESTING_DEPTH,
    create_nesting_error,
    normalise_xml_value,
    run_xml_parser,
)
from benchkit.corpus.writers.provenance import find_instruction_comment
from benchkit.errors import BenchkitError, format_choices

_WORD_ELEMENTS = frozenset(("w", "pc", "c"))
_BLOCK_ELEMENTS = frozenset(("p", "u", "l", "ab", "head", "item", "cell", "div"))
"""Outside a sentence element, each of these ends a sentence."""
_DOCUMENT_ELEMENTS = frozenset((*DOCUMENT_ELEMENTS, "TEI", "bncDoc"))
_ALTERNATIVE_PARENTS = frozenset(("choice", "app", "rdgGrp"))
COLUMN_ATTRIBUTES = {
    "xpos": ("xpos", "c5", "pos", "tag", "ana", "type"),
    "upos": ("upos",),
    "lemma": ("lemma", "hw"),
    "feats": ("msd",),
    "norm": ("norm", "reg"),
}
"""For each column, the first of these attributes that any ``<w>`` has is read. The BNC's ``pos`` is a coarse class."""
_TAG_ATTRIBUTES = frozenset((*COLUMN_ATTRIBUTES["xpos"], "upos", "msd")) - {"type"}
_MSD_TAG_KEYS = {"upos": "UPosTag", "xpos": "XPosTag"}
"""ParlaMint writes its tags among the features in ``msd``."""


class WordCollector:
    """The expat handlers, and the words that they have collected."""

    def __init__(self, parser: expat.XMLParserType, file: str = "XML") -> None:
        self.parser, self._file = parser, file
        self.multiword_tokens: dict[int, tuple[str, int]] = {}
        """The form and the word count of each multiword token, by the index of its first word."""
        self._token_depth = self._token_start = 0
        self._token_text: list[str] = []
        self.forms: list[str] = []
        self.word_attributes: list[dict[str, str]] = []
        self.attribute_names: set[str] = set()
        self.line_numbers: list[int] = []
        self.sentence_keys: list[int] = []
        self.comments: list[str | None] = []
        self._stack: list[tuple[str, str | None]] = [("", None)]
        """The name and the inherited register of each open element."""
        self._word_depth = self._skip_depth = self._sentence_depth = 0
        self._text: list[str] = []
        self._attributes: dict[str, str] = {}
        self._document_comment = ""
        self._starts_sentence, self._follows_sibling = True, False
        self._previous_word: dict[str, str] = {}
        self._previous_sentence: dict[str, str] = {}

    def open_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        name = qualified_name.rpartition(":")[2] if ":" in qualified_name else qualified_name
        parent, register = self._stack[-1]
        depth = len(self._stack)
        if depth > MAX_NESTING_DEPTH:
            raise create_nesting_error(self._file, self.parser.CurrentLineNumber)
        if self._word_depth and name == "w" and not self._skip_depth and self._is_tagged_part(attributes):
            self._token_depth, self._token_start, self._token_text = self._word_depth, len(self.forms), self._text
            self._word_depth = 0
        # The children of <choice> and <app> are alternative readings of the same text, so only the first is read.
        if not self._skip_depth and (name == "teiHeader" or (parent in _ALTERNATIVE_PARENTS and self._follows_sibling)):
            self._skip_depth = depth
        elif self._skip_depth or self._word_depth:
            pass
        elif name in _WORD_ELEMENTS:
            self._word_depth, self._text, self._attributes = depth, [], attributes
        else:
            register = next((attributes[key] for key in REGISTER_KEYS if key in attributes), register)
            self._mark_boundary(name, 1)
            if name in SENTENCE_ELEMENTS:
                if self.forms and not self._document_comment and _is_continuation(attributes, self._previous_sentence):
                    self._starts_sentence = False
                self._previous_sentence = attributes
            if name in _DOCUMENT_ELEMENTS and not self._sentence_depth:
                document_id = normalise_xml_value(attributes.get("xml:id") or attributes.get("id", ""))
                self._document_comment = f"# newdoc id = {document_id}" if document_id else "# newdoc"
        self._stack.append((name, register))
        self._follows_sibling = False

    def close_element(self, _: str) -> None:
        name, register = self._stack.pop()
        depth, self._follows_sibling = len(self._stack), True
        if depth == self._skip_depth:
            self._skip_depth = 0
        elif depth == self._word_depth:
            self._word_depth = 0
            self._add_word(name, register)
        elif depth == self._token_depth:
            self._token_depth, word_count = 0, len(self.forms) - self._token_start
            if word_count > 1 and (form := _normalise_form("".join(self._token_text))):
                self.multiword_tokens[self._token_start] = (form, word_count)
        elif not (self._skip_depth or self._word_depth):
            self._mark_boundary(name, -1)

    def add_text(self, text: str) -> None:
        if self._word_depth and not self._skip_depth:
            self._text.append(text)
        elif self._token_depth and not self._skip_depth:
            self._token_text.append(text)

    def _is_tagged_part(self, attributes: dict[str, str]) -> bool:
        """Return whether a nested ``<w>`` has the tag that the open word lacks, as in a contraction."""
        return _TAG_ATTRIBUTES.isdisjoint(self._attributes) and not _TAG_ATTRIBUTES.isdisjoint(attributes)

    def _mark_boundary(self, name: str, depth_change: int) -> None:
        if name in SENTENCE_ELEMENTS:
            self._sentence_depth += depth_change
            self._starts_sentence = True
        elif not self._sentence_depth and (name in _BLOCK_ELEMENTS or name in _DOCUMENT_ELEMENTS):
            self._starts_sentence = True

    def _add_word(self, name: str, register: str | None) -> None:
        form, attributes = _normalise_form("".join(self._text)), self._attributes
        if self._token_depth and not form:
            form = _normalise_form(attributes.get("norm") or "".join(self._token_text))
        if not form:  # TEI writes a space as <c> </c>
            return
        previous_word, self._previous_word = self._previous_word, attributes
        if ("prev" in attributes or "part" in attributes) and _is_continuation(attributes, previous_word):
            self.forms[-1] = _join_fragments(self.forms[-1], form)
            return
        if self._starts_sentence:
            register_comment = register and f"# register = {normalise_xml_value(register)}"
            self.comments.append("\n".join(filter(None, [self._document_comment, register_comment])) or None)
            self._starts_sentence, self._document_comment = False, ""
        if name == "w":
            self.attribute_names.update(attributes)
        self.forms.append(form)
        self.word_attributes.append(attributes)
        self.line_numbers.append(self.parser.CurrentLineNumber)
        self.sentence_keys.append(len(self.comments) - 1)


@lru_cache(2**16)
def _normalise_form(text: str) -> str:
    """Return ``text`` without indentation and line breaks, or an empty string if it is white space."""
    if "\n" in text:
        text = "".join(map(str.strip, text.split("\n")))
    return normalise_xml_value(text) if text.strip() else ""


def _is_continuation(attributes: dict[str, str], previous_attributes: dict[str, str]) -> bool:
    """Return whether an element is a further fragment of the preceding one, by TEI's ``prev`` or ``part``."""
    if "prev" in attributes:
        return attributes["prev"].removeprefix("#") == previous_attributes.get("xml:id")
    return attributes.get("part") in ("M", "F") and previous_attributes.get("part") in ("I", "M")


def _join_fragments(first: str, second: str) -> str:
    """Return the whole word. A hyphen before a lower-case fragment marks only the line break."""
    return normalise_xml_value((first.rstrip("-¬\u00ad") if second[0].islower() else first) + second)


def parse_xml_words(data: bytes, file: str, columns: Mapping[str, str | int] | None = None) -> Corpus:
    """Return the word elements of an XML document. ``columns`` overrides the attribute of a column.

    Raises:
        BenchkitError: ``data`` is not well-formed, or no ``<w>`` has an attribute that ``columns`` names.
    """
    parser = expat.ParserCreate()
    collector = WordCollector(parser, file)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = collector.open_element, collector.close_element
    parser.CharacterDataHandler = collector.add_text
    run_xml_parser(parser, data, file)
    if mark := find_instruction_comment(data):
        collector.comments = ["\n".join(filter(None, [text, mark])) for text in collector.comments]

    words = {"form": collector.forms, "line": collector.line_numbers}
    for column, attribute in _select_attributes(collector.attribute_names, columns or {}, file).items():
        words[column] = _build_column(collector.word_attributes, attribute)
    if "feats" in words:
        words |= _extract_msd_tags(words)
    if tokens := collector.multiword_tokens:
        token_values = (tokens.get(index, (None, None)) for index in range(len(collector.forms)))
        words["token_form"], words["token_length"] = zip(*token_values, strict=True)
    sentence_keys = np.array(collector.sentence_keys, np.int64)
    return assemble_corpus(words, sentence_keys, file, pa.array(collector.comments, pa.string()))


def _extract_msd_tags(words: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Return ``feats`` without ParlaMint's tags, and those tags for each column that no attribute fills."""
    encoded = words["feats"].dictionary_encode()
    features, columns = encoded.dictionary, {}
    filled_columns = {*words, *(["upos"] if "xpos" in words and is_upos_column(words["xpos"]) else [])}
    for column, key in _MSD_TAG_KEYS.items():
        pattern = rf"(?:^|\|){key}=(?P<tag>[^|]+)"
        (tags,) = pc.extract_regex(features, pattern).flatten()
        if tags.null_count < len(tags) and column not in filled_columns:
            columns[column] = tags.take(encoded.indices)
        features = replace_entry(features, pattern, pa.nulls(len(features), pa.string()))
    return columns | {"feats": features.take(encoded.indices)}


def _select_attributes(attribute_names: set[str], columns: Mapping[str, str | int], file: str) -> dict[str, str]:
    """Return the attribute of each column. One that the user assigned in ``columns`` fills no other column."""
    selected = {column: str(attribute) for column, attribute in columns.items()}
    for column, attribute in selected.items():
        if column not in COLUMN_ATTRIBUTES:
            raise BenchkitError(f"{file}: XML attributes can fill only {', '.join(COLUMN_ATTRIBUTES)}; got '{column}'.")
        if attribute not in attribute_names:
            choices = format_choices(attribute, sorted(attribute_names))
            raise BenchkitError(f"{file}: no <w> has the attribute '{attribute}'. {choices}")
    unassigned_names = attribute_names - set(selected.values())
    for column, candidates in COLUMN_ATTRIBUTES.items():
        if default := next((name for name in candidates if name in unassigned_names), None):
            selected.setdefault(column, default)
    return selected


def _build_column(word_attributes: list[dict[str, str]], attribute: str) -> pa.Array:
    """Return the values of ``attribute``. ``ana`` is a pointer such as ``#NN`` or ``mte:Ncfsn``."""
    encoded = pa.array([attributes.get(attribute) for attributes in word_attributes], pa.string()).dictionary_encode()
    values = list(map(normalise_xml_value, encoded.dictionary.to_pylist()))
    if attribute == "ana":
        values = [value.removeprefix("#").removeprefix("mte:") for value in values]
    return replace_with_null(pa.array(values, pa.string()), "", "_").take(encoded.indices)
