"""The tables that show the effect of spelling normalisation on each tagger."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.analysis.slices import Row, Slices
from benchkit.corpus.columns import Mask, convert_to_mask
from benchkit.inference.results import SystemResult
from benchkit.normalisation.sources import ORIGINAL, REFERENCE
from benchkit.scoring.tags import TagComparator, TagComparison

MAX_LISTED_WORDS = 20
"""The maximum number of words listed as helped, and also as harmed."""


def build_spelling_tables(
    results: Sequence[SystemResult],
    comparator: TagComparator,
    comparisons: Mapping[str, TagComparison],
    scores: Sequence[Row],
    slices: Slices,
    *,
    include_text: bool,
) -> dict[str, list[Row]]:
    """Compare each tagger's accuracy on the original text with its accuracy on each normalised spelling.

    Args:
        results: The results of all systems.
        comparator: The comparator of gold's main tag level.
        comparisons: Each system's tag comparison in the ranking variant.
        scores: The accuracy rows in the ranking variant.
        slices: The slices of gold.
        include_text: Whether to list the most affected words.

    Returns:
        The rows of the tables ``spelling`` and ``spelling_words``.
    """
    slice_names = list(dict.fromkeys(row["slice"] for row in scores))
    prefix = "century=" if sum(name.startswith("century=") for name in slice_names) > 1 else "register="
    group_slices = [name for name in slice_names if name.startswith(prefix)]
    results_by_base = defaultdict[str, list[SystemResult]](list)
    for result in (
        result for result in results if result.record.respells in comparisons and result.record.name in comparisons
    ):
        results_by_base[str(result.record.respells)].append(result)
    slice_masks = {
        name: slices.get_word_mask(name) & comparator.is_counted
        for name in ["all", *group_slices * (len(group_slices) > 1)]
        if results_by_base
    }
    score_rows = {(row["system"], row["slice"]): row for row in scores}

    rows, word_rows, forms = list[Row](), list[Row](), comparator.gold.forms
    for base_system, normalised_results in results_by_base.items():
        versions = {base_system: (ORIGINAL, forms)}
        for result in sorted(normalised_results, key=lambda result: result.record.spelling == REFERENCE):
            versions[result.record.name] = (
                str(result.record.spelling),
                pc.coalesce(result.predictions[0].column("norm"), forms),
            )
        reference = next((name for name, (spelling, _) in versions.items() if spelling == REFERENCE), base_system)
        for name, (spelling, normalised_forms) in versions.items():
            was_correct, is_correct = comparisons[base_system].correct, comparisons[name].correct
            effect_masks = {
                "respelled": convert_to_mask(pc.not_equal(normalised_forms, forms)),
                "helped": is_correct & ~was_correct,
            }
            effect_masks["harmed"] = was_correct & ~is_correct
            key_columns = {"system": base_system, "spelling": spelling}
            for slice_name, slice_mask in slice_masks.items():
                gain, reference_gain = (
                    score_rows[system, slice_name]["value"] - score_rows[base_system, slice_name]["value"]
                    for system in (name, reference)
                )
                has_recovery = reference_gain > 0 and spelling not in (ORIGINAL, REFERENCE)
                counts = {effect: int((mask & slice_mask).sum()) for effect, mask in effect_masks.items()} | {
                    "words": int(slice_mask.sum())
                }
                rows.append(
                    score_rows[name, slice_name]
                    | key_columns
                    | counts
                    | {"gain": gain, "recovered": gain / reference_gain if has_recovery else None}
                )
            if include_text and name != base_system:
                word_rows += [
                    key_columns | row
                    for row in _list_most_affected_words(forms, normalised_forms, effect_masks, comparator.is_counted)
                ]
    return {"spelling": rows, "spelling_words": word_rows}


def _list_most_affected_words(
    forms: pa.Array, normalised_forms: pa.Array, effect_masks: Mapping[str, Mask], is_counted: Mask
) -> Iterator[Row]:
    """Yield the words most often helped or harmed. An unchanged word can be affected through its context."""
    counts = {"words": np.ones_like(is_counted), "helped": effect_masks["helped"], "harmed": effect_masks["harmed"]}
    table = pa.table({"form": forms, "respelled_as": normalised_forms, **counts}).filter(is_counted)
    table = table.group_by(["form", "respelled_as"]).aggregate([(name, "sum") for name in counts])
    table = table.rename_columns([name.removesuffix("_sum") for name in table.column_names])
    seen = set()
    for effect in ("helped", "harmed"):
        order = [(effect, "descending"), ("form", "ascending"), ("respelled_as", "ascending")]
        for row in table.filter(pc.greater(table[effect], 0)).sort_by(order)[:MAX_LISTED_WORDS].to_pylist():
            if (row["form"], row["respelled_as"]) not in seen:
                seen.add((row["form"], row["respelled_as"]))
                yield row
