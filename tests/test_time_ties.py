"""Times within measurement noise are a tie, in the recommendation and on the Pareto front."""

from dataclasses import replace

import pytest
from samples import write_vertical

import benchkit
from benchkit.report.figures.axes import LegendEntry
from benchkit.report.figures.points import TradeOffPoint, find_pareto_front
from benchkit.report.summary import build_recommendations
from benchkit.report.text import render_plain_text
from benchkit.report.view import View
from benchkit.schema.tables import build_typed_table


@pytest.mark.parametrize(
    ("first_times", "second_times", "is_tie"),
    [
        ([1.0], [1.3], True),
        ([1.0], [2.0], False),
        ([1.0, 1.0], [1.02, 1.03], True),
        ([1.0, 1.0, 1.1, 1.1, 2.0], [1.9, 2.0, 2.1, 2.2, 2.3], True),
        ([1.0, 1.0, 1.1, 1.1, 1.1], [1.2, 1.2, 1.2, 1.3, 1.3], False),
    ],
)
def test_fastest_system_is_named_only_beyond_timing_noise(tmp_path, first_times, second_times, is_tie):
    gold = write_vertical(tmp_path / "gold.tsv", ["ja/PTKANT"] * 30)
    run = benchkit.score(gold, {"a": gold, "b": gold})
    rows = [
        {"gold": run.gold().name, "system": system, "step": "tag", "trial": trial, "cpu_s_per_1k": time}
        | {"is_comparable": True, "is_cached": False, "is_waiting": False}
        for system, times in (("a", first_times), ("b", second_times))
        for trial, time in enumerate(times, 1)
    ]
    [recommendation] = map(
        render_plain_text,
        build_recommendations(View(replace(run, timing=build_typed_table("timing", rows)), run.gold())),
    )
    assert ("a and b tie for the lowest cost" in recommendation, "a is the cheapest" in recommendation) == (
        is_tie,
        not is_tie,
    )


def test_pareto_front_treats_overlapping_times_as_equal():
    coordinates = {"noise": (1.0, 90), "best": (1.1, 95), "twin": (1.2, 95), "slow": (5.0, 95), "fast": (0.1, 80)}
    points = [
        TradeOffPoint(name, LegendEntry("", ""), cost, value, cost_range=(0.8 * cost, 1.25 * cost))
        for name, (cost, value) in coordinates.items()
    ]
    assert [point.label for point in find_pareto_front(points)] == ["fast", "best", "twin"]
