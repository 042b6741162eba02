"""The schema of an experiment file. ``docs/experiments.md`` explains each key."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from benchkit.datasets.training_spec import CorpusValue, Count, Distinct, SourceSpec
from benchkit.hooks.registry import is_valid_name
from benchkit.plugin.name_resolution import KEYWORDS
from benchkit.schema.config import RunConfig
from benchkit.schema.options import list_option_fields
from benchkit.schema.read_options import ColumnSpec
from benchkit.settings import OneOrMore, TomlTable

FORMAT_VERSION = 1
REVERSED_PREFIX = "reversed:"
"""The prefix that reverses a normaliser, so that it converts modern spelling to historical spelling."""
_RUN_FIELDS = list_option_fields(RunConfig, "experiment")


def _validate_name(name: str) -> str:
    if not (is_valid_name(name) or name in KEYWORDS):
        raise ValueError(f"a name has only lower-case letters, digits, - and _; got {name!r:.40}")
    return name


Name = Annotated[str, AfterValidator(_validate_name)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
SweepValues = Annotated[list[Any], Field(min_length=1), Distinct]


class LearningCurve(TomlTable):
    """A learning curve: growing samples of ``add`` on top of ``base``, in equal ``steps`` or of given ``words``."""

    base: OneOrMore[SourceSpec] = ()
    add: SourceSpec
    steps: Annotated[StrictInt, Field(ge=1, le=100)] = 4
    words: Annotated[OneOrMore[Count], Distinct] = ()

    @pydantic.model_validator(mode="after")
    def _validate_single_scale(self) -> Self:
        if self.add.words or (self.words and "steps" in self.model_fields_set):
            raise ValueError("set either 'steps' or 'words' of the curve, and no 'words' in 'add'")
        return self


class SelfTraining(TomlTable):
    """A self-training method. By default, only the sentences on which all taggers agree are kept."""

    base: Name
    unlabelled: Annotated[OneOrMore[CorpusValue], Field(min_length=1)]
    taggers: Annotated[OneOrMore[str], Distinct] = ()
    rounds: Annotated[StrictInt, Field(ge=1, le=100)] = 1
    disagreement: Share = 0
    punctuation: Share = 1
    words: Count | None = None
    keep: Count = 100_000


class Finding(TomlTable):
    """A claim, and the comparison that tests it."""

    claim: str
    paper: str = ""
    system: Annotated[OneOrMore[str], Field(min_length=1)]
    beats: OneOrMore[str] = ()
    better_than_on: str | None = None
    reaches: Annotated[float, Field(gt=1, le=100, strict=True)] | None = None
    confuses: tuple[str, str] | None = None
    gold: OneOrMore[str] = ()
    on: Annotated[OneOrMore[str], Field(min_length=1)] = ("all",)
    variant: str | None = None

    @pydantic.model_validator(mode="after")
    def _validate_single_test(self) -> Self:
        if sum(map(bool, (self.beats, self.better_than_on, self.reaches, self.confuses))) != 1:
            raise ValueError("give one of beats, better_than_on, reaches and confuses")
        if self.confuses and self.on != ("all",):
            raise ValueError("confusions are counted on all of gold, so omit 'on'")
        return self


def _parse_seeds(seeds: Any) -> Any:
    if not (isinstance(seeds, list | tuple | range) or (type(seeds) is int and 1 <= seeds <= 1000)):
        raise ValueError(f"expected a number of seeds from 1 to 1000, without quotes, or a list; got {seeds!r:.40}")
    return list(range(seeds)) if type(seeds) is int else seeds


class Design(TomlTable):
    """The keys of an experiment. ``DesignFile`` adds the options of ``benchkit run``.

    The fields from ``rules`` on override such options: they hold paths or corpora that the reader resolves, or have
    another default.
    """

    format: Literal[1] = 1
    title: str = "Experiment"
    notes: str = ""
    plugins: Annotated[OneOrMore[Any], Field(min_length=1)]
    gold: Annotated[OneOrMore[CorpusValue], Field(min_length=1)]
    training: dict[Name, Annotated[OneOrMore[SourceSpec], Field(min_length=1)]] = {}
    seeds: Annotated[
        tuple[Annotated[StrictInt, Field(ge=0, lt=2**32)], ...],
        Field(min_length=1),
        BeforeValidator(_parse_seeds),
        Distinct,
    ] = (0,)
    sweep: dict[str, Annotated[dict[str, SweepValues], Field(min_length=1)]] = {}
    curves: dict[Name, LearningCurve] = {}
    self_training: dict[Name, SelfTraining] = {}
    findings: tuple[Finding, ...] = ()
    review: StrictBool = False
    columns: Annotated[OneOrMore[str], Distinct] = ()
    variant: str | None = None

    rules: Any = _RUN_FIELDS["rules"].default
    options: dict[str, dict[str, Any]] = {}
    unlabelled: OneOrMore[CorpusValue] = ()
    dev: OneOrMore[CorpusValue] = ()
    ensemble: OneOrMore[str] = ()
    normalise: OneOrMore[str] = ()
    patterns: str | StrictBool | None = None
    trials: Count = 1
    gold_format: str | None = None
    """The value of ``--format``. The key ``format`` is the version of the experiment file."""
    gold_columns: ColumnSpec | None = None
    """The value of ``--columns``. The key ``columns`` configures the result tables."""
    train_columns: ColumnSpec | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _validate_format_version(cls, data: Any) -> Any:
        if isinstance(data, dict) and type(version := data.get("format")) is int and version > FORMAT_VERSION:
            raise ValueError(f"the file is in format {version}, of a later benchkit. Upgrade benchkit")
        return data

    def get_run_options(self) -> dict[str, Any]:
        """Return the values of the keys that are options of ``benchkit run``, by field name."""
        return {name: getattr(self, name) for name in _RUN_FIELDS} | {
            "format": self.gold_format,
            "columns": self.gold_columns,
        }


_DERIVED_FIELDS: dict[str, Any] = {
    name: (OneOrMore[str], tuple(field.default)) if field.is_list else (field.annotation, field.default)
    for name, field in _RUN_FIELDS.items()
    if name not in Design.model_fields
}
DesignFile = pydantic.create_model("DesignFile", __base__=Design, __module__=__name__, **_DERIVED_FIELDS)
"""A ``Design`` with a key for each option that ``RunConfig`` declares for ``experiment``."""
