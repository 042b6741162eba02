"""The reader for FoLiA: the authoritative words, with their inline tags and lemmas.

A correction is read as its result. Originals, suggestions, alternatives, hidden words and morphemes are skipped. A
sentence is an outermost ``<s>``, or else the element that holds the words. A word without text is an error.

``<pos>`` may have two sets if one is UPOS. For other combinations, as in SoNaR, ``--columns`` selects each set by its
alias or a unique part of its name. A file may have up to 20 sets of each kind.
"""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from benchkit.corpus.columns import Corpus
from benchkit.corpus.readers.column_selection import NO_SELECTION, ColumnSelection
from benchkit.corpus.readers.column_titles import is_upos_column
from benchkit.corpus.readers.xml_tree import assemble_elements, build_value_column, create_element_error, parse_xml_tree
from benchkit.errors import BenchkitError

_SKIPPED_ELEMENTS = frozenset(("metadata", "foreign-data", "original", "suggestion", "alt", "altlayers", "hiddenw"))
_CORRECTION_ELEMENTS = frozenset(("correction", "new", "current"))
_INLINE_ELEMENTS = _CORRECTION_ELEMENTS | {"quote", "part", "ref"}
"""Outside a sentence, the words of any other element form a sentence."""
_NON_TEXT_ELEMENTS = frozenset(("desc", "comment", "t-hbr"))
_ANNOTATION_KINDS = {"xpos": "pos", "upos": "pos", "lemma": "lemma"}

_MAX_SET_COUNT = 20
"""Each set has a value for every word, so the limit keeps the memory linear."""

type _Layers = dict[str, list[str | None]]
"""For each annotation set, the class of each word."""


def parse_folia(data: bytes, file: str, selection: ColumnSelection = NO_SELECTION) -> Corpus:
    """Return the words as corrected, without originals, suggestions, alternatives and morphemes.

    ``selection`` names the annotation set of a column, by its alias or by a unique part of its name.

    Raises:
        BenchkitError: There are no words, a word has no text, or several annotation sets could fill one column.
    """
    root = parse_xml_tree(data, file)
    words, sentence_keys = _find_words(root)
    if not words:
        raise create_element_error(file, root, "this FoLiA document has no <w> elements.\nTokenise it first.")
    forms: list[str | None] = [None] * len(words)
    layers: dict[str, _Layers] = {"pos": {}, "lemma": {}}
    set_names = {kind: _get_set_names(root, kind) for kind in layers}
    selected_kinds = {_ANNOTATION_KINDS.get(column) for column in selection}
    if None in selected_kinds:
        raise BenchkitError(f"{file}: FoLiA sets can fill only xpos, upos and lemma; got {', '.join(selection)}.")
    for index, word in enumerate(words):
        for annotation in _iter_annotations(word):
            kind = annotation.tag
            if kind == "t" and annotation.get("class", "current") == "current":
                forms[index] = _extract_text(annotation)
            elif kind in layers:
                set_name = annotation.get("set", "")
                set_name = set_names[kind].get(set_name, set_name)
                if set_name not in layers[kind]:
                    if len(layers[kind]) == _MAX_SET_COUNT:
                        cause = f"<{kind}> has more sets than the limit of {_MAX_SET_COUNT}."
                        raise create_element_error(file, annotation, cause)
                    layers[kind][set_name] = [None] * len(words)
                if layers[kind][set_name][index] is not None:
                    cause = f"the word has a second <{kind}> of the same set.\nDelete one of them."
                    raise create_element_error(file, annotation, cause)
                layers[kind][set_name][index] = annotation.get("class")
    columns = {"form": forms}
    for column, query in selection.items():
        kind = _ANNOTATION_KINDS[column]
        columns[column] = _find_layer(layers[kind], set_names[kind], column, str(query), file)
    for kind in (kind for kind in layers if kind not in selected_kinds):
        for values in layers[kind].values():
            column = "lemma" if kind == "lemma" else "xpos"
            if kind == "pos" and len(layers[kind]) > 1 and is_upos_column(build_value_column(values)):
                column = "upos"
            if columns.setdefault(column, values) is not values:
                cause = f"<{kind}> has the sets {_format_set_names(list(layers[kind]))}"
                raise create_element_error(file, words[0], f"{cause}.\nSelect one with --columns {column}=SET.")
    return assemble_elements(words, columns, sentence_keys, file)


def _find_words(root: Element) -> tuple[list[Element], list[int]]:
    """Return the words and their sentence keys. A sentence that is quoted in another one is part of it."""
    words, sentence_keys, key_count = [], [], 0
    stack = [(root, 0, False)]
    while stack:
        element, key, is_in_sentence = stack.pop()
        if element.tag in _SKIPPED_ELEMENTS or element.get("auth") == "no":
            continue
        if element.tag == "w":
            words.append(element)
            sentence_keys.append(key)
            continue
        if not is_in_sentence and element.tag not in _INLINE_ELEMENTS:
            key = key_count = key_count + 1
        stack += [(child, key, is_in_sentence or element.tag == "s") for child in reversed(element)]
    return words, sentence_keys


def _iter_annotations(word: Element) -> Iterator[Element]:
    """Yield the children of ``word``, with each correction replaced by its result."""
    stack = list(word)
    while stack:
        element = stack.pop()
        if element.tag in _CORRECTION_ELEMENTS:
            stack.extend(element)
        elif element.get("auth") != "no":
            yield element


def _extract_text(text_element: Element) -> str:
    """Return the text inside any markup, with white space collapsed."""
    if len(text_element):
        for element in list(text_element.iter()):
            if element.tag in _NON_TEXT_ELEMENTS:
                element.text = None
    return " ".join("".join(text_element.itertext()).split())


def _get_set_names(root: Element, kind: str) -> dict[str, str]:
    """Return the set for each alias. A sole declared set is the default, which has the empty alias."""
    declarations = root.findall(f"metadata/annotations/{kind}-annotation")
    names = {element.attrib["alias"]: element.get("set", "") for element in declarations if "alias" in element.attrib}
    return names | ({"": declarations[0].get("set", "")} if len(declarations) == 1 else {})


def _find_layer(layers: _Layers, aliases: Mapping[str, str], column: str, query: str, file: str) -> list[str | None]:
    """Return the values of the set whose alias or name is ``query``, or else of the only one whose name contains it."""
    exact_name = aliases.get(query, query)
    matches = [exact_name] if exact_name in layers else [name for name in layers if query in name]
    if len(matches) != 1:
        raise BenchkitError(
            f"{file}: --columns {column}={query} matches {len(matches)} sets; expected 1. "
            f"The sets are {_format_set_names(list(layers)) or 'missing'}."
        )
    return layers[matches[0]]


def _format_set_names(set_names: Sequence[str]) -> str:
    return " and ".join(map(repr, sorted(set_names)))
