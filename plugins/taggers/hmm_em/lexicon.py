"""The tags that each word can have, from a file or from tagged text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

import benchkit

from ..sentences import TaggedSentence

Lexicon = dict[str, set[str]]

MIN_SHARE = 0.02
"""The minimum ratio of a tag's count to that of the word's most frequent tag.

Rarer tags are mostly annotation errors, which Baum-Welch would reinforce.
"""
_QUOTED_WORD = re.compile(r'"(?:[^"]|"")+"')


def build_lexicon(sentence_counts: Counter[TaggedSentence]) -> Lexicon:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (words, tags), copy_count in sentence_counts.items():
        for word, tag in zip(words, tags, strict=True):
            counts[word][tag] += copy_count
    return {
        word: {tag for tag, count in tags.items() if count >= MIN_SHARE * max(tags.values())}
        for word, tags in counts.items()
    }


def read_lexicon(path: Path, tagset: Collection[str]) -> Lexicon:
    """Read a file with a word, a tab and its tags on each line.

    Raises:
        BenchkitError: If the file is unreadable, malformed or empty, or has a tag that is not in ``tagset``.
    """
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise benchkit.BenchkitError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise benchkit.BenchkitError(
            f"{path}, line {line_number}: this is not UTF-8 text. Save it as UTF-8."
        ) from error

    lexicon: Lexicon = {}
    unknown_tags: dict[str, int] = {}
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        word, tab, tag_field = line.partition("\t")
        word, tags = word.strip(), tag_field.split()
        if not (word and tags):
            problem = "no tab" if not tab else "no tag" if word else "no word"
            raise benchkit.BenchkitError(
                f"{path}, line {line_number}: expected a word, a tab and its tags, but {line[:60]!r} has {problem}."
            )
        if _QUOTED_WORD.fullmatch(word):
            raise benchkit.BenchkitError(
                f"{path}, line {line_number}: the word {word} is in quotes, as spreadsheets add them. Remove them."
            )
        lexicon.setdefault(word, set()).update(tags)
        for tag in tags:
            if tag not in tagset:
                unknown_tags.setdefault(tag, line_number)
    if unknown_tags:
        first_tag, line_number = next(iter(unknown_tags.items()))
        raise benchkit.BenchkitError(
            f"{path}, line {line_number}: the training data has no tag {first_tag!r}. All such tags: "
            f"{' '.join(list(unknown_tags)[:30])}{' ...' if len(unknown_tags) > 30 else ''}\n"
            "A lexicon has no header, lemmas or counts, and uses the tagset of the training data. "
            "If these tags belong to that tagset, list them in the option extra_tags."
        )
    if not lexicon:
        raise benchkit.BenchkitError(f"{path}: the lexicon has no words.")
    return lexicon
