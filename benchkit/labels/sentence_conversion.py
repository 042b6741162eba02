"""Converting tags in the representation that plugins use: one list for each sentence."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, islice

import pyarrow as pa

from benchkit.errors import BenchkitError
from benchkit.labels.conversion import RuleCounts, convert_labels, find_conversion_path
from benchkit.labels.rules import load_rules

_load_default_rules = cache(load_rules)


def convert_tags(
    sentences: Sequence[Sequence[str]], tags: Sequence[Sequence[str]], source: str, target: str
) -> list[list[str]]:
    """Convert ``tags`` to another tagset by the default rules. A tag that no rule matches is unchanged.

    Args:
        sentences: The word forms of each sentence.
        tags: One tag for each word of ``sentences``.
        source: The name of the tagset of ``tags``.
        target: The name of the tagset to convert to.

    Returns:
        The converted tags of each sentence.

    Raises:
        BenchkitError: If a tagset is unknown or no rules convert ``source`` to ``target``, even if ``sentences`` is
            empty; or if ``tags`` and ``sentences`` differ in shape.
    """
    rules = _load_default_rules()
    rules.validate_tagset(source)
    rules.validate_tagset(target)
    if find_conversion_path(source, target, rules) is None:
        raise BenchkitError(f"No rules convert {rules.get_title(source)} to {rules.get_title(target)}.")
    if list(map(len, sentences)) != list(map(len, tags)):
        raise BenchkitError(
            f"'tags' must have exactly one tag for each word of 'sentences'; got {sum(map(len, tags))} tags in "
            f"{len(tags)} lists for {sum(map(len, sentences))} words in {len(sentences)} sentences."
        )
    converted = convert_labels(
        _flatten_to_array(tags), _flatten_to_array(sentences), source, target, rules, "training", RuleCounts()
    )
    labels = iter(converted.cast(pa.string()).to_pylist())
    return [list(islice(labels, len(sentence))) for sentence in sentences]


def _flatten_to_array(sentences: Sequence[Sequence[str]]) -> pa.Array:
    """Return all values as one array. Lone surrogates are replaced: Arrow rejects them, and no rule contains one."""
    return pa.array([value.encode(errors="replace") for value in chain.from_iterable(sentences)], pa.string())
