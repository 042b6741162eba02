"""The validation split on which a sweep selects options. Both sides exclude the labels and the text of gold.

The development data is the first of these that exists:

1. The key ``dev``. It must not be gold's text, and its overlap with a training set is removed from the sweep's training
   data.
2. The ``dev`` split of gold's corpus, unless it is tested or trained on.
3. About a fifth of the training data: of gold's corpus if that is in it, or else of the sources whose boost is swept,
   or else of all. It consists of whole documents, or of the start of each in a corpus with fewer than five. The
   selected configuration is then trained on all data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchkit.corpus.catalogue import ALL
from benchkit.corpus.columns import Corpus, Mask
from benchkit.datasets import mixing
from benchkit.datasets.auxiliary import AuxiliaryInputs, add_auxiliary_data
from benchkit.datasets.dataset import Dataset, Training
from benchkit.datasets.inputs import CorpusInput
from benchkit.datasets.language_pairing import select_development
from benchkit.datasets.mixing import CorpusPart
from benchkit.datasets.overlap import DEFAULT_FOLD_COUNT, assign_folds, find_overlap
from benchkit.datasets.training_builder import Sampling, TrainingSetBuilder
from benchkit.datasets.training_folds import assemble_training, find_known_words
from benchkit.datasets.training_spec import TrainingSetSpec
from benchkit.errors import BenchkitError
from benchkit.evaluation.context import RunContext
from benchkit.labels.recognition import LabelledCorpus
from benchkit.progress import ignore_progress


@dataclass(frozen=True)
class ValidationSplit:
    """Development data as a ``dataset`` that is named after its source, and the corresponding ``training`` data."""

    dataset: Dataset
    training: Training


def build_validation_split(
    builder: TrainingSetBuilder,
    name: str,
    spec: TrainingSetSpec,
    seed: int,
    dev: Sequence[CorpusInput],
    context: RunContext,
    swept_sources: TrainingSetSpec,
) -> ValidationSplit:
    """Build the development data and the training data for the sweep on one training set.

    The development data is ``dev``, or else the published development part of gold's corpus, or else text held out
    of the training data. Held-out text comes from the sources most similar to gold: gold's corpus, or else
    ``swept_sources``, or else all sources.

    Args:
        builder: The training set builder of the gold dataset.
        name: The name of the training set.
        spec: The sources of the training set, with one boost each.
        seed: The seed for the sources with a ``words`` limit.
        dev: The development corpora of the experiment file.
        context: Supplies the configuration.
        swept_sources: The sources with several boosts.

    Raises:
        BenchkitError: If ``spec`` has only folds of gold, or too little text to hold out.
    """
    gold, rules, corpora, tagset = (
        builder.dataset,
        builder.rules,
        builder.list_corpora(spec),
        builder.resolve_tagset(spec),
    )
    if not corpora:
        raise BenchkitError(
            f"The only source is the folds of {gold.name}, and a sweep must not choose on test data.\n"
            "Add other training data, or split gold into a training and a test file."
        )
    dev = select_development(dev, context.config.train_read_options, gold, rules)
    dev_inputs = dev or _find_published_dev_split(gold, corpora)
    held_out_parts = (
        []
        if dev_inputs
        else [part for part in corpora if _is_from_gold_corpus(part, gold)]
        or builder.list_corpora(swept_sources)
        or corpora
    )

    def build_training_without(text: Corpus | None) -> Training:
        def remove_development_text(part: CorpusPart) -> CorpusPart:
            if any(part is held_out_part for held_out_part in held_out_parts):
                part = part.drop_sentences(_find_held_out_sentences(part.text.corpus))
            return part.drop_sentences(find_overlap(part.training_corpus, text)) if text and text.n_words else part

        parts = builder.build_parts(spec, Sampling(seed, transform=remove_development_text))
        training = assemble_training(name, [parts], tagset, rules, gold)
        if not training.data[0].corpus.n_words or (text and not text.n_words):
            raise BenchkitError("The data is too small to hold out text for a sweep. Name development data in 'dev'.")
        return training

    if dev_inputs:
        full_training = build_training_without(None)
        training_with_dev = add_auxiliary_data(
            full_training, AuxiliaryInputs(development=dev_inputs), gold, context.config, rules, ignore_progress
        )
        text = training_with_dev.data[0].development
        training = build_training_without(text) if dev else full_training  # a published split is left unchanged
        title = " + ".join(
            mixing.format_source_name(source)
            for dev_input in dev_inputs
            for source in mixing.resolve_sources(dev_input, "dev")
        )
        if training_with_dev.record.development and training_with_dev.record.development.model_labelled:
            title += " (model-labelled)"
    else:
        text = _build_held_out_corpus(held_out_parts, tagset, builder)
        training, title = (
            build_training_without(text),
            f"held out of {' + '.join(part.name for part in held_out_parts)}",
        )
    assert text, "the development text is either loaded or held out"
    text = text.select(~find_overlap(text, gold.text.corpus))
    level = gold.text.level
    text = text.with_words(**{level: text.column("xpos")}).with_sentences(register=["all"] * text.n_sentences)
    dev_dataset, folds = (
        Dataset(title, LabelledCorpus(text, level, tagset), gold.language, None, []),
        np.zeros_like(text.lengths),
    )
    return ValidationSplit(
        dev_dataset, replace(training, folds=folds, known=find_known_words(dev_dataset, training.data, folds))
    )


def _is_from_gold_corpus(part: CorpusPart, gold: Dataset) -> bool:
    return bool(part.source and gold.source and part.source.corpus == gold.source.corpus)


def _find_published_dev_split(gold: Dataset, corpora: Sequence[CorpusPart]) -> list[CorpusInput]:
    """Return the name of the development part of gold's corpus, or no name if that part is gold or in ``corpora``."""
    used_parts = {
        source.part
        for source in (gold.source, *(part.source for part in corpora if _is_from_gold_corpus(part, gold)))
        if source
    }
    is_available = gold.entry and "dev" in gold.entry.parts and not used_parts & {"dev", ALL}
    return [f"{gold.source.corpus}:dev"] if gold.source and is_available else []


def _find_held_out_sentences(corpus: Corpus) -> Mask:
    """Return a mask of about a fifth of ``corpus``: whole documents, or the start of each if there are under five."""
    if not corpus.n_words:
        return np.zeros(corpus.n_sentences, np.bool_)
    documents = corpus.document_of_sentence
    sizes = np.bincount(documents)
    if len(sizes) >= DEFAULT_FOLD_COUNT:
        return np.asarray(assign_folds(corpus) == 0)
    indices_in_document = np.argsort(np.argsort(documents, kind="stable")) - (sizes.cumsum() - sizes)[documents]
    return np.asarray(indices_in_document * DEFAULT_FOLD_COUNT < sizes[documents])


def _build_held_out_corpus(parts: Sequence[CorpusPart], tagset: str | None, builder: TrainingSetBuilder) -> Corpus:
    texts = []
    for part in parts:
        held_out_part = part.drop_sentences(~_find_held_out_sentences(part.text.corpus))
        texts.append(
            mixing.build_training_corpus(
                replace(held_out_part.text, corpus=held_out_part.training_corpus), tagset, builder.rules
            )
        )
    return Corpus.concat(texts)
