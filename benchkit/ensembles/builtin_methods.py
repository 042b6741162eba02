"""The built-in ensemble methods, registered through the same hook as a plugin's."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from benchkit.ensembles.method import EnsembleInput, EnsembleMethod, EnsembleTrainingData, TrainableMethod
from benchkit.ensembles.trust import PrecisionTrustModel, RuleTrustModel, TrustModel
from benchkit.execution.nbest_arrays import STORED_NBEST_COUNT
from benchkit.hooks.specs import Register, hookimpl
from benchkit.labels.rules import Rules


class VoteMethod(EnsembleMethod):
    """Selects the tag that most members predict."""

    name = "vote"
    description = "The majority vote of {members}."

    def combine(self, inputs: EnsembleInput) -> pa.Array:
        return inputs.select_tags()


class ConfidenceMethod(EnsembleMethod):
    """Selects the tag with the highest probability."""

    name = "confidence"
    description = "The most probable tag of {members}."
    uses_probabilities = True

    def combine(self, inputs: EnsembleInput) -> pa.Array:
        assert inputs.probabilities is not None, "uses_probabilities is set"
        return inputs.select_tags(inputs.probabilities)


@dataclass(frozen=True)
class TrustedMethod(TrainableMethod):
    """Weights each member by its precision for the tag, or by rules."""

    name = "trusted"
    description = "The tag of whichever of {members} is to be believed for it."

    trust_model: TrustModel | None = None

    def combine(self, inputs: EnsembleInput) -> pa.Array:
        assert self.trust_model, "a trainable method is trained or loaded before it is applied"
        return inputs.select_tags(self.trust_model.compute_vote_weights(inputs.votes, inputs.forms))

    def train(self, data: EnsembleTrainingData) -> Self:
        return replace(
            self,
            trust_model=PrecisionTrustModel.from_votes(
                data.votes, data.correct_mask, data.training_mask, data.known_tags
            ),
        )

    def read_file(self, path: str) -> Self:
        return replace(self, trust_model=RuleTrustModel.from_file(path))

    def restore_options(self, options: Mapping[str, Any]) -> Self:
        return replace(self, trust_model=TypeAdapter(TrustModel).validate_python(options["trust"]))

    def dump_options(self) -> dict[str, Any]:
        return {"trust": self.trust_model.model_dump(mode="json")} if self.trust_model else {}

    def list_required_members(self) -> list[str]:
        if isinstance(self.trust_model, RuleTrustModel):
            return [rule.tagger for rule in self.trust_model.trust]
        return list(self.trust_model.overall) if self.trust_model else []

    def validate_members(self, member_names: Collection[str], tagset: str | None, rules: Rules, source: str) -> None:
        if isinstance(self.trust_model, RuleTrustModel):
            self.trust_model.validate_rules(member_names, tagset, rules, source)


class OracleMethod(EnsembleMethod):
    """Selects the gold tag where any member is correct, and elsewhere a tag that is correct in a coarser variant."""

    name = "oracle"
    description = "An upper bound, which sees gold: right wherever one of {members} is."
    is_upper_bound = True

    def combine(self, inputs: EnsembleInput) -> pa.Array:
        assert inputs.gold, "is_upper_bound is set"
        fallback_tags = inputs.select_tags(*inputs.gold.correct_masks).cast(pa.string())
        return pc.if_else(inputs.gold.correct_masks[0].any(axis=0), inputs.gold.tags.cast(pa.string()), fallback_tags)


class NbestOracleMethod(OracleMethod):
    """The oracle over all n-best tags, for which one member is sufficient."""

    name = "oracle-nbest"
    description = (
        f"An upper bound, which sees gold: right wherever one of the {STORED_NBEST_COUNT} best tags of {{members}} is."
    )
    min_member_count = 1
    uses_alternatives = True


@hookimpl
def register_ensemble_methods(register: Register) -> None:
    """Register the built-in methods.

    Args:
        register: The callback that receives each method.
    """
    for method in (VoteMethod(), ConfidenceMethod(), TrustedMethod(), OracleMethod(), NbestOracleMethod()):
        register(method)
