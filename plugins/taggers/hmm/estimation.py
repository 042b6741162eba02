"""Estimation of all parameters from the counts."""

from ..features.code_points import encode_words
from . import HmmOptions
from .context import estimate_context
from .counts import TrigramCounts
from .emission import build_vocabulary
from .lexicon import estimate_lexicon
from .parameters import Parameters
from .settings import DEFAULT_SETTINGS


def estimate_parameters(counts: TrigramCounts, options: HmmOptions, *, precompute: bool = True) -> Parameters:
    """Estimate the parameters. To ``precompute`` the training forms' candidates pays only for a long text."""
    lexicon, row_statistics = estimate_lexicon(counts, DEFAULT_SETTINGS, options.max_tags, options.tag_beam)
    vocabulary = build_vocabulary(encode_words(counts.forms if precompute else []), lexicon)
    return Parameters(counts.tags, lexicon, vocabulary, estimate_context(counts, row_statistics, DEFAULT_SETTINGS))
