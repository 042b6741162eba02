"""The reader for EXMARaLDA basic transcriptions with one event for each word.

A tier's category is read like a column title, such as ``pos``, ``lemma``, ``norm`` or ``sentence``.

- The speakers are those with a tag tier, or if there is none, those with a tier such as ``word`` or ``tok``.
- The words are the speaker's tier with such a category, or else the transcription tier, that has an event for each tag.
- The labels are the events with the word's start and end.
- The sentences are the events of a ``sentence`` tier, or else a speaker's words up to a gap in the timeline, ordered by
  their start.

A tag that does not span exactly one word is an error, and so are two tiers that could fill one column.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from benchkit.corpus.columns import Corpus
from benchkit.corpus.readers.column_titles import get_column_name
from benchkit.corpus.readers.xml_tree import assemble_elements, create_element_error, parse_xml_tree

_LABEL_COLUMNS = ("xpos", "upos", "lemma", "norm")
_TAG_COLUMNS = ("xpos", "upos")

type _Span = tuple[int, int]
"""The indices of an event's start and end in the timeline."""


@dataclass(frozen=True)
class _Tier:
    """A tier with the column that its category names, and its events that are not blank, in temporal order."""

    element: Element
    column: str
    events: dict[_Span, Element]


def parse_exmaralda(data: bytes, file: str) -> Corpus:
    """Return the words of each speaker who has a tag tier, with the sentences in the order of their start.

    Raises:
        BenchkitError: The word tier or a label tier is missing or ambiguous, or a tag does not span exactly one word.
    """
    root = parse_xml_tree(data, file)
    time_indices = {point.get("id"): index for index, point in enumerate(root.iter("tli"))}
    speakers: dict[str | None, list[_Tier]] = {}
    for element in root.iter("tier"):
        if (tier := _parse_tier(element, time_indices, file)).events:
            speakers.setdefault(element.get("speaker"), []).append(tier)
    if len(speakers) == 2 and None in speakers and not any(map(_is_word_candidate, speakers[None])):
        speakers = {None: [tier for tiers in speakers.values() for tier in tiers]}
    tagged = [tiers for tiers in speakers.values() if any(tier.column in _TAG_COLUMNS for tier in tiers)]
    selected = tagged or [tiers for tiers in speakers.values() if any(tier.column == "form" for tier in tiers)]
    if not selected:
        cause = "no tier has a category such as 'pos' or 'word'.\nSet the category of the tiers with tags and words."
        raise create_element_error(file, root, cause)

    words: list[tuple[int, Element, dict[str, str]]] = []
    for speaker_index, tiers in enumerate(selected):
        label_tiers = _select_label_tiers(tiers, file)
        word_tier = _select_word_tier(tiers, label_tiers, file)
        sentence_starts = _find_sentence_starts(word_tier, label_tiers.pop("sentence", None))
        label_tiers["form"] = word_tier
        for span, event in word_tier.events.items():
            start = sentence_starts[bisect_right(sentence_starts, span[0]) - 1]
            values = {name: _get_text(tier.events[span]) for name, tier in label_tiers.items() if span in tier.events}
            words.append((start * len(selected) + speaker_index, event, values))
    words.sort(key=lambda word: word[0])
    columns = {name: [values.get(name) for _, _, values in words] for name in ("form", *_LABEL_COLUMNS)}
    return assemble_elements([word[1] for word in words], columns, [word[0] for word in words], file)


def _get_text(event: Element) -> str:
    """Return the text of ``event``, without that of its ``<ud-information>`` children."""
    text = event.text or ""
    if len(event):
        text += "".join(child.tail or "" for child in event)
    return text.strip()


def _parse_tier(element: Element, time_indices: Mapping[str | None, int], file: str) -> _Tier:
    events: dict[_Span, Element] = {}
    for event in filter(_get_text, element.iterfind("event")):
        start, end = time_indices.get(event.get("start")), time_indices.get(event.get("end"))
        if start is None or end is None:
            raise create_element_error(file, event, "the event's start or end is not in the timeline.")
        if events.setdefault((start, end), event) is not event:
            raise create_element_error(file, event, "another event of this tier has the same start and end.")
    category = element.get("category", "")
    column = "form" if category.lower() == "tok" else get_column_name(category)
    return _Tier(element, column, dict(sorted(events.items())))


def _is_word_candidate(tier: _Tier) -> bool:
    return tier.column == "form" or (not tier.column and tier.element.get("type") == "t")


def _select_label_tiers(tiers: Sequence[_Tier], file: str) -> dict[str, _Tier]:
    label_tiers: dict[str, _Tier] = {}
    for tier in tiers:
        if tier.column in (*_LABEL_COLUMNS, "sentence") and label_tiers.setdefault(tier.column, tier) is not tier:
            cause = f"this is the speaker's second {tier.column} tier.\nChange the category of one of them."
            raise create_element_error(file, tier.element, cause)
    return label_tiers


def _select_word_tier(tiers: Sequence[_Tier], label_tiers: Mapping[str, _Tier], file: str) -> _Tier:
    """Return the tier that has an event for each tag. A category such as ``word`` precedes the tier type."""
    tags = {span: tag for name in _TAG_COLUMNS if name in label_tiers for span, tag in label_tiers[name].events.items()}
    remedy = "Give the category 'word' to the one tier that has an event for each word."
    for tag in tags.values():
        if " " in _get_text(tag):
            raise create_element_error(file, tag, f"expected one tag in each event; got '{_get_text(tag)}'.")
    candidates = list(filter(_is_word_candidate, tiers))
    aligned = [tier for tier in candidates if tags.keys() <= tier.events.keys()]
    aligned = [tier for tier in aligned if tier.column == "form"] or aligned
    if len(aligned) > 1:
        categories = " and ".join(repr(tier.element.get("category")) for tier in aligned)
        raise create_element_error(file, aligned[1].element, f"the tiers {categories} could hold the words.\n{remedy}")
    if not aligned:
        word_spans = candidates[0].events if candidates else {}
        tag = next(tag for span, tag in tags.items() if span not in word_spans)
        raise create_element_error(file, tag, f"no word has the start and end of this tag.\n{remedy}")
    return aligned[0]


def _find_sentence_starts(word_tier: _Tier, sentence_tier: _Tier | None) -> list[int]:
    """Return the timeline indices of the sentence boundaries. Without ``sentence_tier``, they follow gaps."""
    if sentence_tier:
        return sorted({0}.union(*sentence_tier.events))
    word_ends = {end for start, end in word_tier.events if end > start}
    return [start for start, _ in word_tier.events if start not in word_ends]
