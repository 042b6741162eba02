"""The variants and the skip reasons in a plan."""

import pytest

import benchkit
from benchkit.evaluation.context import RunContext
from benchkit.evaluation.planning import build_plan
from benchkit.labels.rules import load_rules
from benchkit.schema.config import build_config


class EnglishTagger(benchkit.Tagger):
    name, language = "english", "en"

    def tag(self, sentences):
        return [["NN"] * len(sentence) for sentence in sentences]


class Lemmatizer(benchkit.Lemmatizer):
    name = "lemmas"

    def lemmatize(self, sentences, tags):
        return sentences


@pytest.fixture
def gold(tmp_path):
    path = tmp_path / "gold.conllu"
    row = "{}\t{}\t_\t_\t{}\t_\t_\t_\t_\tNorm={}\n"
    sentences = (row.format(1, f"Thier{s}", "NN", f"Tier{s}") + row.format(2, ".", "$.", ".") for s in "abcdef")
    path.write_text("\n".join(sentences) + "\n")
    return path


def build_single_plan(plugins, gold, **options):
    [plan] = build_plan(RunContext(build_config(tagset="stts", **options), load_rules()), plugins, [gold])
    return plan


def test_variants_are_the_product_of_normalisers_and_patterns(gold):
    plan = build_single_plan("baseline", gold, language="de", normalise=["reference"], patterns="default")
    variants = plan.list_variants(plan.taggers["baseline"])
    assert [(variant.variant_name, variant.normaliser, variant.patterns) for variant in variants] == [
        ("baseline", None, None),
        ("baseline~reference", "reference", None),
        ("baseline~patterns", None, "default"),
        ("baseline~reference~patterns", "reference", "default"),
    ]


@pytest.mark.parametrize(
    ("tool", "options", "expected_kind"),
    [
        (EnglishTagger, {"language": "de"}, "other-language"),
        (Lemmatizer, {}, "missing-gold-layer"),
        (Lemmatizer, {"steps": ["tag"]}, "step-not-selected"),
    ],
)
def test_skip_reason_has_a_kind(gold, tool, options, expected_kind):
    assert build_single_plan([tool], gold, **options).skip_reasons[tool.name].kind == expected_kind
