"""The compiled loop of the CoNLL reader, which validates lines and appends their fields to columns in one pass."""

from typing import Any, NamedTuple

from benchkit.kernels.loader import kernel

PADDING_BYTES = 8
"""The scanner may read and write this far beyond the end of a text."""

NULLABLE, LITERAL, LEMMA = range(3)
"""How a field is stored: with null for ``_``; never null unless empty; or ``LITERAL`` only if the form is ``_``."""

WORD_COUNT, SENTENCE_COUNT, NON_WORD_COUNT, LINE_COUNT, DECLARATION_COUNT, MAX_FIELD_COUNT = range(6)
"""The indices of ``ScanOutput.counts``. A non-word is a multiword token or an empty node."""

COMMENTS, NON_WORDS, FIRST_WORD_COLUMN = range(3)
"""The row indices of ``ScanOutput.text``, ``sizes`` and ``offsets``."""

SENTENCE_END, NON_WORD_INDEX, NON_WORD_LENGTH, NON_WORD_LINE = range(4)
"""The row indices of ``ScanOutput.integers``. The length of an empty node is 0."""

UNEQUAL_COLUMN_COUNTS, WRONG_COLUMN_COUNT, MISPLACED_COMMENT, INVALID_ID, UNEXPECTED_ID, MISSING_WORDS, EMPTY_FORM = (
    range(7)
)
"""The row indices of ``ScanOutput.violations``, in the order of precedence."""

_TAB, _NEWLINE, _FORM_FEED, _RETURN, _SPACE, _HASH, _DASH, _DOT, _ZERO, _NINE, _EQUALS, _UNDERSCORE = (
    b"\t\n\f\r #-.09=_"
)
_DECLARATION_KEY = tuple(b"global.columns")
_WORD, _RANGE, _EMPTY_NODE, _INVALID = range(4)
_MAX_DIGIT_COUNT = 9


class ScanLayout(NamedTuple):
    """The fields of a line, and those that are stored.

    Attributes:
        field_count: The expected number of fields.
        allows_extra_fields: Whether a line may have more.
        id_field: The index of the ID field, or -1.
        form_field: The index of the layout's form field.
        selected_form_field: The index of the field that is read as the form of a word.
        stores_comments: Whether comments are stored.
        columns: For each stored word column, its field index and one of ``NULLABLE``, ``LITERAL`` and ``LEMMA``.
    """

    field_count: int
    allows_extra_fields: int
    id_field: int
    form_field: int
    selected_form_field: int
    stores_comments: int
    columns: Any


class ScanOutput(NamedTuple):
    """The arrays to which ``scan_block`` appends. All start as zeros, and the caller reserves their capacity.

    Attributes:
        counts: The totals of all blocks so far.
        text: The bytes of each string column.
        sizes: The number of bytes in each string column.
        offsets: The Arrow offsets of each string column. A null value is empty.
        line_numbers: One row with the line number of each word.
        integers: The other columns of integers.
        violations: For each rule, the first line number that violates it (or 0), and two numbers for the message.
    """

    counts: Any
    text: Any
    sizes: Any
    offsets: Any
    line_numbers: Any
    integers: Any
    violations: Any


@kernel()
def scan_block(data: Any, layout: ScanLayout, field_starts: Any, output: ScanOutput) -> None:
    """Append the sentences in ``data``, which ends with a blank line and ``PADDING_BYTES`` more bytes, to ``output``.

    ``field_starts`` is scratch memory for one line. The numbers of a violation are valid only if no rule with higher
    precedence is violated.
    """
    counts, text, sizes, violations = output.counts, output.text, output.sizes, output.violations
    first_word, first_non_word, line = counts[WORD_COUNT], counts[NON_WORD_COUNT], counts[LINE_COUNT]
    follows_row, previous_count, previous_trimmed_count, position = False, 0, 0, 0
    while position < len(data) - PADDING_BYTES:
        line += 1
        start = _skip_indentation(data, position)
        field_count = _split_line(data, start, field_starts)
        position = field_starts[field_count]
        end = position - 1

        # Unless the ID is first, a word such as #tag can start a line. It has all the fields, unlike a comment.
        if data[start] == _HASH and not (
            layout.id_field != 0 and field_count == layout.field_count > 1 and data[start + 1] != _SPACE
        ):
            if follows_row:
                _record_violation(violations, MISPLACED_COMMENT, line, 0, 0)
            follows_row = False
            if _is_declaration(data, start):
                counts[DECLARATION_COUNT] += 1
            elif layout.stores_comments:
                if sizes[COMMENTS] > output.offsets[COMMENTS, counts[SENTENCE_COUNT]]:
                    _append_bytes(data, end, position, text, sizes, COMMENTS)
                _append_bytes(data, start, _trim_line(data, start, end), text, sizes, COMMENTS)
            continue
        if _is_blank(data, start):
            if follows_row:
                _end_sentence(output, first_word, first_non_word)
            follows_row, first_word, first_non_word = False, counts[WORD_COUNT], counts[NON_WORD_COUNT]
            continue

        counts[MAX_FIELD_COUNT] = max(counts[MAX_FIELD_COUNT], field_count)
        if layout.allows_extra_fields:
            trimmed_count, trimmed_end = field_count, _trim_line(data, start, end)
            while field_starts[trimmed_count - 1] > trimmed_end:
                trimmed_count -= 1
            if follows_row and trimmed_count != previous_trimmed_count and field_count != previous_count:
                _record_violation(violations, UNEQUAL_COLUMN_COUNTS, line, trimmed_count, previous_trimmed_count)
            previous_count, previous_trimmed_count = field_count, trimmed_count
        elif field_count > layout.field_count and _skip_spaces(data, field_starts[layout.field_count]) < end:
            _record_violation(violations, WRONG_COLUMN_COUNT, line, field_count, 0)  # only trailing tabs are valid
        follows_row = True
        if field_count < layout.field_count:
            _record_violation(violations, WRONG_COLUMN_COUNT, line, field_count, 0)
            continue

        row_type, first_id, last_id, expected_id = _WORD, 0, 0, counts[WORD_COUNT] - first_word + 1
        if layout.id_field >= 0:
            row_type, first_id, last_id = _parse_id(data, field_starts, layout.id_field)
            if row_type == _INVALID:
                _record_violation(violations, INVALID_ID, line, 0, 0)
            elif row_type != _EMPTY_NODE and first_id != expected_id:
                _record_violation(violations, UNEXPECTED_ID, line, expected_id, first_id)
            elif row_type == _RANGE and last_id <= first_id:
                _record_violation(violations, MISSING_WORDS, line, 0, 0)
        field = layout.selected_form_field if row_type == _WORD else layout.form_field
        if field >= field_count or field_starts[field + 1] == field_starts[field] + 1:
            _record_violation(violations, EMPTY_FORM, line, 0, 0)

        if row_type == _WORD:
            output.line_numbers[0, counts[WORD_COUNT]] = line
            counts[WORD_COUNT] += 1
            _append_word(data, layout, field_starts, field_count, output)
        else:  # an empty node belongs to the preceding word, if its sentence has one
            index, is_range = counts[NON_WORD_COUNT], row_type == _RANGE
            output.integers[NON_WORD_INDEX, index] = counts[WORD_COUNT] - (0 if is_range or expected_id == 1 else 1)
            output.integers[NON_WORD_LENGTH, index] = last_id - first_id + 1 if is_range else 0
            output.integers[NON_WORD_LINE, index] = line
            counts[NON_WORD_COUNT] += 1
            _append_bytes(data, start, position, text, sizes, NON_WORDS)
    counts[LINE_COUNT] = line


@kernel(forceinline=True, locals=dict.fromkeys(("field", "column", "start", "end", "word_count"), "uint32"))
def _append_word(data: Any, layout: ScanLayout, field_starts: Any, field_count: int, output: ScanOutput) -> None:
    columns, text, sizes, word_count = layout.columns, output.text, output.sizes, output.counts[WORD_COUNT]
    for index in range(len(columns)):
        field, mode, column = columns[index, 0], columns[index, 1], FIRST_WORD_COLUMN + index
        if field < field_count:
            is_literal = mode == LITERAL
            if mode == LEMMA:
                start, end = _trim_field(data, field_starts, layout.form_field)
                is_literal = end - start == 1 and data[start] == _UNDERSCORE
            start, end = _trim_field(data, field_starts, field)
            if is_literal and start == end:
                start, end = field_starts[field], field_starts[field + 1] - 1
            is_null = (not is_literal) & (data[start] == _UNDERSCORE) & (end - start == 1)  # a branch is unpredictable
            _append_bytes(data, start, end - is_null, text, sizes, column)
        if sizes[column]:  # the offsets of an empty column are never written, and so use no memory
            output.offsets[column, word_count] = sizes[column]


@kernel(forceinline=True)
def _end_sentence(output: ScanOutput, first_word: int, first_non_word: int) -> None:
    counts, integers, word_count = output.counts, output.integers, output.counts[WORD_COUNT]
    for index in range(first_non_word, counts[NON_WORD_COUNT]):
        if word_count == first_word or integers[NON_WORD_INDEX, index] + integers[NON_WORD_LENGTH, index] > word_count:
            _record_violation(output.violations, MISSING_WORDS, integers[NON_WORD_LINE, index], 0, 0)
    if word_count == first_word:  # an invalid sentence, for which no capacity is reserved
        return
    counts[SENTENCE_COUNT] += 1
    integers[SENTENCE_END, counts[SENTENCE_COUNT]] = word_count
    output.offsets[COMMENTS, counts[SENTENCE_COUNT]] = output.sizes[COMMENTS]


@kernel(locals={"rule": "int64", "line": "int64", "first_number": "int64", "second_number": "int64"})
def _record_violation(violations: Any, rule: int, line: int, first_number: int, second_number: int) -> None:
    if not 0 < violations[rule, 0] < line:
        violations[rule, 0], violations[rule, 1], violations[rule, 2] = line, first_number, second_number


# The unsigned locals of the inner loops let the compiler remove Numba's test for a negative index.
@kernel(forceinline=True, locals={"position": "uint32", "field_count": "uint32"})
def _split_line(data: Any, start: int, field_starts: Any) -> int:
    """Write the start of each field and of the next line to ``field_starts``, and return the field count."""
    field_starts[0], field_count, position = start, 1, start
    while True:  # no branch for tabs, which the processor could not predict
        byte = data[position]
        position += 1
        field_starts[field_count] = position
        if byte == _NEWLINE:
            return field_count
        field_count += byte == _TAB


@kernel(forceinline=True, locals={"source": "uint32", "target": "uint32"})
def _append_bytes(data: Any, start: int, end: int, text: Any, sizes: Any, column: int) -> None:
    """Append ``data[start:end]``. It is copied in fixed-size groups, since the processor cannot predict its size."""
    source, target = start, sizes[column]
    sizes[column] += end - start
    while True:
        # Read before they are written, these bytes become one load and one store.
        first_half = data[source], data[source + 1], data[source + 2], data[source + 3]
        group = (*first_half, data[source + 4], data[source + 5], data[source + 6], data[source + 7])
        for index in range(PADDING_BYTES):
            text[column, target + index] = group[index]
        source, target = source + PADDING_BYTES, target + PADDING_BYTES
        if source >= end:
            return


@kernel(forceinline=True, locals={"start": "uint32", "end": "uint32"})
def _trim_field(data: Any, field_starts: Any, field: int) -> tuple[int, int]:
    """Return the start and end of a field without the spaces and no-break spaces (C2 A0) around it."""
    start, end = field_starts[field], field_starts[field + 1] - 1
    while data[start] == _SPACE or (data[start] == 0xC2 and data[start + 1] == 0xA0):
        start += 1 if data[start] == _SPACE else 2
    while end > start and (data[end - 1] == _SPACE or (data[end - 1] == 0xA0 and data[end - 2] == 0xC2)):
        end -= 1 if data[end - 1] == _SPACE else 2
    return start, end


@kernel(forceinline=True)
def _parse_id(data: Any, field_starts: Any, field: int) -> tuple[int, int, int]:
    """Return the type and the two numbers of an ID such as ``3``, ``3-4`` or ``3.1``. TIGER adds a prefix: ``12_3``."""
    start, end = _trim_field(data, field_starts, field)
    row_type, first_number, number, digit_count, has_prefix = _WORD, 0, 0, 0, False
    for position in range(start, end):
        byte = data[position]
        if _ZERO <= byte <= _NINE:
            digit_count += 1
            number = 10 * number + byte - _ZERO if digit_count <= _MAX_DIGIT_COUNT else 0
            continue
        if not digit_count or row_type != _WORD:
            return _INVALID, 0, 0
        if byte == _UNDERSCORE and not has_prefix:
            has_prefix = True
        elif byte in (_DASH, _DOT) and digit_count <= _MAX_DIGIT_COUNT:
            row_type, first_number = _RANGE if byte == _DASH else _EMPTY_NODE, number
        else:
            return _INVALID, 0, 0
        number = digit_count = 0
    is_valid = 0 < digit_count <= _MAX_DIGIT_COUNT
    return row_type if is_valid else _INVALID, number if row_type == _WORD else first_number, number


@kernel(forceinline=True)
def _skip_indentation(data: Any, position: int) -> int:
    """Skip spaces and byte-order marks (EF BB BF), which remain in files that were joined by ``cat``."""
    while data[position] == _SPACE or (
        data[position] == 0xEF and data[position + 1] == 0xBB and data[position + 2] == 0xBF
    ):
        position += 1 if data[position] == _SPACE else 3
    return position


@kernel(locals={"position": "int64"})
def _skip_spaces(data: Any, position: int) -> int:
    while data[position] in (_SPACE, _TAB, _FORM_FEED, _RETURN):
        position += 1
    return position


@kernel(forceinline=True)
def _is_blank(data: Any, start: int) -> bool:
    if _SPACE < data[start] < 0xC2 or data[start] == _RETURN:
        return False
    position = _skip_spaces(data, start)
    while data[position] == 0xC2 and data[position + 1] == 0xA0:
        position = _skip_spaces(data, position + 2)
    return bool(data[position] == _NEWLINE)


@kernel()
def _trim_line(data: Any, start: int, end: int) -> int:
    """Return the end of a line without its trailing ASCII whitespace."""
    while end > start and (data[end - 1] == _SPACE or _TAB <= data[end - 1] <= _RETURN):
        end -= 1
    return end


@kernel()
def _is_declaration(data: Any, start: int) -> bool:
    position = _skip_spaces(data, start + 1)
    for byte in _DECLARATION_KEY:
        if data[position] != byte:
            return False
        position += 1
    return bool(data[_skip_spaces(data, position)] == _EQUALS)
