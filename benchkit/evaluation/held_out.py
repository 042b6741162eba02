"""Loading the parameters of a trainable ensemble method from a TOML file or a held-out run."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from benchkit.datasets.dataset import Dataset
from benchkit.datasets.fingerprints import MAX_SEEN_SHARE
from benchkit.datasets.overlap import find_overlap
from benchkit.ensembles.method import EnsembleTrainingData, TrainableMethod
from benchkit.ensembles.specs import EnsembleSpec
from benchkit.ensembles.vote_matrix import build_vote_matrix, find_common_tagset
from benchkit.errors import BenchkitError
from benchkit.evaluation.ensemble_members import MemberPool
from benchkit.labels.conversion import find_conversion_path
from benchkit.labels.rules import Rules
from benchkit.storage.stored_results import load_stored_results


def load_trained_method(
    spec: EnsembleSpec, tagsets: Mapping[str, str | None], rules: Rules, dataset: Dataset | None = None
) -> TrainableMethod:
    """Read the parameters of an ensemble from its TOML file, or train them on its held-out run.

    Args:
        spec: An ensemble with a ``source``. If it names no members, those that the run lacks are dropped.
        tagsets: The tagset of each member, which may differ from its tagset in the held-out run.
        rules: The label rules.
        dataset: The evaluation data, which the held-out run must not overlap.

    Returns:
        The method with its parameters.

    Raises:
        BenchkitError: If the source is invalid, does not match the members, or overlaps ``dataset``.
    """
    method = spec.method
    assert isinstance(method, TrainableMethod), "only a trainable method accepts a source"
    assert spec.source
    if spec.rule_file:
        method = method.read_file(spec.rule_file)
        method.validate_members(tagsets, find_common_tagset(tagsets.values(), rules), rules, spec.rule_file)
        return method
    run = _HeldOutRun(spec.source, rules, dataset)
    names = run.select_members(tagsets, len(tagsets) if spec.members else method.min_member_count)
    return method.train(run.build_training_data({name: tagsets[name] for name in names}))


class _HeldOutRun:
    """A stored run on other text. Up to ``MAX_SEEN_SHARE`` of its words may overlap ``dataset``; those are masked."""

    def __init__(self, directory: str, rules: Rules, dataset: Dataset | None) -> None:
        self._directory, self._rules = directory, rules
        self._pools = [
            MemberPool(stored.gold, stored.system_results, rules) for stored in load_stored_results(directory, rules)
        ]
        self._training_mask = np.concatenate([self._compute_training_mask(pool, dataset) for pool in self._pools])

    def _compute_training_mask(self, pool: MemberPool, dataset: Dataset | None) -> np.ndarray:
        name, corpus = pool.dataset.name, pool.dataset.corpus
        if not pool.has_tag_level:
            raise BenchkitError(f"The run in {self._directory} scored no tags on {name}, so it has no training data.")
        if dataset is None:
            return pool.scored_mask
        overlap_mask = np.repeat(find_overlap(corpus, dataset.corpus), corpus.lengths)
        if (word_count := int(overlap_mask.sum())) > MAX_SEEN_SHARE * min(corpus.n_words, dataset.corpus.n_words):
            raise BenchkitError(
                f"The run in {self._directory} is not held out: {word_count:,} words of its {name} are in sentences "
                f"that {dataset.name} has too.\nName a run on other text, or plain `trusted`, which cross-validates."
            )
        return np.asarray(~overlap_mask & pool.scored_mask)

    def select_members(self, names: Collection[str], min_count: int) -> list[str]:
        """Return those of ``names`` that tag every dataset of the run; raise if there are fewer than ``min_count``."""
        run_names = set.intersection(*(set(pool.members) for pool in self._pools))
        selected_names = [name for name in names if name in run_names]
        if len(selected_names) < min_count:
            raise BenchkitError(
                f"The run in {self._directory} has no tags of {', '.join(sorted(set(names) - run_names))}.\n"
                f"Members are matched by name, and the run has: {', '.join(sorted(run_names))}."
            )
        return selected_names

    def build_training_data(self, tagsets: Mapping[str, str | None]) -> EnsembleTrainingData:
        """Return the members' tags on all datasets of the run, converted to the common tagset of ``tagsets``."""
        pools, rules, names = self._pools, self._rules, sorted(tagsets)
        tagset = find_common_tagset(tagsets.values(), rules)
        for name, source in ((name, pool.members[name].tagset) for pool in pools for name in names):
            if source and tagset and find_conversion_path(source, tagset, rules) is None:
                raise BenchkitError(
                    f"In {self._directory}, {name} predicted {rules.get_title(source)}, "
                    f"and no rules convert that tagset to {rules.get_title(tagset)}."
                )
        matrices = [pool.build_votes({name: pool.members[name] for name in names}, tagset) for pool in pools]
        tags = {
            name: (pa.concat_arrays([votes.decode_tags(name).cast(pa.string()) for votes in matrices]), None)
            for name in names
        }
        gold_tags = {tag for pool in pools for tag in pool.dataset.text.labels.dictionary.to_pylist()}
        return EnsembleTrainingData(
            build_vote_matrix(tags, pa.concat_arrays([pool.dataset.text.forms for pool in pools]), rules),
            np.concatenate([pool.compute_correct_mask(names) for pool in pools], axis=1),
            self._training_mask,
            gold_tags | rules.get_tags(tagset),
        )
