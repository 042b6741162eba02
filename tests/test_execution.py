"""Resource measurement in worker processes, and the isolation of trials."""

import os
import subprocess
import sys
import time

import pytest
from samples import GERMAN, get_score_counts, make_batch_tagger, make_word_tagger

import benchkit
from benchkit.evaluation.run_records import _build_timing_row
from benchkit.execution import trials
from benchkit.execution.meter import Usage

BUSY_LOOP_SOURCE = "import time\nwhile time.process_time() < {}: pass"
NOUN_TAGGER = make_word_tagger("nouns", lambda word: "NN")


def test_untagged_word_counts_as_an_error(run_on_tiny_gold):
    run = run_on_tiny_gold(make_word_tagger("shy", lambda word: "$." if word == "." else None))
    assert (get_score_counts(run), run.gold().systems[0].unanswered) == ((4, 22), 18)


def test_cpu_time_includes_descendants_and_excludes_loading(run_on_tiny_gold):
    class SubprocessTagger(benchkit.Tagger):
        name = "delegating"

        def load(self):
            subprocess.run([sys.executable, "-c", BUSY_LOOP_SOURCE.format(1.0)], check=True)

        def tag(self, sentences):
            if len(sentences) == len(GERMAN):
                grandchild_source = BUSY_LOOP_SOURCE.format(0.6)
                child_source = (
                    f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {grandchild_source!r}])\n"
                )
                script = child_source + BUSY_LOOP_SOURCE.format(0.4) + "\nprint(flush=True)\ninput()"
                self.child = subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1)
                self.child.stdout.readline()  # the child is still running when the measurement ends
            return [["NN"] * len(words) for words in sentences]

    cpu_seconds = run_on_tiny_gold(SubprocessTagger).timing.set_index("step")["cpu_s"]
    assert cpu_seconds["tag"] == pytest.approx(1.0, rel=0.05)
    assert cpu_seconds["load"] > 1.0


def test_peak_memory_is_measured_per_worker(run_on_tiny_gold):
    large_tagger = make_word_tagger(
        "hungry", lambda word: "NN", load=lambda self: setattr(self, "held", b"x" * 300_000_000)
    )
    peaks = (
        run_on_tiny_gold([large_tagger, NOUN_TAGGER]).timing.query("step == 'tag'").set_index("system")["peak_rss_mb"]
    )
    assert peaks["hungry"] - peaks["nouns"] == pytest.approx(300, abs=20)


def test_each_trial_uses_a_new_process_and_disjoint_warm_up_words(run_on_tiny_gold, tmp_path):
    def record_call(sentences):
        with (tmp_path / f"calls-{os.getpid()}").open("a", encoding="utf-8") as file:
            file.write(" ".join(word for words in sentences for word in words if word.isalpha()) + "\n")
        return [["NN"] * len(words) for words in sentences]

    run = run_on_tiny_gold(make_batch_tagger(record_call), trials=3)
    calls = [file.read_text(encoding="utf-8").splitlines() for file in tmp_path.glob("calls-*")]
    assert [len(lines) for lines in calls] == [2, 2, 2]
    assert not set(calls[0][0].split()) & set(calls[0][1].split())
    assert run.timing.query("step == 'tag'")["trial"].tolist() == [1, 2, 3]


def test_time_below_clock_resolution_is_reported_as_missing():
    row = _build_timing_row("quick", trials.Timing("tag", 1, 100, Usage(0.0, 0.001, 0.01, 30)))
    assert (row["cpu_s"], row["cpu_s_per_1k"], row["note"]) == (
        None,
        None,
        "below the clock's resolution of 10 ms",
    )


def test_differing_trial_outputs_are_marked_unrepeatable(run_on_tiny_gold):
    run = run_on_tiny_gold([make_word_tagger("fickle", lambda word: f"T{os.getpid()}"), NOUN_TAGGER], trials=2)
    assert [system.is_repeatable for system in run.gold().systems] == [False, True]


def test_cpu_time_includes_orphaned_processes(run_on_tiny_gold):
    def start_daemon(sentences):
        if len(sentences) == len(GERMAN):
            server = f"[sys.executable, '-c', {BUSY_LOOP_SOURCE.format(1.0)!r}]"
            launcher_source = f"import subprocess, sys; subprocess.Popen({server}, start_new_session=True)"
            subprocess.run(
                [sys.executable, "-S", "-c", launcher_source], stdout=subprocess.PIPE, check=True
            )  # until both end
        return [["NN"] * len(words) for words in sentences]

    if sys.platform != "linux":
        pytest.skip("only Linux lets a process adopt orphans")
    assert run_on_tiny_gold(make_batch_tagger(start_daemon)).timing.set_index("step")["cpu_s"]["tag"] == pytest.approx(
        1.05, abs=0.06
    )


def test_timing_note_of_a_tool_is_preserved(run_on_tiny_gold):
    run = run_on_tiny_gold(make_word_tagger("noted", lambda word: "NN", timing_note="includes start-up"))
    assert run.timing.set_index("step")["note"]["tag"].startswith("includes start-up")


def test_remote_tool_has_no_idle_timeout_and_no_cpu_time(run_on_tiny_gold, monkeypatch):
    monkeypatch.setattr(trials, "_IDLE_TIMEOUT_S", 0.3)
    remote_tagger = make_word_tagger("remote", lambda word: "NN", runs_elsewhere=True, load=lambda self: time.sleep(1))
    run = run_on_tiny_gold(remote_tagger)
    assert (run.failed, get_score_counts(run)) == ([], (6, 22))
    assert run.timing["cpu_s"].isna().all()
