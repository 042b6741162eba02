"""Finding the tags that a conversion no longer distinguishes."""

from collections import defaultdict
from collections.abc import Iterable

from benchkit.corpus.columns import convert_to_mask
from benchkit.errors import BenchkitError
from benchkit.labels.conversion import RuleCounts, convert_labels
from benchkit.labels.recognition import LabelledCorpus, count_pairs
from benchkit.labels.rules import Rules


def find_merged_tags(conversions: Iterable[tuple[str | None, str | None]]) -> list[list[str]]:
    """Return the groups of tags that are converted to the same tag.

    Args:
        conversions: Distinct pairs of a tag and its converted tag.

    Returns:
        The sorted groups that have at least two tags.
    """
    groups = defaultdict(list)
    for tag, converted_tag in conversions:
        groups[converted_tag].append(str(tag))
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


def validate_gold_rewrites(gold_name: str, gold: LabelledCorpus, rules: Rules) -> None:
    """Check that the rewrite rules keep gold's tags distinct. Rewriting a tag outside gold's tagset is allowed.

    Args:
        gold_name: The name of gold, for the error message.
        gold: The gold corpus with its tags.
        rules: The label rules.

    Raises:
        BenchkitError: If two tags of gold's tagset are rewritten to one.
    """
    rule_counts = RuleCounts()
    rewritten = convert_labels(gold.labels, gold.forms, gold.tagset, gold.tagset, rules, "gold", rule_counts)
    if not rule_counts:
        return
    pairs = count_pairs(gold.labels, rewritten, convert_to_mask(gold.labels.is_valid()))
    if groups := find_merged_tags(
        pair for pair in pairs if not gold.tagset or rules.has_label(gold.tagset, str(pair[0]))
    ):
        raise BenchkitError(
            f"{rules.name}: a [[rewrite]] would merge {' and '.join(groups[0])}, which {gold_name} "
            'distinguishes.\nUse a [[merge]] with a custom variant, such as variant = "coarse". '
            'To rewrite only the predictions, set apply_to = "output".'
        )
