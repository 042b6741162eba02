"""A lemmatiser that looks up words in IWNLP's JSON file."""

import json

from pydantic import Field, FilePath

import benchkit

_REMEDY = "get IWNLP.Lemmatizer's JSON file through https://github.com/Liebeck/IWNLP-py"
_CASE_SENSITIVE, _CASE_INSENSITIVE = True, False
_NOUN_LOOKUPS = [
    *(({word_class}, _CASE_SENSITIVE) for word_class in ("Noun", "X", "AdjectivalDeclension")),
    ({"Noun", "X"}, _CASE_INSENSITIVE),
]
_ADJECTIVE_LOOKUPS = [
    ({"Adjective"}, _CASE_SENSITIVE),
    *(({word_class}, _CASE_INSENSITIVE) for word_class in ("Adjective", "Noun", "X", "Verb")),
]
_LOOKUPS_BY_TAG_PREFIX = {"N": _NOUN_LOOKUPS, "ADJ": _ADJECTIVE_LOOKUPS, "V": [({"Verb"}, _CASE_INSENSITIVE)]}
"""The word classes to search for each STTS tag prefix, in the order that IWNLP's own lemmatiser uses."""
_EXCLUDED_ENTRY = {"POS": "Noun", "Form": "die", "Lemma": "Adsorbens"}
"""An entry that IWNLP's own lemmatiser removes."""


class IwnlpOptions(benchkit.Options):
    data: FilePath = Field(description="The file IWNLP.Lemmatizer_DATE.json.")


class Iwnlp(benchkit.Lemmatizer):
    """IWNLP, the German Wiktionary's nouns, adjectives and verbs (Liebeck and Conrad 2015)."""

    name = "iwnlp"
    language = "de"
    tagset = "stts"
    caveat = "not run against the real tool"
    only_when_named = f"needs the option data: {_REMEDY}"
    Options = IwnlpOptions

    def load(self) -> None:
        try:
            entries = json.loads(self.options.data.read_bytes())
            self._entries = {entry["Form"]: entry["Lemmas"] for entry in entries}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise benchkit.BenchkitError(f"{self.options.data} is not IWNLP's data ({error}): {_REMEDY}.") from error

    def lemmatize(self, sentences: benchkit.Sentences, tags: benchkit.Sentences) -> list[list[str | None]]:
        return [
            list(map(self._find_lemma, words, labels, strict=True))
            for words, labels in zip(sentences, tags, strict=True)
        ]

    def _find_lemma(self, word: str, tag: str) -> str | None:
        """Return the first matching lemma in file order, or None."""
        entries = self._entries.get(word.lower().strip(), ())
        for word_classes, is_case_sensitive in (
            _LOOKUPS_BY_TAG_PREFIX.get(tag[:1]) or _LOOKUPS_BY_TAG_PREFIX.get(tag[:3]) or []
        ):
            for entry in entries:
                if (
                    entry["POS"] in word_classes
                    and (entry["Form"] == word or not is_case_sensitive)
                    and entry != _EXCLUDED_ENTRY
                ):
                    return str(entry["Lemma"])
        return None
