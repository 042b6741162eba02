"""Cache keys and file fingerprints, which invalidate a stored result when one of its dependencies changes."""

import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from benchkit.execution.system_spec import SystemSpec
from benchkit.filesystem import compute_directory_checksums, compute_sha256

FileFingerprints = dict[str, str | None]
"""The fingerprint of each file or listed directory; None for one that is missing or unreadable."""

_LIBRARY_DIRECTORIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


def collect_versions(system: SystemSpec) -> dict[str, str]:
    """Return the versions of the tool of ``system``, of its requirements and of its remote resources, by name."""
    tool = system.tool
    requirements = {requirement.name: requirement.get_version() for requirement in tool.requires}
    if environment := tool.tool_class.interpreter_environment:
        requirements |= environment.versions
    if tool.model_directory:  # a saved model needs no remote resource
        return {"plugin": tool.version} | requirements
    resources = tool.tool_class.get_resource_versions(system.options, system.language)
    return {"plugin": tool.version} | requirements | resources


def is_cacheable(system: SystemSpec) -> bool:
    """Return whether a change to ``system`` is detectable: its source is in files, and its work is done locally."""
    return not system.tool.runs_elsewhere and list_tool_source_files(system) is not None


def list_tool_source_files(system: SystemSpec) -> list[str] | None:
    """Return the source and data files of the tool's module or package, or None if it is defined at run time."""
    package = system.tool.original_class.__module__.partition(".")[0]
    module = sys.modules.get(package)
    if (
        package == "__main__"
        or "<locals>" in system.tool.original_class.__qualname__
        or not getattr(module, "__spec__", None)
    ):
        return None
    paths = (path for directory in getattr(module, "__path__", []) for path in Path(directory).rglob("*"))
    package_files = [str(path) for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return sorted(package_files) or [str(getattr(module, "__file__", ""))]


def compute_cache_key(system: SystemSpec, *extra_values: object, excluded_options: Collection[str] = ()) -> str:
    """Return a hash of the tool, its versions, options, seed and language. The set-up name is not included.

    Args:
        system: The configured tool. The content of each file that an option names is hashed too.
        *extra_values: Further JSON-serialisable values on which the result depends.
        excluded_options: The names of the options that do not affect the result.
    """
    tool, options = system.tool.original_class, system.options.model_dump(mode="json", exclude=set(excluded_options))
    option_checksums = {
        name: compute_content_checksum(path)
        for name, path in get_file_options(system).items()
        if name not in excluded_options
    }
    key = [
        tool.__qualname__,
        tool.name,
        list_tool_source_files(system),
        collect_versions(system),
        options,
        option_checksums,
        system.seed,
        system.language,
    ]
    if environment := system.tool.tool_class.interpreter_environment:
        key.append(environment.interpreter)  # environments with equal versions may differ in editable packages
    return hashlib.sha256(json.dumps([*key, *extra_values], sort_keys=True).encode()).hexdigest()[:32]


def get_file_options(system: SystemSpec) -> dict[str, Path]:
    """Return the options of ``system`` whose value is an existing file or directory."""
    return {name: value for name, value in system.options if isinstance(value, Path) and value.exists()}


def compute_content_checksum(path: Path) -> object:
    """Return the checksum of the file ``path``, or the checksums of the files in the directory ``path``."""
    return compute_directory_checksums(path) if path.is_dir() else compute_sha256(path)


def compute_file_fingerprints(paths: Iterable[str], excluded_directories: Iterable[Path] = ()) -> FileFingerprints:
    """Return the fingerprint of each of ``paths`` that is in none of ``excluded_directories``."""
    excluded_prefixes = tuple(f"{directory.absolute()}{os.sep}" for directory in excluded_directories)
    return {path: _compute_fingerprint(path) for path in paths if not path.startswith(excluded_prefixes)}


def _compute_fingerprint(path: str) -> str | None:
    """Hash a file's content, or the entry names of a directory whose ``path`` ends in a separator; else return None.

    Hashing the installed libraries would take seconds, so their metadata is used. It includes the inode change time,
    which a program that preserves the modification time cannot set.
    """
    with suppress(OSError, ValueError):
        if path.endswith(os.sep):
            names = sorted(entry.name for entry in Path(path).iterdir() if entry.name != "__pycache__")
            return hashlib.sha256(json.dumps(names).encode()).hexdigest()
        if S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116  (thousands of files; Path doubles the time)
            if path.startswith(_LIBRARY_DIRECTORIES):
                return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            return compute_sha256(Path(path))
    return None


def has_current_fingerprints(stored_fingerprints: FileFingerprints) -> bool:
    """Return whether every path in ``stored_fingerprints`` still has its stored fingerprint."""
    return stored_fingerprints == compute_file_fingerprints(stored_fingerprints)
