"""``generate_predictions``, the only path from words to tags. It also runs in workers, so it imports no NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from benchkit.inference.batches import RankedTags, TaggerOutput, TextBatch, WordPrediction
from benchkit.inference.contractions import adapt_contractions, restore_contractions
from benchkit.plugin.tools import Sentences, Word, group_labels_by_level

if TYPE_CHECKING:
    from benchkit.normalisation.patterns import PatternSet
    from benchkit.schema.contraction import Contraction

ToolCall = Callable[[TextBatch, int | None], list[list[Any]]]
"""Returns a validated prediction for each word of ``batch.tool_input``, or n-best tags if a count is passed."""


@dataclass(frozen=True)
class Predictor:
    """A tagger with the configuration of each stage around it.

    Attributes:
        call: Runs the tool in this process, in a subprocess or on a Dask worker, and validates its output.
        levels: The levels that the tool predicts.
        tagset: The declared tagset of the main level, or None.
        joined: The contractions that the tool expects as one word.
        split: The contractions that the tool expects as their parts.
        normaliser: Maps sentences to their normalised spelling.
        tagset_resolver: Determines the main level's tagset from the output. With None, ``tagset`` is trusted.
        patterns: The pattern rules that override the tool's tags.
    """

    call: ToolCall
    levels: tuple[str, ...]
    tagset: str | None
    joined: Sequence[Contraction] = ()
    split: Sequence[Contraction] = ()
    normaliser: Callable[[Sentences], Sentences] | None = None
    tagset_resolver: Callable[[TaggerOutput], str | None] | None = None
    patterns: PatternSet | None = None

    @property
    def tagsets(self) -> dict[str, str | None]:
        """The declared tagset of each level of tags, with the main level first."""
        main_level, *other_levels = (level for level in ("xpos", "upos") if level in self.levels)
        return {main_level: self.tagset} | dict.fromkeys(other_levels, "upos")


def generate_predictions(predictor: Predictor, batch: TextBatch, nbest: int | None = None) -> TaggerOutput:
    """Tag a batch: normalise, adapt contractions, call the tool, restore them, resolve the tagset, apply patterns.

    Args:
        predictor: The tool and the configuration of each stage.
        batch: The sentences. If it has normalised forms, the normaliser is not called again.
        nbest: The maximum number of tags per word, or None for one prediction per word.

    Returns:
        One prediction for each word of ``batch.sentences``.

    Raises:
        Exception: Whatever ``predictor.call`` raises when the tool fails or its output is malformed.
    """
    if predictor.normaliser and batch.normalised is None:
        batch = replace(batch, normalised=predictor.normaliser(batch.sentences))
    adapted_batch, edits = adapt_contractions(batch, predictor.joined, predictor.split)
    predictions = restore_contractions(predictor.call(adapted_batch, nbest), edits, is_ranked=bool(nbest))
    output = TaggerOutput(batch, predictions, predictor.levels, predictor.tagsets, is_ranked=bool(nbest))
    if predictor.tagset_resolver:
        output = replace(output, tagsets={**output.tagsets, output.main_level: predictor.tagset_resolver(output)})
    return apply_patterns(output, predictor.patterns) if predictor.patterns else output


def apply_patterns(output: TaggerOutput, patterns: PatternSet) -> TaggerOutput:
    """Override the tags that a pattern rule does not allow. Rules match the original forms, not the normalised ones.

    This is the last stage of ``generate_predictions``. A run calls it on an earlier output, so as not to tag twice.

    Args:
        output: The tagger's output, which is not modified.
        patterns: The rules for all tagsets.

    Returns:
        The output with the overridden tags. An overridden n-best list has one tag, with probability 1.
    """
    sentences, predictions = output.batch.sentences, list(map(list, output.predictions))
    for level in [output.main_level] if output.is_ranked else output.tagsets:
        allowed_tags = patterns.compile_patterns(output.tagsets[level]).find_allowed_tags(sentences)
        for forms, sentence_predictions in zip(sentences, predictions, strict=True) if allowed_tags else ():
            for index in (index for index, form in enumerate(forms) if form in allowed_tags):
                sentence_predictions[index] = _override_tag(
                    sentence_predictions[index], allowed_tags[forms[index]], level, output
                )
    return replace(output, predictions=predictions)


def _override_tag(
    prediction: WordPrediction | RankedTags, allowed_tags: tuple[str, ...], level: str, output: TaggerOutput
) -> WordPrediction | RankedTags:
    """Return ``prediction`` if its tag at ``level`` is in ``allowed_tags``, otherwise with the first of those."""
    if isinstance(prediction, list):
        return prediction if prediction and prediction[0][0] in allowed_tags else [(allowed_tags[0], 1.0)]
    if len(output.levels) == 1 and not isinstance(prediction, Word):
        return prediction if prediction in allowed_tags else allowed_tags[0]
    word = prediction if isinstance(prediction, Word) else Word(**{output.main_level: prediction})
    [tag] = group_labels_by_level([word], output.levels, output.main_level)[level]
    return word if tag in allowed_tags else word._replace(**{level: allowed_tags[0]})
