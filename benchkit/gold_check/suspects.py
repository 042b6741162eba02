"""Checking a gold corpus: the ranked suspects, their patterns, variation n-grams and mistyped tags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchkit.analysis.word_predictions import WordPredictions
from benchkit.corpus.columns import Indices, convert_to_mask, encode_values
from benchkit.errors import BenchkitError
from benchkit.gold_check.mistyped_tags import find_mistyped_tags
from benchkit.gold_check.out_of_fold import assign_balanced_folds, predict_out_of_fold
from benchkit.gold_check.ranking import rank_words
from benchkit.gold_check.variation import find_variations
from benchkit.labels.recognition import LabelledCorpus
from benchkit.labels.rules import Rules
from benchkit.progress import Progress

MIN_SUSPECT_SCORE = 0.1
_CONTEXT_WORD_COUNT = 10
_PATTERN_EXAMPLE_COUNT = 3


@dataclass(frozen=True, eq=False)
class GoldCheck:
    """The result of ``check_gold``. A word's score is the probability that its tag is wrong.

    Attributes:
        suspects: The words with a score of at least 0.1, highest first, indexed by their position in the corpus.
            The columns are ``file, line, register, left, word, right, gold_tag, suggested_tag, score``.
        patterns: The suspects grouped as ``gold_tag, suggested_tag, suspects, score_sum, words``, highest sum first.
        variations: The words with a minority tag in a variation n-gram, with the columns of ``suspects``.
            ``same_context`` has the count of each tag, and ``context_width`` the number of identical words on each
            side, up to 5.
        mistyped_tags: The tags that are outside the tagset or resemble a typing error, as ``tag, count,
            suggested_tag``. Without a tagset, the taggers must prefer the similar tag.
        scores: The score of each word that has a tag, by position.
        level: The checked column, ``xpos`` or ``upos``.
        tagset: The recognised tagset, or None.
        fold_count: The number of folds.
        folded_by: ``documents`` or ``sentences``.
    """

    suspects: pd.DataFrame
    patterns: pd.DataFrame
    variations: pd.DataFrame
    mistyped_tags: pd.DataFrame
    scores: pd.Series
    level: str
    tagset: str | None
    fold_count: int
    folded_by: str


def find_suspects(text: LabelledCorpus, rules: Rules, seed: int, progress: Progress) -> GoldCheck:
    """Check the tags of ``text`` as they are written. Words without a tag are skipped."""
    has_tag = convert_to_mask(text.labels.is_valid())
    corpus, positions = text.corpus.filter_words(has_tag), np.flatnonzero(has_tag)
    tag_codes, tag_names = encode_values(corpus.column(text.level))
    if len(tag_names) < 2:
        raise BenchkitError(f"The check needs at least 2 different tags; every word has the tag {tag_names[0]!r}.")
    folds, folded_by = assign_balanced_folds(corpus)
    with threadpool_limits(1, "blas"):  # the matrices are narrow, so BLAS threads mostly wait for each other
        matrices = predict_out_of_fold(corpus, tag_codes, folds, seed, progress)
        progress("cross-validation", "ranking", 1, 1)
        ranking = rank_words(corpus, tag_codes, list(matrices.values()), seed)
    mistyped_tags = find_mistyped_tags(tag_codes, ranking.suggested_codes, tag_names, text.tagset, rules)

    words = pd.DataFrame(
        {"suggested_tag": pd.array(tag_names, "string").take(ranking.suggested_codes, allow_fill=True)}
    )
    words["score"] = ranking.scores
    for tag, _, suggested_tag in mistyped_tags.dropna().itertuples(index=False):
        words.loc[tag_codes == tag_names.index(tag), ["suggested_tag", "score"]] = suggested_tag, 1.0
    words = words.join(find_variations(corpus, tag_codes, tag_names)).astype({"context_width": "Int64"})
    words = words.set_axis(pd.Index(positions, name="position"))
    suspects = _build_word_table(text, words[words["score"] >= MIN_SUSPECT_SCORE])
    return GoldCheck(
        suspects,
        _group_by_pattern(suspects),
        _build_word_table(text, words[words["same_context"].notna()]),
        mistyped_tags,
        words["score"],
        text.level,
        text.tagset,
        int(folds.max()) + 1,
        folded_by,
    )


def _build_word_table(text: LabelledCorpus, words: pd.DataFrame) -> pd.DataFrame:
    """Return ``words`` by descending score, with the location, context and gold tag of each."""
    words = words.sort_values("score", ascending=False, kind="stable")
    return build_concordance(text, words.index.to_numpy()).join(words)


def build_concordance(text: LabelledCorpus, positions: Indices) -> pd.DataFrame:
    """Return the location, context and gold tag of the words at ``positions``."""
    predictions = WordPredictions(text.corpus, text.labels, {}, {"": np.zeros(text.corpus.n_words, np.int8)})
    return predictions.build_concordance(positions, _CONTEXT_WORD_COUNT).drop(columns="wrong")


def _group_by_pattern(suspects: pd.DataFrame) -> pd.DataFrame:
    def list_frequent_words(words: pd.Series[str]) -> str:
        counts = words.value_counts().head(_PATTERN_EXAMPLE_COUNT)
        return ", ".join(f"{word} ({count})" if count > 1 else str(word) for word, count in counts.items())

    patterns = suspects.groupby(["gold_tag", "suggested_tag"], as_index=False).agg(
        suspects=("score", "size"), score_sum=("score", "sum"), words=("word", list_frequent_words)
    )
    return patterns.sort_values("score_sum", ascending=False, kind="stable", ignore_index=True)
