"""The built-in scorers, registered through the same hook as those of a plugin."""

from benchkit.hooks.specs import Register, hookimpl
from benchkit.scoring.arguments import ArgumentScorer
from benchkit.scoring.attachment import AttachmentScorer
from benchkit.scoring.lemmas import LemmaScorer
from benchkit.scoring.morphology import MorphologyScorer
from benchkit.scoring.segmentation import SegmentationScorer
from benchkit.scoring.tag_scorers import SpanScorer, TagScorer

SCORERS = (SegmentationScorer, TagScorer, SpanScorer, MorphologyScorer, LemmaScorer, ArgumentScorer, AttachmentScorer)


@hookimpl
def register_scorers(register: Register) -> None:
    """Register the built-in scorers, in the order of their rows in ``scores.csv``."""
    for scorer in SCORERS:
        register(scorer)
