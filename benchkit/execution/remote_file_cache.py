"""The Dask worker's side of remote execution: caching uploaded files, and running the job of a payload."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchkit.execution.checkpoints import RETENTION_DAYS
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.limits import Limits
from benchkit.execution.payloads import JobPayload
from benchkit.execution.subprocess_executor import SubprocessExecutor
from benchkit.filesystem import compute_sha256
from benchkit.settings import get_cache_directory


@dataclass(frozen=True)
class MissingFiles:
    """The ``checksums`` of the files that must be uploaded to the address ``worker`` before the job can run."""

    worker: str
    checksums: list[str]


@dataclass(frozen=True)
class RemoteResult:
    """The result of a job on a Dask worker.

    Attributes:
        result: The job's return value.
        peak_rss_mb: The peak memory of its process tree.
        root: The directory into which the payload was unpacked.
        files: The content of each file in the payload's output directory, by relative path.
    """

    result: Any
    peak_rss_mb: float
    root: Path
    files: dict[str, bytes]


def run_payload(payload: JobPayload, limits: Limits, seed: int) -> RemoteResult | MissingFiles | SystemFailedError:
    """Run the job of ``payload`` in a subprocess with ``limits`` and ``seed``, or return the files that are missing.

    A ``SystemFailedError`` is returned instead of raised, since it is not an error of the Dask worker.
    """
    from distributed import get_worker

    if missing_checksums := find_missing_files(
        sorted({content for content in payload.files.values() if isinstance(content, str)})
    ):
        return MissingFiles(get_worker().address, missing_checksums)
    with tempfile.TemporaryDirectory(
        dir=_create_file_cache_directory(), ignore_cleanup_errors=True
    ) as temporary_directory:
        root = Path(temporary_directory)
        _unpack_payload(payload, root)
        try:
            result, peak_rss_mb = SubprocessExecutor().run_job(replace(payload.remote_job, root=root), limits, seed)
        except SystemFailedError as error:
            return error
        directory = root / (payload.output_directory or "")
        output_files = [file for file in directory.rglob("*") if file.is_file()] if payload.output_directory else []
        return RemoteResult(
            result,
            peak_rss_mb,
            root,
            {file.relative_to(directory).as_posix(): file.read_bytes() for file in output_files},
        )


def find_missing_files(checksums: list[str]) -> list[str]:
    """Return those ``checksums`` that are not in the cache, and mark the others as recently used."""
    missing_checksums = []
    for checksum in checksums:
        try:
            os.utime(_create_file_cache_directory() / checksum)
        except FileNotFoundError:
            missing_checksums.append(checksum)
    return missing_checksums


def append_chunk(transfer_id: str, chunk: bytes) -> None:
    """Append ``chunk`` to the partial file of the upload ``transfer_id``."""
    with (_create_file_cache_directory() / f"{transfer_id}.part").open("ab") as file:
        file.write(chunk)


def commit_transfer(transfer_id: str) -> str:
    """Cache the uploaded file under its checksum, delete expired entries, and return the checksum."""
    partial_file = _create_file_cache_directory() / f"{transfer_id}.part"
    partial_file.chmod(0o700)  # the file may be an executable
    checksum = compute_sha256(partial_file)
    partial_file.replace(_create_file_cache_directory() / checksum)
    for cached_path in _create_file_cache_directory().iterdir():
        with suppress(OSError):
            if time.time() - cached_path.stat().st_mtime > RETENTION_DAYS * 86_400:
                shutil.rmtree(cached_path) if cached_path.is_dir() else cached_path.unlink()
    return checksum


def _create_file_cache_directory() -> Path:
    directory = get_cache_directory() / "received"
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    return directory


def _unpack_payload(payload: JobPayload, root: Path) -> None:
    for directory in payload.directories:
        (root / directory).mkdir(parents=True, exist_ok=True)
    for payload_path, content in payload.files.items():
        file = root / payload_path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            file.write_bytes(content)
            file.chmod(0o700)
            continue
        try:
            file.hardlink_to(_create_file_cache_directory() / content)
        except OSError:
            shutil.copy(_create_file_cache_directory() / content, file)
