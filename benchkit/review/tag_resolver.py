"""Resolving the text that a reviewer entered in a cell to a tag."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

import pyarrow as pa

from benchkit.labels.conversion import RuleCounts, convert_labels, list_alternative_spellings
from benchkit.labels.rules import Rules
from benchkit.review.layout import escape_cell_text, normalise_cell_text

_STRAIGHT_QUOTES = str.maketrans("‘’‚", "'''")


class TagResolver:
    """Resolves unambiguous spellings of the tags in ``tagset`` and in ``predicted_tags``."""

    def __init__(self, predicted_tags: Iterable[str], tagset: str | None, rules: Rules) -> None:
        self._tagset, self._rules = tagset, rules
        self.tags = sorted({*predicted_tags, *rules.get_tags(tagset)})
        self._tag_by_spelling = _map_dialect_spellings(tagset, rules) | {
            normalise_cell_text(escape_cell_text(tag)): tag for tag in self.tags
        }
        self._tags_by_folded_spelling = defaultdict[str, set[str]](set)
        for spelling, tag in self._tag_by_spelling.items():
            self._tags_by_folded_spelling[_fold_spelling(spelling)].add(tag)
        self._features = {
            part.casefold(): part for tag in self.tags for part in self._split_features(tag)[1].split(".")
        }

    def resolve_tag(self, cell: str) -> str | None:
        """Return the tag that ``cell`` denotes, or None if there is no unique match."""
        text = normalise_cell_text(cell)
        if text in self._tag_by_spelling:
            return self._tag_by_spelling[text]
        # A spreadsheet strips a leading apostrophe, which truncates the Penn closing quote tag.
        matches = (
            self._tags_by_folded_spelling.get(_fold_spelling(text))
            or self._tags_by_folded_spelling.get(_fold_spelling(f"'{text}"))
            or self._match_with_features(text)
        )
        return next(iter(matches)) if len(matches) == 1 else None

    def describe_invalid_tag(self, cell: str) -> str:
        """Return the error message for a ``cell`` that ``resolve_tag`` cannot resolve."""
        nearest = get_close_matches(_fold_spelling(normalise_cell_text(cell)), self._tags_by_folded_spelling, n=1)
        hint = f" Did you mean {' or '.join(sorted(self._tags_by_folded_spelling[nearest[0]]))}?" if nearest else ""
        scope = f"of {self._rules.get_title(self._tagset)}" if self._tagset else "that any tagger predicted"
        return f"'{escape_cell_text(cell.strip())}' is not a tag {scope}.{hint}"

    def _split_features(self, label: str) -> tuple[str, str]:
        return self._rules.tagsets[self._tagset].split_label(label) if self._tagset else (label, "")

    def _match_with_features(self, text: str) -> set[str]:
        """Match a new feature bundle such as ``NN.Fem.Dat.Pl`` against predicted features, as tagsets list none."""
        parts = text.casefold().split(".")
        for split_index in reversed(range(1, len(parts))):
            features = [self._features.get(part) for part in parts[split_index:]]
            if all(features) and (tags := self._tags_by_folded_spelling.get(".".join(parts[:split_index]))):
                return {".".join([tag, *map(str, features)]) for tag in tags if not self._split_features(tag)[1]}
        return set()


def _fold_spelling(spelling: str) -> str:
    return spelling.casefold().translate(_STRAIGHT_QUOTES)


def _map_dialect_spellings(tagset: str | None, rules: Rules) -> dict[str, str]:
    """Return the tag for each spelling of another dialect, such as ``PAV`` for ``PROAV``."""
    spellings = sorted(list_alternative_spellings(tagset, rules)) if tagset else []
    labels = pa.array(spellings, pa.string())
    return dict(
        zip(
            spellings,
            convert_labels(labels, labels, tagset, tagset, rules, "gold", RuleCounts()).to_pylist(),
            strict=True,
        )
    )
