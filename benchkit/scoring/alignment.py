"""The pipeline stage that maps the words of each prediction to those of gold."""

from collections.abc import Iterable

from benchkit.alignment.words import align_corpora
from benchkit.corpus.columns import Corpus
from benchkit.inference.predictions import AlignedPrediction, Prediction


def align_predictions(
    gold: Corpus, predictions: Iterable[Prediction], *, incomplete: bool = False
) -> list[AlignedPrediction]:
    """Align the words, tokens and sentences of each prediction with those of ``gold``.

    Args:
        gold: The gold corpus.
        predictions: Predictions for the text of ``gold``, in any segmentation.
        incomplete: Whether a prediction may end before ``gold`` does. The missing words are then unpaired.

    Returns:
        The aligned predictions, in the order of ``predictions``.

    Raises:
        BenchkitError: If a prediction has a different text or, unless ``incomplete``, is truncated.
    """
    return [
        AlignedPrediction(prediction, align_corpora(gold, prediction.corpus, incomplete=incomplete))
        for prediction in predictions
    ]
