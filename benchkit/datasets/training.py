"""The training data of a run: the corpora of ``--train``, the catalogue's default, or cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from benchkit.corpus.catalogue import Source
from benchkit.datasets.dataset import Dataset, Training
from benchkit.datasets.inputs import CorpusInput
from benchkit.datasets.language_pairing import select_training
from benchkit.datasets.mixing import format_source_name, resolve_sources
from benchkit.datasets.overlap import DEFAULT_FOLD_COUNT, is_other_part
from benchkit.datasets.path_inputs import contains_path
from benchkit.datasets.training_builder import EmptyTrainingDataError, TrainingSetBuilder
from benchkit.datasets.training_spec import SourceSpec, TrainingSetSpec, get_fold_count
from benchkit.labels.rules import Rules
from benchkit.progress import Progress
from benchkit.schema.config import DataConfig

TrainingInput = Sequence[CorpusInput] | Callable[[Dataset], Training]
"""The corpora to train on, or a function that builds the training folds of a dataset, as in an experiment."""


def add_training(
    dataset: Dataset,
    corpora: TrainingInput,
    config: DataConfig,
    rules: Rules,
    progress: Progress,
    *,
    keep_overlap: bool = False,
) -> Dataset:
    """Build the training folds of ``dataset``.

    Args:
        dataset: The dataset to train for.
        corpora: The training corpora, of which those in the dataset's language are used. If empty, the sources are
            those of ``get_default_spec``.
        config: Supplies ``train_read_options``.
        rules: The label rules.
        progress: The callback for downloads.
        keep_overlap: Whether gold's sentences stay in the data, for systems that are already trained on it.

    Returns:
        ``dataset`` with its ``training``, which is None if gold is too small for cross-validation.

    Raises:
        BenchkitError: If a corpus cannot be read, does not match the dataset, or has only gold's sentences.
    """
    if callable(corpora):
        return replace(dataset, training=corpora(dataset))
    config.train_read_options.require_file_input("--train-", has_file_input=bool(config.dev) or contains_path(corpora))
    builder = TrainingSetBuilder(dataset, config.train_read_options, rules, progress, keep_overlap=keep_overlap)
    if selected := select_training(corpora, dataset, builder.detect_languages):
        spec: TrainingSetSpec = [SourceSpec(corpus=corpus) for corpus in selected]
        return replace(dataset, training=builder.build_training(" + ".join(map(format_source_name, selected)), spec))
    spec = get_default_spec(dataset)
    if not get_fold_count(spec):
        return replace(dataset, training=builder.build_training(_format_default_name(dataset, spec), spec))
    try:
        training = builder.build_training("the other folds of this gold", spec)
    except EmptyTrainingDataError:
        return replace(dataset, training=None)
    record = training.record.model_copy(update={"parts": [], "unlabelled_words": 0})  # gold's record has both
    return replace(dataset, training=replace(training, record=record))


def get_default_spec(dataset: Dataset) -> TrainingSetSpec:
    """Return the catalogue's training corpora for ``dataset`` that lack its text, or else cross-validation."""
    entry, gold_source = dataset.entry, dataset.source
    spec = []
    if entry and entry.train and gold_source:
        spec = [
            SourceSpec.model_construct(corpus=source)
            for source in resolve_sources(entry.train)
            if isinstance(source, Source)
            and source.corpus not in entry.train_without
            and (source.corpus != gold_source.corpus or is_other_part(source, gold_source))
        ]
    return spec or [SourceSpec(folds=DEFAULT_FOLD_COUNT)]


def _format_default_name(dataset: Dataset, spec: TrainingSetSpec) -> str:
    mix_name, used = str(dataset.entry and dataset.entry.train), [source.corpus for source in spec]
    excluded = [format_source_name(source) for source in resolve_sources(mix_name) if source not in used]
    return f"{mix_name} without {' and '.join(excluded)}" if excluded else mix_name
