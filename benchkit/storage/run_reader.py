"""Reading a run directory of any supported format."""

import os
from pathlib import Path

from benchkit.errors import BenchkitError
from benchkit.schema.records import FORMAT_VERSION, RunRecord
from benchkit.storage import migration, run_inputs
from benchkit.storage.csv_files import read_csv
from benchkit.storage.run import Run
from benchkit.storage.run_directory import read_manifest


def read_run(directory: str | os.PathLike[str]) -> Run:
    """Read the record and the tables of a finished run, and convert them to the current format.

    Args:
        directory: The run directory.

    Returns:
        The run. Its gold and predictions are read on demand.

    Raises:
        BenchkitError: If the run is unfinished, damaged, or in a later format.
    """
    directory = Path(directory).expanduser()
    manifest = read_manifest(directory)
    if manifest is None or not manifest.get("finished"):
        raise BenchkitError(f"{directory} holds no finished run.")
    version = manifest["format_version"]
    if version not in migration.SUPPORTED_VERSIONS:
        raise BenchkitError(
            f"{directory} is in format {version}, but this benchkit version reads only up to format {FORMAT_VERSION}. "
            "Upgrade benchkit."
        )
    with run_inputs.translate_read_errors(directory):
        stored_columns = migration.get_stored_columns(version)
        tables = {name: read_csv(directory / f"{name}.csv", columns) for name, columns in stored_columns.items()}
        record = RunRecord.model_validate(migration.migrate_manifest(manifest))
        tables = migration.migrate_tables(tables, version)
    return Run(record, **tables, folder=directory, _word_predictions={}, is_read_from_disk=True, render_summary=None)
