"""Bundling a job with all files that it needs, for a machine that shares no file system with this one."""

import io
import os
import site
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType

import cloudpickle

from benchkit.execution.executor import SystemFailedError
from benchkit.execution.jobs import StepJob, TrainingJob
from benchkit.execution.remote_job import RemoteJob
from benchkit.execution.system_spec import SystemSpec
from benchkit.filesystem import compute_sha256
from benchkit.plugin.requirements import DataFile, Package, Program

MAX_INLINE_BYTES = 2**20
"""A larger file is uploaded once to each worker, in chunks, and cached there under its checksum."""

_UNSHIPPED_PACKAGES = ("__main__", "benchkit", "benchkit_plugins", "benchkit_gold")
_BENCHKIT = Package("benchkit", "benchkit-taggers")


@dataclass(frozen=True)
class JobPayload:
    """A job with its files. A payload path is an absolute local path without its anchor, in POSIX form.

    Attributes:
        remote_job: The pickled job.
        directories: The payload paths of the directories to create.
        files: The content of each file, or the checksum of a large one, by payload path.
        output_directory: The payload path of the directory whose files are returned, if any.
    """

    remote_job: RemoteJob
    directories: list[str]
    files: dict[str, bytes | str]
    output_directory: str | None


class PayloadBuilder:
    """Builds the payloads of one experiment. Each module is read once, so that all jobs run the same code."""

    def __init__(self) -> None:
        self.large_files: dict[str, Path] = {}
        """The local path of each large file, by checksum."""
        self.local_paths: dict[str, Path] = {}
        """The local path of each file, by payload path."""
        self._checksums: dict[tuple[Path, int, int], str] = {}
        self._module_files: dict[Path, dict[str, bytes | str]] = {}
        self._lock = threading.Lock()

    def build_payload(self, job: TrainingJob | StepJob) -> JobPayload:
        """Return the payload of ``job``. Raises ``SystemFailedError`` if the job cannot be pickled."""
        texts = job.unlabelled.texts if isinstance(job, TrainingJob) and job.unlabelled else ()
        shipped_paths = [job.directory, *(text.path for text in texts), *_list_referenced_paths(job.system)]
        empty_directories = (
            [program_directory]
            if isinstance(program_directory := getattr(job.system.tool.tool_class, "here", None), Path)
            else []
        )
        pickler = _JobPickler({_to_payload_path(path) for path in (*shipped_paths, *empty_directories)})
        try:
            pickler.dump(job)
        except Exception as error:
            raise SystemFailedError("the tool cannot be pickled for a Dask worker", str(error)) from error
        with self._lock:
            files = self._read_files(file for path in shipped_paths for file in _list_files(path))
            for module in [
                *pickler.modules.values(),
                *(path for path in shipped_paths if empty_directories and path.suffix == ".py"),
            ]:
                if module not in self._module_files:
                    self._module_files[module] = self._read_files(_list_module_files(module))
                files |= self._module_files[module]
        packages = [
            _BENCHKIT,
            *(requirement for requirement in job.system.tool.requires if isinstance(requirement, Package)),
        ]
        remote_job = RemoteJob(
            pickler.buffer.getvalue(),
            {name: _to_payload_path(file) for name, file in pickler.modules.items()},
            {package: package.get_version() for package in packages},
        )
        directories = [_to_payload_path(path) for path in (*shipped_paths, *empty_directories) if path.is_dir()]
        return JobPayload(
            remote_job, directories, files, _to_payload_path(job.directory) if isinstance(job, TrainingJob) else None
        )

    def _read_files(self, files: Iterable[Path]) -> dict[str, bytes | str]:
        contents: dict[str, bytes | str] = {}
        for file in files:
            status, payload_path = file.stat(), _to_payload_path(file)
            self.local_paths[payload_path] = file.absolute()
            if status.st_size <= MAX_INLINE_BYTES:
                contents[payload_path] = file.read_bytes()
                continue
            if (file_key := (file, status.st_size, status.st_mtime_ns)) not in self._checksums:
                self._checksums[file_key] = compute_sha256(file)
            contents[payload_path] = self._checksums[file_key]
            self.large_files[self._checksums[file_key]] = file
        return contents


class _JobPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles ``payload_paths`` as persistent IDs for the worker to resolve, and records uninstalled modules."""

    def __init__(self, payload_paths: set[str]) -> None:
        self.buffer, self._payload_paths = io.BytesIO(), payload_paths
        self.modules: dict[str, Path] = {}
        super().__init__(self.buffer)

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, type | FunctionType):
            name = str(value.__module__).partition(".")[0]
            file = getattr(sys.modules.get(name), "__file__", None) or ""
            if name not in _UNSHIPPED_PACKAGES and file.endswith(".py") and not _is_installed(Path(file)):
                self.modules[name] = Path(file)
        return (
            _to_payload_path(value)
            if isinstance(value, Path) and _to_payload_path(value) in self._payload_paths
            else None
        )


def _to_payload_path(path: Path) -> str:
    return "/".join(Path(os.path.abspath(path)).parts[1:])  # noqa: PTH100  (symlinks are not resolved)


def _is_installed(file: Path) -> bool:
    standard_library = Path(os.__file__).parent
    library_directories = [standard_library, *map(Path, [*site.getsitepackages(), site.getusersitepackages()])]
    return any(file.is_relative_to(directory) for directory in library_directories)


def _list_referenced_paths(system: SystemSpec) -> Iterator[Path]:
    """Return the paths in the options of ``system``, its saved model, and the data and scripts of its program."""
    values = [item for _, value in system.options for item in (value if isinstance(value, list | tuple) else [value])]
    values.append(system.tool.model_directory)
    for requirement in system.tool.requires:
        if isinstance(requirement, DataFile):
            values.append(requirement.path)
        elif isinstance(requirement, Program) and (program_directory := getattr(system.tool.tool_class, "here", None)):
            values += [Path(requirement.name)] * Path(requirement.name).is_relative_to(program_directory)
    return (value for value in values if isinstance(value, Path) and value.exists())


def _list_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in files if file.is_file() and "__pycache__" not in file.parts]


def _list_module_files(module: Path) -> list[Path]:
    """Return all files of a package, or for a single-file ``module`` the sibling source files that it may import."""
    if module.name == "__init__.py":
        return _list_files(module.parent)
    packages = (init_file.parent for init_file in module.parent.glob("*/__init__.py"))
    source_files = [*module.parent.glob("*.py"), *(file for package in packages for file in package.rglob("*.py"))]
    return [file for file in source_files if file.is_file()]
