"""The metadata with which ``schema.config`` declares a field as an option."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter, Signature
from typing import Any, Literal, get_origin

from pydantic import BaseModel

Command = Literal["run", "score", "report", "experiment"]


@dataclass(frozen=True, eq=False)
class Option:
    """Declares a configuration field as a command-line option, an API keyword and an experiment key.

    Attributes:
        position: Sort key for ``--help``, the API signature and the recorded command.
        commands: The commands that accept the option. ``experiment`` accepts it as a key of its TOML file.
        metavar: The placeholder for the value in ``--help``; None for a boolean.
        help: The description in ``--help`` and in the API docstring.
        flag: The command-line spelling, if it is not derived from the field name.
        command_help: Replacements of ``help`` for individual commands.
        lowercase: Whether the command line converts the value to lower case.
    """

    position: int
    commands: tuple[Command, ...]
    metavar: str | None
    help: str
    flag: str | None = None
    command_help: Mapping[Command, str] = field(default_factory=dict)
    lowercase: bool = False


@dataclass(frozen=True)
class OptionField:
    """A configuration field together with its ``Option``."""

    name: str
    annotation: Any
    default: Any
    option: Option

    @property
    def flag(self) -> str:
        """The command-line spelling. A boolean that defaults to True has a ``--no-`` flag."""
        prefix = "--no-" if self.default is True else "--"
        return self.option.flag or prefix + self.name.replace("_", "-")

    @property
    def is_list(self) -> bool:
        """Whether the field holds a list of values."""
        return get_origin(self.annotation) is list

    def get_help(self, command: Command) -> str:
        """Return the description of the option for ``command``."""
        return self.option.command_help.get(command, self.option.help)

    def get_default(self, command: Command) -> Any:
        """Return the default for ``command``. For ``report``, None selects the value that the run has stored."""
        is_inherited = command == "report" and not self.is_list and self.annotation is not bool
        return None if is_inherited else self.default


def list_option_fields(model: type[BaseModel], command: Command) -> dict[str, OptionField]:
    """List the fields of a configuration model that are declared as options.

    Args:
        model: The configuration model.
        command: The command whose options are listed.

    Returns:
        The fields by name, in the order of ``Option.position``.
    """
    fields = [
        OptionField(name, info.annotation, info.get_default(), option)
        for name, info in model.model_fields.items()
        for option in info.metadata
        if isinstance(option, Option) and command in option.commands
    ]
    return {entry.name: entry for entry in sorted(fields, key=lambda entry: entry.option.position)}


def expand_signature(signature: Signature, parameters: Iterable[Parameter]) -> Signature:
    """Replace the ``**`` parameter of a signature by named parameters.

    Args:
        signature: The signature of a function that collects the options in a ``**`` parameter.
        parameters: Keyword-only parameters, which are inserted before those of ``signature``.

    Returns:
        The expanded signature.
    """
    declared = signature.parameters.values()
    positional = [parameter for parameter in declared if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD]
    keyword_only = [parameter for parameter in declared if parameter.kind is Parameter.KEYWORD_ONLY]
    return signature.replace(parameters=[*positional, *parameters, *keyword_only])
