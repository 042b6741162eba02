"""The API keywords that derive from the fields of ``RunConfig``."""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from benchkit.arguments import ensure_list
from benchkit.ensembles.specs import parse_ensemble_specs
from benchkit.errors import format_choices
from benchkit.schema.config import RunConfig, build_config
from benchkit.schema.options import Command, OptionField, expand_signature, list_option_fields

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_KEYWORDS_ENTRY = "    **keywords: The options of the command.\n"


def add_config_keywords(
    command: Command, **annotations: Any
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Return a decorator that gives an API function the keywords that ``RunConfig`` declares for its command.

    The keywords replace ``**keywords`` in the function's signature and docstring. The function receives all of them,
    with defaults for those that the caller omits. Any other keyword raises ``TypeError``.

    Args:
        command: The command that the function implements.
        **annotations: The types of the keywords that accept more than their field stores, such as a ``Corpus``.

    Returns:
        The decorator.
    """

    def decorate_function(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        declared = inspect.signature(function)
        fields = [
            field for field in list_option_fields(RunConfig, command).values() if field.name not in declared.parameters
        ]
        parameters = [_build_parameter(field, command, annotations.get(field.name)) for field in fields]
        signature = expand_signature(declared, parameters)

        @wraps(function)
        def call_function(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            for name in sorted(kwargs.keys() - signature.parameters.keys()):
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument '{name}'. "
                    + format_choices(name, signature.parameters)
                )
            for parameter in parameters:
                kwargs.setdefault(parameter.name, parameter.default)
            return function(*args, **kwargs)

        entries = "".join(_format_docstring_entry(field, command) for field in fields)
        call_function.__doc__ = (inspect.getdoc(function) or "").replace(_KEYWORDS_ENTRY, entries)
        vars(call_function)["__signature__"] = signature
        return call_function

    return decorate_function


def build_config_from_keywords(keywords: Mapping[str, Any], **values: Any) -> RunConfig:
    """Convert API keywords to the types that ``RunConfig`` stores, and validate them.

    Args:
        keywords: The keywords of the call. A list option may be a single value, and a string may be a path.
        **values: Field values that the caller has converted; they take precedence over ``keywords``.

    Returns:
        The configuration.

    Raises:
        BenchkitError: If a value is invalid.
    """
    converted = {name: _convert_keyword(name, value) for name, value in keywords.items() if name not in values}
    return build_config(**converted, **values)


def _convert_keyword(name: str, value: Any) -> Any:
    if name == "ensemble":
        return [spec.text for spec in parse_ensemble_specs(value)]
    if isinstance(RunConfig.model_fields[name].default, list):
        return ensure_list(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _build_parameter(field: OptionField, command: Command, annotation: Any) -> inspect.Parameter:
    default, field_type = field.get_default(command), field.annotation
    if field.is_list:
        default, field_type = tuple(default), str | Sequence[str]
    elif isinstance(default, dict):
        default = None
    annotation = annotation or field_type
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=annotation | None if default is None else annotation,
    )


def _format_docstring_entry(field: OptionField, command: Command) -> str:
    description = field.get_help(command).replace("may be repeated", "may be a list")
    entry = f"{field.name}: {'If False: ' if field.default is True else ''}{description}"
    return textwrap.fill(entry, 112, initial_indent=" " * 4, subsequent_indent=" " * 8) + "\n"
