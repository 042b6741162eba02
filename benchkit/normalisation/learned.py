"""The built-in normaliser: a lexicon for words in the training pairs, and an edit model for all other words.

Each word type is normalised once, deterministically:

1. A word in the pairs gets its most frequent spelling. If it has several, such as ``das`` and ``dass``, the adjacent
   words decide.
2. Any other word in the modern word list is unchanged.
3. A word that differs from one in the pairs only in case or long s gets that word's spelling.
4. Numbers, addresses and punctuation are unchanged. Other words go through a character transducer: each letter maps to
   zero or more letters, with probabilities conditioned on up to three letters before it, four after it and the previous
   edit. A beam search gives candidates, which are ranked by that probability, their frequency in the list and a
   character 5-gram model of the list.
5. Case is preserved. A word is capitalised if the list suggests a noun and the pairs mostly capitalise such words.

A sentence is fully normalised only if it has evidence of historical spelling: a long s, or a word that the pairs change
and that the list lacks or has ten times less often. In other sentences, listed words are unchanged, and an unlisted
word changes only if an edit wins by a wide margin.
"""

import base64
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from benchkit.errors import BenchkitError
from benchkit.normalisation.casing import capitalise_initial, copy_case, fold_case, replace_glyph_variants
from benchkit.normalisation.context import count_context_features, select_spelling
from benchkit.normalisation.edits import EditModel, count_edits
from benchkit.normalisation.interface import Normaliser, Sentences
from benchkit.normalisation.pairs import Pairs
from benchkit.normalisation.storage import NormaliserCounts, read_counts, write_counts
from benchkit.normalisation.wordlist import WordList

# Weights of the terms added to a spelling's edit log probability: a conditional logit model, fitted on the development
# data of benchmarks/normaliser.py. The length term offsets the n-gram model's bias towards short words.
_LISTED_BONUS, _FREQUENCY_WEIGHT, _NGRAM_WEIGHT, _LENGTH_WEIGHT, _UNCHANGED_BONUS = 2.3, 0.45, 0.35, 0.7, 1.8
_MARGIN = 6.0
"""The score margin over the unchanged word that an edit needs in a sentence classified as modern."""
_MIN_CHANGE_RATIO = 10
"""A word in the word list is old if the pairs change it more than this many times its frequency in the list.

The list can contain old spellings from quotations.
"""
_RARE_THRESHOLD = 5
_MAX_WORD_LENGTH = 60
_NON_WORD = re.compile(r"[\d@#/_]|\w\.\w|^\W*$")
"""Numbers, addresses and punctuation, which only the lexicon may change."""
_CACHE_SIZE = 2**19


class _WordAnalysis(NamedTuple):
    """The spellings of a word without context. ``is_old`` is true if the word marks its sentence as old text."""

    in_old_text: str
    in_modern_text: str
    is_old: bool


class LearnedNormaliser(Normaliser):
    """A normaliser created by ``train`` or ``load``. Training is deterministic."""

    def __init__(self, counts: NormaliserCounts) -> None:
        self._counts = counts
        self._words, self._edits = WordList(counts.words), EditModel(counts.edits)
        self._get_cached_analysis = lru_cache(_CACHE_SIZE)(self._analyse_word)
        self._folded_lexicon = defaultdict[str, Counter[str]](Counter)
        self._capitalisation_counts = Counter[tuple[tuple[str, int], bool]]()
        for old, spellings in counts.lexicon.items():
            for new, count in spellings.items():
                self._folded_lexicon[fold_case(old)][new.lower()] += count
                if old[0].islower():
                    self._capitalisation_counts[self._classify_capitalisation(new, count), new[0].isupper()] += 1

    def __reduce__(self) -> tuple[type[Self], tuple[NormaliserCounts]]:
        """Pickle only the counts, without the cache of analysed words."""
        return type(self), (self._counts,)

    @classmethod
    def train(
        cls, pairs: Pairs, words: Mapping[str, int] | None = None, *, every_sentence: bool = False, seen: bytes = b""
    ) -> Self:
        """Train a normaliser.

        Args:
            pairs: The old and new spellings. The new spellings are also added to the word list.
            words: Modern words with their frequencies.
            every_sentence: Whether to also normalise sentences without evidence of old spelling, as required for a
                respelled copy of training data.
            seen: The fingerprints of the training text, used to detect overlap with gold.

        Returns:
            The trained normaliser.

        Raises:
            BenchkitError: If the two spellings are identical in every pair.
        """
        pair_counts = sorted(pairs.count_pairs().items())
        if all(old == new for (old, new), _ in pair_counts):
            raise BenchkitError("There is nothing to learn: no pair has two different spellings of one word.")
        lexicon: dict[str, dict[str, int]] = {}
        word_counts = Counter({word: count for word, count in (words or {}).items() if word and count > 0})
        for (old, new), count in pair_counts:
            lexicon.setdefault(old, {})[new] = count
            word_counts[new] += count
        editable_pairs = dict.fromkeys(
            (fold_case(old), new.lower()) for (old, new), _ in pair_counts if _is_editable(old)
        )
        counts = NormaliserCounts(
            lexicon=lexicon,
            clues=count_context_features(pairs, lexicon),
            edits=count_edits(editable_pairs),
            words=dict(sorted(word_counts.items())),
            every_sentence=every_sentence,
            seen=base64.b64encode(seen).decode(),
        )
        return cls(counts)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Load a saved normaliser.

        Args:
            path: A file written by ``save``.

        Returns:
            The normaliser.

        Raises:
            BenchkitError: If the file is unreadable, damaged or of an unsupported format version.
        """
        return cls(read_counts(Path(path).expanduser()))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the normaliser as one file of compressed JSON.

        Args:
            path: The output file.
            overwrite: Whether to replace an existing file.

        Raises:
            BenchkitError: If ``path`` exists and ``overwrite`` is false, or it cannot be written.
        """
        write_counts(self._counts, Path(path).expanduser(), overwrite=overwrite)

    @property
    def seen(self) -> bytes:
        """The fingerprints of the training text, as passed to ``train``."""
        return base64.b64decode(self._counts.seen + "===")

    def propose(self, sentences: Sentences) -> list[list[str]]:
        """Return a spelling for each word of ``sentences``."""
        return list(map(self._normalise_sentence, sentences))

    def _normalise_sentence(self, words: Sequence[str]) -> list[str]:
        analyses = list(map(self._get_cached_analysis, words))
        if not (self._counts.every_sentence or any(analysis.is_old for analysis in analyses)):
            return [analysis.in_modern_text for analysis in analyses]
        lexicon, feature_counts, default_spellings = (
            self._counts.lexicon,
            self._counts.clues,
            [analysis.in_old_text for analysis in analyses],
        )
        return [
            select_spelling(lexicon[old], feature_counts[old], default_spellings, index)
            if old in feature_counts
            else default_spellings[index]
            for index, old in enumerate(words)
        ]

    def _analyse_word(self, word: str) -> _WordAnalysis:
        key, is_listed = fold_case(word), word in self._words
        if spelling_counts := self._counts.lexicon.get(word):
            best = self._select_most_frequent(spelling_counts, word)
            is_old = best != word and (
                not is_listed or spelling_counts[best] > _MIN_CHANGE_RATIO * self._words.get_frequency(key)
            )
            return _WordAnalysis(best, word, is_old)
        if is_listed:
            return _WordAnalysis(word, word, False)
        if key in self._folded_lexicon:
            best = self._select_most_frequent(self._folded_lexicon[key], key)
            return _WordAnalysis(self._restore_case(word, best), word, best != word.lower())
        if not _is_editable(word):
            return _WordAnalysis(word, word, False)
        scores = self._edits.search_spellings(key, self._words.is_word_prefix)
        if len(scores) > 1:
            scores = {
                new: score + self._score_spelling(new) + _UNCHANGED_BONUS * (new == key)
                for new, score in scores.items()
            }
        best = max(scores, key=scores.__getitem__, default=key)
        new = self._restore_case(word, best)
        is_confident = best != key and scores[best] - scores.get(key, -math.inf) > _MARGIN
        return _WordAnalysis(new, new if is_confident else word, replace_glyph_variants(word) != word)

    def _select_most_frequent(self, spellings: Mapping[str, int], word: str) -> str:
        return max(
            spellings, key=lambda new: (spellings[new], new == word, self._words.get_frequency(new.lower()), new)
        )

    def _score_spelling(self, spelling: str) -> float:
        frequency = self._words.get_frequency(spelling)
        word_list_score = _LISTED_BONUS + _FREQUENCY_WEIGHT * math.log(frequency) if frequency else 0
        return (
            word_list_score
            + _NGRAM_WEIGHT * self._words.compute_log_probability(spelling)
            + _LENGTH_WEIGHT * len(spelling)
        )

    def _restore_case(self, old: str, new: str) -> str:
        """Apply the case of ``old`` to ``new``, and capitalise it if the pairs mostly capitalise words of its class."""
        word_class = self._classify_capitalisation(new)
        # Old prints also capitalise the letter that follows a decorated initial.
        if self._words.get_frequency(new) and old[:2].isupper() and replace_glyph_variants(old)[2:].islower():
            return capitalise_initial(new)
        cased = copy_case(old, new)
        return (
            capitalise_initial(cased)
            if self._capitalisation_counts[word_class, True] > self._capitalisation_counts[word_class, False]
            else cased
        )

    def _classify_capitalisation(self, spelling: str, excluded_count: int = 0) -> tuple[str, int]:
        """Return the frequency class of ``spelling`` in the word list, and its capitalised share in quarters (0 to 4).

        ``excluded_count`` occurrences are subtracted, so that a training pair is not classified by its own counts.
        """
        word = spelling.lower()
        if frequency := self._words.get_frequency(word) - excluded_count:
            capitalised_count = self._words.count_capitalised(word) - excluded_count * spelling[0].isupper()
            return "rare" if frequency < _RARE_THRESHOLD else "common", round(4 * capitalised_count / frequency)
        if head := self._words.find_compound_head(word):
            return "head", round(4 * self._words.count_capitalised(head) / self._words.get_frequency(head))
        return "nothing", 0


def _is_editable(word: str) -> bool:
    return len(word) <= _MAX_WORD_LENGTH and not _NON_WORD.search(word)
