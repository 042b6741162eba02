"""The scorer of morphological features."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchkit.corpus.columns import Mask, count_codes, get_codes, take_by_code
from benchkit.inference.predictions import AlignedPrediction
from benchkit.labels.features import FeatureReader, load_feature_inventory, parse_literal_features
from benchkit.schema.levels import BUILTIN_LEVELS
from benchkit.scoring.context import ScoringContext
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores
from benchkit.scoring.levels import extract_feature_bundles


def count_unknown_features(context: ScoringContext) -> Counter[str]:
    """Return the number of gold words with each value that belongs to no feature and is therefore not scored."""
    (word_counts, bundles), reader = count_codes(_extract_gold_bundles(context)), FeatureReader(context.rules)
    value_counts = Counter[str]()
    for bundle, word_count in zip(bundles, word_counts.tolist(), strict=True):
        value_counts.update(dict.fromkeys(reader.find_unknown_values(bundle), word_count))
    return value_counts


def _extract_gold_bundles(context: ScoringContext) -> pa.DictionaryArray:
    return pc.dictionary_encode(extract_feature_bundles(context.gold.corpus, context.finest_gold.tagset, context.rules))


class MorphologyScorer(Scorer):
    """The share of each word's gold features that are predicted, each feature's accuracy, and UD's UFeats."""

    name = "morphology"
    levels = (BUILTIN_LEVELS["morph"],)
    required_levels = ("morph",)

    @cached_property
    def _bundles(self) -> tuple[NDArray[np.int32], list[str]]:
        bundles = _extract_gold_bundles(self.context)
        return get_codes(bundles), bundles.dictionary.to_pylist()

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        prediction, rules = aligned.prediction, self.context.rules
        gold_codes, gold_bundles = self._bundles
        system_bundles = pc.dictionary_encode(
            aligned.project_to_gold(extract_feature_bundles(prediction.corpus, prediction.tagsets.get("xpos"), rules))
        )
        bundles = system_bundles.dictionary.to_pylist()
        # Each distinct pair of bundles is compared once; code -1, no bundle, is the last in each list.
        key_type = np.int32 if (len(gold_bundles) + 1) * (len(bundles) + 1) < 2**31 else np.int64
        word_keys = np.add(gold_codes, 1, dtype=key_type)
        word_keys *= len(bundles) + 1
        word_keys += get_codes(system_bundles) + 1
        pairs = pc.dictionary_encode(pa.array(word_keys))
        pair_indices, (pair_counts, keys) = get_codes(pairs), count_codes(pairs)
        del word_keys, system_bundles
        pair_gold_codes, pair_system_codes = (side - 1 for side in np.divmod(np.array(keys), len(bundles) + 1))

        def compare_features(
            parse_bundle: Callable[[str], dict[str, str]], names: tuple[str, ...]
        ) -> tuple[Mask, Mask]:
            """Return, by bundle pair and feature, whether gold has the feature and whether the prediction matches."""
            value_ids: dict[str | None, int] = {None: 0}

            def encode_features(distinct_bundles: list[str]) -> NDArray[np.int32]:
                rows = [*map(parse_bundle, distinct_bundles), {}]
                return np.array(
                    [[value_ids.setdefault(row.get(name), len(value_ids)) for name in names] for row in rows], np.int32
                )

            expected, predicted = (
                encode_features(gold_bundles)[pair_gold_codes],
                encode_features(bundles)[pair_system_codes],
            )
            return expected > 0, (expected > 0) & (expected == predicted)

        names = load_feature_inventory().features
        matches = {}
        for variant, parse_bundle in (("raw", parse_literal_features), ("mapped", FeatureReader(rules))):
            is_annotated, matches[variant] = compare_features(parse_bundle, names)
            feature_counts = is_annotated.sum(axis=1)
            share = matches[variant].sum(axis=1) / np.maximum(feature_counts, 1)
            correct, total = take_by_code(share, pair_indices), take_by_code(feature_counts > 0, pair_indices)
            yield WordScores("morph", variant, "accuracy", correct, total)
            del correct, total
            for name, has_feature, is_correct in zip(names, is_annotated.T, matches[variant].T, strict=True):
                if has_feature.any():
                    # 0 is absent, 1 wrong and 2 correct.
                    states = take_by_code(has_feature.astype(np.uint8) + is_correct, pair_indices)
                    yield WordScores(f"morph:{name}", variant, "accuracy", states == 2, states > 0)
        accepted_counts = pair_counts @ (matches["mapped"] & ~matches["raw"])
        diagnostics.rule_counts.update(
            {("feature", name, ""): int(count) for name, count in zip(names, accepted_counts, strict=True) if count}
        )

        if any(map(_select_universal_features, gold_bundles)):
            expected, predicted = (
                np.array([*map(_select_universal_features, side), ""], object) for side in (gold_bundles, bundles)
            )
            is_equal = take_by_code(expected[pair_gold_codes] == predicted[pair_system_codes], pair_indices)
            is_equal &= aligned.is_paired
            yield WordScores("morph", "raw", "f1", is_equal, np.ones_like(is_equal), aligned.system_words)


def _select_universal_features(bundle: str) -> str:
    """Return the sorted universal features of ``bundle``, which the UD scorer compares for UFeats."""
    universal_features = load_feature_inventory().universal_features
    return "|".join(sorted(pair for pair in bundle.split("|") if pair.partition("=")[0] in universal_features))
