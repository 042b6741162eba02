"""The tables of total times, break-even sizes and GPU use."""

from operator import itemgetter

from benchkit.plugin.tools import STEPS
from benchkit.report.cells import MISSING, TextTable, format_measurement
from benchkit.report.document import Table, build_table
from benchkit.report.text import Name, Text, join_texts
from benchkit.report.view import Row, View, compute_median

_MAX_BREAK_EVEN_ROWS = 12


def describe_total_time(view: View) -> str:
    """Return the definition of the column ``Total s``, with the corpus size."""
    settings = view.run.record.settings
    compilation_note = " With one trial, it includes any compilation on first use." * (settings.trials == 1)
    return f"the wall time to load a system and tag {settings.corpus_size:,} words.{compilation_note}"


def _list_known_costs(view: View) -> list[Row]:
    return sorted((row for row in view.costs.values() if row["total_s"]), key=itemgetter("total_s"))


def summarise_total_times(view: View) -> Text:
    """Return one sentence with the total time of each ranked tagger, or an empty string if none has one."""
    totals = [(Name(row["system"]), f" {format_measurement(row['total_s'])} s") for row in _list_known_costs(view)]
    prefix = f"Wall time to load and tag {view.run.record.settings.corpus_size:,} words: "
    return (prefix, join_texts(totals, ", "), ".") if totals else ""


def build_total_time_table(view: View) -> Table | None:
    """Return the total time of each ranked tagger and its two terms, in ascending order."""
    rows = [
        [
            view.format_system_label(row["system"]),
            _describe_hardware(view, row["system"]),
            *(format_measurement(row[name]) for name in ("total_s", "load_s", "wall_s_per_1k", "total_cpu_s")),
        ]
        for row in _list_known_costs(view)
    ]
    header = ["System", "Runs on", "Total s", "Load, wall s", "Wall s/1k", "Total CPU s"]
    caption = (
        f"Total time for {view.run.record.settings.corpus_size:,} words, extrapolated from the {view.gold.words:,} "
        "words of this gold. It excludes training, and reading and writing files."
    )
    return build_table(view.qualify_file_name("total time"), caption, TextTable(header, rows, 2).drop_empty_columns())


def _describe_hardware(view: View, system_name: str) -> str:
    system = view.systems[system_name]
    is_remote = any(view.systems.get(name, system).runs_elsewhere for name in (system_name, *system.combines))
    return " and ".join(["GPU"] * bool(system.gpu_name) + ["remote"] * is_remote) or "CPU"


def build_break_even_table(view: View) -> Table | None:
    """Return the break-even sizes of the pairs of ranked taggers, with the pairs of the most accurate first."""
    ranks = {name: index for index, name in enumerate(view.list_ranked_systems())}
    pairs = view.run._compute_break_even(view.gold.name) if view.has_tags else []
    pairs.sort(key=lambda row: sorted((ranks[row["faster_below"]], ranks[row["faster_above"]]), reverse=True))
    rows = [
        [
            *(view.format_system_label(row[name]) for name in ("faster_below", "faster_above")),
            _format_size(row["words"]),
            f"{_format_size(row['words_low'])} to {_format_size(row['words_high'])}",
        ]
        for row in pairs[:_MAX_BREAK_EVEN_ROWS]
    ]
    caption = (
        "The corpus size at which two systems have the same total time. In any other pair, one system is never "
        "slower within the noise of measurement, or a time is unknown."
        if len(rows) == len(pairs)
        else f"The corpus size at which two systems have the same total time: {len(rows)} of {len(pairs)} pairs."
    )
    table = TextTable(["Faster below", "Faster above", "Words", "Range"], rows, text_columns=2)
    return build_table(view.qualify_file_name("break-even"), caption, table)


def _format_size(word_count: float) -> str:
    return f"{float(f'{word_count:.2g}'):,.0f}"


def build_gpu_table(view: View) -> Table | None:
    """Return the device, the wall times and the GPU memory of each step of each system that used a GPU."""
    rows = []
    for (name, step), trials in view.trials.items():
        if step in STEPS and (system := view.systems.get(name)) and system.gpu_name:
            training = view.trials.get((name, "train"), []) if step == "tag" else []
            wall_s = compute_median(trials, "wall_s")
            rows.append(
                [
                    view.format_system_label(name),
                    step,
                    Name(system.gpu_name),
                    format_measurement(compute_median(trials, "tokens") / wall_s) if wall_s else MISSING,
                    format_measurement(compute_median(training, "wall_s")),
                    format_measurement(system.peak_gpu_mb),
                ]
            )
    table = TextTable(["System", "Step", "GPU", "Words/s", "Train s", "Peak GPU MB"], rows, text_columns=3)
    caption = "Systems on a GPU, in synchronised wall time."
    return build_table(view.qualify_file_name("gpu cost"), caption, table.drop_empty_columns())
