"""The tag groups and metadata keys that the analysis uses, from ``gold/analysis.toml``."""

from collections.abc import Iterable
from functools import cache

import pyarrow as pa

from benchkit.labels.conversion import RuleCounts, convert_labels, find_conversion_path
from benchkit.labels.rules import Rules
from benchkit.settings import DATA_DIRECTORY, TomlTable, read_toml


class Conventions(TomlTable):
    """The schema of ``analysis.toml``."""

    slice_keys: tuple[str, ...]
    year_keys: tuple[str, ...]
    standard_tagsets: tuple[str, ...]
    major_classes: dict[str, tuple[str, ...]]


@cache
def load_conventions() -> Conventions:
    return read_toml(DATA_DIRECTORY / "analysis.toml", Conventions)


def find_extended_tags(tagset: str | None, rules: Rules) -> frozenset[str]:
    """Return the tags that ``tagset`` adds to the standard tagsets; empty unless it contains all tags of one."""
    tags, standard_tagsets = (
        rules.get_tags(tagset),
        [rules.get_tags(name) for name in load_conventions().standard_tagsets],
    )
    return tags.difference(*standard_tagsets) if any(standard <= tags for standard in standard_tagsets) else frozenset()


def map_to_major_classes(tags: Iterable[str], tagset: str | None, rules: Rules) -> dict[str, str]:
    """Return the major word class of each of ``tags`` that ``rules`` can convert from ``tagset`` to UPOS."""
    if find_conversion_path(tagset, "upos", rules) is None:
        return {}
    labels = pa.array(sorted(tags), pa.string())
    upos_labels = convert_labels(labels, pa.repeat("", len(labels)), tagset, "upos", rules, "gold", RuleCounts())
    class_by_upos = {tag: name for name, members in load_conventions().major_classes.items() for tag in members}
    pairs = zip(labels.to_pylist(), upos_labels.to_pylist(), strict=True)
    return {tag: class_by_upos[upos] for tag, upos in pairs if upos in class_by_upos}
