"""The partial result of a job, which is returned if the job fails later. Work after it is not measured."""

import pickle
from pathlib import Path

PARTIAL_RESULT_FILE = "interim.pickle"
_result_directories: list[Path] = []


def register_result_directory(directory: Path) -> None:
    """Make ``store_partial_result`` write to ``directory``. Without a registered directory it does nothing."""
    _result_directories.append(directory)


def store_partial_result(result: object) -> None:
    """Atomically write ``result`` as the partial result of the current job."""
    for directory in _result_directories:
        temporary_path = directory / f"{PARTIAL_RESULT_FILE}.new"
        temporary_path.write_bytes(pickle.dumps(result))
        temporary_path.replace(directory / PARTIAL_RESULT_FILE)
