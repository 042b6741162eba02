"""The reader for WebLicht's Text Corpus Format (TCF), whose layers refer to tokens by ID.

The layers ``tokens``, ``sentences``, ``POStags``, ``lemmas``, ``morphology`` and ``orthography`` are read. A tag or
lemma that spans several tokens applies to each. With an ``orthography`` layer, a token's modern spelling is its
``replace`` correction, or else the token itself; a deletion or a correction of several tokens gives none. An unknown
token ID and a second value in one layer are errors.

Morphology becomes ``name=value`` pairs, from the analysis with the highest ``score``; a tie gives none. Adjacent
``parts`` with a ``surfaceForm`` are a multiword token.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from benchkit.corpus.columns import Corpus
from benchkit.corpus.readers.xml_tree import assemble_elements, create_element_error, parse_xml_tree

_LAYER_PATHS = {"xpos": "POStags/tag", "lemma": "lemmas/lemma"}


def parse_tcf(data: bytes, file: str) -> Corpus:
    """Return the tokens with their tags, lemmas, morphology and corrected spellings.

    Raises:
        BenchkitError: There are no tokens, an ID is repeated or unknown, or a token has two values in one layer.
    """
    root = parse_xml_tree(data, file)
    tokens = root.findall("TextCorpus/tokens/token")
    if not tokens:
        raise create_element_error(file, root, "this TCF document has no <tokens> layer.\nTokenise it first.")
    token_indices: dict[str, int] = {}
    for index, token in enumerate(tokens):
        if "ID" in token.attrib and token_indices.setdefault(token.attrib["ID"], index) != index:
            raise create_element_error(file, token, f"the token ID '{token.attrib['ID']}' is used twice.")

    def resolve_layer(path: str) -> list[Element | None]:
        return _resolve_references(root.iterfind(f"TextCorpus/{path}"), token_indices, len(tokens), file)

    columns = {"form": [token.text for token in tokens]}
    for name, path in _LAYER_PATHS.items():
        columns[name] = [None if element is None else element.text for element in resolve_layer(path)]
    if root.find("TextCorpus/orthography") is not None:
        corrections = (
            correction
            for correction in root.iterfind("TextCorpus/orthography/correction[@tokenIDs]")
            if correction.get("operation") in ("replace", "delete")
        )
        resolved = _resolve_references(corrections, token_indices, len(tokens), file)
        columns["norm"] = list(map(_get_norm, tokens, resolved, strict=True))
    analyses: defaultdict[int, list[Element]] = defaultdict(list)
    for analysis in root.iterfind("TextCorpus/morphology/analysis"):
        for _, index in _iter_references(analysis, token_indices, file):
            analyses[index] += analysis.findall("tag")
    columns["feats"] = [
        _select_features(analyses[index], file) if index in analyses else None for index in range(len(tokens))
    ]
    keys: dict[Element | None, int] = {}
    sentence_keys = [keys.setdefault(sentence, len(keys)) for sentence in resolve_layer("sentences/sentence")]
    token_lengths = [_count_parts(tokens, index, sentence_keys) for index in range(len(tokens))]
    columns["token_form"] = [
        token.get("surfaceForm") if length else None for token, length in zip(tokens, token_lengths, strict=True)
    ]
    return assemble_elements(tokens, columns, sentence_keys, file, token_lengths)


def _count_parts(tokens: Sequence[Element], index: int, sentence_keys: Sequence[int]) -> int | None:
    """Return the length of the TCF 5 multiword token at ``index``, if its parts are adjacent in one sentence."""
    token = tokens[index]
    if "parts" not in token.attrib or not token.get("surfaceForm", "").strip():
        return None
    part_ids = token.attrib["parts"].split()
    end = index + len(part_ids)
    is_adjacent = part_ids == [part.get("ID") for part in tokens[index:end]] and len(set(sentence_keys[index:end])) == 1
    return len(part_ids) if is_adjacent and len(part_ids) > 1 else None


def _select_features(tags: Sequence[Element], file: str) -> str | None:
    """Return the features of the ``<tag>`` with the highest score, or None if different analyses share that score."""
    candidates: defaultdict[float, set[str]] = defaultdict(set)
    for tag in tags:
        try:
            score = float(tag.get("score", -math.inf))
        except ValueError:
            raise create_element_error(file, tag, f"score must be a number; got '{tag.get('score')}'.") from None
        leaves = (feature for feature in tag.iter("f") if not len(feature))
        candidates[score].add("|".join(f"{leaf.get('name')}={(leaf.text or '').strip()}" for leaf in leaves))
    best = candidates[max(candidates, default=0)]
    return best.pop() if len(best) == 1 else None


def _iter_references(annotation: Element, token_indices: Mapping[str, int], file: str) -> Iterator[tuple[str, int]]:
    """Yield the ID and the index of each token that ``annotation`` refers to."""
    for token_id in annotation.get("tokenIDs", "").split() or [""]:
        if token_id not in token_indices:
            raise create_element_error(file, annotation, f"tokenIDs refers to '{token_id}', which is no token.")
        yield token_id, token_indices[token_id]


def _resolve_references(
    annotations: Iterable[Element], token_indices: Mapping[str, int], token_count: int, file: str
) -> list[Element | None]:
    """Return the annotation that refers to each token."""
    resolved: list[Element | None] = [None] * token_count
    for annotation in annotations:
        for token_id, index in _iter_references(annotation, token_indices, file):
            if resolved[index] is not None:
                cause = f"the token '{token_id}' has a second <{annotation.tag}>.\nDelete one of them."
                raise create_element_error(file, annotation, cause)
            resolved[index] = annotation
    return resolved


def _get_norm(token: Element, correction: Element | None) -> str | None:
    """The layer lists only the tokens that change. A correction of several tokens is the spelling of none of them."""
    if correction is None:
        return token.text
    is_replacement = correction.get("operation") == "replace" and len(correction.attrib["tokenIDs"].split()) == 1
    return correction.text if is_replacement else None
