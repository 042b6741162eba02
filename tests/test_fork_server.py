"""A forked worker, which most tests use, behaves like a worker in a new interpreter."""

import os
import signal
import subprocess
import sys
import time

import pytest

from benchkit.execution import subprocess_executor
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.limits import Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


def run_job(job, timeout_s=120, seed=0):
    return subprocess_executor.SubprocessExecutor().run_job(job, Limits(timeout_s), seed)[0]


@pytest.mark.parametrize("seed", [0, 1])
def test_process_state_equals_that_of_a_spawned_worker(tmp_path, monkeypatch, seed):
    def describe_process(_start_time):
        is_session_leader = os.getsid(0) == os.getpid()
        descriptors = sorted(os.listdir("/proc/self/fd"))  # noqa: PTH208
        return hash("word"), dict(os.environ), os.getcwd(), sys.path, descriptors, is_session_leader  # noqa: PTH109

    assert run_job(lambda _: "pytest" in sys.modules, seed=seed), "the fork server preloads pytest"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SET_AFTER_SERVER_START", "1")
    forked_state = run_job(describe_process, seed=seed)
    monkeypatch.setattr(subprocess_executor, "subprocess", subprocess)
    assert forked_state == run_job(describe_process, seed=seed)


def test_crash_is_reported_with_the_output():
    with pytest.raises(SystemFailedError, match="crashed with signal 9") as failure:
        run_job(lambda _: (os.write(1, b"last output"), os.kill(os.getpid(), signal.SIGKILL)))
    assert failure.value.log == "last output"


def test_timeout_terminates_the_worker():
    with pytest.raises(SystemFailedError, match=r"still running after 0\.2 s"):
        run_job(lambda _: time.sleep(600), timeout_s=0.2)
