"""Rejecting rule keys that are meant as wildcards. Keys are literal, since tags such as Brown's ``DO*`` exist."""

import re
from collections.abc import Iterable

from benchkit.corpus.columns import Corpus
from benchkit.errors import BenchkitError
from benchkit.labels.recognition import count_values
from benchkit.labels.rules import Rules
from benchkit.schema.levels import TAG_LEVELS


def validate_literal_keys(rules: Rules, corpora: Iterable[Corpus]) -> None:
    """Check the keys with ``*`` that no tagset declares, unless a label in ``corpora`` contains ``*`` too.

    Raises:
        BenchkitError: If such a key, read as a wildcard, matches a declared tag or a label in ``corpora``.
    """
    keys = {key for key in rules.rewritten_labels if "*" in key} - rules.listed_tags
    if not keys:
        return
    labels = {label for corpus in corpora for level in TAG_LEVELS for label in count_values(corpus.encoded(level))}
    if any("*" in label for label in labels):
        return
    for key in sorted(keys):
        pattern = re.compile(".*".join(map(re.escape, key.replace(".*", "*").split("*"))))
        if matches := sorted(filter(pattern.fullmatch, labels)) or sorted(filter(pattern.fullmatch, rules.listed_tags)):
            raise BenchkitError(
                f"{rules.name}: the key {key!r} would never apply, because keys are literal and not wildcards.\n"
                f"List each label, such as {', '.join(matches[:8])}. If {key!r} is a tag, declare it in a [[tagset]]."
            )
