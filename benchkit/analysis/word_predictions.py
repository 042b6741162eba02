"""Each system's tag for each gold word, and the concordance lines that show them in context."""

from __future__ import annotations  # inspect.signature must not evaluate names that are imported only for typing

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchkit.corpus.columns import Corpus, Indices, Mask, compare_columns, convert_to_mask
from benchkit.errors import BenchkitError, format_choices

if TYPE_CHECKING:
    import pandas as pd

CAUSES = ("segmentation", "no answer", "convention", "mistake")
SEGMENTATION, NO_PREDICTION, CONVENTION, MISTAKE = range(1, len(CAUSES) + 1)
Causes = NDArray[np.int8]
"""The 1-based index into ``CAUSES`` for each gold word; 0 for a word that is correct or is not counted."""

SYSTEM_COLUMN_PREFIX = "system="
"""The prefix of a system's name in a concordance column header."""
DEFAULT_CONTEXT_WORDS = 6


@dataclass(frozen=True, eq=False, repr=False)
class WordPredictions:
    """The tags of one level as they were compared in the ranking variant.

    Attributes:
        corpus: The gold corpus.
        gold: The gold tag of each word.
        tags: By system, the predicted tag of each gold word.
        causes: By system, the error cause code of each gold word.
        is_known: Whether the form of each word is in the training data; None if the run has no training data.
    """

    corpus: Corpus
    gold: pa.Array
    tags: dict[str, pa.Array]
    causes: dict[str, Causes]
    is_known: Mask | None = None

    def select_systems(self, systems: Sequence[str]) -> Self:
        """Return the predictions of some of the systems.

        Args:
            systems: The names of the systems, in the order of the result.

        Returns:
            A copy that shares the columns.
        """
        tags, causes = ({name: columns[name] for name in systems} for columns in (self.tags, self.causes))
        return replace(self, tags=tags, causes=causes)

    def find_words(
        self,
        *,
        gold_tag: str | None = None,
        predicted_tag: str | None = None,
        both_ways: bool = False,
        word: str | None = None,
        word_pattern: str | None = None,
        vocabulary: str | None = None,
        register: str | None = None,
        system: str | None = None,
        correct_system: str | None = None,
        cause: str | None = None,
        unanimous: bool = False,
        right_too: bool = False,
    ) -> Indices:
        """Find the incorrectly tagged words that match all filters. A filter that is None is ignored.

        Args:
            gold_tag: The gold tag.
            predicted_tag: The predicted tag.
            both_ways: Whether to also match with ``gold_tag`` and ``predicted_tag`` swapped.
            word: The word form.
            word_pattern: A regular expression in RE2 syntax that matches the whole form.
            vocabulary: ``known`` or ``unknown``: whether the form is in the training data.
            register: The register of the sentence.
            system: The system whose errors are selected; by default any system.
            correct_system: A system that tags the word correctly.
            cause: The error cause, one of ``CAUSES``.
            unanimous: Whether to select only words for which all systems predict the same incorrect tag.
            right_too: Whether to include correctly tagged words.

        Returns:
            The indices of the words in gold, in ascending order.

        Raises:
            BenchkitError: If a tag, register, system or cause is unknown, ``word_pattern`` is invalid,
                ``vocabulary`` is set without training data, or ``unanimous`` has fewer than two systems.
        """
        for name in (system, correct_system):
            _validate_choice("system", name, set(self.tags))
        _validate_choice("cause", cause, set(CAUSES))
        for tag in (gold_tag, predicted_tag):
            _validate_choice("tag", tag, self._known_tags)
        tag_pairs = [(gold_tag, predicted_tag), (predicted_tag, gold_tag)][: 1 + both_ways]
        is_match = np.zeros(self.corpus.n_words, np.bool_)
        for expected, predicted in tag_pairs:
            candidates = np.flatnonzero(np.broadcast_to(_match_tag(self.gold, expected), len(is_match)))
            for name in [system] if system else self.tags:
                causes = self.causes[name][candidates]
                indices = candidates[causes == CAUSES.index(cause) + 1 if cause else (causes > 0) | right_too]
                is_match[indices] |= _match_tag(self.tags[name].take(indices), predicted)
        if correct_system is not None:
            is_match &= (self.causes[correct_system] == 0) & convert_to_mask(self.gold.is_valid())
        if word_pattern is not None:
            is_match &= _match_pattern(self.corpus.column("form"), word_pattern)
        if vocabulary is not None:
            is_match &= self._match_vocabulary(vocabulary)
        if word is not None:
            is_match &= convert_to_mask(pc.equal(self.corpus.column("form"), word))
        if register is not None:
            registers = self.corpus.sentences["register"]
            _validate_choice("register", register, set(registers.unique().to_pylist()))
            is_match &= np.repeat(convert_to_mask(pc.equal(registers, register)), self.corpus.lengths)
        return np.flatnonzero(is_match & self._is_unanimous_error if unanimous else is_match)

    def _match_vocabulary(self, vocabulary: str) -> Mask:
        if vocabulary not in ("known", "unknown"):
            raise BenchkitError(f"--vocabulary must be known or unknown; got '{vocabulary}'.")
        if self.is_known is None:
            raise BenchkitError("--vocabulary requires a run with training data. Score it again with --train.")
        return self.is_known if vocabulary == "known" else ~self.is_known

    @cached_property
    def _known_tags(self) -> set[str]:
        return {tag for tags in (self.gold, *self.tags.values()) for tag in tags.dictionary.to_pylist()}

    @cached_property
    def _is_unanimous_error(self) -> Mask:
        if len(self.tags) < 2:
            raise BenchkitError(f"--unanimous requires at least two systems with tags; got {len(self.tags)}.")
        first_tags = next(iter(self.tags.values()))
        is_unanimous: Mask = np.all(
            [compare_columns(first_tags, tags) & (self.causes[name] > 0) for name, tags in self.tags.items()], axis=0
        )
        return is_unanimous

    def build_concordance(self, indices: Indices, context: int = DEFAULT_CONTEXT_WORDS) -> pd.DataFrame:
        """Build a concordance line for each word in ``indices``.

        Args:
            indices: The indices of the words in gold.
            context: The maximum number of words of the same sentence on each side.

        Returns:
            A table indexed by ``indices``, with the columns ``file``, ``line``, ``register``, ``left``, ``word``,
                ``right``, ``gold_tag``, ``wrong`` (the number of systems with an error), and ``system=NAME`` for
                each system's tag.
        """
        corpus, forms = self.corpus, self.corpus.column("form")
        sentences = np.searchsorted(corpus.offsets, indices, "right") - 1
        context = min(context, corpus.n_words)

        def join_words(starts: Indices, ends: Indices) -> pa.Array:
            spans = pa.ListViewArray.from_arrays(starts.astype(np.int32), (ends - starts).astype(np.int32), forms)
            offsets = np.concatenate([[0], np.cumsum(ends - starts)]).astype(np.int32)
            return pc.binary_join(pa.ListArray.from_arrays(offsets, spans.flatten()), " ")

        columns = {
            "file": corpus.sentences["file"].take(sentences),
            "line": corpus.column("line").take(indices),
            "register": corpus.sentences["register"].take(sentences),
            "left": join_words(np.maximum(indices - context, corpus.offsets[sentences]), indices),
            "word": forms.take(indices),
            "right": join_words(indices + 1, np.minimum(indices + 1 + context, corpus.offsets[sentences + 1])),
            "gold_tag": self.gold.take(indices).cast(pa.string()),
            "wrong": np.sum([causes[indices] > 0 for causes in self.causes.values()], axis=0),
            **{SYSTEM_COLUMN_PREFIX + name: tags.take(indices).cast(pa.string()) for name, tags in self.tags.items()},
        }
        import pandas as pd

        types = {pa.string(): pd.StringDtype(), pa.int64(): pd.Int64Dtype()}
        lines: pd.DataFrame = pa.table(columns).to_pandas(types_mapper=types.get)
        return lines.set_axis(pd.Index(indices, name="position"))


def _match_tag(tags: pa.DictionaryArray, tag: str | None) -> Mask | bool:
    return tag is None or convert_to_mask(pc.equal(tags.indices, tags.dictionary.index(tag)))


def _match_pattern(forms: pa.Array, pattern: str) -> Mask:
    try:
        pc.match_substring_regex(pa.array([""]), pattern)  # the enclosing group would accept "a)(b"
        return convert_to_mask(pc.match_substring_regex(forms, f"^(?:{pattern})$"))
    except pa.ArrowInvalid as error:
        raise BenchkitError(f"--word-pattern '{pattern}' cannot be used. {error}") from error


def _validate_choice(parameter: str, name: str | None, choices: set[str]) -> None:
    if name is not None and name not in choices:
        case_variant = next((choice for choice in sorted(choices) if choice.lower() == name.lower()), None)
        hint = f"Did you mean '{case_variant}'?" if case_variant else format_choices(name, choices)
        raise BenchkitError(f"There is no {parameter} '{name}' in this run's predictions. {hint}")
