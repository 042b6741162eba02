"""The guesser, which predicts the possible tags of an unknown word from its case and suffix."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from .lexicon import Lexicon

MAX_SUFFIX_LENGTH = 4
MIN_WORD_COUNT = 2
"""The minimum number of words with a suffix for that suffix to get a rule."""
BACKOFF_WEIGHT = 3.0
"""The pseudo-count of the next shorter suffix, in words."""
MIN_RATIO = 0.2
"""The minimum ratio of a tag's probability to that of the best tag for inclusion in a class."""


def iter_suffix_keys(word: str) -> Iterator[str]:
    """Yield the keys of the rules that could apply to ``word``, the most specific first.

    A key is one character for the word category, followed by a suffix. The last key is empty and matches any word.
    """
    lower = word.lower()
    category = _classify_word(word)
    for length in range(min(MAX_SUFFIX_LENGTH, len(lower)), 0, -1):
        yield category + lower[-length:]
    yield category
    yield ""


def _classify_word(word: str) -> str:
    initial = word[:1]
    if initial.isdigit():
        return "0"
    if not initial.isalpha():
        return initial if initial in ("@", "#") else "-" if any(map(str.isalpha, word)) else "."
    return "a" if not initial.isupper() else "A" if not word.isupper() else "U"


def train_guesser(lexicon: Lexicon) -> Lexicon:
    """Return the tags for each suffix key that has a rule. Each word has weight 1, divided among its tags."""
    counts: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    word_counts: Counter[str] = Counter()
    for word in sorted(lexicon):
        for key in iter_suffix_keys(word):
            word_counts[key] += 1
            for tag in lexicon[word]:
                counts[key][tag] += 1 / len(lexicon[word])

    probabilities = {"": {tag: count / word_counts[""] for tag, count in counts[""].items()}}
    for key in sorted(word_counts, key=len)[1:]:
        if word_counts[key] >= MIN_WORD_COUNT:
            backoff_probabilities = probabilities[key[0] + key[2:] if len(key) > 1 else ""]
            weight = BACKOFF_WEIGHT if len(key) > 1 else 1
            probabilities[key] = {
                tag: (counts[key].get(tag, 0) + weight * probability) / (word_counts[key] + weight)
                for tag, probability in backoff_probabilities.items()
            }
    return {key: _select_probable_tags(tags) for key, tags in probabilities.items()}


def _select_probable_tags(probabilities: dict[str, float]) -> set[str]:
    min_probability = MIN_RATIO * max(probabilities.values())
    return {tag for tag, probability in probabilities.items() if probability >= min_probability}
