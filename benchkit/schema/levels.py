"""The levels at which systems are scored."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Level:
    """A level that has its own ranking.

    Attributes:
        name: The value of the ``level`` column in the tables of a run.
        title: The heading in the report.
        metric: The metric by which systems are ranked. A higher value is better.
    """

    name: str
    title: str
    metric: str = "accuracy"


BUILTIN_LEVELS = {
    level.name: level
    for level in (
        Level("sentences", "Sentence boundaries", "boundary-f1"),
        Level("tokens", "Token boundaries", "boundary-f1"),
        Level("words", "Syntactic words", "f1"),
        Level("xpos", "Tags (XPOS)"),
        Level("upos", "Universal tags (UPOS)"),
        Level("morph", "Morphology"),
        Level("lemma", "Lemmas"),
        Level("args", "Arguments"),
        Level("uas", "Unlabelled attachment (UAS)"),
        Level("las", "Labelled attachment (LAS)"),
    )
}
LEVELS = tuple(BUILTIN_LEVELS)
SEGMENTATION_LEVELS = ("sentences", "tokens", "words")
TAG_LEVELS = ("xpos", "upos")
PARSE_LEVELS = ("args", "uas", "las")
