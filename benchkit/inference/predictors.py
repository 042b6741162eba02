"""Deriving a ``Predictor`` from the declarations of a system, in the same way for every entry point."""

from benchkit.execution.system_spec import SystemSpec
from benchkit.inference.generation import Predictor, ToolCall
from benchkit.labels.contractions import list_joined_contractions
from benchkit.labels.rules import Rules
from benchkit.schema.contraction import Contraction


def get_contraction_rules(system: SystemSpec, rules: Rules) -> tuple[list[Contraction], list[Contraction]]:
    """Return the contractions that a tagger expects as one word, and those that it expects as their parts.

    Args:
        system: The tagger. One that is still to be trained has neither: its training data follows the input.
        rules: The contraction rules of each tagset.
    """
    if manifest := system.tool.manifest:
        return list(manifest.joined), list(manifest.split)
    return [] if system.is_trainable else list_joined_contractions(system.tool.tagset, rules), []


def build_predictor(system: SystemSpec, call: ToolCall, rules: Rules) -> Predictor:
    """Return the predictor for a pretrained tagger or a saved model, with its declared levels and tagset.

    Args:
        system: The tagger.
        call: Runs the tagger.
        rules: The contraction rules of each tagset.
    """
    return Predictor(
        call, system.tool.get_levels("tag"), system.tool.output_tagset, *get_contraction_rules(system, rules)
    )
