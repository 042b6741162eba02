"""The leaderboard of a suite, which precedes the results on each test set."""

from collections.abc import Iterator, Sequence

from benchkit.analysis.rank_tests import PERMUTATION_COUNT
from benchkit.analysis.resampling import ALPHA
from benchkit.errors import format_count
from benchkit.report.cells import MISSING, TextTable, format_p_value, format_percent
from benchkit.report.document import Block, Figure, Paragraph, Section, Table
from benchkit.report.figures.axes import LegendEntry
from benchkit.report.figures.canvas import BLUE, VERMILION
from benchkit.report.figures.points import Estimate, draw_interval_chart
from benchkit.report.text import Name, Strong, Text, format_names, join_texts
from benchkit.report.view import Row, group_rows
from benchkit.schema.records import GoldRecord
from benchkit.schema.tables import convert_to_rows
from benchkit.storage.leaderboard import SCORE_COLUMN_PREFIX, select_test_sets
from benchkit.storage.run import Run

_TEST_TITLES = {
    "wilcoxon": "Wilcoxon's exact signed-rank test",
    "friedman-permutation": f"Friedman's test with {PERMUTATION_COUNT:,} permutations",
    "friedman-iman-davenport": "Friedman's test with Iman and Davenport's F",
}
_LEGEND_ENTRIES = {
    False: LegendEntry("first, or not significantly different", BLUE),
    True: LegendEntry("significantly behind", VERMILION, 1),
}


def build_leaderboard_section(run: Run) -> Section | None:
    """Return the conclusion, the table and the figure of the leaderboard, or None if ``run`` has no suite."""
    if not run.has_suite or not (rows := convert_to_rows(run.leaderboard().reset_index())):
        return None
    golds = select_test_sets(run.record.gold)
    groups = group_rows((row for row in rows if row["mean_rank"] is not None), lambda row: str(row["group"]))
    blocks: list[Block | None] = [Paragraph(_describe_suites(golds), "note")]
    blocks += [Paragraph(caution, "caution") for caution in _list_cautions(golds, groups)]
    for group, members in groups.items():
        scope = ("In the group ", Name(group), ": ") if len(groups) > 1 else ""
        blocks.append(Paragraph((scope, join_texts(_describe_group(members, len(golds)), " "))))
    blocks.append(Table("leaderboard", _describe_columns(golds, len(groups)), _tabulate_rows(rows, len(golds))))
    blocks += [Paragraph(_explain_missing_scores(row, golds), "note") for row in rows if row["mean_rank"] is None]
    blocks += [_build_rank_figure(group, members) for group, members in groups.items() if members[0]["test"]]
    return Section("Leaderboard", blocks)


def _describe_suites(golds: Sequence[GoldRecord]) -> Text:
    suites = dict.fromkeys(gold.suite for gold in golds if gold.suite)
    descriptions = [
        ("Suite ", Name(f"{suite.name}#{suite.sha256[:8]}"), f": {suite.description}" * bool(suite.description), ".")
        for suite in suites
    ]
    size = f"{format_count(len(golds), 'test set')} with {sum(gold.words for gold in golds):,} words."
    return join_texts([*descriptions, size], " ")


def _list_cautions(golds: Sequence[GoldRecord], groups: dict[str, list[Row]]) -> Iterator[Text]:
    if names := [gold.name for gold in golds if gold.model_labelled]:
        yield (
            "The gold of ",
            format_names(names),
            " is model-labelled: errors that a tagger shares with it count as right.",
        )
    if samples := [gold.sample for gold in golds if gold.sample]:
        yield (
            f"The scores on {format_count(len(samples), 'test set')} are on samples of at most "
            f"{max(sample.limit for sample in samples):,} words."
        )
    if len({gold.sha256 for gold in golds}) < len(golds):
        yield "Some test sets have the same gold. The test assumes independent test sets, so its p-value is too low."
    if not groups:
        yield "No system has a score on every test set, so none is ranked."


def _describe_group(members: Sequence[Row], test_set_count: int) -> Iterator[Text]:
    first, *others = members
    mean_score = f"a mean score of {format_percent(first['mean_score'])}%"
    if not others:
        yield Strong(Name(first["system"])), f" has {mean_score}, and no other system to be compared with."
        return
    verb = "ties for" if others[0]["mean_rank"] == first["mean_rank"] else "has"
    yield (
        Strong(Name(first["system"])),
        f" {verb} the best mean rank, {first['mean_rank']:.2f}, with {mean_score} and the highest score on "
        f"{first['wins']} of {format_count(test_set_count, 'test set')}.",
    )
    if not first["test"]:
        return
    p_value = format_p_value(first["p"])
    test = f"{_TEST_TITLES[first['test']]} (p {'< ' + p_value[1:] if p_value[0] == '<' else '= ' + p_value})"
    if first["p"] >= ALPHA:
        yield f"{test} finds no significant difference across the {test_set_count} test sets."
        return
    yield f"{test} finds a significant difference across the test sets."
    if first["critical_difference"]:
        yield f"By Nemenyi's test, two mean ranks differ if they are {first['critical_difference']:.2f} apart."
    for label, is_different in (
        ("Not significantly different from the first", False),
        ("Significantly behind it", True),
    ):
        if names := [row["system"] for row in others if row["differs_from_first"] == is_different]:
            yield f"{label}: ", format_names(names), "."


def _describe_columns(golds: Sequence[GoldRecord], group_count: int) -> Text:
    metrics = dict.fromkeys(
        f"{gold.level.upper()} {'span F1' if gold.level in gold.span_levels else 'accuracy'}" for gold in golds
    )
    return (
        f"The mean of {' and '.join(metrics)} in %, with equal weight for each test set. Ranks and wins are among the "
        "systems that have a score on every test set; equal scores get their mean rank, and each counts as a win."
        + " Groups differ in their access to gold, and are ranked separately."
        * (group_count > 1)
    )


def _tabulate_rows(rows: Sequence[Row], test_set_count: int) -> TextTable:
    has_groups = any(row["group"] != "main" for row in rows)
    cells: list[list[Text]] = [
        [
            Name(row["system"]),
            row["group"] if has_groups else MISSING,
            format_percent(row["mean_score"]),
            MISSING if row["mean_rank"] is None else f"{row['mean_rank']:.2f}",
            MISSING if row["wins"] is None else str(row["wins"]),
            f"{row['test_sets']} of {test_set_count}",
            {None: MISSING, True: "yes", False: "no"}[row["differs_from_first"]],
        ]
        for row in rows
    ]
    header = ["System", "Group", "Mean score", "Mean rank", "Wins", "Test sets", "Differs from first"]
    return TextTable(header, cells, text_columns=2).drop_empty_columns()


def _explain_missing_scores(row: Row, golds: Sequence[GoldRecord]) -> Text:
    """Return why the system of ``row`` has no mean, with the cause on the first test set that it lacks."""
    name, missing = row["system"], [gold for gold in golds if row[SCORE_COLUMN_PREFIX + gold.name] is None]
    gold = missing[0]
    system = next((system for system in gold.systems if system.name == name), None)
    if system and system.failure:
        cause = f"failed: {system.failure.cause}"
    else:
        cause = gold.left_out.get(name) or ("was not scored at the main level" if system else "did not run")
    return (
        (Name(name), " has no mean, because it has no score on ", format_names(gold.name for gold in missing)),
        (". On ", Name(gold.name), f" it {cause}."),
    )


def _build_rank_figure(group: str, members: Sequence[Row]) -> Figure:
    half_width = (members[0]["critical_difference"] or float("nan")) / 2
    estimates = [
        Estimate(
            row["system"],
            _LEGEND_ENTRIES[row["differs_from_first"]],
            row["mean_rank"],
            max(row["mean_rank"] - half_width, 1),
            min(row["mean_rank"] + half_width, len(members)),
        )
        for row in members
    ]
    scope = f" in the group {group}" * (group != "main")
    caption = f"Mean rank across the test sets{scope}; 1 is best." + (
        " Bars extend half of Nemenyi's critical difference to each side. If Friedman's test finds a difference, two "
        "systems whose bars do not overlap differ at the 5% level."
    ) * bool(members[0]["critical_difference"])
    name = "leaderboard" if group == "main" else f"leaderboard {group}"
    return Figure(name, caption, draw_interval_chart(estimates, "Mean rank"))
