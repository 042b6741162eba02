"""Determining the columns to which ``benchkit tag`` writes the labels of a tagger.

Tags go to the columns that the tagger declares. If it declares no tagset and its tags for the first block are UPOS,
they go to that column, as in a run.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from benchkit.inference.batches import TaggerOutput
from benchkit.inference.loaded_tagger import LoadedTagger

if TYPE_CHECKING:
    from benchkit.inference.output_mapping import OutputMapper

_AMBIGUOUS_TAGS = frozenset(("ADV", "SYM", "X", None))
"""The UPOS tags that language-specific tagsets have too. A short text with only these is no evidence of UPOS."""


@dataclass
class ColumnResolver:
    """Moves undeclared UPOS tags from XPOS to UPOS, as a run does. The first block with words decides for all."""

    tagger: LoadedTagger
    mapper: OutputMapper | None = None
    is_upos: bool | None = None

    @property
    def is_decided(self) -> bool:
        """Whether no further block can change the state of this resolver or of its mapper."""
        is_column_known = self.is_upos is not None or not self._may_be_upos
        return is_column_known and (self.mapper is None or self.mapper.is_validated)

    @property
    def _may_be_upos(self) -> bool:
        return not self.tagger.manifest and self.tagger.predictor.tagsets == {"xpos": None}

    def get_columns(self, output: TaggerOutput) -> dict[str, list[Any]]:
        """Return the labels of ``output`` by the column to write them to, after any mapping."""
        columns = self._resolve_columns(output)
        return self.mapper.map_columns(columns, output.batch.sentences) if self.mapper else columns

    def _resolve_columns(self, output: TaggerOutput) -> dict[str, list[Any]]:
        columns = output.get_columns()
        if not self._may_be_upos:
            return columns
        if self.is_upos is None and columns["xpos"]:
            from benchkit.inference.tagset_resolution import TagsetResolver  # deferred to reduce start-up time
            from benchkit.labels.rules import load_rules

            self.is_upos = (
                not _AMBIGUOUS_TAGS.issuperset(columns["xpos"]) and TagsetResolver(load_rules())(output) == "upos"
            )
        if self.is_upos:
            columns["upos"] = columns.pop("xpos")
        return columns
