"""The reader for CorA-XML, the format of the reference corpora of historical German.

The words are the annotated tokens (``<mod>``, ``<tok_anno>`` or ``<anno>``) in their ``utf`` spelling, or else
``trans``. The layers ``pos``, ``lemma``, ``norm`` and ``morph`` or ``infl`` are read, and a tagger's suggestions are
not.

A sentence ends where ``boundary``, ``bound_sent`` or ``punc`` is ``Satz``, ``Satzteil_F``, ``DE``, ``EE``, ``IE`` or
``QE``, or contains ``.``, ``!`` or ``?``. It includes any directly following tokens whose tag starts with ``$``. A file
without these labels is one sentence.
"""

import re

from benchkit.corpus.columns import Corpus
from benchkit.corpus.readers.column_selection import NO_SELECTION, ColumnSelection
from benchkit.corpus.readers.xml_tree import assemble_elements, create_element_error, parse_xml_tree
from benchkit.errors import BenchkitError, format_choices

_WORD_ELEMENTS = ("mod", "tok_anno", "anno")
_COLUMNS = {"pos": "xpos", "lemma": "lemma", "norm": "norm", "morph": "feats", "infl": "feats"}
_BOUNDARY_ELEMENTS = ("boundary", "bound_sent", "punc")
_SENTENCE_END = re.compile(r"^(Satz|Satzteil_F|[DEIQ]E)$|[.!?]")
"""The labels of ReN and ReM, or modern punctuation."""


def parse_cora(data: bytes, file: str, selection: ColumnSelection = NO_SELECTION) -> Corpus:
    """Return the annotated tokens, not the diplomatic ones. A tagger's ``<suggestions>`` are not read.

    ``selection`` names the annotation layer of a column, or the attribute for ``form``.

    Raises:
        BenchkitError: A token has no text or two values in one layer, or no token has a selected layer.
    """
    root = parse_xml_tree(data, file)
    words = [child for token in root.iter("token") for child in token if child.tag in _WORD_ELEMENTS]
    for column, source in selection.items():
        names = {name for word in words for name in (word.attrib if column == "form" else (item.tag for item in word))}
        if source not in names:
            choices = format_choices(str(source), sorted(filter(str.isidentifier, names)))
            raise BenchkitError(f"{file}: --columns has {column}={source}, but no token has '{source}'. {choices}")
    layers = {layer: column for layer, column in _COLUMNS.items() if column not in selection}
    layers |= {str(layer): column for column, layer in selection.items() if column != "form"}
    columns: dict[str, list[str | None]] = {name: [None] * len(words) for name in ("xpos", *layers.values())}
    columns["form"] = [word.get(str(selection.get("form", "utf"))) or word.get("trans") for word in words]
    sentence_keys, sentence_key, follows_boundary = [], 0, False
    for index, word in enumerate(words):
        ends_sentence = False
        for annotation in word:
            if name := layers.get(annotation.tag):
                if columns[name][index]:
                    cause = f"the token has a second {name} annotation.\nDelete one of them."
                    raise create_element_error(file, annotation, cause)
                columns[name][index] = annotation.get("tag")
            if annotation.tag in _BOUNDARY_ELEMENTS and _SENTENCE_END.search(annotation.get("tag", "")):
                ends_sentence = True
        # The boundary is annotated on the last word, so the punctuation after it belongs to the same sentence.
        if follows_boundary and not (columns["xpos"][index] or "").startswith("$"):
            sentence_key, follows_boundary = sentence_key + 1, False
        follows_boundary |= ends_sentence
        sentence_keys.append(sentence_key)
    return assemble_elements(words, columns, sentence_keys, file)
