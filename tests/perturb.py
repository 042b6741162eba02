"""Seeded perturbation of CoNLL-U text into system output with the same characters but other boundaries and labels."""

import random
from dataclasses import dataclass, field

_FORM, _LEMMA, _UPOS, _XPOS, _FEATS, _HEAD, _DEPREL = range(1, 8)


@dataclass(eq=False, slots=True)
class _Word:
    columns: list[str]
    head: _Word | None = None
    merged_into: _Word | None = None


@dataclass(slots=True)
class _Token:
    form: str
    words: list[_Word] = field(default_factory=list)


def perturb_conllu(text: str, seed: int, *, resplit: float = 0.02, relabel: float = 0.05) -> str:
    """Return ``text`` with the fraction ``resplit`` of its tokens (multiword too) and sentences merged or split.

    The fraction ``relabel`` of the LEMMA, UPOS, XPOS, FEATS, HEAD and DEPREL values is resampled. Every sentence is a
    tree with one root. Comments, empty nodes and enhanced dependencies are omitted.
    """
    rng = random.Random(seed)
    blocks = []
    tokens: list[_Token] = []
    for block in text.split("\n\n"):
        tokens += _parse_sentence(block)
        random_value = rng.random()
        if not tokens or random_value < resplit / 2:
            continue
        tokens = _retokenise_sentence(tokens, rng, resplit)
        split_index = rng.randrange(len(tokens)) if random_value < resplit else 0
        blocks += [
            _format_sentence(part, rng, relabel) for part in (tokens[:split_index], tokens[split_index:]) if part
        ]
        tokens = []
    return "".join(blocks) + (_format_sentence(tokens, rng, relabel) if tokens else "")


def _parse_sentence(block: str) -> list[_Token]:
    tokens: list[_Token] = []
    words: dict[str, _Word] = {}
    range_end = 0
    for line in block.split("\n"):
        columns = line.split("\t")
        if not line or line[0] == "#" or "." in columns[0]:
            continue
        if "-" in columns[0]:
            tokens.append(_Token(columns[_FORM]))
            range_end = int(columns[0].partition("-")[2])
            continue
        words[columns[0]] = word = _Word(columns)
        if len(words) > range_end:
            tokens.append(_Token(columns[_FORM], [word]))
        else:
            tokens[-1].words.append(word)
    for word in words.values():
        word.head = words.get(word.columns[_HEAD])
    return tokens


def _retokenise_sentence(tokens: list[_Token], rng: random.Random, probability: float) -> list[_Token]:
    result: list[_Token] = []
    for token in tokens:
        if rng.random() >= probability:
            result.append(token)
            continue
        change = rng.choice(
            (_split_token, _make_multiword_token, _merge_words)
            if len(token.words) > 1
            else (_split_token, _make_multiword_token)
        )
        if result and rng.random() < 0.5:
            previous_token = result.pop()
            token = _Token(previous_token.form + token.form, previous_token.words + token.words)
            change = rng.choice((_merge_words, _merge_words, _split_token, _make_multiword_token))
        result += change(token, rng)
    return result


def _merge_words(token: _Token, rng: random.Random) -> list[_Token]:
    merged_word = rng.choice(token.words)
    for word in token.words:
        if word is not merged_word:
            word.merged_into = merged_word
    merged_word.columns[_FORM] = token.form
    return [_Token(token.form, [merged_word])]


def _split_token(token: _Token, rng: random.Random) -> list[_Token]:
    """Split ``token`` at a random character. The parts of a long multiword token may be multiword tokens."""
    split_index = rng.randrange(len(token.form))
    forms = token.form[:split_index], token.form[split_index:]
    if not all(form and form == form.strip() for form in forms):  # CoNLL-U allows spaces only inside a form
        return [token]
    words = token.words if len(token.words) > 1 else [*token.words, _Word(list(token.words[0].columns), token.words[0])]
    middle = rng.randrange(1, len(words))
    parts = [_Token(forms[0], words[:middle]), _Token(forms[1], words[middle:])]
    for part in parts:
        if len(part.words) == 1:
            part.words[0].columns[_FORM] = part.form
    return parts


def _make_multiword_token(token: _Token, rng: random.Random) -> list[_Token]:
    """Return ``token`` as a multiword token, in which one word may be upper-cased."""
    parts = [token] if len(token.words) > 1 else _split_token(token, rng)
    words = [word for part in parts for word in part.words]
    if len(words) > 1 and rng.random() < 0.3:
        word = rng.choice(words)
        word.columns[_FORM] = word.columns[_FORM].upper()
    return [_Token(token.form, words)]


def _compute_heads(words: list[_Word], rng: random.Random, relabel: float) -> list[int]:
    """Return the head IDs. A word whose head is missing or closes a cycle is attached to the root."""
    numbers = {word: number for number, word in enumerate(words, 1)}
    heads = [0]
    for word in words:
        head = word.head
        while head and head.merged_into:
            head = head.merged_into
        heads.append(rng.randint(1, len(words)) if rng.random() < relabel else numbers.get(head, 0))

    root = 0
    visited_from = [-1] + [0] * len(words)
    for start in range(1, len(heads)):
        last, number = 0, start
        while not visited_from[number]:
            visited_from[number] = start
            last, number = number, heads[number]
        if last and (number == 0 or visited_from[number] == start):
            heads[last] = root
            root = root or last
    return heads


def _format_sentence(tokens: list[_Token], rng: random.Random, relabel: float) -> str:
    words = [word for token in tokens for word in token.words]
    for column in (_LEMMA, _UPOS, _XPOS, _FEATS, _DEPREL):
        for _ in range(int(relabel * len(words) + rng.random())):
            rng.choice(words).columns[column] = rng.choice(words).columns[column]
    heads = _compute_heads(words, rng, relabel)
    lines = []
    number = 0
    for token in tokens:
        if len(token.words) > 1:
            lines.append(f"{number + 1}-{number + len(token.words)}\t{token.form}" + "\t_" * 8)
        for word in token.words:
            number += 1
            columns = word.columns
            columns[0], columns[_HEAD], columns[_DEPREL + 1] = str(number), str(heads[number]), "_"
            lines.append("\t".join(columns))
    return "\n".join(lines) + "\n\n"
