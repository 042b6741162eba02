"""Calling a tagger through an executor, in a subprocess or on a Dask worker."""

from dataclasses import dataclass, field, replace
from typing import Any

from benchkit.execution.system_spec import SystemSpec
from benchkit.execution.trials import Measurement, Task, TrialSettings, measure_step
from benchkit.inference.batches import TextBatch
from benchkit.inference.generation import Predictor
from benchkit.inference.predictors import build_predictor
from benchkit.inference.tagset_resolution import TagsetResolver
from benchkit.labels.recognition import LabelledCorpus
from benchkit.labels.rules import Rules


@dataclass
class ExecutorCall:
    """A ``ToolCall`` that trains the tagger if necessary, and times it.

    Attributes:
        system: The tagger.
        task: The registers, word counts and training data. Each call sets its ``arguments``.
        trial_settings: The executor, the limits and the number of trials.
        measurement: The timings and any stored n-best tags of the latest call.
    """

    system: SystemSpec
    task: Task
    trial_settings: TrialSettings
    measurement: Measurement = field(init=False)

    def __call__(self, batch: TextBatch, _nbest: int | None) -> list[list[Any]]:
        """Return one prediction per word. Raises ``SystemFailedError`` if the tagger fails."""
        sentences = list(batch.tool_input)
        # Stored n-best tags are indexed by the words of the task, so an adapted contraction would misalign them.
        stores_nbest = self.task.stores_nbest and list(map(len, sentences)) == self.task.word_counts.tolist()
        self.task = replace(self.task, arguments=(sentences,), stores_nbest=stores_nbest)
        self.measurement = measure_step(self.system, self.task, self.trial_settings)
        return self.measurement.outputs

    def build_predictor(self, gold: LabelledCorpus, training_tagset: str | None, rules: Rules) -> Predictor:
        """Return the predictor that uses this call.

        Args:
            gold: The gold standard, against which an undeclared tagset is resolved.
            training_tagset: The tagset of the training data, in which a trainable tagger predicts gold's level.
            rules: The label rules.
        """
        if self.system.is_trainable:
            return Predictor(self, (gold.level,), training_tagset)
        resolver = TagsetResolver.from_gold(gold, rules, is_certain=self.system.tool.manifest is not None)
        return replace(build_predictor(self.system, self, rules), tagset_resolver=resolver)
