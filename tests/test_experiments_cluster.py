"""Experiments on a real Dask scheduler and two workers on loopback, each with a separate cache."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from experiment_samples import PLUGIN_SOURCE, get_mean_accuracy, read_training_log, write_design, write_project

import benchkit
from benchkit.execution import dask_executor, payloads

pytest.importorskip("distributed")

# On a worker, the tagger asserts that all its files are in that worker's cache. The first job on the self-training data
# blocks until it is killed. It starts only after all other results were returned, so no finished job is lost with it.
GUARDED_TAGGER_SOURCE = """
import guard

class GuardedTagger(Memory):
    name = "memory"

    def train(self, sentences, tags):
        texts = [text.path for text in self.unlabelled.texts]
        guard.assert_in_worker_cache(__file__, guard.__file__, self.folder, self.options.lexicon, *texts)
        if any("Berlin" in words for words in sentences):
            guard.block_until_killed(Path(self.options.log).with_name("blocked_worker"))
        super().train(sentences, tags)

    def tag(self, sentences):
        guard.assert_in_worker_cache(self.folder)
        return super().tag(sentences)
"""
GUARD_MODULE_SOURCE = """
import os, time
from pathlib import Path

def assert_in_worker_cache(*paths):
    assert "WORKER" not in os.environ or all(Path(path).is_relative_to(os.environ["BENCHKIT_CACHE"]) for path in paths)

def block_until_killed(marker):
    if "WORKER" in os.environ:
        try:
            marker.mkdir()
        except FileExistsError:
            return
        (marker / os.environ["WORKER"]).touch()
        time.sleep(600)
"""
EXPERIMENT_BODY = """
unlabelled = "text.txt"
unlabelled_format = "tokenised"
training = { news = "news.tsv", all = ["news", "chat.tsv"] }
self_training.auto = { base = "news", unlabelled = "text.txt", disagreement = 0.5 }
"""
PROGRAM_TOML = f'command = [{json.dumps(sys.executable)}, "nouns.py"]'


def wait_until(condition):
    for _ in range(6000):
        if value := condition():
            return value
        time.sleep(0.1)
    raise TimeoutError


@pytest.fixture
def workers(tmp_path_factory):
    """The scheduler's address, and the two workers."""
    cluster_directory, processes = tmp_path_factory.mktemp("cluster"), []

    def start_process(program, *arguments, **environment):
        command = [sys.executable, "-m", f"distributed.cli.{program}", "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", *arguments]
        with (cluster_directory / f"{len(processes)}.log").open("w") as log:
            processes.append(
                subprocess.Popen(command, cwd=cluster_directory, env=os.environ | environment, stdout=log, stderr=log)
            )

    def read_address():
        text = (
            (cluster_directory / "scheduler.json").read_text()
            if (cluster_directory / "scheduler.json").exists()
            else ""
        )
        return text.rstrip().endswith("}") and json.loads(text)["address"]

    try:
        start_process("dask_scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        for worker_id in "01":
            worker_options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(cluster_directory / worker_id)]
            start_process(
                "dask_worker",
                wait_until(read_address),
                *worker_options,
                WORKER=worker_id,
                BENCHKIT_CACHE=str(cluster_directory / worker_id / "cache"),
            )
        yield read_address(), processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_scores_equal_local_scores_after_a_worker_is_killed(workers, tmp_path, monkeypatch):
    address, processes = workers
    directory = write_project(tmp_path / "project")
    files = {
        "memory.py": PLUGIN_SOURCE.replace('name = "memory"', "") + GUARDED_TAGGER_SOURCE,
        "guard.py": GUARD_MODULE_SOURCE,
        "lexicon.txt": "Anna NE\n",
        "nouns.toml": PROGRAM_TOML,
    }
    files["nouns.py"] = "import sys\nfor line in sys.stdin: print(line.strip() and line.strip() + '\\tNN')"
    files["text.txt"] = "Der Rat lobt die Stadt Berlin\nDas Amt und die Brücke\n" * 100
    for name, content in files.items():
        (directory / name).write_text(content, encoding="utf-8")
    design_file = write_design(
        directory, EXPERIMENT_BODY, header='plugins = ["memory.py", "nouns.toml"]', options='lexicon = "lexicon.txt"'
    )
    monkeypatch.setattr(payloads, "MAX_INLINE_BYTES", 4000)  # uploads the text as a large file, in chunks
    monkeypatch.setattr(dask_executor, "_CHUNK_BYTES", 2000)

    monkeypatch.setenv("BENCHKIT_CACHE", str(tmp_path / "cache"))
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(benchkit.experiment, design_file, scheduler=address)
        marker_files = wait_until(lambda: future.done() or list(directory.glob("blocked_worker/*")))
        assert marker_files is not True, future.result().failures["cause"].tolist()
        processes[int(marker_files[0].name)].kill()
        remote = future.result()
    assert not remote.failed, remote.failures["cause"].tolist()
    assert len(read_training_log(directory)) == 3
    assert remote.run.timing["note"].str.contains("not comparable: timed on a cluster").all()

    options = {"memory": {"log": str(directory / "log"), "lexicon": directory / "lexicon.txt"}}
    run_options = {
        "unlabelled": directory / "text.txt",
        "unlabelled_format": "tokenised",
        "options": options,
        "trials": 1,
    }
    benchkit.run(directory / "memory.py", directory / "test.tsv", directory / "news.tsv", **run_options)
    assert len(read_training_log(directory)) == 3, "the remotely trained models are in the local cache"

    monkeypatch.setenv("BENCHKIT_CACHE", str(tmp_path / "another cache"))
    local = benchkit.experiment(design_file)
    assert len(read_training_log(directory)) == 6
    assert get_mean_accuracy(local, "all") > get_mean_accuracy(local, "news")
    for table in ("mixes", "rounds"):
        pd.testing.assert_frame_equal(getattr(remote, table), getattr(local, table))
    pd.testing.assert_frame_equal(remote.run.scores, local.run.scores)


def test_invalid_or_unreachable_scheduler_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "_CONNECT_TIMEOUT_S", 0.2)
    design_file = write_design(write_project(tmp_path))
    with pytest.raises(benchkit.BenchkitError, match="Invalid --scheduler address"):
        benchkit.experiment(design_file, scheduler="")
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(benchkit.BenchkitError, match="Cannot connect to the Dask scheduler"):
            benchkit.experiment(design_file, scheduler=f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}")
