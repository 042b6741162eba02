"""Serialisation of a program's input, with substitutes for words and tags that its format cannot represent."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, filterfalse, repeat

from benchkit.plugin.external.description import InputLayout
from benchkit.plugin.tools import Sentences


@dataclass(frozen=True)
class ProgramRequest:
    """The input of one program call.

    Attributes:
        sentences: The sentences after substitution, without empty sentences and split at ``longest_sentence``.
        words: The words of ``sentences`` as a flat list.
        data: The encoded input.
    """

    sentences: Sentences
    words: list[str]
    data: bytes


def encode_sentences(
    sentences: Sentences, tags: Sentences | None, layout: InputLayout, encoding: str
) -> ProgramRequest:
    """Serialise ``sentences``, with ``tags`` if present, in the format of ``layout``."""
    words = list(chain.from_iterable(sentences))
    if substitutes := _build_word_substitutes(set(words), layout, encoding):
        is_unchanged = substitutes.keys().isdisjoint
        sentences = [
            sentence if is_unchanged(sentence) else list(map(substitutes.get, sentence, sentence, strict=True))
            for sentence in sentences
        ]
        words = list(chain.from_iterable(sentences))
    sentences = _split_long_sentences(sentences, layout.longest_sentence)
    tags = tags and _split_long_sentences(tags, layout.longest_sentence)
    items: Iterable[Iterable[str]] = sentences
    if layout.format == "conllu":
        items = map(_format_conllu_lines, sentences, tags or repeat(None), strict=False)
    elif tags:
        items = (
            map(layout.column_separator.join, zip(*pair, strict=True)) for pair in zip(sentences, tags, strict=True)
        )
    if layout.format == "horizontal":
        separator, terminator = " ", f" {layout.sentence_end}".rstrip() + "\n"
    else:
        separator, terminator = "\n", f"\n{layout.sentence_end}\n"
    text = terminator.join(map(separator.join, items)) + terminator
    return ProgramRequest(sentences, words, (layout.before + text + layout.after).encode(encoding, "xmlcharrefreplace"))


def encode_texts(texts: Sequence[str], layout: InputLayout, encoding: str) -> tuple[bytes, str]:
    """Return the encoded ``texts`` and the sentinel word that delimits them.

    Each text and each sentinel is one paragraph, or one line in the horizontal format.
    """
    boundary = "Benchkitboundary"
    while any(boundary in text for text in texts):
        boundary += "y"
    if layout.format == "horizontal":
        texts = [" ".join(text.split()) for text in texts]
    separator = "\n" if layout.format == "horizontal" else "\n\n"
    body = "".join(part + separator for text in texts for part in (text.strip(), boundary) if part)
    return (layout.before + body + layout.after).encode(encoding, "replace"), boundary


def build_tag_substitutes(tags: Sentences, reserved_strings: Iterable[str], encoding: str) -> dict[str, str]:
    """Return a substitute for each tag that contains an unsafe character or one of ``reserved_strings``."""
    distinct_tags, substrings = (
        set(chain.from_iterable(tags)),
        [substring for substring in reserved_strings if substring],
    )
    unsafe_tags = [
        tag
        for tag in sorted(distinct_tags)
        if any(mark in tag for mark in substrings) or _find_unsafe_characters(set(tag), encoding)
    ]
    substitutes = (name for number in count() if (name := f"TAG{number}") not in distinct_tags)
    return dict(zip(unsafe_tags, substitutes, strict=False))


def _find_unsafe_characters(characters: set[str], encoding: str) -> set[str]:
    """Return the whitespace, control characters, byte order marks and unencodable characters in ``characters``.

    A lone surrogate is unencodable in every encoding.
    """
    return {
        character
        for character in characters
        if character.isspace()
        or character < " "
        or character in "\x7f\ufeff"
        or not character.encode(encoding, "ignore")
    }


def _build_word_substitutes(words: set[str], layout: InputLayout, encoding: str) -> dict[str, str]:
    """Return a substitute for each of ``words`` that ``layout`` or ``encoding`` cannot represent.

    Whitespace becomes ``_``. Other characters become references such as ``&#8222;``, so distinct words stay
    distinct.
    """
    allows_alphanumerics = not any(map(str.isalnum, layout.forbidden))
    # Most words are ASCII alphanumeric; excluding them makes the scan fast.
    candidates = {*filterfalse(str.isalnum, words), *filterfalse(str.isascii, words)} if allows_alphanumerics else words
    characters = set("".join(candidates))
    unsafe_characters = _find_unsafe_characters(characters, encoding) | (characters & set(layout.forbidden))
    if layout.spaces and layout.format != "horizontal":
        unsafe_characters.discard(" ")
    unsafe_patterns = [f"[{re.escape(''.join(unsafe_characters))}]"] if unsafe_characters else []
    unsafe_patterns += ["^ ", " $"] if " " in characters - unsafe_characters else []
    reserved_patterns = [layout.reserved, re.escape(layout.sentence_end)]
    reserved = re.compile("|".join(f"(?:{pattern})" for pattern in reserved_patterns if pattern) or "(?!)")

    unsafe_words = {""} & words
    if unsafe_patterns:
        unsafe_words.update(filter(re.compile("|".join(unsafe_patterns)).search, candidates))
    if any(reserved_patterns):
        unsafe_words.update(filter(reserved.fullmatch, words))
    if layout.longest_word and max(map(len, words), default=0) > layout.longest_word:
        unsafe_words.update(word for word in words if len(word) > layout.longest_word)

    translation_table = {
        ord(character): "_" if character.isspace() else f"&#{ord(character)};" for character in unsafe_characters
    }

    def escape_word(word: str) -> str:
        word = (word.strip() or "_").translate(translation_table)[: layout.longest_word].strip()
        return f"&#{ord(word[0])};{word[1:]}" if reserved.fullmatch(word) else word

    return {word: escape_word(word) for word in unsafe_words}


def _split_long_sentences(sentences: Sentences, max_length: int | None) -> Sentences:
    if max_length and max(map(len, sentences), default=0) > max_length:
        return [
            sentence[start : start + max_length]
            for sentence in sentences
            for start in range(0, len(sentence), max_length)
        ]
    return list(filter(None, sentences))


def _format_conllu_lines(words: Sequence[str], tags: Sequence[str] | None) -> list[str]:
    """Format ``words`` as CoNLL-U lines. Tagged words get a dummy arc, because some parsers skip lines without one."""
    arc = "0\tdep" if tags else "_\t_"
    pairs = enumerate(zip(words, tags or ["_"] * len(words), strict=True), 1)
    return [f"{number}\t{word}\t_\t{tag}\t{tag}\t_\t{arc}\t_\t_" for number, (word, tag) in pairs]
