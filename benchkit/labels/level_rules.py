"""The rule types for morphology, lemmas and arguments."""

import re
from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from benchkit.schema.contraction import Label, Pattern
from benchkit.settings import OneOrMore, TomlTable

LowerCase = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Node = Literal["word", "gold head", "system head"]


class Feature(TomlTable):
    """Other spellings of a feature's ``name`` (``also``) and ``values``. Without ``name``, for any feature."""

    name: LowerCase | None = None
    also: OneOrMore[LowerCase] = ()
    values: dict[LowerCase, OneOrMore[LowerCase]] = {}


class FeatureOrder(TomlTable):
    """The possible orders of features in a bundle that has values without feature names."""

    orders: tuple[tuple[LowerCase, ...], ...]


class LemmaRule(TomlTable):
    """The base of lemma rules. The report shows ``name`` with the number of words that the rule accepted.

    ``tagset`` limits the rule to gold in those tagsets.
    """

    name: str
    tagset: OneOrMore[str] = ()


class LemmaRewrite(LemmaRule):
    """Replaces a predicted lemma, using only that lemma and the word form. A missing lemma is ``_``.

    ``to`` may contain ``{form}`` and references to the groups of ``pattern``.
    """

    pattern: Pattern
    to: str

    @model_validator(mode="after")
    def _validate_replacement(self) -> Self:
        try:
            re.sub(self.pattern, self.to, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"'to' ({self.to!r}) is not a valid replacement for 'pattern': {error}") from error
        return self


class LemmaFold(LemmaRule):
    """Spelling differences that are ignored when lemmas are compared."""

    ignore_case: bool = True
    replace: dict[Label, str] = {}


class LemmaAccept(LemmaRule):
    """Additional lemmas that count as correct. A ``literal`` rule tests the unmodified predicted lemma.

    ``also`` lists them, and may contain ``{form}``, ``{lower-case form}`` and ``{any}``. ``gold_tag``, ``system_tag``
    and ``gold_lemma`` are conditions; the first two are regular expressions.
    """

    gold_tag: Pattern | None = None
    system_tag: Pattern | None = None
    gold_lemma: Label | None = None
    also: OneOrMore[Label]
    literal: bool = False


class Argument(TomlTable):
    """A relation and its labels in other schemes. Unless it is ``scored``, its words are never false positives.

    A gold word has the first relation that matches its label.
    """

    relation: LowerCase
    labels: OneOrMore[LowerCase] = ()
    scored: bool = True


class Promote(TomlTable):
    """In gold, swaps a word that has ``label`` with its head.

    The former head becomes its dependent with ``relation``. Dependents with a ``moving`` relation are reattached to
    it. So ``mapped`` may count more arguments than ``raw``.
    """

    label: LowerCase
    relation: LowerCase
    moving: OneOrMore[LowerCase] = ()


class Attachment(TomlTable):
    """Accepts an argument as correct if all conditions of the rule hold.

    Attributes:
        relation: The word has this relation in gold.
        label: The word has this label in the system.
        fits: The system's label of the word, or of its system head, fits the word's gold relation.
        also_fits: For a gold relation, further relations that satisfy ``fits``.
        same_head: The gold head equals the system head.
        in_gold: The gold tree has the arc ``[dependent, relation, head]``, where each end is a ``Node``.
        in_system: The system's tree has the arc ``[dependent, label, head]``.
        system_head_tag: The gold tag of the system head matches this pattern.
        exchange: Two words with these relations share their head on each side, and each has a label of the other's.
    """

    name: str
    relation: LowerCase | None = None
    label: LowerCase | None = None
    fits: Literal["word", "system head"] | None = None
    also_fits: dict[LowerCase, OneOrMore[LowerCase]] = {}
    same_head: bool = False
    in_gold: tuple[Node, LowerCase, Node] | None = None
    in_system: tuple[Node, LowerCase, Node] | None = None
    system_head_tag: Pattern | None = None
    exchange: tuple[LowerCase, LowerCase] | None = None

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        if not (self.same_head or self.in_gold or self.in_system or self.exchange):
            raise ValueError(f"the rule '{self.name}' must set same_head, in_gold, in_system or exchange")
        return self

    @property
    def relations(self) -> list[str]:
        """All the relations that the rule names."""
        relations = [self.relation, self.in_gold and self.in_gold[1], *(self.exchange or ())]
        return [
            *filter(None, relations),
            *self.also_fits,
            *(name for alternatives in self.also_fits.values() for name in alternatives),
        ]
