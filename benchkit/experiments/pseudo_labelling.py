"""One round of self-training: taggers label a stream of text, of which a random sample of fixed size is kept."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchkit.corpus.columns import Corpus, compute_offsets
from benchkit.datasets.dataset import Dataset
from benchkit.ensembles.vote_matrix import TagColumn, build_vote_matrix
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.model_cache import TrainingData
from benchkit.execution.scheduler import JobScheduler
from benchkit.execution.system_spec import SystemSpec
from benchkit.execution.trials import Task
from benchkit.execution.unlabelled import UnlabelledSentences
from benchkit.experiments.consensus import compute_consensus
from benchkit.experiments.design import SelfTraining
from benchkit.inference.corpus_conversion import build_batch
from benchkit.inference.executor_call import ExecutorCall
from benchkit.inference.generation import generate_predictions
from benchkit.labels.contractions import split_like_gold
from benchkit.labels.conversion import find_conversion_path
from benchkit.labels.rules import Rules
from benchkit.schema.config import RunConfig

BLOCK_WORDS = 200_000
_MAX_CONCURRENT_BLOCKS = 16


@dataclass(frozen=True)
class SentenceBlock:
    """Sentences with one random key each. The sample consists of the sentences with the lowest keys."""

    text: Corpus
    sampling_keys: NDArray[np.float64]


@dataclass(frozen=True)
class PseudoLabels:
    """The ``sample`` of model-labelled sentences, and the numbers of sentences that were labelled and accepted."""

    sample: Corpus
    labelled_count: int
    accepted_count: int


def iterate_blocks(
    text: UnlabelledSentences, method: SelfTraining, round_index: int, seed: int
) -> Iterator[SentenceBlock]:
    """Yield the sentences of ``text`` for the zero-based ``round_index``, in blocks of about ``BLOCK_WORDS`` words.

    Each sentence is assigned to one round at random, independently of its position in ``text``.
    """
    sampling_rate = min(1, method.words * method.rounds / text.word_count) if method.words else 1
    generator, forms, lengths, sampling_keys = random.Random(seed), list[str](), list[int](), list[float]()

    def flush_block() -> SentenceBlock:
        block = SentenceBlock(
            Corpus.from_columns({"form": forms}, {}, compute_offsets(np.array(lengths))), np.array(sampling_keys)
        )
        del forms[:], lengths[:], sampling_keys[:]
        return block

    for sentence in text:
        assigned_round, sampling_key = divmod(generator.random() * method.rounds, 1)
        if assigned_round == round_index and sampling_key < sampling_rate:
            forms += sentence
            lengths.append(len(sentence))
            sampling_keys.append(sampling_key)
            if len(forms) >= BLOCK_WORDS:
                yield flush_block()
    if forms:
        yield flush_block()


@dataclass(frozen=True)
class PseudoLabeller:
    """Labels text with the teacher ``systems``, of which the trainable ones are trained on ``data`` in ``tagset``."""

    systems: Sequence[SystemSpec]
    data: TrainingData
    tagset: str | None
    gold: Dataset
    config: RunConfig
    rules: Rules

    def label_blocks(
        self, stream: Iterator[SentenceBlock], method: SelfTraining, scheduler: JobScheduler
    ) -> PseudoLabels:
        """Label and filter the blocks of ``stream``, and keep a random sample of at most ``method.keep`` sentences.

        Only a few blocks and the sample are in memory at a time.

        Raises:
            SystemFailedError: If a tagger fails.
        """
        sample = SentenceBlock(Corpus.from_columns({"form": [], "xpos": []}, {}, np.zeros(1, np.int64)), np.zeros(0))
        labelled_count = accepted_count = 0
        batch_size = min(_MAX_CONCURRENT_BLOCKS, -(-scheduler.concurrency // len(self.systems)))
        while batch := [
            replace(block, text=split_like_gold(block.text, self.gold.text, self.rules))
            for block in islice(stream, batch_size)
        ]:
            outputs = iter(
                scheduler.map_items(
                    lambda pair: self._predict_tags(pair[0].text, pair[1], scheduler), product(batch, self.systems)
                )
            )
            for block in batch:
                outputs_by_system = {system.name: next(outputs) for system in self.systems}
                for name, output in outputs_by_system.items():
                    if isinstance(output, SystemFailedError):
                        cause = f"{name} could not label the unlabelled text: {output.cause}"
                        raise SystemFailedError(cause, output.detail, output.log)
                tags_by_system = {
                    name: tags for name, tags in outputs_by_system.items() if not isinstance(tags, SystemFailedError)
                }
                votes = build_vote_matrix(tags_by_system, block.text.column("form"), self.rules, self.tagset)
                consensus = compute_consensus(block.text, votes, method.disagreement, method.punctuation, self.rules)
                labelled_count, accepted_count = (
                    labelled_count + block.text.n_sentences,
                    accepted_count + int(consensus.is_accepted.sum()),
                )
                sampling_keys = np.concatenate([sample.sampling_keys, block.sampling_keys[consensus.is_accepted]])
                sample_indices = np.sort(np.argsort(sampling_keys, kind="stable")[: method.keep])
                candidates = Corpus.concat([sample.text, consensus.text.select(consensus.is_accepted)])
                sample = SentenceBlock(candidates.select(sample_indices), sampling_keys[sample_indices])
        return PseudoLabels(sample.text, labelled_count, accepted_count)

    def _predict_tags(self, text: Corpus, system: SystemSpec, scheduler: JobScheduler) -> TagColumn | SystemFailedError:
        """Return the tags of ``system`` for ``text``. A failure is returned, since raising would stop all jobs."""
        training = [self.data] if system.is_trainable else []
        task = Task("tag", (), pa.repeat("", text.n_sentences), text.lengths, training=training)
        call = ExecutorCall(system, task, scheduler.build_trial_settings(self.config))
        predictor = call.build_predictor(self.gold.text, self.tagset, self.rules)
        try:
            output = generate_predictions(predictor, build_batch(text))
        except SystemFailedError as error:
            return error
        if output.tagset and self.tagset and find_conversion_path(output.tagset, self.tagset, self.rules) is None:
            source, target = self.rules.get_title(output.tagset), self.rules.get_title(self.tagset)
            return SystemFailedError(f"its tags are {source}, and no rules lead from that to {target}")
        return pa.array(output.get_tags(), pa.string()), output.tagset or self.gold.text.tagset
