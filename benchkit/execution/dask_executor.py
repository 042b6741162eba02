"""Running jobs on the workers of a Dask scheduler, which share no files with this machine."""

import asyncio
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchkit.errors import BenchkitError
from benchkit.execution import remote_file_cache
from benchkit.execution.executor import Executor, Job, SystemFailedError
from benchkit.execution.jobs import StepJob, TrainingJob, TrialResult
from benchkit.execution.limits import Limits
from benchkit.execution.payloads import JobPayload, PayloadBuilder
from benchkit.plugin.extras import format_install_command

_CONNECT_TIMEOUT_S, _POLL_INTERVAL_S = 10, 0.05
_CHUNK_BYTES = 2**23
_MAX_ATTEMPTS = 100


@contextmanager
def connect_to_scheduler(address: str) -> Iterator[DaskExecutor]:
    """Yield an executor for the Dask scheduler at ``address``, and close the connection on exit.

    Raises:
        BenchkitError: If Dask is not installed, ``address`` is malformed or the connection fails.
    """
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError as error:
        raise BenchkitError(f"--scheduler requires Dask: {format_install_command('dask')}") from error
    hint = "Pass the address that `dask scheduler` prints, such as tcp://HOST:8786."
    if not (isinstance(address, str) and address.rpartition(":")[2].isdigit() and ":" in address):
        raise BenchkitError(f"Invalid --scheduler address '{address}'. {hint}")
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise BenchkitError(f"Cannot connect to the Dask scheduler at {address}: {error}\n{hint}") from error
    try:
        yield DaskExecutor(client)
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # closing logs a traceback if the scheduler has exited
            client.close()  # type: ignore[no-untyped-call]


class DaskExecutor(Executor):
    """Runs each job in a subprocess of a Dask worker. If a worker dies, the scheduler reassigns its jobs."""

    def __init__(self, client: Any) -> None:
        self._client, self._payload_builder = client, PayloadBuilder()
        self._upload_locks = defaultdict[str, threading.Lock](threading.Lock)

    def run_job[Result](
        self, job: Job[Result], limits: Limits, seed: int, stop: threading.Event | None = None
    ) -> tuple[Result, float]:
        """Run a ``TrainingJob`` or ``StepJob`` as ``Executor.run_job`` specifies, sending the files that it needs."""
        if not isinstance(job, TrainingJob | StepJob):
            raise TypeError(f"job must be a TrainingJob or a StepJob, whose files are known; got {type(job).__name__}")
        stop = stop or threading.Event()
        payload, worker = self._payload_builder.build_payload(job), None
        for _ in range(_MAX_ATTEMPTS):
            response = self._submit_payload(payload, limits, seed, worker, stop)
            if isinstance(response, SystemFailedError):
                raise response
            if isinstance(response, remote_file_cache.RemoteResult):
                return self._localise_result(response, job.directory), response.peak_rss_mb
            worker = response.worker
            # If the worker has died, the next attempt runs on another one.
            with self._upload_locks[worker], suppress(OSError, KeyError):
                self._upload_files(response, stop)
        raise BenchkitError(
            f"The Dask worker {worker} still lacks the uploaded files after {_MAX_ATTEMPTS} attempts. "
            "Check that its BENCHKIT_CACHE has free space."
        )

    def _submit_payload(
        self, payload: JobPayload, limits: Limits, seed: int, worker: str | None, stop: threading.Event
    ) -> remote_file_cache.RemoteResult | remote_file_cache.MissingFiles | SystemFailedError:
        from distributed import KilledWorker

        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        try:
            future = self._client.submit(_OpaqueTask(payload, limits, seed), key=f"benchkit-{uuid4().hex}", **placement)
            try:
                while not future.done():
                    if stop.wait(_POLL_INTERVAL_S):
                        future.cancel()
                        return SystemFailedError("the job was cancelled")
                response: remote_file_cache.RemoteResult | remote_file_cache.MissingFiles | SystemFailedError = (
                    future.result()
                )
                return response
            finally:
                future.release()  # while the future is referenced, the scheduler reruns the job if its worker dies
        except KilledWorker:
            return SystemFailedError("every Dask worker that ran the job died, possibly from lack of memory")
        except BenchkitError:
            raise
        except (Exception, CancelledError) as error:
            raise BenchkitError(
                f"The Dask cluster failed to run a job: {type(error).__name__}: {error}\nCheck that the scheduler is "
                "running, and that it and its workers have this version of benchkit. Repeat the command to resume."
            ) from error

    def _upload_files(self, missing_files: remote_file_cache.MissingFiles, stop: threading.Event) -> None:
        def call_on_worker(*arguments: Any) -> Any:
            return self._client.run(_call_in_thread, *arguments, workers=[missing_files.worker])[missing_files.worker]

        for checksum in call_on_worker(remote_file_cache.find_missing_files, missing_files.checksums):
            transfer_id, path = uuid4().hex, self._payload_builder.large_files[checksum]
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    if stop.is_set():
                        return
                    call_on_worker(remote_file_cache.append_chunk, transfer_id, chunk)
            if call_on_worker(remote_file_cache.commit_transfer, transfer_id) != checksum:
                raise BenchkitError(f"{path} changed while the experiment was running. Repeat the command.")

    def _localise_result(self, remote_result: remote_file_cache.RemoteResult, model_directory: Path) -> Any:
        """Write the returned model files to ``model_directory``, and return the result with local input paths.

        The cache fingerprints the input paths, so they must name the local files for an edit to be detected.
        """
        for name, content in remote_result.files.items():
            (model_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (model_directory / name).write_bytes(content)

        def resolve_local_path(file: str) -> str:
            payload_path = (
                Path(file).relative_to(remote_result.root).as_posix()
                if Path(file).is_relative_to(remote_result.root)
                else ""
            )
            if payload_path and file.endswith(os.sep):  # a listed directory
                return f"{Path(model_directory.absolute().anchor, payload_path)}{os.sep}"
            return str(self._payload_builder.local_paths.get(payload_path, file))

        if isinstance(remote_result.result, TrialResult):
            return replace(
                remote_result.result, input_paths=list(map(resolve_local_path, remote_result.result.input_paths))
            )
        return remote_result.result[0], list(map(resolve_local_path, remote_result.result[1]))


class _OpaqueTask:
    """Wraps the arguments of ``run_payload`` in one object, so that Dask does not traverse them for subtasks."""

    def __init__(self, payload: JobPayload, limits: Limits, seed: int) -> None:
        self._arguments = payload, limits, seed

    def __call__(self) -> object:
        return remote_file_cache.run_payload(*self._arguments)


async def _call_in_thread(function: Any, *arguments: Any) -> Any:
    """Call ``function`` in a thread, since a worker misses heartbeats while disk I/O blocks its event loop."""
    return await asyncio.to_thread(function, *arguments)
