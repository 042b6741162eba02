"""The hyperparameters of estimation, tuned on development data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EstimationSettings:
    """Each ``*_smoothing`` value is passed to ``estimate_witten_bell``; a higher value increases backoff."""

    transition_smoothing: float = 5
    neighbour_smoothing: float = 6
    word_smoothing: float = 0.4
    case_smoothing: float = 4
    affix_smoothing: float = 5
    neighbour_exponent: float = 0.8
    """Damps the factors of the two neighbours, which are multiplied as if they were independent."""
    max_rare_frequency: float = 20
    """The guesser is trained on words with at most this frequency."""
    max_novel_frequency: float = 2
    """Words with at most this frequency give the neighbour factors for unseen pairs of word and tag."""


DEFAULT_SETTINGS = EstimationSettings()
