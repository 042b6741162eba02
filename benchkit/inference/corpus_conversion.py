"""Converting a ``Corpus`` to the input of ``generate_predictions``, and its output to a ``Prediction``."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, convert_to_mask
from benchkit.inference.batches import MultiwordToken, TaggerOutput, TextBatch

if TYPE_CHECKING:
    from benchkit.inference.predictions import Prediction
    from benchkit.labels.recognition import LabelledCorpus


def build_batch(corpus: Corpus) -> TextBatch:
    """Return the word forms and multiword tokens of ``corpus``, without any label."""
    is_whitespace = pc.or_(pc.utf8_is_space(corpus.column("form")), pc.equal(corpus.column("form"), ""))
    batch = TextBatch(corpus.by_sentence(), may_have_whitespace_words=bool(is_whitespace.true_count))
    if not corpus.has("token_form"):
        return batch
    positions = np.flatnonzero(convert_to_mask(corpus.column("token_form").is_valid()))
    sentence_indices = corpus.sentence_of_word[positions]
    starts = positions - corpus.offsets[sentence_indices]
    lengths, forms = corpus.words.select(["token_length", "token_form"]).take(positions).to_pydict().values()
    tokens = map(MultiwordToken, sentence_indices.tolist(), starts.tolist(), lengths, forms, strict=True)
    return replace(batch, multiword_tokens=list(tokens))


def build_prediction(output: TaggerOutput, corpus: Corpus, gold: LabelledCorpus) -> Prediction:
    """Attach a tagger's output to its words.

    Args:
        output: The output for the words of ``corpus``.
        corpus: The unlabelled words.
        gold: The gold standard. UPOS tags that were returned as XPOS move to the UPOS column, unless gold has
            them as XPOS too.

    Returns:
        The prediction of the step ``tag``.
    """
    from benchkit.inference.predictions import Prediction  # deferred, because `benchkit tag` needs no alignment

    columns, levels, tagsets = output.get_columns(), frozenset(output.levels), dict(output.tagsets)
    if tagsets == {"xpos": "upos"} and (gold.level, gold.tagset) != ("xpos", "upos"):
        corpus, columns["upos"] = corpus.with_words(xpos=pa.nulls(corpus.n_words)), columns.pop("xpos")
        levels, tagsets = levels - {"xpos"} | {"upos"}, {"upos": "upos"}
    return Prediction(corpus.with_words(**columns), levels, tagsets)
