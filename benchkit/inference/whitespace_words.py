"""Withholding words of white space only from a tagger. Many tools drop such a word or fail on it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from benchkit.inference.batches import MultiwordToken, TaggerOutput, TextBatch
from benchkit.plugin.tools import Sentences


def predict_without_whitespace(batch: TextBatch, predict: Callable[[TextBatch], TaggerOutput]) -> TaggerOutput:
    """Call ``predict`` on the other words of ``batch``, and return no prediction for each word of white space only."""
    if not batch.may_have_whitespace_words or all(map(str.strip, chain.from_iterable(batch.sentences))):
        return predict(batch)
    kept_indices = [[index for index, form in enumerate(forms) if form.strip()] for forms in batch.sentences]

    def select_words(sentences: Sentences) -> Sentences:
        return [[forms[index] for index in indices] for forms, indices in zip(sentences, kept_indices, strict=True)]

    def restore_words[T](defaults: list[list[T]], values: Sequence[Sequence[T]]) -> list[list[T]]:
        for sentence, indices, sentence_values in zip(defaults, kept_indices, values, strict=True):
            for index, value in zip(indices, sentence_values, strict=True):
                sentence[index] = value
        return defaults

    tokens = [
        MultiwordToken(sentence, bisect_left(kept_indices[sentence], start), length, form)
        for sentence, start, length, form in batch.multiword_tokens
        if all(map(str.strip, batch.sentences[sentence][start : start + length]))
    ]
    output = predict(
        TextBatch(select_words(batch.sentences), tokens, batch.normalised and select_words(batch.normalised))
    )
    if output.batch.normalised is not None:
        batch = replace(batch, normalised=restore_words(list(map(list, batch.sentences)), output.batch.normalised))
    empty_predictions: list[list[object]] = [
        [[] if output.is_ranked else None for _ in forms] for forms in batch.sentences
    ]
    return replace(output, batch=batch, predictions=restore_words(empty_predictions, output.predictions))
