"""Confidence intervals, significance tests and ranks, checked against SciPy and by simulation."""

import numpy as np
import pytest
from samples import find_score_row, get_score_counts, write_vertical
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import benchkit
from benchkit.analysis import resampling
from benchkit.analysis.pairs import PairwiseComparison
from benchkit.analysis.resampling import Ratio, apply_holm_correction, compute_intervals, compute_paired_p_value
from benchkit.analysis.slices import Score


def generate_ratio(seed, accuracy=0.9, unit_count=200):
    """Return counts for sentences that vary in length and accuracy, so that their words are not independent."""
    total = np.random.default_rng(0).integers(3, 30, unit_count)
    generator = np.random.default_rng(seed)
    correct = generator.binomial(total, generator.beta(10 * accuracy, 10 * (1 - accuracy), unit_count))
    return Ratio(correct.astype(float), total.astype(float))


def compute_ranks(ratios, seed):
    return PairwiseComparison(
        {name: Score("all", "xpos", "mapped", "accuracy", ratio) for name, ratio in ratios.items()}, seed
    ).ranks


def test_intervals_agree_with_scipy():
    ratio = generate_ratio(1)
    expected = stats.bootstrap(
        (ratio.correct, ratio.total),
        lambda correct, total, axis: correct.sum(axis) / total.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    assert compute_intervals([ratio], seed=0)[0] == pytest.approx(tuple(expected.confidence_interval), abs=0.002)


def test_interval_coverage_is_95_percent():
    bounds = compute_intervals([generate_ratio(seed) for seed in range(1, 801)], seed=0)
    assert np.mean([low <= 0.9 <= high for low, high in bounds]) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(("accuracy", "unit_count"), [(0.9, 10), (0.97, 20), (0.97, 50), (0.995, 200)])
def test_interval_coverage_with_few_sentences_or_errors(accuracy, unit_count):
    bounds = compute_intervals([generate_ratio(seed, accuracy, unit_count) for seed in range(1, 801)], seed=0)
    assert 0.92 < np.mean([low <= accuracy <= high for low, high in bounds]) < 0.985


def test_interval_is_conservative_with_very_few_errors():
    bounds = compute_intervals([generate_ratio(seed, 0.995, 50) for seed in range(1, 801)], seed=0)
    assert np.mean([low <= 0.995 <= high for low, high in bounds]) > 0.93


def test_perfect_score_has_wilson_interval():
    words = np.full(500, 4.0)
    expected = stats.binomtest(2000, 2000).proportion_ci(method="wilson")
    assert compute_intervals([Ratio(words, words)], seed=0)[0] == pytest.approx(tuple(expected), abs=2e-5)


def test_students_t_agrees_with_scipy():
    degrees_of_freedom = np.array([1.0, 2, 3, 10, 999])
    assert resampling.compute_t_quantile(degrees_of_freedom) == pytest.approx(
        stats.t.ppf(0.975, degrees_of_freedom), rel=0.01
    )


@pytest.mark.parametrize("unit_count", [15, 100])
def test_difference_interval_coverage_is_95_percent(unit_count):
    pairs = [
        [generate_ratio(2 * seed, 0.9, unit_count), generate_ratio(2 * seed + 1, 0.85, unit_count)]
        for seed in range(1, 401)
    ]
    bounds = np.concatenate([resampling.compute_difference_intervals(pair, seed=0) for pair in pairs])
    assert np.mean((bounds[:, 0] <= 0.05) & (bounds[:, 1] >= 0.05)) == pytest.approx(0.95, abs=0.03)


def test_familywise_error_rate_is_controlled():
    comparisons = [
        {str(index): generate_ratio(10 * seed + index, unit_count=60) for index in range(8)} for seed in range(1, 201)
    ]
    assert np.mean([max(compute_ranks(scores, seed=0).values()) > 1 for scores in comparisons]) < 0.07


def test_best_of_forty_systems_has_untied_rank():
    scores = {str(index): generate_ratio(index, 0.95 if index == 1 else 0.7) for index in range(1, 41)}
    assert [system for system, rank in compute_ranks(scores, seed=0).items() if rank == 1] == ["1"]


def test_p_value_bound_is_not_below_exact_p_value():
    wins = np.arange(100) < 80
    p_value = compute_paired_p_value(Ratio(wins * 1.0, np.ones(100)), Ratio(~wins * 1.0, np.ones(100)), seed=0)
    assert stats.binomtest(80, 100).pvalue <= p_value < 1e-6


def test_one_sentence_has_no_interval():
    assert compute_intervals([Ratio(np.array([3.0, 0]), np.array([4.0, 0]))], seed=0) == [(None, None)]


def test_the_paired_test_agrees_with_scipy():
    first, second = generate_ratio(1), generate_ratio(2, accuracy=0.88)
    expected = stats.permutation_test(
        (first.correct, second.correct), lambda a, b, axis: (a - b).sum(axis), permutation_type="samples", rng=0
    )
    assert 0.01 < expected.pvalue < 0.9
    assert compute_paired_p_value(first, second, seed=0) == pytest.approx(expected.pvalue, abs=0.025)


def test_identical_outputs_give_p_of_one():
    assert compute_paired_p_value(generate_ratio(1), generate_ratio(1), seed=0) == 1


def test_holm_correction():
    assert apply_holm_correction([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_ranks_show_ties():
    scores = {
        "poor": generate_ratio(3, 0.6),
        "b": generate_ratio(1),
        "a": generate_ratio(1),
        "middling": generate_ratio(2, 0.8),
    }
    assert compute_ranks(scores, seed=0) == {"a": 1, "b": 1, "middling": 3, "poor": 4}


@pytest.fixture(scope="module")
def scored_systems(tmp_path_factory):
    """The per-word correctness of each system, and their run: 150 sentences of chat, 150 of news and 3 of verse."""
    directory, generator = tmp_path_factory.mktemp("systems"), np.random.default_rng(0)
    for register, sentences in (("chat", 150), ("news", 150), ("verse", 3)):
        write_vertical(directory / "gold" / f"{register}.tsv", [f"{register}/NN " * 4] * sentences)
    words = np.repeat(["chat", "news", "verse"], [150, 150, 3])
    accuracies = {"chatty": (0.95, 0.7), "newsy": (0.8, 0.95), "poor": (0.6, 0.6)}
    correct_masks = {
        name: generator.random((303, 4)) < np.where(words == "chat", *rates)[:, None]
        for name, rates in accuracies.items()
    }
    correct_masks["twin"] = correct_masks["newsy"]
    files = {
        name: write_vertical(
            directory / f"{name}.tsv",
            [
                " ".join(f"{word}/{'NN' if is_correct else 'NE'}" for is_correct in row)
                for word, row in zip(words, correct_mask, strict=True)
            ],
        )
        for name, correct_mask in correct_masks.items()
    }
    return correct_masks, benchkit.score(directory / "gold", files)


@pytest.mark.parametrize(("slice_name", "sentences"), [("all", slice(None)), ("register=news", slice(150, 300))])
def test_pairs_agree_with_statsmodels(scored_systems, slice_name, sentences):
    correct_masks, run = scored_systems
    pairs = run.pairs.query("level == 'xpos' and slice == @slice_name")
    assert len(pairs) == 6
    for pair in pairs.itertuples():
        first, second = correct_masks[pair.system][sentences], correct_masks[pair.other][sentences]
        table = [[(a & b).sum() for b in (second, ~second)] for a in (first, ~first)]
        assert (pair.only_system, pair.only_other) == (table[0][1], table[1][0])
        assert pair.mcnemar_p == pytest.approx(mcnemar(table, exact=True).pvalue)
        assert pair.ci_low <= pair.difference == pytest.approx(first.mean() - second.mean())
        assert pair.error_reduction == pytest.approx(1 - (~first).sum() / (~second).sum())
    for test in ("p", "mcnemar_p"):
        assert list(pairs[f"{test}_holm"]) == pytest.approx(multipletests(pairs[test], method="holm")[1])
    assert pairs.query("other == 'twin' and system == 'newsy'")[["p", "mcnemar_p"]].to_numpy().tolist() == [[1, 1]]


def test_ranks_are_consistent_with_pairwise_tests(scored_systems):
    _, run = scored_systems
    ranks = run.ranks.set_index(["level", "slice", "system"])["rank"]
    assert ranks["xpos", "all"].to_dict() == run.ranking()["rank"].to_dict()
    assert ranks["xpos", "all"].to_dict() == {"newsy": 1, "twin": 1, "chatty": 3, "poor": 4}
    for pair in run.pairs.itertuples():
        assert pair.significant == (
            ranks[pair.level, pair.slice, pair.system] < ranks[pair.level, pair.slice, pair.other]
        )


def test_leaders_list_best_system_and_flag_small_registers(scored_systems):
    leaders = scored_systems[1].leaders().set_index("slice")
    assert leaders[["best", "tied"]].to_numpy().tolist()[:2] == [["chatty", []], ["newsy", ["twin"]]]
    assert (leaders["too_small"].tolist(), len(leaders["tied"]["register=verse"])) == ([False, False, True], 3)


def test_the_signature_names_gold_rules_variant_and_version(scored_systems):
    _, run = scored_systems
    assert run.signature(variant="nn-ne") == (
        f"gold:gold#{run.gold().sha256[:8]}|level:xpos|tagset:stts|metric:accuracy|variant:nn-ne"
        f"|rules:default#{run.record.rules_sha256[:8]}|seed:0|benchkit:{benchkit.__version__}"
    )


def test_overall_score_is_micro_averaged(tmp_path):
    write_vertical(tmp_path / "gold" / "chat.tsv", ["ja/PTKANT"])
    write_vertical(tmp_path / "gold" / "news.tsv", ["Es/PPER regnet/VVFIN ./$."] * 3)
    run = benchkit.score(
        tmp_path / "gold", write_vertical(tmp_path / "s.tsv", ["ja/ADV", *["Es/PPER regnet/VVFIN ./$."] * 3])
    )
    assert (get_score_counts(run, slice="register=chat"), get_score_counts(run, slice="register=news")) == (
        (0, 1),
        (9, 9),
    )
    assert find_score_row(run)["value"] == 0.9


def test_grouped_units_preserve_counts_and_interval_width(tmp_path):
    error_mask = np.random.default_rng(0).random(6000) < 0.2
    gold = write_vertical(tmp_path / "gold.tsv", ["ja/PTKANT"] * 6000)
    score_row = find_score_row(
        benchkit.score(
            gold, write_vertical(tmp_path / "s.tsv", ["ja/ADV" if is_error else "ja/PTKANT" for is_error in error_mask])
        )
    )
    low, high = stats.binomtest(6000 - int(error_mask.sum()), 6000).proportion_ci()
    assert score_row["correct"] == 6000 - error_mask.sum()
    assert (score_row["ci_low"], score_row["ci_high"]) == pytest.approx((low, high), abs=0.0015)
