"""Parsing of a program's output, validated word by word against its input."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, chain
from typing import Any

from benchkit.errors import BenchkitError
from benchkit.plugin.external.description import OutputLayout
from benchkit.plugin.external.input_writer import ProgramRequest

Row = dict[str, str | None]
"""The output values of one word, by column name."""

_MULTIWORD_RANGE = re.compile(r"(\d+)-(\d+)\t")
_NON_WORD_LINE = re.compile(r"#|\d+\.\d+\t")
"""CoNLL-U's comments and empty nodes."""


class OutputParser:
    """A parser for the output of one step. Raises ``BenchkitError`` if the output does not match the input words."""

    def __init__(self, program_name: str, step: str, layout: OutputLayout) -> None:
        self._program_name, self._step, self._layout = program_name, step, layout
        self._columns = layout.get_columns(step)
        self._pattern = re.compile(layout.pattern) if layout.pattern else None
        self._separator = re.compile(f"(?:{re.escape(layout.column_separator)})" + "+" * layout.repeats)
        self._missing_values = {"", *layout.missing}

    @property
    def sentence_terminator(self) -> str:
        return "\n" if self._layout.format == "horizontal" else f"\n{self._layout.sentence_end}\n"

    def count_pending_sentences(self, text: str, expected_count: int) -> int:
        """Return the number of sentences missing from ``text`` after ``expected_count`` terminators were read.

        Empty and ignored lines can look like terminators, so counting terminators is not sufficient.
        """
        is_plain = not (self._layout.ignore or text.startswith("\n") or self.sentence_terminator + "\n" in text)
        return 0 if is_plain else expected_count - len(self.split_sentences(text))

    def parse_plain_tags(self, text: str, request: ProgramRequest) -> list[str] | None:
        """Return the tags if ``text`` has only word and tag columns, else None. This fast path is ten times faster."""
        layout = self._layout
        if (
            self._columns == ("form", "xpos")
            and layout.column_separator == "\t"
            and not (layout.pattern or layout.missing)
        ):
            parts = text.split()
            if len(parts) == 2 * len(request.words) and parts[::2] == request.words:
                return parts[1::2]
        return None

    def parse_predictions(self, text: str, request: ProgramRequest, convert_row: Callable[[Row], Any]) -> list[Any]:
        """Return ``convert_row(row)`` for each word, or None for a word that a retokenising program split or joined."""
        sentences = self.split_sentences(text)
        items = list(chain.from_iterable(sentences))
        if self._layout.retokenises:
            return [row and convert_row(row) for row in self._align_rows(items, request.words)]
        prediction_by_pair: dict[tuple[str, str], Any] = {}
        for pair in dict.fromkeys(zip(items, request.words, strict=False)):
            prediction_by_pair[pair] = convert_row(self._parse_row(*pair))
        if len(items) != len(request.words):
            raise BenchkitError(
                f"{self._program_name} returned {len(items):,} predictions for {len(request.words):,} words."
            )
        if self._step == "parse" or "form" not in self._columns:
            self._validate_sentence_lengths(sentences, request)
        return list(map(prediction_by_pair.__getitem__, zip(items, request.words, strict=True)))

    def parse_segments(self, text: str, boundary: str, text_count: int) -> list[list[list[str]]]:
        """Return the sentences of each of ``text_count`` raw texts, which are terminated by the word ``boundary``."""
        texts: list[list[list[str]]] = [[]]
        for items in self.split_sentences(text):
            texts[-1].append([])
            for item in items:
                if (form := self._parse_row(item)["form"]) == boundary:
                    texts.append([[]])
                elif form:
                    texts[-1][-1].append(form)
        *texts, rest = [list(filter(None, sentences)) for sentences in texts]
        if len(texts) != text_count or rest:
            raise BenchkitError(
                f"{self._program_name} received {text_count:,} texts, each followed by the word {boundary}, but its "
                f"output has that word {len(texts):,} times{' and tokens after the last occurrence' * bool(rest)}."
            )
        return texts

    def split_sentences(self, text: str) -> list[list[str]]:
        """Split ``text`` into sentences, each a list with one line or horizontal item per word."""
        layout, lines = self._layout, text.split("\n")
        if layout.ignore:
            is_ignored = re.compile(layout.ignore).fullmatch
            lines = [line for line in lines if not is_ignored(line)]
        if layout.format == "horizontal":
            sentences = [[item for item in line.split(" ") if item and item != layout.sentence_end] for line in lines]
            return list(filter(None, sentences))
        sentences = [[]]
        for line in self._filter_conllu_lines(lines) if layout.format == "conllu" else lines:
            if line.strip() in ("", layout.sentence_end):
                sentences.append([])
            else:
                sentences[-1].append(line)
        return list(filter(None, sentences))

    def _filter_conllu_lines(self, lines: list[str]) -> Iterator[str]:
        """Yield one line per input token: a multiword token replaces its component words."""
        skip_count = 0
        for line in lines:
            if _NON_WORD_LINE.match(line):
                continue
            if skip_count:
                skip_count -= 1
                continue
            if span := _MULTIWORD_RANGE.match(line):
                skip_count = int(span[2]) - int(span[1]) + 1
            yield line

    def _parse_row(self, item: str, input_word: str | None = None) -> Row:
        values = self._extract_values(item, input_word)
        if values is None:
            raise BenchkitError(
                f"{self._program_name} printed {item[:80]!r}; expected the columns {', '.join(self._columns)}"
                + (f" for the word {input_word[:80]!r}" if input_word else "")
                + ".\nIf the output is correct, describe its format under [output]."
            )
        row: Row = {}
        for column, value in zip(self._columns, values, strict=False):
            value = (value or "").strip()
            row[column] = None if column != "form" and value in self._missing_values else value
        if input_word is not None and row.get("form", input_word) != input_word:
            raise BenchkitError(
                f"{self._program_name} printed {item[:80]!r}; expected the word {input_word[:80]!r}. The program "
                "dropped, split, joined or rewrote a word.\nConfigure the program for tokenised input."
            )
        return row

    def _extract_values(self, item: str, input_word: str | None) -> list[str] | None:
        if self._pattern:
            match = self._pattern.fullmatch(item)
            return match and [match[column] for column in self._columns]
        column_count = len(self._columns)
        if (
            input_word and self._columns[0] == "form" and item.startswith(input_word)
        ):  # the word may contain the separator
            word_suffix, *labels = self._split_columns(item[len(input_word) :], column_count)
            values = [input_word + word_suffix, *labels]
        elif self._columns[0] == "form" and self._layout.format == "horizontal":
            values = item.rsplit(self._layout.column_separator, column_count - 1)
        else:
            values = self._split_columns(item, column_count)
        return values if len(values) >= column_count else None

    def _split_columns(self, text: str, column_count: int) -> list[str]:
        """Split ``text`` into columns. A final n-best column or horizontal tag includes the remainder of ``text``."""
        includes_remainder = self._columns[-1] == "nbest" or self._layout.format == "horizontal"
        return self._separator.split(text, maxsplit=column_count - 1 if includes_remainder else 0)

    def _validate_sentence_lengths(self, sentences: list[list[str]], request: ProgramRequest) -> None:
        for sentence_number, (items, words) in enumerate(zip(sentences, request.sentences, strict=False), 1):
            if len(items) != len(words):
                raise BenchkitError(
                    f"{self._program_name} returned {len(items):,} predictions for the {len(words):,} words "
                    f"of sentence {sentence_number:,}."
                )

    def _align_rows(self, items: list[str], words: list[str]) -> list[Row | None]:
        """Return for each of ``words`` the row of the output token with the same character span, or None."""
        rows = list(map(self._parse_row, items))
        output_forms, input_forms = (
            ["".join(str(form).split()) for form in forms] for forms in ([row["form"] for row in rows], words)
        )
        input_text, output_text = "".join(input_forms), "".join(output_forms)
        if input_text != output_text:
            offset = next(
                (
                    offset
                    for offset, pair in enumerate(zip(input_text, output_text, strict=False))
                    if pair[0] != pair[1]
                ),
                None,
            )
            offset = min(len(input_text), len(output_text)) if offset is None else offset
            raise BenchkitError(
                f"{self._program_name} changed the text: {input_text[offset : offset + 30]!r} "
                f"became {output_text[offset : offset + 30]!r}."
            )
        row_by_span = dict(zip(_compute_spans(output_forms), rows, strict=True))
        return list(map(row_by_span.get, _compute_spans(input_forms)))


def _compute_spans(forms: list[str]) -> Iterator[tuple[int, int]]:
    return zip(accumulate(map(len, forms)), map(len, forms), strict=True)
