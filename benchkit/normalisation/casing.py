"""Case folding, glyph normalisation and case restoration for words."""

import re
import unicodedata

_GLYPH_VARIANTS = {ord(glyph): unicodedata.normalize("NFKC", glyph) for glyph in "ſﬀﬁﬂﬃﬄﬅﬆ"}
_LETTER = re.compile(".[\u0300-\u036f\u1dc0-\u1dff]*", re.DOTALL)


def replace_glyph_variants(word: str) -> str:
    """Expand the long s and the ligatures in ``word``, whose use varies between printers."""
    return word.translate(_GLYPH_VARIANTS)


def fold_case(word: str) -> str:
    return replace_glyph_variants(word).lower()


def split_letters(word: str) -> list[str]:
    """Split ``word`` into letters, each with its combining marks, such as the superscript e of ``uͤ``."""
    return list(word) if word.isascii() else _LETTER.findall(word)


def strip_diacritics(letter: str) -> str:
    """Return the base character of ``letter``, so that ``uͤ`` and ``ü`` compare equal."""
    return unicodedata.normalize("NFD", letter)[0]


def capitalise_initial(word: str) -> str:
    return word[:1].title() + word[1:]


def copy_case(template: str, word: str) -> str:
    """Apply the capitalisation of ``template`` to the lower-case ``word``, another spelling of the same word."""
    if word == fold_case(template):
        return replace_glyph_variants(template)
    if template.count("-") == word.count("-") > 0:
        return "-".join(map(copy_case, template.split("-"), word.split("-"), strict=True))
    if template.isupper() and len(template) > 1:
        return word.upper()
    return capitalise_initial(word) if template[:1].isupper() else word
