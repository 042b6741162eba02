"""The contraction rule, which rule files and model manifests both store, and the string types of rules."""

import re
import unicodedata
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from benchkit.settings import OneOrMore, TomlTable, validate_regex

Label = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\t\r\n]+$")]


def _normalise_pattern(pattern: str) -> str:
    return unicodedata.normalize("NFC", validate_regex(pattern))  # word forms are in NFC too


Pattern = Annotated[str, AfterValidator(_normalise_pattern)]


class Contraction(TomlTable):
    """A rule that maps one word with ``tag`` to several words with the tags in ``parts``."""

    tagset: OneOrMore[str] = ()
    tag: Label
    parts: tuple[Label, ...] = Field(min_length=2)
    forms: dict[str, tuple[Label, ...]] = {}
    pattern: Pattern | None = None

    @model_validator(mode="after")
    def _validate_forms(self) -> Self:
        part_counts = [*map(len, self.forms.values()), *([re.compile(self.pattern).groups] if self.pattern else [])]
        if any(count != len(self.parts) for count in part_counts):
            raise ValueError(
                f"each entry of 'forms' needs {len(self.parts)} parts, and 'pattern' as many groups; got {part_counts}"
            )
        if any(form != form.lower() for form in self.forms):
            raise ValueError(f"the keys of 'forms' must be lower case, and match in any case; got {list(self.forms)}")
        return self

    def split_form(self, form: str) -> tuple[str, ...] | None:
        """Return the forms of the parts of ``form``, or None if this rule cannot split it."""
        if parts := self.forms.get(form.lower()):
            if form.isupper():
                return tuple(part.upper() for part in parts)
            return (parts[0].capitalize(), *parts[1:]) if form[0].isupper() else parts
        match = re.fullmatch(self.pattern, form, re.IGNORECASE) if self.pattern else None
        return match.groups() if match and all(match.groups()) else None
