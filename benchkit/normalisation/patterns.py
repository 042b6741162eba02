"""Pattern rules that override a tagger where the form determines the tag, as for URLs, mentions and emoticons."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, TypeVar

import pydantic

from benchkit.errors import BenchkitError, format_choices
from benchkit.labels.rules import Rules
from benchkit.labels.tag_rules import is_in_scope
from benchkit.normalisation.interface import Sentences
from benchkit.settings import DATA_DIRECTORY, OneOrMore, TomlTable, read_toml, validate_regex

Tag = TypeVar("Tag", bound=str | None)

DEFAULT_PATTERNS = "default"
_ANY_TAGSET = "*"


class _Pattern(TomlTable):
    name: str
    form: str
    tags: dict[str, Annotated[OneOrMore[Annotated[str, pydantic.Field(min_length=1)]], pydantic.Field(min_length=1)]]

    @pydantic.field_validator("form")
    @classmethod
    def _validate_form(cls, form: str) -> str:
        if re.fullmatch(validate_regex(form, re.VERBOSE), "", re.VERBOSE):
            raise ValueError(r"the expression matches an empty word; write a literal # as \#")
        return unicodedata.normalize("NFC", form)

    def get_tags(self, tagset: str | None) -> tuple[str, ...]:
        return next((tags for key, tags in self.tags.items() if key == _ANY_TAGSET or is_in_scope(tagset, (key,))), ())


class _PatternFile(TomlTable):
    extends_default: bool = False
    pattern: tuple[_Pattern, ...] = pydantic.Field(min_length=1)


@dataclass(frozen=True)
class Patterns:
    """The rules for one tagset. Each is a regular expression and its allowed tags; the first tag is the default."""

    rules: tuple[tuple[re.Pattern[str], tuple[str, ...]], ...]

    def override_tags(self, sentences: Sentences, tags: Sequence[Sequence[Tag]]) -> list[list[Tag | str]]:
        """Replace each tag that the first matching rule does not allow with that rule's default tag.

        Args:
            sentences: The original forms, not normalised ones.
            tags: One tag, or None, for each word.

        Returns:
            The resulting tags, by sentence.

        Raises:
            BenchkitError: If the lengths of ``sentences`` and ``tags`` differ.
        """
        if list(map(len, sentences)) != list(map(len, tags)):
            raise BenchkitError("Pattern rules need one tag, or None, for each word of each sentence.")
        allowed = self.find_allowed_tags(sentences)
        return [
            [
                allowed[form][0] if form in allowed and tag not in allowed[form] else tag
                for form, tag in zip(forms, sentence_tags, strict=True)
            ]
            for forms, sentence_tags in zip(sentences, tags, strict=True)
        ]

    def find_allowed_tags(self, sentences: Sentences) -> dict[str, tuple[str, ...]]:
        """Return the allowed tags of each form in ``sentences`` that a rule matches."""
        return {form: tags for form in set(chain.from_iterable(sentences)) if (tags := self._match_form(form))}

    def _match_form(self, form: str) -> tuple[str, ...]:
        return next((tags for expression, tags in self.rules if expression.fullmatch(form)), ())


class PatternSet:
    """The pattern rules of one file, for all tagsets.

    Args:
        file: A TOML file, or None or ``"default"`` for the built-in patterns.
        rules: The label rules against which tagsets and tags are validated.

    Raises:
        BenchkitError: If the file is invalid.
    """

    def __init__(self, file: str | os.PathLike[str] | None, rules: Rules) -> None:
        default_path = DATA_DIRECTORY / "patterns.toml"
        self.name, self._rules = os.fspath(file or DEFAULT_PATTERNS), rules
        path = default_path if self.name == DEFAULT_PATTERNS else Path(self.name).expanduser()
        pattern_file = read_toml(path, _PatternFile)
        for pattern in pattern_file.pattern:
            _validate_pattern(pattern, path, rules)
        self._patterns = [
            *pattern_file.pattern,
            *(read_toml(default_path, _PatternFile).pattern if pattern_file.extends_default else ()),
        ]

    def compile_patterns(self, tagset: str | None) -> Patterns:
        applicable = ((pattern.form, tags) for pattern in self._patterns if (tags := pattern.get_tags(tagset)))
        return Patterns(tuple((re.compile(form, re.VERBOSE), tags) for form, tags in applicable))

    def validate_tagsets(self, tagsets: Sequence[str | None]) -> None:
        """Raise ``BenchkitError`` if ``tagsets`` is not empty and no pattern has a tag for any of them."""
        if tagsets and not any(self.compile_patterns(tagset).rules for tagset in tagsets):
            location = "the built-in file" if self.name == DEFAULT_PATTERNS else self.name
            raise BenchkitError(
                f"No pattern in {location} has a tag for {self._rules.get_title(tagsets[0])}.\n"
                f'In a custom pattern file, add a tag under the key "{tagsets[0] or _ANY_TAGSET}".'
            )


def resolve_patterns_name(patterns: bool | str | os.PathLike[str] | None) -> str | None:
    """Convert the API argument ``patterns`` to the value of the command-line option."""
    return DEFAULT_PATTERNS if patterns is True else os.fspath(patterns) if patterns else None


def _validate_pattern(pattern: _Pattern, path: Path, rules: Rules) -> None:
    """Reject unknown tagsets, which would silently disable a rule, and unknown tags, which are always wrong."""
    location = f"{path}, pattern '{pattern.name}'"
    for key, tags in pattern.tags.items():
        if not any(is_in_scope(tagset, (key,)) for tagset in rules.tagsets):
            raise BenchkitError(f"{location}: there is no tagset '{key}'. {format_choices(key, rules.tagsets)}")
        for tag in tags if key in rules.tagsets else ():
            if rules.tagsets[key].split_label(tag)[0] not in rules.get_tags(key):
                raise BenchkitError(
                    f"{location}: {rules.get_title(key)} has no tag '{tag}'. {format_choices(tag, rules.get_tags(key))}"
                )
