"""The errors for an output that does not match the gold text, each with the location in both files."""

import numpy as np

from benchkit.alignment.token_offsets import Tokens, find_containing_spans
from benchkit.errors import BenchkitError

_CONTEXT_TOKENS = 6
_MAX_FORM_LENGTH = 40


def create_mismatch_error(
    gold: Tokens, gold_index: int, system: Tokens, system_index: int, cause: str
) -> BenchkitError:
    """Return the error for texts that diverge at the tokens ``gold_index`` and ``system_index``."""
    return BenchkitError(
        f"{_format_location(system, system_index, 'the output')} differs from "
        f"{_format_location(gold, gold_index, 'gold')}: {cause}.\n"
        f"{_format_contexts(gold, gold_index, system, system_index)}\n"
        "Check that the output was made from this gold text, with nothing left out or added."
    )


def create_truncation_error(gold: Tokens, gold_index: int, system: Tokens) -> BenchkitError:
    """Return the error for an output that ends before the gold token ``gold_index``."""
    return BenchkitError(
        f"The output is truncated: {_format_location(gold, gold_index, 'gold')} comes after "
        f"{_format_location(system, len(system), 'the output')}.\n"
        f"{_format_contexts(gold, gold_index, system, len(system))}\n"
        "Run the tool again, or pass --incomplete to score it anyway, with the missing words counted as wrong."
    )


def _format_location(tokens: Tokens, token_index: int, role: str) -> str:
    """Return a location such as "gold.conllu, line 9 (sentence s2, 'follows')" or "the end of a.tsv after line 6"."""
    corpus = tokens.corpus
    if not len(tokens):
        return f"the end of {role}, which is empty"
    word_index = min(int(tokens.word_offsets[token_index]), corpus.n_words - 1)
    sentence = find_containing_spans(corpus.offsets, np.array([word_index]))
    file = corpus.sentences["file"][sentence[0]].as_py() or role
    line = corpus.words["line"][word_index].as_py()
    position = f"word {word_index + 1}" if line is None else f"line {line}"
    if token_index == len(tokens):
        return f"the end of {file} after {position}"
    sentence_id = corpus.select(sentence).metadata("sent_id")[0].as_py() or sentence[0] + 1
    form = _format_tokens(tokens, token_index, token_index + 1)
    return f"{file}, {position} (sentence {sentence_id}, '{form}')"


def _format_contexts(gold: Tokens, gold_index: int, system: Tokens, system_index: int) -> str:
    def format_context(tokens: Tokens, token_index: int) -> str:
        left_context = _format_tokens(tokens, max(token_index - _CONTEXT_TOKENS, 0), token_index)
        right_context = _format_tokens(tokens, token_index, token_index + _CONTEXT_TOKENS)
        return f"{left_context} >>> {right_context or '(the end)'}".lstrip()

    return f"  gold:   {format_context(gold, gold_index)}\n  output: {format_context(system, system_index)}"


def _format_tokens(tokens: Tokens, start: int, end: int) -> str:
    forms = tokens.forms[start:end].to_pylist()
    return " ".join(form if len(form) <= _MAX_FORM_LENGTH else f"{form[:_MAX_FORM_LENGTH]}…" for form in forms)
