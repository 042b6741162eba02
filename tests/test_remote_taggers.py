"""The support for all remote tools: alignment, retries, the budget, the cache and the ranking."""

import json
import math
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from llm_server import build_error, start_server
from samples import get_score_counts

import benchkit
from benchkit.execution.in_process_executor import InProcessExecutor
from benchkit.execution.subprocess_executor import SubprocessExecutor
from benchkit.plugin.remote.alignment import align_response

PLUGIN_SOURCE = """
import json
import benchkit

class Service(benchkit.RemoteTagger):
    name = "service"

    def send_request(self, words):
        return benchkit.RemoteResponse(json.dumps([TAG] * len(words)))
"""


@pytest.fixture(autouse=True)
def _run_in_process(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(SubprocessExecutor, "run_job", lambda _, *arguments: InProcessExecutor().run_job(*arguments))


def create_tagger(intercept=lambda words: None, tokens=(None, None)):
    """Return a remote tagger that calls ``intercept`` for each request, and tags all words as NN."""

    class Service(benchkit.RemoteTagger):
        name = "service"
        tagset = "stts"

        def send_request(self, request):
            intercept(request)
            return benchkit.RemoteResponse(json.dumps([[word, "NN"] for word in request]), *tokens)

    return Service


def tag_sentences(tool, sentences, **options):
    with benchkit.load_tagger(tool, options=options) as tagger:
        return tagger.tag(sentences)


@pytest.mark.parametrize(
    ("response", "expected_tags", "is_well_formed"),
    [
        ("a/1 b/2 c/3", "123", True),
        ("/1 /2 /3", "123", True),
        ("a/1 c/3", "1_3", False),
        ("a/1 x/9 b/2 c/3", "123", False),
        ("A/1 x/2 c/3", "123", False),
        ("ab/1 c/3", "__3", False),
        ("b/2 c/3 d/4", "_23", False),
        ("a/1 b/ c/3", "1_3", False),
        ("x/1 y/2 z/3", "___", False),
        ("/1 /3", "___", False),
        ("", "___", False),
    ],
)
def test_alignment_never_shifts_a_tag_to_another_word(response, expected_tags, is_well_formed):
    items = [tuple(part or None for part in token.split("/")) for token in response.split()]
    expected = [None if tag == "_" else tag for tag in expected_tags]
    assert align_response(["a", "b", "c"], items) == (expected, is_well_formed)


def test_retry_after_is_honoured_in_seconds_and_as_a_date():
    request_times = []

    def intercept(words):
        request_times.append(time.monotonic())
        if len(request_times) == 1:
            raise benchkit.TransientError("status 429", "0.7")  # longer than the first backoff

    assert tag_sentences(create_tagger(intercept), [["a"], ["a"], []]) == [["NN"], ["NN"], []]
    assert (len(request_times), request_times[1] - request_times[0] >= 0.7) == (2, True)
    assert benchkit.TransientError("", formatdate(time.time() + 600, usegmt=True)).delay_s == pytest.approx(600, abs=60)
    assert [benchkit.TransientError("", value).delay_s for value in ("soon", "-1", "nan", None)] == [None] * 4


def test_retries_are_limited():
    def intercept(words):
        raise benchkit.TransientError("status 503", 0)

    with pytest.raises(benchkit.BenchkitError, match=r"status 503 \(after 3 attempts\)"):
        tag_sentences(create_tagger(intercept), [["a"]], retries=2)


def test_a_response_in_flight_is_cached_when_another_request_fails():
    requests, barrier = [], threading.Barrier(2, timeout=30)

    def intercept(words):
        requests.append(words)
        if len(requests) <= 2:
            barrier.wait()
            time.sleep(0.05 if words == ["a"] else 0)
            assert words == ["a"], "simulated failure"

    with pytest.raises(benchkit.BenchkitError, match="simulated failure"):
        tag_sentences(create_tagger(intercept), [["a"], ["b"]])
    tag_sentences(create_tagger(intercept), [["a"], ["b"]])
    assert sorted(requests) == [["a"], ["b"], ["b"]]


def test_the_budget_stops_a_command_whose_responses_exceed_the_estimate():
    requests = []
    tool, sentences = create_tagger(requests.append, tokens=(400, 100)), [[word] for word in "abcdef"]
    with pytest.raises(benchkit.BenchkitError, match=r"service\.token_budget=1000 is reached"):
        tag_sentences(tool, sentences, token_budget=1000, concurrency=1)
    assert len(requests) == 2
    with benchkit.load_tagger(tool, options={"token_budget": 1000}) as tagger:
        tagger.tag(sentences[:4])
        with pytest.raises(benchkit.BenchkitError, match="exceeds token_budget=1000"):
            tagger.tag(sentences)
    assert len(requests) == 4


def test_an_edited_plugin_does_not_reuse_its_responses(tmp_path):
    for tag in ("NN", "NE"):
        (tmp_path / "service.py").write_text(PLUGIN_SOURCE.replace("TAG", repr(tag)))
        assert tag_sentences(tmp_path / "service.py", [["a"]]) == [[tag]]


def test_a_corrupt_cache_is_an_error_before_any_request(tmp_path):
    (tmp_path / "cache" / "responses").mkdir(parents=True)
    (tmp_path / "cache" / "responses" / "service.sqlite").write_text("not a database" * 100)
    requests = []
    with pytest.raises(benchkit.BenchkitError, match=r"service\.sqlite cannot be used"):
        tag_sentences(create_tagger(requests.append), [["a"]])
    assert requests == []


def test_a_remote_tool_has_one_trial_no_warm_up_and_no_cpu_rank(run_on_tiny_gold):
    requests, calls = [], []

    class Container(benchkit.Tagger):
        name, tagset, runs_elsewhere = "container", "stts", True

        def tag(self, sentences):
            calls.append(len(sentences))
            return [["NN"] * len(words) for words in sentences]

        def tag_nbest(self, sentences, n):
            calls.append("nbest")

    tools = [create_tagger(requests.append), Container, {"local": lambda words: ["NN"] * len(words)}]
    run = run_on_tiny_gold(tools, trials=3, ensemble="vote:service+local", options={"service": {"request_price": 0.5}})
    assert (len(requests), calls, get_score_counts(run, "service")) == (4, [4], (6, 22))
    ranking = run.ranking()
    [ensemble] = set(ranking.index) - {"service", "container", "local"}
    assert ranking.loc[["service", "container", ensemble], "cpu_s_per_1k"].isna().all()
    assert (ranking["wall_s_per_1k"] > 0).all()
    assert ranking.loc[["service", ensemble], "price_per_1k"].tolist() == pytest.approx([4 * 0.5 / 22 * 1000] * 2)
    assert math.isnan(ranking.loc["service", "tokens_per_1k"])
    assert math.isnan(ranking.loc["container", "price_per_1k"])


def test_the_documented_plugin_tags_through_a_loopback_service(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "plugins.md").read_text(encoding="utf-8")
    section = page.partition("\n## A tagger on a server\n")[2]
    (tmp_path / "documented.py").write_text(section.split("```python\n")[1].partition("```")[0], encoding="utf-8")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with start_server() as server:
        replies = iter([build_error(429, headers={"Retry-After": "0"}), (200, {}, [["Katze", "NN"]])])
        server.intercept = lambda body: next(replies)
        assert tag_sentences(tmp_path / "documented.py", [["Die", "Katze"]], url=server.base_url) == [[None, "NN"]]
