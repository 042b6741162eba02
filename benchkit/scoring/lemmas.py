"""The scorer of lemmas."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
import pyarrow.compute as pc

from benchkit.corpus.columns import Mask, convert_to_mask
from benchkit.inference.predictions import AlignedPrediction
from benchkit.labels.conversion import RuleCounts
from benchkit.labels.level_rules import LemmaAccept
from benchkit.labels.rules import Rules
from benchkit.labels.tag_rules import is_in_scope
from benchkit.schema.levels import BUILTIN_LEVELS
from benchkit.scoring.interface import Diagnostics, Scorer, WordScores
from benchkit.scoring.label_scores import score_labels


class LemmaScorer(Scorer):
    """Accuracy and F1 of lemmas, with the lemma rules for the tagset of gold's finest tag column."""

    name = "lemmas"
    levels = (BUILTIN_LEVELS["lemma"],)
    required_levels = ("lemma",)

    @cached_property
    def is_counted(self) -> Mask:
        return convert_to_mask(self.gold.column("lemma").is_valid())

    @cached_property
    def _accepts_any_lemma(self) -> Mask:
        """The words for which the UD scorer accepts any lemma: lemma ``_``, and ``goeswith`` parts, which have none."""
        is_part = convert_to_mask(pc.equal(self.gold.column("deprel"), "goeswith")) & ~self.is_counted
        return is_part | convert_to_mask(pc.equal(self.gold.column("lemma"), "_"))

    def score(self, aligned: AlignedPrediction, diagnostics: Diagnostics) -> Iterator[WordScores]:
        raw_correct = convert_to_mask(pc.equal(self.gold.column("lemma"), aligned.column("lemma")))
        for variant, correct in (
            ("raw", raw_correct),
            ("mapped", raw_correct | self._match_by_rules(aligned, raw_correct, diagnostics.rule_counts)),
        ):
            accuracy, _ = score_labels(aligned, "lemma", variant, correct, self.is_counted)
            _, f1 = score_labels(
                aligned,
                "lemma",
                variant,
                correct | self._accepts_any_lemma & aligned.is_paired,
                self.is_counted | self._accepts_any_lemma,
            )
            yield from (accuracy, f1)

    def count_unlabelled(self, level: str) -> int:
        return int(self.gold.words["lemma"].null_count)

    @cached_property
    def _applicable_rules(self) -> Rules:
        rule_types = ("lemma_rewrite", "lemma_fold", "lemma_accept")
        rules, tagset = self.context.rules, self.context.finest_gold.tagset
        return rules.model_copy(
            update={
                rule_type: [rule for rule in getattr(rules, rule_type) if is_in_scope(tagset, rule.tagset)]
                for rule_type in rule_types
            }
        )

    def _match_by_rules(self, aligned: AlignedPrediction, raw_correct: Mask, rule_counts: RuleCounts) -> Mask:
        """Return the mask of words whose predicted lemma differs from gold's and is accepted by a rule."""
        is_accepted = np.zeros_like(raw_correct)
        rules = self._applicable_rules
        if rules.lemma_rewrite or rules.lemma_fold or rules.lemma_accept:
            word_indices = np.flatnonzero(self.is_counted & aligned.is_paired & ~raw_correct)
            gold = self.context.finest_gold
            columns = [gold.forms, self.gold.column("lemma"), gold.labels]
            columns += [aligned.column("lemma").fill_null("_"), aligned.column(gold.level)]
            find_rule = lru_cache(maxsize=2**16)(self._find_accepting_rule)
            rule_names = list(
                map(
                    find_rule, *(column.take(word_indices).fill_null("").to_pylist() for column in columns), strict=True
                )
            )
            is_accepted[word_indices] = [name is not None for name in rule_names]
            rule_counts.update(("lemma", name, "") for name in rule_names if name)
        return is_accepted

    def _find_accepting_rule(self, form: str, gold: str, gold_tag: str, predicted: str, system_tag: str) -> str | None:
        """Return the name of the first rule that accepts ``predicted`` for the lemma ``gold``, or None."""
        rules = self._applicable_rules
        candidate, rule_name = predicted, rules.lemma_fold[0].name if rules.lemma_fold else None
        for rewrite in rules.lemma_rewrite:
            if match := re.fullmatch(rewrite.pattern, predicted):
                candidate, rule_name = (
                    match.expand(rewrite.to.replace("{form}", form.replace("\\", r"\\"))),
                    rewrite.name,
                )
                break
        if self._fold_lemma(candidate) == self._fold_lemma(gold):
            return rule_name

        def is_accepted_by(rule: LemmaAccept) -> bool:
            tags = ((rule.gold_tag, gold_tag), (rule.system_tag, system_tag))
            if any(pattern and not re.fullmatch(pattern, tag) for pattern, tag in tags):
                return False
            accepted_lemmas = [
                {"{form}": form, "{lower-case form}": form.lower()}.get(lemma, lemma) for lemma in rule.also
            ]
            if rule.literal:
                return rule.gold_lemma in (None, gold) and (predicted in accepted_lemmas or "{any}" in accepted_lemmas)
            return self._fold_lemma(rule.gold_lemma or gold) == self._fold_lemma(gold) and (
                self._fold_lemma(candidate) in map(self._fold_lemma, accepted_lemmas) or "{any}" in accepted_lemmas
            )

        return next((rule.name for rule in rules.lemma_accept if is_accepted_by(rule)), None)

    def _fold_lemma(self, lemma: str) -> str:
        for rule in self._applicable_rules.lemma_fold:
            lemma = lemma.lower() if rule.ignore_case else lemma
            for old, new in rule.replace.items():
                lemma = lemma.replace(old, new)
        return lemma
