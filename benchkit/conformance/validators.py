"""Validating the output of a step for a list of sentences."""

import unicodedata
from collections.abc import Callable, Hashable, Mapping
from itertools import chain, pairwise
from os.path import commonprefix
from typing import Any

from benchkit.conformance.findings import Violation
from benchkit.conformance.samples import SLOT_INDEX, Sentence, build_control_sentences, extract_forms, extract_tags
from benchkit.conformance.shifts import describe_offset, detect_constant_offset, detect_offset
from benchkit.conformance.tool_client import ToolClient
from benchkit.plugin.tools import Word

TagValidators = Mapping[str, tuple[str, Callable[[str], bool]]]
"""For each field of ``Word``: the display name of its tagset, and a predicate for membership in that tagset."""
_PADDING_WINDOW = 100
_MIN_STABLE_SHARE = 0.75
_MAX_ESCAPE_LENGTH = 20
"""The length difference that is allowed for an escaped token such as -LRB-, which the alignment handles."""


class OutputValidator:
    """The base class of the validators.

    Args:
        client: Calls the tool.
        step: The name of the method to validate.
        plain_sentences: Ordinary sentences, which any tool should handle.
    """

    def __init__(self, client: ToolClient, step: str, plain_sentences: list[Sentence]) -> None:
        self.client, self.step, self.plain_sentences = client, step, plain_sentences

    def find_violation(self, sentences: list[Sentence]) -> Violation | None:
        """Call the tool on ``sentences`` and return the violation, if any. After a violation the tool is reloaded."""
        outcome = self.client.call_step(self.step, self.build_inputs(sentences))
        violation = outcome if isinstance(outcome, Violation) else self.validate_output(sentences, outcome)
        if violation:
            self.client.discard_tool()
        return violation

    def build_inputs(self, sentences: list[Sentence]) -> list[Any]:
        """Return the input of the step for ``sentences``."""
        return sentences

    def build_reported_input(self, sentences: list[Sentence]) -> list[Any]:
        """Return ``sentences`` in the form of ``Finding.input``."""
        return extract_forms(sentences)

    def validate_output(self, sentences: list[Sentence], output: list[list[Any]]) -> Violation | None:
        """Return the first violation in the ``output`` for ``sentences``, or None."""
        raise NotImplementedError


class SegmentValidator(OutputValidator):
    """Validates a segmenter. Each sentence is passed as a text, and any tokens that concatenate to it are valid."""

    def build_inputs(self, sentences: list[Sentence]) -> list[Any]:
        return [" ".join(words) for words in extract_forms(sentences)]

    build_reported_input = build_inputs

    def validate_output(self, sentences: list[Sentence], output: list[list[Any]]) -> Violation | None:
        texts = list(map(_strip_invisible_characters, self.build_inputs(sentences)))
        joined_tokens = [_strip_invisible_characters("".join(chain(*text))) for text in output]
        for text, tokens in zip(texts, joined_tokens, strict=True):
            missing_text, extra_text = _strip_common_affixes(text, tokens)
            if text != tokens and ("".join(texts) == "".join(joined_tokens) or (tokens and tokens in texts)):
                return Violation("shifted", "the tokens of one text are returned for another")
            if missing_text and (not extra_text or len(missing_text) > len(extra_text) + _MAX_ESCAPE_LENGTH):
                return Violation("dropped", f"the returned tokens lack {missing_text[:40]!r}")
            if len(extra_text) > len(missing_text) + _MAX_ESCAPE_LENGTH:
                return Violation(
                    "malformed", f"the returned tokens contain {extra_text[:40]!r}, which is not in the text"
                )
        return None


def _strip_invisible_characters(text: str) -> str:
    """Remove spaces, combining marks and invisible characters, which segmenters are known to drop or recompose."""
    return "".join(
        character
        for character in unicodedata.normalize("NFKD", text)
        if unicodedata.category(character)[0] not in "CMZ"
    )


def _strip_common_affixes(first: str, second: str) -> tuple[str, str]:
    """Return ``first`` and ``second`` without their common prefix and suffix."""
    for _ in ("start", "end"):
        prefix_length = len(commonprefix([first, second]))  # noqa: RUF071  (a prefix of characters is intended)
        first, second = first[prefix_length:][::-1], second[prefix_length:][::-1]
    return first, second


class WordValidator(OutputValidator):
    """Validates a step with one prediction per word, using its output for the plain sentences as the baseline."""

    def __init__(
        self, client: ToolClient, step: str, plain_sentences: list[Sentence], tag_validators: TagValidators
    ) -> None:
        super().__init__(client, step, plain_sentences)
        self._tag_validators = tag_validators

    def validate_output(self, sentences: list[Sentence], output: list[list[Any]]) -> Violation | None:
        if violation := next(filter(None, map(self._find_label_violation, chain(*output))), None):
            return violation
        actual = list(map(self._extract_labels, output))
        if sentences == self.plain_sentences:
            return self._find_plain_violation(actual, output)
        baseline = self.client.call_step(self.step, self.plain_sentences)
        if isinstance(baseline, Violation):
            return None
        expected = list(map(self._extract_labels, baseline))
        if not self._is_stable(expected):
            return None
        violations = (self._find_position_violation(*pair, expected) for pair in zip(sentences, actual, strict=True))
        return next(filter(None, violations), None)

    def _is_stable(self, expected: list[list[Hashable]]) -> bool:
        """Return whether most predictions are unchanged when a noun is replaced. If not, a shift may be chance."""
        control_outcome = self.client.call_step(self.step, build_control_sentences(self.plain_sentences))
        if isinstance(control_outcome, Violation):
            return False
        pairs = list(zip(chain(*map(self._extract_labels, control_outcome)), chain(*expected[:2]), strict=True))
        return sum(label == expected_label for label, expected_label in pairs) >= _MIN_STABLE_SHARE * len(pairs)

    def _extract_labels(self, predictions: list[Any]) -> list[Hashable]:
        """Return the part of each prediction that does not depend on the word's position."""
        if self.step == "tag_nbest":
            return [pairs[0][0] if pairs else None for pairs in predictions]
        if self.step == "parse":
            return [arc and (arc[1] or int(arc[0]) - index) for index, arc in enumerate(predictions)]
        return [
            prediction.xpos or prediction.upos if isinstance(prediction, Word) else prediction
            for prediction in predictions
        ]

    def _find_label_violation(self, prediction: Any) -> Violation | None:
        if prediction is None or not self.step.startswith("tag"):
            return None
        if self.step == "tag_nbest" and any(first[1] < second[1] for first, second in pairwise(prediction)):
            return Violation("malformed", "the most probable tag does not come first")
        labels = [("", pair[0]) for pair in prediction] if self.step == "tag_nbest" else [("", prediction)]
        for field, label in prediction._asdict().items() if isinstance(prediction, Word) else labels:
            if label and field in self._tag_validators and not self._tag_validators[field][1](label):
                return Violation("tagset", f"{label[:40]!r} is not in {self._tag_validators[field][0]}")
        return None

    def _find_plain_violation(self, actual: list[list[Hashable]], output: list[list[Any]]) -> Violation | None:
        if self.step == "parse":
            has_self_loop = [any(arc and int(arc[0]) == index for index, arc in enumerate(arcs, 1)) for arcs in output]
            if 2 * sum(has_self_loop) > len(has_self_loop):
                return Violation("shifted", "words are their own heads: heads count from 1, with 0 for the root")
        elif offset := detect_constant_offset(
            actual, (extract_forms if self.step == "lemmatize" else extract_tags)(self.plain_sentences)
        ):
            return Violation("shifted", f"all predictions are {describe_offset(offset)}")
        if self.step != "lemmatize" and not any(chain(*actual)):
            return Violation("dropped", "no word has a prediction")
        return None

    def _find_position_violation(
        self, sentence: Sentence, actual: list[Hashable], expected: list[list[Hashable]]
    ) -> Violation | None:
        """Compare the labels after the slot with the baseline, in a template, its prefix or its last repetition."""
        for template, template_labels, other_labels in zip(
            self.plain_sentences[:2], expected[:2], expected[1::-1], strict=True
        ):
            if not sentence or sentence[0] != template[0]:
                continue
            if len(sentence) > 2 * _PADDING_WINDOW and self.step != "parse" and _is_padded(actual):
                return Violation("dropped", f"the last {_PADDING_WINDOW} words all get {actual[-1]!r}")
            start = max(0, len(sentence) // len(template) - 1) * len(template)
            actual_window, expected_window = (
                actual[start + SLOT_INDEX + 1 : start + len(template)],
                template_labels[SLOT_INDEX + 1 :],
            )
            if offset := detect_offset(actual_window, expected_window):
                return Violation(
                    "shifted", f"the length is correct, but later predictions are {describe_offset(offset)}"
                )
            if (
                len(actual_window) == len(expected_window)
                and not any(actual_window)
                and 2 * sum(map(bool, expected_window)) > len(expected_window)
            ):
                return Violation("dropped", "plain words that have predictions in other sentences get none")
            if actual == other_labels != template_labels and len(set(other_labels)) > 2:
                return Violation("shifted", "one sentence gets the predictions of another")
        return None


def _is_padded(actual: list[Hashable]) -> bool:
    """Return whether ``actual`` ends in a constant label. The first words are skipped: a tool may special-case them."""
    return len(set(actual[-_PADDING_WINDOW:])) == 1 and len(set(actual[_PADDING_WINDOW // 2 : _PADDING_WINDOW])) > 1
