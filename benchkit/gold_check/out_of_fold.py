"""Each word's tag probabilities from taggers that were trained on the other folds of the corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchkit.corpus.columns import Corpus, Indices, compute_offsets
from benchkit.datasets.overlap import assign_folds
from benchkit.errors import BenchkitError
from benchkit.execution.in_process_executor import InProcessExecutor
from benchkit.execution.nbest_arrays import NBestArrays
from benchkit.execution.system_spec import SystemSpec, create_tool
from benchkit.inference.batches import TextBatch
from benchkit.inference.generation import Predictor, generate_predictions
from benchkit.inference.in_process_call import InProcessCall
from benchkit.plugin.registry import find_plugins
from benchkit.plugin.tool_options import configure_tool
from benchkit.plugin.tool_spec import ToolSpec
from benchkit.plugin.tools import Sentences
from benchkit.progress import Progress
from benchkit.settings import create_scratch_directory

Floats = NDArray[np.floating[Any]]

NBEST_COUNT = 8
TAGGER_OPTIONS: dict[str, dict[str, Any]] = {
    "hmm": {"tag_beam": 2000},
    "svm": {"epochs": 4, "dimensions": 0, "folds": 2},
}
_MAX_TRAINING_WORDS = {"svm": 250_000}
"""Above this, a tagger is trained on a random sample of the other folds' sentences."""
_MAX_FOLD_SHARE = 0.6
_BATCH_SENTENCE_COUNT = 2000


@dataclass(frozen=True)
class NBestMatrix:
    """One tagger's most probable tag codes of each word, and their probabilities. Padding has code -1."""

    codes: NDArray[np.int16]
    probabilities: Floats

    def get_probabilities(self, word_indices: Indices, tag_codes: Indices) -> Floats:
        """Return the probability of each of ``tag_codes``, which has a row per word. An unlisted tag has 0."""
        is_match = self.codes[word_indices, None, :] == tag_codes[:, :, None]
        probabilities: Floats = (is_match * self.probabilities[word_indices, None, :]).sum(2)
        return probabilities


def assign_balanced_folds(corpus: Corpus) -> tuple[Indices, str]:
    """Return each sentence's fold and the unit: ``documents``, or ``sentences`` if one document is most of the text."""
    if corpus.n_sentences < 2:
        raise BenchkitError("Cross-validation needs at least 2 sentences with tags; got 1. Mark the sentence breaks.")
    folds = assign_folds(corpus)
    if (
        corpus.document_of_sentence.any()
        and np.bincount(folds, corpus.lengths).max() <= _MAX_FOLD_SHARE * corpus.n_words
    ):
        return folds, "documents"
    constant = [""] * corpus.n_sentences
    return assign_folds(corpus.with_sentences(file=constant, document=constant)), "sentences"


def predict_out_of_fold(
    corpus: Corpus, tag_codes: Indices, folds: Indices, seed: int, progress: Progress, nbest: int = NBEST_COUNT
) -> Mapping[str, NBestMatrix]:
    """Train each tagger of ``TAGGER_OPTIONS`` once per fold, and tag that fold.

    Args:
        corpus: The words.
        tag_codes: The gold tag code of each word. The taggers learn the codes, so any tag is valid.
        folds: The fold index of each sentence.
        seed: The seed of training.
        progress: The progress callback.
        nbest: The maximum number of tags per word.

    Returns:
        The n-best tags by tagger name.
    """
    sentences, tags = corpus.by_sentence(), corpus.with_words(xpos=tag_codes.astype(str)).by_sentence("xpos")
    fold_count, matrices = int(folds.max()) + 1, {}
    random_values = np.random.default_rng(seed).random(corpus.n_sentences)
    for tagger_index, (name, options) in enumerate(TAGGER_OPTIONS.items()):
        tool_class, tool_options = configure_tool(find_plugins().tools[name], options)
        system = SystemSpec(ToolSpec.from_class(tool_class), tool_options, seed)
        shape = (corpus.n_words, nbest)
        matrices[name] = matrix = NBestMatrix(np.full(shape, -1, np.int16), np.zeros(shape, np.float32))
        for fold in range(fold_count):
            step = f"{name}: fold {fold + 1} of {fold_count}"
            progress("cross-validation", step, tagger_index * fold_count + fold, len(TAGGER_OPTIONS) * fold_count)
            sample_share = _MAX_TRAINING_WORDS.get(name, np.inf) / corpus.lengths[folds != fold].sum()
            is_training = (folds != fold) & (random_values <= max(sample_share, random_values[folds != fold].min()))
            with create_scratch_directory() as directory, InProcessExecutor() as executor:
                tagger = create_tool(system, Path(directory), preimport=False)
                tagger.train(list(compress(sentences, is_training)), list(compress(tags, is_training)))
                trained = replace(system, tool=replace(system.tool, model_directory=Path(directory)))
                predictor = Predictor(InProcessCall(name, trained, executor), ("xpos",), None)
                word_indices = np.flatnonzero(np.repeat(folds == fold, corpus.lengths))
                _fill_matrix(matrix, word_indices, predictor, list(compress(sentences, folds == fold)))
    return matrices


def _fill_matrix(matrix: NBestMatrix, word_indices: Indices, predictor: Predictor, sentences: Sentences) -> None:
    """Tag ``sentences`` in batches, and store the result in the rows ``word_indices`` of ``matrix``."""
    arrays = NBestArrays()
    for start in range(0, len(sentences), _BATCH_SENTENCE_COUNT):
        batch = TextBatch(sentences[start : start + _BATCH_SENTENCE_COUNT])
        output = generate_predictions(predictor, batch, matrix.codes.shape[1])
        arrays.append_words(list(chain.from_iterable(output.predictions)))
    counts = np.array(arrays.counts, np.int64)
    cells = np.repeat(word_indices, counts), np.arange(counts.sum()) - np.repeat(compute_offsets(counts)[:-1], counts)
    matrix.codes[cells], matrix.probabilities[cells] = list(map(int, arrays.tags)), arrays.probabilities
