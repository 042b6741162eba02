"""The interface of an ensemble method, which combines the tags of several members into one tag per word."""

import re
import traceback
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchkit.corpus.columns import Indices, Mask
from benchkit.ensembles.vote_matrix import VoteMatrix
from benchkit.ensembles.voting import select_majority_tags
from benchkit.errors import BenchkitError
from benchkit.hooks.registry import NAME_RULE, is_valid_name
from benchkit.labels.rules import Rules


@dataclass(frozen=True)
class GoldComparison:
    """The gold tags, and where each member matches them.

    Attributes:
        tags: The gold tag of each word, in the finest scoring variant.
        tagset: The tagset of ``tags``.
        correct_masks: One mask of shape (members, words) per scoring variant, the finest first.
    """

    tags: pa.Array
    tagset: str | None
    correct_masks: Sequence[Mask]


@dataclass(frozen=True)
class EnsembleInput:
    """The members' tags for the same words, converted to one tagset.

    Attributes:
        forms: The word forms of all sentences, concatenated.
        offsets: The index in ``forms`` at which each sentence starts, followed by the word count.
        votes: The members' tags as a matrix of integer codes.
        probabilities: The probability of each tag, of shape (members, words). None unless the method sets
            ``uses_probabilities``.
        gold: None unless the method sets ``is_upper_bound``.
    """

    forms: pa.Array
    offsets: Indices
    votes: VoteMatrix
    probabilities: NDArray[np.float64] | None = None
    gold: GoldComparison | None = None

    @property
    def member_names(self) -> list[str]:
        """The members in alphabetical order, which is the row order of every matrix."""
        return list(self.votes.members)

    @property
    def tagset(self) -> str | None:
        """The tagset of the members' tags, or None if it is unknown."""
        return self.votes.tagset

    def get_tags(self, member_name: str) -> list[str | None]:
        """Return one member's tags.

        Args:
            member_name: One of ``member_names``.

        Returns:
            One tag per word, or None where the member predicted no tag.
        """
        tags: list[str | None] = self.votes.decode_tags(member_name).cast(pa.string()).to_pylist()
        return tags

    def select_tags(self, *weights: np.ndarray) -> pa.Array:
        """Select for each word the tag of the member with the highest weight.

        Args:
            weights: Arrays that broadcast to (members, words). Each breaks the ties of the previous one, and the
                majority vote breaks the remaining ties.

        Returns:
            One tag per word, or null where no member predicted a tag.
        """
        return select_majority_tags(self.votes, self.offsets, *weights)


class EnsembleMethod(ABC):
    """A method of ``--ensemble``. A plugin registers an instance in ``register_ensemble_methods``.

    Attributes:
        name: The value of ``--ensemble`` that selects the method.
        description: One sentence for reports, in which ``{members}`` is replaced by the members' names.
        min_member_count: The smallest valid number of members.
        uses_probabilities: Whether each member contributes its most probable n-best tag and that tag's probability.
            Systems without n-best tags are then not members.
        is_upper_bound: Whether the method reads gold. Its result is never ranked, and ``tag`` rejects it.
        uses_alternatives: Whether an upper bound receives the members' n-best tags as additional members.
    """

    name: ClassVar[str]
    description: ClassVar[str] = "An ensemble of {members}."
    min_member_count: ClassVar[int] = 2
    uses_probabilities: ClassVar[bool] = False
    is_upper_bound: ClassVar[bool] = False
    uses_alternatives: ClassVar[bool] = False

    @property
    def uses_nbest(self) -> bool:
        """Whether the members' n-best tags must be kept."""
        return self.uses_probabilities or self.uses_alternatives

    @abstractmethod
    def combine(self, inputs: EnsembleInput) -> pa.Array | Sequence[str | None]:
        """Combine the members' tags. The result for a sentence must not depend on other sentences.

        Args:
            inputs: The members' tags for whole sentences.

        Returns:
            One tag or None per word, in ``inputs.tagset``; for an upper bound, in ``inputs.gold.tagset``.
        """


@dataclass(frozen=True)
class EnsembleTrainingData:
    """The members' tags on labelled text.

    Attributes:
        votes: The members' tags.
        correct_mask: Where each member matches gold, of shape (members, words).
        training_mask: The words to train on.
        known_tags: The tags that a trained method may store. Any other may be a word of the corpus.
    """

    votes: VoteMatrix
    correct_mask: Mask
    training_mask: Mask
    known_tags: Collection[str]


class TrainableMethod(EnsembleMethod):
    """A method with parameters, which are cross-validated, trained on ``=RUN`` or read from ``=FILE.toml``."""

    @abstractmethod
    def train(self, data: EnsembleTrainingData) -> Self:
        """Return a new instance with parameters estimated from ``data``."""

    @abstractmethod
    def read_file(self, path: str) -> Self:
        """Return a new instance with the parameters in the TOML file ``path``."""

    @abstractmethod
    def restore_options(self, options: Mapping[str, Any]) -> Self:
        """Return a new instance with the ``options`` that ``dump_options`` returned."""

    @abstractmethod
    def dump_options(self) -> dict[str, Any]:
        """Return the parameters as JSON values for ``run.json``."""

    @abstractmethod
    def list_required_members(self) -> list[str]:
        """Return the members that the parameters refer to."""

    @abstractmethod
    def validate_members(self, member_names: Collection[str], tagset: str | None, rules: Rules, source: str) -> None:
        """Raise ``BenchkitError`` if the parameters from ``source`` do not match ``member_names`` or ``tagset``."""


class EnsembleMethodError(BenchkitError):
    """An ensemble method raised an exception or returned invalid tags. The message contains no corpus text."""


def validate_ensemble_method(method: object) -> dict[str, EnsembleMethod]:
    """Validate an object that a plugin registers.

    Args:
        method: The argument of ``register``.

    Returns:
        The method under its name.

    Raises:
        BenchkitError: If ``method`` is not an ``EnsembleMethod`` instance with valid attributes.
    """
    if not isinstance(method, EnsembleMethod):
        raise BenchkitError(f"Expected an instance of a subclass of benchkit.EnsembleMethod; got {method!r:.80}.")
    name = getattr(method, "name", None)
    if not isinstance(name, str) or not is_valid_name(name):
        raise BenchkitError(f"{type(method).__name__}.name must be {NAME_RULE}; got {name!r}.")
    if not isinstance(method.description, str):
        raise BenchkitError(f"The description of '{name}' must be a string; got {method.description!r:.80}.")
    if not isinstance(method.min_member_count, int) or method.min_member_count < 1:
        raise BenchkitError(f"min_member_count of '{name}' must be at least 1; got {method.min_member_count!r}.")
    if method.uses_alternatives and not method.is_upper_bound:
        raise BenchkitError(f"The ensemble method '{name}' sets uses_alternatives, which requires is_upper_bound.")
    if method.uses_probabilities and method.is_upper_bound:
        raise BenchkitError(f"The ensemble method '{name}' cannot set both uses_probabilities and is_upper_bound.")
    return {name: method}


def apply_method(method: EnsembleMethod, inputs: EnsembleInput) -> pa.Array:
    """Call an ensemble method and validate its result. Scoring and tagging both use this function.

    Args:
        method: The method to call.
        inputs: The members' tags.

    Returns:
        A string array with one tag or null per word.

    Raises:
        EnsembleMethodError: If the method raises an exception or does not return one valid tag or None per word.
    """
    prefix = f"The ensemble method '{method.name}'"
    try:
        tags = method.combine(inputs)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise EnsembleMethodError(f"{prefix} raised {type(error).__name__} in {location}.") from error
    try:
        column = tags.cast(pa.string()) if isinstance(tags, pa.Array) else pa.array(tags, pa.string())
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise EnsembleMethodError(f"{prefix} must return a sequence of strings or None.") from error
    if len(column) != len(inputs.forms):
        raise EnsembleMethodError(f"{prefix} returned {len(column):,} tags for {len(inputs.forms):,} words.")
    # Members' tags are exempt: an invalid one is scored as an error and does not fail the ensemble.
    new_tags = set(column.drop_null().unique().to_pylist()) - set(inputs.votes.tags)
    if any(not tag or re.search(r"[\t\r\n]", tag) for tag in new_tags):
        raise EnsembleMethodError(f"{prefix} returned a tag that is empty or contains a tab or line break.")
    return column
