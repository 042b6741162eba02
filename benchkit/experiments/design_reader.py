"""Reading an experiment file, and resolving its names and its paths, which are relative to the file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pydantic

from benchkit.corpus.catalogue import get_catalogue, load_mixes
from benchkit.corpus.columns import Corpus
from benchkit.corpus.treebanks import PREFIX
from benchkit.datasets.inputs import format_corpus_inputs
from benchkit.datasets.training_spec import NestedSpec, SourceSpec, iter_leaves
from benchkit.ensembles.specs import parse_ensemble_specs
from benchkit.errors import BenchkitError, format_choices
from benchkit.experiments.design import REVERSED_PREFIX, Design, DesignFile
from benchkit.normalisation.sources import BUILT_IN, REFERENCE
from benchkit.plugin.name_resolution import is_bare_name, is_saved_model, resolve_setups
from benchkit.plugin.project_file import Project
from benchkit.plugin.registry import find_plugins
from benchkit.plugin.setups import Setup
from benchkit.schema.config import RunConfig, build_config
from benchkit.settings import format_validation_error, read_toml


def read_design(source: str | os.PathLike[str] | Mapping[str, Any]) -> Design:
    """Read and validate an experiment.

    Args:
        source: The path of a TOML file, or its content as a mapping.

    Returns:
        The design, with paths that are valid in the working directory. Its ``plugins`` are set-ups and keywords, and
            a training set within another is a ``NestedSpec``.

    Raises:
        BenchkitError: If the file cannot be read, a key is invalid, or a corpus or plugin does not exist.
    """
    if isinstance(source, Mapping):
        try:
            return _DesignResolver(Path("experiment")).resolve_design(DesignFile.model_validate(dict(source)))
        except pydantic.ValidationError as error:
            raise BenchkitError(format_validation_error(error)) from error
    if not isinstance(source, str | os.PathLike):
        raise BenchkitError(f"An experiment is a TOML file or a mapping, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    design = read_toml(path, DesignFile)
    try:
        return _DesignResolver(path).resolve_design(design)
    except BenchkitError as error:
        raise BenchkitError(f"{path}: {error}") from error


def build_experiment_config(
    design: Design, source: str | os.PathLike[str] | Mapping[str, Any], *, text: bool
) -> RunConfig:
    """Build the run configuration of an experiment.

    Args:
        design: The result of ``read_design``.
        source: The file or mapping from which ``design`` was read.
        text: Whether the run directory may contain corpus text.

    Returns:
        The configuration, with the first seed of ``design``.

    Raises:
        BenchkitError: If a run option is invalid. The message names the file and the key.
    """
    file = "" if isinstance(source, Mapping) else os.fspath(source)
    unlabelled = [*design.unlabelled, *(item for method in design.self_training.values() for item in method.unlabelled)]
    values = design.get_run_options() | {
        "plugins": [setup.cli_argument if isinstance(setup, Setup) else setup for setup in design.plugins],
        "gold": format_corpus_inputs(design.gold),
        "unlabelled": list(dict.fromkeys(format_corpus_inputs(unlabelled))),
        "dev": format_corpus_inputs(design.dev),
        "rules": os.fspath(design.rules),
    }
    try:
        return build_config(**values, experiment=file, steps=["tag"], seed=design.seeds[0], text=text)
    except BenchkitError as error:
        raise BenchkitError(f"{file or 'The experiment'}: {str(error).removeprefix('--')}") from error


def list_training_paths(design: Design) -> list[str]:
    """Return the files and directories in the training sets and learning curves of the resolved ``design``."""
    specs = [*design.training.values(), *((*curve.base, curve.add) for curve in design.curves.values())]
    return [str(source.corpus) for spec in specs for source in iter_leaves(spec) if isinstance(source.corpus, Path)]


class _DesignResolver:
    """Resolves the plugin names, corpus names and relative paths in the design that was read from ``file``."""

    def __init__(self, file: Path) -> None:
        self._project = Project(file, {}, {})
        self._training_sets: dict[str, tuple[SourceSpec, ...]] = {}

    def resolve_design(self, design: Design) -> Design:
        setups = resolve_setups(
            [self._resolve_plugin(plugin) for item in design.plugins for plugin in self._split_plugin_names(item)]
        )
        for name, spec in design.training.items():
            self._training_sets[name] = tuple(map(self._resolve_source, spec))
        updates: dict[str, Any] = {
            key: tuple(map(self._resolve_corpus, getattr(design, key))) for key in ("gold", "unlabelled", "dev")
        }
        updates |= {"plugins": setups, "training": self._training_sets, "rules": self._resolve_file(design.rules)}
        updates["options"] = {
            name: self._resolve_options(name, options, setups) for name, options in design.options.items()
        }
        updates["sweep"] = {
            name: self._resolve_options(name, options, setups) for name, options in design.sweep.items()
        }
        updates["curves"] = {
            name: curve.model_copy(
                update={"base": tuple(map(self._resolve_source, curve.base)), "add": self._resolve_source(curve.add)}
            )
            for name, curve in design.curves.items()
        }
        updates["self_training"] = {
            name: method.model_copy(update={"unlabelled": tuple(map(self._resolve_corpus, method.unlabelled))})
            for name, method in design.self_training.items()
        }
        ensemble_specs = parse_ensemble_specs(design.ensemble)
        updates["ensemble"] = [
            replace(ensemble, source=ensemble.source and self._project.resolve_path(ensemble.source)).text
            for ensemble in ensemble_specs
        ]
        updates["normalise"] = [
            self._resolve_normaliser(normaliser) for item in design.normalise for normaliser in item.split(",")
        ]
        updates["patterns"] = "default" if design.patterns is True else self._resolve_file(design.patterns or None)
        return design.model_copy(update=updates)

    def _split_plugin_names(self, value: Any) -> list[Any]:
        """Split ``value`` at commas, as on the command line, unless it is an existing path."""
        if not isinstance(value, str) or os.path.exists(self._project.resolve_path(value)):  # noqa: PTH110
            return [value]
        return [part.strip() for part in value.split(",") if part.strip()]

    def _resolve_plugin(self, value: Any) -> Any:
        if not isinstance(value, str) or (
            is_bare_name(value) and not is_saved_model(self._project.resolve_path(value))
        ):
            return value
        alias, equals, target = (part.strip() for part in value.partition("="))
        if equals and is_bare_name(alias):
            return f"{alias}={self._resolve_plugin(target)}"
        return value if is_bare_name(value) and value in find_plugins().names else self._project.resolve_path(value)

    def _resolve_options(self, name: str, options: Mapping[str, Any], setups: list[Setup | str]) -> dict[str, Any]:
        sources = {setup.name: setup.source for setup in setups if isinstance(setup, Setup)}
        tool = sources.get(name) or find_plugins().tools.get(name)
        options = {key.replace("-", "_"): value for key, value in options.items()}
        return self._project.resolve_option_paths(options, None if isinstance(tool, Path) else tool)

    def _resolve_source(self, source: SourceSpec) -> SourceSpec:
        corpus = source.corpus
        if isinstance(corpus, str) and corpus in self._training_sets:
            children = self._training_sets[corpus]
            if _is_catalogue_name(corpus) and [child.model_dump(exclude_defaults=True) for child in children] != [
                {"corpus": corpus}
            ]:
                raise BenchkitError(f"'{corpus}' is both a training set and a catalogue corpus. Rename the set.")
            corpus = corpus if _is_catalogue_name(corpus) else NestedSpec(corpus, children)
        elif corpus is not None:
            corpus = self._resolve_corpus(corpus, list(self._training_sets))
        respelled = source.respelled and self._resolve_normaliser(source.respelled)
        return source.model_copy(update={"corpus": corpus, "respelled": respelled})

    def _resolve_corpus(self, value: Any, training_set_names: list[str] | None = None) -> Any:
        """Return a catalogue name or a ``Corpus`` unchanged, and any other ``value`` as an existing ``Path``."""
        if isinstance(value, Corpus):
            return value
        text = os.fspath(value)
        path = Path(os.path.expanduser(self._project.resolve_path(text)))  # noqa: PTH111  (never raises)
        exists = bool(text) and os.path.exists(path)  # noqa: PTH110  (Path.exists raises for a name that is too long)
        if isinstance(value, str) and _is_catalogue_name(value):
            if exists:
                raise BenchkitError(
                    f"'{value}' is both in the catalogue and a file or directory.\n"
                    f"Write a part, as in {value}:all, for the catalogue corpus, or ./{value} for the path."
                )
            return value
        if not exists:
            suffix = ", and no training set above it has that name" * (training_set_names is not None)
            choices = format_choices(text, [*get_catalogue(), *load_mixes(), *(training_set_names or ())])
            raise BenchkitError(f"'{text}' is not a file, directory or catalogue corpus{suffix}. {choices}")
        return path

    def _resolve_file(self, value: Any) -> Any:
        """Resolve ``value`` as a path, unless it is None or a bare name such as ``default``."""
        if value is not None and not isinstance(value, str | os.PathLike):
            raise BenchkitError(f"rules: give a name or a path in quotes, not {value!r:.40}.")
        return (
            value if value is None or is_bare_name(os.fspath(value)) else self._project.resolve_path(os.fspath(value))
        )

    def _resolve_normaliser(self, spec: str) -> str:
        """Resolve the path in ``spec``. Keep the keywords ``builtin`` and ``reference``, and ``REVERSED_PREFIX``."""
        source = spec.strip().removeprefix(REVERSED_PREFIX).strip()
        keyword = source.lower().replace("-", "")
        resolved_source = keyword if keyword in (BUILT_IN, REFERENCE) else self._project.resolve_path(source)
        return REVERSED_PREFIX * spec.strip().startswith(REVERSED_PREFIX) + resolved_source


def _is_catalogue_name(name: str) -> bool:
    return name in load_mixes() or name.partition(":")[0] in get_catalogue() or name.startswith(PREFIX)
