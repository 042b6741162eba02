"""Drafting a rule file from how a system's labels co-occur with gold's tags."""

import json
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, convert_to_mask
from benchkit.errors import BenchkitError
from benchkit.labels.mappings import assign_word_folds, compute_sentence_checksums
from benchkit.labels.tag_rules import MappingRows

_FOLD_COUNT = 10
_MIN_RELIABLE_COUNT = 5
_MIN_RELIABLE_SHARE = 0.8
_CHECKSUM_COUNT = 100
"""A random 5% of gold's sentences includes one of this many with a probability above 99%."""
_MIN_DISTINCTIVE_WORD_COUNT = 8
"""Shorter sentences recur in unrelated corpora."""


def draft_rule_file(gold: Corpus, gold_tags: pa.Array, labels: pa.Array) -> str:
    """Map each label to the gold tag that it most often coincides with, on all of gold and without each fold.

    Args:
        gold: The gold corpus.
        gold_tags: The tag of each gold word, or null.
        labels: The system's label for each gold word, or null.

    Returns:
        The TOML text of a rule file with one ``[[mapping]]``.

    Raises:
        BenchkitError: If no word has both a gold tag and a label.
    """
    is_labelled = convert_to_mask(gold_tags.is_valid()) & convert_to_mask(labels.is_valid())
    if not is_labelled.any():
        raise BenchkitError("No word has both a gold tag and a system label, so no rules can be drafted.")
    words = pa.table({"label": labels.cast(pa.string()), "form": pc.utf8_lower(gold.column("form"))})
    words = words.append_column("tag", gold_tags.cast(pa.string()))
    rows, counts = _draft_rows(words.filter(is_labelled)), _count_tags(words.filter(is_labelled), "label")
    checksums = compute_sentence_checksums(gold)
    folds = assign_word_folds(gold, checksums, _FOLD_COUNT)
    fold_lines = [
        _format_fold(rows, _draft_rows(words.filter(is_labelled & (folds != fold)))) for fold in range(_FOLD_COUNT)
    ]
    order = np.lexsort((checksums, np.diff(gold.offsets) < _MIN_DISTINCTIVE_WORD_COUNT))
    lines = [
        "# Drafted by `benchkit rules suggest`: each system label has the gold tag that it most often coincides with.",
        f"# DOUBTFUL marks a row with under {_MIN_RELIABLE_COUNT} words or under {_MIN_RELIABLE_SHARE:.0%} agreement.",
        "[[mapping]]",
        "# A sample of the sentences that the rows were drafted on. A gold that has one is scored by cross-validation.",
        f"sentence_checksums = {checksums[order[:_CHECKSUM_COUNT]].tolist()}",
        "# For each fold, the rows that differ when drafted without it. They take precedence in that fold.",
        "folds = [",
        *fold_lines,
        "]",
        "",
        "[mapping.tags]",
        *(_format_row(label, tag, counts[label]) for label, tag in rows.tags.items()),
    ]
    for label, tag_by_form in rows.forms.items():
        label_words = words.filter(is_labelled & convert_to_mask(pc.equal(words["label"], label)))
        form_counts = _count_tags(label_words, "form")
        lines += ["", f"[mapping.forms.{_quote_string(label)}]"]
        lines += [_format_row(form, tag, form_counts[form]) for form, tag in tag_by_form.items()]
    return "\n".join(lines) + "\n"


def _draft_rows(words: pa.Table) -> MappingRows:
    """Return the tag of each label, and the forms that reliably have another tag with it."""
    tags = {label: _select_tag(label, tag_counts) for label, tag_counts in _count_tags(words, "label").items()}
    triples = words.group_by(["label", "form", "tag"]).aggregate([([], "count_all")])
    totals = triples.group_by(["label", "form"]).aggregate([("count_all", "sum")])
    frequent = triples.filter(pc.field("count_all") >= _MIN_RELIABLE_COUNT).join(totals, ["label", "form"])
    forms = defaultdict[str, dict[str, str]](dict)
    for row in frequent.sort_by([("label", "ascending"), ("form", "ascending")]).to_pylist():
        if row["tag"] != tags[row["label"]] and row["count_all"] >= _MIN_RELIABLE_SHARE * row["count_all_sum"]:
            forms[row["label"]][row["form"]] = row["tag"]
    return MappingRows(tags=tags, forms=forms)


def _format_fold(rows: MappingRows, fold_rows: MappingRows) -> str:
    """Return an inline table of the overrides that make ``rows`` equivalent to ``fold_rows``."""
    tags, form_tables = {}, []
    for label, tag in rows.tags.items():
        fold_tag = fold_rows.tags.get(label, label)
        if fold_tag != tag:
            tags[label] = fold_tag
        forms = rows.forms.get(label, {})
        fold_forms = dict.fromkeys(forms, fold_tag) | fold_rows.forms.get(label, {})
        if changed_forms := dict(sorted(fold_forms.items() - forms.items())):
            form_tables.append(f"{_quote_string(label)} = {_format_table(changed_forms)}")
    return f"  {{tags = {_format_table(tags)}, forms = {{{', '.join(form_tables)}}}}},"


def _format_table(values: dict[str, str]) -> str:
    return "{" + ", ".join(_format_pair(*pair) for pair in values.items()) + "}"


def _count_tags(words: pa.Table, column: str) -> dict[str, Counter[str]]:
    """Return the frequency of each gold tag for each value of ``column``."""
    counts = defaultdict[str, Counter[str]](Counter)
    pairs = words.group_by([column, "tag"]).aggregate([([], "count_all")])
    for row in pairs.sort_by([(column, "ascending"), ("tag", "ascending")]).to_pylist():
        counts[row[column]][row["tag"]] = row["count_all"]
    return counts


def _select_tag(label: str, tag_counts: Counter[str]) -> str:
    """Return the most frequent tag. If it is doubtful and ``label`` is among the tags, it indicates tagger errors."""
    tag = max(tag_counts, key=tag_counts.__getitem__)
    return label if label in tag_counts and not _is_reliable(tag, tag_counts) else tag


def _is_reliable(tag: str, tag_counts: Counter[str]) -> bool:
    total = tag_counts.total()
    return total >= _MIN_RELIABLE_COUNT and tag_counts[tag] >= _MIN_RELIABLE_SHARE * total


def _format_row(label: str, tag: str, tag_counts: Counter[str]) -> str:
    count, total = tag_counts[tag], tag_counts.total()
    marker = "" if _is_reliable(tag, tag_counts) else "DOUBTFUL: "
    others = [f"{_quote_string(other)} {number}" for other, number in tag_counts.most_common(4) if other != tag]
    comment = f"{marker}{count} of {total}" + (f"; also {', '.join(others)}" if others else "")
    return f"{_format_pair(label, tag):<28}  # {comment}"


def _format_pair(label: str, tag: str) -> str:
    return f"{_quote_string(label)} = {_quote_string(tag)}"


def _quote_string(value: str) -> str:
    """Return ``value`` as a TOML basic string, which differs from a JSON string only in that DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
