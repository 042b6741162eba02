"""The names of integer labels in the metadata files of a Hugging Face data set.

The nearest directory that names the field's labels counts: the file's own, or up to three above it within its Git
repository. Among several configurations, ``data_files`` or else a directory of the configuration's name selects one. A
negative integer is no label. Missing or conflicting names, and an integer beyond them, are errors.
"""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from benchkit.corpus.readers.lines import decode_text
from benchkit.errors import BenchkitError

_METADATA_FILE_NAMES = ("dataset_info.json", "dataset_infos.json", "README.md")
_MAX_PARENT_COUNT = 4
"""The file's own directory and three above it, as in ``data/CONFIG/SPLIT/part-0.jsonl``."""
_MAX_METADATA_BYTES = 16 * 2**20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_WRAPPER_KEYS = ("feature", "sequence", "list", "large_list", "dtype", "class_label")

LabelNames = tuple[str, ...]


def find_label_names(file: Path, field: str) -> LabelNames:
    """Return the names of the integers in ``field`` from the nearest directory that declares them, or ``()``.

    Raises:
        BenchkitError: A metadata file is invalid, or the declarations that may apply to ``file`` differ.
    """
    if not file.is_file():
        return ()
    file = file.parent.resolve() / file.name  # in the Hub's cache, the file itself is a link into another directory
    for directory in file.parents[:_MAX_PARENT_COUNT]:
        sources_by_names: dict[LabelNames, str] = {}
        for path in filter(Path.is_file, (directory / name for name in _METADATA_FILE_NAMES)):
            sources_by_names |= _read_label_names(path, file.relative_to(directory), field)
        if len(sources_by_names) > 1:
            first, second, *_ = sources_by_names.values()
            raise BenchkitError(
                f"{file} has integers in '{field}', and their names differ between {first} and {second}.\n"
                "Put the file into a directory of its own, with the dataset_info.json of its configuration."
            )
        if sources_by_names or (directory / ".git").exists():
            return next(iter(sources_by_names), ())
    return ()


def _read_label_names(path: Path, data_file: Path, field: str) -> dict[LabelNames, str]:
    """Return the source of each list of names that ``path`` declares for the relative path ``data_file``."""
    import yaml

    try:
        if path.stat().st_size > _MAX_METADATA_BYTES:
            raise ValueError(f"it has more than {_MAX_METADATA_BYTES:,} bytes")
        text, configs = decode_text(path.read_bytes(), path, "utf-8"), []
        if path.suffix == ".md":
            front_matter = _FRONT_MATTER.match(text)
            # BaseLoader builds only strings, so that the tags NO and NULL do not become False and None.
            card = yaml.load(front_matter[1], yaml.BaseLoader) if front_matter and "dataset_info" in text else {}
            infos, configs = _wrap_in_list(card.get("dataset_info")), _wrap_in_list(card.get("configs"))
        elif path.name == "dataset_infos.json":
            infos = [info | {"config_name": name} for name, info in json.loads(text).items()]
        else:
            infos = [json.loads(text)]
        return {
            names: f"{path} (configuration '{_get_config_name(info)}')"
            for info in _select_infos(infos, configs, data_file)
            if (names := _parse_label_names(info.get("features") or {}, field))
        }
    except (OSError, ValueError, yaml.YAMLError, RecursionError, AttributeError, LookupError, TypeError) as error:
        raise BenchkitError(
            f"{path} is not valid data set metadata, so the integers in '{field}' of {data_file} have no names: {error}"
        ) from error


def _wrap_in_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _get_config_name(entry: dict[str, Any]) -> str:
    if not isinstance(name := entry.get("config_name") or "default", str):
        raise ValueError("'config_name' must be a string")
    return name


def _select_infos(infos: list[Any], configs: list[Any], data_file: Path) -> list[Any]:
    """Return the configurations whose ``data_files``, or else whose name, match ``data_file``; by default, all."""
    names = {
        _get_config_name(config)
        for config in configs
        if any(fnmatchcase(data_file.as_posix(), pattern) for pattern in _iter_file_patterns(config))
    }
    names = names or {_get_config_name(info) for info in infos}.intersection(data_file.parent.parts)
    return [info for info in infos if not names or _get_config_name(info) in names]


def _iter_file_patterns(config: dict[str, Any]) -> Iterator[str]:
    directory = Path(config.get("data_dir", ""))
    for entry in _wrap_in_list(config.get("data_files")) or ["*"] * ("data_dir" in config):
        for pattern in _wrap_in_list(entry["path"] if isinstance(entry, dict) else entry):
            yield (directory / pattern).as_posix()


def _parse_label_names(features: Any, field: str) -> LabelNames:
    """Return the names of ``field``. ``features`` is a mapping in JSON, and a list of named entries in a card."""
    feature = ({entry["name"]: entry for entry in features} if isinstance(features, list) else features).get(field)
    while isinstance(feature, list) or (isinstance(feature, dict) and "names" not in feature):
        feature = feature[0] if isinstance(feature, list) else next(filter(None, map(feature.get, _WRAPPER_KEYS)), None)
    names = (feature["names"] if isinstance(feature, dict) else None) or []
    if isinstance(names, dict):
        if names.keys() != set(map(str, range(len(names)))):
            raise ValueError(f"the keys of 'names' must be the integers from 0 to {len(names) - 1}")
        names = [names[str(index)] for index in range(len(names))]
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ValueError("'names' must be a list of strings")
    return tuple(names)
