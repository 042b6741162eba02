"""The probe inputs of a step, and their reduction to a minimal counterexample."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from benchkit.conformance.findings import Violation
from benchkit.conformance.samples import (
    EDGE_CASE_TOKENS,
    SLOT_INDEX,
    Sentence,
    build_control_sentences,
    substitute_token,
)
from benchkit.conformance.tool_client import NOT_IMPLEMENTED_VIOLATION
from benchkit.conformance.validators import OutputValidator

LONG_SENTENCE_LENGTH_BY_STEP = {"parse": 600}
"""Overrides the default length of the long sentence, since parsing time may be cubic in the number of words."""
_DEFAULT_LONG_SENTENCE_LENGTH = 3000
Counterexample = tuple[Violation, list[Sentence]]


def find_counterexamples(validator: OutputValidator) -> Iterator[Counterexample]:
    """Yield each violation with its input. A conforming tool gets few calls, since each may start a program."""
    plain_sentences = validator.plain_sentences
    first, second = plain_sentences[:2]
    if violation := validator.find_violation(plain_sentences):
        if not (validator.step == "tag_nbest" and violation == NOT_IMPLEMENTED_VIOLATION):
            single_word_inputs = [[first[index : index + 1]] for index in range(12)]
            smaller_inputs: list[list[Sentence]] = [
                *single_word_inputs,
                [first[:2]],
                [first[:1], second[:1]],
                *([sentence] for sentence in plain_sentences),
            ]
            yield _find_first_counterexample(validator, smaller_inputs, violation.kind) or (violation, plain_sentences)
        return
    empty_inputs: list[list[Sentence]] = [[()], [(), first], [first, ()], [first, (), (), second]]
    # The control sentences come first, before an edge case can desynchronise the tool's input and output.
    groups: list[list[list[Sentence]]] = [
        [build_control_sentences(plain_sentences), [second, first]],
        [[]],
        empty_inputs,
    ]
    for inputs in groups:
        if counterexample := _find_first_counterexample(validator, inputs):
            yield counterexample
    if counterexample := _probe_long_sentence(validator):
        yield counterexample
    yield from _probe_edge_case_tokens(validator, EDGE_CASE_TOKENS)


def bisect_failing_tokens(
    tokens: Sequence[str], is_failing: Callable[[Sequence[str]], object]
) -> Iterator[Sequence[str]]:
    """Yield the smallest slices of ``tokens`` for which ``is_failing`` is true: single tokens where possible."""
    if is_failing(tokens):
        halves = (tokens[: len(tokens) // 2], tokens[len(tokens) // 2 :]) if len(tokens) > 1 else ()
        is_narrowed = False
        for half in halves:
            for failing_tokens in bisect_failing_tokens(half, is_failing):
                is_narrowed = True
                yield failing_tokens
        if not is_narrowed:
            yield tokens


def _find_first_counterexample(
    validator: OutputValidator, inputs: list[list[Sentence]], kind: str | None = None
) -> Counterexample | None:
    violations = ((validator.find_violation(sentences), sentences) for sentences in inputs)
    return next(
        ((violation, sentences) for violation, sentences in violations if violation and kind in (None, violation.kind)),
        None,
    )


def _shrink_sentence(validator: OutputValidator, sentence: Sentence, violation: Violation) -> Counterexample:
    """Return the shortest prefix of ``sentence`` that bisection finds with the same kind of ``violation``."""

    def has_same_violation(length: int) -> bool:
        return (
            prefix_violation := validator.find_violation([sentence[:length]])
        ) is not None and prefix_violation.kind == violation.kind

    shortest_input = [sentence[: bisect_left(range(len(sentence)), True, lo=1, key=has_same_violation)]]
    return validator.find_violation(shortest_input) or violation, shortest_input


def _probe_long_sentence(validator: OutputValidator) -> Counterexample | None:
    template = validator.plain_sentences[0]
    sentence = tuple(
        islice(cycle(template), LONG_SENTENCE_LENGTH_BY_STEP.get(validator.step, _DEFAULT_LONG_SENTENCE_LENGTH))
    )
    violation = validator.find_violation([sentence])
    return violation and _shrink_sentence(validator, sentence, violation)


def _probe_edge_case_tokens(validator: OutputValidator, tokens: Sequence[str]) -> Iterator[Counterexample]:
    def build_contexts(token: str) -> list[Sentence]:
        """Return sentences with ``token`` alone, first, last, and inside each template sentence."""
        first, second = (substitute_token(template, token) for template in validator.plain_sentences[:2])
        return [
            first[SLOT_INDEX : SLOT_INDEX + 1],
            first[SLOT_INDEX : SLOT_INDEX + 2],
            first[SLOT_INDEX - 1 : SLOT_INDEX + 1],
            first,
            second,
        ]

    def build_batch(subset: Sequence[str]) -> list[Sentence]:
        return [sentence for token in subset for sentence in build_contexts(token)]

    for failing_tokens in bisect_failing_tokens(tokens, lambda subset: validator.find_violation(build_batch(subset))):
        sentences = build_batch(failing_tokens)
        counterexample = _find_first_counterexample(
            validator, [[context] for context in build_contexts(failing_tokens[0])] + [sentences]
        )
        assert counterexample, "the call log must contain the violation for these sentences"
        violation, [sentence, *other_sentences] = counterexample
        if other_sentences:
            yield counterexample
        elif violation.kind == "dropped" and len(sentence) == 2 and validator.step != "segment":
            yield Violation("merged", violation.message), [sentence]
        elif violation.kind != "shifted" or all(validator.find_violation([template]) for template in sentences[-2:]):
            yield _shrink_sentence(validator, sentence, violation)  # a shift in only one template may be chance
